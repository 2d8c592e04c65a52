"""Paint over what a panorama lacks or should not show: the ground from above, the rest where it stands."""

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.patch_fill import fill_with_patches
from ...geometry.projection import latitudes, longitudes
from ...types import Array
from .quilting import GRID, quilt

GROUND_REACH = 2.4  # Eye heights from the nadir, which is 67°. Further out the ground is seen from the side.
FINEST_PLAN = 16 * GRID  # Pixels. The ground that is copied is seen from further off, and holds no more.
FINEST_ROWS = 4096  # Pixels round the panorama, for wide holes.
RISE_COST = 1.5  # What stands behind a person is what stands beside them.


def _radii(height: int) -> Array:
    """Of each row, where it meets level ground: eye heights from the nadir."""
    latitude = latitudes(height)
    return np.cos(latitude) / np.maximum(-np.sin(latitude), 1e-6)


def _fill_ground(colour: Array, hole: Array) -> Array:
    """In a plan of the ground, where paving is straight and grass is the same size everywhere."""
    width = colour.shape[1]
    rows, columns = np.nonzero(hole)
    radius, longitude = _radii(len(hole))[rows], longitudes(width)[columns]
    extent = 1.5 * float(radius.max()) + 0.5  # A ring round the hole that is several patches wide.
    size = min(GRID * int(np.ceil(extent * width / np.pi / GRID)), FINEST_PLAN)
    steps = extent * ((2 * np.arange(size, dtype=np.float32) + 1) / size - 1)
    rays = np.dstack([*np.meshgrid(steps, steps), np.full((size, size), -1, np.float32)])
    plan = quilt(wrapped.sample(colour, rays, cv2.INTER_CUBIC), wrapped.sample(hole, rays))
    across, down = ((radius * way(longitude) / extent + 1) * size / 2 - 0.5 for way in (np.cos, np.sin))
    filled = colour.copy()
    filled[hole] = wrapped.remap(plan, across, down, cv2.INTER_CUBIC)
    return filled


def _fill_rows(colour: Array, hole: Array) -> Array:
    width = min(colour.shape[1], FINEST_ROWS)
    touched = wrapped.resize(hole * np.uint8(255), width) > 0
    filled = fill_with_patches(wrapped.resize(colour, width), touched, seed=0)
    return np.where(hole[..., None], wrapped.resize(filled, colour.shape[1]), colour)


def fill_missing(colour: Array, hole: Array) -> Array:
    """Pixels outside the hole come back unchanged."""
    below = hole & (_radii(len(hole)) < GROUND_REACH)[:, None]
    if (hole & ~below).any():
        colour = _fill_rows(colour, hole)
    return _fill_ground(colour, below) if below.any() else colour


def paint_out(colour: Array, things: Array) -> Array:
    """Each thing of the mask is covered with what lies beside it. Other pixels come back unchanged."""
    height, width = things.shape
    colour, left = colour.copy(), things.copy()
    groups, count = wrapped.label(things)
    rows, columns = np.nonzero(things)
    numbers = groups[rows, columns]
    for number in range(1, count + 1):
        down, across = rows[numbers == number], columns[numbers == number]
        across = (across - across[0] + width // 2) % width + across[0] - width // 2  # Whole across the seam.
        side = max(2 * int(max(np.ptp(down), np.ptp(across))), width // 40)
        top, start = ((int(axis.min() + axis.max()) - side) // 2 for axis in (down, across))
        crop = np.ix_(np.arange(top, top + side).clip(0, height - 1), np.arange(start, start + side) % width)
        size = min(GRID * -(-side // GRID), FINEST_PLAN)
        hole = cv2.resize(left[crop] * np.uint8(255), (size, size)) > 0
        filled = quilt(cv2.resize(colour[crop], (size, size), interpolation=cv2.INTER_CUBIC), hole, RISE_COST)
        colour[down, across % width] = cv2.resize(filled, (side, side))[down - top, across - start]
        left[down, across % width] = False
    return colour
