"""The commands that name stops, and give them start views and labels. Nothing is built from those."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...protocols import Reporter
from ...spec import Label
from ...storage.changes.past import Stops
from ...storage.changes.rewording import reword
from ...storage.changes.words import carried, labels_of, nearest_stop, world_from_photograph
from ...storage.manifest import open_world
from ...storage.world import World
from ...validation import require
from ..arranging import require_part, with_settings


def _line(text: str) -> str:
    """Spell out what a terminal would act on."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


class Describe:
    """Name a sphere, or set the view that a visitor gets there first. Without options, list them."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR")
        parser.add_argument("--sphere", type=int, metavar="K", help="counted from 0")
        parser.add_argument("--name", metavar="TEXT", help="an empty one takes its name away")
        view = parser.add_mutually_exclusive_group()
        view.add_argument(
            "--view", type=float, nargs=2, metavar=("LEFT", "UP"), help="degrees from its panorama's centre"
        )
        view.add_argument("--best-view", action="store_true", help="let the page choose again")

    def run(self, arguments: Namespace, reporter: Reporter) -> None:
        words = {} if arguments.name is None else {"name": arguments.name}
        if arguments.view or arguments.best_view:
            words["view"] = arguments.view and tuple(arguments.view)
        if words:
            require(arguments.sphere is not None, "Nothing says which sphere is meant.", "Give --sphere.")
            reword(
                arguments.folder,
                lambda world: with_settings(world, require_part(world, "sphere", arguments.sphere), **words),
            )
            return
        world = open_world(arguments.folder)
        if arguments.sphere is not None:
            require_part(world, "sphere", arguments.sphere)
        for index, stop in enumerate(world.spec.stops):
            if arguments.sphere in (None, index):
                view = "  (view {:g} {:g})".format(*stop.view) if stop.view else ""
                print(f"{index}  {_line(stop.caption)}{view}")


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
    return with_settings(
        world, require_part(world, "sphere", stop), labels=labels[:rank] + labels[rank + 1 :]
    )


class Labels:
    """Put text at a point, for the web page to show, or take it away. Without options, list the labels."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR")
        which = parser.add_mutually_exclusive_group()
        which.add_argument("--add", metavar="TEXT", help="a new label")
        which.add_argument("--drop", type=int, metavar="N", help="a label, by its number in the list")
        parser.add_argument("--at", type=float, nargs=3, metavar=("X", "Y", "Z"), help="metres in the world")
        parser.add_argument("--sphere", type=int, metavar="K", help="that it follows (default: the nearest)")

    def run(self, arguments: Namespace, reporter: Reporter) -> None:
        require(
            (arguments.add is None) == (arguments.at is None) and (arguments.at or arguments.sphere is None),
            "A new label needs its text and its place.",
            "Give --add and --at.",
        )
        if arguments.at:
            label = Label(arguments.add, tuple(arguments.at))
            reword(arguments.folder, lambda world: _with_label(world, label, arguments.sphere))
        elif arguments.drop is not None:
            reword(arguments.folder, lambda world: _without_label(world, arguments.drop))
        else:
            world = open_world(arguments.folder)
            for number, label in enumerate(labels_of(world, range(len(world.spec.stops)))):
                print("{}  {:g} {:g} {:g}  {}".format(number, *label.at, _line(label.text)))


COMMANDS = (Describe(), Labels())
