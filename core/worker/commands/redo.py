"""Make one sphere or join again with another seed, and whatever depends on it."""

from argparse import ArgumentParser, Namespace

from ...errors import UserError
from ...protocols import Reporter
from ...spec import MAX_SEED
from ...storage.changes.past import Stops
from ...storage.changes.versions import holder_of
from ...storage.steps import key_of
from ...storage.world import World, is_join
from ..arranging import add_part_arguments, chosen_part, rearrange, turning, with_settings


def add_arguments(parser: ArgumentParser) -> None:
    add_part_arguments(parser)
    parser.add_argument("--seed", type=int, metavar="S", help="default: a new one, unless --heading is given")
    parser.add_argument("--heading", type=float, metavar="DEG", help="turn the sphere left of the path")


def _redone(world: World, arguments: Namespace) -> Stops:
    part, seed = chosen_part(world, arguments), arguments.seed
    if is_join(part) and arguments.heading is not None:
        raise UserError("A join has no heading.", "Turn one of its spheres instead.")
    if part not in world.planned_parts():
        raise UserError(
            "Spheres {} and {} show one place, so no join lies between them.".format(*world.stops_of(part)),
            "Redo one of those spheres.",
        )
    settings = turning(world, arguments.sphere, arguments.heading)
    if seed is None and not settings:
        # It is new after every change that was seen through.
        kind, stop_id = part.partition("/")[0], world.spec.stop_id(holder_of(world, part))
        seed = int(key_of(kind, stop_id, world.spec.seed, world.past.count), 16) % MAX_SEED
    if seed is not None:
        settings["join_seed" if is_join(part) else "seed"] = seed
    return with_settings(world, part, **settings)


def run(arguments: Namespace, reporter: Reporter) -> None:
    rearrange(_redone, arguments, reporter)
