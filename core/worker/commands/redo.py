"""Make one sphere or join again with another seed, and whatever depends on it."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial

from ...errors import UserError
from ...protocols import Reporter
from ...spec import MAX_SEED
from ...storage.changes.versions import require_loose
from ...storage.manifest import open_world
from ...storage.steps import key_of
from ...storage.world import World
from ..building import Stops, add_part_arguments, change, chosen_part
from ..model_options import add_model_arguments


def add_arguments(parser: ArgumentParser) -> None:
    add_part_arguments(parser)
    parser.add_argument("--seed", type=int, metavar="S", help="default: a new one, unless --heading is given")
    parser.add_argument("--heading", type=float, metavar="DEG", help="turn the sphere left of the path")
    add_model_arguments(parser)


def _redone(arguments: Namespace, world: World) -> Stops:
    kind, index = chosen_part(arguments, world.spec.stops)
    if kind == "joins" and world.is_captured(index - 1):
        raise UserError(
            f"Spheres {index - 1} and {index} show one place, so no join lies between them.",
            "Redo one of those spheres.",
        )
    if arguments.heading is not None:
        require_loose(world, index)
    stop = world.spec.stops[index]
    changes = {} if arguments.heading is None else {"heading": arguments.heading}
    if arguments.seed is not None or not changes:
        # New after every change that was seen through, and the same for a command that is run again.
        fresh = int(key_of(kind, stop.id, world.spec.seed, world.past.changes), 16) % MAX_SEED
        changes["seed" if kind == "spheres" else "join_seed"] = (
            fresh if arguments.seed is None else arguments.seed
        )
    return world.spec.with_stop(index, replace(stop, **changes)).stops


def run(arguments: Namespace, reporter: Reporter) -> None:
    if arguments.join is not None and arguments.heading is not None:
        raise UserError("A join has no heading.", "Turn one of its spheres instead.")
    change(open_world(arguments.folder), partial(_redone, arguments), arguments, reporter)
