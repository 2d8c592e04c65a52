"""Colour a rendered view from the nearest photographs, as unstructured lumigraph rendering does.

The page's `viewer/photographs.js` and Blender's `scene/photographs/nodes.py` do the same for each pixel.
"""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import graded, to_linear, to_srgb
from ..geometry.projection import camera_rays, focal_length, lengths, panorama_pixels
from ..protocols import Renderer
from ..storage.images import read_floats
from ..storage.pictures.edits import read_edit
from ..storage.world import World
from ..types import Array, Camera, View
from .guides import depth_of
from .options import OPTIONS
from .photographs import Photographs
from .rendering import averaged, finer
from .spared import of_objects

AT_ONCE = 250_000  # Pixels
_PADDING = 2  # Columns that cubic interpolation reads past the seam.


def graded_picture(photographs: Photographs, index: int, widest: int) -> Array:
    """Read a photograph in the tone of the surface."""
    picture = read_edit(photographs.file(index))
    picture = wrapped.resize(picture, min(picture.shape[1], widest))
    tone, gain = wrapped.resize(photographs.tone(index), picture.shape[1]), photographs.site_gain(index)
    bands = (np.array_split(plane, 1 + picture.size // 3 // AT_ONCE) for plane in (picture, tone))
    return np.concatenate([to_srgb(graded(to_linear(own), by, gain)) for own, by in zip(*bands, strict=True)])


def weighed(sight: Array, offset: Array, guide: Array) -> tuple[Array, Array]:
    """Return how surely a photograph shows some points, and how well beside others.

    `sight` leads from the eye to them, and `offset` from the station to the eye. `guide` is sampled at them.
    """
    vectors, step = sight + offset, float(lengths(offset))
    distance = np.maximum(lengths(vectors), 1e-3)
    ratio = np.clip(distance, *OPTIONS.depths) / depth_of(guide[:, 0])
    misfit = np.log(ratio) * (ratio - 1) * step / distance
    across = lengths(sight - vectors * (lengths(sight) / distance)[:, None])
    miss = across**2 + (OPTIONS.ahead * step) ** 2 + OPTIONS.on_station**2
    sure = wrapped.smoothstep(misfit, *OPTIONS.misfit[::-1]) * guide[:, 1] / 255
    return sure, miss**-OPTIONS.falloff / (1 + (misfit / OPTIONS.doubt) ** 2)


class Projector:
    """It keeps the last photographs that it has used."""

    def __init__(self, world: World) -> None:
        self.photographs = Photographs(world, read_floats, spared=of_objects(world))
        self._prepared = lru_cache(OPTIONS.slots + 1)(self._prepare)

    def _prepare(self, index: int, width: int) -> tuple[Array, Array]:
        guide = self.photographs.guide(index).astype(np.float32)
        return wrapped.pad(graded_picture(self.photographs, index, width), _PADDING), guide

    def reaches(self, camera: Camera) -> bool:
        return bool(self.photographs.nearest(np.array(camera.position, np.float32)))

    def projected(self, view: View, camera: Camera) -> View:
        """The view must have one sample in each pixel. Where nothing was hit, it shows the sky."""
        eye = np.array(camera.position, np.float32)
        if not (nearest := self.photographs.nearest(eye)):
            return view
        # A photograph with much more detail than the view would shimmer.
        all_round = 2 * np.pi * focal_length(camera.width, camera.fov) if camera.fov else camera.width
        width = 1 << int(np.ceil(np.log2(max(all_round, OPTIONS.width))))
        # A pinhole between points is no sky.
        inverse = (1 / np.where(view.mask, np.maximum(view.depth, 1e-3), OPTIONS.depths[1])).astype(
            np.float32
        )
        closed = cv2.morphologyEx(inverse, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        sights = camera_rays(camera) / np.where(view.mask, inverse, closed)[..., None]
        sights, own = sights.astype(np.float32).reshape(-1, 3), view.colour.reshape(-1, 3)
        bands = (slice(first, first + AT_ONCE) for first in range(0, len(own), AT_ONCE))
        colours = [self._mixed(eye, sights[band], own[band], nearest, width) for band in bands]
        return replace(view, colour=np.concatenate(colours).reshape(view.colour.shape))

    def _mixed(
        self, eye: Array, sight: Array, own: Array, nearest: list[tuple[int, float]], width: int
    ) -> Array:
        light, total, cover = np.zeros_like(sight), *np.zeros((2, len(sight)), np.float32)
        for index, strength in nearest:
            (picture, guide), offset = self._prepared(index, width), eye - self.photographs.stations[index]
            turned = self.photographs.in_axes(index, eye + sight)
            sure, merit = weighed(sight, offset, wrapped.sample(guide, turned))
            column, row = panorama_pixels(turned, picture.shape[1] - 2 * _PADDING)
            colour = wrapped.remap(picture, column + _PADDING, row, cv2.INTER_CUBIC)
            weight = (strength * sure) ** 2 * merit
            light += weight[:, None] * to_linear(colour)
            total, cover = total + weight, cover + strength * sure
        cover = np.minimum(cover, 1)[:, None]
        return to_srgb(cover * light / np.maximum(total, 1e-20)[:, None] + (1 - cover) * to_linear(own))


def seen(renderer: Renderer, camera: Camera, sky: Array | None, projector: Projector, samples: int) -> View:
    """Render with a captured site's photographs. Without a `sky`, only what is hit counts."""
    fine = finer(camera, samples)
    view = projector.projected(renderer.render(fine, sky), fine)
    if sky is None:
        view.colour[~view.mask] = 0
    return averaged(view, camera, sky is not None)
