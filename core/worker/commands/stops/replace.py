"""Make one sphere from another panorama, picture or prompt."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial

from ....errors import UserError
from ....protocols import Reporter
from ....spec import Stop
from ....storage.world import World
from ...arranging import add_sphere_argument, add_world_arguments, rearrange
from ...building import Stops, add_stop_arguments, require_part, stops_from


def add_arguments(parser: ArgumentParser) -> None:
    add_world_arguments(parser)
    add_sphere_argument(parser)
    add_stop_arguments(parser)


def _replaced(new: Stop, index: int, world: World) -> Stops:
    require_part("sphere", index, len(world.spec.stops))
    old = world.spec.stops[index]
    # A prompt beside a file guides the fills. One that is only reworded should paint a like picture.
    kept = {"prompt": new.prompt or old.prompt} if new.file else {"seed": world.spec.sphere_seed(index)}
    new = replace(new, link=old.link, offset=old.offset, spacing=old.spacing, **kept)
    return (*world.spec.stops[:index], new, *world.spec.stops[index + 1 :])


def run(arguments: Namespace, reporter: Reporter) -> None:
    new, *more = stops_from(arguments, None)
    if more:
        raise UserError(
            f"{1 + len(more)} sources were given for one sphere.", "Give one; `insert` adds more."
        )
    rearrange(partial(_replaced, new, arguments.sphere), arguments, reporter)
