"""Make a world from panoramas, prompts or a picture. Run again, it resumes."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import UserError
from ...protocols import Reporter
from ...spec import BLENDS, LAYOUTS, MAX_SPHERES, PANORAMA_WIDTHS, Stop, WorldSpec
from ...storage.images import read_colour, write_image
from ...storage.sources import as_stored, check_sources, stored_world
from ...storage.steps import stored_parts
from ...storage.world import SKY, World
from ...types import Camera
from ..building import add_stop_arguments, build, stops_from
from ..cycles import BlenderChild, CyclesRenderer
from ..model_options import add_model_arguments

EXAMPLE = "sunrise"  # Spruit Sunrise by Greg Zaal, Poly Haven, CC0
DEFAULT_SPHERES = 3
SETTINGS = (
    "seed",
    "quality",
    "layout",
    "spacing",
    "eye_height",
    "match_colour",
    "background_layer",
    "blend",
    "sky",
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a new folder, or this world's own"
    )
    parser.add_argument("--example", action="store_true", help="use a panorama that ships with Blender")
    parser.add_argument(
        "--spec", type=Path, metavar="FILE", help="a whole request as JSON; may replace stops"
    )
    add_stop_arguments(parser)
    world = parser.add_argument_group("world")
    world.add_argument(
        "--spheres", type=int, metavar="N", help=f"default: one a stop; {DEFAULT_SPHERES} for one prompt"
    )
    world.add_argument("--seed", type=int, metavar="S", help="default 0")
    world.add_argument("--quality", choices=tuple(PANORAMA_WIDTHS), help="default standard")
    world.add_argument("--layout", choices=LAYOUTS, help="default auto")
    world.add_argument(
        "--spacing", type=float, metavar="M", help="between stations (default: from the depth)"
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
    world.add_argument(
        "--via",
        type=float,
        nargs=3,
        action="append",
        metavar=("X", "Y", "Z"),
        help="the path's next point on the ground",
    )
    world.add_argument(
        "--no-match-colour",
        dest="match_colour",
        action="store_const",
        const=False,
        help="keep each sphere's exposure",
    )
    world.add_argument(
        "--no-background-layer",
        dest="background_layer",
        action="store_const",
        const=False,
        help="for ablation",
    )
    world.add_argument(
        "--blend",
        choices=BLENDS,
        help="default harmonic; direct is the paper's own solve, the rest for ablation",
    )
    world.add_argument("--until", choices=["panoramas"], help="stop before the 3D work")
    add_model_arguments(parser)


def _read_spec(path: Path) -> WorldSpec:
    try:
        return WorldSpec.from_json(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise UserError(
            f"{path} cannot be read as JSON ({error}).", "Compare it with docs/world-folder.md."
        ) from error


def _stops(arguments: Namespace) -> tuple[Stop, ...]:
    count = arguments.spheres
    if count is not None and not 1 <= count <= MAX_SPHERES:
        raise UserError(f"The number of spheres is {count}.", f"Give a value from 1 to {MAX_SPHERES}.")
    if count is None and not arguments.panorama and len(arguments.prompt or ()) <= 1:
        count = DEFAULT_SPHERES
    if arguments.example:
        with BlenderChild(arguments.blender) as blender:
            arguments.panorama = [Path(blender.call("cycles.bundled_panorama", name=EXAMPLE))]
    return stops_from(arguments, count)


def _continuing(stops: tuple[Stop, ...], folder: Path, keep_redos: bool) -> WorldSpec:
    """The stored world's settings and redone parts carry over. Another world is never replaced."""
    stored = stored_world(folder)
    if stored is None or not stored_parts(stored):
        return WorldSpec(stops)
    check_sources(WorldSpec(stops), folder)

    def source(stop: Stop) -> object:
        stop = as_stored(stop, folder)
        return (stop.panorama or stop.image or "").split("/")[:2], "" if stop.panorama else stop.prompt

    old = stored.spec.stops
    if list(map(source, old)) != list(map(source, stops[: len(old)])):
        raise UserError(
            f"{folder} holds another world, with {len(old)} spheres.",
            "Give a new folder, or change that world with redo or extend.",
        )
    carried = (
        replace(
            new,
            seed=was.seed,
            join_seed=was.join_seed,
            heading=was.heading if new.heading is None else new.heading,
        )
        for was, new in zip(old, stops, strict=False)
    )
    return replace(stored.spec, stops=(*carried, *stops[len(old) :]) if keep_redos else stops)


def _spec(arguments: Namespace) -> WorldSpec:
    has_files = bool(arguments.panorama or arguments.image)
    if (
        bool(arguments.spec) + arguments.example + (has_files or bool(arguments.spec and arguments.prompt))
        > 1
    ):
        raise UserError(
            "The world has more than one source.", "Give only one of --example, --spec and files."
        )
    if arguments.spec:
        spec = _read_spec(arguments.spec)
    else:
        stored = stored_world(arguments.out)
        same_seed = stored is not None and arguments.seed in (None, stored.spec.seed)
        spec = _continuing(_stops(arguments), arguments.out, keep_redos=same_seed)
    changes: dict[str, Any] = {
        name: value for name in SETTINGS if (value := getattr(arguments, name)) is not None
    }
    return replace(spec, **changes, path=tuple(map(tuple, arguments.via or spec.path)))


def _leave_example_files(world: World, blender: str | None) -> None:
    with CyclesRenderer(blender) as renderer:
        renderer.load([world.points(part) for part in world.finished_parts()])
        camera = Camera(tuple(world.route.line[len(world.route.line) // 4].tolist()), 1280, 640, 10, -8, 90)
        write_image(
            world.file("preview.png"), renderer.render(camera, read_colour(world.file(SKY)), 8).colour
        )
        # The user may have worked in it since.
        if not world.file("world.blend").exists():
            renderer.call(
                "world_objects.save_blend", folder=str(world.folder), path=str(world.file("world.blend"))
            )


def run(arguments: Namespace, reporter: Reporter) -> None:
    arguments.out = arguments.out.expanduser().absolute()
    world = build(_spec(arguments), arguments.out, arguments, reporter, arguments.until == "panoramas")
    if arguments.example and world.complete:
        reporter.progress("Saving preview.png and world.blend", 1)
        _leave_example_files(world, arguments.blender)
    reporter.emit(
        "note", message=f"The {'world is' if world.complete else 'panoramas are'} in {world.folder}"
    )
