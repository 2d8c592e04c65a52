"""Turn a sphere so that the path leaves it where the way is clearest."""

from collections.abc import Sequence

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import lengths, panorama_rays
from ..panorama.terrain import Terrain
from ..types import Array, LayeredPanorama

HEADINGS = np.arange(-180.0, 180.0, 360 / 64)  # Whole pixels at every quality.
LOOK_AHEAD = 6.0  # m
HALF_WIDTH = 1.2  # m
COLOUR_WEIGHT = 2.0  # Ground that looks like the ground underfoot is likely a trail, and not water.
TURN_COST = 1e-3  # For each degree. A panorama's centre is usually its best view.
APART = 50.0  # Degrees between the headings of one panorama used twice, if there is room.


def _obstruction(panorama: LayeredPanorama, terrain: Terrain, eye_height: float) -> Array:
    """For each of `HEADINGS` as a direction in the panorama, the cost of walking that way."""
    ahead, aside = np.meshgrid(np.linspace(1, LOOK_AHEAD, 24), np.linspace(-HALF_WIDTH, HALF_WIDTH, 11))
    turned = (ahead + 1j * aside).ravel() * np.exp(1j * np.radians(HEADINGS))[:, None]
    plan = np.stack([turned.real, turned.imag], axis=-1)
    ground = np.dstack([plan, terrain.height(plan)])
    at_eye = ground * (1, 1, 0)
    small = wrapped.resize(panorama.colour, 256).astype(np.float32)
    underfoot = np.median(small[panorama_rays(256)[..., 2] < -0.8], axis=0)
    strangeness = lengths(wrapped.sample(small, ground) - underfoot) / (lengths(underfoot) + 60)
    blocked = wrapped.sample(panorama.depth, at_eye) < lengths(at_eye)
    cost = np.abs(ground[..., 2] + eye_height) + 2 * wrapped.sample(panorama.foreground, ground) + 4 * blocked
    return (cost + COLOUR_WEIGHT * strangeness).mean(axis=1)


def clearest_heading(
    panorama: LayeredPanorama,
    terrain: Terrain,
    eye_height: float,
    exits: Sequence[float],
    taken: Sequence[float],
    seed: int | None,
) -> float:
    """Degrees. `exits` are the directions of the neighbours, left of the path's own.

    Headings at which the same panorama already stands are `taken`. A seed picks among the good ones.
    """
    if not exits:
        return 0.0
    obstruction = _obstruction(panorama, terrain, eye_height)
    cost = sum(np.interp(way - HEADINGS, HEADINGS, obstruction, period=360) for way in exits) / len(exits)
    cost = cost + TURN_COST * np.abs(HEADINGS)
    if seed is not None:
        cost += (np.std(cost) + 0.02) * np.random.default_rng(seed).random(len(HEADINGS))
    for heading in taken:
        cost += 10 * np.maximum(1 - np.abs((HEADINGS - heading + 180) % 360 - 180) / APART, 0)
    return float(HEADINGS[np.argmin(cost)])
