"""Give the link between two spheres a layout of its own."""

from argparse import ArgumentParser, Namespace

from ....protocols import Reporter
from ....spec import LAYOUTS
from ....storage.changes.past import Stops
from ....storage.world import World
from ...arranging import add_world_arguments, rearrange, require_part, with_settings


def add_arguments(parser: ArgumentParser) -> None:
    add_world_arguments(parser)
    parser.add_argument("--join", type=int, required=True, metavar="K", help="the link after sphere K")
    parser.add_argument("--layout", choices=LAYOUTS, required=True)


def _relinked(world: World, arguments: Namespace) -> Stops:
    layout = None if arguments.layout == world.spec.layout else arguments.layout
    return with_settings(world, require_part(world, "link", arguments.join), link=layout)


def run(arguments: Namespace, reporter: Reporter) -> None:
    rearrange(_relinked, arguments, reporter)
