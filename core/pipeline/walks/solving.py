"""Place a run of photographs that match, and remember the result with each."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from ...capture.poses.pairs import Apart, Pair
from ...capture.poses.settling import settled
from ...capture.poses.walk import WINDOW, Walk, chained, loop_candidates, low_rays, solve_walk, thinned
from ...geometry.projection import lengths
from ...route.poses import Pose
from ...storage.atomic import write_json
from ...storage.identities import file_digest
from ...storage.pictures.distances import read_distances
from ...storage.steps import EDITABLE, Part, key_of
from .evidence import STAGE, Evidence

PLACE = "matching/pose.json"
SHORTEST_STEP = 0.25  # m. Users are told 0.3, and the scale may be a tenth out.

Verdicts = dict[int, Apart | None]  # By link. None: its two photographs match.


class _Place(NamedTuple):
    pose: Pose | None = None
    axes: str = ""  # The same for poses that were given in the same axes.
    eye_height: float = 0.0
    apart: Apart | None = None  # From the stop before.


def runs_in(evidence: Evidence, stops: range, verdicts: Verdicts) -> Iterator[range]:
    """Of two or more. A photograph unlike the last joins their run if it matches one a little earlier."""
    start = stops.start
    for end in range(stops.start + 1, stops.stop + 1):
        if end in stops and end - 1 in verdicts:
            weak = verdicts[end - 1] in (Apart.UNLIKE, Apart.ONE_THING, Apart.LOOK_ALIKE)
            earlier = range(end - 2, max(start, end - WINDOW) - 1, -1) if weak else ()
            if not verdicts[end - 1] or any(isinstance(evidence.pair(k, end), Pair) for k in earlier):
                continue
        if end - start > 1:
            yield range(start, end)
        start = end


def _distances(evidence: Evidence, run: range) -> dict[tuple[int, int], float]:
    world = evidence.job.world
    places = {file_digest(world.spec.stops[index]): index - run.start for index in run}
    return {
        (place, places[other]): metres
        for digest, place in places.items()
        for other, metres in read_distances(world, digest).items()
        if other in places
    }


def _solved(evidence: Evidence, run: range) -> Walk:
    pairs, low = {}, {}

    def add(start: int, end: int) -> None:
        if isinstance(pair := evidence.pair(run[start], run[end]), Pair):
            pairs[start, end] = thinned(pair)
            low[start, end] = np.concatenate([low_rays(pair), evidence.ground(run[start], run[end])])

    for end in range(len(run)):
        for start in range(max(end - WINDOW, 0), end):
            add(start, end)
    rough = chained(len(run), pairs)
    for ends in loop_candidates(rough.positions):
        add(*ends)
    lines, distances = [evidence.lines(index) for index in run], _distances(evidence, run)
    with evidence.job.stage(STAGE):
        return solve_walk(rough, pairs, low, lines, evidence.job.spec.eye_height, distances)


def _walks(evidence: Evidence, run: range, verdicts: Verdicts) -> Iterator[tuple[range, Walk]]:
    """Only a solved walk has steps in metres, and it parts where one of them is too short."""
    walk = _solved(evidence, run)
    short = np.flatnonzero(lengths(np.diff(walk.cameras.positions, axis=0)) < SHORTEST_STEP)
    if len(short) == 0:
        yield run, walk
        return
    verdicts.update({run[link]: Apart.SAME_SPOT for link in short})
    for piece in runs_in(evidence, run, verdicts):
        yield from _walks(evidence, piece, verdicts)


def _read(part: Part) -> _Place:
    if not part.as_made(PLACE):
        return _Place()
    data: dict[str, Any] = json.loads(part.file(PLACE).read_bytes())
    pose = Pose.from_json(data["pose"]) if data["pose"] else None
    return _Place(pose, data["axes"], data["eye_height"], Apart(data["apart"]) if data["apart"] else None)


def _places(evidence: Evidence, run: range, verdicts: Verdicts, key: str) -> dict[int, _Place]:
    eye_height, places = evidence.job.spec.eye_height, {}
    for stops, walk in _walks(evidence, run, verdicts):
        before = [_read(evidence.part(index)) for index in stops]
        kinds = Counter((old.axes, old.eye_height) for old in before if old.pose)
        axes, old_height = kinds.most_common(1)[0][0] if kinds else (key_of(key, stops.start), eye_height)
        old = {k: place.pose for k, place in enumerate(before) if place.pose and place.axes == axes}
        painted = [k for k in old if any(map(evidence.part(stops[k]).edited, EDITABLE))]
        for index, pose in zip(stops, settled(walk, old, old_height != eye_height, painted), strict=True):
            places[index] = _Place(
                pose, axes, eye_height, verdicts.get(index - 1) if index == stops[0] else None
            )
    return {index: places.get(index, _Place(apart=verdicts.get(index - 1))) for index in run}


def place_run(evidence: Evidence, run: range, verdicts: Verdicts) -> dict[int, Pose]:
    """The poses of those that can be placed. The `verdicts` of its links become final."""
    key = key_of(evidence.key(*run), evidence.job.spec.eye_height, sorted(_distances(evidence, run).items()))
    if not all(evidence.part(index).holds("pose", key) for index in run):
        for index, place in _places(evidence, run, verdicts, key).items():
            part = evidence.part(index)
            write_json(part.file(PLACE), place._asdict() | {"pose": place.pose and asdict(place.pose)})
            part.finish("pose", key, {}, [PLACE])
    places = {index: _read(evidence.part(index)) for index in run}
    verdicts.update({index - 1: places[index].apart for index in run[1:]})
    return {index: place.pose for index, place in places.items() if place.pose}
