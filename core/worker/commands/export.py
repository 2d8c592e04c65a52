"""Write a world as a textured mesh, a web page, Gaussian splats or coloured points, for other programs."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...export.mesh.file import export_mesh
from ...export.points_file import export_points
from ...export.request import Export
from ...export.sky_files import write_all_skies
from ...export.splats.file import export_splats
from ...export.transform import UP_AXES
from ...export.web.page import export_page
from ...protocols import Reporter
from ...storage.changes.snapshots import read_finished
from ...storage.objects.staging import Staging
from ...storage.world import World
from ..scratch import remove_abandoned

KINDS = {
    "mesh": (export_mesh, "triangles"),
    "web": (export_page, "triangles"),
    "splats": (export_splats, "splats"),
    "points": (export_points, "points"),
}
_IMPLIED = {".html": "web", ".htm": "web", ".spz": "splats"}


def add_arguments(parser: ArgumentParser) -> None:
    # Before Python 3.14, argparse takes the -4e-08 of a rotation matrix for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d|-y$")
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR")
    add("--as", dest="kind", choices=KINDS, help="default: web for .html, splats for .spz, else mesh")
    endings = "mesh: .glb; web: .html; splats: .ply or .spz; points: .ply or .glb"
    add("--out", type=Path, required=True, metavar="FILE", help=endings)
    add("--parts", nargs="+", default=(), metavar="PART", help="such as spheres/000 joins/000")
    add("--budget", type=int, metavar="N", help="most triangles, splats or points in all")
    transform = "a transform in Blender's axes, row by row"
    add("--matrix", type=float, nargs=16, default=np.eye(4), metavar="M", help=transform)
    add("--up", choices=UP_AXES, help="of a PLY or SPZ (default: z for points, -y for splats, y in an SPZ)")
    add("--lit", action="store_true", help="mesh: normals, and materials that take light")
    add("--compress", action="store_true", help="mesh: Draco geometry and WebP textures")
    add("--lods", action="store_true", help="mesh: three levels of detail for each part")
    add("--include", type=Path, metavar="FILE", help="mesh: a .glb of your own objects, to add")
    found = "what the add-on found in the scene: edited points and hidden objects"
    add("--staging", type=Path, metavar="FILE", help=found)
    add("--sky", type=int, metavar="N", help="the sphere whose sky is used (default: the first)")
    add("--all-skies", action="store_true", help="also write each sphere's sky as a picture")
    add("--no-sky", action="store_true", help="mesh and splats: leave the backdrop out")
    add("--no-camera", action="store_true", help="mesh: leave the fly-through out")
    add("--no-collider", action="store_true", help="mesh: leave colliders, fence and spawn points out")


def _request(world: World, arguments: Namespace) -> Export:
    return Export(
        world,
        arguments.out,
        only=tuple(Path(part).as_posix() for part in arguments.parts),
        matrix=np.reshape(arguments.matrix, (4, 4)),
        budget=arguments.budget,
        up=arguments.up,
        lit=arguments.lit,
        compress=arguments.compress,
        lods=arguments.lods,
        included=arguments.include,
        staging=Staging.read(arguments.staging),
        sky=not arguments.no_sky,
        sky_of=arguments.sky,
        camera=not arguments.no_camera,
        collider=not arguments.no_collider,
    )


def run(arguments: Namespace, reporter: Reporter) -> None:
    arguments.kind = arguments.kind or _IMPLIED.get(arguments.out.suffix.lower(), "mesh")
    write, unit = KINDS[arguments.kind]
    versions = []

    def export_from(world: World) -> int:
        versions.append(world.revisions())
        if arguments.staging and versions[0] != versions[-1]:
            raise UserError("The world is no longer the one that the scene shows.", "Export again.")
        export = _request(world, arguments)
        remove_abandoned(export.path.parent)
        count = write(export, reporter)
        if arguments.all_skies:
            write_all_skies(export, reporter)
        return count

    count = read_finished(arguments.folder, reporter, export_from)
    if arguments.include and arguments.kind in ("splats", "points"):
        reporter.emit(
            "note", message=f"{arguments.include.name} is left out: {arguments.kind} hold no meshes."
        )
    reporter.progress("Exported", 1)
    megabytes = arguments.out.stat().st_size / 1e6
    reporter.emit("note", message=f"Wrote {count:,} {unit} to {arguments.out} ({megabytes:.1f} MB).")
