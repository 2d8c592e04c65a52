"""Make a world from panoramas, a 360° video, prompts or a picture. Run again, it resumes."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from functools import partial
from pathlib import Path

from ...export.request import Export
from ...export.web.page import export_page
from ...protocols import Reporter
from ...spec import BLENDS, LAYOUTS, PANORAMA_WIDTHS, RADIUS_RANGE, SPACING_RANGE
from ...storage.images import write_image
from ...storage.skies import Skies
from ...storage.world import PREVIEW, PREVIEW_PAGE, World
from ...types import Camera
from ...viewing.rendering import PointRenderer
from ..blender import BlenderChild
from ..building import build
from ..events import Silent
from ..gathering import add_video_argument, gathered
from ..model_options import add_model_arguments
from ..request import AUTO, DEFAULT_SPHERES, requested, requested_ablation
from ..stop_options import add_stop_arguments

PREVIEW_YAW = 100.0  # Degrees from the path.


def metres(text: str) -> float | str:
    return text if text == AUTO else float(text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a new folder, or this world's own"
    )
    parser.add_argument(
        "--example", action="store_true", help="walk through three panoramas that ship with Blender"
    )
    parser.add_argument(
        "--spec", type=Path, metavar="FILE", help="a whole request as JSON; may reorder stops"
    )
    parser.add_argument("--replace", action="store_true", help="let stops leave the world that --out holds")
    add_stop_arguments(parser)
    add_video_argument(parser)
    world = parser.add_argument_group("world")
    world.add_argument(
        "--spheres", type=int, metavar="N", help=f"default: one a stop; {DEFAULT_SPHERES} for one prompt"
    )
    world.add_argument("--seed", type=int, metavar="S", help="default 0")
    world.add_argument(
        "--quality",
        choices=tuple(PANORAMA_WIDTHS),
        help="default standard; full keeps up to 8192 pixels across",
    )
    world.add_argument(
        "--layout", choices=LAYOUTS, help="default auto; captured insists that the photographs show one place"
    )
    world.add_argument(
        "--spacing",
        type=metres,
        metavar="M|auto",
        help="between stations, {:g} to {:g} (default auto: by how far each picture sees)".format(
            *SPACING_RANGE
        ),
    )
    world.add_argument(
        "--radius",
        type=float,
        metavar="M",
        help="how far from the path land is made for walking, {:g} (the default) to {:g}".format(
            *RADIUS_RANGE
        ),
    )
    world.add_argument(
        "--sky",
        type=lambda text: int(text) if text.isdecimal() else text,
        metavar="each|K",
        help="each sphere's own (the default), or sphere K's over all",
    )
    world.add_argument(
        "--eye-height", type=float, metavar="M", help="of the camera that took the panoramas (default 1.7)"
    )
    for name, text in (
        ("--via", "the path's next point on the ground; a path that returns to its start is a loop"),
        ("--area", "the next point of an outline on the ground, round more land to be made for walking"),
    ):
        world.add_argument(name, type=float, nargs=3, action="append", metavar=("X", "Y", "Z"), help=text)
    world.add_argument("--match-colour", action=BooleanOptionalAction, help="or keep each sphere's exposure")
    world.add_argument("--true-size", action=BooleanOptionalAction, help="or draw open land in to a bound")
    world.add_argument("--background-layer", action=BooleanOptionalAction, help="leave it out for ablation")
    world.add_argument(
        "--blend",
        choices=BLENDS,
        help="default harmonic; direct is the paper's own solve, the rest for ablation",
    )
    world.add_argument("--until", choices=["panoramas"], help="stop before the 3D work")
    add_model_arguments(parser)


def _leave_example_files(world: World, blender: str | None) -> None:
    renderer = PointRenderer(partial(world.points, part) for part in world.finished_parts())
    # Beside the middle stop lies its own land, out to its horizon.
    stop = len(world.stations) // 2
    x, y, z = world.stations[stop].tolist()
    camera = Camera((x, y, z), 1280, 640, world.graph.forward(stop) + PREVIEW_YAW, -6, 90)
    sky = Skies(world).at(camera.position)
    write_image(world.file(PREVIEW), renderer.render(camera, sky, 8).colour)
    # The user may have worked in it since.
    if not (blend := world.file("world.blend")).exists():
        with BlenderChild(blender) as child:
            child.call("blend_file.save_blend", folder=str(world.folder), path=str(blend))


def run(arguments: Namespace, reporter: Reporter) -> None:
    arguments.out = arguments.out.expanduser().absolute()
    with gathered(arguments, arguments.out, reporter) as gatherer:
        spec = requested(arguments, gatherer)
        world = build(spec, arguments.out, arguments, reporter, ablation=requested_ablation(arguments))
    if arguments.example and world.complete:
        reporter.progress("Saving preview.png and world.blend", 1)
        _leave_example_files(world, arguments.blender)
        reporter.progress(f"Saving {PREVIEW_PAGE}", 1)
        export_page(Export(world, world.file(PREVIEW_PAGE)), Silent())
    reporter.emit(
        "note", message=f"The {'world is' if world.complete else 'panoramas are'} in {world.folder}"
    )
