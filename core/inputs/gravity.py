"""How well each direction would do as up, going by one panorama's straight edges and by its sky.

An edge stands upright, lies level, or does neither. An upright one points at the zenith. A level one may run
any way, but is foreshortened: the nearer it is to the horizon, the more nearly it runs along it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Final, NamedTuple

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import panorama_rays, unit_vectors
from ..geometry.straight_edges import levelling, normals_and_middles, spans, ups_about
from ..types import Array

TILE: Final = 2**16  # Pairs of directions, whose arrays then stay in the cache.


@dataclass(frozen=True)
class LevellingOptions:
    """The settings of `found_up`, and of the search for a copy's tilt."""

    # Gravity, by edges and by the sky
    end_error: float = np.radians(0.06)  # Of an edge's ends.
    # Sine of latitude. Half of all edges crowd the horizon, and thin out at this rate.
    near_horizon: float = 0.3
    grid: int = 8000  # Directions over the sphere,
    grid_error: float = np.radians(1.0)  # of which the nearest is about this far from any other direction.
    finer_reaches: tuple[float, float, float] = (4.0, 1.0, 0.25)  # Degrees, of each finer grid.
    finer_side: int = 13
    rim: float = 3.0  # Degrees along the skyline in which the network is less sure of the sky.
    # The fields of each kind of `Scenery`.
    built: tuple[float, ...] = (0.25, np.radians(0.5), 0.55, 0.03)
    wooded: tuple[float, ...] = (0.4, np.radians(4.0), 0.15, 0.1)
    sparse: tuple[float, ...] = (0.06, np.radians(1.0), 0.65, 0.03)  # A few posts, trees or ruins.
    open: tuple[float, ...] = (0.0, 1.0, 0.7, 0.03)

    # The verdict
    # Pixels round the panorama as it is looked at. A small one is not enlarged.
    widths: tuple[int, int] = (512, 1280)
    most_edges: int = 600  # The longest.
    # Walls seem to lean by up to 4° in panoramas that their makers levelled.
    least_tilt: float = np.radians(5.0)
    least_leans: float = 2.0  # Times the lean of single things: a whole wood may lean by nearly as much.
    standing: float = 50.0  # Log odds from which upright things are believed. A wall gives 150 or more.
    # Log odds. Neighbouring edges say the same, so they count for too much, and these must match them.
    # Against each e-fold of tilt beyond about this.
    held_upright: tuple[float, float] = (40.0, np.radians(15))
    # Boards or a corridor meet as upright things do, so only the sky can prove more.
    sideways: float = np.radians(45)
    on_its_side: float = 100.0  # Against such a tilt.
    sunk_sky: float = 1e5  # Against a whole sphere of sky below the horizon.
    # The network is this sure of open sky, and seldom of snow or water that it is shown overhead;
    sure: float = 0.999
    sure_in_woods: float = 0.99  # and this sure of the gaps in a canopy.
    dip: float = np.radians(2.5)  # Of a summit's horizon, with the haze upon it.
    # Of the sphere. A sea horizon that is tilted by 7° has as much sky below that.
    least_sunk: float = 0.0015
    open_sky: float = 0.1  # Of the sphere. Less may be a bright window, or a cave's mouth,
    # which does not reach this far down with this much of the sphere.
    window: tuple[float, float] = (np.radians(25), 0.004)
    mended: float = 0.2  # At most this share of the sunk sky stays so, when the panorama is levelled.
    rig: float = np.radians(30)  # From the nadir. What looks like sky within may be a white logo.
    steep: float = np.radians(15)  # Ground that slopes by more is worth a closer look,
    askance: float = np.radians(60)  # and so is skylight that comes from further off the zenith.
    # Uprightness. Real places have over 0.3, and crude drawings of rooms down to -0.3.
    overturned: float = -0.45
    # Blue over red, and a share of the sphere. So much of it is sky or sea.
    clear_blue: tuple[float, float] = (1.4, 0.1)
    trust: float = 2.0  # Times the least tilt that is mended, in a file that says how it lies on the sphere.


OPTIONS = LevellingOptions()


@dataclass(frozen=True)
class Scenery:
    """A kind of place, by its edges. Angles are radians."""

    standing: float  # The share that stand upright,
    lean: float  # within about this.
    lying: float  # The share that lie level,
    slope: float  # within about this.


SCENERIES = [Scenery(*fields) for fields in (OPTIONS.built, OPTIONS.wooded, OPTIONS.sparse, OPTIONS.open)]


class Fit(NamedTuple):
    up: Array
    scenery: Scenery
    standing: float  # The log odds that things stand upright there, against that none do.


def sphere_grid(count: int) -> Array:
    """Return (count, 3) unit vectors, evenly spread, from the top down."""
    steps = np.arange(count) + 0.5
    return unit_vectors(steps * np.pi * (3 - np.sqrt(5)), np.arcsin(1 - 2 * steps / count)).astype(np.float32)


def by_edges(ups: Array, edges: Array, scenery: Scenery, error: float = 0.0) -> Array:
    """Return (U,) log odds against edges at random. Each up stands for those within `error` radians."""
    normals, middles = normals_and_middles(edges.astype(np.float32))
    ups = ups.astype(np.float32)
    high, miss = np.square(ups @ middles.T), np.square(ups @ normals.T)
    low = np.maximum(1 - high, 1e-6)
    variance = (scenery.lean**2 + error**2 + 2 * (OPTIONS.end_error / spans(edges)) ** 2).astype(np.float32)
    upright = np.sqrt(low * (np.pi / 2) / variance) * np.exp(-np.minimum(miss / (2 * variance), 20))
    squash, aslant = np.minimum(high + float(scenery.slope**2 + error**2), 1), np.minimum(miss / low, 1)
    level = np.sqrt(squash) / (squash * aslant + 1 - aslant)
    direction = 1 - scenery.standing - scenery.lying + scenery.standing * upright + scenery.lying * level
    odds = np.log(direction * (1 + np.exp(-np.sqrt(high) / OPTIONS.near_horizon) / OPTIONS.near_horizon) / 2)
    # By length, or a thousand ripples would outvote the sea's horizon.
    return odds @ (spans(edges) * len(edges) / max(spans(edges).sum(), 1e-9)).astype(np.float32)


class Beliefs:
    """What a panorama's edges say of every direction, in each kind of place."""

    def __init__(self, edges: Array) -> None:
        upper = sphere_grid(OPTIONS.grid)[: OPTIONS.grid // 2]  # Edges cannot tell up from down.
        self.edges, self.ups = edges, np.concatenate([upper, -upper])
        self._odds = np.tile([by_edges(upper, edges, kind, OPTIONS.grid_error) for kind in SCENERIES], 2)

    def best(self, beside: Callable[[Array], Array]) -> Fit:
        """`beside` gives the log odds of (U, 3) ups by all else that is known."""
        fits, others = [], beside(self.ups)
        for scenery, odds in zip(SCENERIES, self._odds, strict=True):
            up, belief = self.ups[(odds + others).argmax()], odds
            for reach in np.radians(OPTIONS.finer_reaches):
                ups = ups_about(up, reach, OPTIONS.finer_side)
                belief = by_edges(ups, self.edges, scenery, reach / OPTIONS.finer_side) + beside(ups)
                up = ups[belief.argmax()]
            fits.append((belief.max(), up, scenery))
        _, up, scenery = max(fits, key=lambda fit: fit[0])
        bare = replace(scenery, standing=0.0, lying=scenery.lying / (1 - scenery.standing))
        some, none = (by_edges(up[None], self.edges, kind)[0] for kind in (scenery, bare))
        return Fit(up, scenery, float(some - none))


def sky_seen(
    up: Array, colour: Array, missing: Array, likelihood: Callable[[Array], Array], sure: float
) -> Array:
    """Return (N, 3) rays to what is so `sure` to be sky, each for one cell of the grid.

    The network knows only upright pictures, so it is shown the panorama with that direction overhead.
    """
    turn, rays = levelling(up).astype(np.float32), sphere_grid(OPTIONS.grid)
    likely = likelihood(wrapped.sample(colour, panorama_rays(colour.shape[1]) @ turn))
    near = wrapped.dilate(likely > sure, OPTIONS.rim * wrapped.per_degree(likely))
    rays = rays[wrapped.sample(near & (likely > 0.5), rays)] @ turn
    return rays[~wrapped.sample(missing, rays)]


def sunk(ups: Array, sky: Array, dip: float) -> Array:
    """Return for each up the share of the sphere that is sky more than `dip` radians below the horizon."""
    soft = np.float32(2 * OPTIONS.grid_error)
    rays, least = (-sky.T / soft).astype(np.float32), np.float32(dip / soft)
    tiles = np.array_split(ups.astype(np.float32), 1 + len(ups) * len(sky) // TILE)
    return np.concatenate([np.clip(tile @ rays - least, 0, 1).sum(axis=1) for tile in tiles]) / OPTIONS.grid
