"""Inpainting a flat picture with no weights: patches of it are laid over a hole, from the rim inward."""

import cv2
import numpy as np

from ...geometry.colour import to_bytes
from ...types import Array

GRID = 192  # Cells along a side of the copy in which patches are matched.
REACH = 13  # Cells from a patch's middle to its edge: enough to carry a kerb or a joint across.
LAID = 8  # Cells from its middle that are used. The rest only has to match.
# Costs, in levels of mismatch.
FAR_COST = 12.0  # For a source the whole picture away. Near ground is more like it, and as sharp.
REUSE_COST = 2.5  # For each time that it has been used.
UNUSUAL_COST = 0.25  # For each level by which it differs from all that borders the hole, as furniture does.
GRAIN_WEIGHT = 2.0  # Of local contrast beside colour. Without it, the blandest patch always matches best.


def _blur(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma)


def _within(mask: Array, reach: int) -> Array:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0


def _unusual(cells: Array, hole: Array) -> Array:
    """For the patch about each cell, how far its colours lie from the nearest tenth of the hole's rim."""
    broad = cv2.resize(cells, (GRID // 4, GRID // 4), interpolation=cv2.INTER_AREA)
    rim = cells[_within(hole, 4) & ~hole]
    distances = np.abs(broad[:, :, None] - rim[:: len(rim) // 100 + 1]).mean(axis=3)
    nearest = cv2.resize(np.quantile(distances, 0.1, axis=2).astype(np.float32), (GRID, GRID))
    return np.sqrt(cv2.blur(nearest**2, (2 * LAID + 1,) * 2).clip(0))


def _next_place(cells: Array, todo: Array) -> tuple[int, int]:
    """On the rim, where most is known and a line runs into the hole."""
    known = ~todo
    grey = _blur(cells[..., :3].mean(axis=2) * known, 1) / np.maximum(_blur(known, 1), 1e-6)
    lines = np.hypot(*np.gradient(grey)) * ~_within(todo, 1)
    urgency = cv2.blur(known.astype(np.float32), (2 * REACH + 1,) * 2) * (1 + _blur(lines, 3))
    row, column = np.unravel_index(np.argmax(urgency * (todo & _within(known, 1))), todo.shape)
    return int(row), int(column)


def _mismatch(sources: Array, wanted: Array, known: Array) -> Array:
    """The root mean square over the known cells, for the patch about each cell of `sources`."""
    weight = (known / known.sum()).astype(np.float32)
    kernels = np.dstack([-2 * wanted * weight[..., None], weight])
    planes = np.dstack([sources, (sources**2).sum(axis=2)])
    squares = np.sum(
        [cv2.filter2D(planes[..., k], -1, kernels[..., k]) for k in range(planes.shape[2])], axis=0
    )
    return np.sqrt(np.maximum(squares + (wanted**2).sum(axis=2).ravel() @ weight.ravel(), 0) / 3)


def _about(row: int, column: int, scale: int = 1) -> tuple[slice, slice]:
    return np.s_[
        scale * (row - REACH) : scale * (row + REACH + 1),
        scale * (column - REACH) : scale * (column + REACH + 1),
    ]


def quilt(picture: Array, hole: Array, rise_cost: float = 0.0) -> Array:
    """A square picture, a multiple of `GRID` across, with its hole and a cell round it painted over.

    The outer `REACH` cells are never painted. `rise_cost`, in levels a cell, keeps sources level.
    """
    scale = len(picture) // GRID
    covered = hole.reshape(GRID, scale, GRID, scale).any(axis=(1, 3))
    inner = np.pad(np.ones((GRID - 2 * REACH,) * 2, bool), REACH)
    todo = covered & inner
    if not todo.any() or todo[inner].all():
        return picture
    small = cv2.resize(picture, (GRID, GRID), interpolation=cv2.INTER_AREA).astype(np.float32)
    grey = _blur(small.mean(axis=2) * ~covered, 1) / np.maximum(_blur(~covered, 1), 1e-6)
    grain = _blur(np.abs(small.mean(axis=2) - grey) * ~covered, 2) / np.maximum(_blur(~covered, 2), 1e-6)
    sources = np.dstack([small - small.mean(), GRAIN_WEIGHT * grain])
    # A patch that shows any of the hole comes last, whatever else it costs.
    costs = UNUSUAL_COST * _unusual(small, covered) + 1e6 * cv2.blur(
        covered.astype(np.float32), (2 * REACH + 1,) * 2
    )
    costs[~inner] = np.inf
    rows, columns = np.indices(todo.shape, np.float32, sparse=True)
    disc = np.hypot(*np.ogrid[-REACH : REACH + 1, -REACH : REACH + 1]) <= LAID + 0.5
    cells, result, side = sources.copy(), picture.copy(), scale * len(disc)
    while todo.any():
        row, column = _next_place(cells, todo)
        target = _about(row, column)
        known = ~(todo | covered & ~inner)[target]
        away = FAR_COST / GRID * np.sqrt((rows - row) ** 2 + (columns - column) ** 2) + rise_cost * np.abs(
            rows - row
        )
        best = divmod(int(np.argmin(_mismatch(sources, cells[target], known + 1e-6) + costs + away)), GRID)
        costs += (
            REUSE_COST
            * np.exp(-(((rows - best[0]) / LAID) ** 2))
            * np.exp(-(((columns - best[1]) / LAID) ** 2))
        )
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
