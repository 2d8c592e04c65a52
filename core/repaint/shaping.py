"""Change the shape of what is circled: take things away, press the land back, or level it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely

from ..geometry import wrapped
from ..geometry.lifting import TERRAIN, card_side
from ..geometry.projection import lengths
from ..geometry.tiles import corners_of, means, quads_of
from ..types import Array, Layer, Sheet
from .lasso import Lasso, Look, MissError, is_thing
from .options import OPTIONS
from .quilting import harmonic


def _pieces(sheet: Sheet) -> Array:
    """Number each of a thing's grid points by the card, or else by the connected piece, that it is on."""
    if side := card_side(sheet):
        rows, columns = np.nonzero(sheet.mask)
        return rows // side * sheet.mask.shape[1] + columns // side
    return cv2.connectedComponents(sheet.mask.astype(np.uint8), connectivity=4)[1][sheet.mask]


def _without(sheet: Sheet, gone: Array) -> Sheet:
    """Take away some of the grid points that are in its mask."""
    if not gone.any():
        return sheet
    mask = sheet.mask.copy()
    mask[sheet.mask] = ~gone
    return replace(sheet, mask=corners_of(quads_of(mask)))


def without_things(sheet: Sheet, lasso: Lasso, look: Look, index: int) -> Sheet:
    """Take from a look's sheet what is seen and enclosed, and not far behind the lasso's core.

    What the line crosses stays, unless it fills that core.
    """
    if not is_thing(sheet):
        return sheet
    points, pieces = sheet.positions[sheet.mask], _pieces(sheet)
    inside, distance = lasso.at(lasso.inside, points) > 0.5, lengths(points - lasso.eye)
    farthest = OPTIONS.behind * np.percentile(np.minimum(look.depth[lasso.core], 1e6), 75)
    is_seen = inside & lasso.shows(look, points, OPTIONS.thickness) & (distance < farthest)
    enclosed, seen = means(pieces, np.column_stack([inside, is_seen]), pieces.max() + 1)[pieces].T
    is_shown = seen > OPTIONS.seen
    if sheet.layer == Layer.FOREGROUND:  # An object's back goes with its front.
        is_shown = is_shown.any()
    gone = (enclosed > OPTIONS.enclosed) & is_shown
    own = lasso.core & (look.sheet == index)
    if own.sum() > OPTIONS.meant * lasso.core.sum() and gone[is_seen].sum() < is_seen.sum() / 2:
        depth = np.median(look.depth[own])
        gone |= inside & (distance < depth * (1 + np.sqrt(lasso.inside.sum()) / lasso.focal))
    return _without(sheet, gone)


def _spanned(lasso: Lasso, land: Look) -> tuple[Array, Array]:
    """Continue the land through the lasso. Return its depth, or 0 if it ends, and where there is sky.

    It goes mostly along the rows, where ground and the wall behind it each stay as they are.
    """
    cosine = lasso.rays @ lasso.ahead
    # Inverse depth along the axis is linear across a plane.
    values = np.dstack([1 / (land.depth * cosine), land.sheet >= 0])
    inverse, share = harmonic(values, ~lasso.inside, OPTIONS.upright).transpose(2, 0, 1)
    depth = np.where(share < 0.5, 0, share / np.maximum(inverse * cosine, 1e-9))
    return depth.astype(np.float32), (share < 0.5) & (lasso.rays[..., 2] > 0)


def pressed_back(sheets: Sequence[Sheet], lasso: Lasso, land: Look) -> list[Sheet]:
    """Move land that stands out along the lasso's rays. It is cut only before sky, so no hole opens."""
    (depth, is_sky), left = _spanned(lasso, land), list(sheets)
    for index, sheet in enumerate(sheets):
        # Terrain is a grid in plan, and has nothing standing out of it.
        if is_thing(sheet) or sheet.name.startswith(TERRAIN) or not (near := lasso.reached(sheet)).any():
            continue
        vectors = sheet.positions[near] - lasso.eye
        inside, sky, behind = (
            lasso.at(each, sheet.positions[near]) for each in (lasso.inside, is_sky, depth)
        )
        stretch = behind / np.maximum(lengths(vectors), 1e-3)
        # What the ground's own unevenness explains stays where it is.
        share = inside * wrapped.smoothstep(stretch, 1 + OPTIONS.slack / 2, 1 + OPTIONS.slack) * (sky < 0.5)
        if share.any():
            positions = sheet.positions.copy()
            positions[near] += vectors * (share * (stretch - 1))[:, None]
            sheet = replace(sheet, positions=positions)
        gone = np.zeros_like(near)
        gone[near] = (inside > 0.5) & (sky >= 0.5)
        left[index] = _without(sheet, gone[sheet.mask])
    return left


def patch_for(name: str, lasso: Lasso, before: Look, land: Look, after: Look) -> list[Sheet]:
    """Close what the eye now sees through, where the land round it says that there is no sky."""
    depth = _spanned(lasso, land)[0]
    opened = lasso.inside & (before.sheet >= 0) & (after.sheet < 0) & (depth > 0)
    if not opened.any():
        return []
    mask = corners_of(
        quads_of((cv2.dilate(opened.view(np.uint8), np.ones((9, 9), np.uint8)) > 0) & (depth > 0))
    )
    positions = (lasso.eye + lasso.rays * depth[..., None]).astype(np.float32)
    mask &= depth < 2 * np.percentile(depth[opened], 90)
    return [Sheet(name, Layer.BACKGROUND, positions, np.zeros((*mask.shape, 3), np.uint8), mask)]


@dataclass(frozen=True)
class Terrace:
    """Level ground within an outline in plan. Its bank lies inside that, so nothing round it moves."""

    outline: shapely.Geometry
    height: float
    span: float  # m above and below that within which land is moved. A roof stays.
    bank: float  # m

    @classmethod
    def within(cls, lasso: Lasso, land: Look) -> "Terrace":
        points = lasso.eye + lasso.rays * np.minimum(land.depth, 1e6)[..., None]
        smooth = cv2.GaussianBlur(points, (0, 0), 3)
        normals = np.cross(*np.gradient(smooth, axis=(0, 1)))
        is_ground = np.abs(normals[..., 2]) > OPTIONS.level * lengths(normals)
        is_ground &= lasso.inside & (land.sheet >= 0) & (lasso.rays[..., 2] < 0)
        if is_ground.sum() < OPTIONS.seen * lasso.inside.sum():
            raise MissError("The lasso shows too little ground to flatten.", "Circle it from above.")
        # Near the horizon, a few pixels hold much land.
        near = land.depth < 2 * np.median(land.depth[is_ground])
        outline = shapely.MultiPoint(points[is_ground & near, :2]).convex_hull
        height = float(np.median(points[is_ground & near, 2]))
        radius = 2 * outline.area / max(outline.length, 1e-6)
        span = np.abs(points[lasso.inside & near, 2] - height).max() + OPTIONS.thickness
        return cls(outline, height, float(span), OPTIONS.bank * radius)

    def rise(self, points: Array) -> Array:
        """Return the metres by which the land at (N, 3) positions moves up."""
        left, low, right, high = shapely.bounds(self.outline)
        x, y, z = points.T
        near = np.flatnonzero(
            (x > left) & (x < right) & (y > low) & (y < high) & (abs(z - self.height) < self.span)
        )
        corners = shapely.get_coordinates(shapely.orient_polygons(self.outline)).astype(np.float32)
        inward = np.full(len(near), np.inf, np.float32)
        for corner, (along_x, along_y) in zip(corners, np.diff(corners, axis=0), strict=False):
            across = along_x * (y[near] - corner[1]) - along_y * (x[near] - corner[0])
            np.minimum(inward, across / max(np.hypot(along_x, along_y), 1e-9), out=inward)
        rise = np.zeros(len(points), np.float32)
        rise[near] = wrapped.smoothstep(inward, 0, self.bank) * (self.height - z[near])
        return rise

    def under(self, sheet: Sheet) -> Sheet:
        """Level land. A thing keeps its shape, and moves as the ground at its foot does."""
        points = sheet.positions[sheet.mask]
        if not is_thing(sheet):
            rise = self.rise(points)
        elif sheet.layer == Layer.FOREGROUND or card_side(sheet):
            pieces = _pieces(sheet) * bool(card_side(sheet))
            feet = means(pieces, points, pieces.max(initial=0) + 1)
            np.minimum.at(feet[:, 2], pieces, points[:, 2])
            rise = self.rise(feet)[pieces]
        else:
            rise = self.rise(points)
        if not rise.any():
            return sheet
        positions = sheet.positions.copy()
        positions[sheet.mask, 2] += rise
        return replace(sheet, positions=positions)
