"""Choose where copies of a stop's plants stand: on rough land of their own colour, clear of the path."""

import numpy as np
from scipy.spatial import KDTree

from ....geometry.lab import to_lab
from ....geometry.projection import lengths
from ....types import Array, Sheet
from ..landscape import Landscape
from ..options import PLANT_OPTIONS as OPTIONS
from ..relief import read_polar
from ..terrain import Field, Terrain
from .cards import Planted, card_sheets, fits


def _least_size(from_path: Array | float) -> Array:
    """Return the metres across of the smallest plant that is worth setting out so far from the path."""
    return np.clip(OPTIONS.least_angle * from_path, *OPTIONS.least_sizes)


def _density(from_path: Array | float) -> Array:
    """Return how many of those there are on a square metre. Farther off, each hides more ground."""
    return OPTIONS.cover / (_least_size(from_path) ** 2 * np.maximum(from_path, OPTIONS.found_within[0]))


def _sites(terrain: Terrain, rng: np.random.Generator) -> Array:
    """Scatter (N, 2) positions as densely as the smallest plants stand."""
    sites, edges = [], np.geomspace(OPTIONS.found_within[0], OPTIONS.reach, 5).tolist()
    for inner, outer in zip([0, *edges], edges, strict=False):
        (axes, low, high), most = terrain.box(outer), _density(inner)
        plan = rng.uniform(low, high, (int(most * np.prod(high - low)), 2)).astype(np.float32) @ axes
        aside = terrain.from_walk(plan)
        sites.append(
            plan[(rng.random(len(plan)) * most < _density(aside)) & (aside >= inner) & (aside < outer)]
        )
    return (plan := np.vstack(sites))[terrain.inside(plan) > 0]


def _is_odd(colours: Array) -> Array:
    """Tell which plants have few of their colour. Such a thing would be known wherever it was copied."""
    return KDTree(colours).query(colours, 1 + OPTIONS.fellows)[0][:, -1] > OPTIONS.odd


def _choose(landscape: Landscape, plan: Array, from_path: Array, rng: np.random.Generator) -> Array:
    """Choose a plant for each of N sites, or -1 where none is to stand.

    A whole plant has the colour that the photograph shows there. A mere piece has the ground's too.
    """
    plants, ground = landscape.plants, landscape.ground
    tried, least = rng.integers(len(plants), size=(len(plan), OPTIONS.candidates)), _least_size(from_path)
    unlike, apart = (
        lengths(plants.colours[tried] - to_lab(colours[:, None, :3]))
        for colours in (read_polar(ground.broad, plan), ground.broad_at(plan))
    )
    unlike, laid = np.maximum(unlike, apart * ~plants.is_whole[tried]), landscape.laid(plan)
    # A large piece has its own stones. Only its thickets lack twigs.
    on_piece = (laid.fit > 0.5) & landscape.is_open & (from_path < OPTIONS.lying)
    unlike[on_piece] = (
        OPTIONS.stricter * lengths(plants.colours[tried] - to_lab(laid.colour[:, None]))[on_piece]
    )
    unlike[on_piece & (laid.thickets < 0.8)] = np.inf
    unlike -= OPTIONS.unlike * rng.random(tried.shape)
    sizes = plants.sizes[tried]
    unlike[(sizes < least[:, None]) | ~fits(sizes, plants.feet[tried], from_path[:, None])] = np.inf
    unlike[_is_odd(plants.colours)[tried]] = np.inf
    chosen = tried[np.arange(len(tried)), unlike.argmin(axis=1)]
    stands = (unlike.min(axis=1) < 0) & (rng.random(len(chosen)) < (least / plants.sizes[chosen]) ** 2)
    return np.where(stands, chosen, -1)


def sown_sheets(terrain: Terrain, height: Field) -> list[Sheet]:
    """`height` gives that of the ground at (N, 2) positions, or NaN where nothing is to stand."""
    rng, sheets = np.random.default_rng(terrain.seed), []
    plan = _sites(terrain, rng)
    feet = np.column_stack([plan, height(plan)]).astype(np.float32)
    owners = np.array(terrain.shares(plan))[::-1].round().argmax(axis=0)
    for number, source in enumerate(terrain.sources[::-1]):
        landscape, local = source.landscape, plan - source.station
        is_sown = rng.random(len(plan)) < read_polar(landscape.rough, local) * (1 - landscape.own(local))
        is_sown &= (owners == number) & np.isfinite(feet[:, 2]) & landscape.is_dry(local)
        if is_sown.any() and len(landscape.plants) >= OPTIONS.least:
            aside = terrain.from_walk(plan[is_sown])
            which = _choose(landscape, local[is_sown], aside, rng)
            yaws, stands = rng.uniform(0, 2 * np.pi, len(which)), which >= 0
            planted = Planted(which[stands], feet[is_sown][stands], yaws[stands], aside[stands])
            sheets += card_sheets(str(number), landscape.plants, planted, terrain.width)
    return sheets
