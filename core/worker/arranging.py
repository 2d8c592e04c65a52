"""What the commands that rearrange stops share. The stops that a change is not about stay as they stand."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..errors import UserError
from ..protocols import Reporter
from ..storage.identities import subject_of
from ..storage.manifest import open_world
from ..storage.world import World
from .building import Stops, add_until_argument, change
from .model_options import add_model_arguments


def add_world_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    add_until_argument(parser)
    add_model_arguments(parser)


def add_sphere_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--sphere", type=int, required=True, metavar="K", help="counted from 0")


def _first_join(world: World, stops: Stops) -> float | None:
    """Where the path's first join must lie, for the world to stay put when stops come or go at its start."""
    spec, ids, old = world.spec, [stop.id for stop in stops], world.stop_ids
    now = spec.stops[0].join_at
    own = [spec.own_spacing(k) or 0.0 for k in range(len(old))] if spec.fixed_spacing else world.spacings
    if len(own) < len(old):
        return now
    join = own[0] / 2 if now is None else now
    added, left = len(ids) - len(old), old.index(ids[0]) if ids[0] in old else 0
    if added > 0 and ids[added:] == old and (added == 1 or spec.fixed_spacing):
        return join - added * own[0]
    if added < 0 and left and not any(map(world.is_captured, range(left))):
        return join + sum(own[1 : left + 1])
    return now


def _steadied(world: World, stops: Stops) -> Stops:
    """Headings and spacings that the world chose become settings, wherever it would now choose anew."""
    old, ids = world.stop_ids, [stop.id for stop in stops]
    join_at = _first_join(world, stops)
    stops = tuple(replace(stop, join_at=None if k else join_at) for k, stop in enumerate(stops))
    if min(len(world.headings), len(world.spacings)) < len(old):
        return stops
    spec = world.spec.with_stops(stops)
    uses = Counter(subject_of(world.spec, index) for index in range(len(old)))
    steadied = list(stops)
    for index, stop in enumerate(stops):
        if stop.id not in old or world.in_walk(was := old.index(stop.id)):
            continue
        ends_change = (index == 0, index == len(ids) - 1) != (was == 0, was == len(old) - 1)
        # Stops of one photograph choose their headings in turn. A lone one has not chosen its own yet.
        holds = ids != old and len(old) > 1 and (ends_change or uses[subject_of(world.spec, was)] > 1)
        if holds and stop.heading is None:
            stop = replace(stop, heading=world.headings[was])
        is_turned = stop.heading != world.spec.stops[was].heading
        if not spec.fixed_spacing and (holds or is_turned or spec.own_spacing(index)):
            stop = replace(stop, spacing=world.spacings[was])
        steadied[index] = stop
    return tuple(steadied)


def rearrange(alter: Callable[[World], Stops], arguments: Namespace, reporter: Reporter) -> None:
    def checked(world: World) -> Stops:
        stops, sky = alter(world), world.spec.sky
        ids = [stop.id for stop in stops]
        if isinstance(sky, int) and len(ids) < len(world.stop_ids) and world.stop_ids[sky] not in ids:
            raise UserError(f"Sphere {sky} gives the whole world its sky.", "Choose another sky first.")
        return stops

    change(open_world(arguments.folder), checked, arguments, reporter, _steadied)
