"""Find the features of each photograph and the matches of each pair when first asked, and store them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import combinations

import cv2
import numpy as np

from ...capture.matching.features import Features, find_features, find_unwarped
from ...capture.matching.ground_sweep import sweep_ground
from ...capture.matching.options import OPTIONS
from ...capture.matching.pairs import Apart, Pair, match_pair, match_unwarped, sure_matches
from ...capture.matching.relative_pose import PoseSolver
from ...capture.matching.retrieval import colour_shares, likeness
from ...capture.poses.level import upright_lines
from ...geometry import wrapped
from ...geometry.parallel import in_parallel
from ...inputs.photographs import read_panorama
from ...storage.atomic import replacing
from ...storage.images import oiio
from ...storage.packed import read_npz
from ...storage.steps import Part, file_hash, key_of
from ...storage.world import sphere_name
from ...types import Array
from ..job import Job

STAGE = "placing"
# The names in the stored files, in the order of the fields of `Features` and of `Pair`.
FEATURE_ARRAYS = "rays", "blur", "descriptors"
PAIR_ARRAYS = "turn", "heading", "features", "rays", "blur"


class Evidence:
    """A pair is matched in the order of its photographs' hashes, so the stops' order changes nothing."""

    def __init__(self, job: Job, solver: PoseSolver) -> None:
        self.job, self._solver = job, solver
        self._photograph = lru_cache(8)(self._read_photograph)
        self._content = cache(lambda name: file_hash(job.world.file(name)))

    def part(self, index: int) -> Part:
        return self.job.parts[sphere_name(index)]

    def key(self, *indices: int) -> str:
        """Hash the photographs as they are read now: the user may have retouched a copy."""
        stops = (self.job.spec.stops[index] for index in indices)
        return key_of([(self._content(s.file), s.projection, s.horizon, s.nadir_patch) for s in stops])

    def size(self, index: int) -> tuple[int, int]:
        picture = oiio.ImageBuf(str(self.job.world.file(self.job.spec.stops[index].file or ""))).spec()
        return picture.width, picture.height

    def _picture(self, index: int, widest: int) -> tuple[Array, Array, Array]:
        """Return it in grey, what it lacks, and it in colour."""
        stop = self.job.spec.stops[index]
        path = self.job.world.file(stop.file or "")
        width = int(np.clip(self.size(index)[0] // 4 * 4, OPTIONS.widths[0], widest))
        colour, missing = read_panorama(path, width, stop.projection, stop.nadir_patch, stop.horizon)
        return cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), missing, colour

    def glance(self, stops: Sequence[int]) -> bool:
        """Tell whether any two of a few have something in common. It is all that different places cost."""

        def is_hopeful(first: Features, second: Features) -> bool:
            # In large pictures, a close look finds much across a wide step that a glance only hints at.
            is_large = min(self.size(index)[0] for index in stops) > 2 * OPTIONS.glance_width
            if is_large and sure_matches(first, second) >= OPTIONS.glance_sure:
                return True
            return match_pair(first, second, self._solver) is not Apart.UNLIKE

        def make() -> Mapping:
            with self.job.stage(STAGE, sphere_name(stops[0])):
                small = in_parallel(
                    lambda k: find_features(*self._picture(k, OPTIONS.glance_width)[:2]), stops
                )
                return {"hopeful": any(is_hopeful(*two) for two in combinations(small, 2))}

        return bool(self._stored(stops[0], "glance", self.key(*stops), make)["hopeful"])

    def votes(self, stops: Sequence[int]) -> Array:
        """Return (N, N) how alike they are."""

        def make() -> Mapping:
            with self.job.stage(STAGE):
                return {"votes": likeness(map(self.features, stops)).astype(np.float32)}

        in_parallel(lambda index: len(self._photograph(index)), stops, self.job.at_once)
        return self._stored(stops[0], "votes", self.key(*stops), make)["votes"]

    def _stored(self, index: int, name: str, key: str, make: Callable[[], Mapping]) -> dict[str, Array]:
        part, file = self.part(index), f"matching/{name}.npz"
        if part.needs(name, key):
            arrays = make()
            with replacing(part.file(file)) as scratch:
                np.savez(scratch, **arrays)
            part.finish(name, key, {}, [file])
        return read_npz(part.file(file))

    def _read_photograph(self, index: int) -> dict[str, Array]:
        def make() -> Mapping:
            with self.job.stage(STAGE, sphere_name(index)):
                grey, missing, colour = self._picture(index, OPTIONS.widths[1])
                features = dict(zip(FEATURE_ARRAYS, find_features(grey, missing), strict=True))
                small = wrapped.resize(grey, min(OPTIONS.sweep_width, grey.shape[1]))
                lines = upright_lines(grey, missing)
                return features | {"lines": lines, "grey": small, "colours": colour_shares(colour)}

        return self._stored(index, "features", self.key(index), make)

    def features(self, index: int) -> Features:
        return Features(*map(self._photograph(index).__getitem__, FEATURE_ARRAYS))

    def lines(self, index: int) -> Array:
        return self._photograph(index)["lines"]

    def colours(self, index: int) -> Array:
        return self._photograph(index)["colours"]

    def _views(self, index: int) -> list[Features]:
        """Return its plain features, and those of each kind of unwarped view."""
        names = [[f"{kind}_{name}" for name in FEATURE_ARRAYS] for kind in ("floor", "walls")]

        def make() -> Mapping:
            with self.job.stage(STAGE, sphere_name(index)):
                kinds = zip(names, find_unwarped(*self._picture(index, OPTIONS.widths[1])[:2]), strict=True)
                return {name: array for kind in kinds for name, array in zip(*kind, strict=True)}

        stored = self._stored(index, "unwarped", self.key(index), make)
        return [self.features(index), *(Features(*map(stored.__getitem__, own)) for own in names)]

    def _matched(self, start: int, end: int) -> Pair | Apart:
        both = self.features(start), self.features(end)
        with self.job.stage(STAGE, sphere_name(end)):
            plain = match_pair(*both, self._solver)
            if isinstance(plain, Pair):
                is_settled = len(plain.sigma) >= OPTIONS.plenty
            else:
                is_settled = (
                    plain in (Apart.BLANK, Apart.SAME_SPOT, Apart.LOOK_ALIKE)
                    or sure_matches(*both) < OPTIONS.wide_sure
                )
        if is_settled:
            return plain
        views = self._views(start), self._views(end)
        with self.job.stage(STAGE, sphere_name(end)):
            wide = match_unwarped(*views, self._solver)
        return wide if isinstance(wide, Pair) or plain is Apart.UNLIKE else plain

    def pair(self, start: int, end: int) -> Pair | Apart:
        if self.key(start) > self.key(end):
            return found.reversed() if isinstance(found := self.pair(end, start), Pair) else found

        def make() -> Mapping:
            found = self._matched(start, end)
            return (
                {"apart": int(found)}
                if isinstance(found, Apart)
                else dict(zip(PAIR_ARRAYS, found, strict=True))
            )

        stored = self._stored(end, f"pair-{self.key(start)}", self.key(start, end), make)
        return Apart(int(stored["apart"])) if "apart" in stored else Pair(*(stored[n] for n in PAIR_ARRAYS))

    def ground(self, start: int, end: int, pair: Pair) -> Array:
        """Return (N, 2, 3) rays to the ground that no feature gave."""

        def make() -> Mapping:
            first, second = (self._photograph(index)["grey"] for index in (start, end))
            with self.job.stage(STAGE, sphere_name(end)):
                return {"rays": sweep_ground(first, second, pair)}

        return self._stored(end, f"ground-{self.key(start)}", self.key(start, end), make)["rays"]

    def forget_others(self) -> None:
        """Delete the matches with photographs that the world no longer has."""
        stops = [index for index, stop in enumerate(self.job.spec.stops) if stop.panorama]
        stored = [(k, path.stem) for k in stops for path in self.part(k).file("matching").glob("*-*.npz")]
        present = set(map(self.key, stops)) if stored else set()
        for index, step in stored:
            if step.partition("-")[2] not in present:
                self.part(index).drop(step)
