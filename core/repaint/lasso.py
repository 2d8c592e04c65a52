"""A stroke's lasso, and what is seen through it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..errors import UserError
from ..geometry import wrapped
from ..geometry.lifting import CARDS
from ..geometry.projection import camera_rays, focal_length, lengths, perspective_pixels, rotation
from ..geometry.resampling import resample
from ..geometry.tiles import quads_of
from ..storage.changes.strokes import Stroke, aimed_along
from ..types import Array, Camera, Layer, PointCloud, Sheet
from .options import OPTIONS

_BEFORE_THE_LAND = re.compile(f"{CARDS}|near|composed")
_INDICES = 2.0**28  # A float64 holds a rounded distance and, below that, a point's index.
_STEPS = 2**16  # For each unit of log distance.


class MissError(UserError):
    """A stroke finds nothing that it can work on."""


def stroke_through(kind: str, camera: Camera, pixels: Array) -> Stroke:
    """Make a stroke of a lasso that is drawn through (N, 2) pixels of a camera's picture."""
    assert camera.fov is not None
    left, up = (np.array([camera.width - 1, camera.height - 1]) / 2 - pixels).T
    rays = np.column_stack([np.full(len(up), focal_length(camera.width, camera.fov)), left, up])
    rays = rays / lengths(rays)[:, None] @ rotation(camera.yaw, camera.pitch).T
    yaw, pitch = aimed_along(rays)
    local = rays @ rotation(yaw, pitch)
    if local[:, 0].min() < np.cos(np.radians(OPTIONS.widest)):
        raise UserError("The lasso is too wide.", "Circle less, or from farther away.")
    outline = (-local[:, 1:] / local[:, :1]).astype(np.float32)
    outline = cv2.approxPolyDP(outline, float(np.abs(outline).max()) / OPTIONS.side, closed=True)[:, 0]
    if cv2.contourArea(outline) < np.radians(OPTIONS.narrowest) ** 2:
        raise UserError("The lasso encloses nothing.", "Draw it all round what is to change.")
    return Stroke(
        kind, camera.position, yaw, pitch, tuple(map(tuple, outline.astype(float).round(5).tolist()))
    )


def is_thing(sheet: Sheet) -> bool:
    """Things can be taken away. The land behind them is one surface, which must stay closed."""
    return sheet.layer == Layer.FOREGROUND or bool(_BEFORE_THE_LAND.match(sheet.name))


def crop(sheet: Sheet, wanted: Array) -> tuple[Sheet, tuple[slice, slice]]:
    """Return the `wanted` grid points, of which there must be some, and where they lie in the picture."""
    left, top, width, height = cv2.boundingRect(wanted.astype(np.uint8))
    cells, texels = (
        (slice(k * top, k * (top + height)), slice(k * left, k * (left + width))) for k in (1, sheet.fineness)
    )
    positions, colour, mask = (
        np.ascontiguousarray(grid[cells]) for grid in (sheet.positions, sheet.colour, wanted)
    )
    texture = None if sheet.texture is None else np.ascontiguousarray(sheet.texture[texels])
    return Sheet(sheet.name, sheet.layer, positions, colour, mask, texture), texels


def reaching(sheet: Sheet, normals: Array, offsets: Array) -> Array:
    """Mark the corners of quads that may reach into the space where `normals @ position >= offsets`."""
    flat, outside = sheet.positions.reshape(-1, 3), np.zeros(sheet.mask.size, np.uint8)
    for bit, (normal, offset) in enumerate(zip(normals.astype(np.float32), offsets, strict=True)):
        outside |= (flat @ normal < offset).view(np.uint8) << bit
    quads = quads_of(sheet.mask) & (quads_of(outside.reshape(sheet.mask.shape)) == 0)
    return cv2.dilate(np.pad(quads, (0, 1)).view(np.uint8), np.ones((2, 2), np.uint8)) > 0


def nearest_points(column: Array, row: Array, radii: Array, distance: Array, shape: tuple[int, ...]) -> Array:
    """Return for each pixel the index of the disc that it shows, or -1. Radii are in pixels."""
    column, row = np.rint(column).astype(np.int32), np.rint(row).astype(np.int32)
    shown = np.flatnonzero((column >= 0) & (column < shape[1]) & (row >= 0) & (row < shape[0]))
    keys = np.floor(np.log1p(distance[shown], dtype=np.float64) * _STEPS) * _INDICES + shown
    at, sizes = (
        row[shown] * shape[1] + column[shown],
        np.log2(radii[shown].clip(1, 16)).round().astype(np.int8),
    )
    centres, discs = np.full((2, *shape), nothing := 2.0**52)
    for size in np.flatnonzero(np.bincount(sizes)).tolist():
        own = np.full(shape, nothing)
        np.minimum.at(own.reshape(-1), at[sizes == size], keys[sizes == size])
        np.minimum(centres, own, out=centres)
        np.minimum(discs, cv2.erode(own, np.ones((2 * 2**size + 1,) * 2, np.uint8)), out=discs)
    # On one surface, a pixel's own point is sharper than the rim of a nearer one.
    keys = np.where(centres - discs < 2 * OPTIONS.slack * _STEPS * _INDICES, centres, discs)
    return np.where(keys < nothing, keys.astype(np.int64) % int(_INDICES), -1)


def seen_by(camera: Camera, cloud: PointCloud) -> tuple[Array, Array]:
    """Return the `nearest_points` in a square perspective picture, and each point's distance."""
    assert camera.fov is not None
    vectors = cloud.positions - np.array(camera.position, np.float32)
    (column, row, ahead), distance = perspective_pixels(vectors, camera), lengths(vectors)
    column, row = (np.where(ahead > 0, place, -1).clip(-1, camera.width) for place in (column, row))
    radii = focal_length(camera.width, camera.fov) * cloud.radii * distance / np.maximum(ahead, 1e-3) ** 2
    return nearest_points(column, row, radii, distance, (camera.height, camera.width)), distance


@dataclass(frozen=True)
class Look:
    """Some sheets, as a lasso's camera sees them."""

    depth: Array  # (S, S) m, and infinite where there is nothing
    sheet: Array  # (S, S): which one a pixel shows, or -1
    points: PointCloud  # All in view, also the hidden ones.


class Lasso:
    """A stroke's outline in a small, square picture round it."""

    def __init__(self, stroke: Stroke) -> None:
        outline, side = np.array(stroke.outline), OPTIONS.side
        half = (1 + OPTIONS.margin) * np.abs(outline).max()
        self.camera = Camera(
            stroke.eye, side, side, stroke.yaw, stroke.pitch, np.degrees(2 * np.arctan(half))
        )
        self.eye, self.rays = np.array(stroke.eye, np.float32), camera_rays(self.camera)
        self.focal, (ahead, left, up) = side / 2 / half, rotation(stroke.yaw, stroke.pitch).T
        self.ahead, self._sides = ahead, half * ahead + np.array([left, -left, up, -up])
        corners = np.rint(outline * self.focal + (side - 1) / 2).astype(np.int32)
        self.inside = cv2.fillPoly(np.zeros((side, side), np.uint8), [corners], (1,)) > 0
        self.away, inward = (
            cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 5)
            for mask in (~self.inside, self.inside)
        )
        self.core = inward > inward.max() / 2
        self.share = wrapped.smoothstep(self.away, OPTIONS.feather * side / 2, 0)

    def reached(self, sheet: Sheet) -> Array:
        """Mark a sheet's grid points that may be in the picture."""
        return reaching(sheet, self._sides, self._sides @ self.eye)

    def at(self, plane: Array, points: Array) -> Array:
        """Read a plane of the picture where (N, 3) points appear. Its border goes on, also behind the eye."""
        column, row, ahead = perspective_pixels(points - self.eye, self.camera)
        column, row = (np.where(ahead > 0, place, 0).clip(-1, OPTIONS.side) for place in (column, row))
        return wrapped.remap(plane.astype(np.float32), column, row)

    def shows(self, look: Look, points: Array, thickness: float = 0.0) -> Array:
        """Tell which points lie behind nothing."""
        farthest = cv2.dilate(np.minimum(look.depth, 1e6), np.ones((7, 7), np.uint8))
        return lengths(points - self.eye) < (1 + OPTIONS.slack) * self.at(farthest, points) + thickness

    def points_of(self, sheet: Sheet) -> PointCloud:
        """Return points on what is in the picture, about a pixel apart."""
        if not (reached := self.reached(sheet)).any():
            return PointCloud.none()
        bare = crop(replace(sheet, texture=None), reached)[0]
        return resample(bare, np.array([self.eye, self.eye]), round(2 * np.pi * self.focal))

    def look(self, clouds: Sequence[PointCloud]) -> Look:
        """Take each sheet's `points_of`."""
        cloud = PointCloud.join([PointCloud.none(), *clouds])
        which, distance = seen_by(self.camera, cloud)
        sheets = np.append(np.repeat(np.arange(len(clouds)), list(map(len, clouds))), -1)
        return Look(np.append(distance, np.float32(np.inf))[which], sheets[which], cloud)

    def surface(self, look: Look, pixels: Array) -> Array:
        """Return the (N, 3) positions that some pixels show, if any."""
        pixels = pixels & (look.sheet >= 0)
        return self.eye + self.rays[pixels] * look.depth[pixels, None]
