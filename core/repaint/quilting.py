"""Fill a picture's hole with pieces from round it. They are only slid, so lines keep their direction."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from ..geometry import laplace
from ..geometry.colour import BLACK, to_bytes
from ..types import Array
from .options import OPTIONS


def harmonic(values: Array, known: Array, upright: float = 1.0) -> Array:
    """Continue (H, W, C) values from where they are known. `upright` weighs columns against rows."""
    height, width = known.shape
    edges = laplace.pixel_edges(np.pad(np.ones_like(known), ((0, 0), (0, 1))))
    edges -= edges // (width + 1)  # The empty column has kept the picture from wrapping.
    operator = laplace.laplacian(edges, np.where(edges[:, 1] - edges[:, 0] == 1, 1, upright), known.size)
    solved = laplace.solve(operator, values.reshape(known.size, -1), ~known.ravel(), direct=True)
    return solved.reshape(height, width, -1).astype(np.float32)


def _small(plane: Array) -> Array:
    return cv2.resize(plane.astype(np.float32), (OPTIONS.cells,) * 2, interpolation=cv2.INTER_AREA)


def _features(picture: Array, guide: Array) -> Array:
    """Roughness counts beside colour, or a smooth guess would choose smooth pieces."""
    grey = picture.mean(axis=2, dtype=np.float32)
    rough = _small(np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 2)))
    colour = _small(picture)
    hue = colour - colour.mean(axis=2, keepdims=True)
    return np.dstack([colour + OPTIONS.hue_cost * hue, OPTIONS.rough_cost * rough, _small(guide)])


def _pieces(
    features: Array, known: Array, hole: Array, upright: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return (K, 2) shifts in cells, and for each cell the one that it is copied by."""
    rows, columns = np.nonzero(ndimage.binary_dilation(hole, iterations=2 * round(OPTIONS.coherence)))
    box = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    size, reach = hole[box].shape, OPTIONS.cells // 3
    shifts = (
        np.rint(rng.normal(0, reach / 2, (OPTIONS.shifts, 2)) * (upright**0.25, 1))
        .astype(int)
        .clip(-reach, reach)
    )
    top, left = (shifts + reach + (rows.min(), columns.min())).T
    padded = np.pad(features, ((reach, reach), (reach, reach), (0, 0))).transpose(2, 0, 1)
    sources = sliding_window_view(padded, (len(padded), *size))[0, top, left]
    barred = np.pad(np.logical_not(ndimage.binary_erosion(known)), reach, constant_values=True)
    unusable = sliding_window_view(barred, size)[top, left]
    guess, inside = harmonic(features, known, upright)[box].transpose(2, 0, 1), hole[box]
    weight = np.where(inside, OPTIONS.guessed, known[box]).astype(np.float32)

    def pooled(planes: Array) -> Array:
        return ndimage.gaussian_filter(planes, OPTIONS.coherence, mode="constant", truncate=2, axes=(-2, -1))

    unlike = np.where(unusable, np.float32(OPTIONS.seam_cost * 4), np.abs(sources - guess).sum(axis=1))
    costs = pooled(unlike * weight) / (pooled(weight) + 1e-6) + np.float32(1e3) * unusable
    costs = (costs * rng.uniform(1, 1 + OPTIONS.chance, (len(costs), 1, 1)))[:, inside]
    chosen = [int(costs.sum(axis=1).argmin())]
    while len(chosen) < OPTIONS.pieces:
        gains = np.maximum(costs[chosen].min(axis=0) - costs - OPTIONS.seam_cost, 0).sum(axis=1)
        if gains.max() <= inside.sum() / 2:
            break
        chosen.append(int(gains.argmax()))
    choice = np.zeros(hole.shape, int)
    choice[hole] = costs[chosen].argmin(axis=0)
    nearest = np.asarray(ndimage.distance_transform_edt(~hole, return_distances=False, return_indices=True))
    return shifts[chosen], choice[tuple(nearest)]


def quilted(picture: Array, known: Array, hole: Array, guide: Array, upright: float, seed: int) -> Array:
    """Fill from where the `guide` is alike. The picture is square, and a multiple of `OPTIONS.cells`."""
    side, rng = len(picture), np.random.default_rng(seed)
    sure, open_cells = _small(known & ~hole) > 0.99, _small(hole) > 0
    if not (sure.any() and open_cells.any()):
        return picture
    shifts, choice = _pieces(_features(picture, guide), sure, open_cells, upright, rng)
    light = np.log(picture + np.float32(BLACK))
    plain = harmonic(_small(light), sure, upright)
    wobble = cv2.resize(rng.normal(0, 0.6, (*choice.shape, 2)).astype(np.float32), (side, side))
    ragged = (np.indices((side, side)) * (len(choice) / side) + wobble.transpose(2, 0, 1)).astype(int)
    chosen = choice[tuple(ragged.clip(0, len(choice) - 1))]
    total, weights = cv2.resize(plain, (side, side)) * 1e-3, np.full((side, side), 1e-3, np.float32)
    for index, shift in enumerate(shifts * (side // len(choice))):
        piece, given = (np.roll(plane, -shift, (0, 1)) for plane in (light, known & ~hole))
        weight = (
            given
            * cv2.GaussianBlur((chosen == index).astype(np.float32), (0, 0), side / len(choice) / 2) ** 2
        )
        total, weights = total + weight[..., None] * piece, weights + weight
    copied = total / weights[..., None]
    # The pieces take on the light of this place, as it is at the border.
    step = cv2.GaussianBlur(np.where(sure[..., None], _small(light - copied), 0), (0, 0), 1)
    step /= cv2.GaussianBlur(sure.astype(np.float32), (0, 0), 1)[..., None] + 1e-6
    tint = harmonic(step.clip(-OPTIONS.most_tint, OPTIONS.most_tint), sure)
    return to_bytes(np.exp(copied + cv2.resize(tint, (side, side))) - BLACK)
