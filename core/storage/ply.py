"""Point clouds as binary PLY. Blender reads these too, so NumPy is all this may use."""

import re
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..types import PointCloud
from .atomic import replacing

_RECORD = np.dtype([("position", "<f4", 3), ("colour", "u1", 3), ("radius", "<f4"), ("layer", "u1")])
_HEADER = """ply
format binary_little_endian 1.0
element vertex {count}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
property float radius
property uchar layer
end_header
"""


def write_points(path: Path, cloud: PointCloud) -> None:
    records = np.empty(len(cloud), _RECORD)
    records["position"], records["colour"] = cloud.positions, cloud.colours
    records["radius"], records["layer"] = cloud.radii, cloud.layers
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(_HEADER.format(count=len(cloud)).encode())
        file.write(records.data)


def read_points(path: Path, cure: str = "Run this again.") -> PointCloud:
    data = path.read_bytes() if path.is_file() else b""
    header = re.match(_HEADER.format(count=r"(\d{1,12})").encode(), data)
    if not header or len(data) - header.end() != int(header[1]) * _RECORD.itemsize:
        raise UserError(f"{path} is missing or damaged.", cure)
    records = np.frombuffer(data, _RECORD, offset=header.end())
    return PointCloud(*(records[name].copy() for name in ("position", "colour", "radius", "layer")))
