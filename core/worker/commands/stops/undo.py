"""Take back the last change to a world's stops."""

from argparse import ArgumentParser, Namespace

from ....errors import UserError
from ....protocols import Reporter
from ....storage.changes.erasing import forget
from ....storage.changes.versions import last_change
from ....storage.folders import claimed
from ....storage.manifest import open_world
from ....storage.world import World
from ...arranging import add_world_arguments
from ...building import Stops, before_change, build, change, resumed


def add_arguments(parser: ArgumentParser) -> None:
    add_world_arguments(parser)
    parser.add_argument(
        "--forget", action="store_true", help="keep all changes, and delete the photographs of removed stops"
    )


def _earlier(world: World) -> Stops:
    if not world.past.earlier:
        raise UserError("There is no change to take back.", "Only changes to a world's stops are remembered.")
    return world.past.earlier[-1]


def run(arguments: Namespace, reporter: Reporter) -> None:
    world = open_world(arguments.folder)
    if arguments.forget:
        with claimed(world.folder):
            world = open_world(world.folder)  # Another job may have changed it until now.
            world.announce = lambda message: reporter.emit("note", message=message)
            return forget(world)
    before = before_change(world)
    if world.past.settled is None or resumed(world, _earlier):
        change(world, _earlier, arguments, reporter, undoing=True)
        taken = last_change(before)
    else:
        build(before.spec, world.folder, arguments, reporter, arguments.until == "panoramas")
        taken = last_change(world)
    return reporter.emit("note", message=f"Taken back: {taken}.")
