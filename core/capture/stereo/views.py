"""Warp source views into the reference view through a depth map, and measure their photometric cost."""

from collections.abc import Sequence
from typing import Final

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import panorama_rays
from ...types import Array
from ..photograph import Photograph
from .guided import contrast, smoothed_along
from .options import OPTIONS

MARGIN: Final = 2  # Columns across the seam.


def local_mean(image: Array) -> Array:
    return cv2.GaussianBlur(image, (5, 5), OPTIONS.window)


def grey_of(picture: Array) -> Array:
    return cv2.cvtColor(picture, cv2.COLOR_RGBA2GRAY).astype(np.float32)


def _picture(photograph: Photograph, width: int) -> Array:
    """Return RGB, and in a fourth channel 255 where it was painted."""
    painted = wrapped.resize(photograph.painted.astype(np.float32), width) > 0
    colour = wrapped.blur(wrapped.resize(photograph.colour, width), OPTIONS.soft)
    return np.dstack([np.rint(colour).astype(np.uint8), painted * np.uint8(255)])


def _toned(picture: Array, theirs: Array, ours: Array) -> Array:
    """Apply the tone curves that make its pixels `theirs` look like `ours`."""
    both = (theirs[..., 3] == 0) & (ours[..., 3] == 0)
    if not both.any():
        return picture
    levels, quantiles = np.arange(256), np.linspace(*OPTIONS.tones)
    given, wanted = (np.quantile(pixels[both][:, :3], quantiles, axis=0).T for pixels in (theirs, ours))
    curves = [np.interp(levels, [-1, *a, 256], [-1, *b, 256]) for a, b in zip(given, wanted, strict=True)]
    return cv2.LUT(picture, np.dstack([*curves, levels]).clip(0, 255).round().astype(np.uint8))


def _softened(picture: Array, coarser: Sequence[Array]) -> Array:
    """Blur it as a camera would whose pixels are so many times as large, down and across."""
    planes = np.stack(cv2.split(picture)[:3]).astype(np.float32)
    for axis, times in enumerate(coarser):
        variance = (np.square(np.clip(times, 1, OPTIONS.coarsest)) - 1) * OPTIONS.sharpness**2
        planes = smoothed_along(planes, variance / 2, axis, 1)
    return cv2.merge([*np.rint(planes).astype(np.uint8), picture[..., 3].copy()])


def _cells(column: Array, row: Array) -> Array:
    """Return flat indices into a panorama of half the size."""
    rows, columns = len(row) // 2, len(row)
    cell_row = np.minimum((row + 0.5) / 2, rows - 1).astype(np.int32)
    return cell_row * columns + ((column + 0.5) / 2).astype(np.int32) % columns


def footprints(column: Array, row: Array, axis: int) -> Array:
    """Return how many of the source's pixels one of the reference's covers."""
    half = len(row)
    aside = (np.roll(column, -1, axis) - column + half) % (2 * half) - half
    footprint = cv2.magnitude(aside, np.roll(row, -1, axis) - row)
    return wrapped.blur(np.clip(footprint, 1 / OPTIONS.coarsest, OPTIONS.coarsest), 2)


def _splatted(values: Array, cells: Array) -> Array:
    """Return the mean of what falls near each of the source's pixels; 0 where nothing does."""
    total, count = (
        wrapped.blur(np.bincount(cells.ravel(), weights, values.size // 4).reshape(-1, len(values)), 3)
        for weights in (values.ravel(), None)
    )
    return wrapped.resize(total / (count + 1e-3), values.shape[1])


def _remapped(padded: Array, column: Array, row: Array) -> Array:
    return cv2.remap(padded, column + MARGIN, row, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def apart_from(own: Photograph, others: Sequence[Photograph]) -> list[Photograph]:
    """Leave out those that stand so near that they agree with every depth."""
    return [view for view in others if np.linalg.norm(view.position - own.position) > OPTIONS.min_baseline]


class Source:
    """It holds a source view and the reference view, each blurred where it is the sharper of the two."""

    def __init__(self, baseline: Array, picture: Array, reference: Array, weight: Array) -> None:
        self.baseline = baseline  # (3,) metres from the reference
        self.picture = picture  # RGBA, with a margin across the seam
        self.weight = weight  # At each of the reference's pixels
        self.reference, self.grey = reference, grey_of(reference)
        self.mean = local_mean(self.grey)
        self.variance = local_mean(self.grey * self.grey) - self.mean * self.mean

    def dissimilarity(self, grey: Array) -> Array:
        """Return about 1 - NCC: 0 for the reference's pattern or for two blanks, 1 for unrelated patterns."""
        difference = grey - self.grey
        mean = local_mean(difference)
        both = local_mean(grey * grey) - np.square(mean + self.mean) + self.variance
        return (local_mean(difference * difference) - mean * mean) / (both + 2 * OPTIONS.noise**2)


class Views:
    """It holds a reference view and its sources at the size of `inverse`, which tells what is occluded."""

    def __init__(self, own: Photograph, others: Sequence[Photograph], inverse: Array) -> None:
        self.width = width = inverse.shape[1]
        self.pixel = 2 * np.pi / width  # Radians
        self.rays = np.ascontiguousarray(np.moveaxis(panorama_rays(width), -1, 0))
        self.picture = _picture(own, width)
        self.land = wrapped.resize(own.sky.astype(np.float32), width) < 0.6
        self.seen = self.land & (self.picture[..., 3] == 0)
        grey = grey_of(self.picture)
        self.texture = local_mean(grey * grey) - np.square(local_mean(grey))  # Levels²
        self.sources = [self._source(other, other.position - own.position, inverse) for other in others]
        self.baseline = float(np.mean([np.linalg.norm(source.baseline) for source in self.sources]))

    def _source(self, photograph: Photograph, baseline: Array, inverse: Array) -> Source:
        column, row, ratio = self._projected(baseline, inverse)
        ratio += 1e-6
        cells = _cells(column, row)
        theirs, nearest = inverse / ratio, np.zeros(inverse.size // 4, np.float32)
        np.maximum.at(nearest, cells.ravel(), theirs.ravel())
        # Within one cell, grazing ground comes nearer by about three pixels' angle.
        occluded = nearest[cells] > theirs * (1 + OPTIONS.occlusion) + 3 * self.pixel
        # A near source that sees the point as large as the reference does weighs most.
        weight = local_mean(1 - np.float32(1 - OPTIONS.occluded_weight) * occluded)
        weight = weight * np.minimum(ratio, 1 / ratio) / float(np.linalg.norm(baseline)) ** 0.5

        down, across = (footprints(column, row, axis) for axis in (0, 1))
        finer = _splatted(np.sqrt(down * across), cells)
        picture = wrapped.pad(_softened(_picture(photograph, self.width), (finer, finer)), MARGIN)
        reference = _softened(self.picture, (1 / down, 1 / across))
        warped = _remapped(picture, column[::3, ::3], row[::3, ::3])
        return Source(baseline, _toned(picture, warped, reference[::3, ::3]), reference, weight)

    def _projected(self, baseline: Array, inverse: Array) -> tuple[Array, Array, Array]:
        """Return column, row, and depth as a share of the reference's. OpenCV's angles are good to 0.01°."""
        x, y, z = (cv2.scaleAdd(inverse, -float(t), ray) for t, ray in zip(baseline, self.rays, strict=True))
        level, column = cv2.cartToPolar(-x, y)
        ratio, row = cv2.cartToPolar(z, level)
        return column / self.pixel - 0.5, row / self.pixel - 0.5, ratio

    def disparity(self, inverse: Array) -> Array:
        """A disparity of 1 moves a point by about a pixel in a source view at the side."""
        return np.log(inverse + np.float32(1 / self.baseline)) / self.pixel

    def inverse(self, disparity: Array) -> Array:
        """The inverse depth is negative beyond infinity."""
        return np.exp(disparity * self.pixel) - np.float32(1 / self.baseline)

    def warped(self, source: Source, inverse: Array) -> Array:
        return _remapped(source.picture, *self._projected(source.baseline, inverse)[:2])

    def mismatch(self, source: Source, inverse: Array) -> tuple[Array, Array, Array]:
        """Return how unlike a source is in pattern and colour, from 0 to 1, and where it is not painted."""
        warped, hues = self.warped(source, inverse), np.interp(np.arange(256), OPTIONS.hue, (0, 1))
        pattern = np.minimum(source.dissimilarity(grey_of(warped)) / OPTIONS.unrelated, 1)
        colour = cv2.LUT(contrast(warped, source.reference), hues.astype(np.float32))
        return pattern, colour, warped[..., 3] == 0

    def cost(self, inverse: Array) -> Array:
        """Measure how badly the sources agree with this depth; 0 where the reference saw no land."""
        (neutral, prior), hue = OPTIONS.neutral, OPTIONS.hue_share
        total, weights = np.full_like(inverse, prior * neutral), np.full_like(inverse, prior)
        for source in self.sources:
            pattern, colour, real = self.mismatch(source, inverse)
            cost = (1 - hue) * pattern + hue * colour
            weight = source.weight * real * (OPTIONS.dissent - cost)
            total += weight * cost
            weights += weight
        return np.minimum(total / weights, OPTIONS.max_cost) * self.seen
