"""The sheets of a stretch while they are refined, and their points in the renderer."""

from bisect import bisect_left
from itertools import chain

import numpy as np

from ..geometry.parallel import in_parallel
from ..geometry.projection import focal_length
from ..geometry.resampling import Eyes, points_in, resample
from ..protocols import Renderer
from ..storage.objects.catalogue import moved_points
from ..storage.sheets import require_sheets
from ..storage.skies import Skies
from ..types import Array, PointCloud, Sheet
from .filming import Film
from .loosening import loosened
from .options import OPTIONS
from .stretch import Stretch
from .subdivision import subdivide


class WorkingCopy:
    """An object that the user has changed is filmed where it was put, and its own sheet stays as it is."""

    def __init__(self, stretch: Stretch, eyes: Array, renderer: Renderer) -> None:
        """Cameras will be at the (E, 3) `eyes`."""
        self._stretch, self._renderer, world = stretch, renderer, stretch.world
        self._width = min(world.spec.width, OPTIONS.finest_views)
        self.sheets = {part: require_sheets(world, part) for part in stretch.parts}
        self.sheets[stretch.sphere] = loosened(stretch, self.sheets[stretch.sphere])
        pixel = 1 / focal_length(round(OPTIONS.side_share * self._width), OPTIONS.fov)
        for part, own in self.sheets.items():
            self.sheets[part] = in_parallel(lambda sheet: subdivide(sheet, eyes, pixel), own)
        self._eyes, self._aside, self._surroundings = self._affordable(eyes), {}, stretch.surroundings()
        for part, own in self.sheets.items():
            moves = {thing.sheet: thing.moves for thing in stretch.changed_objects(part)}
            self._aside[part] = [sheet for sheet in own if sheet.name in moves]
            self.sheets[part] = [sheet for sheet in own if sheet.name not in moves]
            for sheet in self._aside[part]:
                self._surroundings += [moved_points(self._points(sheet), move) for move in moves[sheet.name]]

    def _detail(self, sheet: Sheet) -> int:
        return min(self._stretch.world.spec.width, self._width * sheet.fineness)

    def _affordable(self, positions: Array) -> Eyes | None:
        """Choose the finest spacing of points near the cameras that keeps within `most_points`."""
        world, line, sheets = self._stretch.world, self._stretch.line, list(chain(*self.sheets.values()))
        generated = sum(map(world.point_count, self.sheets))

        def fits(eyes: Eyes) -> bool:
            counts = in_parallel(lambda sheet: points_in(sheet, line, self._detail(sheet), eyes), sheets)
            return sum(counts) <= OPTIONS.most_points * generated

        choices = [Eyes(positions, coarseness) for coarseness in np.geomspace(*OPTIONS.coarsenesses).tolist()]
        return [*choices, None][bisect_left(choices, True, key=fits)]

    def _points(self, sheet: Sheet) -> PointCloud:
        return resample(sheet, self._stretch.line, self._detail(sheet), self._eyes)

    def show(self) -> None:
        own = (PointCloud.join(list(map(self._points, sheets))) for sheets in self.sheets.values())
        self._renderer.load(chain(self._surroundings, own))

    def film(self) -> Film:
        """Start a film of what `show` has loaded."""
        world, stations = self._stretch.world, self._stretch.stations
        sky, sphere = Skies(world).at(stations.mean(axis=0)), self.sheets[self._stretch.sphere]
        return Film(self._renderer, sky, stations, sphere, self._width, world.layout == "tunnel")

    def result(self) -> dict[str, tuple[list[Sheet], list[PointCloud]]]:
        """Return each part's sheets, and each sheet's points."""
        whole = {part: own + self._aside[part] for part, own in self.sheets.items()}
        return {part: (own, list(map(self._points, own))) for part, own in whole.items()}
