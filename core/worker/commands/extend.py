"""Add spheres to the end of a world."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from ...protocols import Reporter
from ...spec import LAYOUTS
from ...storage.manifest import open_world
from ..building import add_stop_arguments, change, stops_from
from ..gathering import add_video_argument, gathered
from ..model_options import add_model_arguments


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    add_stop_arguments(parser)
    add_video_argument(parser)
    parser.add_argument(
        "--layout", choices=LAYOUTS, help="of the links that are added (default: the world's)"
    )
    add_model_arguments(parser)


def run(arguments: Namespace, reporter: Reporter) -> None:
    stored = open_world(arguments.folder)
    with gathered(arguments, stored.folder, reporter):
        added = [replace(stop, link=arguments.layout) for stop in stops_from(arguments, None)]
        change(stored, lambda world: (*world.spec.stops, *added), arguments, reporter)
