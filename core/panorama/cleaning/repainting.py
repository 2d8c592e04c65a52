"""Paint over what a panorama lacks or should not show: the ground from above, the rest where it stands."""

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.patch_fill import fill_with_patches
from ...geometry.projection import latitudes, longitudes
from ...types import Array
from .quilting import OPTIONS, quilt


def _radii(height: int) -> Array:
    """Return where each row meets level ground, in eye heights from the nadir."""
    latitude = latitudes(height)
    return np.cos(latitude) / np.maximum(-np.sin(latitude), 1e-6)


def _fill_ground(colour: Array, hole: Array, unfit: Array) -> Array:
    """Fill in a plan of the ground, where paving is straight and grass is the same size everywhere.

    Nothing is copied from `unfit`, which includes the hole.
    """
    width = colour.shape[1]
    rows, columns = np.nonzero(hole)
    radius, longitude = _radii(len(hole))[rows], longitudes(width)[columns]
    extent = 1.5 * float(radius.max()) + 0.5  # A ring round the hole that is several patches wide.
    size = min(OPTIONS.grid * int(np.ceil(extent * width / np.pi / OPTIONS.grid)), OPTIONS.finest_plan)
    steps = extent * ((2 * np.arange(size, dtype=np.float32) + 1) / size - 1)
    rays = np.dstack([*np.meshgrid(steps, steps), np.full((size, size), -1, np.float32)])
    plan = quilt(wrapped.sample(colour, rays, cv2.INTER_CUBIC), wrapped.sample(unfit, rays))
    across, down = ((radius * way(longitude) / extent + 1) * size / 2 - 0.5 for way in (np.cos, np.sin))
    filled = colour.copy()
    filled[hole] = wrapped.remap(plan, across, down, cv2.INTER_CUBIC)
    return filled


def _fill_rows(colour: Array, hole: Array) -> Array:
    width = min(colour.shape[1], OPTIONS.finest_rows)
    touched = wrapped.resize(hole * np.uint8(255), width) > 0
    filled = fill_with_patches(wrapped.resize(colour, width), touched, seed=0)
    return np.where(hole[..., None], wrapped.resize(filled, colour.shape[1]), colour)


def fill_missing(colour: Array, hole: Array) -> Array:
    """Pixels outside the hole come back unchanged."""
    below = hole & (_radii(len(hole)) < OPTIONS.ground_reach)[:, None]
    if (hole & ~below).any():
        colour = _fill_rows(colour, hole)
    return _fill_ground(colour, below, below) if below.any() else colour


def paint_out(colour: Array, things: Array) -> Array:
    """Each thing of the mask is covered with what lies beside it. Other pixels come back unchanged."""
    height, width = things.shape
    steep = things & (_radii(height) < OPTIONS.steep)[:, None]
    colour, left = _fill_ground(colour, steep, things) if steep.any() else colour.copy(), things & ~steep
    groups, count = wrapped.label(left)
    rows, columns = np.nonzero(left)
    numbers = groups[rows, columns]
    sizes = np.bincount(numbers, minlength=count + 1)
    least_side = min(OPTIONS.grid, int(OPTIONS.widest_crop * width))
    for number in np.argsort(-sizes[1:], kind="stable") + 1:
        down, across = rows[numbers == number], columns[numbers == number]
        if not left[down[0], across[0]]:
            continue
        across = (across - across[0] + width // 2) % width + across[0] - width // 2  # Whole across the seam.
        side = max(2 * int(max(np.ptp(down), np.ptp(across))), least_side)
        top, start = ((int(axis.min() + axis.max()) - side) // 2 for axis in (down, across))
        crop = np.ix_(np.arange(top, top + side).clip(0, height - 1), np.arange(start, start + side) % width)
        size = min(OPTIONS.grid * -(-side // OPTIONS.grid), OPTIONS.finest_plan)
        hole = cv2.resize(left[crop] * np.uint8(255), (size, size)) > 0
        around = cv2.resize(colour[crop], (size, size), interpolation=cv2.INTER_CUBIC)
        filled = quilt(around, hole, OPTIONS.rise_cost)
        # Other things that lie well inside the crop have been painted with it.
        places = np.stack([rows - top, (columns - start + (width - side) // 2) % width - (width - side) // 2])
        outside = (np.abs(places - side / 2) > side * (0.5 - (OPTIONS.reach + 1) / OPTIONS.grid)).any(axis=0)
        whole = np.bincount(numbers, outside, count + 1) == 0
        painted = (whole[numbers] | (numbers == number)) & left[rows, columns]
        colour[rows[painted], columns[painted]] = cv2.resize(filled, (side, side))[*places[:, painted]]
        left[rows[painted], columns[painted]] = False
    return colour
