"""What is known of each photograph and of each pair of them, found when first asked for and then stored."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache

import cv2
import numpy as np

from ...capture.poses.features import Features, find_features
from ...capture.poses.ground import SWEEP_WIDTH, sweep_ground
from ...capture.poses.level import upright_lines
from ...capture.poses.motion import MotionFinder
from ...capture.poses.pairs import Apart, Pair, relate
from ...capture.poses.walk import WINDOW
from ...geometry import wrapped
from ...inputs.photographs import read_panorama
from ...storage.atomic import replacing
from ...storage.images import oiio
from ...storage.steps import Part, file_hash, key_of
from ...storage.world import sphere_name
from ...types import Array
from ..job import Job

STAGE = "placing"
WIDTHS = 512, 2048  # Pixels round a photograph as it is matched, at any quality. A small one is not enlarged.
GLANCE_WIDTH, GLANCE_LENIENCY = 640, 2.0


class Evidence:
    def __init__(self, job: Job, finder: MotionFinder) -> None:
        self.job, self._finder = job, finder
        self._glance = lru_cache(2)(lambda index: find_features(*self._grey(index, GLANCE_WIDTH)))
        self._content = cache(lambda name: file_hash(job.world.file(name)))

    def part(self, index: int) -> Part:
        return self.job.parts[sphere_name(index)]

    def key(self, *indices: int) -> str:
        """Of the photographs as they are read now: the user may have retouched a copy."""
        stops = (self.job.spec.stops[index] for index in indices)
        return key_of([(self._content(s.file), s.projection, s.horizon, s.nadir_patch) for s in stops])

    def _grey(self, index: int, widest: int) -> tuple[Array, Array]:
        stop = self.job.spec.stops[index]
        path = self.job.world.file(stop.file or "")
        width = int(np.clip(oiio.ImageBuf(str(path)).spec().width // 4 * 4, WIDTHS[0], widest))
        colour, missing = read_panorama(path, width, stop.projection, stop.nadir_patch, stop.horizon)
        return cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), missing

    def glance(self, link: int) -> Apart | None:
        """A small first look, which is all that photographs of different places cost."""

        def make() -> Mapping:
            with self.job.stage(STAGE, sphere_name(link + 1)):
                found = relate(self._glance(link), self._glance(link + 1), self._finder, GLANCE_LENIENCY)
            return {"apart": int(found)} if isinstance(found, Apart) else {}

        stored = self._stored(link + 1, "glance", self.key(link, link + 1), make)
        return Apart(int(stored["apart"])) if stored else None

    def _stored(self, index: int, name: str, key: str, make: Callable[[], Mapping]) -> dict[str, Array]:
        part, file = self.part(index), f"matching/{name}.npz"
        if part.needs(name, key):
            arrays = make()
            with replacing(part.file(file)) as scratch:
                np.savez(scratch, **arrays)
            part.finish(name, key, {}, [file])
        with np.load(part.file(file)) as stored:
            return dict(stored)

    def _photograph(self, index: int) -> dict[str, Array]:
        def make() -> Mapping:
            with self.job.stage(STAGE, sphere_name(index)):
                grey, missing = self._grey(index, WIDTHS[1])
                small = wrapped.resize(grey, min(SWEEP_WIDTH, grey.shape[1]))
                lines = upright_lines(grey, missing)
                return find_features(grey, missing)._asdict() | {"lines": lines, "grey": small}

        return self._stored(index, "features", self.key(index), make)

    def features(self, index: int) -> Features:
        return Features(*map(self._photograph(index).__getitem__, Features._fields))

    def lines(self, index: int) -> Array:
        return self._photograph(index)["lines"]

    def _pair(self, start: int, end: int) -> dict[str, Array]:
        def make() -> Mapping:
            both = self.features(start), self.features(end)
            with self.job.stage(STAGE, sphere_name(end)):
                pair = relate(*both, self._finder)
                if isinstance(pair, Apart):
                    return {"apart": int(pair)}
                if end - start > 1:
                    return pair._asdict() | {"ground": pair.rays[:0]}
                greys = self._photograph(start)["grey"], self._photograph(end)["grey"]
                return pair._asdict() | {"ground": sweep_ground(*greys, pair)}

        name = f"back-{end - start}" if end - start <= WINDOW else "loop"
        return self._stored(end, name, self.key(start, end), make)

    def pair(self, start: int, end: int) -> Pair | Apart:
        """The later photograph keeps it, and only one from beyond the window."""
        stored = self._pair(start, end)
        return Apart(int(stored["apart"])) if "apart" in stored else Pair(*(stored[n] for n in Pair._fields))

    def ground(self, start: int, end: int) -> Array:
        """Of a pair that matches: (N, 2, 3) rays to the ground that no feature gave."""
        return self._pair(start, end)["ground"]
