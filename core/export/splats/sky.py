"""The sky as two shells of round splats, evenly spaced.

The splats of a shell are equally far, so a viewer draws them in any order, and opaque ones look mottled. The
picture is therefore in translucent splats, which average, and a coarse opaque shell stands behind them.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry.projection import lengths, unit_vectors
from ...geometry.wrapped import resize, sample
from ...types import Array
from .discs import OPAQUE, THICKNESS, Splats

MOST_SPLATS = 800_000  # About one for each pixel of a sky 1600 wide. More hardly shows in clouds.


@dataclass(frozen=True)
class Shell:
    share: float  # Of the splats.
    radius: float  # Of the sky's.
    spread: float  # Deviation over spacing.
    opacity: float


# It hides 99.9%, even where splats are under a pixel and a viewer thins them in proportion.
BACK = Shell(0.15, 1.0, 1.1, OPAQUE)
# Far enough inside to be sorted in front at the edge of a wide picture.
FRONT = Shell(0.85, 0.88, 0.85, 0.5)


def sky_shells(sky: Array, turn: Array, radius: float, budget: int) -> list[Splats]:
    """Make them round the origin. `turn` is 3×3, from the sky's axes to the file's."""
    count = min(budget, MOST_SPLATS, sky[..., 0].size)
    return [_shell(sky, turn, shell, shell.radius * radius, shell.share * count) for shell in (BACK, FRONT)]


def _shell(sky: Array, turn: Array, shell: Shell, radius: float, count: float) -> Splats:
    """Lay splats in rings of latitude."""
    rings = int(math.sqrt(count * math.pi / 4))
    latitudes = np.pi * ((np.arange(rings) + 0.5) / rings - 0.5)
    counts = (2 * rings * np.cos(latitudes)).astype(int)
    ring = np.repeat(np.arange(rings), counts)
    in_ring = np.arange(len(ring)) - np.repeat(np.cumsum(counts) - counts, counts)
    longitudes = 2 * np.pi * (in_ring + ring % 2 / 2) / counts[ring]
    rays = unit_vectors(longitudes, latitudes[ring])
    colours = sample(resize(sky, min(sky.shape[1], 4 * rings)), rays)

    normals, east = rays @ turn.T, unit_vectors(longitudes + np.pi / 2, np.zeros(1)) @ turn.T
    normals = normals / lengths(normals)[:, None]
    axes = np.stack([east, np.cross(normals, east), normals], axis=-1)
    scales = np.tile(shell.spread * radius * np.pi / rings * np.array([1, 1, THICKNESS]), (len(rays), 1))
    rotations = Rotation.from_matrix(axes).as_quat()[:, [3, 0, 1, 2]]
    return Splats(radius * normals, colours / 255, normals, scales, rotations, shell.opacity)
