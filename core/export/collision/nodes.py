"""The nodes of a GLB that a game reads and does not draw."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...storage.objects.directed import DirectedPart
from ...storage.world import is_join, number_of
from ...types import Array
from ..flight import facing
from ..gltf import TRIANGLES, Glb
from ..request import Export
from ..transform import moved
from ..triangles import Mesh
from .collider import Collider, floors_under
from .hulls import add_part
from .region import Region
from .water import water_of

# Godot makes a static body of a node whose name ends so, and does not draw it.
SOLID, CONVEX = "-colonly", "-convcolonly"
COLLIDER = "collider" + SOLID


class Collision:
    """Parts are added one at a time. `folder` holds what is kept of them."""

    def __init__(self, glb: Glb, export: Export, region: Region, folder: Path) -> None:
        self._glb, self._export, self._region = glb, export, region
        self._collider = Collider(region, folder, len(export.parts))
        self._in_hulls = 0  # Triangles
        self.unseen = glb.material("collider", {"baseColorFactor": [1, 1, 1, 0]}, alphaMode="MASK")

    def add(self, part: str, directed: DirectedPart) -> list[list[Mesh]]:
        """Return each object's hulls."""
        world = self._export.world
        hulls = add_part(self._collider, directed, world.eye_of(part), water_of(world, part))
        self._in_hulls += sum(len(hull.triangles) for own in hulls for hull in own)
        return hulls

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
        fence, gates = self._region.fences()
        for mesh in self._collider.solid(self._in_hulls + len(fence.triangles) + len(gates.triangles)):
            floors = np.maximum(floors, floors_under(mesh, eyes))
            surfaces.append(self._surface(mesh))
        self._glb.mesh_node(COLLIDER, surfaces, extras={"role": "collider"})
        for name, role, meshes in (
            ("water", "water", self._collider.water()),
            ("fence", "fence", [fence]),
            ("gates", "fence", [gates]),
        ):
            if surfaces := [self._surface(mesh) for mesh in meshes if len(mesh.triangles)]:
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
