"""Triangles compressed with Draco."""

import DracoPy
import numpy as np

from ..types import Array

EFFORT = 7  # Of 10. More gains a hundredth, and decodes more slowly.
POSITION_BITS = (8, 24)  # A float32 holds no more.
UV_BITS = 16  # An eighth of a texel in the widest texture.
NORMAL_BITS = 10


def encoded(
    triangles: Array, positions: Array, uvs: Array | None, normals: Array | None, precision: float
) -> bytes:
    """Some triangle must have an area. Vertices are rounded to steps of at most `precision`.

    Meshes that met must still meet to the last bit, or the sky shines through their seam in specks. So all
    are rounded here to one grid, whose step is a power of two: Draco's float32 then rounds nothing.
    """
    precision = 2.0 ** np.floor(np.log2(precision))
    positions = np.rint(positions.astype(float) / precision) * precision
    origin = positions.min(axis=0)
    extent = float((positions - origin).max())
    bits = int(np.clip(np.ceil(np.log2(extent / precision + 2)), *POSITION_BITS))
    return DracoPy.encode(
        positions,
        triangles.astype(np.uint32),
        quantization_bits=bits,
        quantization_range=max(precision * (2**bits - 1), extent),
        quantization_origin=origin.tolist(),
        compression_level=EFFORT,
        tex_coord=None if uvs is None else uvs.astype(float),
        tex_coord_quantization_bits=UV_BITS,
        normals=None if normals is None else normals.astype(float),
        normal_quantization_bits=NORMAL_BITS,
    )
