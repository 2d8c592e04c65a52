"""A part as the user has directed it, for every export."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ...geometry.tiles import quads_of
from ...types import Array, PointCloud, Sheet
from ..sheets import require_sheets
from ..world import World
from .catalogue import WorldObject, listed_objects, objects_in, placed_points, transformed
from .staging import Staging, read_edited


@dataclass(frozen=True)
class DirectedPart:
    land: list[Sheet]  # Every sheet that is no object's, with sound ground where one has left.
    objects: list[tuple[WorldObject, Sheet]]  # Those that stand somewhere, each sheet where it was found.

    def sheets(self) -> list[Sheet]:
        """All of it where it stands, with a sheet for each copy of an object."""
        copies = [
            replace(sheet, positions=transformed(sheet.positions, move)) if thing.is_changed else sheet
            for thing, sheet in self.objects
            for move in thing.moves
        ]
        return sorted([*self.land, *copies], key=lambda sheet: sheet.layer)


def _objects(world: World, part: str, staging: Staging) -> list[WorldObject]:
    return listed_objects(world, world.shown(part)) if staging.as_found else objects_in(world, part)


def _unhidden(thing: WorldObject, staging: Staging) -> WorldObject:
    named = zip(thing.copies, thing.placements, strict=True)
    return replace(thing, placements=tuple(place for name, place in named if name not in staging.hidden))


def directed_part(world: World, part: str, staging: Staging) -> DirectedPart:
    sheets = require_sheets(world, world.shown(part))
    objects = {thing.sheet: _unhidden(thing, staging) for thing in _objects(world, part, staging)}
    if part in staging.edited:
        stored = world.stored_points(part)
        sheets = _following(sheets, list(objects.values()), stored, *_edited(stored, part, staging))
    return DirectedPart(
        [sheet for sheet in sheets if sheet.name not in objects],
        [(objects[s.name], s) for s in sheets if s.name in objects and objects[s.name].placements],
    )


def directed_points(world: World, part: str, staging: Staging) -> PointCloud:
    cloud, sources = world.stored_points(part), None
    if part in staging.edited:
        cloud, sources = _edited(cloud, part, staging)
    return placed_points(
        cloud, [_unhidden(thing, staging) for thing in _objects(world, part, staging)], sources
    )


def _edited(stored: PointCloud, part: str, staging: Staging) -> tuple[PointCloud, Array]:
    cloud, sources = read_edited(staging.edited[part])
    if (unknown := (sources < 0) | (sources >= len(stored))).any():
        sources[unknown] = KDTree(stored.positions, balanced_tree=False).query(cloud.positions[unknown])[1]
    return cloud, sources


def _following(
    sheets: list[Sheet], objects: list[WorldObject], stored: PointCloud, cloud: PointCloud, sources: Array
) -> list[Sheet]:
    """Each place on a sheet goes the way of the nearest point that was made from it: away, or along."""
    kept, shifts = np.zeros(len(stored), bool), np.zeros_like(stored.positions)
    # Backward, so that of a point and its later copies the first has the say.
    kept[sources], shifts[sources[::-1]] = True, (cloud.positions - stored.positions[sources])[::-1]
    spans, touched, followed = (
        {thing.sheet: thing.points for thing in objects},
        ~kept | shifts.any(axis=1),
        [],
    )
    for sheet in sheets:
        own = (
            np.arange(*spans[sheet.name])
            if sheet.name in spans
            else np.flatnonzero(stored.layers == sheet.layer)
        )
        if touched[own].any():
            tree = KDTree(stored.positions[own], balanced_tree=False)
            nearest = own[tree.query(sheet.positions[sheet.mask])[1]]
            mask, positions = sheet.mask.copy(), sheet.positions.copy()
            mask[sheet.mask] = kept[nearest]
            positions[sheet.mask] += shifts[nearest]
            sheet = replace(sheet, positions=positions, mask=mask)
        followed += [sheet] * bool(quads_of(sheet.mask).any())
    return followed
