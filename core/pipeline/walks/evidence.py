"""Find the features of each photograph and the matches of each pair when first asked, and store them."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache

import cv2
import numpy as np

from ...capture.matching.features import Features, find_features
from ...capture.matching.ground_sweep import sweep_ground
from ...capture.matching.options import OPTIONS
from ...capture.matching.pairs import Apart, Pair, match_pair
from ...capture.matching.relative_pose import PoseSolver
from ...capture.poses.level import upright_lines
from ...capture.poses.options import OPTIONS as POSE_OPTIONS
from ...geometry import wrapped
from ...inputs.photographs import read_panorama
from ...storage.atomic import replacing
from ...storage.images import oiio
from ...storage.steps import Part, file_hash, key_of
from ...storage.world import sphere_name
from ...types import Array
from ..job import Job

STAGE = "placing"
# The names in the stored files, in the order of the fields of `Features` and of `Pair`.
FEATURE_ARRAYS = "rays", "blur", "descriptors"
PAIR_ARRAYS = "turn", "heading", "features", "rays", "blur"


class Evidence:
    def __init__(self, job: Job, solver: PoseSolver) -> None:
        self.job, self._solver = job, solver
        self._glance = lru_cache(2)(lambda index: find_features(*self._grey(index, OPTIONS.glance_width)))
        self._content = cache(lambda name: file_hash(job.world.file(name)))

    def part(self, index: int) -> Part:
        return self.job.parts[sphere_name(index)]

    def key(self, *indices: int) -> str:
        """Hash the photographs as they are read now: the user may have retouched a copy."""
        stops = (self.job.spec.stops[index] for index in indices)
        return key_of([(self._content(s.file), s.projection, s.horizon, s.nadir_patch) for s in stops])

    def _grey(self, index: int, widest: int) -> tuple[Array, Array]:
        stop = self.job.spec.stops[index]
        path = self.job.world.file(stop.file or "")
        width = int(np.clip(oiio.ImageBuf(str(path)).spec().width // 4 * 4, OPTIONS.widths[0], widest))
        colour, missing = read_panorama(path, width, stop.projection, stop.nadir_patch, stop.horizon)
        return cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), missing

    def glance(self, link: int) -> Apart | None:
        """Take a small first look, which is all that photographs of different places cost."""

        def make() -> Mapping:
            with self.job.stage(STAGE, sphere_name(link + 1)):
                found = match_pair(self._glance(link), self._glance(link + 1), self._solver, glance=True)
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
                grey, missing = self._grey(index, OPTIONS.widths[1])
                features = dict(zip(FEATURE_ARRAYS, find_features(grey, missing), strict=True))
                small = wrapped.resize(grey, min(OPTIONS.sweep_width, grey.shape[1]))
                return features | {"lines": upright_lines(grey, missing), "grey": small}

        return self._stored(index, "features", self.key(index), make)

    def features(self, index: int) -> Features:
        return Features(*map(self._photograph(index).__getitem__, FEATURE_ARRAYS))

    def lines(self, index: int) -> Array:
        return self._photograph(index)["lines"]

    def _pair(self, start: int, end: int) -> dict[str, Array]:
        def make() -> Mapping:
            both = self.features(start), self.features(end)
            with self.job.stage(STAGE, sphere_name(end)):
                pair = match_pair(*both, self._solver)
                if isinstance(pair, Apart):
                    return {"apart": int(pair)}
                first, second = (self._photograph(index)["grey"] for index in (start, end))
                ground = sweep_ground(first, second, pair) if end - start == 1 else pair.rays[:0]
                return dict(zip(PAIR_ARRAYS, pair, strict=True), ground=ground)

        name = f"back-{end - start}" if end - start <= POSE_OPTIONS.overlap else "loop"
        return self._stored(end, name, self.key(start, end), make)

    def pair(self, start: int, end: int) -> Pair | Apart:
        """The later photograph keeps it, and only one from beyond the overlap."""
        stored = self._pair(start, end)
        return Apart(int(stored["apart"])) if "apart" in stored else Pair(*(stored[n] for n in PAIR_ARRAYS))

    def ground(self, start: int, end: int) -> Array:
        """Return (N, 2, 3) rays to the ground that no feature gave, for a pair that matches."""
        return self._pair(start, end)["ground"]
