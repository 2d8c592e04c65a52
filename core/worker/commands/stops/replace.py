"""Make one sphere from another panorama, picture or prompt."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ....errors import UserError
from ....protocols import Reporter
from ....storage.changes.past import Stops
from ....storage.world import World
from ...arranging import add_sphere_arguments, rearrange, require_part
from ...stop_options import add_stop_arguments, stops_from


def add_arguments(parser: ArgumentParser) -> None:
    add_sphere_arguments(parser)
    add_stop_arguments(parser)


def _replaced(world: World, arguments: Namespace) -> Stops:
    require_part(world, "sphere", index := arguments.sphere)
    if len(given := stops_from(arguments)) > 1:
        raise UserError(f"{len(given)} sources were given for one sphere.", "Give one; `insert` adds more.")
    old, new = world.spec.stops[index], given[0]
    # A prompt beside a file guides the fills. One that is only reworded should paint a like picture.
    kept = {"prompt": new.prompt or old.prompt} if new.file else {"seed": world.spec.sphere_seed(index)}
    new = replace(new, link=old.link, offset=old.offset, spacing=old.spacing, **kept)
    return world.spec.with_stop(index, new).stops


def run(arguments: Namespace, reporter: Reporter) -> None:
    rearrange(_replaced, arguments, reporter)
