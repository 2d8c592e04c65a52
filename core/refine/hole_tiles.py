"""Lift the restored holes of views into one sheet of small tiles."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from ..geometry.colour import to_bytes
from ..geometry.projection import lengths
from ..geometry.tiles import corners_of, quads_of
from ..geometry.wrapped import remap
from ..types import Array, Clip, Layer, Sheet
from .consistview import centrality, locate, overlaps, surface_points
from .holes import NEIGHBOURS, grown
from .options import OPTIONS


class Patches:
    """Each hole is taken from the first view that shows it. `wanted` says where points may be added."""

    def __init__(self, wanted: Callable[[Array], Array]) -> None:
        self._wanted = wanted
        self._tiles: list[Array] = []  # (N, tile + 1, tile + 1, 7): position, colour and mask
        self._points = np.empty((0, 3), np.float32)
        self._pixels = 0

    @property
    def closed_share(self) -> float:
        """Return the share of the clips' pixels that were holes, and are now in a tile."""
        return len(self._points) / max(self._pixels, 1)

    def add(self, clip: Clip, restored: Array) -> None:
        self._pixels += clip.hole.size
        for step in np.argsort(-clip.hole.sum(axis=(1, 2)), kind="stable"):
            views = clip.cameras[step]
            # Where two views overlap, the one that faces a hole better takes it.
            hole = clip.hole[step] & (centrality(views) >= 0.9 * overlaps(views)[2])
            if hole.any():
                hole[hole] = self._wanted(surface_points(views, clip.depth[step])[hole])
                hole &= ~self._closed(clip, step)
            if hole.any():
                self._lift(clip, step, restored[step], hole)

    def _closed(self, clip: Clip, step: int) -> Array:
        views, closed = clip.cameras[step], np.zeros(clip.hole.shape[1:], np.uint8)
        vectors = self._points - np.array(views[0].position, np.float32)
        column, row, inside = locate(vectors, views)
        # A patch far behind the hole closes another.
        near = (inside > 0) & (lengths(vectors) < 2 * remap(clip.depth[step], column, row, cv2.INTER_NEAREST))
        closed[np.rint(row[near]).astype(int), np.rint(column[near]).astype(int)] = 1
        return cv2.morphologyEx(closed, cv2.MORPH_CLOSE, NEIGHBOURS) > 0

    def _lift(self, clip: Clip, step: int, colour: Array, hole: Array) -> None:
        mask = cv2.dilate(hole.astype(np.uint8), NEIGHBOURS) > 0
        depth = OPTIONS.behind * grown(clip.depth[step, ..., None], hole)[..., 0]
        farthest = cv2.dilate(depth, NEIGHBOURS)
        # At a depth edge the nearer side gives way, as the hole is in the farther.
        mask &= depth > farthest * np.exp(-OPTIONS.tear)
        mask = corners_of(quads_of(mask))
        points = surface_points(clip.cameras[step], depth)
        planes = np.dstack([points, grown(colour.astype(np.float32), hole), mask])
        lines = np.arange(0, clip.side, OPTIONS.tile)[:, None] + np.arange(OPTIONS.tile + 1)
        for view in np.hsplit(planes, len(clip.cameras[step])):
            padded = np.pad(view, ((0, 1), (0, 1), (0, 0)))
            padded[..., 6] = corners_of(quads_of(padded[..., 6] > 0))
            used = padded[lines[:, None, :, None], lines[None, :, None, :], 6].any(axis=(2, 3))
            rows, columns = (lines[which] for which in np.nonzero(used))
            self._tiles.append(padded[rows[:, :, None], columns[:, None, :]])
        self._points = np.concatenate([self._points, points[mask & hole]])

    def sheets(self, name: str) -> list[Sheet]:
        """Lay the tiles out in a square, with a gap round each."""
        count = sum(map(len, self._tiles))
        if count == 0:
            return []
        across, side = math.ceil(math.sqrt(count)), OPTIONS.tile + 2
        tiles = np.pad(np.concatenate(self._tiles), ((0, across**2 - count), (0, 1), (0, 1), (0, 0)))
        atlas = tiles.reshape(across, across, side, side, 7).swapaxes(1, 2).reshape(across * side, -1, 7)
        positions = np.ascontiguousarray(atlas[..., :3], np.float32)
        return [Sheet(name, Layer.BACKGROUND, positions, to_bytes(atlas[..., 3:6]), atlas[..., 6] > 0)]
