"""The copy that a world keeps of a panorama. If the picture is tilted, the copy says by how much."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Final

import cv2
import numpy as np

from ..storage.pictures.copies import write_bare_copy
from ..storage.pictures.reading import FOUND_TILT_TAGS, Picture, read_picture
from ..types import Array
from .gravity import OPTIONS
from .levelling import found_up
from .photo_sphere import WHOLE_SPHERE, Crop, found_turn, has_found_tilt, tilt_with, world_from_picture
from .photographs import as_panorama, on_sphere

UPSIDE_DOWN: Final = 135  # Degrees


def copy_panorama(
    source: Path,
    target: Path,
    projection: str,
    horizon: float | None,
    sky: Callable[[Array], Array],
    uprightness: Callable[[Array], float],
) -> list[str]:
    """Write the copy, and return notes for the user. `sky` and `uprightness` are a `SkyFinder`'s."""
    picture, may_level = read_picture(source), projection != "equirect"
    is_open = may_level and horizon is None and not has_found_tilt(picture)
    if is_open and (
        tilt := _found_tilt(*as_panorama(source, picture, projection, horizon), sky, uprightness)
    ):
        picture = replace(picture, numbers=picture.numbers | dict(zip(FOUND_TILT_TAGS, tilt, strict=True)))
    write_bare_copy(source, target, picture)
    return [_note(source.name, picture)] if may_level and has_found_tilt(picture) else []


def _found_tilt(
    picture: Picture,
    crop: Crop,
    tilt: tuple[float, float],
    sky: Callable[[Array], Array],
    uprightness: Callable[[Array], float],
) -> tuple[float, float] | None:
    """Find the whole tilt, with the `tilt` that the file records, or None where that will do."""
    width = int(np.clip(picture.size[0] / crop.width // 4 * 4, *OPTIONS.widths))
    colour, shown = on_sphere(_shrunk(picture, round(width * crop.width)), crop, tilt, width)
    trust = OPTIONS.trust if any(tilt) or crop != WHOLE_SPHERE else 1
    if (up := found_up(colour, ~shown, sky, uprightness, trust * OPTIONS.least_tilt)) is None:
        return None
    pitch, roll = tilt_with(up @ world_from_picture(tilt))
    return round(pitch, 2), round(roll, 2)


def _shrunk(picture: Picture, width: int) -> Picture:
    """Shrink by a whole factor, which is quick, to no less than that width."""
    if (share := 1 / max(picture.size[0] // width, 1)) == 1 or not picture.shown.all():
        return picture
    return Picture.of(cv2.resize(picture.pixels, None, fx=share, fy=share, interpolation=cv2.INTER_AREA))


def _note(name: str, picture: Picture) -> str:
    degrees = np.degrees(np.arccos(np.clip(found_turn(picture, "auto")[2, 2], -1, 1)))
    if degrees > UPSIDE_DOWN:
        done = "is upside down, and was turned upright"
    else:
        done = f"is tilted by {degrees:.0f}°, and was levelled"
    return f"{name} {done}. To take it as it is, use --projection equirect."
