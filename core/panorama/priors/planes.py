"""Find the walls, ceilings and level ground in an estimate of depth, and make them exactly flat."""

from collections.abc import Iterator
from typing import Final

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...geometry import wrapped
from ...geometry.projection import latitudes, panorama_rays, unit_vectors
from ...types import Array
from .options import OPTIONS
from .surfaces import Surfaces, bell, find_surfaces

UP: Final = np.array([0, 0, 1], np.float32)

# A vector whose product with a ray is the inverse depth along it, and the pixels that show the plane.
Plane = tuple[Array, Array]


def _misfit(inverse: Array, of_plane: Array) -> Array:
    """The misfit is positive before the plane."""
    return (inverse - of_plane) / (np.maximum(of_plane, 0) + OPTIONS.softening / 3)


def _fit(inverse: Array, of_plane: Array) -> Array:
    return bell(_misfit(inverse, of_plane), 1.5 * OPTIONS.ripple)


def commonest_value(values: Array, weights: Array, span: tuple[float, float], blur: float) -> float:
    """Return the peak of a histogram over a span that wraps."""
    counts, edges = np.histogram(values, 360, span, weights=weights)
    step = edges[1] - edges[0]
    return float(edges[gaussian_filter1d(counts, blur / step, mode="wrap").argmax()] + step / 2)


def _commonest(normal: Array, rays: Array, inverse: Array, weight: Array) -> Array:
    """Return the plane with this normal on which most of the weight lies."""
    nearness = np.log(np.maximum(inverse, 1e-6) / np.maximum(rays @ normal, 1e-6))
    return normal * np.exp(commonest_value(nearness, weight, (-5, 1.5), OPTIONS.ripple / 2))


def _areas() -> Array:
    return np.cos(latitudes(OPTIONS.width // 2))[:, None] * (2 * np.pi / OPTIONS.width) ** 2


def _walls(surfaces: Surfaces, all_rays: Array) -> Iterator[Plane]:
    used = (surfaces.upright > 0.1) & (surfaces.inverse > OPTIONS.softening / 3)
    rays, inverse, bearing = all_rays[used], surfaces.inverse[used], surfaces.bearing[used] % (2 * np.pi)
    left = (surfaces.upright * _areas())[used]
    for _ in range(OPTIONS.most_walls):
        if left.sum() < OPTIONS.least_area:
            return
        toward = commonest_value(bearing, left, (0, 2 * np.pi), OPTIONS.askew / 3)
        facing = bell(2 * np.sin((bearing - toward) / 2), OPTIONS.askew)
        plane = _commonest(unit_vectors(np.array(toward), np.array(0.0)), rays, inverse, left * facing)
        for _ in range(3):
            weight = np.sqrt(left * facing * bell(_misfit(inverse, rays @ plane), OPTIONS.ripple)) / inverse
            plane[:2] = np.linalg.lstsq(rays[:, :2] * weight[:, None], inverse * weight, rcond=None)[0]
        fit = facing * _fit(inverse, rays @ plane)
        area = left * fit
        # A wall comes down to near eye level; the front of a crown does not.
        if area.sum() > OPTIONS.least_area and area[rays[:, 2] < OPTIONS.low].sum() > 0.05 * area.sum():
            shown = np.zeros(used.shape, np.float32)
            shown[used] = fit * surfaces.upright[used]
            yield plane, shown
        left = left * (fit < 0.1 if area.sum() > OPTIONS.least_area else facing < 0.5)


def _ceilings(surfaces: Surfaces, rays: Array) -> Iterator[Plane]:
    left = surfaces.ceiling
    for _ in range(OPTIONS.most_ceilings):
        plane = _commonest(UP, rays, surfaces.inverse, left * _areas())
        fit = _fit(surfaces.inverse, rays @ plane)
        if (left * fit * _areas()).sum() > 10 * OPTIONS.least_area:
            yield plane, left * fit
        left = left * (fit < 0.1)


def _windows(misfit: Array, on_wall: Array, open_ended: Array, framed: float) -> Array:
    """Return pits in a wall that the wall surrounds, and that reach neither the floor nor the sky."""
    pits, count = wrapped.label(wrapped.dilate(misfit < -2 * OPTIONS.ripple, OPTIONS.glazing_bar))
    rim = (pits > 0) & wrapped.dilate(pits == 0, 1)
    regions = rim & (misfit < 2 * OPTIONS.ripple), rim & on_wall, rim, open_ended
    flush, walled, length, leaks = (np.bincount(pits[where], minlength=count + 1) for where in regions)
    return ((flush > 0.6 * length) & (walled > framed * length) & (leaks == 0))[pits]


def flatten(inverse: Array, sky: Array, eye_height: float) -> Array:
    """Relief fades out as it nears a plane, so no step appears that was not there."""
    surfaces, width = find_surfaces(inverse, sky, eye_height), inverse.shape[1]
    small_rays, rays = panorama_rays(OPTIONS.width), panorama_rays(width).reshape(-1, 3)
    floor, reach = -UP / eye_height, OPTIONS.support * wrapped.per_degree(surfaces.inverse)
    level = [(floor, surfaces.ground * _fit(surfaces.inverse, small_rays @ floor))]
    inverse, by_sky = inverse.copy(), wrapped.dilate(wrapped.resize(sky, OPTIONS.width), 1)
    framed = OPTIONS.framed[surfaces.in_a_room]
    for plane, shown in [*_walls(surfaces, small_rays), *_ceilings(surfaces, small_rays), *level]:
        support = wrapped.smoothstep(wrapped.blur(shown, reach), 0.03, 0.2)
        if not plane[2]:
            of_plane = small_rays @ plane
            low = small_rays[..., 2] < (OPTIONS.sill - eye_height) * of_plane
            open_ended = low | by_sky | (of_plane <= 0)
            window = _windows(_misfit(surfaces.inverse, of_plane), support > 0.1, open_ended, framed)
            if window.any():
                glazed = wrapped.resize(window, width)
                inverse[glazed] = np.maximum(inverse[glazed], rays[glazed.ravel()] @ plane)
        support = wrapped.resize(support.astype(np.float32), width)
        near = support > 0
        own, of_plane = inverse[near], rays[near.ravel()] @ plane.astype(np.float32)
        pull = support[near] * bell(_misfit(own, of_plane) ** 2, OPTIONS.ripple**2)
        inverse[near] += pull * (of_plane - own)
    return inverse
