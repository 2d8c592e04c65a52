"""Give a sphere another place in the order of the walk."""

from argparse import ArgumentParser, Namespace
from functools import partial

from ....protocols import Reporter
from ....storage.world import World
from ...arranging import add_sphere_argument, add_world_arguments, rearrange
from ...building import Stops, require_part


def add_arguments(parser: ArgumentParser) -> None:
    add_world_arguments(parser)
    add_sphere_argument(parser)
    parser.add_argument("--to", type=int, required=True, metavar="J", help="its number afterwards")


def _reordered(sphere: int, place: int, world: World) -> Stops:
    stops = list(world.spec.stops)
    for index in (sphere, place):
        require_part("sphere", index, len(stops))
    stops.insert(place, stops.pop(sphere))
    return tuple(stops)


def run(arguments: Namespace, reporter: Reporter) -> None:
    rearrange(partial(_reordered, arguments.sphere, arguments.to), arguments, reporter)
