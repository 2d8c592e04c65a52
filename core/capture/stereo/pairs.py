"""The neighbours' photographs as the station would see them if the place had some depth, and their fit."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import panorama_rays
from ...types import Array
from ..station import Station
from .guided import contrast, smoothed_along

SOFT = 0.45  # Pixels of blur, so that neither aliasing nor where a sample falls decides a match.
SHARPNESS = 0.7  # Pixels of blur that a picture then has in all.
COARSEST = 4.0  # Times by which the pixels of two views are made up to differ, at most.
WINDOW = 1.1  # Pixels: the deviation of the Gaussian window within which patterns are compared.
NOISE = 1.5  # Levels. Fainter texture counts as none.
UNRELATED = 0.8  # Patterns more unlike than this are simply different.
HUE = (5.0, 25.0)  # Levels by which colours may differ freely, and at which they are simply different.
HUE_SHARE = 0.3  # Of the cost. Colour tells blank things apart, and needs no window.
NEUTRAL, NEUTRAL_SAY = 0.45, 0.05  # The cost of a depth that no neighbour can judge, and its weight.
UNMATCHED = 0.8  # No cost is higher, or what no neighbour sees would go to the luckiest depth.
DISSENT = 1.6  # A neighbour's say falls with its cost, to none at this. It may see a passer-by.
HIDING = 0.1  # Share of the distance by which something must lie before a point to hide it.
HIDDEN_SAY = 0.1  # Not none, because the estimate of what hides it may be wrong.
TONES = np.linspace(0.02, 0.98, 9)  # The quantiles that even out exposure.
MARGIN = 2  # Columns


def local_mean(image: Array) -> Array:
    return cv2.GaussianBlur(image, (5, 5), WINDOW)


def grey_of(picture: Array) -> Array:
    return cv2.cvtColor(picture, cv2.COLOR_RGBA2GRAY).astype(np.float32)


def _picture(station: Station, width: int) -> Array:
    """RGB, and in a fourth channel 255 where it was painted."""
    painted = wrapped.resize((~station.usable).astype(np.float32), width) > 0
    colour = wrapped.blur(wrapped.resize(station.colour, width), SOFT)
    return np.dstack([np.rint(colour).astype(np.uint8), painted * np.uint8(255)])


def _toned(picture: Array, theirs: Array, ours: Array) -> Array:
    """With the tone curves that make its pixels `theirs` look like `ours`."""
    both = (theirs[..., 3] == 0) & (ours[..., 3] == 0)
    if not both.any():
        return picture
    given, wanted = (np.quantile(pixels[both][:, :3], TONES, axis=0).T for pixels in (theirs, ours))
    levels = np.arange(256)
    curves = [np.interp(levels, [-1, *a, 256], [-1, *b, 256]) for a, b in zip(given, wanted, strict=True)]
    return cv2.LUT(picture, np.dstack([*curves, levels]).clip(0, 255).round().astype(np.uint8))


def _softened(picture: Array, coarser: Sequence[Array]) -> Array:
    """As a camera would see it whose pixels are so many times as large, down and across."""
    planes = np.stack(cv2.split(picture)[:3]).astype(np.float32)
    for axis, times in enumerate(coarser):
        variance = (np.square(np.clip(times, 1, COARSEST)) - 1) * SHARPNESS**2
        planes = smoothed_along(planes, variance / 2, axis, 1)
    return cv2.merge([*np.rint(planes).astype(np.uint8), picture[..., 3].copy()])


def _cells(column: Array, row: Array) -> Array:
    """Flat indices into a panorama of half the size."""
    rows, columns = len(row) // 2, len(row)
    cell_row = np.minimum((row + 0.5) / 2, rows - 1).astype(np.int32)
    return cell_row * columns + ((column + 0.5) / 2).astype(np.int32) % columns


def _strides(column: Array, row: Array, axis: int) -> Array:
    """How many of the neighbour's pixels one of the station's covers."""
    half = len(row)
    aside = (np.roll(column, -1, axis) - column + half) % (2 * half) - half
    stride = cv2.magnitude(aside, np.roll(row, -1, axis) - row)
    return wrapped.blur(np.clip(stride, 1 / COARSEST, COARSEST), 2)


def _in_their_view(values: Array, cells: Array) -> Array:
    """The mean of what falls near each of the neighbour's pixels; 0 where nothing does."""
    total, count = (
        wrapped.blur(np.bincount(cells.ravel(), weights, values.size // 4).reshape(-1, len(values)), 3)
        for weights in (values.ravel(), None)
    )
    return wrapped.resize(total / (count + 1e-3), values.shape[1])


def _remapped(padded: Array, column: Array, row: Array) -> Array:
    return cv2.remap(padded, column + MARGIN, row, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


class Neighbour:
    """Both photographs, each blurred where it is the sharper of the two."""

    def __init__(self, offset: Array, picture: Array, own: Array, say: Array) -> None:
        self.offset = offset  # (3,) metres from the station
        self.picture = picture  # RGBA, with a margin across the seam
        self.say = say  # Its weight at each of the station's pixels
        self.own, self.grey = own, grey_of(own)
        self.mean = local_mean(self.grey)
        self.variance = local_mean(self.grey * self.grey) - self.mean * self.mean

    def unlikeness(self, grey: Array) -> Array:
        """0 for the station's pattern, or for two blanks; about 1 for unrelated patterns."""
        difference = grey - self.grey
        mean = local_mean(difference)
        theirs = local_mean(grey * grey) - np.square(mean + self.mean)
        return (local_mean(difference * difference) - mean * mean) / (theirs + self.variance + 2 * NOISE**2)


class Pairs:
    """A station and its neighbours at the size of `inverse`, an estimate that tells who sees what."""

    def __init__(self, own: Station, others: Sequence[Station], inverse: Array) -> None:
        self.width = width = inverse.shape[1]
        self.pixel = 2 * np.pi / width  # Radians
        self.rays = np.ascontiguousarray(np.moveaxis(panorama_rays(width), -1, 0))
        self.picture = _picture(own, width)
        self.land = wrapped.resize(own.sky.astype(np.float32), width) < 0.6
        self.seen = self.land & (self.picture[..., 3] == 0)
        grey = grey_of(self.picture)
        self.texture = local_mean(grey * grey) - np.square(local_mean(grey))  # Levels²
        self.neighbours = [self._neighbour(other, other.position - own.position, inverse) for other in others]
        self.baseline = float(np.mean([np.linalg.norm(other.offset) for other in self.neighbours]))

    def _neighbour(self, station: Station, offset: Array, inverse: Array) -> Neighbour:
        column, row, ratio = self._seen_from(offset, inverse)
        ratio += 1e-6
        cells = _cells(column, row)
        theirs, nearest = inverse / ratio, np.zeros(inverse.size // 4, np.float32)
        np.maximum.at(nearest, cells.ravel(), theirs.ravel())
        # Within one cell, grazing ground comes nearer by about three pixels' angle.
        hidden = nearest[cells] > theirs * (1 + HIDING) + 3 * self.pixel
        # A near neighbour that sees the point as large as the station does has most to say.
        say = local_mean(1 - np.float32(1 - HIDDEN_SAY) * hidden) * np.minimum(ratio, 1 / ratio)
        say /= float(np.linalg.norm(offset)) ** 0.5

        down, across = (_strides(column, row, axis) for axis in (0, 1))
        finer = _in_their_view(np.sqrt(down * across), cells)
        picture = wrapped.pad(_softened(_picture(station, self.width), (finer, finer)), MARGIN)
        own = _softened(self.picture, (1 / down, 1 / across))
        warped = _remapped(picture, column[::3, ::3], row[::3, ::3])
        return Neighbour(offset, _toned(picture, warped, own[::3, ::3]), own, say)

    def _seen_from(self, offset: Array, inverse: Array) -> tuple[Array, Array, Array]:
        """Column, row and distance as a share of the station's. OpenCV's angles are good to 0.01°."""
        x, y, z = (cv2.scaleAdd(inverse, -float(t), ray) for t, ray in zip(offset, self.rays, strict=True))
        level, column = cv2.cartToPolar(-x, y)
        ratio, row = cv2.cartToPolar(z, level)
        return column / self.pixel - 0.5, row / self.pixel - 0.5, ratio

    def leverage(self) -> Array:
        """From 0 along the walk, where depth moves nothing, to 1 at its side."""
        along = [
            np.tensordot(other.offset / np.linalg.norm(other.offset), self.rays, 1)
            for other in self.neighbours
        ]
        return 1 - np.square(along).mean(axis=0)

    def parallax(self, inverse: Array) -> Array:
        """A measure of depth in which 1 moves a point by about a pixel in a neighbour at the side."""
        return np.log(inverse + np.float32(1 / self.baseline)) / self.pixel

    def inverse(self, parallax: Array) -> Array:
        """Negative beyond infinity."""
        return np.exp(parallax * self.pixel) - np.float32(1 / self.baseline)

    def warped(self, neighbour: Neighbour, inverse: Array) -> Array:
        column, row, _ = self._seen_from(neighbour.offset, inverse)
        return _remapped(neighbour.picture, column, row)

    def cost(self, inverse: Array) -> Array:
        """How badly the neighbours agree with this depth. 0 where the station saw no land."""
        total, says = np.full_like(inverse, NEUTRAL_SAY * NEUTRAL), np.full_like(inverse, NEUTRAL_SAY)
        hue_costs = (HUE_SHARE * np.interp(np.arange(256), HUE, (0, 1))).astype(np.float32)
        for neighbour in self.neighbours:
            warped = self.warped(neighbour, inverse)
            cost = (1 - HUE_SHARE) / UNRELATED * np.minimum(neighbour.unlikeness(grey_of(warped)), UNRELATED)
            cost += cv2.LUT(contrast(warped, neighbour.own), hue_costs)
            say = neighbour.say * (warped[..., 3] == 0) * (DISSENT - cost)
            total += say * cost
            says += say
        return np.minimum(total / says, UNMATCHED) * self.seen
