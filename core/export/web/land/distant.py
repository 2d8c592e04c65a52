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


def distant(piece: Piece, mesh: Mesh, eye: Array, width: int) -> Iterator[Piece]:
    """Split a mesh of the piece by distance, each with as many texels as it has pixels from afar.

    Those are the pixels of a panorama that is so wide. All the pictures have alpha.
    """
    to_middles = mesh.positions[mesh.triangles].mean(axis=1) - eye
    distance, normals = lengths(to_middles), mesh.face_normals() / 2
    away = np.maximum(distance, OPTIONS.near)
    facing = lengths(normals[:, :2]) + np.abs(normals[:, 2] * to_middles[:, 2]) / away
    texels = _texels(mesh, piece.size)
    pixels = np.minimum(facing * (width / (2 * np.pi) / away) ** 2, texels)
    groups = np.searchsorted(OPTIONS.steps, distance / OPTIONS.near)
    for own in (groups == group for group in np.unique(groups)):
        scale = np.sqrt(pixels[own].sum() / max(texels[own].sum(), 1))
        cropped = Piece(piece.name, piece.picture, [mesh.select(own)]).cropped()
        size = np.maximum(np.ceil(scale * cropped.size), 1).astype(int).tolist()
        picture = cv2.resize(cropped.picture, size, interpolation=cv2.INTER_AREA)
        with_alpha = picture if picture.shape[2] == 4 else cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA)
        yield Piece(piece.name, with_alpha, cropped.levels)
