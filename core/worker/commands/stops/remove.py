"""Take spheres out of a world. `undo` brings them back."""

from argparse import ArgumentParser, Namespace
from functools import partial

from ....errors import UserError
from ....protocols import Reporter
from ....storage.world import World
from ...arranging import add_world_arguments, rearrange
from ...building import Stops, require_part


def add_arguments(parser: ArgumentParser) -> None:
    add_world_arguments(parser)
    parser.add_argument(
        "--sphere", type=int, action="append", required=True, metavar="K", help="from 0; may be repeated"
    )


def _without(spheres: list[int], world: World) -> Stops:
    for index in spheres:
        require_part("sphere", index, len(world.spec.stops))
    if stops := tuple(stop for index, stop in enumerate(world.spec.stops) if index not in spheres):
        return stops
    raise UserError("A world needs at least one sphere.", "Add another first, or replace this one.")


def run(arguments: Namespace, reporter: Reporter) -> None:
    rearrange(partial(_without, arguments.sphere), arguments, reporter)
    reporter.emit("note", message="The folder keeps what was removed for as long as that can be taken back.")
