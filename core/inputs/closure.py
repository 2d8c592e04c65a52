"""Whether a picture closes into a sphere: its left and right edges meet, and its poles converge.

At 2:1 either is enough: the seam of a generated or badly stitched panorama shows, and a logo may cover a
pole. A picture of another shape, as video tools save, must show both.
Two pictures side by side can meet by accident or converge, but they are parted half a turn away as well.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..geometry.colour import LUMINANCE
from ..storage.pictures.reading import Picture
from ..types import Array
from .photo_sphere import has_aspect

_CONVERT = "Convert a cube map to an equirectangular panorama, twice as wide as high."
_STITCH = "Stitch it in the camera's own app, and export it as equirectangular."
_STEREO = "Use --projection stereo to read one eye."
_SIDE_BY_SIDE, _ONE_ABOVE = "a stereo pair, side by side", "a stereo pair, one eye above the other"
_STRIP = (
    "If it goes all the way round, use --projection strip, and --horizon if that is not across its middle; "
    "the sky and ground are then filled in."
)
_PHOTOGRAPH = "Use an equirectangular picture, twice as wide as high, or give a photograph with --image."


@dataclass(frozen=True)
class ClosureOptions:
    """The settings by which a picture is judged to be a sphere, a stereo pair or barred."""

    side: int = 256  # Pixels each way. Few enough to average out noise and a stitcher's slips.
    noise: float = 0.7  # Levels between neighbours that mean nothing.
    neighbours: int = 8  # Columns to each side of a meridian that it is compared with.
    cut: float = 2.0  # Times the step between those columns.
    dark: int = 24  # Levels. Outside a lens's circle.
    gap: float = 0.5  # Of a meridian's length. Lens circles that leave half as much run over the poles.
    cap: int = 5  # Rows round a pole.
    unconverged: float = 0.7  # Real panoramas stay under 0.25, and ordinary photographs have about 1.4.
    rings: tuple[int, int] = (8, 32)  # Rows from 6° to 22° off a pole.
    # Real panoramas have under 0.5 at one pole at least, and ordinary photographs about 1.
    narrowing: float = 0.7
    margin: float = 0.1  # Of the usual variety down a column. An edge with less is a frame round the picture.
    twin: float = 0.9  # The correlation between two eyes' views.


OPTIONS = ClosureOptions()


@dataclass(frozen=True)
class Closure:
    seam: float  # The step from the right edge to the left, over the steps beside it.
    middle: float  # The same, half a turn away.
    gap: float  # The share of rows that are dark at both those meridians and lit between them.
    poles: float  # At the worse pole, the step along the last row over the step across rows.
    narrowing: float  # At the better pole, the variety of the last row over that of the rings round it.
    is_framed: bool

    @property
    def edges_meet(self) -> bool:
        return self.seam <= OPTIONS.cut

    @property
    def converges(self) -> bool:
        return self.poles <= OPTIONS.unconverged

    @property
    def is_pair(self) -> bool:
        return not self.edges_meet and self.middle > max(OPTIONS.cut, self.seam / 2)

    @property
    def has_lens_circles(self) -> bool:
        return self.gap > (OPTIONS.gap if self.converges else OPTIONS.gap / 2)

    @property
    def is_sphere(self) -> bool:
        return (self.edges_meet or self.converges) and not (self.is_pair or self.has_lens_circles)

    @property
    def is_plainly_sphere(self) -> bool:
        """A plain sky over a plain sea has edges that meet and smooth poles, but it does not narrow."""
        closes = self.edges_meet and self.converges and self.narrowing <= OPTIONS.narrowing
        return closes and self.is_sphere and not self.is_framed


def closure(colour: Array) -> Closure:
    """Measure a colour picture that was resized to a square of `OPTIONS.side`."""
    grey = colour @ LUMINANCE
    side = OPTIONS.side
    meridians, between = grey[:, [0, side // 2, -1]].max(axis=1), grey[:, [side // 4, -side // 4]].min(axis=1)
    return Closure(
        seam=_cut(np.roll(grey, OPTIONS.side // 2, axis=1)),
        middle=_cut(grey),
        gap=float(np.mean((meridians < OPTIONS.dark) & (between > 2 * meridians + OPTIONS.dark / 4))),
        poles=max(_spread(grey[: OPTIONS.cap]), _spread(grey[::-1][: OPTIONS.cap])),
        narrowing=min(_narrowing(grey), _narrowing(grey[::-1])),
        is_framed=bool(grey[:, 0].std() < OPTIONS.margin * np.median(grey.std(axis=0))),
    )


def _cut(grey: Array) -> float:
    beside = grey[:, OPTIONS.side // 2 - OPTIONS.neighbours - 1 : OPTIONS.side // 2 + OPTIONS.neighbours + 1]
    steps = np.abs(np.diff(beside, axis=1)).mean(axis=0)
    usual = np.median(np.delete(steps, OPTIONS.neighbours))
    return float(steps[OPTIONS.neighbours] / (usual + OPTIONS.noise))


def _spread(cap: Array) -> float:
    return float(np.abs(np.diff(cap[0])).mean() / (np.abs(np.diff(cap, axis=0)).mean() + OPTIONS.noise))


def _narrowing(grey: Array) -> float:
    if grey[: OPTIONS.cap].max() < OPTIONS.dark / 4:  # A black bar is no pole.
        return 1.0
    of_rings = grey[slice(*OPTIONS.rings)].std(axis=1).mean()
    return float((grey[0].std() + OPTIONS.noise) / (of_rings + OPTIONS.noise))


def _eyes(picture: Picture, axis: int) -> list[Array]:
    """Split a picture along an axis into two squares for `closure`."""
    across, down = (2, 1) if axis else (1, 2)
    return np.split(picture.resized(across * OPTIONS.side, down * OPTIONS.side)[0], 2, axis)


def stereo_axis(picture: Picture) -> int | None:
    """Return 0 for two panoramas one above the other, and 1 for two side by side, squeezed to any shape."""
    for axis in (0, 1):
        eyes = _eyes(picture, axis)
        # Without each row's mean: any two halves of a landscape have the sky above.
        one, other = (cv2.blur(eye @ LUMINANCE, (OPTIONS.neighbours,) * 2) for eye in eyes)
        one, other = (grey - grey.mean(axis=1, keepdims=True) for grey in (one, other))
        alike = (one * other).sum() > OPTIONS.twin * np.linalg.norm(one) * np.linalg.norm(other)
        if alike and closure(eyes[0]).is_sphere:
            return axis
    return None


def without_bars(picture: Picture) -> Picture:
    """Crop the black bars from a 2:1 panorama that a video tool fitted into a taller frame."""
    width, height = picture.size
    bar, ringing = (height - width // 2) // 2, height // OPTIONS.side + 1
    if picture.linear or bar <= 2 * ringing or has_aspect(picture.size, 2):
        return picture
    brightest = max(rows[: bar - ringing].mean() for rows in (picture.pixels, picture.pixels[::-1]))
    if brightest > OPTIONS.dark / 4:
        return picture
    inner = replace(picture, pixels=picture.pixels[bar:-bar], shown=picture.shown[bar:-bar])
    return inner if closure(inner.resized(OPTIONS.side, OPTIONS.side)[0]).is_plainly_sphere else picture


def likely_kind(picture: Picture) -> tuple[str, str] | None:
    """Say what it seems to be and what to do about it, or None for a whole equirectangular panorama."""
    picture = without_bars(picture)
    size = picture.size
    found = closure(picture.resized(OPTIONS.side, OPTIONS.side)[0])
    if has_aspect(size, 2) and found.is_sphere:
        return None
    if has_aspect(size, 1) and closure(_eyes(picture, 0)[0]).is_sphere:
        return _ONE_ABOVE, _STEREO
    if has_aspect(size, 4) and closure(_eyes(picture, 1)[0]).is_sphere:
        return _SIDE_BY_SIDE, _STEREO
    if size[1] <= size[0] < 2 * size[1] and found.is_plainly_sphere:
        axis = stereo_axis(picture)
        return None if axis is None else ((_ONE_ABOVE, _SIDE_BY_SIDE)[axis], _STEREO)
    if has_aspect(size, 1):
        return "an ordinary photograph", _PHOTOGRAPH
    if has_aspect(size, 6):
        return "a cube map in a row, or a wide strip", f"{_CONVERT} {_STRIP}"
    if size[0] > 2 * size[1] and not has_aspect(size, 2):
        return "a wide strip with no Photo Sphere metadata", _STRIP
    if size[0] < 1.7 * size[1]:
        return "an ordinary photograph or a cube map", f"{_PHOTOGRAPH} {_CONVERT}"
    if found.has_lens_circles:
        return "a dual fisheye picture", _STITCH
    if found.is_pair:
        return "a stereo pair of 180° views", "Use a panorama that goes all the way round."
    return "an ordinary photograph", _PHOTOGRAPH
