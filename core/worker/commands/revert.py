"""Bring back the version that a sphere or join had before its last redo."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ...errors import UserError
from ...protocols import Reporter
from ...storage.versions import previous_versions
from ...storage.world import open_world
from ..building import add_part_arguments, build, chosen_part, with_stop
from ..model_options import add_model_arguments


def add_arguments(parser: ArgumentParser) -> None:
    add_part_arguments(parser)
    add_model_arguments(parser)


def run(arguments: Namespace, reporter: Reporter) -> None:
    world = open_world(arguments.folder)
    part, index = chosen_part(arguments, world)
    versions = previous_versions(world).get(part)
    if not versions:
        raise UserError(f"{part} has no earlier version.", "Only a part that was redone can be brought back.")
    settings = {
        name: value for name, value in versions[-1].items() if name in ("seed", "heading", "join_seed")
    }
    build(
        with_stop(world.spec, index, replace(world.spec.stops[index], **settings)),
        world.folder,
        arguments,
        reporter,
    )
