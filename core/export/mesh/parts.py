"""One part as nodes of a GLB: its scenery, terrain tiles, plants and water, and its objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry.projection import lengths
from ...protocols import Reporter
from ...storage.objects.catalogue import WorldObject
from ...storage.objects.directed import DirectedPart
from ...types import Array, Sheet
from ..collision.nodes import Collision
from ..collision.region import Region
from ..gltf import Glb
from ..level.atlases import Piece
from ..level.kinds import kind_of
from ..request import Export, node_name
from ..transform import UP_AXES, moved
from ..triangles import Mesh
from .materials import Surface, Wardrobe
from .pieces import PartPieces, PieceMaker

LODS = {1: 0.0, 1 / 4: 6.0, 1 / 16: 12.0}  # Shares of the triangles, and the metres from which each is seen.
WATER_AT_ONCE = 2**24  # Texels from which the water of some parts is written, which bounds the memory.


class PartWriter:
    def __init__(self, glb: Glb, export: Export, region: Region, collision: Collision | None) -> None:
        self._glb, self._export, self._collision = glb, export, collision
        self._maker = PieceMaker(export, region, LODS if export.lods else {1: 0.0})
        self._waters: dict[tuple[str, int], list[Piece]] = {}  # By the name and the node of their parts.
        self.triangles = 0  # That are visible in the finest level.
        self.reach = 0.0  # From the start of the path to the farthest of them, in the file's units.
        self._start = moved(export.tour.line[0], export.placement("y"))

    def write(self, budget: int, reporter: Reporter) -> None:
        """Write them all, and their colliders, which are made while the parts are."""
        for part, directed, made in self._maker.each(budget, reporter):
            hulls = self._collision.add(part, directed) if self._collision else [[] for _ in directed.objects]
            if self._collision and part == self._export.parts[-1]:
                self._collision.finish()
            self._add(part, directed, made.result(), hulls)
        self._add_water()

    def _add(self, part: str, directed: DirectedPart, made: PartPieces, hulls: list[list[Mesh]]) -> None:
        export, name, wardrobe = self._export, node_name(part), self._wardrobe()
        pieces = [
            *made.scenery,
            *made.tiles.values(),
            *made.plants,
            *(p for own in made.objects for p in own),
        ]
        if export.staging.as_found:
            # In Blender's mesh view each has a picture to paint on, and every child of a part is an object.
            wardrobe.keep_apart(name, pieces)
            made.scenery, made.plants = made.scenery + made.plants, []
        else:
            for kind, channels in (("ground", 3), ("scenery", 4)):
                wardrobe.share(
                    f"{name}_{kind}", [each for each in pieces if each.picture.shape[2] == channels]
                )
        node = self._add_land(name, None, wardrobe.surfaces(made.scenery), role="part", part=part)
        for (x, y), tile in made.tiles.items():
            own = f"terrain_{name}_{x}_{y}".replace("-", "m")  # Godot reads hints after a hyphen.
            self._add_land(own, node, wardrobe.surfaces([tile]), role="terrain")
        if made.plants:
            self._add_land(f"plants_{name}", node, wardrobe.surfaces(made.plants), role="plants")
        for (thing, sheet), own, solid in zip(directed.objects, made.objects, hulls, strict=True):
            self._add_object(part, node, thing, sheet, wardrobe.surfaces(own), solid)
        if made.water:
            self._waters[name, node] = made.water
        if sum(piece.size.prod() for own in self._waters.values() for piece in own) > WATER_AT_ONCE:
            self._add_water()

    def _add_water(self) -> None:
        """Write that of the parts so far, which shares its material."""
        wardrobe = self._wardrobe()
        wardrobe.share("water", [piece for own in self._waters.values() for piece in own])
        for (name, node), own in self._waters.items():
            self._add_land(f"water_{name}", node, wardrobe.surfaces(own), role="water_plane")
        self._waters.clear()

    def _wardrobe(self) -> Wardrobe:
        return Wardrobe(self._glb, self._export, len(self._maker.shares))

    def _add_land(self, name: str, parent: int | None, levels: list[list[Surface]], **extras: str) -> int:
        matrix = self._export.placement("y")
        self._note(levels[0], matrix)
        return self._node(name, parent, self._meshes(name, levels, matrix), extras=extras)

    def _meshes(self, name: str, levels: Sequence[Sequence[Surface]], matrix: Array) -> list[dict[str, int]]:
        return [
            self._glb.mesh(
                f"{name}_LOD{level}" if self._export.lods else name,
                [
                    self._glb.surface(material, mesh.moved(matrix), self._export.lit)
                    for material, mesh in surfaces
                ],
            )
            for level, surfaces in enumerate(levels)
        ]

    def _node(self, name: str, parent: int | None, meshes: Sequence[dict[str, int]], **fields: Any) -> int:
        if not self._export.lods:
            return self._glb.node(name, parent, **meshes[0], **fields)
        node = self._glb.node(name, parent, **fields)
        for level, mesh in enumerate(meshes):
            self._glb.node(f"{name}_LOD{level}", node, extras={"role": "lod", "level": level}, **mesh)
        return node

    def _note(self, surfaces: Sequence[Surface], matrix: Array) -> None:
        for _, mesh in surfaces:
            self.triangles += len(mesh.triangles)
            self.reach = max(self.reach, float(lengths(moved(mesh.positions, matrix) - self._start).max()))

    def _add_object(
        self,
        part: str,
        parent: int,
        thing: WorldObject,
        sheet: Sheet,
        levels: list[list[Surface]],
        hulls: list[Mesh],
    ) -> None:
        """Its copies share one mesh, unless the export's matrix shears them."""
        export, collision = self._export, self._collision
        own_axes, written = np.linalg.inv(thing.rest), {}
        kind = kind_of(sheet)
        for copy, matrix in thing.copies.items():
            name = copy.replace(thing.name, f"{thing.name}_{kind}" if kind else thing.name)
            matrix = export.placement("y") @ matrix
            baked, fields = _as_node(matrix, export.scale)
            if (key := baked.tobytes()) not in written:
                solid = []
                if collision and hulls:
                    solid = [self._glb.surface(collision.unseen, Mesh.join(hulls).moved(baked @ own_axes))]
                written[key] = self._meshes(name, levels, baked @ own_axes), self._glb.mesh("collider", solid)
            meshes, solid = written[key]
            extras = {"role": "object", "part": part, "sheet": sheet.name, "object": copy}
            node = self._node(name, parent, meshes, extras=extras, **fields)
            if collision and solid:
                collision.add_to_object(name, node, solid, convex=len(hulls) == 1)
            self._note(levels[0], matrix @ own_axes)


def _as_node(matrix: Array, unit: float) -> tuple[Array, dict[str, Any]]:
    """Split a matrix from Z-up axes into what goes into the vertices, and a node's fields for the rest.

    `unit` is the export's own scale, which goes into the vertices.
    """
    baked, fields = np.diag([unit, unit, unit, 1]) @ UP_AXES["y"], {"translation": matrix[:3, 3].tolist()}
    linear = (matrix @ np.linalg.inv(baked))[:3, :3]
    scale = np.linalg.norm(linear, axis=0) * (np.sign(np.linalg.det(linear)), 1, 1)
    if not scale.all() or not np.allclose((linear / scale).T @ (linear / scale), np.eye(3), atol=1e-4):
        baked[:3, :3] = matrix[:3, :3]
        return baked, fields
    return baked, fields | {
        "rotation": Rotation.from_matrix(linear / scale).as_quat().tolist(),
        "scale": scale.tolist(),
    }
