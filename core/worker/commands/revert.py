"""Bring back the version that a sphere or join had before its last redo."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial

from ...errors import UserError
from ...protocols import Reporter
from ...storage.changes.past import version_name
from ...storage.changes.versions import VERSIONED
from ...storage.manifest import open_world
from ...storage.world import World
from ..building import Stops, add_part_arguments, before_change, build, change, chosen_part, resumed
from ..model_options import add_model_arguments


def add_arguments(parser: ArgumentParser) -> None:
    add_part_arguments(parser)
    add_model_arguments(parser)


def _reverted(arguments: Namespace, world: World) -> Stops:
    kind, index = chosen_part(arguments, world.spec.stops)
    stop = world.spec.stops[index]
    if not (versions := world.past.versions.get(version_name(kind, stop.id))):
        raise UserError(
            f"{kind[:-1].capitalize()} {index - (kind == 'joins')} has no earlier version.",
            "Only a part that was redone can be brought back.",
        )
    settings = {name: versions[-1].get(name) for name in VERSIONED[kind]}
    return world.spec.with_stop(index, replace(stop, **settings)).stops


def _is_half_changed(arguments: Namespace, world: World) -> bool:
    """Whether a change that was not seen through has redone or added this part."""
    kind, index = chosen_part(arguments, world.spec.stops)
    now = world.spec.stops[index]
    before = [stop for stop in before_change(world).spec.stops if stop.id == now.id]
    if not before:
        return not world.complete
    return any(getattr(now, name) != getattr(before[0], name) for name in VERSIONED[kind])


def run(arguments: Namespace, reporter: Reporter) -> None:
    world, alter = open_world(arguments.folder), partial(_reverted, arguments)
    if _is_half_changed(arguments, world) and not resumed(world, alter):
        build(before_change(world).spec, world.folder, arguments, reporter)
    else:
        change(world, alter, arguments, reporter)
