"""Where a camera can go, as areas of the plane, each between two heights. It uses only NumPy, for Blender."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Final

import numpy as np

from ..geometry.projection import lengths
from ..types import Array
from .frames import numbers_from


@dataclass(frozen=True)
class SafeRegionOptions:
    """The settings of `SafeRegion`, and of `measure_safe_region`."""

    step: float = 0.25  # m between the cameras that are tried: the finest voxel of a `Sight`.
    farthest: float = 12.0  # m from the eye line, unless the land is made for walking farther out.
    lane: float = 0.6  # m from the eye line that always belong to it.
    strip: float = 1.25  # m from it within which a walker's views are not judged.
    detour: float = 3.0  # m through another link's land by which a place may be reached.
    clearance: float = 0.5  # m from the camera to any land beside it or below it.
    headroom: float = 0.15  # m to any above it.
    foothold: float = 0.3  # m from straight below the camera, within which there must be land.
    steepest: float = 1.5  # Rise of the floor for each metre.
    boulder: float = 2.0  # m². A smaller slope is walked round, and needs no fence.
    rises: tuple[float, ...] = (0.4, 1.5, 3.0, 8.5)  # m above the eye. It also goes the first of those below.
    probes: tuple[int, int] = (6, 10)  # Steps between the cameras whose views are judged: level, and risen.
    rays: int = 8  # Along a side of those views.
    enlarged: float = 0.055  # Of their land, in the mean. It leaves room under 8% for the estimate's error.
    most_enlarged: float = 0.25  # The same at any one place.
    missing: float = 0.01  # More than one ray.
    band: float = 0.3  # m by which the floor may rise within one area.
    storey: float = 1.0  # m above and below its eye to which an area reaches, if it was stored with no span.


OPTIONS = SafeRegionOptions()
SLACK: Final = 0.01  # m outside an outline that count as inside, since its corners are rounded.
PROBE: Final = 0.05  # m between the positions at which its edge is looked for.


def _cross(one: Array, other: Array) -> Array:
    return one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]


def signed_areas(outlines: Array) -> Array:
    return _cross(outlines, np.roll(outlines, -1, axis=-2)).sum(axis=-1) / 2


def runs_of(labels: Array) -> list[Array]:
    """Split the indices of `labels` wherever the label changes."""
    return np.split(np.arange(len(labels)), np.flatnonzero(np.diff(labels, prepend=np.nan)))[1:]


@dataclass(frozen=True)
class Area:
    """A level polygon, over which a camera is safe between two heights."""

    floor: float  # The heights of the ground under the eye line, and of that line.
    eye: float
    corners: tuple[float, ...]  # The x and y of each in turn, counter-clockwise.
    span: tuple[float, float]  # The lowest and the highest.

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
    walkable: tuple[Area, ...] = ()  # Where a player can go, whatever is seen from there, if that is more.
    walled: tuple[int, ...] = ()  # The links that lead through a wall, which a player walks round.

    @property
    def for_players(self) -> "SafeRegion":
        return SafeRegion(self.walkable or self.areas, (), self.walled)

    def tops(self, positions: Array) -> Array:
        """Return the height to which a camera can rise from each of (N, 3) positions, or -inf outside."""
        tops = np.full(len(positions), -np.inf)
        for area in self.areas:
            low = (*area.outline.min(axis=0) - SLACK, area.span[0])
            high = (*area.outline.max(axis=0) + SLACK, area.span[1])
            near = (tops < area.span[1]) & ((low <= positions) & (positions <= high)).all(axis=1)
            tops[np.flatnonzero(near)[area.holds(positions[near, :2])]] = area.span[1]
        return tops

    def holds(self, positions: Array) -> Array:
        """Tell which of (N, 3) positions lie in it."""
        return np.isfinite(self.tops(positions))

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
            lines += [rim[run[0] : run[-1] + 2] for run in runs_of(is_inner) if not is_inner[run[0]]]
        return lines

    def to_json(self) -> dict[str, Any]:
        areas, walkable = (
            [{field.name: getattr(area, field.name) for field in fields(area)} for area in each]
            for each in (self.areas, self.walkable)
        )
        return {"safe_region": areas, "walkable": walkable, "walled": list(self.walled)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "SafeRegion":
        walled = tuple(map(int, numbers_from(data.get("walled", []), -1)))
        return cls(_areas_from(data["safe_region"]), _areas_from(data.get("walkable", [])), walled)


def _areas_from(data: list[dict[str, Any]]) -> tuple[Area, ...]:
    areas = []
    for area in data:
        floor, eye = numbers_from([area["floor"], area["eye"]], 2).tolist()
        span = numbers_from(area["span"], 2).tolist() if "span" in area else None
        areas += enclosed(floor, eye, numbers_from(area["corners"], -1, 2), span)
    return tuple(areas)


def enclosed(floor: float, eye: float, outline: Array, span: Sequence[float] | None = None) -> list[Area]:
    """Return the area within (K, 2) corners, rounded and without needless ones; none if it is empty."""
    outline = outline.round(3) + 0.0
    if abs(size := signed_areas(outline)) < SLACK**2:
        return []
    outline = outline[(outline != np.roll(outline, 1, axis=0)).any(axis=1)][:: int(np.sign(size))]
    bends = _cross(outline - np.roll(outline, 1, axis=0), np.roll(outline, -1, axis=0) - outline)
    corners = tuple(outline[np.abs(bends) > 1e-9].ravel().tolist())
    floor, eye, low, high = np.round(
        [floor, eye, *(span or (eye - OPTIONS.storey, eye + OPTIONS.storey))], 3
    ).tolist()
    return [Area(floor, eye, corners, (low, high))]
