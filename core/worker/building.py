"""What the commands that build or change a world share."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from ..errors import UserError
from ..models.catalog import open_models
from ..pipeline.build import build_world
from ..protocols import Reporter
from ..spec import MAX_NADIR_PATCH, PROJECTIONS, Stop, WorldSpec
from ..storage.world import World, join_name, sphere_name
from .cycles import CyclesRenderer
from .model_options import model_choice


def add_stop_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("sources")
    files = group.add_mutually_exclusive_group()
    files.add_argument(
        "--panorama", type=Path, nargs="+", action="extend", metavar="FILE", help="one for each stop"
    )
    files.add_argument("--image", type=Path, metavar="FILE", help="an ordinary photograph, to outpaint")
    group.add_argument(
        "--prompt",
        action="append",
        metavar="TEXT",
        help="repeat it for each stop; beside files, it guides the fills",
    )
    group.add_argument("--fov", type=float, metavar="DEG", help="horizontal, of --image (default: from EXIF)")
    group.add_argument("--projection", choices=PROJECTIONS, default="auto", help="how panoramas are laid out")
    group.add_argument(
        "--nadir-patch",
        type=float,
        default=0.0,
        metavar="DEG",
        help=f"paint over a tripod, up to {MAX_NADIR_PATCH:g}",
    )
    group.add_argument(
        "--keep-rig", action="store_true", help="leave the tripod, pole or hand in the picture"
    )
    group.add_argument("--remove-people", action="store_true", help="paint people out")
    group.add_argument(
        "--horizon", type=float, metavar="SHARE", help="of a strip: 0 is its top edge, 1 its bottom edge"
    )
    group.add_argument(
        "--heading",
        type=float,
        metavar="DEG",
        help="turn panoramas left of the path (default: the clearest way)",
    )


def _absolute(path: Path) -> str:
    return os.fspath(path.expanduser().absolute())


def stops_from(arguments: Namespace, count: int | None) -> tuple[Stop, ...]:
    """Files repeat to make `count` stops; prompts are spread evenly over them."""
    files, prompts = arguments.panorama or [], arguments.prompt or [""]
    if not (files or arguments.image or arguments.prompt):
        raise UserError("There is nothing to make spheres from.", "Give --panorama, --prompt or --image.")
    given = max(len(files), len(prompts))
    count = given if count is None else count
    if count < given:
        raise UserError(f"{given} stops were given for {count} spheres.", "Raise --spheres, or give fewer.")
    stops = []
    for index in range(count):
        prompt, heading = prompts[index * len(prompts) // count], arguments.heading
        if files:
            reuse, which = divmod(index, len(files))
            if heading is not None and reuse:
                heading = (heading + reuse * 360 / -(-count // len(files))) % 360
            names = ("projection", "nadir_patch", "keep_rig", "remove_people", "horizon")
            layout = {name: getattr(arguments, name) for name in names}
            stops.append(Stop(panorama=_absolute(files[which]), prompt=prompt, heading=heading, **layout))
        elif arguments.image and (index == 0 or not prompt.strip()):
            stops.append(
                Stop(
                    image=_absolute(arguments.image), image_fov=arguments.fov, prompt=prompt, heading=heading
                )
            )
        else:
            stops.append(Stop(prompt=prompt, heading=heading))
    return tuple(stops)


def add_part_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--sphere", type=int, metavar="K", help="counted from 0")
    which.add_argument("--join", type=int, metavar="K", help="the join after sphere K")


def chosen_part(arguments: Namespace, world: World) -> tuple[str, int]:
    """The part's name, and the index of the stop that holds its settings."""
    is_join = arguments.join is not None
    kind, index = ("join", arguments.join) if is_join else ("sphere", arguments.sphere)
    count = len(world.spec.stops) - is_join
    if not 0 <= index < count:
        raise UserError(f"The world has no {kind} {index}.", f"It has {count}, counted from 0.")
    return (join_name(index), index + 1) if is_join else (sphere_name(index), index)


def with_stop(spec: WorldSpec, index: int, stop: Stop) -> WorldSpec:
    return replace(spec, stops=(*spec.stops[:index], stop, *spec.stops[index + 1 :]))


def build(
    spec: WorldSpec, folder: Path, arguments: Namespace, reporter: Reporter, until_panoramas: bool = False
) -> World:
    spec = replace(spec, models=model_choice(arguments, spec.models))
    models = open_models(spec.models, reporter, spec.is_generative, arguments.model_cache)
    with CyclesRenderer(arguments.blender) as renderer:
        return build_world(spec, folder, models, renderer, reporter, until_panoramas)
