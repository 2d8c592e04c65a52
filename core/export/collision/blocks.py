"""Voxels are kept on disk in blocks, so that a long world takes no more memory than a short one."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from pathlib import Path

import numpy as np

from ...types import Array
from ..triangles import Mesh
from .voxels import Voxels

BLOCK = 160  # Cubes along a block's side. The origin, and so a straight path, lies in the middle of one.
HALO = 12  # Cubes by which a block looks into its neighbours.
Mender = Callable[[Voxels, Array, Array], Voxels]  # It gets the first cube in plan, and one past the last.


class Blocks:
    def __init__(self, folder: Path, side: float) -> None:
        self._folder, self._side = folder, side
        self._used: set[tuple[int, int]] = set()
        folder.mkdir()

    def _file(self, block: Iterable[int]) -> Path:
        return self._folder / "_".join(map(str, block))

    def reserve(self, cubes: Array) -> list[tuple[int, int]]:
        """Return the blocks that see these (N, 2) cubes. They will be meshed."""
        if not len(cubes):
            return []
        low, high = (
            (each + BLOCK // 2) // BLOCK for each in (cubes.min(axis=0) - HALO, cubes.max(axis=0) + HALO)
        )
        blocks = [(x, y) for x, y in product(*map(range, low, high + 1)) if _sees((x, y), cubes).any()]
        self._used.update(blocks)
        return blocks

    def add(self, voxels: Voxels) -> None:
        voxels = voxels.gathered(self._side)
        cubes = voxels.cubes(self._side)[:, :2]
        for block in self.reserve(cubes):
            with self._file(block).open("ab") as file:
                file.write(voxels.rows[_sees(block, cubes)].tobytes())

    def meshes(self, lift: float, mend: Mender | None = None) -> Iterator[Mesh]:
        for block in sorted(self._used):
            path, low = self._file(block), _first_cube(block)
            stored = np.frombuffer(path.read_bytes() if path.exists() else b"", np.float32)
            voxels = Voxels(stored.reshape(-1, 7)).solid(self._side)
            if mend:
                voxels = mend(voxels, low - HALO, low + BLOCK + HALO)
            yield voxels.slabs(self._side, low, low + BLOCK, lift)


def _first_cube(block: tuple[int, int]) -> Array:
    return np.array(block) * BLOCK - BLOCK // 2


def _sees(block: tuple[int, int], cubes: Array) -> Array:
    inside = cubes - _first_cube(block)
    return ((inside >= -HALO) & (inside < BLOCK + HALO)).all(axis=1)
