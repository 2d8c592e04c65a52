"""Find the points that hold the user's work, which no photograph may paint over or bring back. NumPy only."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from ..storage.objects.bare import ON_POINTS, marks_of
from ..storage.objects.catalogue import WorldObject, moved_points, objects_in
from ..storage.objects.placements import Placement
from ..storage.world import World
from ..types import Array, PointCloud
from .options import OPTIONS

STILL = 0.1  # Of its radius. A point that lies off by less was only rounded.


def of_objects(world: World, hidden: Collection[str] = ()) -> Iterator[PointCloud]:
    """Yield what was repainted, the changed objects where they were and are, and the healed land."""
    yield from map(world.touched_points, world.repainted_parts())
    for part in world.finished_parts():
        things = [thing for thing in objects_in(world, part) if thing.is_changed or thing.name in hidden]
        if things:
            yield from _of_changed(world, part, things, hidden)


def of_whole(world: World, parts: Iterable[str]) -> Iterator[PointCloud]:
    return (world.stored_points(part, OPTIONS.samples) for part in parts)


def _of_changed(
    world: World, part: str, changed: list[WorldObject], hidden: Collection[str]
) -> Iterator[PointCloud]:
    stored = world.stored_points(part)
    for thing in changed:
        own = stored.select(np.arange(*thing.points))
        if thing.has_left or any(name in hidden for name in thing.copies):
            yield own
        placed = zip(thing.moves, thing.placements, strict=True)
        yield from (moved_points(own, move) for move, at in placed if at != Placement())
    for at, _ in marks_of(world, world.shown(part), changed, ON_POINTS, len(stored)):
        yield stored.select(at)


def of_edits(stored: PointCloud, edited: PointCloud, sources: Array) -> list[PointCloud]:
    """Return the points that were deleted, moved or painted: as they were, and as they are.

    `sources` are the edited points' indices among the stored ones, or -1.
    """
    was = stored.select(sources.clip(0, len(stored) - 1))
    is_same = (np.abs(edited.positions - was.positions).max(axis=1) <= STILL * was.radii) & (sources >= 0)
    is_same &= (edited.colours == was.colours).all(axis=1)
    is_gone = np.ones(len(stored), bool)
    is_gone[sources[is_same].clip(max=len(stored) - 1)] = False
    return [stored.select(is_gone), edited.select(~is_same)]
