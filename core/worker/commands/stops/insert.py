"""Add spheres anywhere in a world."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ....errors import UserError
from ....protocols import Reporter
from ....spec import LAYOUTS
from ....storage.changes.past import Stops
from ....storage.world import World
from ...arranging import add_world_arguments, rearrange
from ...gathering import add_video_argument, gathered
from ...stop_options import add_stop_arguments, stops_from


def add_arguments(parser: ArgumentParser) -> None:
    add_world_arguments(parser)
    parser.add_argument("--at", type=int, required=True, metavar="K", help="the new sphere's number, from 0")
    parser.add_argument("--layout", choices=LAYOUTS, help="of the new links (default: as the one replaced)")
    add_stop_arguments(parser)
    add_video_argument(parser)


def _inserted(world: World, arguments: Namespace) -> Stops:
    stops, at = world.spec.stops, arguments.at
    if not 0 <= at <= len(stops):
        raise UserError(f"There is no place {at} for a sphere.", f"Give --at from 0 to {len(stops)}.")
    link = arguments.layout or (stops[at].link if 0 < at < len(stops) else None)
    linked = (replace(stop, link=link) for stop in (*stops_from(arguments), *stops[at : at + 1]))
    return (*stops[:at], *linked, *stops[at + 1 :])


def run(arguments: Namespace, reporter: Reporter) -> None:
    with gathered(arguments, arguments.folder, reporter):
        rearrange(_inserted, arguments, reporter)
