"""One part as nodes of a GLB: its land, and each of its objects with its origin at its foot."""

from collections.abc import Sequence
from operator import add
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry.lifting import card_side
from ...geometry.parallel import in_parallel
from ...geometry.projection import lengths
from ...route.roaming import Roaming
from ...route.tour import Tour
from ...storage.objects.catalogue import WorldObject
from ...storage.objects.directed import directed_part
from ...storage.world import is_join, number_of
from ...types import Array, Sheet
from ..collision.nodes import Collision
from ..gltf import Glb
from ..request import Export, node_name
from ..sunlight import REFLECTED, glow
from ..transform import UP_AXES, moved
from ..triangles import Mesh
from .cards import card_meshes
from .meshing import skin_meshes
from .skins import Skin, skin_of
from .textures import texture_of

TOLERANCE = 0.004  # Radians: about a pixel of a standard panorama, where a surface has the usual detail.
LIT_TOLERANCE = 0.0005  # Light shows the facets of a surface that has no contrast.
LOD_SHARES = (1, 1 / 4, 1 / 16)  # Of the triangles.
CARDS_SHARE = 0.4  # Of a part's triangles, at most.
IN_VIEW = 20.0  # m along the path each way, from which a part is looked at. Beyond, others fill the view.
ALPHA_CUTOFF = 0.45  # Under a half, so that half-open foliage does not vanish in the mipmaps.

Surface = tuple[int, Mesh]  # A material, and what wears it.


class PartWriter:
    def __init__(self, glb: Glb, export: Export, collision: Collision | None) -> None:
        self._glb, self._export, self._collision = glb, export, collision
        self._glow = glow(export) if export.lit else None
        self._tour = Tour.of(export.world.graph)
        self.triangles = 0  # That are visible in the finest level.
        self.reach = 0.0  # From the start of the path to the farthest of them, in the file's units.
        self._start = moved(export.tour.line[0], export.placement("y"))

    def add(self, part: str, budget: int) -> None:
        export, name = self._export, node_name(part)
        directed, world = directed_part(export.world, part, export.staging), export.world
        patchy = not is_join(part) and world.graph.place_of(number_of(part)).is_captured
        # Blender paints the ground under an object that leaves, and needs the sheet's own layout for that.
        packs = not (export.staging.as_found and directed.objects)
        plants = [sheet for sheet in directed.land if card_side(sheet)]
        solid = [sheet for sheet in directed.land if not card_side(sheet)]
        eye, shares = world.eye_of(part), LOD_SHARES if export.lods else (1,)
        line = _path_near(self._tour, eye)
        plant_skins, cards = card_meshes(plants, line, int(CARDS_SHARE * budget), shares)
        budget -= sum(len(mesh.triangles) for mesh in cards[0] if mesh)
        bodies = [sheet for _, sheet in directed.objects]
        skins = [skin_of(sheet, patchy, packs) for sheet in [*solid, *bodies]]
        copies = [1] * len(solid) + [len(thing.copies) for thing, _ in directed.objects]
        nearer = Roaming.of(world.spec, eye).seen_from
        levels = skin_meshes(skins, eye, line, budget, _tolerance(export), shares, copies, nearer)
        skins, levels = plant_skins + skins, list(map(add, cards, levels))
        files = in_parallel(lambda skin: texture_of(skin, export.compress), skins)
        dressed = [
            self._dressed(name, skin, file, meshes)
            for skin, file, *meshes in zip(skins, files, *levels, strict=True)
        ]
        land = [
            [each for own in dressed[: len(directed.land)] for each in own[k]] for k in range(len(shares))
        ]
        matrix = export.placement("y")
        node = self._node(name, None, self._meshes(name, land, matrix), extras={"role": "part", "part": part})
        self._note(land[0], matrix)
        for (thing, sheet), own in zip(directed.objects, dressed[len(directed.land) :], strict=True):
            self._add_object(part, node, thing, sheet, own)
        if self._collision:
            self._collision.add_land(part, solid)

    def _dressed(
        self, node: str, skin: Skin, file: tuple[bytes, str], meshes: list[Mesh | None]
    ) -> list[list[Surface]]:
        """Return one surface or none for each level."""
        if meshes[0] is None:
            return [[] for _ in meshes]
        sheet = skin.sheet
        if atlas := skin.atlas:
            meshes = [mesh and atlas.mapped(mesh) for mesh in meshes]
        name = "_".join(dict.fromkeys([node, sheet.layer.name.lower(), sheet.name]))
        texture = {"index": self._glb.texture(name, *file)}
        fields: dict[str, Any] = {"doubleSided": True, "extras": {"sheet": sheet.name}}
        if skin.cut_out:
            fields |= {"alphaMode": "MASK", "alphaCutoff": ALPHA_CUTOFF}
        surface: dict[str, Any] = {"baseColorTexture": texture}
        if self._export.lit:
            surface["baseColorFactor"] = REFLECTED
            fields |= {"emissiveTexture": texture, "emissiveFactor": self._glow}
        material = self._glb.material(name, surface, self._export.lit, **fields)
        return [[(material, mesh)] if mesh else [] for mesh in meshes]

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
        self, part: str, parent: int, thing: WorldObject, sheet: Sheet, levels: list[list[Surface]]
    ) -> None:
        """Its copies share one mesh, unless the export's matrix shears them."""
        export, collision = self._export, self._collision
        hulls = collision.hulls(sheet, thing.rest[:3, 3]) if collision else []
        own_axes, written = np.linalg.inv(thing.rest), {}
        for name, matrix in thing.copies.items():
            matrix = export.placement("y") @ matrix
            baked, fields = _as_node(matrix, export.scale)
            if (key := baked.tobytes()) not in written:
                solid = []
                if collision and hulls:
                    solid = [self._glb.surface(collision.unseen, Mesh.join(hulls).moved(baked @ own_axes))]
                written[key] = self._meshes(name, levels, baked @ own_axes), self._glb.mesh("collider", solid)
            meshes, solid = written[key]
            extras = {"role": "object", "part": part, "sheet": sheet.name}
            node = self._node(name, parent, meshes, extras=extras, **fields)
            if collision and solid:
                collision.add_to_object(name, node, solid, convex=len(hulls) == 1)
            self._note(levels[0], matrix @ own_axes)


def _tolerance(export: Export) -> float:
    """A budget that was asked for is used up."""
    return 0.0 if export.budget else LIT_TOLERANCE if export.lit else TOLERANCE


def _path_near(tour: Tour, eye: Array) -> Array:
    """Return a line that runs both ways from a part's eye, each time that the tour passes there."""
    passes = []
    for at in tour.visits_to(eye):
        walked = np.clip(tour.walked[at] + np.linspace(-IN_VIEW, IN_VIEW, 7), 0, tour.length)
        passes += [eye, tour.positions(walked)]
    return np.vstack(passes[1:])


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
