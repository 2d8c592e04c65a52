"""Open a sphere toward a neighbour (section 3.1), and find the rim at which a join must meet it.

About a link's axis, `roll` runs from its left over the top, and `angle` is measured from the axis.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy import ndimage

from ..geometry import wrapped
from ..geometry.projection import components
from ..route.half_links import HalfLink
from ..types import Array
from .options import OPENING_OPTIONS

ROLLS: Final = np.linspace(-np.pi, np.pi, 2048, endpoint=False, dtype=np.float32)


def polar(rays: Array, link: HalfLink) -> tuple[Array, Array]:
    """The roll and angle of (..., 3) vectors."""
    ahead, left, up = components(rays @ link.frame)
    return np.arctan2(up, left), np.arctan2(np.hypot(left, up), ahead)


def direction(roll: Array, angle: Array, link: HalfLink) -> Array:
    out = np.sin(angle)
    local = np.broadcast_arrays(np.cos(angle), out * np.cos(roll), out * np.sin(roll))
    return np.stack(local, axis=-1).astype(np.float32, copy=False) @ link.frame.T


def at_roll(values: Array, roll: Array) -> Array:
    """Interpolate values that are given at `ROLLS`."""
    place = (roll + np.float32(np.pi)) % np.float32(2 * np.pi) * np.float32(len(ROLLS) / (2 * np.pi))
    return wrapped.remap(np.append(values, values[:1]).astype(np.float32)[None], place, np.zeros_like(place))


def past_the_cut(points: Array, link: HalfLink) -> Array:
    """Metres by which (..., 3) points lie beyond what a sphere keeps toward its neighbour."""
    ahead, left, up = np.moveaxis(points @ link.frame, -1, 0)
    aside = wrapped.smoothstep(np.hypot(left, up), *OPENING_OPTIONS.aside)
    kept = (
        OPENING_OPTIONS.kept_underfoot + (OPENING_OPTIONS.kept_aside - OPENING_OPTIONS.kept_underfoot) * aside
    )
    return ahead - link.length * (
        kept + (OPENING_OPTIONS.kept_aloft - kept) * np.clip(up / link.length - OPENING_OPTIONS.low, 0, 1)
    )


def widest_angles(link: HalfLink, others: Sequence[HalfLink]) -> Array:
    """At each of `ROLLS`, how far an opening may reach before it meets another."""
    widest = np.full(len(ROLLS), np.pi / 2, np.float32)
    for other in others:
        toward = direction(ROLLS, np.array(np.pi / 2), link) @ other.axis
        widest = np.minimum(widest, np.arctan2(1 - link.axis @ other.axis, toward) - OPENING_OPTIONS.between)
    return widest


def cut_angles(inverse: Array, link: HalfLink) -> Array:
    """At each of `ROLLS`, the widest angle at which a panorama of land lies past the cut."""
    angles = np.linspace(np.pi / 2, 0.02, 360, dtype=np.float32)
    rays = direction(ROLLS, angles[:, None], link)
    past = past_the_cut(rays / wrapped.sample(inverse, rays)[..., None], link) > 0
    past[-1] = True
    sigma = OPENING_OPTIONS.rim_smoothing / 360 * len(ROLLS)
    return ndimage.gaussian_filter1d(angles[past.argmax(axis=0)], sigma, mode="wrap")


@dataclass(frozen=True)
class Rim:
    """At each of `ROLLS`: where an opened sphere ends, and the angle at which its station saw that."""

    link: HalfLink
    angle: Array
    ahead: Array  # m along the axis
    radius: Array  # m from it

    @staticmethod
    def of(positions: Array, link: HalfLink, angle: Array) -> "Rim":
        ahead, left, up = (wrapped.sample(positions, direction(ROLLS, angle, link)) @ link.frame).T
        return Rim(link, angle, ahead, np.hypot(left, up))
