"""The exported fly-through: poses along the tour, in time."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.projection import lengths, unit_vectors
from ..route.glide import fly
from ..storage.objects.staging import Shot
from ..types import Array
from .request import Export
from .transform import moved


def flight(export: Export, file_from_world: Array) -> tuple[Array, Array, Array]:
    """Return the camera's seconds, positions and quaternions."""
    positions, yaws, seconds = fly(export.tour.line, export.world.graph.forward(export.first_stop))
    times = np.linspace(0, seconds, len(positions))
    return times, moved(positions, file_from_world), facing(yaws, file_from_world)


def shot_flight(shot: Shot, file_from_scene: Array) -> tuple[Array, Array, Array]:
    """Return the same of the user's own camera."""
    turns = Rotation.from_matrix(file_from_scene[:3, :3]) * Rotation.from_quat(shot.turns)
    return np.array(shot.times), moved(np.array(shot.positions), file_from_scene), _keys_of(turns)


def facing(yaws: Array, file_from_world: Array) -> Array:
    """Return quaternions (w last) that turn -Z toward `yaws` in radians, with +Y up."""
    back = -unit_vectors(yaws, np.zeros(1)) @ file_from_world[:3, :3].T
    right = np.cross(file_from_world[:3, 2], back)
    axes = np.stack([each / lengths(each)[:, None] for each in (right, np.cross(back, right), back)], axis=-1)
    return _keys_of(Rotation.from_matrix(axes))


def _keys_of(rotations: Rotation) -> Array:
    turns = rotations.as_quat()
    # q and -q are one turn, but some engines go the long way round between keys of opposite sign.
    turns[1:] *= np.cumprod(np.where(np.sum(turns[1:] * turns[:-1], axis=1) < 0, -1, 1))[:, None]
    return turns
