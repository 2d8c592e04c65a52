"""Put text at a point, for the web page to show, or take it away. Without options, list the labels."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...errors import UserError
from ...protocols import Reporter
from ...spec import Label
from ...storage.changes.past import Stops
from ...storage.changes.rewording import reword
from ...storage.changes.versions import require_part, with_settings
from ...storage.changes.words import carried, labels_of, nearest_stop, world_from_photograph
from ...storage.manifest import open_world
from ...storage.world import World, sphere_name
from ...validation import printable, require


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--add", metavar="TEXT", help="a new label")
    which.add_argument("--drop", type=int, metavar="N", help="a label, by its number in the list")
    parser.add_argument("--at", type=float, nargs=3, metavar=("X", "Y", "Z"), help="metres in the world")
    parser.add_argument("--sphere", type=int, metavar="K", help="that it follows (default: the nearest)")


def _with_label(world: World, label: Label, sphere: int | None) -> Stops:
    world.require_complete()
    stop = nearest_stop(world, label.at) if sphere is None else sphere
    part = require_part(world, "sphere", stop)
    own = carried(label, world_from_photograph(world, stop).inverse())
    return with_settings(world, part, labels=(*world.spec.stops[stop].labels, own))


def _without_label(world: World, number: int) -> Stops:
    held = [(k, rank) for k, stop in enumerate(world.spec.stops) for rank in range(len(stop.labels))]
    require(
        0 <= number < len(held), f"The world has no label {number}.", f"It has {len(held)}, counted from 0."
    )
    stop, rank = held[number]
    labels = world.spec.stops[stop].labels
    return with_settings(world, sphere_name(stop), labels=labels[:rank] + labels[rank + 1 :])


def run(arguments: Namespace, reporter: Reporter) -> None:
    if any(option is not None for option in (arguments.add, arguments.at, arguments.sphere)):
        if arguments.add is None or arguments.at is None:
            raise UserError("A new label needs its text and its place.", "Give --add and --at.")
        label = Label(arguments.add, tuple(arguments.at))
        reword(arguments.folder, lambda world: _with_label(world, label, arguments.sphere))
    elif arguments.drop is not None:
        reword(arguments.folder, lambda world: _without_label(world, arguments.drop))
    else:
        world = open_world(arguments.folder)
        for number, label in enumerate(labels_of(world, range(len(world.spec.stops)))):
            print("{}  {:g} {:g} {:g}  {}".format(number, *label.at, printable(label.text)))
