"""On a captured walk, the first views that a sphere is fitted to are the photographs of the stops nearby."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.parallel import in_parallel
from ..geometry.projection import lengths, panorama_pixels
from ..protocols import Renderer
from ..storage.pictures.edits import read_edit, read_edit_mask
from ..storage.world import PANORAMA, PASSING, REMOVED, SKY_MASK, World, sphere_name
from ..types import Array, Camera, Sheet
from .fitting import recoloured
from .staging import Stage
from .stretch import Stretch

WIDTH = 1024  # Photographs from metres apart agree on nothing finer.
TONE = 60.0  # Degrees. A difference that is broader than this is of exposure.
SOFTNESS = 0.3  # Degrees
SAME_SURFACE = 0.15  # Of the distance. A leaf just behind another is what the next view shows in its place.


@dataclass(frozen=True)
class _Witness:
    """Panoramas in world axes."""

    position: Array
    correction: Array  # Levels from the render to the photograph.
    depth: Array  # Of the render; 0 where the photograph shows no land that stays.

    @staticmethod
    def of(world: World, index: int, renderer: Renderer) -> "_Witness":
        part, position = sphere_name(index), world.stations[index].astype(np.float32)
        view = renderer.render(Camera(tuple(position.tolist()), WIDTH, WIDTH // 2))
        masks = (read_edit_mask(world.file(part, name), WIDTH) for name in (SKY_MASK, REMOVED, PASSING))
        photograph, unusable = (
            wrapped.turn(picture, world.route.yaw(index) + world.headings[index])
            for picture in (read_edit(world.file(part, PANORAMA), WIDTH), np.any(list(masks), axis=0))
        )
        usable = view.mask & ~wrapped.dilate(unusable, 1)
        own, wanted = (
            wrapped.weighted_blur(picture, usable, TONE * WIDTH / 360) + 1
            for picture in (photograph, view.colour)
        )
        difference = np.minimum(photograph * wanted / own, 255) - view.colour
        return _Witness(
            position, wrapped.weighted_blur(difference, usable, SOFTNESS * WIDTH / 360), view.depth * usable
        )

    def say(self, points: Array) -> tuple[Array, Array]:
        """The correction of (N, 3) points, and its weight: more from near by, and none if they are hidden."""
        vectors = points - self.position
        place, distance = panorama_pixels(vectors, WIDTH), np.maximum(lengths(vectors), 1e-3)
        depth = wrapped.remap(self.depth, *place, cv2.INTER_NEAREST)
        return wrapped.remap(self.correction, *place), (
            np.abs(distance - depth) < SAME_SURFACE * depth
        ) / distance


def fit_photographs(stretch: Stretch, stage: Stage, renderer: Renderer) -> None:
    """Its colours, by weighted least squares. Its shape was fitted to them when it was made."""
    stage.show()
    witnesses = [_Witness.of(stretch.world, index, renderer) for index in stretch.witnesses]

    def fitted(sheet: Sheet) -> Sheet:
        points = sheet.positions[sheet.mask]
        sums, weights = np.zeros_like(points), np.full(len(points), 1e-12, np.float32)
        for correction, weight in (witness.say(points) for witness in witnesses):
            sums += weight[:, None] * correction
            weights += weight
        return recoloured(sheet, np.flatnonzero(sheet.mask), sums / weights[:, None])

    stage.sheets[stretch.parts[0]] = in_parallel(fitted, stage.sheets[stretch.parts[0]])
