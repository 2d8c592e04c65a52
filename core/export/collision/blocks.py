"""Voxels are kept on disk in blocks, so that a long world takes no more memory than a short one."""

from collections.abc import Callable, Iterable, Iterator
from itertools import compress, product
from pathlib import Path

import numpy as np

from ...types import Array
from ..triangles import Mesh
from .voxels import FEWEST, Voxels, simplified

BLOCK = 160  # Cubes along a block's side. The origin, and so a straight path, lies in the middle of one.
HALO = 12  # Cubes by which a block looks into its neighbours.
BATCH = 400_000  # Triangles that are thinned as one, which bounds the memory.
AGGRESSIONS = (5.5, 5.7, 6.0, 7.0)  # The simplifier is careless with much, and stops short with little.
SPARED_SHARE = 0.4  # Of a budget: the most that goes to what matters.
Matters = Callable[[Array], Array]  # It says which of (N, 3) points do.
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

    def meshes(
        self, budget: int, lift: float, mend: Mender | None = None, matters: Matters | None = None
    ) -> Iterator[Mesh]:
        """Yield a few, of which none is empty. They keep to a budget as far as their shape allows."""
        blocks = list(self._slabs(lift, mend))
        counts = np.cumsum([len(mesh.triangles) for mesh in blocks], dtype=int)
        for batch in np.unique(counts // BATCH):
            mesh = Mesh.join(list(compress(blocks, counts // BATCH == batch)))
            if len(mesh.triangles):
                yield self._thinned(mesh, int(budget * len(mesh.triangles) / counts[-1]), matters)

    def _thinned(self, mesh: Mesh, budget: int, matters: Matters | None) -> Mesh:
        """What does not matter goes first, until it has only its share."""
        mesh = _welded(mesh)
        if matters and len(mesh.triangles) > budget:
            spared = matters(mesh.positions[mesh.triangles].mean(axis=1))
            count = int(max(budget - spared.sum(), (1 - SPARED_SHARE) * budget))
            rest = self._down_to(mesh.select(~spared), count)
            mesh = _welded(Mesh.join([self._down_to(mesh.select(spared), budget - count), rest]))
        return self._down_to(mesh, budget)

    def _down_to(self, mesh: Mesh, count: int) -> Mesh:
        for aggression in AGGRESSIONS:
            mesh = simplified(mesh, self._side, max(count, FEWEST), aggression)
        return mesh

    def _slabs(self, lift: float, mend: Mender | None) -> Iterator[Mesh]:
        for block in sorted(self._used):
            path, low = self._file(block), _first_cube(block)
            stored = np.frombuffer(path.read_bytes() if path.exists() else b"", np.float32)
            voxels = Voxels(stored.reshape(-1, 7)).solid(self._side)
            if mend:
                voxels = mend(voxels, low - HALO, low + BLOCK + HALO)
            yield voxels.slabs(self._side, low, low + BLOCK, lift)


def _welded(mesh: Mesh) -> Mesh:
    positions, welded = np.unique(mesh.positions, axis=0, return_inverse=True)
    return Mesh(positions, welded.ravel()[mesh.triangles])


def _first_cube(block: tuple[int, int]) -> Array:
    return np.array(block) * BLOCK - BLOCK // 2


def _sees(block: tuple[int, int], cubes: Array) -> Array:
    inside = cubes - _first_cube(block)
    return ((inside >= -HALO) & (inside < BLOCK + HALO)).all(axis=1)
