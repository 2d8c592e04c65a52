"""Bring back the version that a sphere or join had before its last redo."""

from argparse import ArgumentParser, Namespace

from ...errors import UserError
from ...protocols import Reporter
from ...storage.changes.past import Stops
from ...storage.changes.versions import holder_of, name_of_versions, previous_versions, stopped_change
from ...storage.manifest import open_world
from ...storage.world import World, is_join, number_of
from ..arranging import add_part_arguments, chosen_part, with_settings
from ..building import change


def add_arguments(parser: ArgumentParser) -> None:
    add_part_arguments(parser)


def _is_half_made(world: World, arguments: Namespace) -> bool:
    """Tell whether a stopped change was redoing or adding the part."""
    if not (stopped := stopped_change(world)):
        return False
    part = chosen_part(world, arguments)
    is_new = world.spec.stop_id(holder_of(world, part)) not in stopped.order
    return is_new or stopped.versions.get(name_of_versions(world, part)) is not None


def _reverted(world: World, arguments: Namespace) -> Stops:
    if _is_half_made(open_world(world.folder), arguments):
        return world.spec.stops
    part = chosen_part(world, arguments)
    if not (versions := previous_versions(world, part)):
        raise UserError(
            f"{'Join' if is_join(part) else 'Sphere'} {number_of(part)} has no earlier version.",
            "Only a part that was redone can be brought back.",
        )
    stops, index = with_settings(world, part, **versions[-1]), holder_of(world, part)
    # Near a stop that has moved since, it cannot choose its spacing anew, so it keeps the one that it has.
    if stops[index].spacing is None and world.spec.with_stops(stops).own_spacing(index):
        return with_settings(world, part, **versions[-1] | {"spacing": world.spec.stops[index].spacing})
    return stops


def run(arguments: Namespace, reporter: Reporter) -> None:
    change(_reverted, arguments, reporter)
