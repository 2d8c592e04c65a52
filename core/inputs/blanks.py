"""The black or white that a stitcher leaves where it had no photograph.

A blank reaches a pole, is flat, and ends abruptly. A night sky fades; a white one ends at the skyline.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..storage.pictures.reading import Picture
from ..types import Array
from .photo_sphere import has_found_tilt


@dataclass(frozen=True)
class BlankOptions:
    """The settings of `without_blanks`."""

    search_width: int = 1024
    flat: int = 3  # Levels from black or white, as a JPEG returns them.
    window: int = 20  # Rows in which the edge is sought. A JPEG rings for up to 16 before it.
    least_step: int = 8  # Levels
    abrupt: float = 0.55  # Of the picture's level, reached within three rows.
    # Of a blank's columns. In the others the picture may be as dark, or as light, as the blank.
    most: float = 0.7
    least_columns: float = 0.25  # Of the picture's. A shadow is narrower.
    lowest_sky_edge: float = 0.44  # Of the height: 11° above the horizon. What ends lower is the sky itself.
    margin: int = 8  # Of the picture's pixels: a JPEG block that straddles the edge.


OPTIONS = BlankOptions()


def without_blanks(picture: Picture) -> Picture:
    if not picture.shown.all():  # The file itself says what is missing.
        return picture
    width = min(picture.size[0], OPTIONS.search_width)
    size = (width, max(picture.size[1] * width // picture.size[0], 2))
    small = cv2.resize(picture.pixels, size, interpolation=cv2.INTER_AREA)
    askew = has_found_tilt(picture)
    if picture.linear:
        blank = _blank((small.max(axis=2) > 0) * np.uint8(255), False, askew)
    else:
        blank = _blank(small.max(axis=2), False, askew) | _blank(255 - small.min(axis=2), True, askew)
    if not blank.any():
        return picture
    margin = math.ceil(OPTIONS.margin * width / picture.size[0])
    grown = cv2.dilate(blank.astype(np.uint8), np.ones((2 * margin + 1,) * 2, np.uint8))
    shown = cv2.resize(grown, picture.size, interpolation=cv2.INTER_NEAREST) == 0
    return replace(picture, pixels=picture.pixels * shown[..., None], shown=shown)


def _blank(level: Array, may_be_sky: bool, askew: bool) -> Array:
    """`level` is each pixel's distance from the blank's colour. If `askew`, the sky may be at either pole."""
    height = len(level)
    top, bottom = _blank_rows(level), _blank_rows(level[::-1])
    if _is_sky(top, height, ragged=askew or (may_be_sky and not bottom.any())):
        top[:] = 0
    if askew and _is_sky(bottom, height, ragged=True):
        bottom[:] = 0
    rows = np.arange(height)[:, None]
    return (rows < top) | (rows >= height - bottom)


def _is_sky(rows: Array, height: int, ragged: bool) -> bool:
    """Judge by each column's flat rows from a pole. `ragged` says that an uneven end is enough."""
    ends = rows[(rows > 0) & (rows < height)]
    if len(ends) == 0:
        return False
    straight = np.mean(np.abs(ends - np.median(ends)) <= 1) >= OPTIONS.most
    return bool(np.median(ends) > OPTIONS.lowest_sky_edge * height or (ragged and not straight))


def _blank_rows(level: Array) -> Array:
    """Count in each column the rows from the first that are blank."""
    height, width = level.shape
    lit = level > OPTIONS.flat
    flat = np.where(lit.any(axis=0), lit.argmax(axis=0), height)
    columns = np.flatnonzero((flat >= 2) & (flat < height))
    rows = np.zeros(width, int)
    if len(columns) < OPTIONS.least_columns * width:
        return rows
    about_edge = flat[columns] + np.arange(-2, OPTIONS.window + 2)[:, None]
    window = level[np.minimum(about_edge, height - 1), columns].astype(int)
    beyond = np.median(window[OPTIONS.window // 2 :], axis=0)
    edge = (window[2:-2] >= beyond / 2).argmax(axis=0)
    step = np.take_along_axis(window, edge[None] + 3, 0)[0] - np.take_along_axis(window, edge[None], 0)[0]
    if np.mean(step >= np.maximum(OPTIONS.abrupt * beyond, OPTIONS.least_step)) >= OPTIONS.most:
        rows[columns], rows[flat == height] = flat[columns] + edge, height
    return rows
