"""Slide a panorama's land along its rays to its true distance, and its water to one level."""

from dataclasses import replace

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.lifting import OPTIONS as LIFTING
from ...geometry.lifting import near_layer
from ...geometry.projection import latitudes, lengths, longitudes, panorama_rays
from ...types import Array, LayeredPanorama
from .options import DISTANCE_OPTIONS as OPTIONS
from .relief import RADII, fit_relief, smoothed


def _doubling(panorama: LayeredPanorama, eye_height: float) -> Array:
    """Return, for each column, the estimated metres of what is twice as far in truth.

    Level ground measures what stands on it. On a hillside or over a valley only the network's word counts,
    and that draws the distance in.
    """
    positions = panorama_rays(panorama.width) * panorama.depth[..., None]
    relief = fit_relief(positions, ~panorama.sky & (panorama.objects == 0), eye_height)
    near, far = OPTIONS.doubled_at
    slopes = (np.abs(relief) / RADII * ((near < RADII) & (far > RADII))).max(axis=0, keepdims=True)
    level = smoothed(
        wrapped.smoothstep(slopes, *OPTIONS.sloping[::-1]), 0, OPTIONS.smoothing / 360 * slopes.size
    )
    bearings = (longitudes(size) for size in (panorama.width, slopes.size))
    return (near * (far / near) ** np.interp(*bearings, level[0], period=2 * np.pi)).astype(np.float32)


def _true(depth: Array, doubling: Array) -> Array:
    """It is monotonic, so nothing changes places."""
    ratio = depth / doubling
    return 1 / np.hypot(1 / (depth * (1 + np.square(ratio * ratio))), np.float32(1 / OPTIONS.farthest))


def _nearest_around(inverse: Array, degrees: float) -> Array:
    """Widen a (1, W) row of inverse distances by some degrees to each side, and smooth it."""
    reach = degrees * wrapped.per_degree(inverse)
    return smoothed(wrapped.morphology(inverse, cv2.MORPH_DILATE, (1, 2 * round(reach) + 1)), 0, reach / 3)


def _on_the_horizon(panorama: LayeredPanorama, layers: list[Array]) -> list[Array]:
    """Move the skyline's land, in layers of depth, to one smooth surface far off.

    A network rounds a crown or a ridge away toward the sky. From 30 m aside that would be a streak. Only a
    narrow thing that is near stays where it is, and is flattened.
    """
    elevation, degree = latitudes(len(panorama.sky))[:, None], wrapped.per_degree(panorama.sky)
    land, level = ~panorama.sky & (panorama.objects == 0), np.cos(elevation)
    nearest = np.max(
        land * (elevation > OPTIONS.skyline[1]) / (panorama.depth * level), axis=0, keepdims=True
    )
    around = wrapped.morphology(nearest, cv2.MORPH_OPEN, (1, round(OPTIONS.narrow * degree) | 1))
    is_thing = nearest > np.maximum(1 / OPTIONS.near, 2 * around)
    things = _nearest_around(nearest * is_thing, OPTIONS.crown)
    skyline = _nearest_around(np.where(is_thing, around, nearest), OPTIONS.smoothing / 2)

    least = np.clip(skyline / OPTIONS.times_as_far, *np.reciprocal(OPTIONS.horizon[::-1]))
    inverse = np.minimum(1 / (layers[0] * level), least) * (land & (elevation > OPTIONS.skyline[0]))
    inverse = wrapped.greatest_nearby(
        wrapped.resize(inverse, OPTIONS.probe), round(OPTIONS.crown / 360 * OPTIONS.probe)
    )
    horizon = wrapped.weighted_blur(
        inverse + 1e-9, (inverse > 0) + 1e-9, OPTIONS.smoothing / 2 / 360 * OPTIONS.probe
    )
    horizon = np.maximum(wrapped.resize(horizon, panorama.width) * level, np.float32(1 / OPTIONS.farthest))

    moved, high = [], wrapped.smoothstep(elevation, *OPTIONS.skyline)
    for depth, estimate in zip(layers, (panorama.background_depth, panorama.depth), strict=True):
        away = estimate * level
        share = np.maximum(
            wrapped.smoothstep(away * np.minimum(skyline, 1 / OPTIONS.ground), 0.65, 1),
            high * wrapped.smoothstep(away * skyline, 0.5, 0.8),
        )
        is_thing = (
            (away * things < OPTIONS.thick) & (things * OPTIONS.near > 0.5) & (elevation > OPTIONS.skyline[0])
        )
        inverse = 1 / depth + share * (
            np.where(high > 0, horizon, np.minimum(horizon, 1 / depth)) - 1 / depth
        )
        moved.append(
            1 / np.where(is_thing, np.maximum(1 / depth, high * things * level / OPTIONS.drawn_out), inverse)
        )
    return moved


def _as_wholes(scale: Array, panorama: LayeredPanorama) -> Array:
    """Give each object, and each piece before the land, about one scale. Else it would be drawn out."""
    pieces, count = wrapped.label(
        near_layer(panorama) & (panorama.depth * LIFTING.apart < panorama.background_depth)
    )
    wholes = np.where(panorama.objects > 0, panorama.objects + count, pieces)
    least = np.full(wholes.max() + 1, np.inf, np.float32)
    np.minimum.at(least, wholes[wholes > 0], scale[wholes > 0])
    least[: count + 1] *= OPTIONS.drawn_out
    is_near = np.bincount(wholes[panorama.depth < OPTIONS.near], minlength=len(least)) > 0
    least[: count + 1][~is_near[: count + 1]] = np.inf
    return np.minimum(scale, least[wholes])


def _water_behind(panorama: LayeredPanorama, water: Array, hidden: Array) -> Array:
    """Water goes on behind things wherever it was painted there."""
    if not water.any():
        return water
    colour, sigma = (
        wrapped.resize(panorama.background, panorama.width),
        OPTIONS.shore * wrapped.per_degree(water),
    )
    wet, dry = (
        lengths(
            wrapped.blur(colour, sigma / 20)
            - wrapped.weighted_blur(colour, known + 1e-6 * known.any(), sigma)
        )
        for known in (water, ~water & ~hidden & ~panorama.sky)
    )
    return wrapped.holding(water | hidden & (wet < dry), water)


def _drops(depth: Array, water: Array, seen: Array, eye_height: float) -> Array:
    """A body's nearest part is measured best, so that has the say."""
    labels, count = wrapped.label(water)
    down = np.broadcast_to(-np.sin(latitudes(len(water)))[:, None], water.shape)[seen]
    total, weight = (np.bincount(labels[seen], each, count + 1) for each in (down**3 * depth[seen], down**2))
    drops = np.maximum(total / np.maximum(weight, 1e-12), eye_height + OPTIONS.freeboard)
    return drops.astype(np.float32)[labels] * water


def at_true_distance(
    panorama: LayeredPanorama, water: Array, eye_height: float
) -> tuple[LayeredPanorama, Array]:
    """Return it with a panorama of the metres from the eye down to the water, which is 0 on land."""
    doubling, below = _doubling(panorama, eye_height), (latitudes(len(water)) < 0)[:, None]
    land, front = _true(panorama.background_depth, doubling), _true(panorama.depth, doubling)
    land, front = _on_the_horizon(panorama, [land, front])
    front = panorama.depth * (scale := _as_wholes(front / panorama.depth, panorama))
    hidden = (front * LIFTING.apart < land) | (panorama.objects > 0)
    seen = water & ~panorama.sky & (panorama.objects == 0) & below
    water = _water_behind(panorama, seen, hidden & below)
    drops = _drops(front, water, seen, eye_height)
    level = np.minimum(drops / np.abs(np.sin(latitudes(len(water))))[:, None], np.float32(OPTIONS.farthest))
    true = {
        "depth": np.where(seen, level, front),
        "thickness": panorama.thickness * scale,
        "background_depth": np.where(
            water, level, np.where(panorama.objects > 0, land, np.maximum(land, front))
        ),
    }
    return replace(panorama, **true), drops
