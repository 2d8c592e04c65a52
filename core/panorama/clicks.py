"""Objects that the user has pointed at. They are a layer over the foreground mask that was found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.projection import latitudes, panorama_pixels, unit_vectors
from ..protocols import Segmenter
from ..storage.objects.outlines import SAME, Outline
from ..types import Array
from .foreground import OPTIONS as FOREGROUND_OPTIONS
from .objects import OPTIONS as OBJECT_OPTIONS
from .objects import outline_of


@dataclass(frozen=True)
class ClickOptions:
    """The settings of `thing_at` and `with_things`."""

    detail: float = 21 / 32  # At every quality, so that a click finds the same thing.
    # Degrees that the network sees round a click, at least and at most.
    field: tuple[float, float] = (40.0, 160.0)
    room: float = 1.5  # Times the widest object that is found unasked: what the network sees at first.
    gap: float = 0.4  # Degrees between two objects that touch.
    good_fit: float = 0.8  # Of a mask's box to the one that is stored. There is no need to look again.
    absorbed: float = 0.6  # Of an object. If a clicked one covers more, the rest would be a sliver.


OPTIONS = ClickOptions()


def pixel_of(direction: tuple[float, float], width: int) -> tuple[int, int]:
    """Return the row and column at a bearing and an elevation."""
    column, row = panorama_pixels(unit_vectors(*np.radians(direction)), width)
    return min(max(round(float(row)), 0), width // 2 - 1), round(float(column)) % width


def _gap(mask: Array) -> Array:
    return wrapped.dilate(mask, max(OPTIONS.gap * wrapped.per_degree(mask), 2))


def _looks(
    colour: Array, depth: Array, sky: Array, pixel: tuple[int, int], segmenter: Segmenter
) -> Iterator[list[tuple[Array, bool]]]:
    """Yield whole things at a pixel, and whether the network is sure of each: from near, then from afar."""
    tangent = OPTIONS.room * FOREGROUND_OPTIONS.widest / 2 / depth[pixel]
    close = np.clip(2 * np.degrees(np.arctan(tangent)), *OPTIONS.field)
    allowed = ~sky & (np.abs(latitudes(len(sky))) < OBJECT_OPTIONS.highest)[:, None]
    for field in dict.fromkeys([close, min(2 * close, OPTIONS.field[1])]):
        side = round(field * wrapped.per_degree(depth))
        top, left = min(max(pixel[0] - side // 2, 0), len(depth) - side), pixel[1] - side // 2
        box = np.ix_(top + np.arange(side), (left + np.arange(side)) % depth.shape[1])
        prompt, found = np.array([(side // 2, pixel[0] - top)], np.float32), []
        for logits, score in zip(*segmenter.segment(colour[box], prompt, OPTIONS.detail), strict=True):
            mask = np.zeros(depth.shape, bool)
            mask[box] = cv2.resize(logits, (side, side), interpolation=cv2.INTER_LINEAR) > 0
            mask = _piece(mask & allowed, pixel)
            # What runs out of the picture sideways is the ground or a wall. A trunk may run out at the top.
            if mask.any() and not mask[box][:, [0, -1]].any():
                is_stable = (logits > 1).sum() >= FOREGROUND_OPTIONS.min_stability * (logits > -1).sum()
                found.append((mask, bool(is_stable and score > FOREGROUND_OPTIONS.min_iou)))
        yield found


def _piece(mask: Array, pixel: tuple[int, int]) -> Array:
    """Return the connected part at a pixel, or nothing if that is a speck."""
    labels, _ = wrapped.label(mask)
    piece = mask & (labels == labels[pixel])
    return piece & (piece.sum() >= OBJECT_OPTIONS.smallest * wrapped.per_degree(mask) ** 2)


def thing_at(
    colour: Array,
    depth: Array,
    sky: Array,
    taken: Array,
    direction: tuple[float, float],
    segmenter: Segmenter,
) -> Array | None:
    """Return the mask of what a new click means, clear of the objects that there are.

    The network offers a leaf, a branch and the bush. It is the largest of which it is sure.
    """
    pixel, free = pixel_of(direction, depth.shape[1]), ~_gap(taken)
    for found in _looks(colour, depth, sky, pixel, segmenter):
        masks = [_piece(mask & free, pixel) for mask, is_sure in found if is_sure]
        if masks := [mask for mask in masks if mask.any()]:
            return max(masks, key=np.count_nonzero)
    return None


def with_things(
    colour: Array,
    depth: Array,
    sky: Array,
    foreground: Array,
    wanted: Sequence[Outline],
    segmenter: Segmenter,
) -> Array:
    """Return the mask with an object for each outline, as far as the network finds them again."""
    for outline in wanted:
        pixel, free = pixel_of(outline.inside, depth.shape[1]), ~_gap(foreground)
        fits = []
        for found in _looks(colour, depth, sky, pixel, segmenter):
            masks = [*(_piece(mask & free, pixel) for mask, _ in found), *(mask for mask, _ in found)]
            fits += [(outline.overlap(outline_of(mask)), mask) for mask in masks if mask.any()]
            if any(fit > OPTIONS.good_fit for fit, _ in fits):
                break
        fit, mask = max(fits, key=lambda pair: pair[0], default=(0, foreground))
        if fit >= SAME:
            labels, _ = wrapped.label(foreground)
            areas = np.bincount(labels.ravel())
            absorbed = np.bincount(labels[mask], minlength=len(areas)) > OPTIONS.absorbed * areas
            foreground = foreground & ~absorbed[labels] & ~_gap(mask) | mask
    return foreground
