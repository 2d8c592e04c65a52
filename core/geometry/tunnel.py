"""The paper's opening (section 3.1): cut a cone out of a sphere and unroll what is left onto a cylinder."""

from collections.abc import Sequence

import numpy as np

from ..types import Array, Layer, Sheet
from . import wrapped
from .cells import distance_to_line
from .projection import lengths, panorama_rays

KEPT_ANGLE = np.radians(30)  # Past the equator toward a neighbour; the 120° cone beyond is removed.
RADII_APART = np.pi / 2  # The distance between stations, in metres of unrolling for each radian.
WIDEST = 1.15  # Spacings from the axis. A farther wall would be squeezed into shards.
NARROWEST = 2.5  # m from the axis
CLEARANCE = 2.0  # m around the eye line where a turn may leave no wall.
SMOOTHING = 2.5  # Degrees. The wall has nothing behind it, so it must not tear.
SUNK = 1.3  # The wall goes on under the ground, to this multiple of the ground's depth.
_WIDTH = 512


def wall_depth(depth: Array, sky: Array, ground_inverse: Array, spacing: float) -> Array:
    """The depth of a smooth enclosure through everything that is not ground or sky."""
    inverse = wrapped.resize(1 / depth, _WIDTH)
    standing = ~wrapped.resize(sky, _WIDTH) & (wrapped.resize(ground_inverse, _WIDTH) < 0.7 * inverse)
    inverse = wrapped.blur(wrapped.spread(inverse, standing), SMOOTHING * _WIDTH / 360)
    inverse = np.cbrt(np.minimum(inverse, 1 / NARROWEST) ** 3 + (WIDEST * spacing) ** -3)
    return wrapped.resize(1 / inverse, depth.shape[1]).astype(np.float32)


def above_ground(wall: Array, ground_inverse: Array) -> Array:
    return wall * ground_inverse < SUNK


def split(rays: Array, axis: Array) -> tuple[Array, Array]:
    """The angle of unit vectors past the equator toward a unit axis, and their unit direction around it."""
    along = np.clip(rays @ axis, -1, 1)
    around = rays - along[..., None] * axis
    return np.arcsin(along), around / np.maximum(lengths(around), 1e-6)[..., None]


def open_toward(depth: Array, neighbours: Sequence[Array]) -> tuple[Array, Array]:
    """(H, W, 3) positions of a sphere opened toward each vector to a neighbour, and which are kept.

    On the hemisphere that faces a neighbour, depth becomes the radius of a cylinder and the angle past the
    equator becomes distance along its axis.
    """
    rays = panorama_rays(depth.shape[1])
    closed = rays * depth[..., None]
    positions, kept = closed.copy(), np.ones(depth.shape, bool)
    for vector in neighbours:
        vector = vector.astype(np.float32)
        angle, around = split(rays, vector / lengths(vector))
        unrolled = around * depth[..., None] + angle[..., None] * (vector / np.float32(RADII_APART))
        positions += (unrolled - closed) * (angle > 0)[..., None]
        kept &= angle <= KEPT_ANGLE
    return positions, kept


def gap_guess(first: Array, second: Array, chord: Array) -> tuple[Array, Array, Array, Array]:
    """Carry two walls, given as depth panoramas, on across the gap between them, as seen from its middle.

    Returns for each pixel: the depth; the way through the gap, 0 to 1; and the directions in which the
    first and the second sphere photographed that place, inside the cones that the opening cut away.
    """
    chord = chord.astype(np.float32)
    axis, per_radian = chord / lengths(chord), float(lengths(chord)) / RADII_APART
    tilt, around = split(panorama_rays(first.shape[1]), axis)
    tilt = np.clip(tilt, -1.5, 1.5)

    def direction(angle: Array, side: int) -> Array:
        return (np.cos(angle)[..., None] * around + np.sin(angle)[..., None] * (side * axis)).astype(
            np.float32
        )

    rims = [
        wrapped.sample(wall, direction(np.array(KEPT_ANGLE), side))
        for wall, side in ((first, 1), (second, -1))
    ]
    half_gap = float(RADII_APART / 2 - KEPT_ANGLE) * per_radian
    start, end = np.arctan(-half_gap / rims[0]), np.arctan(half_gap / rims[1])
    share = (tilt - start) / (end - start)
    radius = rims[0] + (rims[1] - rims[0]) * np.clip(share, 0, 1)
    turned = np.clip(share, -0.5, 1.5) * (2 * half_gap / per_radian)
    far_rim = KEPT_ANGLE + 2 * half_gap / per_radian
    return radius / np.cos(tilt), share, direction(KEPT_ANGLE + turned, 1), direction(far_rim - turned, -1)


def wall_sheet(positions: Array, colour: Array, mask: Array, line: Array) -> list[Sheet]:
    """A panorama's grid as a sheet that closes at the seam, cropped to the rows that it uses."""
    mask = mask.copy()
    mask[mask] = distance_to_line(positions[mask], line) > CLEARANCE
    rows = np.flatnonzero(mask.any(axis=1))
    if len(rows) < 2:
        return []
    crop = np.ix_(np.arange(rows[0], rows[-1] + 1), np.arange(mask.shape[1] + 1) % mask.shape[1])
    return [Sheet("wall", Layer.BACKGROUND, positions[crop].astype(np.float32), colour[crop], mask[crop])]
