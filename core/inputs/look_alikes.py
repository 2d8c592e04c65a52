"""Pictures that people take for an equirectangular panorama, told by shape and content."""

import cv2
import numpy as np

from ..geometry.colour import LUMINANCE
from ..types import Array
from .photo_sphere import has_aspect
from .picture_files import Picture

THUMBNAIL = 384  # Pixels a side; it divides into the halves, thirds and quarters of every layout.
FLAT = 6.0  # Levels of 255: the spread of a blank area, with JPEG noise.
DARK = 40.0  # Levels of 255, outside a lens's circle.
ALIKE = 0.6  # Correlation of two eyes' detail.

_CONVERT = "Convert it to an equirectangular panorama, twice as wide as high."
_STEREO = "Use --projection stereo to read one eye."
_STRIP = "If it goes all the way round, use --projection strip; the sky and ground are then filled in."
_PHOTOGRAPH = "Use an equirectangular picture, twice as wide as high, or give a photograph with --image."


def look_alike(picture: Picture) -> tuple[str, str] | None:
    """What it seems to be and what to do about it, or None for a whole equirectangular panorama."""
    size = picture.size
    grey = picture.resized(THUMBNAIL, THUMBNAIL)[0] @ LUMINANCE
    if size[0] > 1.7 * size[1] and _has_two_lens_circles(grey, size):
        return (
            "a dual fisheye picture",
            "Stitch it in the camera's own app, and export it as equirectangular.",
        )
    if has_aspect(size, 2):
        if _halves_alike(grey.T) and _is_cut(grey.T, 1 / 2):
            return "a stereo pair of 180° views", "Use a panorama that goes all the way round."
        return None
    if has_aspect(size, 1):
        if _halves_alike(grey):
            return "a stereo pair, one eye above the other", _STEREO
        return "a square stereo pair or an ordinary photograph", f"{_STEREO} Give a photograph with --image."
    if has_aspect(size, 4) and _halves_alike(grey.T):
        return "a stereo pair, side by side", _STEREO
    if _is_cube_map(grey, size):
        return "a cube map", _CONVERT
    if size[0] > 2 * size[1]:
        return "a wide strip with no Photo Sphere metadata", _STRIP
    return "an ordinary photograph", _PHOTOGRAPH


def _halves_alike(grey: Array) -> bool:
    """Top and bottom. The blur forgives parallax; taking out each row's and column's mean, the horizon."""
    halves = [cv2.GaussianBlur(half, (0, 0), 2) for half in np.split(np.ascontiguousarray(grey), 2)]
    first, second = (half - half.mean(0) - half.mean(1)[:, None] + half.mean() for half in halves)
    first, second = (half - cv2.GaussianBlur(half, (0, 0), 12) for half in (first, second))
    return bool((first * second).sum() > ALIKE * np.linalg.norm(first) * np.linalg.norm(second) + 1)


def _is_cut(grey: Array, at: float) -> bool:
    """Whether the picture jumps across this row far more than across the rows around it."""
    jumps = np.abs(np.diff(grey, axis=0)).mean(axis=1)
    row = round(at * THUMBNAIL) - 1
    return bool(jumps[row] > 2 * np.delete(jumps[row - 12 : row + 13], [11, 12, 13]).max())


def _has_two_lens_circles(grey: Array, size: tuple[int, int]) -> bool:
    """Side by side from the top edge, as cameras store them."""
    centres = (np.arange(THUMBNAIL) + 0.5) / THUMBNAIL
    radius = np.hypot((centres * 4 % 2 - 1)[None, :], (centres * 4 * size[1] / size[0] - 1)[:, None])
    corners = grey[radius > 1.08]
    # A night panorama has dark corners too, but is no brighter just inside the circles.
    inside, outside = np.median(grey[(radius > 0.75) & (radius < 0.9)]), np.percentile(corners, 97)
    return bool(outside < DARK and inside > 2 * outside + FLAT)


def _is_cube_map(grey: Array, size: tuple[int, int]) -> bool:
    if size[1] > size[0]:
        grey, size = grey.T, (size[1], size[0])
    if has_aspect(size, 4 / 3):  # A cross leaves its corners blank.
        return all(
            corner.std() < FLAT
            for row in (grey[: THUMBNAIL // 3 - 4], grey[4 - THUMBNAIL // 3 :])
            for corner in (row[:, : THUMBNAIL // 4 - 4], row[:, 4 - THUMBNAIL // 4 :])
        )
    if has_aspect(size, 3 / 2):
        return _is_cut(grey, 1 / 2)
    return has_aspect(size, 6) and any(_is_cut(grey.T, face / 6) for face in range(1, 6))
