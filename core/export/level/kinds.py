"""What an object is, as far as its looks tell it."""

import cv2
import numpy as np

from ...types import Sheet
from ..mesh.skins import is_body
from .options import OPTIONS


def kind_of(sheet: Sheet) -> str:
    """Return `tree`, `bush` or nothing. Foliage is green, and too rough to be paint."""
    if not is_body(sheet):  # In open land, what is known for a bush is stood up as crossed cards.
        return "bush"
    hue, saturation, value = np.moveaxis(cv2.cvtColor(sheet.colour, cv2.COLOR_RGB2HSV).astype(float), -1, 0)
    low, high = OPTIONS.leaf_hues
    is_green = sheet.mask & (low < 2 * hue) & (2 * hue < high) & (saturation > 255 * OPTIONS.leaf_saturation)
    is_green &= value > OPTIONS.leaf_value
    if is_green.sum() < OPTIONS.leafy * sheet.mask.sum():
        return ""
    roughness = np.abs(value - cv2.blur(value, (5, 5))) / np.maximum(value, 1)
    if np.median(roughness[is_green]) < OPTIONS.leaf_roughness:
        return ""
    return "tree" if np.ptp(sheet.positions[sheet.mask, 2]) > OPTIONS.tallest_bush else "bush"
