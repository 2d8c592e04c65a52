"""Fine detail for surfaces that a station saw from afar or at a slant, borrowed from its own panorama.

Both kinds are laid on in small blocks of space, without distortion, and so are the same in every view. The
first is the panorama's detail round the place where the block is seen: grass gets the grain of grass, and
water that of water. The second is the well-seen ground round the station, at its true size and direction.
"""

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.projection import lengths, panorama_pixels
from ..types import Array, View

DETAIL = 2.5  # Panorama pixels. What a blur of this size removes is grain.
STRONGEST = 0.5  # Of the brightness. More is an object's outline.
BLOCK = np.radians(5)  # Of the panorama, for each block.
DISTANCE = 3.4  # m. Grain has the size that it has on a surface this far from the station.
FADE = (9.0, 5.0)  # m from the camera. Farther off, grain is finer than a view's pixels.
TILE = 0.5  # m. The side of a block of ground.
TILES = 64  # Along each side of the land that gets them.
WELL_SEEN = (0.5, 1.2)  # Camera heights from the nadir: sharp, and clear of the tripod's retouched spot.
GROUND_DETAIL = 0.07  # m
SOURCES = 128
CHANCE = 12.0  # Levels by which a source may match worse than the best one, lest that repeat.
OFF_THE_GROUND = (0.9, 0.4)  # m
_HASH = np.array([[0.7549, 0.3819], [0.5698, 0.8192], [0.4142, 0.6710]], np.float32)  # No two keep step.


def _detail_of(grey: Array, broad: Array) -> Array:
    return STRONGEST * np.tanh((grey - broad) / (broad + 12) / STRONGEST)


class _Ground:
    """Each tile of the land shows the well-seen ground that is most like it in colour."""

    def __init__(self, view: View) -> None:
        width, rng = view.mask.shape[1], np.random.default_rng(0)
        self._height = height = max(float(np.median(view.depth[-width // 32 :])), 0.5)
        self._texel, reach = 1.3 * height * 2 * np.pi / width, WELL_SEEN[1] * height + TILE

        def below(picture: Array, axis: Array) -> Array:
            x, y = np.meshgrid(axis.astype(np.float32), axis.astype(np.float32))
            return wrapped.sample(picture, np.dstack([x, y, np.full_like(x, -height)])).astype(np.float32)

        ground = below(view.colour, np.arange(-reach, reach, self._texel))
        grey = ground.mean(axis=2)
        self._detail = _detail_of(grey, cv2.GaussianBlur(grey, (0, 0), GROUND_DETAIL / self._texel))
        picks = height * rng.uniform(*WELL_SEEN, SOURCES) * np.exp(2j * np.pi * rng.random(SOURCES))
        picks = ((np.array([picks.real, picks.imag]) + reach) / self._texel).astype(np.float32)
        offered = wrapped.remap(cv2.blur(ground, (max(round(TILE / self._texel), 1),) * 2), *picks)
        wanted = below(wrapped.resize(view.colour, 256), TILE * (np.arange(TILES) - TILES // 2))
        costs = lengths(wanted[:, :, None] - offered) + CHANCE * rng.random((TILES, TILES, SOURCES))
        self._sources = picks[:, costs.argmin(axis=2).ravel()]

    def at(self, vectors: Array) -> Array:
        x, y = vectors[:, 0] / np.float32(TILE), vectors[:, 1] / np.float32(TILE)
        across, down = np.rint(x + 0.2 * np.sin(5 * y + x)), np.rint(y + 0.2 * np.sin(5 * x + y))
        column, row = ((place.astype(np.int32) + TILES // 2) % TILES for place in (across, down))
        column, row = self._sources.take(row * TILES + column, axis=1)
        scale = np.float32(TILE / self._texel)
        detail = wrapped.remap(self._detail, column + scale * (x - across), row + scale * (y - down))
        return detail * wrapped.smoothstep(np.abs(vectors[:, 2] + self._height), *OFF_THE_GROUND)


class Grain:
    def __init__(self, view: View, station: Array) -> None:
        grey = cv2.transform(view.colour.astype(np.float32), np.full((1, 3), 1 / 3))
        self._detail = _detail_of(grey, wrapped.blur(grey, DETAIL))
        self._ground, self._station = _Ground(view), station

    def at(self, points: Array, depth: Array) -> Array:
        """(..., 2), for (..., 3) points that a camera sees at this depth; 0 for the backdrop."""
        grain, near = np.zeros((2, depth.size), np.float32), np.flatnonzero((depth > 0) & (depth < FADE[0]))
        vectors = points.reshape(-1, 3).take(near, axis=0) - self._station
        fade = wrapped.smoothstep(depth.take(near), *FADE)
        grain[0, near], grain[1, near] = fade * self._detail_at(vectors), fade * self._ground.at(vectors)
        return grain.T.reshape(*depth.shape, 2)

    def _detail_at(self, vectors: Array) -> Array:
        width = self._detail.shape[1]
        blocks = vectors / np.float32(BLOCK * DISTANCE)
        # Wavy borders are harder to see than a grid.
        centres = np.rint(blocks + 0.2 * np.sin(5 * blocks[:, [1, 0, 0]] + 3 * blocks[:, [2, 2, 1]]))
        x, y, z = (blocks - centres).T
        outward = centres[:, :2] / np.maximum(lengths(centres[:, :2]), 1e-6)[:, None]
        # Blocks behind one another are seen in nearly one place, so each is shifted, lest they repeat.
        shift = centres @ _HASH
        shift -= np.rint(shift)
        column, row = panorama_pixels(centres, width)
        pixels = BLOCK * width / (2 * np.pi)
        column = column + pixels * (2 * shift[:, 0] + x * outward[:, 1] - y * outward[:, 0])
        row = row + pixels * (shift[:, 1] - z - x * outward[:, 0] - y * outward[:, 1])
        return wrapped.remap(self._detail, column % width, row, cv2.INTER_LINEAR)
