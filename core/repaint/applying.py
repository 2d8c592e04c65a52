"""Make one stroke on a world as it is shown."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial import KDTree

from ..geometry import wrapped
from ..geometry.lifting import card_side
from ..geometry.lines import distance_to_line
from ..geometry.projection import lengths
from ..geometry.tiles import quads_of
from ..storage.changes.strokes import ERASE, FLATTEN, PAINT, Stroke
from ..storage.objects.catalogue import objects_in
from ..storage.sheets import require_sheets
from ..storage.skies import Skies
from ..storage.world import World
from ..types import Array, Camera, Layer, PointCloud, Sheet
from .colouring import Canvas, Share, composed, is_ground, to_be_painted
from .lasso import Lasso, Look, MissError, is_thing
from .options import OPTIONS
from .shaping import Terrace, patch_for, pressed_back, without_things

Unpainted = Callable[[], tuple[Array, Array]]  # Makes a panorama and its hole.
Painting = Callable[[Unpainted], Array]


def parts_along(world: World, lasso: Lasso) -> list[str]:
    """Name the parts in which a lasso may find something."""
    parts, ray = world.finished_parts(), np.array([lasso.eye, lasso.eye + OPTIONS.reach * lasso.ahead])
    eyes = np.array([world.eye_of(part) for part in parts], np.float32)
    away = distance_to_line(eyes, ray) + lengths(eyes - lasso.eye) / 2
    return [parts[k] for k in sorted(np.argsort(away, kind="stable")[: OPTIONS.searched])]


def _wholly(points: Array) -> Array:
    return np.ones(len(points), np.float32)


class Scene:
    """The sheets of some parts, seen through a lasso. Objects that the user has changed are left alone."""

    def __init__(self, world: World, parts: Sequence[str], stroke: Stroke) -> None:
        self.world, self.stroke, self.lasso = world, stroke, Lasso(stroke)
        self.stored = {part: require_sheets(world, world.shown(part)) for part in parts}
        spared = {(part, one.sheet) for part in parts for one in objects_in(world, part) if one.is_changed}
        own = [(part, one) for part in parts for one in self.stored[part] if (part, one.name) not in spared]
        self._clouds: dict[tuple[int, int], tuple[Sheet, PointCloud]] = {}
        own = [(part, sheet) for part, sheet in own if stroke.kind == FLATTEN or len(self._points(sheet))]
        self.parts, self.sheets = [part for part, _ in own], [sheet for _, sheet in own]
        self.before = self._look()
        if not (shown := self.lasso.inside & (self.before.sheet >= 0)).any():
            raise MissError("There is nothing in the lasso but sky.", "Circle land, or a thing on it.")
        core = shown & self.lasso.core
        self.distance = float(np.median(self.before.depth[core if core.any() else shown]))
        seen = np.array(self.parts)[self.before.sheet[shown]].tolist()
        self.main_part = max(parts, key=seen.count)
        middle = np.median(self.lasso.surface(self.before, shown), axis=0)
        nearest = sorted(parts, key=lambda part: lengths(world.eye_of(part) - middle))[: OPTIONS.neighbours]
        self.sources = [part for part in parts if part in (self.main_part, *nearest)]  # Of a new picture.
        self.seen = {self.parts[index] for index in np.unique(self.before.sheet) if index >= 0}

    def _points(self, sheet: Sheet) -> PointCloud:
        key = id(sheet.positions), id(sheet.mask)  # Painting changes neither.
        if key not in self._clouds:
            self._clouds[key] = sheet, self.lasso.points_of(sheet)
        return self._clouds[key][1]

    def _look(self, land_only: bool = False) -> Look:
        clouds = (PointCloud.none() if land_only and is_thing(s) else self._points(s) for s in self.sheets)
        return self.lasso.look(list(clouds))

    def _erase(self, name: str) -> Array | None:
        """If only things were meant, return places on those that may leave a trace, as no card does."""
        lasso, was = self.lasso, self.sheets
        self.sheets = [without_things(sheet, lasso, self.before, index) for index, sheet in enumerate(was)]
        uncovered = self._look().depth > self.before.depth * (1 + OPTIONS.slack / 5)
        gone = [
            old.positions[old.mask & ~new.mask]
            for old, new in zip(was, self.sheets, strict=True)
            if not card_side(old)
        ]
        are_meant = uncovered[lasso.core].mean() > OPTIONS.meant
        land = self._look(land_only=True)
        if not are_meant:
            self.sheets = pressed_back(self.sheets, lasso, land)
        patches = patch_for(name, lasso, self.before, land, self._look())
        self.sheets += patches
        self.parts += [self.main_part] * len(patches)
        gone += [patch.positions[patch.mask] for patch in patches]
        return np.vstack([np.zeros((0, 3)), *gone]) if are_meant else None

    def _share(self, look: Look, gone: Array | None) -> Share:
        """If places are `gone`, land far from them is sound as it is."""
        tree = None if gone is None else KDTree(gone[:: len(gone) // 2000 + 1])

        def share(points: Array) -> Array:
            shares = self.lasso.at(self.lasso.share, points) * self.lasso.shows(look, points)
            if tree is not None and (own := shares > 0).any():
                away = np.asarray(tree.query(points[own], distance_upper_bound=OPTIONS.shadow)[0])
                shares[own] *= wrapped.smoothstep(away, OPTIONS.shadow, OPTIONS.shadow * 0.8)
            return shares

        return share

    def _compose(self, gone: Array | None = None, patch: str = "") -> None:
        lasso, look = self.lasso, self._look(land_only=True)
        share = self._share(look, gone)
        circled = look.points.select(share(look.points.positions) > 0)
        around = list(map(self.world.points, self.sources)) if len(circled) else []
        ground = circled.select(circled.layers == Layer.GROUND)
        is_mixed = not is_ground(lasso, circled) and is_ground(lasso, ground)
        canvases = {
            is_low: composed(lasso, own, around, self.world.spec.width, self.stroke.seed)
            for is_low, own in ((False, circled), (True, ground))[: 1 + is_mixed]
            if len(own)
        }
        for index, sheet in enumerate(self.sheets):
            if canvases and not is_thing(sheet):
                canvas = canvases[is_mixed and sheet.layer == Layer.GROUND]
                # A new patch has no picture yet, also where the eye does not see it.
                self.sheets[index] = canvas.onto(sheet, lasso, _wholly if sheet.name == patch else share)

    def _paint(self, painting: Painting) -> None:
        world, lasso, share = self.world, self.lasso, self._share(self.before, None)

        def unpainted() -> tuple[Array, Array]:
            sky = wrapped.resize(Skies(world).at(lasso.eye), world.spec.geometry_width)
            return to_be_painted(lasso, map(world.points, self.stored), sky, self.stroke.seed)

        picture = painting(unpainted)
        canvas = Canvas(Camera(self.stroke.eye, picture.shape[1], len(picture)), picture)
        self.sheets = [canvas.onto(sheet, lasso, share) for sheet in self.sheets]

    def repainted(self, name: str, painting: Painting) -> dict[str, list[Sheet]]:
        """Make the stroke, and return each part's sheets. Those that it has not changed are the `stored`."""
        kind = self.stroke.kind
        if kind == FLATTEN:
            self.sheets = list(map(Terrace.within(self.lasso, self._look(land_only=True)).under, self.sheets))
        elif kind == ERASE:
            self._compose(self._erase(name), name)
        elif kind == PAINT:
            self._paint(painting)
        else:  # Plants on cards were composed too, so they go with the old picture.
            for index in (index for index, sheet in enumerate(self.sheets) if card_side(sheet)):
                self.sheets[index] = without_things(self.sheets[index], self.lasso, self.before, index)
            self._compose()
        result = {part: {sheet.name: sheet for sheet in own} for part, own in self.stored.items()}
        for part, sheet in zip(self.parts, self.sheets, strict=True):
            result[part][sheet.name] = sheet
        for part, own in result.items():
            if not any(quads_of(sheet.mask).any() for sheet in own.values()):
                raise MissError(f"Nothing would be left of {part}.", "Circle less, or remove its stop.")
        return {part: list(own.values()) for part, own in result.items()}

    def changed(self, after: dict[str, list[Sheet]]) -> set[str]:
        return {part for part, own in after.items() if list(map(id, own)) != list(map(id, self.stored[part]))}
