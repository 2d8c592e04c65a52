"""The sheets of a stretch while they are refined, and their points in the renderer."""

from bisect import bisect_left
from functools import cached_property
from itertools import chain

import numpy as np

from ..geometry.parallel import in_parallel
from ..geometry.projection import focal_length
from ..geometry.resampling import Eyes, points_in, resample
from ..protocols import Renderer
from ..storage.objects.catalogue import moved_points
from ..storage.ply import mapped_points
from ..storage.sheets import require_sheets
from ..storage.skies import Skies
from ..storage.world import POINTS, cure_for
from ..types import Array, PointCloud, Sheet
from .consistview import FOV, SIDE_SHARE
from .filming import Film
from .shape.loosening import loosening
from .shape.sliding import Slide, Slider
from .stretch import Stretch
from .subdivision import subdivide

FINEST_VIEWS = 4096  # Pixels round a panorama.
MOST_POINTS = 1.28  # Times as many as were generated, which leaves a little for patches.
COARSENESSES = np.geomspace(1.2, 4, 15).tolist()  # To choose from.


class Stage:
    """An object that the user has changed is filmed where it was put, and its own sheet stays as it is."""

    def __init__(self, stretch: Stretch, places: Array, renderer: Renderer) -> None:
        """`places` are (E, 3), where cameras will be."""
        self._stretch, self._renderer, world = stretch, renderer, stretch.world
        self._width, self._sphere = min(world.spec.width, FINEST_VIEWS), stretch.parts[0]
        self.sheets = {part: require_sheets(world, part) for part in stretch.parts}
        self._generated = self.sheets[self._sphere]
        if slide := loosening(stretch):
            self.slide(slide)
        pixel = 1 / focal_length(round(SIDE_SHARE * self._width), FOV)
        for part, own in self.sheets.items():
            self.sheets[part] = in_parallel(lambda sheet: subdivide(sheet, places, pixel), own)
        self._eyes, self._aside, self._surroundings = self._affordable(places), {}, stretch.surroundings()
        for part, own in self.sheets.items():
            moves = {thing.sheet: thing.moves for thing in stretch.changed_objects(part)}
            self._aside[part] = [sheet for sheet in own if sheet.name in moves]
            self.sheets[part] = [sheet for sheet in own if sheet.name not in moves]
            self._surroundings += [
                moved_points(self._points(sheet), move)
                for sheet in self._aside[part]
                for move in moves[sheet.name]
            ]

    def _detail(self, sheet: Sheet) -> int:
        return min(self._stretch.world.spec.width, self._width * sheet.fineness)

    def _affordable(self, places: Array) -> Eyes | None:
        """The finest that keeps within `MOST_POINTS`."""
        world, line, sheets = self._stretch.world, self._stretch.line, list(chain(*self.sheets.values()))
        most = MOST_POINTS * sum(
            len(mapped_points(world.file(part, POINTS), cure_for(part))) for part in self.sheets
        )

        def fits(eyes: Eyes) -> bool:
            return (
                sum(in_parallel(lambda sheet: points_in(sheet, line, self._detail(sheet), eyes), sheets))
                <= most
            )

        choices = [Eyes(places, coarseness) for coarseness in COARSENESSES]
        return [*choices, None][bisect_left(choices, True, key=fits)]

    def _points(self, sheet: Sheet) -> PointCloud:
        return resample(sheet, self._stretch.line, self._detail(sheet), self._eyes)

    @cached_property
    def _slider(self) -> Slider:
        return Slider(self._stretch, self._generated)

    def slide(self, slide: Slide) -> None:
        self.sheets[self._sphere] = [self._slider.slid(sheet, slide) for sheet in self.sheets[self._sphere]]

    def show(self) -> None:
        own = (PointCloud.join(list(map(self._points, sheets))) for sheets in self.sheets.values())
        self._renderer.load(chain(self._surroundings, own))

    def film(self) -> Film:
        """Of what is shown."""
        world, stations = self._stretch.world, self._stretch.stations
        sky, sphere = Skies(world).at(stations.mean(axis=0)), self.sheets[self._sphere]
        return Film(self._renderer, sky, stations, sphere, self._width, world.layout == "tunnel")

    def result(self) -> dict[str, tuple[list[Sheet], list[PointCloud]]]:
        """Each part's sheets, and each sheet's points."""
        whole = {part: own + self._aside[part] for part, own in self.sheets.items()}
        return {part: (own, list(map(self._points, own))) for part, own in whole.items()}
