"""What an estimate of depth says each pixel is: ground, something upright, a ceiling."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes, longitudes
from ...types import Array
from .options import OPTIONS


@dataclass(frozen=True)
class Surfaces:
    """Each is a panorama `OPTIONS.width` across. The kinds are beliefs from 0 to 1."""

    inverse: Array
    bearing: Array  # Radians: the longitude toward which an upright surface is nearest.
    ground: Array
    upright: Array
    stem: Array  # Narrow, before its surroundings, and unbroken upward: a trunk or a pole, however bent.
    overhang: Array  # Leans toward the camera under open sky.
    ceiling: Array
    in_a_room: bool


def bell(value: Array, width: float | Array) -> Array:
    return np.exp(-np.minimum(np.square(value / width), 50))


def is_room(at_eye_level: Array, sky: Array) -> bool:
    """Tell from inverse depths round the horizon whether the place is closed, and its walls near."""
    return not sky.any() and bool(np.median(at_eye_level) > 1 / OPTIONS.largest_room)


def shrunk(picture: Array) -> Array:
    """Shrink to `OPTIONS.width` by picking pixels, so that no edge is blurred."""
    size = (OPTIONS.width, OPTIONS.width // 2)
    return cv2.resize(picture.astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT)


def behind_stems(nearness: Array) -> Array:
    """Remove from rows of a panorama what is narrower than a stem and stands out."""
    reach = round(OPTIONS.stem_width * wrapped.per_degree(nearness) / 2)
    return wrapped.morphology(nearness, cv2.MORPH_OPEN, (1, 2 * reach + 1))


def _stems(nearness: Array) -> Array:
    stands_out = nearness > OPTIONS.stands_out * behind_stems(nearness) + OPTIONS.softening
    return stands_out & (np.abs(np.gradient(nearness, axis=0)) < 0.04 * nearness)


def find_surfaces(inverse: Array, sky: Array, eye_height: float) -> Surfaces:
    """Classify inverse depth that is not negative."""
    some_land = wrapped.resize(sky.astype(np.float32), OPTIONS.width) < 0.9
    picked, mean, sky = shrunk(inverse), wrapped.resize(inverse, OPTIONS.width), shrunk(sky) > 0
    inverse = np.where(np.abs(mean - picked) < 0.1 * picked, mean, picked)
    latitude, land = latitudes(len(inverse))[:, None], wrapped.erode(~sky, 1)
    rise, off_poles = np.tan(latitude), np.abs(latitude) < OPTIONS.steepest
    # In one column, a straight surface is a line: inverse level distance = intercept + slope × rise.
    nearness = wrapped.weighted_blur(inverse / np.cos(latitude), ~sky, 0.7) + 1e-6
    slope = np.gradient(nearness, rise[:, 0], axis=0)
    lean = slope / (nearness + OPTIONS.softening)
    upright = land * off_poles * bell(lean, np.where(lean > 0, OPTIONS.lean[1], OPTIONS.lean[0]))

    fall = -slope * eye_height  # 1 on level ground, 0 on what is upright.
    lying = land * wrapped.smoothstep(fall, 0.2, 0.5) * (1 - wrapped.smoothstep(fall, 1.5, 2.5))
    above_horizon = np.digitize(latitude[:, 0], np.radians(OPTIONS.hillside)) == 1
    rising = (land * wrapped.smoothstep(fall, 0.06, 0.12))[above_horizon]
    hillside = wrapped.smoothstep(wrapped.blur(rising.mean(axis=0, keepdims=True), 6), 0.3, 0.7)
    # The network rounds the crease at a wall's foot, which then passes for ground that is too near.
    foot = wrapped.greatest_nearby(upright, OPTIONS.crease) * wrapped.smoothstep(-latitude, 0.05, 0.15)

    outdoors = np.minimum(np.cumsum(sky, axis=0) / (0.04 * len(sky)), 1)
    change = (np.roll(nearness, 2, 1) - np.roll(nearness, -2, 1)) * OPTIONS.width / (8 * np.pi)
    return Surfaces(
        inverse,
        bearing=longitudes(OPTIONS.width) + np.arctan2(change, nearness),
        ground=lying * (latitude < 0) * (1 - hillside) * (1 - foot),
        upright=upright,
        stem=_stems(inverse / np.cos(latitude)) * some_land * off_poles * (latitude > -0.1) * 1.0,
        overhang=land * outdoors * off_poles * (latitude > 0) * (lean > 0) * (lean < 3),
        ceiling=land * (1 - outdoors) * (latitude > 0.1) * bell(1 - slope * rise / nearness, 0.35),
        in_a_room=is_room(inverse[len(inverse) // 2], sky),
    )
