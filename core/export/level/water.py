"""A stop's water as a level plane. It slides along the station's rays, so the station sees the same."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ...geometry.lifting import LAND
from ...geometry.lines import distance_to_line
from ...geometry.projection import lengths
from ...geometry.tiles import corners_of, quad_sides, quads_of
from ...types import Array, Layer, Sheet
from ..triangles import Mesh
from .options import OPTIONS


def flood(
    sheets: Sequence[Sheet], eye: Array, floor: float, line: Array, is_water: Callable[[Array], Array]
) -> tuple[list[Sheet], list[Sheet]]:
    """Return the sheets with a bed where the water is, and the water.

    `floor` is the ground's height under the eye, and `line` the path nearby.
    """
    wet = [_wet(sheet, eye, line, is_water) for sheet in sheets]
    heights = np.concatenate([[], *(sheet.positions[own, 2] for sheet, own in zip(sheets, wet, strict=True))])
    if not len(heights):
        return list(sheets), []
    level = float(np.percentile(heights, OPTIONS.filled))
    flooded = [_flooded(sheet, own, eye, floor, level) for sheet, own in zip(sheets, wet, strict=True)]
    return [land for land, _ in flooded], [plane for _, plane in flooded if plane]


def levelled(mesh: Mesh, plane: Sheet) -> Mesh:
    """Bring the corners that lie past the shore to the level too."""
    positions = mesh.positions.copy()
    positions[:, 2] = np.median(plane.positions[plane.mask, 2])
    return replace(mesh, positions=positions, shading=np.tile((0.0, 0, 1), (len(positions), 1)))


def _wet(sheet: Sheet, eye: Array, line: Array, is_water: Callable[[Array], Array]) -> Array:
    """Mark the land that its panorama shows as water. What stands before the land is none."""
    wet = (
        sheet.mask & (sheet.positions[..., 2] < eye[2]) & (sheet.layer == Layer.GROUND or sheet.name == LAND)
    )
    wet[wet] = is_water(sheet.positions[wet])
    if wet.any():
        wet[wet] = distance_to_line(sheet.positions[wet][:, :2], line[:, :2]) > OPTIONS.dry_lane
    return wet


def _flooded(sheet: Sheet, wet: Array, eye: Array, floor: float, level: float) -> tuple[Sheet, Sheet | None]:
    drop, below = eye[2] - level, eye[2] - sheet.positions[..., 2]
    if not wet.any() or drop <= 0:
        return sheet, None
    flat = sheet.mask & (np.abs(below - drop) < OPTIONS.flat)
    if level < floor - OPTIONS.freeboard and flat[wet].mean() > 0.5:
        # Open land's water is level already, and goes on behind things.
        wet = ndimage.binary_propagation(wet & flat, mask=flat)
    else:
        # It fills the hollows that it surrounds, such as that behind a rock which stands in it.
        wet = wet & (below > (1 - OPTIONS.ripple) * drop)
        wet |= sheet.mask & (below > (1 + OPTIONS.ripple) * drop) & ndimage.binary_fill_holes(wet)
    wet = corners_of(quads_of(wet))
    rays, share = sheet.positions - eye, np.where(wet, drop / np.where(wet, below, 1), 1)
    plane = replace(sheet, positions=(eye + rays * share[..., None]).astype(np.float32), mask=wet)
    if lengths(np.cross(*quad_sides(plane, *np.nonzero(quads_of(wet))))).sum() < OPTIONS.least_water:
        return sheet, None
    depth = np.minimum(np.asarray(ndimage.distance_transform_edt(wet)) / OPTIONS.bank, 1)
    bed = eye + rays * np.maximum(share * (1 + OPTIONS.bed * depth), 1)[..., None]
    return replace(sheet, positions=bed.astype(np.float32)), plane
