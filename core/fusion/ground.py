"""Level a sphere's terrain along the path, and lay out the grid of a part's ground."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..geometry.projection import lengths, rotation
from ..geometry.wrapped import smoothstep
from ..panorama.terrain import RIM, Terrain, node_positions
from ..types import Array, Layer, Sheet
from .cells import Cell, distance_to_line, probe_grid

LEVEL_NODES = 129
LEVELLED = (1.5, 10.0)  # m from the path: wholly levelled, and left as it was.
STEEPEST = 0.3  # Rise for each metre from the path.
RIM_DEPRESSION = np.radians(12.5)  # The rim never sinks further below the horizon, from 1.5 m off the path.
TEXEL = 1.3  # Panorama pixels, as seen from the nearest point of the path.
OVERLAP = 0.035  # Past a matched border, for each metre of distance from the eye line.
TUCK = 0.1  # The overlap's downward slope, which keeps it from flickering through its neighbour.
SKIRT = 3.0  # m past an unmatched border, falling steeply, so that two grounds cross and leave no crack.


def level_along(terrain: Terrain, line: Array, eye_height: float) -> Terrain:
    """Put the ground `eye_height` under an eye line given from the station. Slopes beside it are kept."""
    plan = node_positions(LEVEL_NODES)
    terrain = terrain.refined(LEVEL_NODES)
    apart = lengths(plan[:, :, None] - line[:, :2])
    weights = (apart**2 + 0.05) ** -3
    weights /= weights.sum(axis=2, keepdims=True)
    aside = apart.min(axis=2)
    on_path = weights @ (terrain.height(line[:, :2]) + eye_height)
    relief = terrain.heights + eye_height - on_path * (1 - smoothstep(aside, *LEVELLED))
    highest = STEEPEST * aside + 0.01
    lowest = np.minimum(highest, max((RIM - 1.5) * np.tan(RIM_DEPRESSION) - eye_height, 0.01))
    limit = np.where(relief > 0, highest, lowest)
    return Terrain((limit * np.tanh(relief / limit) - eye_height + weights @ line[:, 2]).astype(np.float32))


def _axis(start: float, stop: float, path: Array, step: float, eye_height: float) -> Array:
    """Even along the extent of the path, and beyond it as far apart as pixels are at that distance."""
    low, high = np.clip([path.min(), path.max()], start, stop)
    count = int(np.ceil((high - low) / (step * eye_height)))

    def outward(length: float) -> Array:
        return eye_height * np.sinh(step * np.arange(1, np.arcsinh(length / eye_height) / step + 1))

    parts = [low - outward(low - start)[::-1], np.linspace(low, high, count + 1), high + outward(stop - high)]
    return np.concatenate(parts).astype(np.float32)


def overlap(aside: Array, eye_height: float) -> Array:
    """Metres by which a ground runs on under its neighbour's, at these distances from the path."""
    return OVERLAP * (aside + 2 * eye_height)


def _extent(cell: Cell, plan: Array, eye_height: float) -> tuple[Array, Array]:
    """Where a cell has ground, and how far that is pushed down."""
    matched, foreign = cell.margins(plan)
    aside = distance_to_line(plan, cell.line[:, :2])
    mask = (matched > -overlap(aside, eye_height)) & (foreign > -SKIRT) & (aside < RIM)
    return mask, TUCK * np.maximum(-matched, 0) + 0.5 * np.minimum(foreign, 0) ** 2


@dataclass(frozen=True)
class GroundGrid:
    """A top-down grid over a cell: rows run along the path, columns from its left to its right."""

    cell: Cell
    eye_height: float
    ahead: Array
    right: Array

    @staticmethod
    def over(cell: Cell, width: int, eye_height: float) -> "GroundGrid":
        """As fine as a panorama of this width."""
        axes = _axes(cell)
        probe = probe_grid()
        owned = probe[_extent(cell, probe @ axes + cell.origin[:2], eye_height)[0]]
        low, high = owned.min(axis=0) - 0.5, owned.max(axis=0) + 0.5
        path = (cell.line[:, :2] - cell.origin[:2]) @ axes.T
        path = path[((path >= low) & (path <= high)).all(axis=1)]
        step = TEXEL * 2 * np.pi / width
        return GroundGrid(
            cell, eye_height, *(_axis(low[k], high[k], path[:, k], step, eye_height) for k in (0, 1))
        )

    def plan(self) -> Array:
        """(H, W, 2) world positions."""
        ahead, right = _axes(self.cell)
        return self.cell.origin[:2] + self.ahead[:, None, None] * ahead + self.right[None, :, None] * right

    def pixels(self, plan: Array) -> tuple[Array, Array]:
        """Column and row of (..., 2) world positions."""
        ahead, right = np.moveaxis((plan - self.cell.origin[:2]) @ _axes(self.cell).T, -1, 0)
        column = np.interp(right, self.right, np.arange(len(self.right)))
        return column, np.interp(ahead, self.ahead, np.arange(len(self.ahead)))

    def sheet(self, height: Callable[[Array], Array], look: Callable[[Array], tuple[Array, Array]]) -> Sheet:
        """`height` gives z for world positions; `look` gives points' colour, and whether it is known."""
        plan = self.plan()
        mask, drop = _extent(self.cell, plan, self.eye_height)
        positions = np.dstack([plan, height(plan)]).astype(np.float32)
        colour, known = look(positions)
        positions[..., 2] -= drop
        return Sheet("surface", Layer.GROUND, positions, colour, mask & known)


def _axes(cell: Cell) -> Array:
    """Rows: ahead and right, in plan."""
    return rotation(cell.yaw)[:2, :2].T * np.array([[1], [-1]], np.float32)
