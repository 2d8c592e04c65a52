"""Add spheres to the end of a world."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...protocols import Reporter
from ...storage.world import open_world
from ..building import add_stop_arguments, change, stops_from
from ..model_options import add_model_arguments


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    add_stop_arguments(parser)
    add_model_arguments(parser)


def run(arguments: Namespace, reporter: Reporter) -> None:
    added = stops_from(arguments, None)
    change(open_world(arguments.folder), lambda world: (*world.spec.stops, *added), arguments, reporter)
