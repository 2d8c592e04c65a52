"""Where the sun is in a picture that clips it.

The air round the sun glows, less with every degree. So the slopes of the sky's brightness point at the sun,
even when a cloud burns out in front of it or a tree hides it. A wall, a lamp or a cloud has no such glow.
"""

from dataclasses import dataclass

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes, lengths, panorama_rays
from ...types import Array
from .options import OPTIONS
from .slopes import Slopes, spiral


@dataclass(frozen=True)
class Glare:
    toward: Array
    clarity: float  # From 0, among clouds, to 1 in clear air.
    shown: float  # The share of the sun that no land hides.


def _brightest(light: Array, sky: Array) -> Array:
    """Return the middle of the sky's brightest spot. Of several that are burnt out, the broadest."""
    broad = sum(wrapped.weighted_blur(light, sky, degrees * wrapped.per_degree(sky)) for degrees in (1, 3, 8))
    brightest = sky & (light >= 0.97 * np.quantile(light[sky], 0.9995))
    peak = np.unravel_index((broad * brightest).argmax(), sky.shape)
    spots = wrapped.label((light >= 0.97 * light[peak]) & wrapped.dilate(sky, 2))[0]
    rays = panorama_rays(sky.shape[1])
    middle = np.einsum("hw,h,hwc->c", spots == spots[peak], np.cos(latitudes(len(sky))), rays)
    return middle / max(lengths(middle), 1e-9)


def _ring(plane: Array, centre: Array, degrees: float) -> Array:
    """Return the mean in each sector of a ring round a direction."""
    first = np.cross(centre, (0, 1e-3, 1))
    first /= max(lengths(first), 1e-9)
    turns = np.linspace(0, 2 * np.pi, 8 * OPTIONS.sectors, endpoint=False)[:, None]
    apart = np.radians(degrees) * np.linspace(0.8, 1.2, 5)[:, None, None]
    outward = np.cos(turns) * first + np.sin(turns) * np.cross(centre, first)
    rays = np.cos(apart) * centre + np.sin(apart) * outward
    return wrapped.sample(plane.astype(np.float32), rays).reshape(-1, OPTIONS.sectors, 8).mean(axis=(0, 2))


def _falls(light: Array, sky: Array, spot: Array, radii: tuple[float, float]) -> Array:
    """Return the sky's light in an outer ring over that in an inner one, in each sector where both show."""
    shares = np.array([_ring(sky, spot, degrees) for degrees in radii])
    seen = (shares > 0.1).all(axis=0)
    near, far = np.array([_ring(light * sky, spot, degrees) for degrees in radii])[:, seen] / shares[:, seen]
    return far / np.maximum(near, 1e-6) if seen.any() else np.ones(1)


def find_aureole(light: Array, sky: Array) -> Glare | None:
    """Find the blaze beside a sun that a trunk or a crown hides, in the luminance of an HDR picture."""
    near_sky = wrapped.dilate(sky, 2 * wrapped.per_degree(sky))
    usual, blaze = np.median(light[sky]), np.quantile(light[near_sky], 0.9999)
    middle = panorama_rays(sky.shape[1])[near_sky & (light >= blaze)].mean(axis=0)
    is_one_spot = lengths(middle) > np.cos(OPTIONS.blaze_spread) and middle[2] > np.sin(OPTIONS.lowest_blaze)
    return Glare(middle / lengths(middle), 1, 0) if is_one_spot and blaze > OPTIONS.blaze * usual else None


def find_glare(colour: Array, sky: Array) -> Glare | None:
    """`colour` is linear, and both are `OPTIONS.glare_width` across."""
    if not sky.any():
        return None
    light = colour[..., :2].mean(axis=2)  # The glow is white, so it shows least in blue.
    slopes, spot = Slopes.of(light, sky), _brightest(light, sky)
    could_hide = wrapped.dilate(~sky | (light > OPTIONS.burnt), 2)
    trials = spiral(OPTIONS.trials)
    glow = slopes.meeting(np.vstack([trials[wrapped.sample(could_hide, trials)], spot]))

    def has(support: tuple[float, float], sun: Array, aim: float = OPTIONS.aim) -> bool:
        return bool((np.array(slopes.support(sun, aim)) >= support).all())

    is_burnt = wrapped.sample(wrapped.greatest_nearby(light, 3), spot[None])[0] > OPTIONS.burnt
    is_spot = is_burnt and spot[2] > 0 and has(OPTIONS.of_a_spot, spot)
    is_compact = np.median(_falls(light, sky, spot, (1, 6))) < OPTIONS.compact
    is_point = is_compact and has(OPTIONS.of_a_hidden_sun, spot)
    is_spot = is_spot and (is_point or np.median(_falls(light, sky, spot, (18, 45))) < OPTIONS.wide_glow)
    is_disc = is_spot and np.quantile(_falls(light, sky, spot, (3, 14)), 0.8) < OPTIONS.compact
    is_spot = is_disc or (is_spot and np.median(_ring(light, spot, 2)) > OPTIONS.clipped)
    is_glow = glow[2] > 0 and wrapped.sample(could_hide, glow[None])[0]
    is_sharp = has(OPTIONS.of_a_sharp_glow, glow, OPTIONS.sharp_aim)
    is_overcast = (colour[sky, 2] > OPTIONS.blue * colour[sky, 0]).mean() < OPTIONS.some_blue
    if not is_disc and (glow[2] < 0 or is_overcast):
        return None  # It has set, or is behind clouds.
    at_glow, at_spot = (slopes.support(sun, OPTIONS.sharp_aim)[1] for sun in (glow, spot))
    if is_glow and is_sharp and at_glow > 1.5 * at_spot:
        toward = glow
    elif is_spot:
        toward = spot
    elif is_glow and has(OPTIONS.of_a_hidden_sun, glow):
        toward = glow
    else:
        return None
    clarity = np.interp(slopes.support(toward)[1], OPTIONS.clearest, (0.7 if is_disc else 0.0, 1.0))
    shown = _ring(sky | (light > OPTIONS.burnt) & wrapped.dilate(sky, 4), toward, 1.5).mean()
    return Glare(toward, float(clarity), float(shown))
