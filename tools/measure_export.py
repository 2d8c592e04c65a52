"""Export worlds with the default settings and print the figures of docs/results.md, one JSON line each.

    python tools/measure_export.py WORLD... [--keep DIR]
    python tools/measure_export.py WORLD --spheres 3 30

The plain and the compressed GLB are measured as Blender imports them, and drawn with Cycles from the same
poses as the world's points. `--spheres` instead measures memory, on worlds made of copies of two parts.
"""

# The package gets its name when installed, and mathutils appears with bpy.
# pyright: reportMissingImports=false

import json
import tempfile
from argparse import ArgumentParser
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np
import shapely
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from mathutils.geometry import area_tri, barycentric_transform
from measuring import export, psnr, repeated
from sphericaldreamer.core.evaluation.poses import SIDE, VIEW_SAMPLES, view_camera
from sphericaldreamer.core.export.collision.nodes import COLLIDER
from sphericaldreamer.core.export.collision.region import BAND, Region
from sphericaldreamer.core.geometry.colour import to_linear, to_srgb
from sphericaldreamer.core.geometry.projection import camera_rays
from sphericaldreamer.core.geometry.wrapped import sample
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.storage.images import read_floats, write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.skies import Skies
from sphericaldreamer.core.storage.world import World
from sphericaldreamer.core.types import Array, Camera, PointCloud, View
from sphericaldreamer.core.viewing.rendering import PointRenderer
from sphericaldreamer.sphericaldreamer_addon.child.studio import aim

ASIDE = 2.0  # m, to the left and the right in turn.
SHARES = (0, 0.25, 0.5, 1)  # Of the tour. With three stops, those are the stations and a join.
TURNS = (0, 120, 240)  # Degrees, and 20 more at each share.
VIEW_WIDTH = 400
RAY_SPACING = 0.1  # m along and across the path
DENSITY_SPACING = 0.25  # m
DRAWN = ("part", "terrain", "plants", "water_plane", "object")


class ImportedMesh:
    """The `Renderer` protocol on an imported GLB, without its sky."""

    def __init__(self, path: Path) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        bpy.ops.import_scene.gltf(filepath=str(path))
        self.scene: Any = bpy.context.scene
        self.objects = self.scene.objects
        for item in self.objects:
            item.animation_data_clear()
            item.hide_render = item.get("role") not in DRAWN
        self.scene.camera = self.objects["camera"]
        self.scene.camera.rotation_mode = "XYZ"
        render, cycles = self.scene.render, self.scene.cycles
        render.engine, render.film_transparent, render.use_persistent_data = "CYCLES", True, True
        render.image_settings.file_format, render.image_settings.color_mode = "OPEN_EXR", "RGBA"
        render.filepath = str(path.with_suffix(".exr"))
        cycles.use_denoising = cycles.use_adaptive_sampling = False
        cycles.max_bounces, cycles.transparent_max_bounces = 0, 128
        for material in bpy.data.materials:
            material.cycles.emission_sampling = "NONE"

    def with_role(self, *roles: str) -> list[Any]:
        return [item for item in self.objects if item.get("role") in roles and item.type == "MESH"]

    def triangles(self, *roles: str) -> int:
        return sum(len(item.data.polygons) for item in self.with_role(*roles))

    def load(self, clouds: Sequence[PointCloud]) -> None:
        raise TypeError("this renders one mesh")

    def render(self, camera: Camera, sky: Array | None = None, samples: int = 1) -> View:
        aim(self.scene.camera, list(camera.position), camera.yaw, camera.pitch, camera.fov)
        self.scene.render.resolution_x, self.scene.render.resolution_y = camera.width, camera.height
        self.scene.cycles.samples, self.scene.cycles.filter_width = samples, 1.5 if samples > 1 else 0.01
        bpy.ops.render.render(write_still=True)
        pixels = read_floats(Path(self.scene.render.filepath))
        light = pixels[..., :3]
        if sky is not None:
            light = light + (1 - pixels[..., 3:]) * to_linear(sample(sky, camera_rays(camera)))
        return View(to_srgb(light), np.zeros(pixels.shape[:2], np.float32), pixels[..., 3] > 0.5)


def heights_below(items: Sequence[Any], origins: Array, only_ground: bool) -> Array:
    """Return where rays cast straight down first hit, or -inf."""
    heights = np.full(len(origins), -np.inf)
    for item in items:
        mesh = item.data
        slots = [
            index for index, each in enumerate(mesh.materials) if "ground" in each.name or not only_ground
        ]
        faces = [face.vertices[:] for face in mesh.polygons if face.material_index in slots]
        tree = BVHTree.FromPolygons([vertex.co for vertex in mesh.vertices], faces)
        hits = (tree.ray_cast(origin, (0, 0, -1))[0] for origin in origins.tolist())
        heights = np.maximum(heights, [hit.z if hit else -np.inf for hit in hits])
    return heights


def collider_figures(mesh: ImportedMesh, tour: Tour) -> dict[str, Any]:
    """Cast rays from half a metre above the visible ground."""
    sides = np.linspace(-SIDE, SIDE, round(2 * SIDE / RAY_SPACING) + 1)
    rays = np.concatenate([tour.positions(tour.every(RAY_SPACING), left) for left in sides])
    ground = heights_below(mesh.with_role("part", "terrain"), rays, only_ground=True)
    rays[:, 2] = ground + 0.5
    rays, ground = rays[np.isfinite(ground)], ground[np.isfinite(ground)]
    gaps = np.abs(heights_below([mesh.objects[COLLIDER]], rays, only_ground=False) - ground)
    return {"rays": len(gaps), "within_5_cm": int(np.sum(gaps <= 0.05)), "missed": int(np.isinf(gaps).sum())}


def density_below(item: Any, origins: Array) -> Array:
    """Return the height and the texels in a metre where each ray down first hits, unless that is cut out."""
    mesh, found = item.data, np.full((len(origins), 2), -np.inf)
    tree = BVHTree.FromPolygons([each.co for each in mesh.vertices], [f.vertices[:] for f in mesh.polygons])
    alphas, uvs = list(map(_alpha, mesh.materials)), mesh.uv_layers[0].data
    for index, origin in enumerate(origins.tolist()):
        place, _, number, _ = tree.ray_cast(origin, (0, 0, -1), 1.0)
        if place and (face := mesh.polygons[number]).area:
            alpha = alphas[face.material_index]
            texels = [(uvs[loop].uv * Vector(alpha.shape[::-1])).to_3d() for loop in face.loop_indices]
            column, row, _ = barycentric_transform(
                place, *(mesh.vertices[k].co for k in face.vertices), *texels
            )
            if alpha[int(row), int(column)] > 0.5:
                found[index] = place.z, (area_tri(*texels) / face.area) ** 0.5
    return found


@cache
def _alpha(material: Any) -> Array:
    image = next(node.image for node in material.node_tree.nodes if node.type == "TEX_IMAGE")
    pixels = np.empty((*image.size[:][::-1], 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return pixels[..., 3].copy()


def level_figures(mesh: ImportedMesh, world: World) -> dict[str, Any]:
    """The density is that of the visible land inside the fence, from half a metre above its floor."""
    rays = []
    for band, shape in Region.of(world, world.finished_parts()).shapes.items():
        west, south, east, north = np.array(shape.bounds) + DENSITY_SPACING / np.pi  # Off the tiles' edges.
        plan = np.mgrid[west:east:DENSITY_SPACING, south:north:DENSITY_SPACING].reshape(2, -1).T
        rays.append(np.insert(plan[shapely.contains_xy(shape, plan)], 2, band * BAND + 0.5, axis=1))
    found = np.array([density_below(item, np.vstack(rays)) for item in mesh.with_role("part", "terrain")])
    _alpha.cache_clear()
    densities = found[found[..., 0].argmax(axis=0), np.arange(found.shape[1]), 1]
    densities = np.sort(densities[np.isfinite(densities)])
    within = np.searchsorted(densities, 4 * densities, "right") - np.arange(len(densities))
    return {
        "materials": len(bpy.data.materials),
        "largest_object": max((len(item.data.polygons) for item in mesh.with_role("object")), default=0),
        "texels_per_metre": {k: round(np.percentile(densities, k)) for k in (0, 1, 5, 50, 95, 99, 100)},
        "share_within_four_times": round(within.max() / len(densities), 4),
    }


def views(renderer: ImportedMesh | PointRenderer, world: World) -> list[Array]:
    """Render a row of views for each share of the tour: on the path, then beside it."""
    tour, skies, rows = Tour.of(world.graph), Skies(world), []
    for index, share in enumerate(SHARES if tour.length else SHARES[:1]):
        for left in (0, ASIDE * (-1) ** index):
            (eye,) = tour.positions(np.array([share * tour.length]), left)
            cameras = (view_camera(eye, turn + 20 * index, 0, VIEW_WIDTH) for turn in TURNS)
            rows.append(
                np.hstack([renderer.render(each, skies.at(eye), VIEW_SAMPLES).colour for each in cameras])
            )
    return rows


def measure(world: World, folder: Path) -> dict[str, Any]:
    """In each picture, a row of the points' views has the mesh's under it."""
    name = world.folder.resolve().name
    points = PointRenderer()
    points.load(map(world.points, world.finished_parts()))
    due = views(points, world)
    figures: dict[str, Any] = {"world": name}
    for kind, options in (("plain", []), ("compressed", ["--compress"])):
        path = folder / f"{name}_{kind}.glb"
        costs, mesh = export(world, path, *options), ImportedMesh(path)
        drawn = views(mesh, world)
        scores = list(map(psnr, due, drawn))
        figures[kind] = costs | {
            "visible_triangles": mesh.triangles(*DRAWN, "sky"),
            "collider_triangles": mesh.triangles("collider", "object_collider", "water", "fence"),
            **level_figures(mesh, world),
            "psnr_on_the_path": scores[::2],
            "psnr_aside": scores[1::2],
            "collider": collider_figures(mesh, Tour.of(world.graph)),
        }
        write_image(
            path.with_suffix(".png"),
            np.vstack([row for pair in zip(due, drawn, strict=True) for row in pair]),
        )
    return figures


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("worlds", type=Path, nargs="+", metavar="WORLD")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the exports and the pictures here")
    parser.add_argument("--spheres", type=int, nargs="+", metavar="N", help="measure memory at these lengths")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        for world in map(open_world, arguments.worlds):
            if not arguments.spheres:
                print(json.dumps(measure(world, folder)), flush=True)
            for count in arguments.spheres or ():
                costs = export(
                    repeated(world, count, folder / str(count)), folder / f"{count}.glb", "--compress"
                )
                print(json.dumps({"spheres": count, **costs}), flush=True)


if __name__ == "__main__":
    main()
