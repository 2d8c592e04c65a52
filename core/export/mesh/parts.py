"""One part as nodes of a GLB: its scenery, terrain tiles, plants and water, and its objects."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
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
from ..collision.region import Region
from ..collision.water import water_of
from ..gltf import Glb
from ..level.atlases import Piece, atlases
from ..level.terrain import Terrain, Zone
from ..level.water import flood, levelled
from ..request import Export, node_name
from ..sunlight import REFLECTED, glow
from ..transform import UP_AXES, moved
from ..triangles import Mesh
from .cards import card_meshes
from .meshing import skin_meshes
from .shading import shaded
from .skins import Skin, skin_of
from .textures import encode_texture, picture_of

TOLERANCE = 0.003  # Radians: about a pixel of a standard panorama, where a surface has the usual detail.
LOD_SHARES = (1, 1 / 4, 1 / 16)  # Of the triangles.
CARDS_SHARE = 0.4  # Of a part's triangles, at most.
IN_VIEW = 20.0  # m along the path each way, from which a part is looked at. Beyond, others fill the view.
ALPHA_CUTOFF = 0.45  # Under a half, so that half-open foliage does not vanish in the mipmaps.
WATER_AT_ONCE = 2**24  # Texels from which the water of some parts is written, which bounds the memory.

Surface = tuple[int, Mesh]  # A material, and what wears it.
Worn = tuple[int, Piece]  # The same at every level of detail.


class PartWriter:
    def __init__(self, glb: Glb, export: Export, region: Region, collision: Collision | None) -> None:
        self._glb, self._export, self._collision = glb, export, collision
        self._glow = glow(export) if export.lit else None
        self._tour, self._zone = Tour.of(export.world.graph), Zone(region, export.world.spec.width)
        self._planes: list[
            tuple[str, int, list[Piece]]
        ] = []  # Water that waits for its atlas: by part's node.
        self.triangles = 0  # That are visible in the finest level.
        self.reach = 0.0  # From the start of the path to the farthest of them, in the file's units.
        self._start = moved(export.tour.line[0], export.placement("y"))

    def add(self, part: str, budget: int) -> None:
        export, name = self._export, node_name(part)
        directed, world = directed_part(export.world, part, export.staging), export.world
        patchy = not is_join(part) and world.graph.place_of(number_of(part)).is_captured
        # Blender paints the ground under an object that leaves, and needs the sheet's own layout for that.
        packs = not (export.staging.as_found and directed.objects)
        eye, shares = world.eye_of(part), LOD_SHARES if export.lods else (1,)
        line = _path_near(self._tour, eye)
        solid = [sheet for sheet in directed.land if not card_side(sheet)]
        if self._collision:
            self._collision.add_land(part, solid)
        terrain, planes = None, []
        if not (patchy or export.staging.as_found):
            # A join's picture is composed, and what looks like water in it seldom is.
            if not is_join(part) and (is_water := water_of(world, part)):
                solid, planes = flood(
                    solid, eye, eye[2] - world.camera_heights[number_of(part)], line, is_water
                )
            terrain = Terrain(self._zone, solid)
            solid = terrain.rest

        plant_skins, cards = card_meshes(
            list(filter(card_side, directed.land)), line, int(CARDS_SHARE * budget), shares
        )
        budget -= sum(len(mesh.triangles) for mesh in cards[0] if mesh)
        things = [skin_of(sheet, patchy, packs) for _, sheet in directed.objects]
        land = [skin_of(sheet, patchy, packs) for sheet in solid]
        water = [Skin(sheet, cut_out=True) for sheet in planes]
        ground = [terrain.skin] if terrain and terrain.skin else []
        skins = [*things, *land, *water, *ground]
        copies = [len(thing.copies) for thing, _ in directed.objects] + [1] * (len(skins) - len(things))
        tolerance = 0.0 if export.budget else TOLERANCE  # A budget that was asked for is used up.
        nearer = Roaming.of(world.spec, eye).seen_from
        levels = skin_meshes(skins, eye, line, budget, tolerance, shares, copies, nearer)
        meshes = dict(zip([*skins, *plant_skins], zip(*map(add, levels, cards), strict=True), strict=True))

        tiles = terrain.tiles(meshes.pop(ground[0])) if terrain and ground else {}
        meshes |= {skin: [mesh and levelled(mesh, skin.sheet) for mesh in meshes[skin]] for skin in water}
        for skin in land if export.lit else ():
            meshes[skin] = [
                mesh and shaded(mesh, skin.sheet.positions, skin.sheet.mask) for mesh in meshes[skin]
            ]
        drawn = [skin for skin, own in meshes.items() if own[0]]
        pieces = dict(zip(drawn, in_parallel(lambda skin: _piece(skin, meshes[skin]), drawn), strict=True))
        wet = [pieces.pop(skin).cropped() for skin in water if skin in pieces]
        worn = self._dressed(name, pieces | tiles)

        def levels_of(keys: Iterable[Hashable]) -> list[list[Surface]]:
            return self._levels([worn[key] for key in keys if key in worn])

        # Blender's mesh view takes every child of a part for an object.
        apart = [] if export.staging.as_found else plant_skins
        scenery = levels_of(skin for skin in [*land, *plant_skins] if skin not in apart)
        node = self._add_land(name, None, scenery, role="part", part=part)
        for (x, y), tile in ((key, levels_of([key])) for key in tiles):
            self._add_land(f"terrain_{name}_{x}_{y}".replace("-", "m"), node, tile, role="terrain")
        if (plants := levels_of(apart))[0]:
            self._add_land(f"plants_{name}", node, plants, role="plants")
        for (thing, sheet), skin in zip(directed.objects, things, strict=True):
            self._add_object(part, node, thing, sheet, levels_of([skin]))
        self._planes += [(name, node, wet)] * bool(wet)
        if sum(piece.size.prod() for *_, own in self._planes for piece in own) > WATER_AT_ONCE:
            self.finish()

    def finish(self) -> None:
        """Write the water of the parts so far, which shares its material."""
        pieces = {(node, k): piece for _, node, own in self._planes for k, piece in enumerate(own)}
        worn = self._packed("water", pieces)
        for name, node, own in self._planes:
            levels = self._levels([worn[node, k] for k in range(len(own))])
            self._add_land(f"water_{name}", node, levels, role="water_plane")
        self._planes.clear()

    def _dressed(self, name: str, pieces: Mapping[Any, Piece]) -> dict[Any, Worn]:
        """A part has an opaque atlas and a cut-out one. In Blender each skin keeps a picture to paint on."""
        worn = {}
        if self._export.staging.as_found:
            files = in_parallel(
                lambda each: encode_texture(each.picture, self._export.compress), pieces.values()
            )
            for (skin, piece), file in zip(pieces.items(), files, strict=True):
                own = "_".join(dict.fromkeys([name, skin.sheet.layer.name.lower(), skin.sheet.name]))
                worn[skin] = self._material(own, file, skin.cut_out, extras={"sheet": skin.sheet.name}), piece
            return worn
        for kind, channels in (("ground", 3), ("scenery", 4)):
            own = {key: piece for key, piece in pieces.items() if piece.picture.shape[2] == channels}
            worn |= self._packed(f"{name}_{kind}", own)
        return worn

    def _packed(self, name: str, pieces: Mapping[Any, Piece]) -> dict[Any, Worn]:
        keys, worn = list(pieces), {}
        for number, atlas in enumerate(atlases(list(pieces.values()))):
            picture = next(iter(atlas.values())).picture
            file = encode_texture(picture, self._export.compress)
            material = self._material(name + f"_{number + 1}" * (number > 0), file, picture.shape[2] == 4)
            worn |= {keys[index]: (material, piece) for index, piece in atlas.items()}
        return worn

    def _material(self, name: str, file: tuple[bytes, str], cut_out: bool, **fields: Any) -> int:
        texture = {"index": self._glb.texture(name, *file)}
        if cut_out:
            fields |= {"alphaMode": "MASK", "alphaCutoff": ALPHA_CUTOFF}
        surface: dict[str, Any] = {"baseColorTexture": texture}
        if self._export.lit:
            surface["baseColorFactor"] = REFLECTED
            fields |= {"emissiveTexture": texture, "emissiveFactor": self._glow}
        return self._glb.material(name, surface, self._export.lit, doubleSided=True, **fields)

    def _levels(self, worn: Sequence[Worn]) -> list[list[Surface]]:
        """Return, for each level, one surface of each material."""
        levels = []
        for level in range(len(LOD_SHARES) if self._export.lods else 1):
            meshes = defaultdict(list)
            for material, piece in worn:
                meshes[material] += filter(None, [piece.levels[level]])
            levels.append([(material, Mesh.join(own)) for material, own in meshes.items() if own])
        return levels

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


def _piece(skin: Skin, levels: Sequence[Mesh | None]) -> Piece:
    if atlas := skin.atlas:
        return Piece(atlas.packed(picture_of(skin)), [mesh and atlas.mapped(mesh) for mesh in levels])
    return Piece(picture_of(skin), levels)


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
