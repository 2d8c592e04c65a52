"""The nodes of a GLB that a game reads and does not draw."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...types import Array, Sheet
from ..flight import flight
from ..gltf import TRIANGLES, Glb
from ..request import Export
from ..triangles import Mesh
from .collider import Collider, floors_under
from .hulls import hulls_of
from .region import Region
from .water import water_of

# Godot makes a static body of a node whose name ends so, and does not draw it.
SOLID, CONVEX = "-colonly", "-convcolonly"
COLLIDER = "collider" + SOLID


class Collision:
    """Parts are added one at a time. `folder` holds what is kept of them."""

    def __init__(self, glb: Glb, export: Export, folder: Path) -> None:
        self._glb, self._export = glb, export
        self._region = Region.of(export.world, export.parts)
        self._collider = Collider(self._region, folder)
        self.unseen = glb.material("collider", {"baseColorFactor": [1, 1, 1, 0]}, alphaMode="MASK")

    def add_land(self, part: str, sheets: Sequence[Sheet]) -> None:
        self._collider.add(sheets, self._export.eye_line([part])[0], water_of(self._export.world, part))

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
            # Not quite in the same place, or a ray tracer that passes it would skip the object too.
            self.add_to_object(name, index, self._glb.mesh("collider", solid), False, translation=[1e-3] * 3)

    def finish(self) -> None:
        solid, (fence, gates) = self._collider.solid(), self._region.fences()
        for name, role, mesh in (
            ("collider", "collider", solid),
            ("water", "water", self._collider.water()),
            ("fence", "fence", fence),
            ("gates", "fence", gates),
        ):
            if len(mesh.triangles):
                surface = self._glb.surface(self.unseen, mesh.moved(self._export.placement("y")))
                self._glb.mesh_node(name + SOLID, [surface], extras={"role": role})
        self._add_spawns(solid)

    def _add_spawns(self, solid: Mesh) -> None:
        route, matrix = self._export.world.route, self._export.placement("y")
        stops = [int(part.partition("/")[2]) for part in self._export.parts if part.startswith("spheres")]
        for stop, floor in zip(stops, floors_under(solid, route.stations[stops]), strict=True):
            eye = route.stations[stop]
            floor = floor if np.isfinite(floor) else self._region.floors[stop * route.stride]
            _, places, turns = flight(np.array([[*eye[:2], floor]]), route.yaw(stop), matrix)
            height = float(np.linalg.norm(matrix[:3, 2]) * (eye[2] - floor))
            self._glb.node(
                f"spawn_{stop:03d}",
                translation=places[0].tolist(),
                rotation=turns[0].tolist(),
                extras={"role": "spawn", "stop": stop, "eye_height": round(height, 4)},
            )
