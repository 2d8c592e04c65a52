"""Give a sphere another place in the order of the walk."""

from argparse import ArgumentParser, Namespace

from ....protocols import Reporter
from ....storage.changes.past import Stops
from ....storage.world import World
from ...arranging import add_sphere_arguments, rearrange, require_part


def add_arguments(parser: ArgumentParser) -> None:
    add_sphere_arguments(parser)
    parser.add_argument("--to", type=int, required=True, metavar="J", help="its number afterwards")


def _reordered(world: World, arguments: Namespace) -> Stops:
    for index in (arguments.sphere, arguments.to):
        require_part(world, "sphere", index)
    stops = list(world.spec.stops)
    stops.insert(arguments.to, stops.pop(arguments.sphere))
    return tuple(stops)


def run(arguments: Namespace, reporter: Reporter) -> None:
    rearrange(_reordered, arguments, reporter)
