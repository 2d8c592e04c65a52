"""Turn a sphere so that the path leaves it along the clearest way, and see how far that way goes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import latitudes, lengths, longitudes, panorama_rays
from ..types import Array, LayeredPanorama
from .salience import salience

HEADINGS: Final = np.arange(-180.0, 180.0, 360 / 64)  # Whole pixels at every quality.


@dataclass(frozen=True)
class HeadingOptions:
    """How a heading and a spacing are chosen. No key holds these: a stop stands as it first stood."""

    width: int = 512
    look_ahead: float = 8.0  # m
    half_width: float = 0.9  # m
    colour_weight: float = 2.0  # Ground that looks like that underfoot is likely a trail, and not water.
    water_weight: float = 3.0
    scenery_weight: float = 2.5
    open_scenery_weight: float = 5.0  # Open land gets a way of its own, so there the view counts for more.
    pinned_weight: float = 30.0  # Of a direction that the user wants kept, against all the rest.
    pinned_width: float = 10.0  # Degrees to each side of it.
    border: float = 15.0  # Degrees to each side of a wedge's border, over which scenery comes down.
    opening: tuple[float, float] = (55.0, 80.0)  # Degrees from the path: all is cut away, and none is.
    turn_cost: float = 3e-4  # For each degree. A panorama's centre is usually its best view.
    apart: float = 50.0  # Degrees between the headings of one panorama used twice, if there is room.
    spacings: tuple[float, float] = (6.0, 12.0)  # m. Farther apart, no photograph resolves the join.
    open_spacings: tuple[float, float] = (16.0, 30.0)  # m
    outlook: float = np.radians(-3.5)  # Open land is as wide as it is far at this elevation.
    outlook_to_spacing: float = 0.7
    rough: float = 0.3  # In log depth
    seen_to_spacing: float = 1.5  # A join's middle then lies well before what blocks the way.
    aside_to_spacing: float = 3.0  # A wall that is nearer than this allows would be seen edge-on at the join.


OPTIONS = HeadingOptions()


def _strip(yaws: Array) -> Array:
    """(N, steps ahead, steps aside, 3) level places on the way that leads out at each yaw."""
    ahead, aside = np.meshgrid(
        np.linspace(1, OPTIONS.look_ahead, 29),
        np.linspace(-OPTIONS.half_width, OPTIONS.half_width, 9),
        indexing="ij",
    )
    turned = (ahead + 1j * aside) * np.exp(1j * np.radians(yaws))[:, None, None]
    return np.stack([turned.real, turned.imag, 0 * turned.real], axis=-1).astype(np.float32)


def _inverse(panorama: LayeredPanorama) -> Array:
    return wrapped.resize(~panorama.sky / panorama.depth, OPTIONS.width)


def _blocked(inverse: Array, places: Array, eye_height: float) -> Array:
    """Where the station cannot see a walker's head or hips."""
    bodies = places - np.array([[0, 0, 0], [0, 0, eye_height / 2]], np.float32)[:, None, None, None]
    return (wrapped.sample(inverse, bodies) * lengths(bodies) > 1).any(axis=0)


def _uneven(panorama: LayeredPanorama, inverse: Array, places: Array, eye_height: float) -> Array:
    """How far what the station sees is from level ground there: 0 for not at all, 1 for an object."""
    floor = places - np.array([0, 0, eye_height], np.float32)
    apart = np.abs(np.log(np.maximum(wrapped.sample(inverse, floor) * lengths(floor), 1e-3)))
    return np.maximum(apart.clip(0, 1), wrapped.sample(panorama.objects > 0, floor))


def _obstruction(panorama: LayeredPanorama, water: Array, eye_height: float) -> Array:
    """For each of `HEADINGS` as a direction in the panorama, the cost of walking that way."""
    inverse, places = _inverse(panorama), _strip(HEADINGS)
    floor = places - np.array([0, 0, eye_height], np.float32)
    small = wrapped.resize(panorama.colour, OPTIONS.width).astype(np.float32)
    underfoot = np.median(small[panorama_rays(OPTIONS.width)[..., 2] < -0.85], axis=0)
    strangeness = lengths(wrapped.sample(small, floor) - underfoot) / (lengths(underfoot) + 60)
    cost = _uneven(panorama, inverse, places, eye_height) + 3 * _blocked(inverse, places, eye_height)
    cost += OPTIONS.colour_weight * strangeness + OPTIONS.water_weight * wrapped.sample(water, floor)
    return np.average(cost.mean(axis=2), 1, 1 / np.sqrt(lengths(places[0, :, 4])))


def _apart(bearings: Array, others: Array | float) -> Array:
    return np.abs((bearings - others + 180) % 360 - 180)


class Exit(NamedTuple):
    """A way to a neighbour."""

    bearing: float  # Degrees left of the path's own direction.
    border: float | None = None  # In open land, the degrees from there at which the stop's wedge begins.


def _scenery_lost(worth: Array, exits: Sequence[Exit], pinned: Sequence[float]) -> Array:
    """For each of `HEADINGS`, weigh what the exits take."""
    bearings = np.degrees(longitudes(len(worth)))
    for bearing in pinned:
        near = _apart(bearings, bearing) < OPTIONS.pinned_width
        worth = worth + OPTIONS.pinned_weight * near / near.sum()
    kept = np.ones((len(HEADINGS), len(worth)))
    for bearing, border in exits:
        edges = OPTIONS.opening if border is None else (border - OPTIONS.border, border + OPTIONS.border)
        kept *= wrapped.smoothstep(_apart(bearings + HEADINGS[:, None], bearing), *edges)
    return (1 - kept) @ worth * (OPTIONS.open_scenery_weight if exits[0].border else OPTIONS.scenery_weight)


def clearest_heading(
    panorama: LayeredPanorama,
    water: Array,
    features: Array | None,
    eye_height: float,
    exits: Sequence[Exit],
    taken: Sequence[float] = (),
    seed: int | None = None,
    pinned: Sequence[float] = (),
) -> float:
    """Choose the degrees that give a clear, dry way to each exit, and keep what the photograph is known by.

    Headings at which the same panorama already stands are `taken`. A seed picks among the good ones.
    `pinned` are bearings in the panorama that must be kept.
    """
    if not exits:
        return 0.0
    obstruction = _obstruction(panorama, water, eye_height)
    cost = sum(np.interp(way - HEADINGS, HEADINGS, obstruction, period=360) for way, _ in exits) / len(exits)
    cost = (
        cost
        + _scenery_lost(salience(features, panorama.depth, panorama.sky, water), exits, pinned)
        + OPTIONS.turn_cost * np.abs(HEADINGS)
    )
    if seed is not None:
        cost += (np.std(cost) + 0.02) * np.random.default_rng(seed).random(len(HEADINGS))
    for heading in taken:
        cost += 10 * np.maximum(1 - _apart(HEADINGS, heading) / OPTIONS.apart, 0)
    return float(HEADINGS[np.argmin(cost)])


def fitting_spacing(panorama: LayeredPanorama, eye_height: float, yaws: Sequence[float]) -> float:
    """Whole metres, from how far the photograph sees along and beside the ways that lead out at `yaws`."""
    if not yaws:
        return OPTIONS.spacings[1]
    inverse, ways = _inverse(panorama), np.array(yaws)
    places = _strip(ways)
    hindered = np.stack(
        [
            _blocked(inverse, places, eye_height),
            _uneven(panorama, inverse, places, eye_height) > OPTIONS.rough,
        ]
    )
    # A view over bushes is worth half of one along open ground.
    clear = np.logical_and.accumulate(hindered.mean(axis=-1) < 0.5, axis=-1)
    seen = 1 + (OPTIONS.look_ahead - 1) * (clear & clear[0]).mean(axis=(0, 2)).min()
    beside = _strip((ways[:, None] + np.linspace(-90, 90, 13)).ravel())[:, 0, 4]
    aside = 1 / max(float(np.percentile(wrapped.sample(inverse, beside), 70)), 1e-3)
    return float(
        np.clip(
            round(min(OPTIONS.seen_to_spacing * seen, OPTIONS.aside_to_spacing * aside)), *OPTIONS.spacings
        )
    )


def open_spacing(panorama: LayeredPanorama) -> float:
    """Return whole metres, from how wide the open land is."""
    inverse = _inverse(panorama)
    outlook = 1 / max(
        float(np.median(inverse[np.abs(latitudes(len(inverse)) - OPTIONS.outlook).argmin()])), 1e-3
    )
    return float(np.clip(round(OPTIONS.outlook_to_spacing * outlook), *OPTIONS.open_spacings))
