"""On a captured walk, the first views that a sphere is fitted to are the photographs of the stops nearby."""

from dataclasses import replace

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.parallel import in_parallel
from ..geometry.projection import lengths, panorama_pixels
from ..protocols import Renderer
from ..storage.pictures.edits import read_edit, read_edit_mask
from ..storage.world import PANORAMA, PASSING, REMOVED, SKY_MASK, World, sphere_name
from ..types import Array, Camera, Sheet
from .options import OPTIONS
from .stretch import Stretch
from .working_copy import WorkingCopy


def _difference(world: World, stop: int, renderer: Renderer) -> tuple[Array, Array]:
    """Return the levels from a stop's render to its photograph, and the render's depth, in world axes.

    The depth is 0 where the photograph shows no land that stays.
    """
    part, width = sphere_name(stop), OPTIONS.photograph_width
    view = renderer.render(Camera(tuple(world.stations[stop].astype(np.float32).tolist()), width, width // 2))
    masks = [read_edit_mask(world.file(part, name), width) for name in (SKY_MASK, REMOVED, PASSING)]
    photograph = wrapped.turn(read_edit(world.file(part, PANORAMA), width), world.yaw(stop))
    usable = view.mask & ~wrapped.dilate(wrapped.turn(np.any(masks, axis=0), world.yaw(stop)), 1)

    def blurred(picture: Array, degrees: float) -> Array:
        return wrapped.weighted_blur(picture, usable, degrees * width / 360)

    own, wanted = (blurred(picture, OPTIONS.tone) + 1 for picture in (photograph, view.colour))
    difference = np.minimum(photograph * wanted / own, 255) - view.colour
    return blurred(difference, OPTIONS.softness), view.depth * usable


def _recoloured(sheet: Sheet, change: Array) -> Sheet:
    """Change a sheet's colour by (N, 3) levels within its mask."""
    colour, texture = sheet.colour.copy(), sheet.texture
    colour[sheet.mask] = to_bytes(colour[sheet.mask] + change)
    if texture is not None:
        finer = cv2.resize(colour.astype(np.int16) - sheet.colour, texture.shape[1::-1])
        texture = cv2.add(texture, finer, dtype=cv2.CV_8U)
    return replace(sheet, colour=colour, texture=texture)


def fit_photographs(stretch: Stretch, copy: WorkingCopy, renderer: Renderer) -> None:
    """Fit the sphere's colours by weighted least squares. Its shape was fitted when it was made."""
    copy.show()
    stations = stretch.world.stations.astype(np.float32)
    witnesses = [(stations[k], *_difference(stretch.world, k, renderer)) for k in stretch.witnesses]

    changed = {thing.sheet for thing in stretch.sights.changed_objects(stretch.sphere)}

    def fitted(sheet: Sheet) -> Sheet:
        if sheet.name in changed:
            return sheet
        points = sheet.positions[sheet.mask]
        sums, weights = np.zeros_like(points), np.full(len(points), 1e-12, np.float32)
        for station, correction, depth in witnesses:
            pixels = panorama_pixels(points - station, OPTIONS.photograph_width)
            distance = np.maximum(lengths(points - station), 1e-3)
            shown = wrapped.remap(depth, *pixels, cv2.INTER_NEAREST)
            # A photograph counts more from near by, and not at all for points that are hidden from it.
            weight = (np.abs(distance - shown) < OPTIONS.photograph_tolerance * shown) / distance
            sums += weight[:, None] * wrapped.remap(correction, *pixels)
            weights += weight
        return _recoloured(sheet, sums / weights[:, None])

    copy.sheets[stretch.sphere] = in_parallel(fitted, copy.sheets[stretch.sphere])
