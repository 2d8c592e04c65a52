"""The sheets of a stretch while they are refined, and their points in the renderer."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from ..geometry.resampling import Eyes, resample
from ..geometry.tiles import quads_of
from ..protocols import Renderer
from ..storage.objects.catalogue import moved_points
from ..storage.sheets import require_sheets
from ..storage.skies import Skies
from ..types import PointCloud, Sheet
from .filming import Film
from .options import OPTIONS
from .stretch import Stretch


class WorkingCopy:
    """An object that the user has changed is filmed where it was put, and its own sheet stays as it is."""

    def __init__(self, stretch: Stretch, renderer: Renderer) -> None:
        self._stretch, self._renderer = stretch, renderer
        self.eyes = np.array([pose.position for pose in stretch.all_poses], np.float32)
        self._width = min(stretch.world.spec.width, OPTIONS.finest_views)
        self.sheets = {part: require_sheets(stretch.world, part) for part in stretch.parts}
        self._clouds: dict[int, tuple[Sheet, PointCloud]] = {}

    def _points(self, sheet: Sheet) -> PointCloud:
        if id(sheet) not in self._clouds:
            stretch, spec = self._stretch, self._stretch.world.spec
            detail, eyes = (
                min(spec.width, spec.geometry_width * sheet.fineness),
                Eyes(self.eyes, OPTIONS.coarseness),
            )
            self._clouds[id(sheet)] = (
                sheet,
                resample(sheet, stretch.line, detail, eyes, stretch.roaming.seen_from),
            )
        return self._clouds[id(sheet)][1]

    def result(self) -> dict[str, tuple[list[Sheet], list[PointCloud]]]:
        """Return each part's sheets, and each sheet's points."""
        kept = {
            part: [each for each in own if quads_of(each.mask).any()] for part, own in self.sheets.items()
        }
        used = set(map(id, chain(*kept.values())))
        self._clouds = {key: pair for key, pair in self._clouds.items() if key in used}
        return {part: (own, list(map(self._points, own))) for part, own in kept.items()}

    def _placed(self) -> Iterator[PointCloud]:
        for part, (sheets, clouds) in self.result().items():
            moves = {thing.sheet: thing.moves for thing in self._stretch.sights.changed_objects(part)}
            yield PointCloud.join([c for s, c in zip(sheets, clouds, strict=True) if s.name not in moves])
            for sheet in (sheet for sheet in sheets if sheet.name in moves):
                yield from (moved_points(self._points(sheet), move) for move in moves[sheet.name])

    def show(self) -> None:
        self._renderer.load(chain(self._stretch.surroundings(), self._placed()))

    def film(self) -> Film:
        """Start a film of what `show` has loaded."""
        world, stations = self._stretch.world, self._stretch.stations
        sky = Skies(world).at(stations.mean(axis=0))
        return Film(self._renderer, sky, stations, self._width, world.layout == "tunnel")
