"""Take back the last change to a world's stops."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ....errors import UserError
from ....protocols import Reporter
from ....storage.folders import claimed, sweep
from ....storage.versions import last_change
from ....storage.world import World, open_world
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


def _forget(world: World) -> None:
    with claimed(world.folder):
        world = open_world(world.folder)
        if world.past.settled is not None:
            raise UserError("A change to this world is unfinished.", "Resume it or take it back first.")
        world.past = replace(world.past, earlier=())
        world.save()
        sweep(world)


def run(arguments: Namespace, reporter: Reporter) -> None:
    world = open_world(arguments.folder)
    if arguments.forget:
        return _forget(world)
    before = before_change(world)
    if world.past.settled is None or resumed(world, _earlier):
        change(world, _earlier, arguments, reporter, undoing=True)
        taken = last_change(before)
    else:
        build(before.spec, world.folder, arguments, reporter, arguments.until == "panoramas")
        taken = last_change(world)
    return reporter.emit("note", message=f"Taken back: {taken}.")
