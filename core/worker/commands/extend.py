"""Add spheres to the end of a world."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from ...protocols import Reporter
from ...storage.world import open_world
from ..building import add_stop_arguments, build, stops_from
from ..model_options import add_model_arguments


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    add_stop_arguments(parser)
    add_model_arguments(parser)


def run(arguments: Namespace, reporter: Reporter) -> None:
    world = open_world(arguments.folder)
    stops = (*world.spec.stops, *stops_from(arguments, None))
    build(replace(world.spec, stops=stops), world.folder, arguments, reporter)
