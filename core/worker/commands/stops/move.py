"""Move or turn one sphere. All others stay where they stand."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial

from ....errors import UserError
from ....protocols import Reporter
from ....storage.changes.versions import require_loose
from ....storage.world import World
from ...arranging import add_sphere_argument, add_world_arguments, rearrange
from ...building import Stops, require_part


def add_arguments(parser: ArgumentParser) -> None:
    add_world_arguments(parser)
    add_sphere_argument(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--by", type=float, nargs=3, metavar=("AHEAD", "LEFT", "UP"), help="metres, as the path runs there"
    )
    where.add_argument("--reset", action="store_true", help="back onto the path")
    parser.add_argument("--heading", type=float, metavar="DEG", help="turn it this far left of the path")


def _moved(arguments: Namespace, world: World) -> Stops:
    index = arguments.sphere
    require_part("sphere", index, len(world.spec.stops))
    require_loose(world, index)
    stop = world.spec.stops[index]
    if arguments.by:
        total = [
            round(was + more, 3) for was, more in zip(stop.offset or (0, 0, 0), arguments.by, strict=True)
        ]
        stop = replace(stop, offset=tuple(total) if any(total) else None)
    if arguments.reset:
        stop = replace(stop, offset=None)
    if arguments.heading is not None:
        stop = replace(stop, heading=arguments.heading)
    return world.spec.with_stop(index, stop).stops


def run(arguments: Namespace, reporter: Reporter) -> None:
    if not (arguments.by or arguments.reset) and arguments.heading is None:
        raise UserError("Nothing says where the sphere should go.", "Give --by, --reset or --heading.")
    rearrange(partial(_moved, arguments), arguments, reporter)
