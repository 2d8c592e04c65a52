"""A damaged twin of a known scene: a world that is lifted from one view of it, with holes."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.projection import panorama_rays
from ..geometry.resampling import resample
from ..panorama.depth import SKY_DEPTH
from ..spec import PANORAMA_WIDTHS, Stop, WorldSpec
from ..storage.images import write_image
from ..storage.objects.listing import store_part
from ..storage.steps import file_hash
from ..storage.world import PANORAMA, POINTS, SKY, SKY_MASK, World, sphere_name
from ..types import Array, Layer, Sheet
from .truth import EYE_HEIGHT


@dataclass(frozen=True)
class Damage:
    """The defaults are those of `benchmark restore`."""

    coarseness: int = 3  # Median filters over the depth. They merge leaves and grass, as a network does.
    tear: float = 0.15  # The step in log depth at which the surface is cut. A lesser edge is a rubber sheet.
    floaters: float = 0.002  # The share of the surface that is lifted too near, in specks.


def sparse_world(
    folder: Path, colour: Array, depth: Array, station: Array, damage: Damage, seed: int
) -> World:
    """Lift one panorama as a single layer, with nothing behind its edges. `depth` is 0 for the sky."""
    width, rng = colour.shape[1], np.random.default_rng(seed)
    land = (depth > 0) & (depth < SKY_DEPTH)
    inverse = wrapped.spread(1 / np.maximum(depth, 1e-3), land)
    for _ in range(damage.coarseness):
        inverse = wrapped.across_seam(lambda padded: cv2.medianBlur(padded, 5), inverse, 2)
    specks = wrapped.dilate(rng.random(land.shape) < damage.floaters / 25, 2) & land
    regions, count = wrapped.label(specks)
    nearer = np.where(specks, rng.uniform(1.3, 1.8, count + 1)[regions], 1)
    inverse = (np.maximum(inverse, 1 / SKY_DEPTH) * nearer).astype(np.float32)
    mask = land & (np.log(wrapped.greatest_nearby(inverse, 1) / inverse) < damage.tear)
    positions = (station + panorama_rays(width) / inverse[..., None]).astype(np.float32)
    closed = np.arange(width + 1) % width
    sheet = Sheet("wall", Layer.BACKGROUND, positions[:, closed], colour[:, closed], mask[:, closed])

    quality = next(name for name, pixels in PANORAMA_WIDTHS.items() if pixels == width)
    x, y, z = station.tolist()
    path = ((x, y, z - EYE_HEIGHT), (x + 1, y, z - EYE_HEIGHT))
    world = World(folder, WorldSpec((Stop("panorama.png"),), quality=quality, path=path), "tunnel", [0.0])
    write_image(world.file("panorama.png"), colour)
    write_image(world.file(SKY), to_bytes(wrapped.spread(colour, ~wrapped.dilate(land, 1))))
    part = sphere_name(0)
    pictures = {PANORAMA: colour, SKY_MASK: ~land, "depth.exr": 1 / inverse, "foreground.png": specks}
    for name, picture in pictures.items():
        write_image(world.file(part, name), picture)
    store_part(world, part, [sheet], [resample(sheet, world.stations.astype(np.float32), width)], [])
    world.parts, world.complete = {part: file_hash(world.file(part, POINTS))}, True
    world.save()
    return world
