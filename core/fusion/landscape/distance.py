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
from .skyline import with_standing_skyline


def _doubling(panorama: LayeredPanorama, eye_height: float) -> Array:
    """Return, for each column, the estimated metres of what is twice as far in truth.

    Level ground measures what stands on it. On a hillside or over a valley only the network's word counts,
    and that draws the distance in.
    """
    positions = panorama_rays(panorama.width) * panorama.depth[..., None]
    relief = fit_relief(positions, ~panorama.sky & (panorama.objects == 0), panorama.sky, eye_height)
    near, far = OPTIONS.doubled_at
    slopes = (np.abs(relief) / RADII * ((near < RADII) & (far > RADII))).max(axis=0, keepdims=True)
    level = smoothed(
        wrapped.smoothstep(slopes, *OPTIONS.sloping[::-1]), 0, OPTIONS.smoothing / 360 * slopes.size
    )
    level = np.interp(longitudes(panorama.width), longitudes(slopes.size), level[0], period=2 * np.pi)
    return (near * (far / near) ** level).astype(np.float32)


def _true(depth: Array, doubling: Array) -> Array:
    """It is monotonic, so nothing changes places."""
    ratio = depth / doubling
    return 1 / np.hypot(1 / (depth * (1 + np.square(ratio * ratio))), np.float32(1 / OPTIONS.farthest))


def _widened(row: Array, degrees: float) -> Array:
    """Give each column of a (1, W) row the greatest value within some degrees to each side."""
    return wrapped.morphology(row, cv2.MORPH_DILATE, (1, 2 * round(degrees * wrapped.per_degree(row)) + 1))


def _skyline_and_things(panorama: LayeredPanorama) -> tuple[Array, Array]:
    """Return (1, W) inverse level metres: of the skyline's nearest land, and of narrow things before it."""
    elevation, degree = latitudes(len(panorama.sky))[:, None], wrapped.per_degree(panorama.sky)
    inverse = (~panorama.sky & (panorama.objects == 0)) / (panorama.depth * np.cos(elevation))
    nearest, tall = (
        np.max(inverse * (elevation > lowest), axis=0, keepdims=True)
        for lowest in (OPTIONS.skyline[1], np.radians(OPTIONS.crown))
    )
    around = wrapped.morphology(nearest, cv2.MORPH_OPEN, (1, round(OPTIONS.narrow * degree) | 1))
    before = np.maximum(1 / OPTIONS.near, 2 * around)
    skyline = _widened(np.where(nearest > before, around, nearest), OPTIONS.smoothing / 2)
    things = _widened(tall * (tall > before), OPTIONS.crown)
    return smoothed(skyline, 0, OPTIONS.smoothing / 6 * degree), things


def _horizon(land: Array, depth: Array, skyline: Array) -> Array:
    """Return the inverse depth of one smooth surface far off, on which the `land` of the skyline lies."""
    elevation, probe_degree = latitudes(len(land))[:, None], OPTIONS.probe / 360
    least = np.clip(skyline / OPTIONS.times_as_far, *np.reciprocal(OPTIONS.horizon[::-1]))
    inverse = np.minimum(1 / (depth * np.cos(elevation)), least) * (land & (elevation > OPTIONS.skyline[0]))
    inverse = wrapped.resize(inverse, OPTIONS.probe)
    inverse = wrapped.greatest_nearby(inverse, round(OPTIONS.crown * probe_degree))
    inverse = wrapped.weighted_blur(
        inverse + 1e-9, (inverse > 0) + 1e-9, OPTIONS.smoothing / 2 * probe_degree
    )
    inverse = wrapped.resize(inverse, land.shape[1]) * np.cos(elevation)
    return np.maximum(inverse, np.float32(1 / OPTIONS.farthest))


def _on_the_horizon(panorama: LayeredPanorama, land: Array, front: Array) -> tuple[Array, Array, Array]:
    """Move the skyline's land, in the depths of both layers, to the horizon.

    A network rounds a crown or a ridge away toward the sky. From 30 m aside that would be a streak. Only a
    narrow thing that is near stays, flattened and in front. Return also where those were part of the land.
    """
    elevation, (skyline, things) = latitudes(len(panorama.sky))[:, None], _skyline_and_things(panorama)
    horizon = _horizon(~panorama.sky & (panorama.objects == 0), land, skyline)
    high, level = wrapped.smoothstep(elevation, *OPTIONS.skyline), np.cos(elevation)

    def moved(depth: Array, estimate: Array) -> tuple[Array, Array]:
        away, inverse = estimate * level, 1 / depth
        is_thing = (things > 0) & (away * things < OPTIONS.thick) & (high > 0)
        share = np.maximum(
            wrapped.smoothstep(away * np.minimum(skyline, 1 / OPTIONS.ground), *OPTIONS.going_low),
            high * np.maximum(wrapped.smoothstep(away * skyline, *OPTIONS.going_high), is_thing),
        )
        goal = np.where(high > 0, horizon, np.minimum(horizon, inverse))
        return 1 / (inverse + share * (goal - inverse)), is_thing

    (land, was_land), (far, is_thing) = moved(land, panorama.background_depth), moved(front, panorama.depth)
    flattened = 1 / np.maximum(1 / front, high * things * level / OPTIONS.drawn_out)
    return land, np.where(is_thing, flattened, far), was_land & (high == 1)


def _as_wholes(scale: Array, panorama: LayeredPanorama) -> Array:
    """Give each object, and each near piece before the land, about one scale, lest it be drawn out."""
    pieces, count = wrapped.label(
        near_layer(panorama) & (panorama.depth * LIFTING.apart < panorama.background_depth)
    )
    wholes = np.where(panorama.objects > 0, panorama.objects + count, pieces)
    least = np.full(wholes.max() + 1, np.inf, np.float32)
    np.minimum.at(least, wholes[wholes > 0], scale[wholes > 0])
    least = np.maximum(least, 1)  # A crown that was flattened must not pull its foot off the ground.
    least[: count + 1] *= OPTIONS.drawn_out
    is_near = np.bincount(pieces.ravel(), np.sign(OPTIONS.near - panorama.depth).ravel(), count + 1) > 0
    least[: count + 1][~is_near] = np.inf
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


def _drops(estimate: Array, scale: Array, water: Array, seen: Array, eye_height: float) -> Array:
    """Fit a level plane to each body's inverse depth. Its nearest part is measured best, and has the say."""
    labels, count = wrapped.label(water)
    down = np.broadcast_to(-np.sin(latitudes(len(water)))[:, None], water.shape)[seen]
    weight, total = (np.bincount(labels[seen], each, count + 1) for each in (down**2, down / estimate[seen]))
    least = np.full(count + 1, scale.max())
    np.minimum.at(least, labels[seen], scale[seen])
    drops = np.maximum(least * weight / np.maximum(total, 1e-12), eye_height + OPTIONS.freeboard)
    # A glimpse of water past a bush is most likely more of the same.
    drops[weight < OPTIONS.glimpse * weight.max()] = drops[weight.argmax()]
    return drops.astype(np.float32)[labels] * water


def at_true_distance(
    panorama: LayeredPanorama, water: Array, eye_height: float
) -> tuple[LayeredPanorama, Array]:
    """Return it with a panorama of the metres from the eye down to the water, which is 0 on land."""
    doubling, below = _doubling(panorama, eye_height), (latitudes(len(water)) < 0)[:, None]
    land, front = _true(panorama.background_depth, doubling), _true(panorama.depth, doubling)
    land, front, left = _on_the_horizon(panorama, land, front)
    front = panorama.depth * (scale := _as_wholes(front / panorama.depth, panorama))
    hidden = (front * LIFTING.apart < land) | (panorama.objects > 0)
    seen = water & ~panorama.sky & (panorama.objects == 0) & below
    water = _water_behind(panorama, seen, hidden & below)
    drops = _drops(panorama.depth, scale, water, seen, eye_height)
    level = np.minimum(drops / np.abs(np.sin(latitudes(len(water))))[:, None], np.float32(OPTIONS.farthest))
    true = {
        "depth": np.where(seen, level, front),
        "background_sky": panorama.background_sky | wrapped.erode(left | panorama.sky, 1) & left,
        "thickness": panorama.thickness * scale,
        "background_depth": np.where(
            water, level, np.where(panorama.objects > 0, land, np.maximum(land, front))
        ),
    }
    return with_standing_skyline(replace(panorama, **true), panorama.background_sky), drops
