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
    """Some triangle must have an area. All meshes are rounded to one grid, so tiles that met still do."""
    positions = positions.astype(float)
    origin = np.floor(positions.min(axis=0) / precision) * precision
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
