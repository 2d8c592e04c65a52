"""Store a part's sheets and points, with the list of its objects."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, compress, pairwise

import numpy as np

from ...geometry.healing import OPTIONS, Healer, texel_positions
from ...geometry.lifting import LAND, TERRAIN
from ...geometry.parallel import together
from ...geometry.projection import panorama_pixels, unit_vectors
from ...route.frames import Frame
from ...types import Array, Layer, PointCloud, Sheet
from ..packed import pack_points
from ..sheets import write_sheets
from ..world import POINTS, REFINED, World, is_join
from .bare import BARE, ON_POINTS, Mark, write_bare
from .catalogue import WorldObject
from .placements import Triple

SOLE = 0.15  # The lowest share of an object's height. Its foot is under the middle of that.


def foot_of(sheet: Sheet) -> Triple:
    points = sheet.positions[sheet.mask]
    heights = points[:, 2] - points[:, 2].min()
    low = points[heights <= SOLE * heights.max()]
    x, y, _ = ((low.min(axis=0) + low.max(axis=0)) / 2).tolist()
    return round(x, 4), round(y, 4), round(float(low[:, 2].min()), 4)


def _shown_at(thing: WorldObject, eye: Array) -> Array | None:
    """A join also holds objects that its spheres' stations saw."""
    box = thing.identity.outline
    angles = np.radians([thing.stand.yaw + box.bearing, box.elevation - box.height / 2])
    return unit_vectors(*angles) if np.allclose(thing.stand.station, eye, atol=0.01) else None


def _marks(
    sheets: Sequence[Sheet],
    clouds: Sequence[PointCloud],
    objects: Sequence[WorldObject],
    eye: Array,
    width: int,
    in_join: bool,
) -> dict[tuple[str, str], Mark]:
    """Heal the land behind each object."""
    is_land = [sheet.layer == Layer.GROUND or sheet.name == LAND for sheet in sheets]
    if not in_join:  # A sphere's terrain is composed, and has no trace of its objects.
        is_land = [
            own and not sheet.name.startswith(TERRAIN) for own, sheet in zip(is_land, sheets, strict=True)
        ]
    land, eye = list(compress(sheets, is_land)), eye.astype(np.float32)
    bodies = [next(sheet for sheet in sheets if sheet.name == thing.sheet) for thing in objects]
    before = [sheet for sheet in sheets if sheet.layer == Layer.BACKGROUND and sheet.name != LAND]
    width = min(width * max((sheet.fineness for sheet in land), default=1), OPTIONS.finest)
    patches = Healer(land, before, eye, width).patches(bodies, [_shown_at(thing, eye) for thing in objects])
    targets = {sheet.name: texel_positions(sheet) for sheet in land}
    on_land = np.repeat(is_land, list(map(len, clouds)))
    targets[ON_POINTS] = (
        np.flatnonzero(on_land),
        np.concatenate([np.zeros((0, 3), np.float32), *(c.positions for c in compress(clouds, is_land))]),
    )
    marks = {}
    for target, (indices, positions) in targets.items():
        columns, rows = panorama_pixels(positions - eye, width)
        for body, patch in zip(bodies, patches, strict=True):
            if patch and len((found := patch.at(columns, rows))[0]):
                marks[body.name, target] = indices[found[0]], found[1]
    return marks


def store_part(
    world: World,
    folder: str,
    sheets: Sequence[Sheet],
    clouds: Sequence[PointCloud],
    objects: Sequence[WorldObject],
    world_from_given: Frame | None = None,
) -> list[str]:
    """Store sheets, their points and their objects in the part's frame. Return the files' names.

    All three are given in the world's frame, or in that of `world_from_given`.
    """
    part_from_world = world.world_from_part(folder).inverse()
    move = part_from_world @ (world_from_given or Frame())
    sheets, clouds = list(map(move.carry, sheets)), list(map(move.carry, clouds))
    spans = dict(
        zip((s.name for s in sheets), pairwise(accumulate(map(len, clouds), initial=0)), strict=True)
    )
    listed = [
        replace(thing.carried(move), points=spans[thing.sheet]) for thing in objects if thing.sheet in spans
    ]

    def heal() -> None:
        if not listed:
            return world.file(folder, BARE).unlink(missing_ok=True)
        eye = part_from_world.apply(world.eye_of(part := folder.removeprefix(f"{REFINED}/")))
        marks = _marks(sheets, clouds, listed, eye, world.spec.geometry_width, is_join(part))
        write_bare(world, folder, marks)

    together(heal, lambda: pack_points(world.file(folder, POINTS), PointCloud.join(clouds)))
    return [POINTS, *[BARE] * bool(listed), *write_sheets(world, folder, sheets, listed)]
