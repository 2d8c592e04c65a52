"""Find the sites among a world's photographs, in whatever order those are given."""

from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

import numpy as np

from ...capture.matching.options import OPTIONS
from ...capture.matching.pairs import Apart
from ...capture.matching.retrieval import groups_matched
from ...route.poses import Pose
from ...spec import WorldSpec
from ...storage.identities import file_digest
from .evidence import Evidence
from .solving import Ways, place_site

NEAR_MISSES = Apart.SAME_SPOT, Apart.ONE_THING, Apart.FEW


def pools_of(spec: WorldSpec) -> list[range]:
    """List the runs of stops that may show one place. A prompt ends one, as does an open link."""
    stops = spec.stops
    ends = [
        not (spec.may_capture(k) and stops[k].panorama and stops[k + 1].panorama)
        for k in range(len(stops) - 1)
    ]
    runs = (list(run) for _, run in groupby(range(len(stops)), np.cumsum([0, *ends]).__getitem__))
    return [range(run[0], run[-1] + 1) for run in runs]


def repeats_in(spec: WorldSpec) -> dict[int, int]:
    """Return for each later use of a photograph the stop that has it first."""
    first: dict[str, int] = {}
    uses = {k: first.setdefault(file_digest(stop), k) for k, stop in enumerate(spec.stops) if stop.panorama}
    return {index: earlier for index, earlier in uses.items() if earlier != index}


@dataclass
class Search:
    """What was found, by the numbers that the stops were given with."""

    evidence: Evidence
    poses: dict[int, Pose] = field(default_factory=dict)
    ways: Ways = field(default_factory=dict)
    failures: dict[frozenset[int], Apart] = field(default_factory=dict)
    seen: set[int] = field(default_factory=set)  # Those that had more than a glance.

    def run(self) -> "Search":
        spec = self.evidence.job.spec
        repeats = repeats_in(spec)
        for pool in (pool for pool in pools_of(spec) if len(pool) > 1):
            stops = sorted((index for index in pool if index not in repeats), key=self.evidence.key)
            is_asked = len(stops) > OPTIONS.glanced or "captured" in map(spec.layout_after, pool[:-1])
            if len(stops) > 1 and (is_asked or self.evidence.glance(stops)):
                self._place(stops)
        return self

    def _place(self, stops: list[int]) -> None:
        matched = []

        def match(*numbers: int) -> bool:
            one, other = (stops[number] for number in numbers)
            if isinstance(found := self.evidence.pair(one, other), Apart):
                self.failures[frozenset((one, other))] = found
                return False
            matched.append((one, other))
            return True

        self.seen.update(stops)
        for group in groups_matched(self.evidence.votes(stops), pairwise(np.argsort(stops).tolist()), match):
            if len(site := {stops[number] for number in group}) > 1:
                poses, ways = place_site(self.evidence, site, matched)
                self.poses |= {index: replace(pose, walk=min(site)) for index, pose in poses.items()}
                self.ways |= ways
                self.failures |= {
                    frozenset(two): Apart.SAME_SPOT for two in matched if two[0] in site and not poses
                }

    def likeliest(self, place: list[int], site: list[int]) -> tuple[int, int] | None:
        """Return one stop of each, if `place` seems to be a part of `site` that could not be placed.

        Some of their matches hold; or a lone photograph has the size and the colours of one of the site's.
        """
        own, others = self.seen.intersection(place), self.seen.intersection(site)
        tried = {(a, b): why for two, why in self.failures.items() for a in two & own for b in two & others}
        if near := sorted(two for two, why in tried.items() if why in NEAR_MISSES):
            return near[0]
        if len(place) > 1 or not own or Apart.LOOK_ALIKE in tried.values():
            return None
        size, colours = self.evidence.size(place[0]), self.evidence.colours(place[0])
        alike = [k for _, k in sorted(tried)]
        shares = {
            k: np.minimum(colours, self.evidence.colours(k)).sum()
            for k in alike
            if self.evidence.size(k) == size
        }
        best = max(shares, key=shares.__getitem__, default=None)
        return (place[0], best) if best is not None and shares[best] >= OPTIONS.same_colours else None
