"""Image operations on panoramas. All of them wrap at the longitude seam."""

from collections.abc import Callable
from typing import Final

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..types import Array
from .projection import panorama_pixels

_REMAP_LIMIT: Final = 16384  # OpenCV's maps must be under 32767 a side.
_SMALL_DISC: Final = 8  # Pixels of radius, below which stamping a disc is faster than measuring distances.


def pad(image: Array, columns: int) -> Array:
    """Add so many columns from across the seam on each side."""
    width = image.shape[1]
    padded = np.empty((len(image), width + 2 * columns, *image.shape[2:]), image.dtype)
    left, right = (image.take(np.arange(start, start + columns), 1, mode="wrap") for start in (-columns, 0))
    return np.concatenate([left, image, right], axis=1, out=padded)


def across_seam(operation: Callable[[Array], Array], image: Array, reach: float) -> Array:
    """Apply an operation that looks at most `reach` pixels to each side."""
    columns = int(np.ceil(reach)) + 1
    return np.ascontiguousarray(operation(pad(image, columns))[:, columns:-columns])


def per_degree(image: Array) -> float:
    """Return the pixels in a degree."""
    return image.shape[1] / 360


def resize(image: Array, width: int) -> Array:
    """Resize to (width / 2, width). A bool mask stays one."""
    if image.shape[:2] == (width // 2, width):
        return image
    if image.dtype == np.bool_:
        return resize(image.astype(np.float32), width) > 0.5
    if image.shape[1] >= width:
        return cv2.resize(image, (width, width // 2), interpolation=cv2.INTER_AREA)
    scale = (image.shape[1] / width, image.shape[0] / (width // 2))
    to_source = np.array([[scale[0], 0, scale[0] / 2 + 0.5], [0, scale[1], scale[1] / 2 - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pad(image, 1), to_source, (width, width // 2), None, flags, cv2.BORDER_REPLICATE)


def choose(mask: Array, chosen: Array, other: Array) -> Array:
    """Choose between two pictures, which may be a whole number of times finer than the mask."""
    mask = cv2.resize(mask.astype(np.uint8), other.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return cv2.copyTo(chosen, mask, other.copy())


def blur(image: Array, sigma: float) -> Array:
    """Blur by a Gaussian of `sigma` pixels, to float32. Wide blurs run on a smaller copy."""
    image, width = image.astype(np.float32, copy=False), image.shape[1]
    if sigma > 5 and width % 4 == 0 and image.shape[0] * 2 == width:
        return resize(blur(resize(image, width // 2), sigma / 2), width)
    return across_seam(lambda padded: cv2.GaussianBlur(padded, (0, 0), sigma), image, 4 * sigma)


def weighted_blur(image: Array, weight: Array, sigma: float) -> Array:
    """Return the mean of the weighted pixels nearby."""
    weight = weight.astype(np.float32)
    total = np.maximum(blur(weight, sigma), 1e-12)
    return blur(image * _like(weight, image), sigma) / _like(total, image)


def _like(plane: Array, image: Array) -> Array:
    """Repeat it for each channel. NumPy is four times slower to broadcast along so short an axis."""
    return cv2.merge([plane] * image.shape[2]).reshape(image.shape) if image.ndim == 3 else plane


def distance_to(mask: Array, reach: float) -> Array:
    """Measure the pixels to the nearest set pixel, exactly up to `reach`."""
    unset = (~mask).astype(np.uint8)
    return across_seam(lambda padded: cv2.distanceTransform(padded, cv2.DIST_L2, 5), unset, reach)


def dilate(mask: Array, radius: float) -> Array:
    if not 0 <= radius < _SMALL_DISC:
        return distance_to(mask, radius) <= radius + 0.45
    disc = distance_to(np.pad([[True]], _SMALL_DISC), 0) <= radius + 0.45
    disc = disc[np.ix_(disc.any(axis=1), disc.any(axis=0))].astype(np.uint8)
    return across_seam(lambda padded: cv2.dilate(padded, disc), mask.astype(np.uint8), radius) > 0


def erode(mask: Array, radius: float) -> Array:
    return ~dilate(~mask, radius)


def morphology(image: Array, operation: int, window: tuple[int, int]) -> Array:
    """Apply one of OpenCV's morphological operations, with a window of so many rows and columns."""
    kernel = np.ones(window, np.uint8)
    return across_seam(lambda padded: cv2.morphologyEx(padded, operation, kernel), image, window[1])


def least_nearby(image: Array, reach: int) -> Array:
    """Take the minimum within a square that goes `reach` pixels to each side."""
    return morphology(image, cv2.MORPH_ERODE, (2 * reach + 1, 2 * reach + 1))


def greatest_nearby(image: Array, reach: int) -> Array:
    return -least_nearby(-image, reach)


def label(mask: Array) -> tuple[Array, int]:
    """Number the connected regions from 1."""
    count, labels = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    left, right = labels[:, 0], labels[:, -1]
    touching = (left > 0) & (right > 0)
    links = sparse.coo_matrix((np.ones(touching.sum()), (left[touching], right[touching])), (count, count))
    count, merged = connected_components(links, directed=False)
    return merged[labels], count - 1


def holding(mask: Array, seeds: Array, gap: float = 0.0) -> Array:
    """Keep the regions of a mask that hold a seed, or lie within `gap` degrees of one that does."""
    groups, count = label(dilate(mask, gap / 2 * per_degree(mask)) if gap else mask)
    return mask & (np.bincount(groups[seeds], minlength=count + 1) > 0)[groups]


def spread(image: Array, known: Array) -> Array:
    """Keep known pixels and fill the rest smoothly (push-pull), as float32. Far from any, their mean."""
    if not known.any():
        return np.zeros(image.shape, np.float32)
    weight = known.astype(np.float32)
    total = cv2.copyTo(image.astype(np.float32, copy=False), known.astype(np.uint8))
    return _pull(total.reshape(image.shape), weight)


def _pull(total: Array, weight: Array) -> Array:
    mean = total / _like(np.maximum(weight, 1e-20), total)
    if weight.min() > 0.25 or weight.shape[0] <= 1:
        return np.where(_like(weight, total) > 0, mean, total.sum((0, 1)) / weight.sum())
    width = 2 * (weight.shape[0] // 2)
    coarse = _pull(blur(resize(total, width), 0.6), blur(resize(weight, width), 0.6))
    trust = _like(np.minimum(4 * weight, 1), total)
    kept, doubt = trust * mean, 1 - trust
    # One relaxation at each scale ties the guess to the known pixels beside it.
    return kept + doubt * blur(kept + doubt * resize(coarse, weight.shape[1]), 1.0)


def remap(image: Array, column: Array, row: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """Sample any image at positions of any shape. Its border is repeated beyond it."""
    count = column.size
    maps = np.zeros((2, max(-(-count // _REMAP_LIMIT), 1), min(max(count, 1), _REMAP_LIMIT)), np.float32)
    maps.reshape(2, -1)[0, :count], maps.reshape(2, -1)[1, :count] = column.ravel(), row.ravel()
    values = cv2.remap(image, maps[0], maps[1], interpolation, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(-1, *image.shape[2:])[:count].reshape(column.shape + image.shape[2:])


def sample(panorama: Array, vectors: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """Return what a panorama shows toward (..., 3) vectors of any length."""
    if panorama.dtype == np.bool_:
        return sample(panorama.astype(np.uint8), vectors, cv2.INTER_NEAREST) > 0
    column, row = panorama_pixels(vectors, panorama.shape[1])
    if interpolation == cv2.INTER_NEAREST:  # No column lies beyond the seam, so the copy is spared.
        return remap(panorama, column, row, interpolation)
    return remap(pad(panorama, 3), column + 3, row, interpolation)


def turn(panorama: Array, yaw: float) -> Array:
    """Turn the scene counter-clockwise by the whole number of pixels nearest to `yaw` degrees."""
    return np.roll(panorama, -round(yaw * per_degree(panorama)), axis=1)


def smoothstep(value: Array, start: float | Array, end: float | Array) -> Array:
    """Rise from 0 at `start` to 1 at `end`, with no kink at either."""
    share = np.clip((value - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)
