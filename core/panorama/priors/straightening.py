"""Correct aligned depth by what is known of places: ground is level, things are upright, walls are straight.

The network orders surfaces well but misjudges distances, and alike for all that lies at one distance in one
part of the picture. So the correction is a smooth function of longitude, latitude and the estimate itself.
What the ground reveals at a thing's foot then holds for the thing, and edges and relief pass through whole.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.ndimage import map_coordinates
from scipy.sparse.linalg import cg

from ...geometry import wrapped
from ...geometry.projection import latitudes, longitudes
from ...types import Array
from .horizon import level_horizon
from .options import OPTIONS
from .planes import commonest_value
from .surfaces import Surfaces, bell, find_surfaces, shrunk


def _node_coordinates(inverse: Array) -> tuple[Array, Array, Array]:
    height, width = inverse.shape
    nearest = np.float32(np.log1p(OPTIONS.nearest_node / OPTIONS.softening))
    depth = np.log1p(np.maximum(inverse, 0) / OPTIONS.softening) / nearest
    return (
        (np.arange(height, dtype=np.float32)[:, None] + 0.5) / height * (OPTIONS.nodes[0] - 1),
        (np.arange(width, dtype=np.float32)[None] + 0.5) / width * OPTIONS.nodes[1],
        np.minimum(depth, 0.9999) * (OPTIONS.nodes[2] - 1),
    )


def _interpolation(inverse: Array) -> sparse.csr_matrix:
    """Map the nodes to each pixel's change of inverse depth."""
    places = [place.ravel() for place in np.broadcast_arrays(*_node_coordinates(inverse))]
    nodes, weights = np.zeros((inverse.size, 1), int), inverse.reshape(-1, 1) + OPTIONS.softening
    for place, count in zip(places, OPTIONS.nodes, strict=True):
        pair, share = (place.astype(int)[:, None] + (0, 1)) % count, place % 1
        nodes = (nodes[:, :, None] * count + pair[:, None]).reshape(inverse.size, -1)
        weights = (weights[:, :, None] * np.column_stack([1 - share, share])[:, None]).reshape(nodes.shape)
    starts = np.arange(0, nodes.size + 1, nodes.shape[1])
    return sparse.csr_matrix((weights.ravel(), nodes.ravel(), starts), (inverse.size, np.prod(OPTIONS.nodes)))


def _corrected(inverse: Array, nodes: Array) -> Array:
    round_seam = np.concatenate([nodes, nodes[:, :1]], axis=1).astype(np.float32)
    share = map_coordinates(round_seam, np.broadcast_arrays(*_node_coordinates(inverse)), order=1)
    return inverse + (inverse + OPTIONS.softening) * share


def _smoothness() -> sparse.csr_matrix:
    total = OPTIONS.trust * sparse.eye(int(np.prod(OPTIONS.nodes)))
    for axis, weight in enumerate(OPTIONS.stiffness):
        factors = [sparse.eye(count) for count in OPTIONS.nodes]
        step = np.eye(OPTIONS.nodes[axis]) - np.roll(np.eye(OPTIONS.nodes[axis]), 1, axis=1)
        step = step if axis == 1 else step[:-1]
        factors[axis] = sparse.csr_matrix(step.T @ step)
        total = total + weight * sparse.kron(sparse.kron(factors[0], factors[1]), factors[2])
    return sparse.csr_matrix(total)


@dataclass(frozen=True)
class _Law:
    """A pixel's inverse depth = `factor` × that of the pixel `shift` rows and columns on + `offset`."""

    weight: Array
    tolerance: float  # The relative error at which a pixel counts half.
    shift: tuple[int, int] = (0, 0)
    factor: Array | float = 0.0
    offset: Array | float = 0.0


def _along(weight: Array, shift: tuple[int, int] = OPTIONS.down) -> Array:
    """Return the least weight on the way to the pixel `shift` on."""
    axis = int(shift[0] == 0)
    return np.min([np.roll(weight, -step, axis) for step in range(shift[axis] + 1)], axis=0)


def _wall_law(surfaces: Surfaces) -> _Law:
    """Where most walls stand at right angles to each other, those that nearly do so do so exactly."""
    upright, bearing, longitude = surfaces.upright, surfaces.bearing, longitudes(OPTIONS.width)
    shared = (upright * np.exp(4j * bearing)).sum() / max(upright.sum(), 0.01 * upright.size)
    facing = bearing - np.angle(np.exp(4j * bearing) * shared.conjugate()) / 4
    toward, toward_next = np.cos(longitude - facing), np.cos(np.roll(longitude, -OPTIONS.aside[1]) - facing)
    faces_alike = np.cos(facing - np.roll(facing, -OPTIONS.aside[1], 1)) > 0.5
    same_wall = (np.minimum(toward, toward_next) > 0.1) & faces_alike
    wall = upright * bell(bearing - facing, OPTIONS.askew) * wrapped.smoothstep(np.abs(shared), 0.2, 0.4)
    weight = OPTIONS.built_weight * _along(wall, OPTIONS.aside) * same_wall
    return _Law(weight, 0.04, OPTIONS.aside, toward / np.maximum(toward_next, 0.1))


def _plain_law(surfaces: Surfaces, sky: Array, eye_height: float) -> _Law:
    """What lies below the feet and runs out to a level horizon, such as the sea, has one height."""
    down = -np.sin(latitudes(OPTIONS.width // 2))[:, None]
    plain = surfaces.ground * level_horizon(surfaces.inverse, shrunk(sky) > 0)
    inverse = np.maximum(surfaces.inverse, 1e-6)
    telling = plain * (down > OPTIONS.plain_seen[0]) * (down < OPTIONS.plain_seen[1])
    height = np.exp(commonest_value(np.log(np.abs(down) / inverse), telling, (-1, 5), 0.1))
    like = bell((inverse - down / height) / (inverse + OPTIONS.softening), 0.3)
    weight = OPTIONS.plain_weight * plain * like * (down < OPTIONS.plain_seen[1])
    return _Law(weight * (height > 1.25 * eye_height), 0.2, offset=down / height)


def _laws(surfaces: Surfaces, sky: Array, eye_height: float) -> list[_Law]:
    latitude = latitudes(OPTIONS.width // 2)[:, None]
    below = np.roll(latitude, -OPTIONS.down[0], 0)
    same_height, same_distance = np.sin(latitude) / np.sin(below), np.cos(latitude) / np.cos(below)
    standing = np.maximum(surfaces.overhang, surfaces.upright)
    down, ground, floor = OPTIONS.down, surfaces.ground, -np.sin(latitude) / eye_height
    if surfaces.in_a_room:
        raised = np.maximum(surfaces.inverse - floor, 0) / (surfaces.inverse + OPTIONS.softening)
        ground = ground * bell(raised, OPTIONS.furniture)
    return [
        _Law(OPTIONS.ground_weight * ground, 0.08, offset=floor),
        _Law(OPTIONS.level_weight * _along(surfaces.ground) * (latitude > below), 0.1, down, same_height),
        _Law(OPTIONS.built_weight * _along(surfaces.ceiling), 0.03, down, same_height),
        _Law(OPTIONS.built_weight * _along(surfaces.upright), 0.03, down, same_distance),
        _Law(OPTIONS.overhang_weight * _along(standing) * surfaces.overhang, 0.1, down, same_distance),
        _Law(OPTIONS.stem_weight * _along(surfaces.stem), 0.1, down, same_distance),
        _plain_law(surfaces, sky, eye_height),
        _wall_law(surfaces),
    ]


def straighten(inverse: Array, sky: Array, eye_height: float) -> Array:
    """Correct a panorama of inverse depth, in 1/m and not negative."""
    surfaces = find_surfaces(inverse, sky, eye_height)
    small = surfaces.inverse
    change, index, values = _interpolation(small), np.arange(small.size).reshape(small.shape), small.ravel()
    area = np.cos(latitudes(len(small)))[:, None] * (index % 3 == 0)  # A third of the pixels say as much.
    blocks = []
    for law in _laws(surfaces, sky, eye_height):
        weight = law.weight * area
        used = weight > 0.01
        own, other = index[used], np.roll(index, np.negative(law.shift), (0, 1))[used]
        factor, offset = (np.broadcast_to(term, used.shape)[used] for term in (law.factor, law.offset))
        scale = 1 / (values[own] + OPTIONS.softening)
        rows = sparse.diags(scale) @ change[own] - sparse.diags(scale * factor) @ change[other]
        error = scale * (values[own] - factor * values[other] - offset)
        blocks.append((rows, error, weight[used], np.full(len(own), law.tolerance)))
    rows = sparse.vstack([block[0] for block in blocks], format="csr")
    error, weight, tolerance = (np.concatenate([block[k] for block in blocks]) for k in (1, 2, 3))
    prior, nodes = _smoothness(), np.zeros(np.prod(OPTIONS.nodes))
    for _ in range(OPTIONS.rounds):
        weighted = rows.T @ sparse.diags(weight / (1 + ((error + rows @ nodes) / tolerance) ** 2))
        system = weighted @ rows + prior
        nodes, _ = cg(system, -weighted @ error, nodes, rtol=1e-4, M=sparse.diags(1 / system.diagonal()))
    return np.maximum(_corrected(inverse, nodes.reshape(OPTIONS.nodes)), 0)
