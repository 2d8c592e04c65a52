"""Take back the last change to a world's stops."""

from argparse import ArgumentParser, Namespace

from ....errors import UserError
from ....protocols import Reporter
from ....storage.changes.erasing import forget
from ....storage.changes.past import Stops
from ....storage.changes.versions import last_change, stopped_change
from ....storage.folders import claimed
from ....storage.manifest import open_world
from ....storage.world import World
from ...arranging import add_world_arguments
from ...building import change


def add_arguments(parser: ArgumentParser) -> None:
    add_world_arguments(parser)
    parser.add_argument(
        "--forget", action="store_true", help="keep all changes, and delete the photographs of removed stops"
    )


def _undone(world: World, _: Namespace) -> Stops:
    if stopped_change(open_world(world.folder)):
        return world.spec.stops  # It is only given up.
    if not (last := world.past.last):
        raise UserError("There is no change to take back.", "Only changes to a world's stops are remembered.")
    return last.taken_back(world.spec.stops)


def run(arguments: Namespace, reporter: Reporter) -> None:
    world = open_world(arguments.folder)
    if arguments.forget:
        with claimed(world.folder):
            world = open_world(world.folder)  # Another job may have changed it until now.
            world.announce = lambda message: reporter.emit("note", message=message)
            forget(world)
    else:
        change(_undone, arguments, reporter)
        reporter.emit("note", message=f"Taken back: {last_change(world)}.")
