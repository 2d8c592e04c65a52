"""The nodes of a GLB that a game reads and does not draw."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...storage.world import is_join, number_of
from ...types import Array, Sheet
from ..flight import facing
from ..gltf import TRIANGLES, Glb
from ..request import Export
from ..transform import moved
from ..triangles import Mesh
from .collider import Collider, floors_under
from .hulls import hulls_of
from .region import Region
from .water import water_of

# Godot makes a static body of a node whose name ends so, and does not draw it.
SOLID, CONVEX = "-colonly", "-convcolonly"
COLLIDER = "collider" + SOLID
BATCH = 150_000  # Triangles from which a primitive is written, which bounds the memory.


class Collision:
    """Parts are added one at a time. `folder` holds what is kept of them."""

    def __init__(self, glb: Glb, export: Export, folder: Path) -> None:
        self._glb, self._export = glb, export
        self._region = Region.of(export.world, export.parts)
        self._collider = Collider(self._region, folder)
        self.unseen = glb.material("collider", {"baseColorFactor": [1, 1, 1, 0]}, alphaMode="MASK")

    def add_land(self, part: str, sheets: Sequence[Sheet]) -> None:
        self._collider.add(sheets, self._export.world.eye_of(part), water_of(self._export.world, part))

    def hulls(self, sheet: Sheet, foot: Array) -> list[Mesh]:
        return hulls_of(sheet, foot, self._collider.passage)

    def add_to_object(
        self, name: str, parent: int, mesh: dict[str, int], convex: bool, **fields: Any
    ) -> None:
        own = f"collider_{name.removeprefix('object_')}{CONVEX if convex else SOLID}"
        self._glb.node(own, parent, extras={"role": "object_collider"}, **mesh, **fields)

    def add_to_included(self, index: int) -> None:
        """One of the user's own objects collides by its own triangles, unless it bends or is a collider."""
        document = self._glb.document
        node = document["nodes"][index]
        name, primitives = node.get("name", str(index)), document["meshes"][node["mesh"]]["primitives"]
        solid = [
            each | {"material": self.unseen}
            for each in primitives
            if each.get("mode", TRIANGLES) == TRIANGLES
        ]
        if solid and "skin" not in node and not name.endswith((SOLID, CONVEX)):
            # Not quite at the same position, or a ray tracer that passes it would skip the object too.
            self.add_to_object(name, index, self._glb.mesh("collider", solid), False, translation=[1e-3] * 3)

    def finish(self) -> None:
        stops = [number_of(part) for part in self._export.parts if not is_join(part)]
        eyes, floors, surfaces = self._export.world.stations[stops], np.full(len(stops), -np.inf), []
        for mesh in _batches(self._collider.solid()):
            floors = np.maximum(floors, floors_under(mesh, eyes))
            surfaces.append(self._surface(mesh))
        self._glb.mesh_node(COLLIDER, surfaces, extras={"role": "collider"})
        fence, gates = self._region.fences()
        for name, role, meshes in (
            ("water", "water", self._collider.water()),
            ("fence", "fence", [fence]),
            ("gates", "fence", [gates]),
        ):
            if surfaces := list(map(self._surface, _batches(meshes))):
                self._glb.mesh_node(name + SOLID, surfaces, extras={"role": role})
        self._add_spawns(stops, floors)

    def _surface(self, mesh: Mesh) -> dict[str, Any]:
        return self._glb.surface(self.unseen, mesh.moved(self._export.placement("y")))

    def _add_spawns(self, stops: Sequence[int], floors: Array) -> None:
        world, matrix = self._export.world, self._export.placement("y")
        for stop, floor in zip(stops, floors, strict=True):
            eye = world.stations[stop]
            floor = floor if np.isfinite(floor) else eye[2] - world.camera_heights[stop]
            height = float(np.linalg.norm(matrix[:3, 2]) * (eye[2] - floor))
            self._glb.node(
                f"spawn_{stop:03d}",
                translation=moved(np.array([*eye[:2], floor]), matrix).tolist(),
                rotation=facing(np.radians([world.graph.forward(stop)]), matrix)[0].tolist(),
                extras={"role": "spawn", "stop": stop, "eye_height": round(height, 4)},
            )


def _batches(meshes: Iterable[Mesh]) -> Iterator[Mesh]:
    """Join them into few, of which none is empty."""
    waiting, count = [], 0
    for mesh in meshes:
        waiting.append(mesh)
        if (count := count + len(mesh.triangles)) >= BATCH:
            yield Mesh.join(waiting)
            waiting, count = [], 0
    if count:
        yield Mesh.join(waiting)
