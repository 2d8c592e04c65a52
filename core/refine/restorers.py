"""Restorers without weights of their own: a classical fill, and ways to run another restorer."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.projection import panorama_rays
from ..protocols import Inpainter, Restorer
from ..types import Array, Clip, Fill
from .consistview import fan_rays, locate, reconcile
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
class LargeHolesInpainted:
    """The step with the most holes, from which the patches are taken first, goes to a panorama inpainter."""

    restorer: Restorer
    inpainter: Inpainter
    inpainter_identity: str
    prompt: str
    seed: int

    @property
    def identity(self) -> str:
        return f"{self.restorer.identity} + {self.inpainter_identity}"

    def restore(self, clip: Clip) -> Array:
        restored = self.restorer.restore(clip)
        step = int(clip.hole.sum(axis=(1, 2)).argmax())
        _, regions = cv2.connectedComponents(clip.hole[step].astype(np.uint8))
        large = clip.hole[step] & (np.bincount(regions.ravel())[regions] > OPTIONS.large_hole * clip.side**2)
        if not large.any():
            return restored
        views = clip.cameras[step]
        column, row, inside = locate(panorama_rays(max(OPTIONS.panorama_sides * clip.side, 256)), views)
        panorama = to_bytes(wrapped.spread(wrapped.remap(restored[step], column, row), inside > 0))
        hole = wrapped.dilate((wrapped.remap(large.astype(np.uint8), column, row) > 0) & (inside > 0), 2)

        def paste(filled: Array) -> None:
            restored[step][large] = wrapped.sample(filled, fan_rays(views)[large])

        self.inpainter.fill_joins([Fill(self.prompt, self.seed, lambda: (panorama, hole), paste)])
        return restored
