"""Store a part's sheets and points, with the list of its objects."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from ...types import PointCloud, Sheet
from ..ply import write_points
from ..sheets import write_sheets
from ..world import POINTS, World
from .catalogue import WorldObject
from .placements import Triple

SOLE = 0.15  # The lowest share of an object's height. Its foot is under the middle of that.


def foot_of(sheet: Sheet) -> Triple:
    points = sheet.positions[sheet.mask]
    heights = points[:, 2] - points[:, 2].min()
    low = points[heights <= SOLE * heights.max()]
    x, y, _ = ((low.min(axis=0) + low.max(axis=0)) / 2).tolist()
    return round(x, 4), round(y, 4), round(float(low[:, 2].min()), 4)


def store_part(
    world: World,
    folder: str,
    sheets: Sequence[Sheet],
    clouds: Sequence[PointCloud],
    objects: Sequence[WorldObject],
) -> list[str]:
    """`clouds` are the sheets' points. Returns the files' names, relative to the folder."""
    spans = dict(
        zip((s.name for s in sheets), pairwise(accumulate(map(len, clouds), initial=0)), strict=True)
    )
    listed = [replace(thing, points=spans[thing.sheet]) for thing in objects if thing.sheet in spans]
    write_points(world.file(folder, POINTS), PointCloud.join(clouds))
    return [POINTS, *write_sheets(world, folder, sheets, listed)]
