"""Write the files that `viewer/land.js` reads, and the plan that says what lies where in them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ....geometry.lifting import card_side
from ....geometry.projection import lengths
from ....protocols import Reporter
from ....storage.objects.directed import DirectedPart, directed_part
from ....types import Array
from ...collision.collider import Collider
from ...collision.hulls import hulls_of
from ...collision.region import Region
from ...draco import encoded
from ...level.atlases import Piece, atlases
from ...level.options import OPTIONS as LEVEL
from ...mesh.materials import ALPHA_CUTOFF
from ...mesh.pieces import TRIANGLES_PER_PART, PartPieces, PieceMaker
from ...mesh.textures import encode_texture
from ...request import Export, node_name
from ...transform import moved
from ...triangles import Mesh
from ..tour import Y_UP, rounded
from .distant import distant
from .options import OPTIONS

COARSE, SOLID = "coarse.bin", "solid.bin"
Plan = dict[str, Any]


def fine_file(part: str) -> str:
    return f"{node_name(part)}.bin"


class LandWriter:
    """It writes into `folder`. All is in the world's own metres, with Y up."""

    def __init__(self, export: Export, folder: Path) -> None:
        self._export, self._folder = export, folder
        self._region = Region.of(export.world, export.parts)
        self._maker = PieceMaker(export, self._region, (1, OPTIONS.coarse_share))
        self._collider = Collider(self._region, folder, len(export.parts))
        self._hulls: list[Mesh] = []

    def write(self, reporter: Reporter) -> Plan:
        export = self._export
        budget = export.budget or TRIANGLES_PER_PART * len(export.parts)
        parts = [self._part(part, share) for part, share in export.shares(budget, reporter)]
        fence = Mesh.join(self._region.fences())
        hulls = Mesh.join(self._hulls)
        ground = (*self._collider.solid(len(hulls.triangles) + len(fence.triangles)), hulls)
        return {
            "parts": parts,
            "near": OPTIONS.near,
            "mostTriangles": OPTIONS.fine_parts * budget / len(parts),
            "alphaTest": ALPHA_CUTOFF,
            "ground": [self._mesh(SOLID, block) for mesh in ground for block in _blocks(mesh)],
            "fence": [self._mesh(SOLID, block) for block in _blocks(fence)],
        }

    def _part(self, part: str, budget: int) -> Plan:
        world, eye = self._export.world, self._export.world.eye_of(part)
        directed = directed_part(world, part, self._export.staging)
        self._collide(directed, eye)
        made = self._maker.of(part, directed, budget)
        scenery = [*made.scenery, *made.plants, *made.water, *_standing(directed, made)]
        squares = defaultdict(list)
        for tile, piece in made.tiles.items():
            squares[*_squares(LEVEL.tile * np.array(tile))].append(piece)
        # Sheets reach from underfoot to the horizon, so theirs are never too fine.
        groups = [([p for p in scenery if p.picture.shape[2] == kind], OPTIONS.near) for kind in (3, 4)]
        groups += [(tiles, max(map(_texel, tiles)) / OPTIONS.pixel) for tiles in squares.values()]
        fine = [
            surface
            for pieces, sharp_within in groups
            for surface in self._surfaces(fine_file(part), _finest(pieces), sharp_within)
        ]
        afar = [
            each
            for piece in (*scenery, *made.tiles.values())
            if (mesh := piece.levels[1])
            for each in distant(piece, mesh, eye, world.spec.width)
        ]
        walked = [mesh.positions for tile in made.tiles.values() for mesh in tile.levels if mesh]
        box = _box(np.vstack([eye, *walked]))
        coarse = [surface | {"box": box} for surface in self._surfaces(COARSE, afar, OPTIONS.horizon)]
        return {"name": part, "box": box, "fine": fine, "coarse": coarse}

    def _collide(self, directed: DirectedPart, eye: Array) -> None:
        self._collider.add([sheet for sheet in directed.land if not card_side(sheet)], eye)
        for thing, sheet in directed.objects:
            hulls = Mesh.join(hulls_of(sheet, thing.rest[:3, 3], self._collider.passage))
            self._hulls += map(hulls.moved, thing.moves)

    def _surfaces(self, file: str, pieces: Sequence[Piece], sharp_within: float) -> Iterator[Plan]:
        """Yield one for each atlas. Farther than `sharp_within` from it, a smaller picture will do."""
        for picture, placed in atlases(pieces):
            mesh = Mesh.join([mesh for levels in placed.values() for mesh in levels if mesh])
            if mesh.face_normals().any():
                yield self._mesh(file, mesh) | {
                    "picture": self._append(file, encode_texture(picture, compress=True)[0]),
                    "size": picture.shape[1::-1],
                    "isCutOut": picture.shape[2] == 4,
                    "sharpWithin": round(sharp_within, 2),
                }

    def _mesh(self, file: str, mesh: Mesh) -> Plan:
        own = replace(mesh, shading=None).moved(Y_UP)
        where = self._append(file, encoded(own.triangles, own.positions, own.uvs, None, OPTIONS.precision))
        return {"file": file, "mesh": where, "box": _box(mesh.positions), "triangles": len(mesh.triangles)}

    def _append(self, file: str, data: bytes) -> tuple[int, int]:
        """Return where it starts and ends."""
        with (self._folder / file).open("ab") as stream:
            return stream.tell(), stream.tell() + stream.write(data)


def _standing(directed: DirectedPart, made: PartPieces) -> list[Piece]:
    """Return each object with all its copies, where they stand."""
    return [
        replace(
            piece, levels=[mesh and Mesh.join(list(map(mesh.moved, thing.moves))) for mesh in piece.levels]
        )
        for (thing, _), own in zip(directed.objects, made.objects, strict=True)
        for piece in own
    ]


def _finest(pieces: Sequence[Piece]) -> list[Piece]:
    return [replace(piece, levels=piece.levels[:1]) for piece in pieces if piece.levels[0]]


def _texel(tile: Piece) -> float:
    """Measure one, in metres."""
    mesh = next(filter(None, tile.levels))
    assert mesh.uvs is not None
    return float(
        lengths(np.ptp(mesh.positions[:, :2], axis=0)) / lengths(np.ptp(mesh.uvs, axis=0) * tile.size)
    )


def _squares(places: Array) -> Array:
    return np.floor(places[..., :2] / OPTIONS.block + 0.5).astype(int)


def _blocks(mesh: Mesh) -> Iterator[Mesh]:
    mesh = mesh.select(mesh.face_normals().any(axis=1))  # Draco leaves the others out.
    squares = _squares(mesh.positions[mesh.triangles[:, 0]]) @ (2**31, 1)
    return (mesh.select(squares == square) for square in np.unique(squares))


def _box(positions: Array) -> list[Any]:
    """Return its least and its greatest corner."""
    return rounded(np.sort(moved(np.array([positions.min(axis=0), positions.max(axis=0)]), Y_UP), axis=0))
