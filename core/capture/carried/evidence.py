"""Weigh two explanations of each pixel: it moves with the camera, or it is part of the world.

Stillness alone proves nothing, for blank floors, sky and far things stand still too. But the world explains
those as well: another photograph shows them somewhere along their epipolar line.
"""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.colour import BLACK, LUMINANCE, srgb_curve, to_linear, to_srgb
from ...geometry.lab import to_lab
from ...geometry.projection import lengths, panorama_rays
from ...types import Array
from .options import OPTIONS


@dataclass(frozen=True)
class Shot:
    """A placed photograph, `OPTIONS.width` across and in the axes of the camera's body."""

    colour: Array  # uint8 sRGB
    missing: Array  # bool, where the file shows nothing.
    place_from_camera: Array  # (3, 3)
    position: Array  # (3,) m
    height: float  # m above the ground.


def witnesses_of(positions: Array, index: int, height: float) -> list[int]:
    """Choose the stations from which the ground has moved well, and is still the same ground."""
    steps = np.maximum(lengths(positions - positions[index]), 1e-6) / (OPTIONS.best_step * height)
    order = np.argsort(np.abs(np.log(steps)).round(2), kind="stable")
    return sorted(order[order != index][: OPTIONS.witnesses].tolist())


def searched(panorama: Array) -> Array:
    """Return the rows in which something may be carried."""
    return panorama[round((90 - OPTIONS.highest) * wrapped.per_degree(panorama)) :]


def compared(colour: Array) -> Array:
    """Turn sRGB into the colours whose distances count."""
    return wrapped.blur(to_lab(colour), 0.6) * np.array([OPTIONS.lightness, 1, 1], np.float32)


def _mismatch(own: Array, other: Array) -> Array:
    squares = cv2.transform(cv2.pow(cv2.subtract(own, other), 2), np.ones((1, 3)))
    return cv2.sqrt(cv2.blur(squares, (OPTIONS.window,) * 2).clip(0))


def _likelihood(mismatch: Array) -> Array:
    """A pixel takes the best of the patches that hold it, so that no outline spreads."""
    return np.exp(-np.square(wrapped.least_nearby(mismatch, OPTIONS.window // 2) / OPTIONS.alike))


def _as_carried(own: Array, others: list[Array], notes: Array) -> tuple[Array, Array]:
    """Look for each patch near its own place. Also return what `notes` hold where it was found."""
    own, (down, aside) = searched(own), (round(each * wrapped.per_degree(own)) for each in OPTIONS.sway)
    notes, *others = (
        cv2.copyMakeBorder(wrapped.pad(each, aside), down, down, 0, 0, cv2.BORDER_REPLICATE)
        for each in (notes, *map(searched, others))
    )
    least, noted = np.full((2, *own.shape[:2]), np.inf, np.float32)
    for other, row, column in product(others, range(2 * down + 1), range(2 * aside + 1)):
        window = np.s_[row : row + len(own), column : column + own.shape[1]]
        degrees = float(np.hypot(row - down, column - aside)) / wrapped.per_degree(own)
        cost = _mismatch(own, other[window]) + OPTIONS.sway_cost * degrees
        np.copyto(noted, notes[window], where=cost < least)
        np.minimum(least, cost, out=least)
    return _likelihood(least), noted


def _rays(shot: Shot) -> Array:
    return searched(panorama_rays(OPTIONS.width)) @ shot.place_from_camera.T


def _as_world(own: Array, other: Array, start: Shot, end: Shot) -> Array:
    """Look in the `other` panorama, of `end`, for what `start` sees, at any depth that a place may have."""
    own, rays = searched(own), _rays(start)
    inverses = np.maximum(-rays[..., 2:], 0) / OPTIONS.deepest, 1 / OPTIONS.nearest
    step = (end.position - start.position) / start.height
    ends = ((rays - inverse * step) @ end.place_from_camera for inverse in inverses)
    far, near = ((each / np.maximum(lengths(each), 1e-6)[..., None]).astype(np.float32) for each in ends)
    least = np.full(own.shape[:2], np.inf, np.float32)
    for share in np.linspace(0, 1, OPTIONS.depths, dtype=np.float32):
        np.minimum(least, _mismatch(own, wrapped.sample(other, far + share * (near - far))), out=least)
    return _likelihood(least)


def exposed_like(witness: Shot, shot: Shot) -> list[Array]:
    """Match the light overhead, and if that is another, the light underfoot. A roof drives into shade."""
    own, other = (
        to_linear(each.colour) @ LUMINANCE + srgb_curve(np.array(BLACK / 255)) for each in (shot, witness)
    )
    ratios, shown = own / other, ~shot.missing & ~witness.missing
    halves = zip(np.split(ratios, 2), np.split(shown, 2), strict=True)
    gains = [np.median(half[known]) for half, known in halves if known.any()] or [1.0]
    gains = gains if max(gains) > OPTIONS.same_exposure * min(gains) else gains[-1:]
    return [compared(to_srgb(to_linear(witness.colour) * gain)) for gain in gains]


def _recedes(start: Shot, end: Shot) -> Array:
    """Tell where the ground that is seen from `start` lies farther from `end`."""
    rays, step = _rays(start), end.position - start.position
    return 2 * start.height * (rays[..., :2] @ step[:2]) < -rays[..., 2] * (step[:2] @ step[:2])


def evidence_from(shot: Shot, witness: Shot) -> Array:
    """Return two panoramas of the `searched` rows, from 1, surely carried, to -1, surely of the world.

    The first looks from the shot toward the witness. The second looks back, for what stands still is in the
    witness too. Ground that is merely hidden from one of them is missed only one way.
    """
    own, others = compared(shot.colour), exposed_like(witness, shot)
    onward = np.max([_as_world(own, other, shot, witness) for other in others], axis=0)
    back = np.max([_as_world(other, own, witness, shot) for other in others], axis=0)
    still, back = _as_carried(own, others, back)
    carried = wrapped.smoothstep(still - np.stack([onward, back]), *OPTIONS.lead)
    moved = wrapped.smoothstep(onward - still, *OPTIONS.moved)
    blind = searched(wrapped.dilate(shot.missing | witness.missing, OPTIONS.window))
    # Ground that comes nearer may have gone under a roof.
    recedes = np.stack([_recedes(shot, witness), _recedes(witness, shot)])
    return (np.where(recedes, carried, carried.min(axis=0)) - moved) * ~blind
