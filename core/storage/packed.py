"""`.npz` files of arrays that change little from one row to the next, and a part's points as such a file.

An int32 array is stored as int8 differences, which deflate well. Blender reads these too, with NumPy alone.
"""

import io
import threading
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Final
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np

from ..errors import UserError
from ..types import Array, PointCloud
from .atomic import replacing

JUMP: Final = -128  # Stands for a difference that no byte holds, and that the array's `jumps` list instead.
DROPPED_BITS: Final = 16  # Of a radius as a float32. What is left is good to 0.4%.
GRID_BITS: Final = 4  # A position is rounded to the greatest power of two within 1/16 of its radius.
FINEST_GRID: Final = 2.0**-16  # m. An int32 then reaches 32 km.
TILE: Final = 2**16  # Points
# What zipfile and NumPy raise for a file that is cut off or garbled.
_DAMAGE = (BadZipFile, EOFError, LookupError, OSError, RuntimeError, ValueError, zlib.error)
# NumPy reads a header with `ast`, which in early Pythons 3.11 and 3.12 fails if two threads use it at once.
_PARSING = threading.Lock()


def array_from(npy: bytes) -> Array:
    """Read the content of an `.npy` file, in any thread."""
    with _PARSING:
        return np.load(io.BytesIO(npy))


def read_npz(path: Path) -> dict[str, Array]:
    """Read what `np.savez` wrote, in any thread."""
    with ZipFile(path) as archive:
        return {name.removesuffix(".npy"): array_from(archive.read(name)) for name in archive.namelist()}


def write_packed(path: Path, arrays: Mapping[str, Array], plain: Collection[str] = ()) -> None:
    """Store int32 and unsigned arrays exactly, deflated unless `plain`. Equal arrays give equal files."""
    members = dict(arrays)
    for name in (name for name, values in arrays.items() if values.dtype == np.int32):
        steps = np.diff(arrays[name], axis=0, prepend=np.int32(0))
        jumps = (steps <= JUMP) | (steps >= -JUMP)
        members |= {name: steps.astype(np.int8), f"{name} jumps": steps[jumps]}
        members[name][jumps] = JUMP
    with replacing(path) as scratch, ZipFile(scratch, "w") as archive:
        for name, values in members.items():
            np.save(content := io.BytesIO(), np.ascontiguousarray(values))
            method = ZIP_STORED if name in plain else ZIP_DEFLATED
            archive.writestr(ZipInfo(f"{name}.npy"), content.getbuffer(), method, compresslevel=1)


class Packed:
    """An open file of `write_packed`, whose arrays are read as they are asked for."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.names = {name.removesuffix(".npy").removesuffix(" jumps") for name in archive.namelist()}

    def _member(self, name: str) -> Array:
        # It is read whole first, so that its checksum is tested before its shape is believed.
        return array_from(self._archive.read(f"{name}.npy"))

    def __getitem__(self, name: str) -> Array:
        if (values := self._member(name)).dtype != np.int8:
            return values
        steps = values.astype(np.int32)
        steps[values == JUMP] = self._member(f"{name} jumps")
        return np.cumsum(steps, axis=0, dtype=np.int32, out=steps)


@contextmanager
def open_packed(path: Path, cure: str) -> Iterator[Packed]:
    """Within the block, a `ValueError` also says that the file is damaged."""
    with path.open("rb") if path.is_file() else io.BytesIO() as file:
        try:
            yield Packed(ZipFile(file))
        except _DAMAGE as error:
            raise UserError(f"{path} is missing or damaged.", cure) from error


def _radii(levels: Array) -> Array:
    return (levels << DROPPED_BITS).view(np.float32)


def _grid(radii: Array) -> Array:
    """Return the (N, 1) metres in which each point's position is counted."""
    powers_of_two = (radii.view(np.int32) & 0x7F800000).view(np.float32)
    return np.maximum(powers_of_two / np.float32(2**GRID_BITS), np.float32(FINEST_GRID))[:, None]


def pack_points(path: Path, cloud: PointCloud) -> None:
    """Store points in their order. Each coordinate moves by at most 1/32 of its point's radius."""
    levels = (cloud.radii.view(np.int32) + 2 ** (DROPPED_BITS - 1)) >> DROPPED_BITS
    cells = np.empty(cloud.positions.shape, np.int32)
    np.rint(cloud.positions / _grid(_radii(levels)), out=cells, casting="unsafe")
    fields = {"positions": cells, "colours": cloud.colours, "radii": levels, "layers": cloud.layers}
    # Deflated, the colours would take 40% less room, and Blender a seventh longer to load them.
    write_packed(path, {"count": np.array([len(cloud)], np.uint32), **fields}, plain=["colours"])


def unpack_points(stored: Packed, every: int = 1) -> PointCloud:
    """Read one point in `every`."""
    names = "positions", "colours", "radii", "layers"
    cells, colours, levels, layers = (np.ascontiguousarray(stored[name][::every]) for name in names)
    positions, radii = cells.view(np.float32), levels.view(np.float32)
    # In place and in tiles: fresh memory costs more than the arithmetic.
    for tile in (slice(first, first + TILE) for first in range(0, len(cells), TILE)):
        radii[tile] = _radii(levels[tile])
        np.multiply(cells[tile].astype(np.float32), _grid(radii[tile]), out=positions[tile], order="F")
    return PointCloud(positions, colours, radii, layers)
