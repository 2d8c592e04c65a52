"""Where the sun is in a picture that clips it.

The air round the sun glows, less with every degree. So the slopes of the sky's brightness point at the sun,
even when a cloud burns out in front of it or a tree hides it. A wall, a lamp or a cloud has no such glow.
"""

from dataclasses import dataclass

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes, lengths, panorama_rays
from ...types import Array
from .slopes import AIM, BURNT, Slopes, spiral

WIDTH = 512
TRIALS = 1500  # Directions, about 4° apart.
SHARP_AIM = np.radians(5)
SECTORS = 12
BLUE = 1.8  # Times as much blue light as red, which no cloud has.
CLIPPED = 0.95  # Linear light. A spot with no edge is the sun only if it is this bright.
SOME_BLUE = 0.03  # Of the sky. With less it is overcast.
COMPACT = 0.85  # Of the light 3° from a disc, the most that is left at 14°, in four directions of five.
WIDE_GLOW = 0.95  # Of the light 18° from a sun, the most that is left at 45°. A cloud has no glow so wide.
# The square degrees of sky that must point at a sun, and their share of all that slopes round it.
OF_A_SPOT = (40, 0.3)
OF_A_HIDDEN_SUN = (150, 0.6)
OF_A_SHARP_GLOW = (60, 0.2)  # Within `SHARP_AIM`.
BLAZE = 10.0  # Times the sky's usual light. An overcast sky varies by about three.
BLAZE_SPREAD = np.radians(10)
LOWEST_BLAZE = np.radians(10)  # Lower, it may be the afterglow.
CLEAREST = (0.25, 0.7)  # That share among clouds, and in clear air.


@dataclass(frozen=True)
class Glare:
    toward: Array
    clarity: float  # From 0, among clouds, to 1 in clear air.
    shown: float  # The share of the sun that no land hides.


def _brightest(light: Array, sky: Array) -> Array:
    """The middle of the sky's brightest spot. Of several that are burnt out, the broadest."""
    broad = sum(wrapped.weighted_blur(light, sky, degrees * wrapped.per_degree(sky)) for degrees in (1, 3, 8))
    peak = np.unravel_index(
        (broad * sky * (light >= 0.97 * np.quantile(light[sky], 0.9995))).argmax(), sky.shape
    )
    spots = wrapped.label((light >= 0.97 * light[peak]) & wrapped.dilate(sky, 2))[0]
    middle = np.einsum("hw,h,hwc->c", spots == spots[peak], np.cos(latitudes(len(sky))), panorama_rays(WIDTH))
    return middle / max(lengths(middle), 1e-9)


def _ring(plane: Array, centre: Array, degrees: float) -> Array:
    """The mean in each sector of a ring round a direction."""
    first = np.cross(centre, (0, 1e-3, 1))
    first /= max(lengths(first), 1e-9)
    turns = np.linspace(0, 2 * np.pi, 8 * SECTORS, endpoint=False)[:, None]
    apart = np.radians(degrees) * np.linspace(0.8, 1.2, 5)[:, None, None]
    rays = np.cos(apart) * centre + np.sin(apart) * (
        np.cos(turns) * first + np.sin(turns) * np.cross(centre, first)
    )
    return wrapped.sample(plane.astype(np.float32), rays).reshape(-1, SECTORS, 8).mean(axis=(0, 2))


def _falls(light: Array, sky: Array, spot: Array, radii: tuple[float, float]) -> Array:
    """The sky's light in an outer ring over that in an inner one, in each sector where both show."""
    shares = np.array([_ring(sky, spot, degrees) for degrees in radii])
    seen = (shares > 0.1).all(axis=0)
    near, far = np.array([_ring(light * sky, spot, degrees) for degrees in radii])[:, seen] / shares[:, seen]
    return far / np.maximum(near, 1e-6) if seen.any() else np.ones(1)


def find_aureole(light: Array, sky: Array) -> Glare | None:
    """In the luminance of an HDR picture whose sun is behind a trunk or a crown: the blaze beside it."""
    near_sky = wrapped.dilate(sky, 2 * wrapped.per_degree(sky))
    usual, blaze = np.median(light[sky]), np.quantile(light[near_sky], 0.9999)
    middle = panorama_rays(sky.shape[1])[near_sky & (light >= blaze)].mean(axis=0)
    is_one_spot = lengths(middle) > np.cos(BLAZE_SPREAD) and middle[2] > np.sin(LOWEST_BLAZE)
    return Glare(middle / lengths(middle), 1, 0) if is_one_spot and blaze > BLAZE * usual else None


def find_glare(colour: Array, sky: Array) -> Glare | None:
    """`colour` is linear, and both are `WIDTH` across."""
    if not sky.any():
        return None
    light = colour[..., :2].mean(axis=2)  # The glow is white, so it shows least in blue.
    slopes, spot = Slopes.of(light, sky), _brightest(light, sky)
    could_hide = wrapped.dilate(~sky | (light > BURNT), 2)
    trials = spiral(TRIALS)
    glow = slopes.meeting(np.vstack([trials[wrapped.sample(could_hide, trials)], spot]))

    def has(support: tuple[float, float], sun: Array, aim: float = AIM) -> bool:
        return bool((np.array(slopes.support(sun, aim)) >= support).all())

    is_burnt = wrapped.sample(wrapped.greatest_nearby(light, 3), spot[None])[0] > BURNT
    is_spot = is_burnt and spot[2] > 0 and has(OF_A_SPOT, spot)
    is_point = np.median(_falls(light, sky, spot, (1, 6))) < COMPACT and has(OF_A_HIDDEN_SUN, spot)
    is_spot = is_spot and (is_point or np.median(_falls(light, sky, spot, (18, 45))) < WIDE_GLOW)
    is_disc = is_spot and np.quantile(_falls(light, sky, spot, (3, 14)), 0.8) < COMPACT
    is_spot = is_disc or (is_spot and np.median(_ring(light, spot, 2)) > CLIPPED)
    is_glow = glow[2] > 0 and wrapped.sample(could_hide, glow[None])[0]
    is_sharp = has(OF_A_SHARP_GLOW, glow, SHARP_AIM)
    if not is_disc and (glow[2] < 0 or (colour[sky, 2] > BLUE * colour[sky, 0]).mean() < SOME_BLUE):
        return None  # It has set, or the sky is overcast.
    if is_glow and is_sharp and slopes.support(glow, SHARP_AIM)[1] > 1.5 * slopes.support(spot, SHARP_AIM)[1]:
        toward = glow
    elif is_spot:
        toward = spot
    elif is_glow and has(OF_A_HIDDEN_SUN, glow):
        toward = glow
    else:
        return None
    clarity = np.interp(slopes.support(toward)[1], CLEAREST, (0.7 if is_disc else 0.0, 1.0))
    shown = _ring(sky | (light > BURNT) & wrapped.dilate(sky, 4), toward, 1.5).mean()
    return Glare(toward, float(clarity), float(shown))
