"""A part's pieces as they are seen from afar. Its ground shrinks to a sliver, but its hills stay as large."""

from collections.abc import Iterator

import cv2
import numpy as np

from ....geometry.projection import lengths
from ....types import Array
from ...level.atlases import Piece
from ...triangles import Mesh
from .options import OPTIONS


def _texels(mesh: Mesh, size: Array) -> Array:
    """Return those of each triangle."""
    assert mesh.uvs is not None
    return lengths(Mesh(np.pad(mesh.uvs * size, ((0, 0), (0, 1))), mesh.triangles).face_normals()) / 2


def _groups(mesh: Mesh, eye: Array) -> Array:
    distance = lengths(mesh.positions[mesh.triangles].mean(axis=1) - eye)
    return np.searchsorted(OPTIONS.steps, distance / OPTIONS.near)


def _scale(piece: Piece, eye: Array, width: int) -> float:
    """Return that at which its picture has as many texels as its first mesh has pixels from afar."""
    mesh = next(filter(None, piece.levels))
    to_middles = mesh.positions[mesh.triangles].mean(axis=1) - eye
    away, normals = np.maximum(lengths(to_middles), OPTIONS.near), mesh.face_normals() / 2
    facing = lengths(normals[:, :2]) + np.abs(normals[:, 2] * to_middles[:, 2]) / away
    if piece.picture.shape[2] == 4:  # However flat it lies, a blurred outline would spill into the sky.
        facing = lengths(normals)
    texels = _texels(mesh, piece.size)
    return float(
        np.sqrt(np.minimum(facing * (width / (2 * np.pi) / away) ** 2, texels).sum() / max(texels.sum(), 1))
    )


def distant(piece: Piece, eye: Array, width: int) -> Iterator[Piece]:
    """Split all but its first level by distance, each with a picture of its own scale, and with alpha.

    Pixels are those of a panorama that is so wide.
    """
    levels = [(mesh, _groups(mesh, eye) if mesh else np.empty(0)) for mesh in piece.levels[1:]]
    for group in np.unique(np.concatenate([groups for _, groups in levels])):
        own = [mesh.select(groups == group) if mesh and group in groups else None for mesh, groups in levels]
        cropped = Piece(piece.name, piece.picture, own).cropped()
        size = np.maximum(np.ceil(_scale(cropped, eye, width) * cropped.size), 1).astype(int).tolist()
        picture = cv2.resize(cropped.picture, size, interpolation=cv2.INTER_AREA)
        with_alpha = picture if picture.shape[2] == 4 else cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA)
        yield Piece(piece.name, with_alpha, cropped.levels)
