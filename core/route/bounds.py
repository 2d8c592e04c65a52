"""How far a sphere's land may reach from its station. Inverse depth, in 1/m, for (..., 3) unit rays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..types import Array
from .half_links import HalfLink


@dataclass(frozen=True)
class BoundOptions:
    """The shape of an open sphere's bound."""

    reach: float = 0.85  # Spacings. Any wider, and the openings of a middle stop take most of its horizon.
    tall: float = 2.25  # Its height over its radius. Trunks and façades then stay upright.


OPTIONS = BoundOptions()


def least_spacing(links: Sequence[HalfLink]) -> float:
    return 2 * min(link.length for link in links)


def open_bound(rays: Array, links: Sequence[HalfLink]) -> Array:
    """A cylinder with a rounded top. At the end of a world the land may go out to its horizon."""
    up = rays[..., 2] ** 2
    bound = np.sqrt(np.sqrt((1 - up) ** 2 + up**2 / OPTIONS.tall**4)) / np.float32(
        OPTIONS.reach * least_spacing(links)
    )
    return bound * (1 - np.minimum(rays @ links[0].axis, 0) ** 2) if len(links) == 1 else bound


def own_side(rays: Array, others: Sequence[Array] | Array) -> Array:
    """The bound that keeps land nearer to this station than to those at the vectors `others`."""
    bound = np.zeros(rays.shape[:-1], np.float32)
    for other in others:
        bound = np.maximum(bound, rays @ (2 * other / (other @ other)))
    return bound
