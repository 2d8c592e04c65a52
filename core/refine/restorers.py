"""Restorers without weights of their own: a classical fill, and ways to run another restorer."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.projection import panorama_rays
from ..protocols import Inpainter, Restorer
from ..types import Array, Clip, Fill
from .consistview import Fan, fan_rays, locate, reconcile
from .options import OPTIONS


class Classical:
    """Telea's fast marching fills the holes, and nothing else changes."""

    identity = "classical"

    def restore(self, clip: Clip) -> Array:
        steps = zip(clip.colour, clip.hole.astype(np.uint8), strict=True)
        return np.stack(
            [cv2.inpaint(np.ascontiguousarray(each), hole, 3, cv2.INPAINT_TELEA) for each, hole in steps]
        )


@dataclass(frozen=True)
class ConsistView:
    """The restorer gets all of a step's views as one picture, and their overlaps are made to agree."""

    restorer: Restorer

    @property
    def identity(self) -> str:
        return f"{self.restorer.identity}, ConsistView"

    def restore(self, clip: Clip) -> Array:
        return reconcile(clip, self.restorer.restore(clip))


@dataclass(frozen=True)
class PaintedOver:
    """A panorama inpainter paints over what the restorer has mended, wherever that is large."""

    restorer: Restorer
    inpainter: Inpainter
    inpainter_identity: str
    prompt: str
    seed: int

    @property
    def identity(self) -> str:
        return f"{self.restorer.identity} + {self.inpainter_identity}"

    def _fill(self, views: Fan, picture: Array, large: Array) -> Fill:
        def read() -> tuple[Array, Array]:
            column, row, inside = locate(
                panorama_rays(max(OPTIONS.panorama_sides * len(picture), 256)), views
            )
            panorama = to_bytes(wrapped.spread(wrapped.remap(picture, column, row), inside > 0))
            hole = (wrapped.remap(large.astype(np.uint8), column, row) > 0) & (inside > 0)
            return panorama, wrapped.dilate(hole, 2)

        def paste(filled: Array) -> None:
            picture[large] = wrapped.sample(filled, fan_rays(views)[large])

        return Fill(self.prompt, self.seed, read, paste)

    def restore(self, clip: Clip) -> Array:
        restored, fills = self.restorer.restore(clip), []
        for views, picture, faulty in zip(clip.cameras, restored, clip.faulty, strict=True):
            _, regions = cv2.connectedComponents(faulty.astype(np.uint8))
            large = faulty & (np.bincount(regions.ravel())[regions] > OPTIONS.least_painted * clip.side**2)
            fills += [self._fill(views, picture, large)] if large.any() else []
        if fills:
            self.inpainter.fill_joins(fills)
        return restored
