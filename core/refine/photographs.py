"""On a captured walk, the first views that a sphere is fitted to are the photographs of the stops nearby."""

from dataclasses import dataclass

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
from .anchor import TOLERANCE
from .fitting import recoloured
from .shape.sweep import Sweep
from .staging import Stage
from .stretch import Stretch

WIDTH = 1024  # Photographs from metres apart agree on nothing finer.
TONE = 12.0  # Degrees. A difference that is broader than this is of exposure or glare.
SOFTNESS = 0.3  # Degrees
NEARNESS = 2  # Weights fall with this power of distance.
SWEPT = 3  # Grid points between those that have a say in the shape.


@dataclass(frozen=True)
class _Witness:
    """Panoramas in world axes."""

    position: Array
    rendered: Array
    photograph: Array  # In the render's tone.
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
        return _Witness(position, view.colour, to_bytes(photograph * wanted / own), view.depth * usable)

    def locate(self, points: Array) -> tuple[Array, Array]:
        return panorama_pixels(points - self.position, WIDTH)

    def sees(self, points: Array) -> Array:
        depth = wrapped.remap(self.depth, *self.locate(points), cv2.INTER_NEAREST)
        return np.abs(lengths(points - self.position) - depth) < TOLERANCE * depth

    def correction(self) -> Array:
        difference = self.photograph.astype(np.float32) - self.rendered
        return wrapped.weighted_blur(difference, self.depth > 0, SOFTNESS * WIDTH / 360)


def fit_photographs(stretch: Stretch, stage: Stage, renderer: Renderer) -> None:
    """Its shape, and then its colours, each by least squares over the photographs that show it."""
    part, station = stretch.parts[0], stretch.stations[0].astype(np.float32)

    def look() -> dict[int, _Witness]:
        stage.show()
        return {index: _Witness.of(stretch.world, index, renderer) for index in stretch.witnesses}

    witnesses, sweep = look(), Sweep(station)
    points = np.concatenate(
        [s.positions[::SWEPT, ::SWEPT][s.mask[::SWEPT, ::SWEPT]] for s in stage.sheets[part]]
    )
    for other in (witness for index, witness in witnesses.items() if index != stretch.index):
        sweep.add(points[other.sees(points)], other.rendered, other.photograph, other.locate)
    if slide := sweep.slide():
        stage.slide(slide)
        witnesses = look()
    corrections = [(witness, witness.correction()) for witness in witnesses.values()]

    def fitted(sheet: Sheet) -> Sheet:
        points = sheet.positions[sheet.mask]
        sums, weights = np.zeros_like(points), np.full(len(points), 1e-12, np.float32)
        for witness, correction in corrections:
            weight = witness.sees(points) / lengths(points - witness.position) ** NEARNESS
            sums += weight[:, None] * wrapped.remap(correction, *witness.locate(points))
            weights += weight
        return recoloured(sheet, np.flatnonzero(sheet.mask), sums / weights[:, None])

    stage.sheets[part] = in_parallel(fitted, stage.sheets[part])
