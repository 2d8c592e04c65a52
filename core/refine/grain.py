"""Fine detail for surfaces that a station saw from afar or at a slant, borrowed from its own panorama.

Each small block of space shows the panorama's detail round the place where that block is seen, laid on
without distortion. So grass gets the grain of grass and water that of water, the same in every view.
"""

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.projection import lengths, panorama_pixels
from ..types import Array

DETAIL = 2.5  # Panorama pixels. What a blur of this size removes is grain.
STRONGEST = 0.5  # Of the brightness. More is an object's outline.
BLOCK = np.radians(5)  # Of the panorama, for each block.
DISTANCE = 3.4  # m. Grain has the size that it has on a surface this far from the station.
FADE = (9.0, 5.0)  # m from the camera. Farther off, grain is finer than a view's pixels.
_HASH = np.array([[73_856_093, 19_349_663], [83_492_791, 49_979_687], [15_485_863, 67_867_967]])


class Grain:
    def __init__(self, panorama: Array, station: Array) -> None:
        grey = panorama.mean(axis=2, dtype=np.float32)
        broad = wrapped.blur(grey, DETAIL)
        self._detail = STRONGEST * np.tanh((grey - broad) / (broad + 12) / STRONGEST)
        self._station = station

    def at(self, points: Array, depth: Array) -> Array:
        """For (..., 3) points that a camera sees at this depth; 0 for the backdrop."""
        grain, near = np.zeros(depth.shape, np.float32), (depth > 0) & (depth < FADE[0])
        grain[near] = self._detail_at(points[near] - self._station) * wrapped.smoothstep(depth[near], *FADE)
        return grain

    def _detail_at(self, vectors: Array) -> Array:
        width = self._detail.shape[1]
        blocks = vectors / np.float32(BLOCK * DISTANCE)
        # Wavy borders are harder to see than a grid.
        centres = np.rint(blocks + 0.2 * np.sin(5 * blocks[:, [1, 0, 0]] + 3 * blocks[:, [2, 2, 1]]))
        x, y, z = (blocks - centres).T
        outward = centres[:, :2] / np.maximum(lengths(centres[:, :2]), 1e-6)[:, None]
        # Blocks behind one another are seen in nearly one place, so each is shifted, lest they repeat.
        shift = (centres.astype(np.int64) @ _HASH) ** 2 % 1009 / 1009 - 0.5
        column, row = panorama_pixels(centres, width)
        pixels = BLOCK * width / (2 * np.pi)
        column = column + pixels * (2 * shift[:, 0] + x * outward[:, 1] - y * outward[:, 0])
        row = row + pixels * (shift[:, 1] - z - x * outward[:, 0] - y * outward[:, 1])
        return wrapped.remap(self._detail, column % width, row, cv2.INTER_LINEAR)
