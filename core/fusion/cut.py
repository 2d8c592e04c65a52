"""Mark on a stop's photograph what its sphere no longer shows, and where the path leaves it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.projection import lengths, panorama_pixels, panorama_rays, pixel_indices
from ..route.half_links import HalfLink
from ..types import Array, Layer, Sheet
from .options import OPENING_OPTIONS
from .salience import in_view


@dataclass(frozen=True)
class CutOptions:
    """How a cut is found and drawn. No key holds these, since nothing is built from the picture."""

    probe: int = 512  # Pixels round the panorama in which a sphere and its photograph are compared.
    blur: float = 1.5  # Degrees. A thing that has moved by less is still there.
    unlike: float = 40.0  # sRGB levels between two blurred colours, from which they are of different things.
    tint: tuple[int, int, int] = (235, 30, 60)
    tint_share: float = 0.45
    stripe: float = 2.5  # Degrees. Stripes tell the mark from a red wall, and need no colour vision.
    way: tuple[int, int, int] = (40, 160, 255)
    way_share: float = 0.6
    underfoot: float = 1.0  # m from the station at which a way begins. Nearer, it would fill the picture.
    lettering: float = 3.5  # Degrees high


OPTIONS = CutOptions()


def _seen(sheets: Sequence[Sheet], width: int) -> tuple[Array, Array]:
    """Return panoramas of the nearest point's colour and of its layer, which is -1 where there is none."""
    positions = np.concatenate([sheet.positions[sheet.mask] for sheet in sheets])
    values = np.vstack([np.insert(s.colour[s.mask].astype(np.float32), 3, s.layer, axis=1) for s in sheets])
    pixels, away = pixel_indices(positions, width), lengths(positions)
    nearest = np.full(width * width // 2, np.inf, np.float32)
    np.minimum.at(nearest, pixels, away)
    in_front, seen = away == nearest[pixels], np.full((len(nearest), 4), -1, np.float32)
    seen[pixels[in_front]] = values[in_front]
    return seen[:, :3].reshape(-1, width, 3), seen[:, 3].reshape(-1, width)


def cut_from(colour: Array, sky: Array, objects: Array, sheets: Sequence[Sheet]) -> Array:
    """Return where the station no longer sees its photograph on these sheets. All are in the same axes.

    `objects` numbers the photograph's objects. One that has a sheet is kept, even if it steps aside.
    """
    bodies = {sheet.name for sheet in sheets if sheet.name.startswith("object-")}
    stays = np.isin(objects, [int(name.removeprefix("object-")) for name in bodies])
    width = min(OPTIONS.probe, sky.shape[1] // 2)  # So that a sheet leaves no pixel out between its points.
    seen, layers = _seen([sheet for sheet in sheets if sheet.name not in bodies], width)
    land, shade = ~wrapped.resize(sky | (objects > 0), width), OPENING_OPTIONS.deepest_shade
    now, was = (
        wrapped.weighted_blur(picture.astype(np.float32), land & (layers >= 0), OPTIONS.blur * width / 360)
        for picture in (seen, wrapped.resize(colour, width))
    )
    # An object takes its shadow along, so the ground may be lighter or darker and still the same.
    gain = np.where(layers == Layer.GROUND, np.clip(lengths(was) / (lengths(now) + 1), shade, 1 / shade), 1)
    lost = (layers < 0) | (lengths(now * gain[..., None] - was) > OPTIONS.unlike)
    lost = wrapped.resize(wrapped.weighted_blur(lost.astype(np.float32), land, 1), sky.shape[1]) > 0.5
    return np.where(objects > 0, ~stays, lost & ~sky)


def is_cut(cut: Array, sky: Array, bearing: float) -> bool:
    """Tell whether most is cut of what is in view at some degrees left of the centre."""
    column = round((180 - bearing) * wrapped.per_degree(cut)) % cut.shape[1]
    scenery = ~sky[:, column] & in_view(len(cut))[:, 0]
    return 2 * cut[scenery, column].sum() > scenery.sum()


def way_of(link: HalfLink, eye_height: float, width: int) -> Array:
    """Return a panorama of the walked strip, from the station to the neighbour."""
    rays = panorama_rays(width)
    ahead, left, _ = np.moveaxis((rays * eye_height / np.maximum(-rays[..., 2:], 1e-6)) @ link.frame, -1, 0)
    return (
        (ahead > OPTIONS.underfoot)
        & (ahead < 2 * link.length)
        & (np.abs(left) < OPENING_OPTIONS.corridor / 2)
    )


def marked(colour: Array, cut: Array, links: Mapping[str, HalfLink], eye_height: float) -> Array:
    """Draw the cut in stripes, and each link as a way with its name."""
    height, width = cut.shape
    stripes = np.add.outer(np.arange(height), np.arange(width)) // (OPTIONS.stripe * width / 720) % 2
    picture = colour + (cut * OPTIONS.tint_share * (1 + stripes) / 2)[..., None] * (
        np.array(OPTIONS.tint, np.float32) - colour
    )
    for link in links.values():
        way = way_of(link, eye_height, width)
        picture[way] += OPTIONS.way_share * (OPTIONS.way - picture[way])
    picture, size = to_bytes(picture), round(OPTIONS.lettering * width / 360)
    font = cv2.FONT_HERSHEY_SIMPLEX, cv2.getFontScaleFromHeight(cv2.FONT_HERSHEY_SIMPLEX, size)
    for name, link in links.items():
        (long, _), _ = cv2.getTextSize(name, *font, 1)
        column = int(np.clip(panorama_pixels(link.axis, width)[0] - long / 2, 0, width - long))
        for ink, weight in (((0, 0, 0), 3), ((255, 255, 255), 1)):
            thickness = weight * max(size // 10, 1)
            cv2.putText(picture, name, (column, height // 2), *font, ink, thickness, cv2.LINE_AA)
    return picture
