"""Where a camera can go, as areas of the plane, each at its height. It uses only NumPy, for Blender."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Final

import numpy as np

from ..geometry.projection import lengths
from ..types import Array
from .frames import numbers_from


@dataclass(frozen=True)
class SafeRegionOptions:
    """The settings of `SafeRegion`, and of `measure_safe_region`."""

    step: float = 0.25  # m between the cameras that are tried.
    farthest: float = 12.0  # m from the eye line.
    beyond: float = 3.0  # m past a dead end, at most.
    fan_step: float = 2.0  # Degrees between rays from a station. Their ends lie within a clearance.
    clearance: float = 0.5  # m from the camera to any point.
    foothold: float = 0.4  # m from straight below the camera, within which there must be land.
    nearby: float = 40.0  # m from the middle of a part, beyond which it lies under no camera and beside none.
    thinning: int = 23  # One point in so many is used. It is prime, so as not to fall in step with a grid.
    niche: int = 5  # Rays. A narrower bay would only catch a player.
    band: float = 0.3  # m by which the floor may rise within one area.
    storey: float = 1.0  # m above and below its eye to which an area reaches.


OPTIONS = SafeRegionOptions()
SLACK: Final = 0.01  # m outside an outline that count as inside, since its corners are rounded.
PROBE: Final = 0.05  # m between the positions at which its edge is looked for.
# The convex hull of four points is the largest of these polygons, in one sense or the other.
_HULLS = np.array(
    [(0, 1, 2, 3), (0, 1, 3, 2), (0, 2, 1, 3), (0, 1, 2, 2), (0, 1, 3, 3), (0, 2, 3, 3), (1, 2, 3, 3)]
)


def _cross(one: Array, other: Array) -> Array:
    return one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]


def _signed_areas(outlines: Array) -> Array:
    return _cross(outlines, np.roll(outlines, -1, axis=-2)).sum(axis=-1) / 2


def _runs(labels: Array) -> list[Array]:
    """Split the indices of `labels` wherever the label changes."""
    return np.split(np.arange(len(labels)), np.flatnonzero(np.diff(labels, prepend=np.nan)))[1:]


@dataclass(frozen=True)
class Area:
    """A level polygon in which a camera is safe."""

    floor: float  # The heights of the ground under the eye line, and of that line.
    eye: float
    corners: tuple[float, ...]  # The x and y of each in turn, counter-clockwise.

    @cached_property
    def outline(self) -> Array:
        return np.reshape(self.corners, (-1, 2))

    def holds(self, plan: Array) -> Array:
        """Tell which of (N, 2) positions it winds round, or lie on its outline."""
        starts, sides = self.outline - plan[:, None], np.roll(self.outline, -1, axis=0) - self.outline
        turns = np.arctan2(_cross(starts, sides), np.sum(starts * (starts + sides), axis=-1))
        along = np.clip(-np.sum(starts * sides, axis=-1) / np.maximum(lengths(sides) ** 2, 1e-12), 0, 1)
        return (turns.sum(axis=1) > np.pi) | (lengths(starts + along[..., None] * sides).min(axis=1) < SLACK)

    def rim(self) -> Array:
        """Return the closed outline at the eye's height, as (M, 3) positions at most a step apart."""
        ring = np.vstack([self.outline, self.outline[:1]])
        counts = np.append(0, np.cumsum(np.ceil(lengths(np.diff(ring, axis=0)) / OPTIONS.step)))
        x, y = (np.interp(np.arange(counts[-1] + 1), counts, axis) for axis in ring.T)
        return np.column_stack([x, y, np.full(len(x), self.eye)])


@dataclass(frozen=True)
class SafeRegion:
    """The union of its areas, which may overlap or pass over each other. An unfinished world's has none."""

    areas: tuple[Area, ...] = ()

    def holds(self, positions: Array) -> Array:
        """Tell which of (N, 3) positions lie in it."""
        held = np.zeros(len(positions), bool)
        for area in self.areas:
            low = (*area.outline.min(axis=0) - SLACK, area.eye - OPTIONS.storey)
            high = (*area.outline.max(axis=0) + SLACK, area.eye + OPTIONS.storey)
            near = ~held & ((low <= positions) & (positions <= high)).all(axis=1)
            held[near] = area.holds(positions[near, :2])
        return held

    def farthest_toward(self, starts: Array, goals: Array) -> Array:
        """Return the (N, 3) positions that cameras reach in straight lines without leaving it."""
        metres = np.maximum(lengths(goals - starts), 1e-9)[:, None]
        probes = PROBE * np.arange(metres.max(initial=0) / PROBE + 2)[:, None, None]
        ways = starts + np.minimum(probes, metres) * ((goals - starts) / metres)
        held = self.holds(ways[1:].reshape(-1, 3)).reshape(len(ways) - 1, len(starts))
        return ways[np.logical_and.accumulate(held).sum(axis=0), np.arange(len(starts))]

    def border(self) -> list[Array]:
        """Return the stretches of the areas' rims that have no other area outside them, as (M, 3) lines."""
        rims, lines = [area.rim() for area in self.areas], []
        outside = [np.empty((0, 3))]
        for rim in rims:
            outward = np.cross(np.diff(rim, axis=0), (0, 0, 1))
            outside.append((rim[1:] + rim[:-1]) / 2 + PROBE * outward / lengths(outward)[:, None])
        covered = np.split(self.holds(np.vstack(outside)), np.cumsum([len(rim) - 1 for rim in rims]))
        for rim, is_inner in zip(rims, covered, strict=False):
            lines += [rim[run[0] : run[-1] + 2] for run in _runs(is_inner) if not is_inner[run[0]]]
        return lines

    def to_json(self) -> list[dict[str, Any]]:
        return list(map(asdict, self.areas))

    @classmethod
    def from_json(cls, data: list[dict[str, Any]]) -> "SafeRegion":
        areas = []
        for area in data:
            floor, eye = numbers_from([area["floor"], area["eye"]], 2).tolist()
            areas += enclosed(floor, eye, numbers_from(area["corners"], -1, 2))
        return cls(tuple(areas))


def enclosed(floor: float, eye: float, outline: Array) -> list[Area]:
    """Return the area within (K, 2) corners, rounded and without needless ones; none if it is empty."""
    outline = outline.round(3) + 0.0
    if abs(size := _signed_areas(outline)) < SLACK**2:
        return []
    outline = outline[(outline != np.roll(outline, 1, axis=0)).any(axis=1)][:: int(np.sign(size))]
    bends = _cross(outline - np.roll(outline, 1, axis=0), np.roll(outline, -1, axis=0) - outline)
    corners = tuple(outline[np.abs(bends) > 1e-9].ravel().tolist())
    return [Area(round(float(floor), 3), round(float(eye), 3), corners)]


def swept(eyes: Array, floors: Array, lefts: Array, rights: Array) -> list[Area]:
    """Return what a level rod covers between `lefts` and `rights` (M, 2), as it moves along (M, 3) `eyes`."""
    quads = np.stack([rights[:-1], rights[1:], lefts[1:], lefts[:-1]], axis=1)
    sizes = _signed_areas(quads[:, _HULLS])
    # Inside a bend the rod's end goes backward, so each step there is an area of its own.
    is_folded = sizes[:, 0] < np.abs(sizes).max(axis=1) - SLACK**2
    bands, areas = np.rint(floors[:-1] / OPTIONS.band), []
    for run in _runs(np.where(is_folded, np.arange(len(quads)) + 0.5, bands)):
        first, span = run[0], slice(run[0], run[-1] + 2)
        hull = quads[first, _HULLS[np.abs(sizes[first]).argmax()]]
        outline = hull if is_folded[first] else np.vstack([rights[span], lefts[span][::-1]])
        areas += enclosed(floors[run].mean(), eyes[run, 2].mean(), outline)
    return areas


def without_niches(reaches: Array) -> Array:
    """Cut off the narrow bays among the (M,) metres that a row of rays reach: a morphological opening."""
    for extreme in (np.min, np.max):
        padded = np.pad(reaches, OPTIONS.niche // 2, "symmetric")
        reaches = extreme(np.lib.stride_tricks.sliding_window_view(padded, OPTIONS.niche), axis=1)
    return reaches
