"""Draw balls into one picture as their points are read. It shows what one sample of Cycles does.

Cycles would first build a tree over all the points, which takes as long as dozens of these pictures.
"""

import threading
from collections.abc import Iterator

import numpy as np

from ..geometry.projection import focal_length, latitudes, longitudes, panorama_pixels, rotation
from ..types import Array, Camera, PointCloud, View

AT_ONCE = 2**17  # Points, or pairs of a ball and a pixel. Their arrays then stay in the processor's cache.
NEAREST = 0.01  # m. Nothing nearer is seen.
_NOTHING = np.uint64(2**64 - 1)
# Balls are drawn in groups whose boxes have the same sides.
_SIDES = np.unique(np.ceil(1.25 ** np.arange(50)).astype(np.int32))
_SIDE_FOR = np.searchsorted(_SIDES, np.arange(_SIDES[-1])).astype(np.uint16)

Span = tuple[Array, Array]  # The least and the most, in pixels.


class _Pinhole:
    """Centres are (3, N): ahead, left and up."""

    def __init__(self, camera: Camera, fov: float) -> None:
        self._focal = np.float32(focal_length(camera.width, fov))
        self._middle = np.float32((camera.width - 1) / 2), np.float32((camera.height - 1) / 2)

    def may_show(self, centres: Array, radii: Array) -> Array:
        across, down = (float((middle + 1) / self._focal) for middle in self._middle)
        within_width = np.abs(centres[1]) < across * centres[0] + float(np.hypot(1, across)) * radii
        return within_width & (np.abs(centres[2]) < down * centres[0] + float(np.hypot(1, down)) * radii)

    def spans(self, centres: Array, radii: Array, _: Array) -> Iterator[Span]:
        """Yield columns and then rows, between the planes that touch each ball."""
        ahead = centres[0]
        clear = np.maximum(ahead * ahead - radii * radii, 0)
        scale = self._focal / np.maximum(clear, 1e-12)
        for aside, middle in zip(centres[1:], self._middle, strict=True):
            at, half = middle - aside * ahead * scale, radii * np.sqrt(aside * aside + clear) * scale
            half[clear == 0] = np.inf  # It reaches behind the camera.
            yield np.maximum(at - half, 0), np.minimum(at + half, 2 * middle)

    def rays(self, columns: Array, rows: Array) -> tuple[Array, Array, Array]:
        left, up = self._middle[0] - columns.astype(np.float32), self._middle[1] - rows.astype(np.float32)
        shortening = 1 / np.sqrt(left * left + (up * up + self._focal**2))
        return self._focal * shortening, left * shortening, up * shortening


class _Panoramic:
    def __init__(self, camera: Camera) -> None:
        self._width, self._height = camera.width, camera.height
        self._round, self._up = (
            np.stack([np.cos(angles), np.sin(angles)])
            for angles in (longitudes(camera.width), latitudes(camera.height))
        )

    def may_show(self, _: Array, radii: Array) -> Array:
        return radii > 0

    def spans(self, centres: Array, radii: Array, distances: Array) -> Iterator[Span]:
        """Columns may lie past the seam."""
        columns, rows = panorama_pixels(centres.T, self._width)
        from_axis = np.sqrt(centres[0] ** 2 + centres[1] ** 2)
        half = np.arcsin(radii / np.maximum(from_axis, radii)) * (self._width / (2 * np.pi))
        half[from_axis <= radii] = self._width / 2  # It covers a pole.
        yield columns - half, columns + half
        rows = (rows + 0.5) * (2 * self._height / self._width) - 0.5
        half = np.arcsin(radii / np.maximum(distances, radii)) * (self._height / np.pi)
        yield np.maximum(rows - half, 0), np.minimum(rows + half, self._height - 1)

    def rays(self, columns: Array, rows: Array) -> tuple[Array, Array, Array]:
        (ahead, left), (level, up) = self._round.take(columns, 1), self._up.take(rows, 1)
        return level * ahead, level * left, up


class Canvas:
    """Any thread may draw on it, and the order does not matter."""

    def __init__(self, camera: Camera) -> None:
        self._camera, self._lock = camera, threading.Lock()
        self._lens = _Panoramic(camera) if camera.fov is None else _Pinhole(camera, camera.fov)
        # Each holds the bits of a hit's distance above what was hit, so that the least is the nearest.
        self._colours, self._depths = np.full((2, camera.height * camera.width), _NOTHING, np.uint64)

    def draw(self, cloud: PointCloud) -> None:
        camera = self._camera
        axes, eye = rotation(camera.yaw, camera.pitch).T, np.array(camera.position, np.float32)[:, None]
        for first in range(0, len(cloud), AT_ONCE):
            tile = slice(first, first + AT_ONCE)
            centres, radii = axes @ np.subtract(cloud.positions[tile].T, eye, order="C"), cloud.radii[tile]
            if len(shown := np.flatnonzero(self._lens.may_show(centres, radii))):
                self._draw_balls(centres.take(shown, 1), radii.take(shown), cloud.colours[tile], shown)

    def _draw_balls(self, centres: Array, radii: Array, colours: Array, colour_rows: Array) -> None:
        distances = np.sqrt(np.einsum("in,in->n", centres, centres))
        (left, wide), (top, high) = (
            (first := np.ceil(least), np.floor(most) + 1 - first)
            for least, most in self._lens.spans(centres, radii, distances)
        )
        balls = np.flatnonzero((wide > 0) & (high > 0) & (distances > radii + NEAREST))
        across, down = (_SIDE_FOR.take(side.take(balls).astype(np.int32)) for side in (wide, high))
        shapes = across * np.uint16(len(_SIDES)) + down
        balls = balls.take(np.argsort(shapes, kind="stable"))
        distances, left, top = (each.take(balls) for each in (distances, left, top))
        toward, sines = centres.take(balls, 1) / distances, radii.take(balls) / distances
        packed = np.zeros((len(balls), 4), np.uint8)
        packed[:, :3] = colours.take(colour_rows.take(balls), 0)
        fields = (
            left.astype(np.int32),
            top.astype(np.int32),
            toward,
            sines,
            distances,
            packed.view("<u4")[:, 0],
        )
        counts, end = np.bincount(shapes), 0
        for shape in np.flatnonzero(counts).tolist():
            start, end = end, end + int(counts[shape])
            sides = _SIDES[list(divmod(shape, len(_SIDES)))].tolist()
            for first in range(start, end, step := AT_ONCE // (sides[0] * sides[1]) + 1):
                self._draw_boxes(sides, *(field[..., first : min(first + step, end)] for field in fields))

    def _draw_boxes(
        self,
        sides: list[int],
        left: Array,
        top: Array,
        toward: Array,
        sines: Array,
        depths: Array,
        rgb: Array,
    ) -> None:
        """Try every ray in each ball's box. `sines` are those of the balls' angular radii."""
        width, height = self._camera.width, self._camera.height
        columns = (left + np.arange(min(sides[0], width), dtype=np.int32)[:, None]) % width
        rows = np.minimum(top + np.arange(min(sides[1], height), dtype=np.int32)[:, None, None], height - 1)
        # The chord between two directions keeps its precision where their cosine would not.
        x, y, z = (ray - axis for ray, axis in zip(self._lens.rays(columns, rows), toward, strict=True))
        half_chords = ((x * x + y * y + z * z) / 2).ravel()
        hits = np.flatnonzero(half_chords.reshape(-1, len(top)) < sines**2 / (1 + np.sqrt(1 - sines**2)))
        ball, versines = hits % len(top), half_chords.take(hits)
        inside = np.sqrt(np.maximum((sines**2).take(ball) - versines * (2 - versines), 0))
        reached = (depths.take(ball) * (1 - versines - inside)).view(np.uint32).astype(
            np.uint64
        ) << np.uint64(32)
        pixels = (rows * width + columns).take(hits).astype(np.intp)
        keys = reached | rgb.take(ball), reached | depths.view(np.uint32).take(ball)
        with self._lock:
            np.minimum.at(self._colours, pixels, keys[0])
            np.minimum.at(self._depths, pixels, keys[1])

    def view(self) -> View:
        """Return what has been drawn. Depth is the distance to each ball's centre."""
        size = self._camera.height, self._camera.width
        mask = self._colours != _NOTHING
        colour, depth = (plane.astype("<u4") * mask for plane in (self._colours, self._depths))
        rgb = np.ascontiguousarray(colour.view(np.uint8).reshape(*size, 4)[..., :3])
        return View(rgb, depth.view("<f4").reshape(size), mask.reshape(size))
