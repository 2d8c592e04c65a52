"""Add spheres to the end of a world."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ...protocols import Reporter
from ...spec import LAYOUTS
from ...storage.changes.past import Stops
from ...storage.world import World
from ..arranging import add_world_arguments
from ..building import change
from ..gathering import add_video_argument, gathered
from ..stop_options import add_stop_arguments, stops_from


def add_arguments(parser: ArgumentParser) -> None:
    add_world_arguments(parser)
    parser.add_argument("--layout", choices=LAYOUTS, help="of the new links (default: the world's)")
    add_stop_arguments(parser)
    add_video_argument(parser)


def _extended(world: World, arguments: Namespace) -> Stops:
    return (*world.spec.stops, *(replace(stop, link=arguments.layout) for stop in stops_from(arguments)))


def run(arguments: Namespace, reporter: Reporter) -> None:
    with gathered(arguments, arguments.folder, reporter):
        change(_extended, arguments, reporter)
