"""Write the files that `viewer/land.js` reads, and the plan that says what lies where in them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ....geometry.projection import lengths
from ....protocols import Reporter
from ....storage.objects.directed import DirectedPart
from ....types import Array
from ...collision.collider import Collider
from ...collision.hulls import add_part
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

COARSE, DISTANT, SOLID = "coarse.bin", "distant.bin", "solid.bin"
Plan = dict[str, Any]


def fine_file(part: str) -> str:
    return f"{node_name(part)}.bin"


class LandWriter:
    """It writes into `folder`. All is in the world's own metres, with Y up."""

    def __init__(self, export: Export, folder: Path) -> None:
        export = replace(export, lit=False, lods=False)
        self._export, self._folder = export, folder
        self._region = Region.of(export.world, export.parts)
        levels = {1: 0.0, OPTIONS.coarse_share: OPTIONS.near, OPTIONS.faint_share: OPTIONS.horizon}
        self._maker = PieceMaker(export, self._region, levels)
        self._collider = Collider(self._region, folder, len(export.parts))

    def write(self, reporter: Reporter) -> Plan:
        export, parts, hulls, solid = self._export, [], [], {}
        budget = export.budget or TRIANGLES_PER_PART * len(export.parts)
        for part, directed, made in self._maker.each(budget, reporter):
            found = add_part(self._collider, directed, export.world.eye_of(part))
            for (thing, _), own in zip(directed.objects, found, strict=True):
                hulls += map(Mesh.join(own).moved, thing.moves)
            if part == export.parts[-1]:
                solid = self._solid(Mesh.join(hulls))
            parts.append(self._part(part, directed, made.result()))
        return solid | {
            "parts": parts,
            "near": OPTIONS.near,
            "mostTriangles": OPTIONS.fine_parts * budget / len(parts),
            "alphaTest": ALPHA_CUTOFF,
            "horizon": OPTIONS.horizon,
            "distant": DISTANT,
            "roughHalvings": OPTIONS.rough_halvings,
        }

    def _solid(self, hulls: Mesh) -> Plan:
        fence = Mesh.join(self._region.fences())
        ground = (*self._collider.solid(len(hulls.triangles) + len(fence.triangles)), hulls)
        return {
            name: [self._mesh(SOLID, block) for mesh in meshes for block in _blocks(mesh)]
            for name, meshes in (("ground", ground), ("fence", [fence]))
        }

    def _part(self, part: str, directed: DirectedPart, made: PartPieces) -> Plan:
        world, eye = self._export.world, self._export.world.eye_of(part)
        scenery = [*made.scenery, *made.plants, *made.water, *_standing(directed, made)]
        squares = defaultdict(list)
        for tile, piece in made.tiles.items():
            squares[*_squares(LEVEL.tile * np.array(tile))].append(piece)
        walked = [mesh.positions for tile in made.tiles.values() for mesh in tile.levels[:1] if mesh]
        box, file = _box(np.vstack([eye, *walked])), fine_file(part)
        # Sheets were made to be seen from where one walks, however far they lie. Terrain is as fine all over.
        fine = [
            self._mesh(file, mesh) | self._picture(file, picture, box, OPTIONS.near)
            for channels in (3, 4)
            for (mesh,), picture in _surfaces(_finest([p for p in scenery if p.picture.shape[2] == channels]))
        ]
        fine += [
            self._mesh(file, mesh)
            | self._picture(file, picture, _box(mesh.positions), max(map(_texel, tiles)) / OPTIONS.pixel)
            for tiles in squares.values()
            for (mesh,), picture in _surfaces(_finest(tiles))
        ]
        afar = [
            each
            for piece in (*scenery, *made.tiles.values())
            for each in distant(piece, eye, world.spec.width)
        ]
        coarse = [
            self._mesh(COARSE, mesh)
            | {"faint": self._mesh(COARSE, faint)}
            | self._picture(DISTANT, picture, box, OPTIONS.horizon)
            | {"rough": self._append(COARSE, encode_texture(_rough(picture), compress=True)[0])}
            for (mesh, faint), picture in _surfaces(afar)
        ]
        return {"name": part, "box": box, "fine": fine, "coarse": coarse}

    def _picture(self, file: str, picture: Array, box: list[Any], sharp_within: float) -> Plan:
        """From farther than `sharp_within` metres from the box, a smaller one will do."""
        return {
            "picture": self._append(file, encode_texture(picture, compress=True)[0]),
            "size": picture.shape[1::-1],
            "box": box,
            "isCutOut": picture.shape[2] == 4,
            "sharpWithin": round(sharp_within, 2),
        }

    def _mesh(self, file: str, mesh: Mesh) -> Plan:
        own = replace(mesh, shading=None).moved(Y_UP)
        where = self._append(file, encoded(own.triangles, own.positions, own.uvs, None, OPTIONS.precision))
        return {"file": file, "mesh": where, "triangles": len(mesh.triangles)}

    def _append(self, file: str, data: bytes) -> tuple[int, int]:
        """Return where it starts and ends."""
        with (self._folder / file).open("ab") as stream:
            return stream.tell(), stream.tell() + stream.write(data)


def _surfaces(pieces: Sequence[Piece]) -> Iterator[tuple[list[Mesh], Array]]:
    """Yield each atlas with one mesh for each level. Draco holds no empty one, so that gets another."""
    for picture, placed in atlases(pieces):
        levels = [Mesh.join(list(filter(None, level))) for level in zip(*placed.values(), strict=True)]
        is_drawn = [bool(mesh.face_normals().any()) for mesh in levels]
        if any(is_drawn):
            drawn = levels[is_drawn.index(True)]
            yield [mesh if own else drawn for mesh, own in zip(levels, is_drawn, strict=True)], picture


def _rough(picture: Array) -> Array:
    scale = 0.5**OPTIONS.rough_halvings
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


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
