"""The commands that make another version of a part, and that go back to an earlier one."""

from argparse import ArgumentParser, Namespace

from ...errors import UserError
from ...protocols import Reporter
from ...spec import MAX_SEED
from ...storage.changes.erasing import forget
from ...storage.changes.past import Stops
from ...storage.changes.rewording import take_words_back, was_reworded
from ...storage.changes.versions import (
    holder_of,
    last_change,
    name_of_versions,
    previous_versions,
    require_part,
    stopped_change,
    with_settings,
    without_stopped_change,
)
from ...storage.folders import claimed
from ...storage.manifest import open_world
from ...storage.steps import key_of
from ...storage.world import World, is_join, number_of
from ..arranging import StopsCommand, turning
from ..repainting import changing_strokes


def _add_part_arguments(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--sphere", type=int, metavar="K", help="counted from 0")
    which.add_argument("--join", type=int, metavar="K", help="in a chain, the join after sphere K")


def _chosen_part(world: World, arguments: Namespace) -> str:
    kind = "sphere" if arguments.join is None else "join"
    return require_part(world, kind, getattr(arguments, kind))


class Redo(StopsCommand):
    """Make one sphere or join again with another seed, and whatever depends on it."""

    def add_options(self, parser: ArgumentParser) -> None:
        _add_part_arguments(parser)
        parser.add_argument("--seed", type=int, metavar="S", help="default: a new one, unless it is turned")
        parser.add_argument("--heading", type=float, metavar="DEG", help="turn the sphere left of the path")

    def altered(self, world: World, arguments: Namespace) -> Stops:
        part, seed = _chosen_part(world, arguments), arguments.seed
        if is_join(part) and arguments.heading is not None:
            raise UserError("A join has no heading.", "Turn one of its spheres instead.")
        if part not in world.planned_parts():
            start, end = world.stops_of(part)
            raise UserError(
                f"Spheres {start} and {end} show one place, so no join lies between them.",
                "Redo one of those spheres.",
            )
        settings = turning(world, arguments.sphere, arguments.heading)
        if seed is None and not settings:
            # It is new after every change that was seen through.
            kind, stop_id = part.partition("/")[0], world.spec.stop_id(holder_of(world, part))
            seed = int(key_of(kind, stop_id, world.spec.seed, world.past.count), 16) % MAX_SEED
        if seed is not None:
            settings["join_seed" if is_join(part) else "seed"] = seed
        return with_settings(world, part, **settings)


def _is_half_made(world: World, arguments: Namespace) -> bool:
    """Tell whether a stopped change was redoing or adding the chosen part."""
    if not (stopped := stopped_change(world)):
        return False
    part = _chosen_part(world, arguments)
    is_new = world.spec.stop_id(holder_of(world, part)) not in stopped.order
    return is_new or stopped.versions.get(name_of_versions(world, part)) is not None


class Revert(StopsCommand):
    """Bring back the version that a sphere or join had before its last redo."""

    steadies = False

    def add_options(self, parser: ArgumentParser) -> None:
        _add_part_arguments(parser)

    def altered(self, world: World, arguments: Namespace) -> Stops:
        if _is_half_made(open_world(world.folder), arguments):
            return world.spec.stops  # That change is only given up.
        part = _chosen_part(world, arguments)
        if not (versions := previous_versions(world, part)):
            raise UserError(
                f"{'Join' if is_join(part) else 'Sphere'} {number_of(part)} has no earlier version.",
                "Only a part that was redone can be brought back.",
            )
        stops, index = with_settings(world, part, **versions[-1]), holder_of(world, part)
        # Near a stop that has moved since, it cannot choose its spacing anew, so it keeps the one it has.
        if stops[index].spacing is None and world.spec.with_stops(stops).own_spacing(index):
            return with_settings(world, part, **versions[-1] | {"spacing": world.spec.stops[index].spacing})
        return stops


class Undo(StopsCommand):
    """Take back the last change to a world's stops, or the last stroke."""

    steadies = False

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--forget",
            action="store_true",
            help="keep all changes, and delete removed stops' photographs",
        )

    def altered(self, world: World, arguments: Namespace) -> Stops:
        if stopped_change(open_world(world.folder)):
            return world.spec.stops  # That change is only given up.
        if not (last := world.past.last):
            raise UserError(
                "There is no change to take back.", "Only changes to stops, and strokes, are remembered."
            )
        return last.taken_back(world.spec.stops)

    def run(self, arguments: Namespace, reporter: Reporter) -> None:
        world = open_world(arguments.folder)
        is_resumed = stopped_change(world) or world.past.is_undoing
        if arguments.forget:
            with claimed(world.folder):
                world = open_world(world.folder)  # Another job may have changed it until now.
                world.announce = lambda message: reporter.emit("note", message=message)
                forget(world)
        elif (last := without_stopped_change(world).past.last) and last.stroke and not is_resumed:
            with changing_strokes(world.folder, reporter) as now:
                if now.past.last != last:
                    raise UserError(f"Another job has changed {world.folder} meanwhile.", "Run this again.")
                now.past = now.past.without_last_stroke()
            reporter.emit("note", message=f"Taken back: {last.stroke.words}.")
        elif was_reworded(base := without_stopped_change(world)) and not is_resumed:
            take_words_back(world.folder)
            reporter.emit("note", message=f"Taken back: {last_change(base)}.")
        else:
            super().run(arguments, reporter)
            reporter.emit("note", message=f"Taken back: {last_change(world)}.")


COMMANDS = (Redo(), Revert(), Undo())
