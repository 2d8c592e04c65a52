"""Name a sphere, or set the view that a visitor gets there first. Without options, list them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...protocols import Reporter
from ...storage.changes.rewording import reword
from ...storage.changes.versions import require_part, with_settings
from ...storage.manifest import open_world
from ...validation import printable, require


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--sphere", type=int, metavar="K", help="counted from 0")
    parser.add_argument("--name", metavar="TEXT", help="an empty one takes its name away")
    view = parser.add_mutually_exclusive_group()
    view.add_argument(
        "--view", type=float, nargs=2, metavar=("LEFT", "UP"), help="degrees from its panorama's centre"
    )
    view.add_argument("--best-view", action="store_true", help="let the page choose again")


def run(arguments: Namespace, reporter: Reporter) -> None:
    folder, sphere = arguments.folder, arguments.sphere
    words = {} if arguments.name is None else {"name": arguments.name}
    if arguments.view or arguments.best_view:
        words["view"] = arguments.view and tuple(arguments.view)
    if words:
        require(sphere is not None, "Nothing says which sphere is meant.", "Give --sphere.")
        reword(folder, lambda world: with_settings(world, require_part(world, "sphere", sphere), **words))
        return
    world = open_world(folder)
    require_part(world, "sphere", sphere or 0)
    for index, stop in enumerate(world.spec.stops):
        if sphere in (None, index):
            view = "  (view {:g} {:g})".format(*stop.view) if stop.view else ""
            print(f"{index}  {printable(stop.caption)}{view}")
