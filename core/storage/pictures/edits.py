"""A world's panoramas and masks, which the user may have saved again from any paint program."""

from pathlib import Path
from typing import Final

from ...errors import UserError
from ...geometry import patch_fill, wrapped
from ...geometry.patch_fill import fill_with_patches
from ...types import Array
from .reading import Picture, read_picture

ASPECT_TOLERANCE: Final = 0.04


def read_edit(path: Path, width: int | None = None) -> Array:
    """Read (width / 2, width, 3) uint8 sRGB, by default at the file's size, and fill transparent parts."""
    picture = _read(path)
    require_paint(path, picture.shown)
    width = width or picture.size[1] * 2
    if picture.shown.all():
        return wrapped.resize(picture.resized(*picture.size)[0], width)
    fill_width = -(-width // patch_fill.OPTIONS.search_width) * patch_fill.OPTIONS.search_width
    colour, shown = picture.resized(fill_width, fill_width // 2)
    return wrapped.resize(fill_with_patches(colour, ~shown, seed=0), width)


def read_edit_mask(path: Path, width: int | None = None) -> Array:
    """Mark where the picture is light and opaque."""
    picture = _read(path)
    is_light = picture.pixels[..., 0] > (0.5 if picture.linear else 127)
    return wrapped.resize(is_light, width or picture.size[1] * 2)


def _read(path: Path) -> Picture:
    picture = read_picture(path)
    require_panorama_shape(path, picture.pixels)
    return picture


def require_panorama_shape(path: Path, pixels: Array) -> None:
    if abs(pixels.shape[1] / pixels.shape[0] - 2) > ASPECT_TOLERANCE:
        raise UserError(
            f"{path} is not twice as wide as high.", "Save it so, or delete it to have it remade."
        )


def require_paint(path: Path, opaque: Array) -> None:
    if not opaque.any():
        raise UserError(f"{path} is transparent all over.", "Paint it, or delete it to have it remade.")


def require_land_below(path: Path, sky: Array) -> None:
    if sky[-len(sky) // 4 :].mean() > 0.5:
        raise UserError(
            f"{path} marks the ground under the camera as sky.", "Paint the sky white and land black."
        )
