"""One part's sheets as finished surfaces, sorted by what they are to a level."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np

from ...geometry.lifting import card_side
from ...geometry.parallel import in_parallel
from ...protocols import Reporter
from ...route.roaming import Roaming
from ...route.tour import Tour
from ...storage.objects.directed import DirectedPart, directed_part
from ...storage.world import World, is_join, number_of
from ...types import Array, Sheet
from ..collision.region import Region
from ..collision.water import water_of
from ..level.atlases import Piece
from ..level.terrain import Terrain, Tile, Zone
from ..level.water import flood, levelled
from ..request import Export
from ..site.lands import SiteLands
from ..triangles import Mesh
from .cards import card_meshes
from .meshing import skin_meshes
from .shading import shaded
from .skins import Skin, skin_of, trimmed
from .textures import picture_of

TRIANGLES_PER_PART = 110_000  # At most, by default.
TOLERANCE = 0.003  # Radians: a pixel of a standard panorama, where a surface has the usual detail.
CARDS_SHARE = 0.4  # Of a part's triangles, at most.
OBJECTS_SHARE = 0.5  # The same, in a captured site.
IN_VIEW = 20.0  # m along the path each way, from which a part is looked at. Beyond, others fill the view.

Levels = Sequence[Mesh | None]


@dataclass
class PartPieces:
    scenery: list[Piece] = field(default_factory=list)
    tiles: dict[Tile, Piece] = field(default_factory=dict)
    plants: list[Piece] = field(default_factory=list)
    water: list[Piece] = field(default_factory=list)
    objects: list[list[Piece]] = field(default_factory=list)  # One or none for each.


class PieceMaker:
    def __init__(self, export: Export, region: Region, levels: Mapping[float, float]) -> None:
        """Each level of detail is a share of the triangles, with the metres from which it is seen."""
        self._export, self._tour, self._site = export, Tour.of(export.world.graph), SiteLands(export)
        self._zone = Zone(region, export.world.spec.width)
        self.shares, self._seen_from = tuple(levels), tuple(levels.values())

    def each(self, budget: int, reporter: Reporter) -> Iterator[tuple[str, DirectedPart, Future[PartPieces]]]:
        """Yield each part with its pieces, which another thread makes. The next part is begun meanwhile."""
        export, pool, begun = self._export, ThreadPoolExecutor(1), deque()
        try:
            for part, share in export.shares(budget, reporter):
                directed = directed_part(export.world, part, export.staging)
                begun.append((part, directed, pool.submit(self._of, part, directed, share)))
                if len(begun) > 1:
                    yield begun.popleft()
            yield begun.popleft()
        finally:
            pool.shutdown(cancel_futures=True)

    def _of(self, part: str, directed: DirectedPart, budget: int) -> PartPieces:
        world, made = self._export.world, PartPieces()
        line = _path_near(self._tour, world.eye_of(part))
        plants = list(filter(card_side, directed.land))
        skins, levels = card_meshes(plants, line, int(CARDS_SHARE * budget), self.shares)
        made.plants = _pieces(dict(zip(skins, zip(*levels, strict=True), strict=True)))
        budget -= _triangles(made.plants)
        things = {skin_of(sheet, is_object=True): len(thing.copies) for thing, sheet in directed.objects}
        if _is_captured(world, part) and self._site.can_weld(number_of(part)):
            meshes = self._meshes(part, line, things, int(OBJECTS_SHARE * budget))
            budget -= sum(things[skin] * len(own[0].triangles) for skin, own in meshes.items() if own[0])
            made.scenery = self._welded(number_of(part), budget)
        else:
            solid = [sheet for sheet in directed.land if not card_side(sheet)]
            meshes = self._add_land(made, part, line, solid, things, budget)
        made.objects = [_pieces({skin: meshes[skin]}) for skin in things]
        return made

    def _meshes(self, part: str, line: Array, copies: dict[Skin, int], budget: int) -> dict[Skin, Levels]:
        export, eye = self._export, self._export.world.eye_of(part)
        tolerance = 0.0 if export.budget else TOLERANCE  # A budget that was asked for is used up.
        nearer = Roaming.of(export.world.spec, eye).seen_from
        skins, counts = list(copies), list(copies.values())
        levels = skin_meshes(
            skins, eye, line, budget, tolerance, self.shares, counts, nearer, self._seen_from
        )
        return dict(zip(skins, zip(*levels, strict=True), strict=True))

    def _welded(self, stop: int, budget: int) -> list[Piece]:
        """Each level of a site's land has pictures of its own. No object's mark is meant for them."""
        # A page's second level is little more than its seams, so it serves for the third.
        made = self._site.levels(stop, budget, self.shares if self._export.lods else self.shares[:2])
        levels = made + made[-1:] * (len(self.shares) - len(made))
        return [
            Piece(
                f"welded-{land.name}", land.picture, [land.mesh if own is lands else None for own in levels]
            )
            for lands in made
            for land in lands
        ]

    def _add_land(
        self,
        made: PartPieces,
        part: str,
        line: Array,
        solid: list[Sheet],
        things: dict[Skin, int],
        budget: int,
    ) -> dict[Skin, Levels]:
        """The land and the objects share one budget, so return the objects' meshes too."""
        world, terrain, planes = self._export.world, None, []
        is_patch = _is_captured(world, part)
        # Blender paints the ground under an object that leaves, and needs the sheets' own layout for that.
        if not (is_patch or self._export.staging.as_found):
            # A join's picture is composed, and what looks like water in it seldom is.
            if not is_join(part) and (is_water := water_of(world, part)):
                eye = world.eye_of(part)
                solid, planes = flood(
                    solid, eye, eye[2] - world.camera_heights[number_of(part)], line, is_water
                )
            terrain = Terrain(self._zone, solid)
            solid = list(map(trimmed, terrain.rest))
        land, water = list(map(skin_of, solid)), [Skin(sheet, cut_out=True) for sheet in planes]
        # Patches meet along ragged outlines, where an opaque triangle would cut a corner and open a crack.
        land = [replace(skin, cut_out=True) if is_patch else skin for skin in land]
        ground = [terrain.skin] if terrain and terrain.skin else []
        meshes = self._meshes(part, line, things | dict.fromkeys([*land, *water, *ground], 1), budget)
        for skin in land if self._export.lit else ():
            meshes[skin] = [
                mesh and shaded(mesh, skin.sheet.positions, skin.sheet.mask) for mesh in meshes[skin]
            ]
        made.scenery = _pieces({skin: meshes[skin] for skin in land})
        made.water = _pieces({skin: [m and levelled(m, skin.sheet) for m in meshes[skin]] for skin in water})
        made.tiles = terrain.tiles(meshes[ground[0]], self._export.lit) if terrain and ground else {}
        return meshes


def _is_captured(world: World, part: str) -> bool:
    return not is_join(part) and world.graph.place_of(number_of(part)).is_captured


def _pieces(meshes: dict[Skin, Levels]) -> list[Piece]:
    """Leave out the skins that got no triangles."""
    drawn = [skin for skin, levels in meshes.items() if levels[0]]
    return in_parallel(lambda skin: Piece(skin.sheet.name, picture_of(skin), meshes[skin]), drawn)


def _triangles(pieces: Sequence[Piece]) -> int:
    return sum(len(mesh.triangles) for piece in pieces for mesh in piece.levels[:1] if mesh)


def _path_near(tour: Tour, eye: Array) -> Array:
    """Return a line that runs both ways from a part's eye, each time that the tour passes there."""
    passes = []
    for at in tour.visits_to(eye):
        walked = np.clip(tour.walked[at] + np.linspace(-IN_VIEW, IN_VIEW, 7), 0, tour.length)
        passes += [eye, tour.positions(walked)]
    return np.vstack(passes[1:])
