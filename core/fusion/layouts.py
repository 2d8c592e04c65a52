"""The two ways to bound and open a sphere."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Protocol

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import latitudes, panorama_rays
from ..route.bounds import least_spacing, open_bound
from ..route.half_links import HalfLink
from ..types import Array
from . import opening
from .opening import Rim
from .options import OPENING_OPTIONS


class Layout(Protocol):
    def along(self, link: HalfLink) -> "Layout":
        """The layout of one of the sphere's links."""
        ...

    def keeps_sky(self, sky: Array) -> Array | bool:
        """Whether, or where, a sphere's sky is part of its surface, and not a backdrop."""
        ...

    def bound(self, rays: Array, links: Sequence[HalfLink]) -> Array:
        """The inverse depth to which the farthest land is drawn in."""
        ...

    def cut(self, inverse: Array, link: HalfLink) -> Array:
        """The angle of the opening at each of `ROLLS`, for land that has been drawn in."""
        ...

    def placed(self, rays: Array, inverse: Array, links: Sequence[HalfLink], eye_height: float) -> Array:
        """Positions for a panorama of inverse depth."""
        ...

    def onward(self, rim: Rim, roll: Array, metres: Array) -> Array:
        """The angle at which a station saw what would have lain some metres past its rim."""
        ...


class Open:
    """Land only slides along its rays, so each station still sees its photograph."""

    def along(self, link: HalfLink) -> Layout:
        return self

    def keeps_sky(self, sky: Array) -> bool:
        return False

    def bound(self, rays: Array, links: Sequence[HalfLink]) -> Array:
        return open_bound(rays, links)

    def cut(self, inverse: Array, link: HalfLink) -> Array:
        return opening.cut_angles(inverse, link)

    def placed(self, rays: Array, inverse: Array, links: Sequence[HalfLink], eye_height: float) -> Array:
        return rays / inverse[..., None]

    def onward(self, rim: Rim, roll: Array, metres: Array) -> Array:
        return np.arctan2(opening.at_roll(rim.radius, roll), opening.at_roll(rim.ahead, roll) + metres)


class Auto(Open):
    """As `Open`, but a cave or a dense wood keeps its glints of sky, so that its roof stays in one piece."""

    def keeps_sky(self, sky: Array) -> bool:
        small = wrapped.resize(sky, 512)
        glint = OPENING_OPTIONS.glint * wrapped.per_degree(small)
        clear = wrapped.dilate(wrapped.erode(wrapped.blur(small, glint / 4) > 0.8, glint), glint)
        area = np.cos(latitudes(len(small))) * (latitudes(len(small)) > 0)
        return bool(np.average(clear.mean(axis=1), weights=area) < OPENING_OPTIONS.roofed)


class Tunnel:
    """The paper's: a ball with the sky on it, less a 120° cone, its facing half unrolled onto a cylinder."""

    def along(self, link: HalfLink) -> Layout:
        return self

    def keeps_sky(self, sky: Array) -> bool:
        return True

    def bound(self, rays: Array, links: Sequence[HalfLink]) -> Array:
        return np.full(rays.shape[:-1], OPENING_OPTIONS.radii_apart / least_spacing(links), np.float32)

    def cut(self, inverse: Array, link: HalfLink) -> Array:
        return np.full(len(opening.ROLLS), OPENING_OPTIONS.cone, np.float32)

    def placed(self, rays: Array, inverse: Array, links: Sequence[HalfLink], eye_height: float) -> Array:
        return self.unrolled(rays, inverse, links, links, eye_height)

    @staticmethod
    def unrolled(
        rays: Array, inverse: Array, toward: Sequence[HalfLink], links: Sequence[HalfLink], eye_height: float
    ) -> Array:
        """Depth becomes the cylinder's radius, and the angle past the equator the distance along it."""
        closed = rays / inverse[..., None]
        positions = closed.copy()
        for link in toward:
            ahead = np.clip(rays @ link.axis, 0, 0.999)
            around = closed - (ahead / inverse)[..., None] * link.axis
            # The floor keeps its level; unrolled, it would sink toward the opening.
            floor = wrapped.smoothstep(closed[..., 2], -0.4 * eye_height, -0.8 * eye_height)
            widening = floor + (1 - floor) / np.sqrt(1 - ahead**2)
            along = np.arcsin(ahead) * np.float32(2 * link.length / OPENING_OPTIONS.radii_apart)
            shift = around * widening[..., None] + along[..., None] * link.axis - closed
            # Inside a turn two halves overlap, and neither may be unrolled into the other.
            for other in links:
                if other is not link:
                    shift *= wrapped.smoothstep(np.maximum(rays @ other.axis, 0), ahead / 2 + 1e-6, 0)[
                        ..., None
                    ]
            positions += shift
        return positions

    def onward(self, rim: Rim, roll: Array, metres: Array) -> Array:
        return opening.at_roll(rim.angle, roll) - metres * np.float32(
            OPENING_OPTIONS.radii_apart / (2 * rim.link.length)
        )


@dataclass(frozen=True)
class Meeting:
    """Of a sphere whose links differ: each side has the layout of the link that it faces."""

    links: Sequence[HalfLink]
    layouts: Sequence[Layout]

    def _shares(self, rays: Array) -> Array:
        """The share that each layout has, along a first axis."""
        shares = np.ones((len(self.links), *rays.shape[:-1]), np.float32)
        for (k, own), (_, other) in permutations(enumerate(self.links), 2):
            across = rays @ (own.axis - other.axis) / np.linalg.norm(own.axis - other.axis)
            shares[k] *= wrapped.smoothstep(across, -OPENING_OPTIONS.meeting, OPENING_OPTIONS.meeting)
        return shares / shares.sum(axis=0)

    def along(self, link: HalfLink) -> Layout:
        return self.layouts[int(self._shares(link.axis).argmax())]

    def keeps_sky(self, sky: Array) -> Array:
        faced = self._shares(panorama_rays(sky.shape[1])).argmax(axis=0)
        return np.choose(faced, [np.asarray(layout.keeps_sky(sky)) for layout in self.layouts])

    def bound(self, rays: Array, links: Sequence[HalfLink]) -> Array:
        bounds = [layout.bound(rays, links) for layout in self.layouts]
        return (self._shares(rays) * bounds).sum(axis=0).astype(np.float32)

    def cut(self, inverse: Array, link: HalfLink) -> Array:
        return self.along(link).cut(inverse, link)

    def placed(self, rays: Array, inverse: Array, links: Sequence[HalfLink], eye_height: float) -> Array:
        tunnels = [link for link in links if isinstance(self.along(link), Tunnel)]
        return Tunnel.unrolled(rays, inverse, tunnels, links, eye_height)

    def onward(self, rim: Rim, roll: Array, metres: Array) -> Array:
        return self.along(rim.link).onward(rim, roll, metres)


LAYOUTS: dict[str, Layout] = {"auto": Auto(), "captured": Auto(), "open": Open(), "tunnel": Tunnel()}


def layout_of(links: Sequence[HalfLink], names: Sequence[str]) -> Layout:
    """Of a sphere, from the name of each link's layout."""
    if len(set(names)) > 1:
        return Meeting(links, [LAYOUTS[name] for name in names])
    return LAYOUTS[names[0] if names else "open"]
