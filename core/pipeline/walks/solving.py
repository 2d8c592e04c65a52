"""Place a run of photographs that match, and remember the result with each."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from ...capture.matching.pairs import Apart, Pair
from ...capture.poses.anchoring import anchored_poses
from ...capture.poses.mapping import Reconstruction, chained, loop_candidates, low_rays, reconstruct, thinned
from ...capture.poses.options import OPTIONS
from ...geometry.projection import lengths
from ...route.poses import Pose
from ...storage.atomic import write_json
from ...storage.identities import file_digest
from ...storage.pictures.distances import read_distances
from ...storage.steps import EDITABLE, Part, key_of
from .evidence import STAGE, Evidence

POSE = "matching/pose.json"

Verdicts = dict[int, Apart | None]  # By link. None: its two photographs match.


class _Record(NamedTuple):
    pose: Pose | None = None
    axes: str = ""  # The same for poses that were given in the same frame.
    eye_height: float = 0.0
    apart: Apart | None = None  # From the stop before.


def runs_in(evidence: Evidence, stops: range, verdicts: Verdicts) -> Iterator[range]:
    """Yield runs of two or more. A photograph unlike the last stays if it matches one a little earlier."""
    start = stops.start
    for end in range(stops.start + 1, stops.stop + 1):
        if end in stops and end - 1 in verdicts:
            weak = verdicts[end - 1] in (Apart.UNLIKE, Apart.ONE_THING, Apart.LOOK_ALIKE)
            earlier = range(end - 2, max(start, end - OPTIONS.overlap) - 1, -1) if weak else ()
            if not verdicts[end - 1] or any(isinstance(evidence.pair(k, end), Pair) for k in earlier):
                continue
        if end - start > 1:
            yield range(start, end)
        start = end


def _distances(evidence: Evidence, run: range) -> dict[tuple[int, int], float]:
    world = evidence.job.world
    numbers = {file_digest(world.spec.stops[index]): index - run.start for index in run}
    return {
        (number, numbers[other]): metres
        for digest, number in numbers.items()
        for other, metres in read_distances(world, digest).items()
        if other in numbers
    }


def _solved(evidence: Evidence, run: range) -> Reconstruction:
    pairs, low = {}, {}

    def add(start: int, end: int) -> None:
        if isinstance(pair := evidence.pair(run[start], run[end]), Pair):
            pairs[start, end] = thinned(pair)
            low[start, end] = np.concatenate([low_rays(pair), evidence.ground(run[start], run[end])])

    for end in range(len(run)):
        for start in range(max(end - OPTIONS.overlap, 0), end):
            add(start, end)
    rough = chained(len(run), pairs)
    for ends in loop_candidates(rough.positions):
        add(*ends)
    lines, distances = [evidence.lines(index) for index in run], _distances(evidence, run)
    with evidence.job.stage(STAGE):
        return reconstruct(rough, pairs, low, lines, evidence.job.spec.eye_height, distances)


def _pieces(evidence: Evidence, run: range, verdicts: Verdicts) -> Iterator[tuple[range, Reconstruction]]:
    """Only a reconstruction has baselines in metres, and it parts where one of them is too short."""
    found = _solved(evidence, run)
    short = np.flatnonzero(lengths(np.diff(found.cameras.positions, axis=0)) < OPTIONS.min_baseline)
    if len(short) == 0:
        yield run, found
        return
    verdicts.update({run[link]: Apart.SAME_SPOT for link in short})
    for piece in runs_in(evidence, run, verdicts):
        yield from _pieces(evidence, piece, verdicts)


def _read(part: Part) -> _Record:
    if not part.as_made(POSE):
        return _Record()
    data: dict[str, Any] = json.loads(part.file(POSE).read_bytes())
    pose = Pose.from_json(data["pose"]) if data["pose"] else None
    return _Record(pose, data["axes"], data["eye_height"], Apart(data["apart"]) if data["apart"] else None)


def _records(evidence: Evidence, run: range, verdicts: Verdicts, key: str) -> dict[int, _Record]:
    eye_height, records = evidence.job.spec.eye_height, {}
    for stops, found in _pieces(evidence, run, verdicts):
        before = [_read(evidence.part(index)) for index in stops]
        kinds = Counter((old.axes, old.eye_height) for old in before if old.pose)
        axes, old_height = kinds.most_common(1)[0][0] if kinds else (key_of(key, stops.start), eye_height)
        old = {k: record.pose for k, record in enumerate(before) if record.pose and record.axes == axes}
        painted = [k for k in old if any(map(evidence.part(stops[k]).edited, EDITABLE))]
        for index, pose in enumerate(anchored_poses(found, old, old_height != eye_height, painted), stops[0]):
            apart = verdicts.get(index - 1) if index == stops[0] else None
            records[index] = _Record(pose, axes, eye_height, apart)
    return {index: records.get(index, _Record(apart=verdicts.get(index - 1))) for index in run}


def place_run(evidence: Evidence, run: range, verdicts: Verdicts) -> dict[int, Pose]:
    """Return the poses of those that can be placed. The `verdicts` of its links become final."""
    key = key_of(evidence.key(*run), evidence.job.spec.eye_height, sorted(_distances(evidence, run).items()))
    if not all(evidence.part(index).holds("pose", key) for index in run):
        for index, record in _records(evidence, run, verdicts, key).items():
            part = evidence.part(index)
            write_json(part.file(POSE), record._asdict() | {"pose": record.pose and asdict(record.pose)})
            part.finish("pose", key, {}, [POSE])
    records = {index: _read(evidence.part(index)) for index in run}
    verdicts.update({index - 1: records[index].apart for index in run[1:]})
    return {index: record.pose for index, record in records.items() if record.pose}
