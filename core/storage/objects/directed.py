"""A part as the user has directed it, for every export."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from ...geometry.tiles import quads_of
from ...types import Array, PointCloud, Sheet
from ..packed import GRID_BITS
from ..sheets import require_sheets
from ..world import World
from .bare import healed_points, marks_of, overlay
from .catalogue import WorldObject, listed_objects, objects_in, placed_points, transformed
from .staging import Staging, read_edited

STILL = 1e-3  # m. A point that lies off by less, or by less than its grid, was only rounded.


@dataclass(frozen=True)
class DirectedPart:
    land: list[Sheet]  # Every sheet that is no object's, with sound ground where one has left.
    objects: list[tuple[WorldObject, Sheet]]  # Those that stand somewhere, each sheet where it was found.

    def sheets(self) -> list[Sheet]:
        """Return all of it where it stands, with a sheet for each copy of an object."""
        copies = [
            replace(sheet, positions=transformed(sheet.positions, move)) if thing.is_changed else sheet
            for thing, sheet in self.objects
            for move in thing.moves
        ]
        return sorted([*self.land, *copies], key=lambda sheet: sheet.layer)


def _objects(world: World, part: str, staging: Staging) -> list[WorldObject]:
    if staging.as_found:
        return listed_objects(world, world.shown(part))
    shown = []
    for thing in objects_in(world, part):
        named = zip(thing.copies, thing.placements, strict=True)
        shown.append(replace(thing, placements=tuple(at for name, at in named if name not in staging.hidden)))
    return shown


def _healed(world: World, part: str, sheet: Sheet, objects: list[WorldObject]) -> Sheet:
    if not (marks := marks_of(world, world.shown(part), objects, sheet.name, sheet.picture.size // 3)):
        return sheet
    picture = sheet.picture.copy()
    overlay(marks, picture.reshape(-1, 3))
    colour = cv2.resize(picture, sheet.mask.shape[::-1], interpolation=cv2.INTER_AREA)
    return replace(sheet, colour=colour, texture=None if sheet.texture is None else picture)


def directed_part(world: World, part: str, staging: Staging) -> DirectedPart:
    listed = _objects(world, part, staging)
    sheets = [_healed(world, part, sheet, listed) for sheet in require_sheets(world, world.shown(part))]
    if part in staging.edited:
        stored = world.stored_points(part)
        sheets = _following(sheets, listed, stored, *_fates(stored, *read_edited(staging.edited[part])))
    objects = {thing.sheet: thing for thing in listed}
    return DirectedPart(
        [sheet for sheet in sheets if sheet.name not in objects],
        [(objects[s.name], s) for s in sheets if s.name in objects and objects[s.name].placements],
    )


def directed_points(world: World, part: str, staging: Staging) -> PointCloud:
    objects, stored = _objects(world, part, staging), world.stored_points(part)
    healed = healed_points(world, world.shown(part), stored, objects)
    if part not in staging.edited:
        return placed_points(healed, objects)
    cloud, sources = read_edited(staging.edited[part])
    was, now = (each.colours.take(sources, axis=0, mode="clip") for each in (stored, healed))
    colours = np.where((was != now).any(axis=1, keepdims=True), now, cloud.colours)
    return placed_points(replace(cloud, colours=colours), objects, sources)


def _nearest(points: Array, places: Array) -> tuple[Array, Array]:
    away, which = KDTree(points, balanced_tree=False).query(places)
    return np.asarray(away), np.asarray(which)


def _fates(stored: PointCloud, cloud: PointCloud, sources: Array) -> tuple[Array, Array]:
    """Tell of each stored point whether it is left, and the metres by which it was moved."""
    kept, shifts = np.zeros(len(stored), bool), np.zeros_like(stored.positions)
    if not ((sources >= 0) & (sources < len(stored))).all():
        # These points have no numbers, so one that was moved counts as deleted.
        return _nearest(cloud.positions, stored.positions)[0] == 0, shifts
    # Backward, so that of a point and its later copies the first has the say.
    kept[sources], shifts[sources[::-1]] = True, (cloud.positions - stored.positions[sources])[::-1]
    shifts[np.abs(shifts) < STILL + stored.radii[:, None] / 2**GRID_BITS] = 0
    return kept, shifts


def _following(
    sheets: list[Sheet], objects: list[WorldObject], stored: PointCloud, kept: Array, shifts: Array
) -> list[Sheet]:
    """Each vertex of a sheet goes the way of the nearest point that was made from it: away, or along."""
    spans, touched = {thing.sheet: thing.points for thing in objects}, ~kept | shifts.any(axis=1)
    followed = []
    for sheet in sheets:
        own = np.flatnonzero(stored.layers == sheet.layer)
        own = np.arange(*spans[sheet.name]) if sheet.name in spans else own
        if touched[own].any():
            nearest = own[_nearest(stored.positions[own], sheet.positions[sheet.mask])[1]]
            mask, positions = sheet.mask.copy(), sheet.positions.copy()
            mask[sheet.mask] = kept[nearest]
            positions[sheet.mask] += shifts[nearest]
            sheet = replace(sheet, positions=positions, mask=mask)
        followed += [sheet] * bool(quads_of(sheet.mask).any())
    return followed
