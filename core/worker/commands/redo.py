"""Make one sphere or join again with another seed, and whatever depends on it."""

import secrets
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ...errors import UserError
from ...protocols import Reporter
from ...spec import MAX_SEED
from ...storage.world import open_world
from ..building import add_part_arguments, build, chosen_part, with_stop
from ..model_options import add_model_arguments


def add_arguments(parser: ArgumentParser) -> None:
    add_part_arguments(parser)
    parser.add_argument("--seed", type=int, metavar="S", help="default: a new one, unless --heading is given")
    parser.add_argument("--heading", type=float, metavar="DEG", help="turn the sphere left of the path")
    add_model_arguments(parser)


def run(arguments: Namespace, reporter: Reporter) -> None:
    world = open_world(arguments.folder)
    _, index = chosen_part(arguments, world)
    if arguments.join is not None and arguments.heading is not None:
        raise UserError("A join has no heading.", "Turn one of its spheres instead.")
    changes = {} if arguments.heading is None else {"heading": arguments.heading}
    if arguments.seed is not None or not changes:
        seed = secrets.randbelow(MAX_SEED) if arguments.seed is None else arguments.seed
        changes["seed" if arguments.join is None else "join_seed"] = seed
    stop = replace(world.spec.stops[index], **changes)
    build(with_stop(world.spec, index, stop), world.folder, arguments, reporter)
