"""The sky as an opaque shell of round splats, all of one size."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry.projection import lengths, unit_vectors
from ...geometry.wrapped import resize, sample
from ...types import Array
from .discs import THICKNESS, Splats

# Deviation over spacing. Splats under a pixel lose opacity in proportion, and then still hide 99.9%.
SPREAD = 1.1
MOST_SPLATS = 800_000  # About one for each pixel of a sky 1600 wide. More hardly shows in clouds.


def sky_splats(sky: Array, turn: Array, radius: float, budget: int) -> Splats:
    """Round the origin, in rings of latitude. `turn` is 3×3, from the sky's axes to the file's."""
    rings = int(math.sqrt(min(budget, MOST_SPLATS, sky[..., 0].size) * math.pi / 4))
    latitudes = np.pi * ((np.arange(rings) + 0.5) / rings - 0.5)
    counts = (2 * rings * np.cos(latitudes)).astype(int)
    ring = np.repeat(np.arange(rings), counts)
    places = np.arange(len(ring)) - np.repeat(np.cumsum(counts) - counts, counts)
    longitudes = 2 * np.pi * (places + ring % 2 / 2) / counts[ring]
    rays = unit_vectors(longitudes, latitudes[ring])
    colours = sample(resize(sky, min(sky.shape[1], 4 * rings)), rays)

    normals, east = rays @ turn.T, unit_vectors(longitudes + np.pi / 2, np.zeros(1)) @ turn.T
    normals = normals / lengths(normals)[:, None]
    axes = np.stack([east, np.cross(normals, east), normals], axis=-1)
    scales = np.tile(SPREAD * radius * np.pi / rings * np.array([1, 1, THICKNESS]), (len(rays), 1))
    return Splats(
        radius * normals,
        colours / 255,
        normals,
        scales,
        Rotation.from_matrix(axes).as_quat()[:, [3, 0, 1, 2]],
    )
