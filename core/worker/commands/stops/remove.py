"""Take spheres out of a world. `undo` brings them back."""

from argparse import ArgumentParser, Namespace

from ....errors import UserError
from ....protocols import Reporter
from ....storage.changes.past import Stops
from ....storage.world import World
from ...arranging import add_world_arguments, rearrange, require_part


def add_arguments(parser: ArgumentParser) -> None:
    add_world_arguments(parser)
    parser.add_argument(
        "--sphere", type=int, action="append", required=True, metavar="K", help="from 0; may be repeated"
    )


def _without(world: World, arguments: Namespace) -> Stops:
    for index in arguments.sphere:
        require_part(world, "sphere", index)
    if not (stops := tuple(stop for k, stop in enumerate(world.spec.stops) if k not in arguments.sphere)):
        raise UserError("A world needs at least one sphere.", "Add another first, or replace this one.")
    if (sky := world.spec.sky) in arguments.sphere:
        raise UserError(f"Sphere {sky} gives the whole world its sky.", "Choose another sky first.")
    return stops


def run(arguments: Namespace, reporter: Reporter) -> None:
    rearrange(_without, arguments, reporter)
    reporter.emit("note", message="The folder keeps what was removed for as long as that can be taken back.")
