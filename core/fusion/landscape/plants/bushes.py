"""Stand a bush up as crossed cards. As a closed body it would be a smooth stone from the side."""

from dataclasses import replace

import cv2
import numpy as np

from ....geometry.lab import to_lab
from ....geometry.projection import lengths
from ....types import Array
from ...standing import Body
from ..ground.thickets import twigginess
from ..options import PLANT_OPTIONS as OPTIONS


def _is_foliage(colour: Array, mask: Array) -> bool:
    """It is green, or has more detail between neighbouring pixels than at the size of a stone's faces."""
    fine, broad = twigginess(colour)
    inner = cv2.erode(mask.astype(np.uint8), np.ones((7, 7), np.uint8)) > 0
    _, green, yellow = np.median(to_lab(colour[mask]), axis=0) * (1, -1, 1)
    is_twiggy = fine[inner].sum() > OPTIONS.twiggy * broad[inner].sum()
    return bool(is_twiggy or (green > OPTIONS.green[0] and yellow > OPTIONS.green[1]))


def as_bush(body: Body) -> Body:
    """Leave anything else as it is. The first card lies on its own rays, and hides the others from there."""
    sheet, half = body.sheet, body.sheet.mask.shape[1] // 2
    mask, front = sheet.mask[:, : half + 1], sheet.positions[:, : half + 1]
    middle = front[mask].mean(axis=0)
    ahead = np.append(middle[:2] / lengths(middle[:2]), np.float32(0))
    left, facing = np.array([-ahead[1], ahead[0], 0], np.float32), front @ ahead
    if (facing[mask] < lengths(front[mask]) / 2).any() or not _is_foliage(sheet.colour[:, : half + 1], mask):
        return body
    away = float(body.foot @ ahead)
    card = front * (away / np.maximum(facing, 1e-3))[..., None] * mask[..., None]
    across, up = card @ left, card[..., 2] - body.foot[2]
    width, height = float(np.ptp(across[mask])), float(up[mask].max())
    if width < OPTIONS.slender * height:
        return body
    # Seen from above, a bush's depth adds to its height.
    behind, centre = OPTIONS.bush_depth * width, (across[mask].min() + across[mask].max()) / 2
    lower = (
        max(1 + behind * (body.foot[2] + height) / away / height, 0.5) if body.foot[2] + height < 0 else 1.0
    )
    stem = (away + behind) * ahead + centre * left + (0, 0, body.foot[2])
    turns = np.radians(np.arange(OPTIONS.bush_cards) * 180 / OPTIONS.bush_cards + 90 / OPTIONS.bush_cards)
    cards = [
        stem
        + (across - centre)[..., None] * (np.cos(turn) * left + np.sin(turn) * ahead)
        + up[..., None] * (0, 0, lower)
        for turn in turns
    ]
    crossed = {
        "positions": np.hstack([card, *cards], dtype=np.float32),
        "colour": np.hstack([sheet.colour[:, : half + 1]] * (1 + len(cards))),
        "mask": np.hstack([mask] * (1 + len(cards))),
        "texture": None
        if sheet.texture is None
        else np.hstack([sheet.texture[:, : sheet.fineness * (half + 1)]] * (1 + len(cards))),
    }
    return Body(replace(sheet, **crossed), body.foot)
