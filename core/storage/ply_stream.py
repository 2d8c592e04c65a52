"""Binary PLY files of any length, written piece by piece: coloured points and Gaussian splats."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ..types import Array
from .atomic import replacing

POINT = np.dtype(
    [(name, "<f4") for name in "xyz"]
    + [(name, "u1") for name in ("red", "green", "blue")]
    + [("radius", "<f4"), ("layer", "u1")]
)
# As 3D Gaussian Splatting writes a model with harmonics of degree 0.
_SPLAT_FIELDS = "x y z nx ny nz f_dc_0 f_dc_1 f_dc_2 opacity scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3"
SPLAT = np.dtype([(name, "<f4") for name in _SPLAT_FIELDS.split()])

_TYPE_NAMES = {"f": "float", "u": "uchar"}


def records(layout: np.dtype, columns: Sequence[Array]) -> Array:
    """(N,) and (N, K) arrays, in the layout's order."""
    flat = [field for column in columns for field in np.atleast_2d(column.T)]
    return np.rec.fromarrays(flat, dtype=layout)


def write_ply(path: Path, layout: np.dtype, pieces: Iterable[Array]) -> int:
    """Returns the number of records. The header needs it, so they wait in a scratch file."""
    with replacing(path) as scratch, tempfile.TemporaryFile(dir=path.parent) as body:
        for piece in pieces:
            body.write(piece.data)
        count = body.tell() // layout.itemsize
        properties = [f"property {_TYPE_NAMES[layout[name].kind]} {name}" for name in layout.names or ()]
        header = ["ply", "format binary_little_endian 1.0", f"element vertex {count}", *properties]
        with scratch.open("wb") as file:
            file.write("\n".join([*header, "end_header\n"]).encode())
            body.seek(0)
            shutil.copyfileobj(body, file)
    return count
