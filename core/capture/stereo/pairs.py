"""The neighbours' photographs as the station would see them if the place had some depth, and their fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import panorama_rays
from ...types import Array
from ..station import Station
from .guided import contrast

SOFT = 0.6  # Pixels of blur, so that neither aliasing nor where a sample falls decides a match.
WINDOW = 1.5  # Pixels: the deviation of the Gaussian window within which patterns are compared.
NOISE = 1.5  # Levels. Fainter texture counts as none.
UNRELATED = 0.8  # Patterns more unlike than this are simply different.
HUE = (5.0, 25.0)  # Levels by which colours may differ freely, and at which they are simply different.
HUE_SHARE = 0.3  # Of the cost. Colour tells blank things apart, and needs no window.
NEUTRAL, NEUTRAL_SAY = 0.45, 0.05  # The cost of a depth that no neighbour can judge, and its weight.
UNMATCHED = 0.7  # No cost is higher, or what no neighbour sees would go to the luckiest depth.
DISSENT = 1.3  # A neighbour's say falls with its cost, to none at this. It may see a passer-by.
HIDING = 0.1  # Share of the distance by which something must lie before a point to hide it.
HIDDEN_SAY = 0.1  # Not none, because the estimate of what hides it may be wrong.
TONES = np.linspace(0.02, 0.98, 9)  # The quantiles that even out exposure.
MARGIN = 2  # Columns


def local_mean(image: Array) -> Array:
    return cv2.GaussianBlur(image, (7, 7), WINDOW)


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


@dataclass
class Neighbour:
    offset: Array  # (3,) metres from the station
    picture: Array  # RGBA, with a margin across the seam
    say: Array  # Its weight at each of the station's pixels


class Pairs:
    """A station and its neighbours at the size of `inverse`, an estimate that tells who sees what."""

    def __init__(self, own: Station, others: Sequence[Station], inverse: Array) -> None:
        self.width = width = inverse.shape[1]
        self.pixel = 2 * np.pi / width  # Radians
        self.rays = np.ascontiguousarray(np.moveaxis(panorama_rays(width), -1, 0))
        self.picture = _picture(own, width)
        self.land = wrapped.resize(own.sky.astype(np.float32), width) < 0.6
        self.seen = self.land & (self.picture[..., 3] == 0)
        self.grey = grey_of(self.picture)
        self.mean = local_mean(self.grey)
        self.variance = local_mean(self.grey * self.grey) - self.mean * self.mean
        self.neighbours = [self._neighbour(other, other.position - own.position, inverse) for other in others]
        self.baseline = float(np.mean([np.linalg.norm(other.offset) for other in self.neighbours]))

    def _neighbour(self, station: Station, offset: Array, inverse: Array) -> Neighbour:
        picture = wrapped.pad(_picture(station, self.width), MARGIN)
        neighbour = Neighbour(offset, picture, self._say(offset, inverse))
        neighbour.picture = _toned(picture, self.warped(neighbour, inverse)[::3, ::3], self.picture[::3, ::3])
        return neighbour

    def _seen_from(self, offset: Array, inverse: Array) -> tuple[Array, Array, Array]:
        """Column, row and distance as a share of the station's. OpenCV's angles are good to 0.01°."""
        x, y, z = (cv2.scaleAdd(inverse, -float(t), ray) for t, ray in zip(offset, self.rays, strict=True))
        level, column = cv2.cartToPolar(-x, y)
        ratio, row = cv2.cartToPolar(z, level)
        return column / self.pixel - 0.5, row / self.pixel - 0.5, ratio

    def _say(self, offset: Array, inverse: Array) -> Array:
        """Greatest for a near neighbour that sees the point, and sees it as large as the station does."""
        column, row, ratio = self._seen_from(offset, inverse)
        ratio += 1e-6
        theirs, cells = inverse / ratio, self.width // 2
        cell = np.minimum((row + 0.5) / 2, cells // 2 - 1).astype(np.int32) * cells
        cell += ((column + 0.5) / 2).astype(np.int32) % cells
        nearest = np.zeros(cells * cells // 2, np.float32)
        np.maximum.at(nearest, cell.ravel(), theirs.ravel())
        # Within one cell, grazing ground comes nearer by about this much.
        hidden = nearest[cell] > theirs * (1 + HIDING) + 3 * self.pixel
        sees = local_mean(1 - np.float32(1 - HIDDEN_SAY) * hidden)
        return sees * np.minimum(ratio, 1 / ratio) / float(np.linalg.norm(offset)) ** 0.5

    def parallax(self, inverse: Array) -> Array:
        """A measure of depth in which 1 moves a point by about a pixel in a neighbour at the side."""
        return np.log(inverse + np.float32(1 / self.baseline)) / self.pixel

    def inverse(self, parallax: Array) -> Array:
        """Negative beyond infinity."""
        return np.exp(parallax * self.pixel) - np.float32(1 / self.baseline)

    def warped(self, neighbour: Neighbour, inverse: Array) -> Array:
        column, row, _ = self._seen_from(neighbour.offset, inverse)
        return cv2.remap(
            neighbour.picture, column + MARGIN, row, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )

    def unlikeness(self, grey: Array) -> Array:
        """0 for the station's pattern, or for two blanks; about 1 for unrelated patterns."""
        difference = grey - self.grey
        mean = local_mean(difference)
        theirs = local_mean(grey * grey) - np.square(mean + self.mean)
        return (local_mean(difference * difference) - mean * mean) / (theirs + self.variance + 2 * NOISE**2)

    def cost(self, inverse: Array) -> Array:
        """How badly the neighbours agree with this depth. 0 where the station saw no land."""
        total, says = np.full_like(inverse, NEUTRAL_SAY * NEUTRAL), np.full_like(inverse, NEUTRAL_SAY)
        hue_costs = (HUE_SHARE * np.interp(np.arange(256), HUE, (0, 1))).astype(np.float32)
        for neighbour in self.neighbours:
            warped = self.warped(neighbour, inverse)
            cost = (1 - HUE_SHARE) / UNRELATED * np.minimum(self.unlikeness(grey_of(warped)), UNRELATED)
            cost += cv2.LUT(contrast(warped, self.picture), hue_costs)
            say = neighbour.say * (warped[..., 3] == 0) * (DISSENT - cost)
            total += say * cost
            says += say
        return np.minimum(total / says, UNMATCHED) * self.seen
