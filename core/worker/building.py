"""What the commands that build or change a world share."""

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..models.catalog import open_models
from ..pipeline.build import build_world, see_through
from ..pipeline.sources.naming import as_stored
from ..protocols import Reporter
from ..spec import MAX_NADIR_PATCH, PROJECTIONS, Ablation, Stop, WorldSpec
from ..storage.changes.versions import past_at
from ..storage.manifest import open_world
from ..storage.world import LAST_FINISHED, World
from .cycles import CyclesRenderer
from .model_options import model_choice

Stops = tuple[Stop, ...]
# The fields of a stop that options set, by the kind of file that they are about.
FILE_SETTINGS = {
    "panorama": ("projection", "nadir_patch", "keep_rig", "horizon"),
    "image": ("image_fov", "horizon"),
}


def add_stop_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("sources")
    files = group.add_mutually_exclusive_group()
    files.add_argument(
        "--panorama",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE|FOLDER",
        help="one for each stop; a folder gives all of its pictures, in order of capture",
    )
    files.add_argument("--image", type=Path, metavar="FILE", help="an ordinary photograph, to outpaint")
    group.add_argument(
        "--prompt",
        action="append",
        metavar="TEXT",
        help="repeat it for each stop; beside files, it guides the fills",
    )
    group.add_argument(
        "--fov",
        dest="image_fov",
        type=float,
        metavar="DEG",
        help="horizontal, of --image (default: from EXIF)",
    )
    group.add_argument("--projection", choices=PROJECTIONS, help="how panoramas are laid out (default auto)")
    group.add_argument(
        "--horizon",
        type=float,
        metavar="SHARE",
        help="how far down the picture it lies, from 0 to 1 (default: from the file, or the middle)",
    )
    group.add_argument(
        "--keep-rig", action=BooleanOptionalAction, help="leave the tripod, pole or hand in the picture"
    )
    group.add_argument(
        "--nadir-patch",
        type=float,
        metavar="DEG",
        help=f"paint over all that lies so near to straight down, up to {MAX_NADIR_PATCH:g}",
    )
    group.add_argument(
        "--remove-people",
        action=BooleanOptionalAction,
        help="paint people out of every photograph of the world",
    )
    group.add_argument(
        "--heading",
        type=float,
        metavar="DEG",
        help="turn panoramas left of the path (default: the clearest way)",
    )


def _absolute(path: Path) -> str:
    return os.fspath(path.expanduser().absolute())


def file_settings(arguments: Namespace, stop: Stop) -> dict[str, Any]:
    """The options that were given, as far as they are about this stop's kind of file."""
    names = FILE_SETTINGS["panorama" if stop.panorama else "image"] if stop.file else ()
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def turned_for(heading: float, use: int, uses: int) -> float:
    """A file that comes round again is seen from another side."""
    return (heading + use * 360 / uses) % 360 if use else heading


def stops_from(arguments: Namespace, count: int | None, prompts: Sequence[str] = ("",)) -> Stops:
    """Files repeat to make `count` stops; prompts are spread evenly over them."""
    files, prompts = arguments.panorama or [], arguments.prompt or prompts
    if not (files or arguments.image or arguments.prompt):
        raise UserError("There is nothing to make spheres from.", "Give --panorama, --prompt or --image.")
    given = max(len(files), len(prompts))
    count = given if count is None else count
    if count < given:
        raise UserError(f"{given} stops were given for {count} spheres.", "Raise --spheres, or give fewer.")
    stops = []
    for index in range(count):
        prompt, heading = prompts[index * len(prompts) // count], arguments.heading
        panorama = image = None
        if files:
            use, which = divmod(index, len(files))
            panorama = _absolute(files[which])
            heading = None if heading is None else turned_for(heading, use, -(-count // len(files)))
        elif arguments.image and (index == 0 or not prompt.strip()):
            image = _absolute(arguments.image)
        stop = Stop(panorama, image, prompt, heading=heading)
        stops.append(replace(stop, **file_settings(arguments, stop)))
    return tuple(stops)


def add_part_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--sphere", type=int, metavar="K", help="counted from 0")
    which.add_argument("--join", type=int, metavar="K", help="the join after sphere K")


def add_until_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--until", choices=["panoramas"], help="stop before the 3D work")


def require_part(kind: str, index: int, count: int) -> None:
    if not 0 <= index < count:
        raise UserError(f"The world has no {kind} {index}.", f"It has {count}, counted from 0.")


def chosen_part(arguments: Namespace, stops: Stops) -> tuple[str, int]:
    """ "spheres" or "joins", and the index of the stop that holds the part's settings."""
    is_join = arguments.join is not None
    kind, index = ("join", arguments.join) if is_join else ("sphere", arguments.sphere)
    require_part(kind, index, len(stops) - is_join)
    return f"{kind}s", index + is_join


def build(
    spec: WorldSpec,
    folder: Path,
    arguments: Namespace,
    reporter: Reporter,
    until_panoramas: bool = False,
    settled: Stops | None = None,
    undoing: bool = False,
    ablation: Ablation | None = None,
) -> World:
    spec = replace(spec, models=model_choice(arguments, spec.models))
    if (asked := getattr(arguments, "remove_people", None)) is not None:
        spec = replace(spec, remove_people=asked)
    models = open_models(spec.models, reporter, spec.is_generative, arguments.model_cache)
    with CyclesRenderer(arguments.blender) as renderer:
        world = build_world(
            spec, folder, models, renderer, reporter, until_panoramas, settled, undoing, ablation
        )
    see_through(world)
    return world


def before_change(world: World) -> World:
    """As it was before the change that was not seen through, if there is one."""
    if (settled := world.past.settled) is None:
        return world
    spec, kept = world.spec.with_stops(settled), world.file(LAST_FINISHED)
    was = open_world(kept) if kept.is_dir() else None
    if not was or was.spec.stops != settled:
        was = World(world.folder, spec)
    stood = {"headings": was.headings, "spacings": was.spacings, "poses": was.poses, "apart": was.apart}
    stood["fixed_graph"] = was.fixed_graph
    return replace(world, spec=spec, past=replace(world.past, settled=None), **stood)


def resumed(world: World, alter: Callable[[World], Stops]) -> Stops | None:
    """The stops to go on with, if this is the change that was left unfinished."""
    base = before_change(world)
    try:
        asked = alter(base)
        # How the world stood may be forgotten by now, so what holds its stops steady is taken as it is.
        stops = tuple(
            replace(stop, spacing=now.spacing, join_at=now.join_at)
            if stop.heading is not None or base.stop_ids == world.stop_ids
            else replace(stop, spacing=now.spacing, join_at=now.join_at, heading=now.heading)
            for stop, now in zip(asked, world.spec.stops, strict=False)
        )
        is_same = len(asked) == len(stops) and as_stored(stops, world.folder, world) == world.spec.stops
    except UserError:
        return None
    return stops if is_same else None


def change(
    world: World,
    alter: Callable[[World], Stops],
    arguments: Namespace,
    reporter: Reporter,
    steadied: Callable[[World, Stops], Stops] = lambda _, stops: stops,
    undoing: bool = False,
) -> None:
    """Rebuild a world with other stops. After a stop, the same change resumes and another takes its place."""
    base = before_change(world)
    if world.past.settled is not None and (stops := resumed(world, alter)):
        spec = replace(world.spec, stops=stops)
    else:
        if world.past.settled is not None and world.complete:
            base = replace(world, past=past_at(world, world.spec.stops))
        elif world.past.settled is not None:
            reporter.emit("note", message="The change that was left unfinished is given up.")
        spec = base.spec.with_stops(steadied(base, alter(base)))
    until_panoramas = getattr(arguments, "until", None) == "panoramas"
    build(spec, world.folder, arguments, reporter, until_panoramas, base.spec.stops, undoing)
