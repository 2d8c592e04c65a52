"""Render a world from one pose."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...protocols import Reporter
from ...storage.changes.snapshots import read_finished
from ...storage.images import write_image
from ...storage.skies import Skies
from ...storage.world import World, check_output
from ...types import Array, Camera
from ...viewing.projecting import Projector, seen
from ...viewing.rendering import PointRenderer

MAX_WIDTH = 16384


def add_view_arguments(parser: ArgumentParser, is_render: bool = True) -> None:
    """A lasso is drawn in the picture of the same options."""
    parser.add_argument(
        "--at", type=float, nargs=3, required=is_render, metavar=("X", "Y", "Z"), help="metres"
    )
    parser.add_argument("--yaw", type=float, default=0, metavar="DEG", help="counter-clockwise from +X")
    parser.add_argument("--pitch", type=float, default=0, metavar="DEG", help="above the horizon")
    lens = parser.add_mutually_exclusive_group()
    lens.add_argument("--fov", type=float, default=90, metavar="DEG", help="horizontal (default 90)")
    parser.set_defaults(equirect=False)
    if is_render:
        lens.add_argument("--equirect", action="store_true", help="a whole panorama")
    parser.add_argument("--width", type=int, default=1024, metavar="PX")
    parser.add_argument(
        "--height", type=int, metavar="PX", help="default: 3/4 of the width; 1/2 for a panorama"
    )


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    add_view_arguments(parser)
    parser.add_argument("--samples", type=int, default=8, help="1 gives exact colours; more smooth the edges")
    parser.add_argument("--no-sky", action="store_true", help="leave the sky out, with alpha 0")
    parser.add_argument(
        "--no-photographs", action="store_true", help="show a captured site in its surface's own colours"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.png")


def camera_of(arguments: Namespace) -> Camera:
    height = arguments.height or arguments.width * (2 if arguments.equirect else 3) // 4
    if not (4 <= arguments.width <= MAX_WIDTH and 4 <= height <= MAX_WIDTH):
        raise UserError(
            f"The picture would be {arguments.width}×{height}.", f"Give 4 to {MAX_WIDTH} pixels a side."
        )
    if not 1 <= arguments.fov <= 170:
        raise UserError(f"The field of view is {arguments.fov}°.", "Give 1 to 170, or use --equirect.")
    if not np.isfinite([*arguments.at, arguments.yaw, arguments.pitch]).all():
        raise UserError("The pose is not finite.", "Give numbers for --at, --yaw and --pitch.")
    fov = None if arguments.equirect else arguments.fov
    return Camera(tuple(arguments.at), arguments.width, height, arguments.yaw, arguments.pitch, fov)


def run(arguments: Namespace, reporter: Reporter) -> None:
    if arguments.out.suffix.lower() != ".png":
        raise UserError(f"{arguments.out} is not a PNG file's name.", "End it in .png.")
    check_output(arguments.out)
    camera = camera_of(arguments)

    def picture_of(world: World) -> Array:
        world.require_complete()
        reporter.progress("Rendering", 0)
        sky = None if arguments.no_sky else Skies(world).at(camera.position)
        renderer = PointRenderer(partial(world.points, part) for part in world.finished_parts())
        if not arguments.no_photographs and (projector := Projector(world)).reaches(camera):
            view = seen(renderer, camera, sky, projector, arguments.samples)
        else:
            view = renderer.render(camera, sky, arguments.samples)
        return np.dstack([view.colour, (view.mask | (sky is not None)).astype(np.uint8) * 255])

    write_image(arguments.out, read_finished(arguments.folder, reporter, picture_of))
    reporter.progress("Rendered", 1)
