"""Whether the land between the stops looks photographed: how unlike the photographs, and how enlarged."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import camera_rays, lengths, perspective_pixels
from ..geometry.tiles import quad_sides, quads_of
from ..route.tour import Tour
from ..types import Array, Camera, Sheet, View

Describer = Callable[[Array], Array]  # From a picture to a network's (h, w, C) features of its patches.

WIDTH, FOV, PITCH = 448, 90.0, -10.0  # Of a square view, in pixels and degrees.
LAND_FROM = -3.0  # Degrees above the horizon, from which patches are compared downward.
BANK_YAWS = (0, 60, 120, 180, 240, 300)
# In each join: the share of the way from one station to the next, and metres to the left.
PLACES = ((0.25, 0), (0.5, 0), (0.75, 0), (0.375, 1), (0.625, -1))
TURNS = (0, 90, 180, 270)  # Degrees from the path.
ENLARGED = 3.0  # Pixels for a texel.
SAMPLED = 20_000  # Quads of a sheet, at most.
NUDGE = 1e-3  # Of a texel, over which the projection is differentiated.
SAME_SURFACE = 0.05  # Of the distance.


def square_camera(position: Sequence[float], yaw: float) -> Camera:
    x, y, z = position
    return Camera((x, y, z), WIDTH, WIDTH, float(yaw), PITCH, FOV)


def walker_cameras(tour: Tour, link: int) -> list[Camera]:
    visit = tour.links.index(link)
    start, end = tour.walked[list(tour.arrivals[visit : visit + 2])]
    shares, lefts = np.transpose(PLACES)
    walked = start + shares * (end - start)
    poses = zip(tour.positions(walked, lefts).tolist(), tour.yaws(walked), strict=True)
    return [square_camera(position, yaw + turn) for position, yaw in poses for turn in TURNS]


def _land_features(picture: Array, describe: Describer) -> Array:
    features = describe(picture)
    patches = Camera((0, 0, 0), features.shape[1], len(features), 0, PITCH, FOV)
    return features[camera_rays(patches)[..., 2] < np.sin(np.radians(LAND_FROM))]


class Bank:
    """The patches of some photographs' land."""

    def __init__(self, photographs: Iterable[Array], describe: Describer) -> None:
        self._describe, rays = describe, [camera_rays(square_camera((0, 0, 0), yaw)) for yaw in BANK_YAWS]
        views = (wrapped.sample(photograph, each) for photograph in photographs for each in rays)
        features = np.vstack([_land_features(view, describe) for view in views])
        self._mean = features.mean(axis=0)
        self._directions = self._centred(features)

    def _centred(self, features: Array) -> Array:
        return (features - self._mean) / np.maximum(lengths(features - self._mean), 1e-9)[:, None]

    def unlikeness(self, picture: Array) -> float:
        """Return the mean cosine distance from a view's patches to the nearest of these."""
        directions = self._centred(_land_features(picture, self._describe))
        return float(1 - (directions @ self._directions.T).max(axis=1).mean())


class Texels:
    """A sample of the texels of some sheets."""

    def __init__(self, sheets: Iterable[Sheet]) -> None:
        samples, random = [(*np.empty((3, 0, 3), np.float32), np.empty(0))], np.random.default_rng(0)
        for sheet in sheets:
            quads = np.argwhere(quads_of(sheet.mask))
            rows, columns = random.permutation(quads)[:SAMPLED].T
            down, across = quad_sides(sheet, rows, columns)
            middles = sheet.positions[rows, columns] + (down + across) / 2
            counts = np.full(len(rows), sheet.fineness**2 * max(len(quads) / SAMPLED, 1))
            samples.append((middles, down / sheet.fineness, across / sheet.fineness, counts))
        self._middles, self._down, self._across, self._counts = map(
            np.concatenate, zip(*samples, strict=True)
        )

    def enlarged(self, view: View, camera: Camera) -> float | None:
        """Return the share of a view's land whose texels are longer than `ENLARGED` in some direction."""
        vectors = self._middles - np.array(camera.position, np.float32)
        column, row, ahead = perspective_pixels(vectors, camera)
        seen = (ahead > 0) & (np.minimum(column, row) >= 0) & (np.maximum(column, row) < WIDTH - 1)
        depth = view.depth[np.rint(row[seen]).astype(int), np.rint(column[seen]).astype(int)]
        seen[seen] = np.abs(lengths(vectors[seen]) - depth) < SAME_SURFACE * depth
        if not seen.any():
            return None
        here, *ends = (
            np.column_stack(perspective_pixels(vectors[seen].astype(float) + NUDGE * step, camera)[:2])
            for step in (0, self._down[seen], self._across[seen])
        )
        jacobians = (np.stack(ends, axis=2) - here[..., None]) / NUDGE
        longest, shortest = np.linalg.svd(jacobians, compute_uv=False).T
        return float(np.average(longest > ENLARGED, weights=longest * shortest * self._counts[seen]))
