"""Give the link between two spheres a layout of its own."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial

from ....protocols import Reporter
from ....spec import LAYOUTS
from ....storage.world import World
from ...arranging import add_world_arguments, rearrange
from ...building import Stops, require_part


def add_arguments(parser: ArgumentParser) -> None:
    add_world_arguments(parser)
    parser.add_argument("--join", type=int, required=True, metavar="K", help="the link after sphere K")
    parser.add_argument("--layout", choices=LAYOUTS, required=True)


def _relinked(index: int, layout: str, world: World) -> Stops:
    require_part("link", index, len(world.links))
    stop = replace(world.spec.stops[index + 1], link=None if layout == world.spec.layout else layout)
    return world.spec.with_stop(index + 1, stop).stops


def run(arguments: Namespace, reporter: Reporter) -> None:
    rearrange(partial(_relinked, arguments.join, arguments.layout), arguments, reporter)
