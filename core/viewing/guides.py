"""A photograph's guide says what it may be projected on. Blender makes them too, so this uses only NumPy.

It is a small panorama of bytes, in the photograph's axes: the level of the nearest surface round each pixel,
and how far the pixel may be used.
"""

import math
from collections.abc import Callable

import numpy as np

from ..geometry.colour import to_bytes
from ..geometry.projection import lengths, pixel_indices
from ..types import Array
from .options import OPTIONS

LEVEL = math.log(OPTIONS.depths[1] / OPTIONS.depths[0]) / 255  # In log depth.


def level_of(depth: Array) -> Array:
    return np.log(depth / OPTIONS.depths[0]) / LEVEL


def depth_of(level: Array) -> Array:
    return OPTIONS.depths[0] * np.exp(level * np.float32(LEVEL))


def picked(panorama: Array, width: int) -> Array:
    """Give a panorama of any size this width, by taking the nearest pixels."""
    rows, columns = (
        ((np.arange(wanted) + 0.5) * size / wanted).astype(int)
        for wanted, size in zip((width // 2, width), panorama.shape, strict=False)
    )
    return panorama[rows][:, columns]


def shrunk(plane: Array, extreme: np.ufunc, width: int = OPTIONS.width) -> Array:
    """Bring a panorama to a width. Each pixel takes the extreme of those that it covers."""
    times = -(-plane.shape[1] // width)
    plane = picked(plane, times * width)
    return extreme.reduce([plane[row::times, column::times] for row, column in np.ndindex(times, times)])


def _around(plane: Array, reduce: Callable[..., Array], reach: int) -> Array:
    """Reduce the square that goes `reach` pixels to each side."""
    shifts, rows = range(-reach, reach + 1), np.arange(len(plane))
    plane = reduce([np.roll(plane, shift, axis=1) for shift in shifts], axis=0)
    return reduce([plane.take(rows + shift, axis=0, mode="clip") for shift in shifts], axis=0)


def widened(mask: Array, reach: int) -> Array:
    return _around(mask, np.max, reach)


def bounds_of(depth: Array) -> tuple[Array, Array]:
    """Return the nearest and the farthest surface round each pixel of a guide, for a depth of any size."""
    depth = np.clip(np.nan_to_num(depth, nan=OPTIONS.depths[1]), *OPTIONS.depths)
    return _around(shrunk(depth, np.minimum), np.min, 1), _around(shrunk(depth, np.maximum), np.max, 1)


def showing(farthest: Array, vectors: Array, radii: Array) -> Array:
    """Mark the pixels of a guide that show any of some balls, or that look through one."""
    distance, marked = np.maximum(lengths(vectors), 1e-3), np.zeros(farthest.shape, bool)
    is_seen = distance - radii < OPTIONS.behind * farthest.ravel()[pixel_indices(vectors, OPTIONS.width)]
    # A large ball marks a pixel of a coarser panorama.
    halvings = np.log2(np.clip(radii / distance * OPTIONS.width / np.pi, 1, OPTIONS.width / 8)).astype(int)
    for halving in np.unique(halvings[is_seen]).tolist():
        width = OPTIONS.width >> halving
        coarse = np.zeros((width // 2, width), bool)
        coarse.ravel()[pixel_indices(vectors[is_seen & (halvings == halving)], width)] = True
        marked |= picked(widened(coarse, 1), OPTIONS.width)
    return marked


def guide_of(nearest: Array, barred: Array) -> Array:
    """Nothing is left of a `barred` pixel, however the guide is interpolated."""
    usable = ~widened(barred, OPTIONS.margin + 1)
    usable = _around(usable.astype(np.float32), np.mean, OPTIONS.margin)
    return to_bytes(np.dstack([level_of(nearest), 255 * usable]))
