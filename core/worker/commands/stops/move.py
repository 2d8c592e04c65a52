"""Move or turn one sphere. All others stay where they stand."""

from argparse import ArgumentParser, Namespace

from ....errors import UserError
from ....protocols import Reporter
from ....storage.changes.past import Stops
from ....storage.changes.versions import require_loose
from ....storage.world import World
from ...arranging import add_sphere_arguments, rearrange, require_part, turning, with_settings


def add_arguments(parser: ArgumentParser) -> None:
    add_sphere_arguments(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--by", type=float, nargs=3, metavar=("AHEAD", "LEFT", "UP"), help="metres, as the path runs there"
    )
    where.add_argument("--reset", action="store_true", help="back onto the path")
    parser.add_argument("--heading", type=float, metavar="DEG", help="turn it this far left of the path")


def _moved(world: World, arguments: Namespace) -> Stops:
    part = require_part(world, "sphere", arguments.sphere)
    require_loose(world, arguments.sphere)
    offset = None if arguments.reset else world.spec.stops[arguments.sphere].offset
    if arguments.by:
        total = [round(was + more, 3) for was, more in zip(offset or (0, 0, 0), arguments.by, strict=True)]
        offset = tuple(total) if any(total) else None
    return with_settings(world, part, offset=offset, **turning(world, arguments.sphere, arguments.heading))


def run(arguments: Namespace, reporter: Reporter) -> None:
    if not (arguments.by or arguments.reset) and arguments.heading is None:
        raise UserError("Nothing says where the sphere should go.", "Give --by, --reset or --heading.")
    rearrange(_moved, arguments, reporter)
