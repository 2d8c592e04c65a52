"""Directions to pixels and back, for panoramas and perspective cameras. Pixel centres are whole numbers."""

from functools import lru_cache, reduce

import numpy as np

from ..types import Array, Camera


def longitudes(width: int) -> Array:
    """Return each column's radians counter-clockwise from +X."""
    return ((0.5 - (np.arange(width) + 0.5) / width) * 2 * np.pi).astype(np.float32)


def latitudes(height: int) -> Array:
    """Return each row's radians above the horizon."""
    return ((0.5 - (np.arange(height) + 0.5) / height) * np.pi).astype(np.float32)


def unit_vectors(longitude: Array, latitude: Array) -> Array:
    level = np.cos(latitude)
    parts = np.broadcast_arrays(level * np.cos(longitude), level * np.sin(longitude), np.sin(latitude))
    return np.stack(parts, axis=-1)


def panorama_rays(width: int) -> Array:
    """Return (width / 2, width, 3) unit vectors."""
    return unit_vectors(longitudes(width)[None, :], latitudes(width // 2)[:, None])


def components(vectors: Array) -> Array:
    """Turn (..., D) into (D, ...), each in one piece.

    NumPy 1.26 takes a column to overlap the array that follows it in memory, if one happens to, and then
    rounds angles and logarithms differently. Results are keyed by their hash, so that must not happen.
    """
    return np.moveaxis(vectors, -1, 0).copy()


def bearings(vectors: Array) -> Array:
    """Return radians from +X toward +Y."""
    x, y = components(vectors[..., :2])
    return np.arctan2(y, x)


def panorama_pixels(vectors: Array, width: int) -> tuple[Array, Array]:
    """Return column and row at which (..., 3) vectors of any length appear."""
    x, y, z = components(vectors)
    per_radian = width / (2 * np.pi)
    column = (np.pi - np.arctan2(y, x)) * per_radian - 0.5
    row = (np.pi / 2 - np.arctan2(z, np.sqrt(x * x + y * y))) * per_radian - 0.5
    return column, row


def pixel_indices(vectors: Array, width: int) -> Array:
    """Return the pixels toward (..., 3) vectors, as indices of a flattened panorama."""
    columns, rows = (np.rint(place).astype(np.int32) for place in panorama_pixels(vectors, width))
    return np.clip(rows, 0, width // 2 - 1) * width + columns % width


def lengths(vectors: Array) -> Array:
    """Measure along the last axis, several times faster than `np.linalg.norm` on large arrays."""
    return np.sqrt(reduce(np.add, map(np.square, np.moveaxis(vectors, -1, 0))))


def by_axis(points: Array, places: Array) -> tuple[Array, Array]:
    """Return (..., D) points as (D, N), and (E, D) places, both from the places' middle.

    There the expanded square of a distance keeps its precision, however far the origin is.
    """
    middle = places.mean(axis=0).astype(np.float32)
    axes = np.stack([points[..., k] - middle[k] for k in range(len(middle))]).reshape(len(middle), -1)
    return axes, (places - middle).astype(np.float32)


def nearest_distance(points: Array, places: Array) -> Array:
    """Measure from (..., 3) points to the nearest of a few (E, 3) places."""
    axes, places = by_axis(points, places)
    least = np.full(axes.shape[1], np.inf, np.float32)
    for place in places:
        np.minimum(least, np.einsum("i,in->n", -2 * place, axes) + place @ place, out=least)
    return np.sqrt(np.maximum(least + np.einsum("in,in->n", axes, axes), 0)).reshape(points.shape[:-1])


def rotation(yaw: float, pitch: float = 0.0) -> Array:
    """Turn degrees into a matrix whose columns are forward, left and up."""
    yaw, pitch = np.radians(yaw), np.radians(pitch)
    forward = np.array([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)])
    left = np.array([-np.sin(yaw), np.cos(yaw), 0.0])
    return np.stack([forward, left, np.cross(forward, left)], axis=1).astype(np.float32)


def in_axes(points: Array, origin: Array, axes: Array) -> Array:
    """Measure (..., 3) points from an origin, along the columns of `axes`, in one product of two matrices."""
    local = points.reshape(-1, 3) - np.tile(origin, (points.size // 3, 1))  # Broadcasting is slower.
    return (local @ axes).reshape(points.shape)


def focal_length(width: int, fov: float) -> float:
    """Return the focal length in pixels."""
    return float(width / 2 / np.tan(np.radians(fov) / 2))


@lru_cache(4)
def _lens_rays(width: int, height: int, fov: float) -> Array:
    left = (width - 1) / 2 - np.arange(width, dtype=np.float32)[None, :]
    up = (height - 1) / 2 - np.arange(height, dtype=np.float32)[:, None]
    local = np.stack(np.broadcast_arrays(np.float32(focal_length(width, fov)), left, up), axis=-1)
    return local / lengths(local)[..., None]


def camera_rays(camera: Camera) -> Array:
    """Return (H, W, 3) unit vectors in world axes."""
    if camera.fov is None:
        local = unit_vectors(longitudes(camera.width)[None, :], latitudes(camera.height)[:, None])
    else:
        local = _lens_rays(camera.width, camera.height, camera.fov)
    return (local.reshape(-1, 3) @ rotation(camera.yaw, camera.pitch).T).reshape(local.shape)


def perspective_pixels(vectors: Array, camera: Camera) -> tuple[Array, Array, Array]:
    """Return the column, row and distance ahead of (..., 3) vectors. They hold where that is positive."""
    assert camera.fov is not None
    local = vectors @ rotation(camera.yaw, camera.pitch)
    scale = focal_length(camera.width, camera.fov) / np.maximum(local[..., 0], 1e-6)
    column = (camera.width - 1) / 2 - local[..., 1] * scale
    row = (camera.height - 1) / 2 - local[..., 2] * scale
    return column, row, local[..., 0]


def in_view(centres: Array, radii: Array, camera: Camera) -> Array:
    """Say which of (N, 3) balls reach into a camera's picture, or into its filter's margin."""
    if camera.fov is None:
        return np.ones(len(centres), bool)
    local = (centres - np.array(camera.position, np.float32)) @ rotation(camera.yaw, camera.pitch)
    half_sides = np.array([camera.width, camera.height]) / 2 + 2
    across, down = (half_sides / focal_length(camera.width, camera.fov)).tolist()
    ahead, left, up = local.T
    within_width = np.abs(left) < across * ahead + np.hypot(1, across) * radii
    return within_width & (np.abs(up) < down * ahead + np.hypot(1, down) * radii)
