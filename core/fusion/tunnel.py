"""The paper's opening (section 3.1): cut a cone out of a sphere and unroll what is left onto a cylinder."""

from collections.abc import Sequence

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import latitudes, lengths, panorama_rays
from ..panorama.sky import sky_share
from ..types import Array, Layer, Sheet
from .cells import distance_to_line

KEPT = 1 / 3  # Of the way to a neighbour. The last third between two spheres is the gap.
RADII_APART = np.pi / 2  # The paper's spacing, at which that third is 30° and a 120° cone is cut away.
WIDEST, TALLEST = 1.0, 2.25  # Spacings from the station. Much higher than wide, so that trunks do not arch.
NARROWEST = 2.5  # m from the axis
CLEARANCE = 2.0  # m around the eye line where a turn may leave no wall.
SMOOTHING = 2.5  # Degrees. The wall has nothing behind it, so it must not tear.
LEAFY = (0.01, 0.2)  # Share of sky nearby; overhead, of the whole panorama.
OVERHEAD = (np.radians(25), np.radians(65))
EYE_LEVEL = np.radians(5)
SUNK = 1.3  # The wall goes on under the ground, to this multiple of the ground's depth.
_WIDTH = 512
_RIM_ANGLES = 720


def wall_depth(depth: Array, sky: Array, ground_inverse: Array, spacing: float) -> Array:
    """The depth of a smooth enclosure through everything that is not ground or sky."""
    degree, latitude = _WIDTH / 360, latitudes(_WIDTH // 2)[:, None]
    inverse, sky = wrapped.resize(1 / depth, _WIDTH), wrapped.resize(sky, _WIDTH)
    standing = ~sky & (wrapped.resize(ground_inverse, _WIDTH) < 0.7 * inverse)
    # The network sees a canopy as a low ceiling. Where sky shows through, it is high.
    overhead = sky_share(sky) * wrapped.smoothstep(latitude, *OVERHEAD)
    leafy = wrapped.smoothstep(np.maximum(wrapped.blur(sky, 7 * degree), overhead), *LEAFY)
    inverse = wrapped.spread(inverse, standing) * (1 - leafy)
    # It also blends what stands into the ground, bending every trunk. Below eye level, drop straight.
    at_eye_level = inverse[np.abs(latitude[:, 0] - EYE_LEVEL) < EYE_LEVEL].mean(axis=0)
    upright = wrapped.smoothstep(latitude, 4 * EYE_LEVEL, 0)
    inverse = wrapped.blur(
        inverse + upright * (at_eye_level * np.cos(latitude) - inverse), SMOOTHING * degree
    )
    limit = (np.cos(latitude) / (WIDEST * spacing)) ** 4 + (np.sin(latitude) / (TALLEST * spacing)) ** 4
    inverse = (np.minimum(inverse, 1 / NARROWEST) ** 4 + limit) ** 0.25
    return wrapped.resize(1 / inverse, depth.shape[1]).astype(np.float32)


def above_ground(wall: Array, ground_inverse: Array) -> Array:
    return wall * ground_inverse < SUNK


def split(rays: Array, axis: Array) -> tuple[Array, Array]:
    """The angle of unit vectors past the equator toward a unit axis, and their unit direction around it."""
    along = np.clip(rays @ axis, -1, 1)
    around = rays - along[..., None] * axis
    return np.arcsin(along), around / np.maximum(lengths(around), 1e-6)[..., None]


def _unrolling(depth: Array, spacing: float) -> Array:
    """Metres along the axis for each radian past the equator.

    The paper has one rate, its unit radius. In metres that would squeeze everything farther, so far walls
    unroll at their own distance, smoothed so that they do not fold.
    """
    return np.maximum(wrapped.blur(depth, 12 * wrapped.per_degree(depth)), np.float32(spacing / RADII_APART))


def open_toward(depth: Array, neighbours: Sequence[Array]) -> tuple[Array, Array]:
    """(H, W, 3) positions of a sphere opened toward each vector to a neighbour, and which are kept.

    On the hemisphere that faces a neighbour, depth becomes the radius of a cylinder and the angle past the
    equator becomes distance along its axis.
    """
    rays = panorama_rays(depth.shape[1])
    closed = rays * depth[..., None]
    positions, kept = closed.copy(), np.ones(depth.shape, bool)
    for vector in neighbours:
        spacing = float(lengths(vector))
        axis = (vector / spacing).astype(np.float32)
        angle, around = split(rays, axis)
        along = angle * _unrolling(depth, spacing)
        positions += (around * depth[..., None] + along[..., None] * axis - closed) * (angle > 0)[..., None]
        kept &= along <= KEPT * spacing
    return positions, kept


def _direction(angle: Array, around: Array, axis: Array) -> Array:
    return (np.cos(angle)[..., None] * around + np.sin(angle)[..., None] * axis).astype(np.float32)


def _rim(depth: Array, vector: Array, around: Array) -> tuple[Array, Array]:
    """The angle and the radius at which an opened sphere ends, in directions `around` its axis."""
    spacing = float(lengths(vector))
    axis = vector / spacing
    side = np.cross((0, 0, 1), axis) / np.hypot(*axis[:2])
    frame = np.stack([side, np.cross(axis, side)]).astype(np.float32)
    rolls = np.linspace(-np.pi, np.pi, _RIM_ANGLES)
    ring = np.stack([np.cos(rolls), np.sin(rolls)], axis=1) @ frame
    angles = np.linspace(0, KEPT * RADII_APART, 301)[:, None]
    along = angles * wrapped.sample(_unrolling(depth, spacing), _direction(angles, ring, axis))
    angle = angles[(along >= KEPT * spacing * 0.9999).argmax(axis=0), 0]
    roll = np.arctan2(around @ frame[1], around @ frame[0])
    radius = wrapped.sample(depth, _direction(angle, ring, axis))
    return np.interp(roll, rolls, angle).astype(np.float32), np.interp(roll, rolls, radius).astype(np.float32)


def gap_guess(first: Array, second: Array, chord: Array) -> tuple[Array, Array, Array, Array]:
    """Carry two walls, given as depth panoramas, on across the gap between them, as seen from its middle.

    Returns for each pixel: the depth; the way through the gap, 0 to 1; and the directions in which the
    first and the second sphere photographed that place, inside the cones that the opening cut away.
    """
    axis = (chord / lengths(chord)).astype(np.float32)
    tilt, around = split(panorama_rays(first.shape[1]), axis)
    tilt = np.clip(tilt, -1.5, 1.5)
    (first_angle, first_radius), (second_angle, second_radius) = (
        _rim(first, chord, around),
        _rim(second, -chord, around),
    )
    half_gap = (0.5 - KEPT) * float(lengths(chord))
    start, end = np.arctan(-half_gap / first_radius), np.arctan(half_gap / second_radius)
    share = (tilt - start) / (end - start)
    radius = first_radius + (second_radius - first_radius) * np.clip(share, 0, 1)
    onward, back = (1 + np.clip(way, -0.5, 1.5) * (1 / KEPT - 2) for way in (share, 1 - share))
    directions = (
        _direction(first_angle * onward, around, axis),
        _direction(second_angle * back, around, -axis),
    )
    return radius / np.cos(tilt), share, *directions


def wall_sheet(positions: Array, colour: Array, mask: Array, line: Array) -> list[Sheet]:
    """A panorama's grid as a sheet that closes at the seam, cropped to the rows that it uses."""
    mask = mask.copy()
    mask[mask] = distance_to_line(positions[mask], line) > CLEARANCE
    rows = np.flatnonzero(mask.any(axis=1))
    if len(rows) < 2:
        return []
    crop = np.ix_(np.arange(rows[0], rows[-1] + 1), np.arange(mask.shape[1] + 1) % mask.shape[1])
    return [Sheet("wall", Layer.BACKGROUND, positions[crop].astype(np.float32), colour[crop], mask[crop])]
