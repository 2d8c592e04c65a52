"""Inpainting a flat picture with no weights: patches of it are laid over a hole, from the rim inward."""

from dataclasses import dataclass
from typing import Final

import cv2
import numpy as np

from ...geometry.colour import to_bytes
from ...types import Array


@dataclass(frozen=True)
class RepaintingOptions:
    """The settings of `quilt`, and of `fill_missing` and `paint_out`, which call it."""

    grid: int = 192  # Cells along a side of the copy in which patches are matched.
    reach: int = 13  # Cells from a patch's middle to its edge: enough to carry a kerb or a joint across.
    laid: int = 8  # Cells from its middle that are used. The rest only has to match.
    # Costs, in levels of mismatch.
    far_cost: float = 12.0  # For a source the whole picture away. Near ground is more like it, and as sharp.
    reuse_cost: float = 2.5  # For each time that it has been used.
    # For each level by which it differs from all that borders the hole, as furniture does.
    unusual_cost: float = 0.25
    # Of local contrast beside colour. Without it, the blandest patch always matches best.
    grain_weight: float = 2.0

    # Where it is applied
    # Eye heights from the nadir, which is 67°. Further out the ground is seen from the side.
    ground_reach: float = 2.4
    # The ground that is copied is seen from further off, and holds no more.
    finest_plan: int = 3072  # Pixels, a multiple of the grid.
    finest_rows: int = 4096  # Pixels round the panorama, for wide holes.
    steep: float = 0.84  # Eye heights from the nadir, or 40°. Nearer, the ground is too bent to copy.
    widest_crop: float = 1 / 16  # Of the panorama: the most that is taken round a small thing.
    rise_cost: float = 1.5  # What stands behind a person is what stands beside them.


OPTIONS = RepaintingOptions()
_SIDE: Final = 2 * OPTIONS.reach + 1  # Cells along a patch.


def _blur(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma)


def _within(mask: Array, reach: int) -> Array:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0


def _unusual(cells: Array, hole: Array) -> Array:
    """Measure how far the colours of each cell's patch lie from the nearest tenth of the hole's rim."""
    broad = cv2.resize(cells, (OPTIONS.grid // 4, OPTIONS.grid // 4), interpolation=cv2.INTER_AREA)
    rim = cells[_within(hole, 4) & ~hole]
    distances = np.abs(broad[:, :, None] - rim[:: len(rim) // 100 + 1]).mean(axis=3)
    nearest = cv2.resize(np.quantile(distances, 0.1, axis=2).astype(np.float32), (OPTIONS.grid, OPTIONS.grid))
    return np.sqrt(cv2.blur(nearest**2, (2 * OPTIONS.laid + 1,) * 2).clip(0))


def _next_place(cells: Array, todo: Array) -> tuple[int, int]:
    """Choose the cell on the rim where most is known and a line runs into the hole."""
    known = ~todo
    grey = _blur(cells[..., :3].mean(axis=2) * known, 1) / np.maximum(_blur(known, 1), 1e-6)
    lines = np.hypot(*np.gradient(grey)) * ~_within(todo, 1)
    urgency = cv2.blur(known.astype(np.float32), (_SIDE, _SIDE)) * (1 + _blur(lines, 3))
    row, column = np.unravel_index(np.argmax(urgency * (todo & _within(known, 1))), todo.shape)
    return int(row), int(column)


def _mismatch(sources: Array, wanted: Array, known: Array) -> Array:
    """Return the root mean square over the known cells, for the patch about each cell of `sources`."""
    weight = (known / known.sum()).astype(np.float32)
    kernels = np.dstack([-2 * wanted * weight[..., None], weight])
    planes = np.dstack([sources, (sources**2).sum(axis=2)])
    terms = [cv2.filter2D(planes[..., k], -1, kernels[..., k]) for k in range(planes.shape[2])]
    squares = np.sum(terms, axis=0)
    return np.sqrt(np.maximum(squares + (wanted**2).sum(axis=2).ravel() @ weight.ravel(), 0) / 3)


def _about(row: int, column: int, scale: int = 1) -> tuple[slice, slice]:
    top, left, side = scale * (row - OPTIONS.reach), scale * (column - OPTIONS.reach), scale * _SIDE
    return np.s_[top : top + side, left : left + side]


def quilt(picture: Array, hole: Array, rise_cost: float = 0.0) -> Array:
    """Paint over the hole, and a cell round it, in a square picture that is a multiple of the grid.

    The outer `reach` cells are never painted. `rise_cost`, in levels a cell, keeps sources level.
    """
    scale = len(picture) // OPTIONS.grid
    covered = hole.reshape(OPTIONS.grid, scale, OPTIONS.grid, scale).any(axis=(1, 3))
    inner = np.pad(np.ones((OPTIONS.grid - 2 * OPTIONS.reach,) * 2, bool), OPTIONS.reach)
    todo = covered & inner
    if not todo.any() or todo[inner].all():
        return picture
    small = cv2.resize(picture, (OPTIONS.grid, OPTIONS.grid), interpolation=cv2.INTER_AREA).astype(np.float32)
    grey = _blur(small.mean(axis=2) * ~covered, 1) / np.maximum(_blur(~covered, 1), 1e-6)
    grain = _blur(np.abs(small.mean(axis=2) - grey) * ~covered, 2) / np.maximum(_blur(~covered, 2), 1e-6)
    sources = np.dstack([small - small.mean(), OPTIONS.grain_weight * grain])
    # A patch that shows any of the hole comes last, whatever else it costs.
    shows_hole = cv2.blur(covered.astype(np.float32), (_SIDE, _SIDE))
    costs = OPTIONS.unusual_cost * _unusual(small, covered) + 1e6 * shows_hole
    costs[~inner] = np.inf
    rows, columns = np.indices(todo.shape, np.float32, sparse=True)
    disc = np.hypot(*(np.indices((_SIDE, _SIDE)) - OPTIONS.reach)) <= OPTIONS.laid + 0.5
    cells, result, side = sources.copy(), picture.copy(), scale * len(disc)
    while todo.any():
        row, column = _next_place(cells, todo)
        target = _about(row, column)
        known = ~(todo | covered & ~inner)[target]
        distance = np.sqrt((rows - row) ** 2 + (columns - column) ** 2)
        away = OPTIONS.far_cost / OPTIONS.grid * distance + rise_cost * np.abs(rows - row)
        mismatch = _mismatch(sources, cells[target], known + 1e-6)
        best = divmod(int(np.argmin(mismatch + costs + away)), OPTIONS.grid)
        down, across = (rows - best[0]) / OPTIONS.laid, (columns - best[1]) / OPTIONS.laid
        costs += OPTIONS.reuse_cost * np.exp(-(down**2)) * np.exp(-(across**2))
        # The patch takes on the broad colour of its new neighbours, and fades into earlier patches.
        patch = sources[_about(*best)]
        shift = _blur((cells[target] - patch) * known[..., None], 3) / (_blur(known, 3) + 0.02)[..., None]
        fresh = todo[target] & disc
        cover = np.maximum(np.clip(2 * _blur(fresh, 1.2), 0, 1) * _within(covered, 1)[target], fresh)
        cells[target] += cover[..., None] * (patch + shift - cells[target])
        fine, old = picture[_about(*best, scale)], result[_about(row, column, scale)].astype(np.float32)
        change = fine + cv2.resize(shift[..., :3], (side, side)) - old
        whole = np.maximum(cv2.resize(cover, (side, side)), fresh.repeat(scale, 0).repeat(scale, 1))
        result[_about(row, column, scale)] = to_bytes(old + whole[..., None] * change)
        todo[target] &= ~fresh
    return result
