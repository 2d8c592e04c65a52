"""Binary PLY: coloured points and Gaussian splats. Blender reads these too, so NumPy is all this may use."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..types import Array, PointCloud
from .atomic import replacing

POINT = np.dtype([("position", "<f4", 3), ("colour", "u1", 3), ("radius", "<f4"), ("layer", "u1")])
# As 3D Gaussian Splatting writes a model with harmonics of degree 0.
SPLAT = np.dtype(
    [
        *((name, "<f4", 3) for name in ("position", "normal", "f_dc")),
        ("opacity", "<f4"),
        ("scale", "<f4", 3),
        ("rot", "<f4", 4),
    ]
)
_PROPERTIES = {"position": "x y z", "normal": "nx ny nz", "colour": "red green blue"}  # Others are numbered.
_TYPE_NAMES = {"f": "float", "u": "uchar"}


def _header(layout: np.dtype, count: int | str) -> bytes:
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {count}"]
    for field in layout.names or ():
        kind = layout[field]
        names = [f"{field}_{index}" for index in range(kind.shape[0])] if kind.shape else [field]
        names = _PROPERTIES.get(field, "").split() or names
        lines += [f"property {_TYPE_NAMES[kind.base.kind]} {name}" for name in names]
    return "\n".join([*lines, "end_header\n"]).encode()


def records(layout: np.dtype, fields: Sequence[Array]) -> Array:
    """Interleave (N,) and (N, K) arrays, given in the layout's order."""
    packed = np.empty(len(fields[0]), layout)
    for name, values in zip(layout.names or (), fields, strict=True):
        packed[name] = values
    return packed


def point_records(cloud: PointCloud) -> Array:
    return records(POINT, [cloud.positions, cloud.colours, cloud.radii, cloud.layers])


def write_ply(path: Path, layout: np.dtype, pieces: Iterable[Array]) -> int:
    """Return the number of records. The header needs it, so all pieces but the last wait on disk."""
    with replacing(path) as scratch, tempfile.TemporaryFile(dir=path.parent) as earlier:
        last = np.empty(0, layout)
        for piece in pieces:
            earlier.write(last.data)
            last = piece
        count = earlier.tell() // layout.itemsize + len(last)
        with scratch.open("wb") as file:
            file.write(_header(layout, count))
            earlier.seek(0)
            shutil.copyfileobj(earlier, file)
            file.write(last.data)
    return count


def write_points(path: Path, cloud: PointCloud) -> None:
    write_ply(path, POINT, [point_records(cloud)])


def mapped_points(path: Path, cure: str = "Run this again.") -> Array:
    """Return the file's records, which are read only as they are used."""
    size = path.stat().st_size if path.is_file() else 0
    data = np.memmap(path, np.uint8, "r") if size else np.empty(0, np.uint8)
    header = re.match(_header(POINT, r"(\d{1,12})"), data[:1024].tobytes())
    if not header or size - header.end() != int(header[1]) * POINT.itemsize:
        del data  # Windows lets no one replace a file that is mapped.
        raise UserError(f"{path} is missing or damaged.", cure)
    return np.asarray(data[header.end() :]).view(POINT)


def read_points(path: Path, cure: str = "Run this again.", every: int = 1) -> PointCloud:
    """Read one point in `every`."""
    stored = mapped_points(path, cure)[::every]
    return PointCloud(*(stored[name].copy() for name in POINT.names or ()))
