"""Change the stops' names, start views and labels, which only the manifest holds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ...errors import UserError
from ..folders import claimed
from ..manifest import open_world
from ..world import World
from .past import Stops
from .versions import stopped_change


@contextmanager
def _changing(folder: Path) -> Iterator[World]:
    with claimed(open_world(folder).folder):
        world = open_world(folder)  # Another job may have changed it until now.
        if stopped_change(world):
            raise UserError("A change to this world is unfinished.", "Resume it or take it back first.")
        world.past = world.past.seen_through(world.spec.stops)
        yield world
        world.save()


def reword(folder: Path, altered: Callable[[World], Stops]) -> None:
    with _changing(folder) as world:
        before, after = world.spec.stops, altered(world)
        world.spec, world.past = replace(world.spec, stops=after), world.past.with_change(before, after, None)


def was_reworded(world: World) -> bool:
    """Tell whether its last change was only to words."""
    if not (last := world.past.last) or not last.stops:
        return False
    before, after = last.taken_back(world.spec.stops), world.spec.stops
    return [stop.wordless for stop in before] == [stop.wordless for stop in after]


def take_words_back(folder: Path) -> None:
    with _changing(folder) as world:
        if not (world.past.last and was_reworded(world)):
            raise UserError(f"Another job has changed {folder} meanwhile.", "Run this again.")
        world.spec = replace(world.spec, stops=world.past.last.taken_back(world.spec.stops))
        world.past = world.past.given_up()
