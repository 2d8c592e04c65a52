"""Composed stations: the land near the walk is made of large pieces of the land round the real station.

A piece is what a composed station sees, if it sees the photograph turned about the vertical. So it is not
warped, its stones and bushes stay among their neighbours, and the walk sees it much as the camera did.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ....geometry import wrapped
from ....geometry.colour import BLACK
from ....geometry.noise import noise
from ....geometry.projection import lengths
from ....types import Array
from ..options import PATCHWORK_OPTIONS as OPTIONS
from ..relief import RADII, polar_positions, read_polar, smoothed
from ..wedges import Wedge
from .small_pieces import Field


def _as_complex(plan: Array) -> Array:
    return np.ascontiguousarray(plan, np.float32).view(np.complex64)[..., 0]


def _as_plan(numbers: Array) -> Array:
    return numbers.astype(np.complex64)[..., None].view(np.float32)


class Stock(NamedTuple):
    """Polar maps of the land that pieces are cut from."""

    colour: Array
    fit: Array  # 1 where it may be copied.
    thickets: Array


def rare_spots(colour: Array, ground: Array) -> Array:
    """Mark, in a polar map, the spots whose colour would be known wherever they came again."""
    if not ground.any():
        return ground
    area = np.broadcast_to(RADII.astype(float) ** 2, ground.shape)[ground]
    usual = np.random.default_rng(0).choice(colour[ground], OPTIONS.sampled, p=area / area.sum())
    rare = np.zeros_like(ground)
    rare[ground] = KDTree(usual).query(colour[ground], OPTIONS.fellows)[0][:, -1] > OPTIONS.rare
    return smoothed(rare, 2, 2) > 0.1


def evening_gain(colour: Array, bare: Array) -> Array:
    """Return a polar map of the factor that takes the slope of brightness off the `bare` ground.

    Grass is darker under the camera and lighter away from the sun. Pieces of it would be a chequerboard.
    """
    terms = np.dstack([np.ones(bare.shape), polar_positions(), np.broadcast_to(RADII, bare.shape)])
    weights = terms[bare][:, 3:]  # The root of a cell's area.
    light = np.log(colour[bare].mean(axis=1, keepdims=True) + BLACK)
    slope = (terms @ np.linalg.lstsq(terms[bare] * weights, light * weights, rcond=None)[0])[..., 0]
    usual = np.average(slope[bare], weights=weights[:, 0] ** 2) if bare.any() else 0
    return np.exp(np.clip(usual - slope, -OPTIONS.evened, OPTIONS.evened)).astype(np.float32)


@dataclass(frozen=True)
class _Grid:
    """Square pieces. Positions are complex numbers, in metres from the real station."""

    corner: complex
    stations: Array  # (rows, columns): the composed station of each piece
    turns: Array  # The factors that take a vector from there into the photograph.

    def middles(self) -> Array:
        rows, columns = np.indices(self.turns.shape) + 0.5
        return (self.corner + OPTIONS.side * (columns + 1j * rows)).astype(np.complex64)

    def sources(self, places: Array) -> tuple[Array, Array]:
        """Return where places come from, and how far inside their pieces they lie, up to a half."""
        place = (places - np.complex64(self.corner)) / np.float32(OPTIONS.side)
        rows, columns = self.turns.shape
        row, column = np.floor(place.imag).clip(0, rows - 1), np.floor(place.real).clip(0, columns - 1)
        inward = 0.5 - np.maximum(np.abs(place.imag - row - 0.5), np.abs(place.real - column - 0.5))
        piece = (row * columns + column).astype(np.intp)
        return _as_plan((places - self.stations.take(piece)) * self.turns.take(piece)), inward


class Patchwork:
    """Two grids of pieces, which hide each other's edges. Positions are (N, 2) metres from the station."""

    def __init__(self, stock: Stock, wanted: Field, wedge: Wedge) -> None:
        """`wanted` gives the colour that the photograph shows at positions, however badly."""
        self._stock, self._wanted, self._wedge = stock, wanted, wedge.prolonged()
        standing_out = np.tanh(
            lengths(stock.colour - smoothed(stock.colour, *OPTIONS.around)) / OPTIONS.contrast
        )
        self._claims = np.dstack([stock.fit, standing_out]).astype(np.float32)
        self._grids: list[_Grid] = []
        low, high = self._wedge.box(OPTIONS.reach[1])
        blank, rng = (
            np.zeros(np.ceil((high - low) / OPTIONS.side).astype(int)[::-1] + 1),
            np.random.default_rng(0),
        )
        for corner in (low, low - OPTIONS.side / 2):
            self._grids.append(self._chosen(_Grid(complex(*corner), blank, blank), rng))

    def _chosen(self, grid: _Grid, rng: np.random.Generator) -> _Grid:
        """Try some stations and turns for each piece, at a few places in it, and keep the cheapest."""
        middles, steps = grid.middles().reshape(-1, 1), np.linspace(-0.4, 0.4, OPTIONS.probes) * OPTIONS.side
        places, size = middles + (steps[:, None] + 1j * steps).ravel(), (len(middles), OPTIONS.candidates)
        seen = _as_complex(self._wedge.off_path(_as_plan(middles[:, 0])))[:, None]
        seen /= np.maximum(np.abs(seen) / OPTIONS.farthest, 1)
        # An area is seen from all sides. Pieces that all faced the path would lie in rows.
        seen, jitter = (0, OPTIONS.farthest) if self._wedge.roaming else (seen, OPTIONS.jitter)
        stations = middles - seen + jitter * _as_complex(rng.uniform(-1, 1, (*size, 2)))
        turns = np.exp(2j * np.pi * rng.random(size)) * rng.uniform(1, OPTIONS.shrunk, size)
        sources = _as_plan((places[:, None] - stations[..., None]) * turns[..., None])
        colours, fit, thickets = (read_polar(each, sources) for each in self._stock)

        plan = _as_plan(places.ravel())
        apart = colours - self._wanted(plan)[:, :3].reshape(len(places), 1, -1, 3)
        walked = (self._wedge.from_path(plan) < OPTIONS.walked).reshape(len(places), 1, -1)
        costs = OPTIONS.unfit * (1 - fit) + walked * (lengths(apart) + OPTIONS.blocking * thickets)
        for other in self._grids:
            costs += lengths(colours - read_polar(self._stock.colour, other.sources(places)[0])[:, None])
        best = np.arange(len(places)), (costs.mean(axis=2) + lengths(apart.mean(axis=2))).argmin(axis=1)
        stations, turns = (
            each[best].reshape(grid.turns.shape).astype(np.complex64) for each in (stations, turns)
        )
        return replace(grid, stations=stations, turns=turns)

    def pieces(self, plan: Array) -> list[tuple[Array, Array, Array]]:
        """List for each grid the numbers of the positions that it covers, their sources, and its share."""
        reached = wrapped.smoothstep(self._wedge.from_walk(plan), *OPTIONS.reach[::-1])
        reached *= wrapped.smoothstep(lengths(plan), *OPTIONS.begin)
        near, rng = np.flatnonzero(reached), np.random.default_rng(0)
        plan = plan[near]
        sources, inward = map(
            np.array, zip(*(grid.sources(_as_complex(plan)) for grid in self._grids), strict=True)
        )
        fit, standing_out = np.moveaxis(read_polar(self._claims, sources), -1, 0)
        fit = fit * np.minimum(20 * inward, 1)
        # A seam goes round a stone or a bush.
        claims = inward + fit * (0.5 + OPTIONS.prominence * standing_out)
        ragged = sum(OPTIONS.ragged * size**0.5 * noise(plan, size, rng) for size in OPTIONS.rags)
        second = wrapped.smoothstep(claims[1] - claims[0] + ragged, -OPTIONS.seam, OPTIONS.seam)
        shares = np.array([1 - second, second]) * wrapped.smoothstep(fit + ragged, 0.35, 0.65) * reached[near]
        return [
            (near[share > 0], own[share > 0], share[share > 0])
            for own, share in zip(sources, shares, strict=True)
        ]

    def laid(self, plan: Array) -> Stock:
        """Return what the stock has where positions come from, times `fit`, which is their cover."""
        laid, every = (
            np.zeros((len(plan), 5), np.float32),
            np.dstack(self._stock._replace(fit=0 * self._stock.fit + 1)),
        )
        for covered, sources, share in self.pieces(plan):
            laid[covered] += share[:, None] * read_polar(every, sources)
        return Stock(laid[:, :3], laid[:, 3], laid[:, 4])
