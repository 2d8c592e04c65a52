"""Place the photographs of one site, and remember the result with each."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from ...capture.matching.pairs import Pair
from ...capture.poses.anchoring import anchored_poses
from ...capture.poses.mapping import (
    Reconstruction,
    chained,
    low_rays,
    nearby_pairs,
    reconstruct,
    strength,
    strongest_tree,
    thinned,
)
from ...capture.poses.options import OPTIONS
from ...capture.poses.touring import room_for_a_wall
from ...route.poses import Pose
from ...storage.atomic import write_json
from ...storage.identities import file_digest
from ...storage.pictures.distances import read_distances
from ...storage.steps import EDITABLE, Part, key_of
from .evidence import STAGE, Evidence

POSE = "matching/pose.json"

Ways = dict[tuple[int, int], float]  # The room for a wall between two stops whose matches hold.


class _Record(NamedTuple):
    pose: Pose | None = None
    axes: str = ""  # The same for poses that were given in the same frame.
    eye_height: float = 0.0
    ways: Sequence[tuple[int, float]] = ()  # To others, by their places in the order of the hashes.


def _distances(evidence: Evidence, site: Sequence[int]) -> dict[tuple[int, int], float]:
    world = evidence.job.world
    numbers = {file_digest(world.spec.stops[index]): number for number, index in enumerate(site)}
    return {
        (number, numbers[other]): metres
        for digest, number in numbers.items()
        for other, metres in read_distances(world, digest).items()
        if other in numbers
    }


def _solved(
    evidence: Evidence, site: Sequence[int], found: list[tuple[int, int]]
) -> tuple[Reconstruction, Ways]:
    pairs, low, strengths, ways = {}, {}, {}, {}

    def add(wanted: list[tuple[int, int]]) -> list[tuple[int, int]]:
        for ends in wanted:
            if ends not in pairs and isinstance(pair := evidence.pair(*(site[k] for k in ends)), Pair):
                pairs[ends], low[ends] = thinned(pair), low_rays(pair)
                strengths[ends], ways[ends] = strength(pair), room_for_a_wall(pair)
        return strongest_tree(len(site), strengths)

    tree = add(nearby_pairs(chained(add(found), pairs, low).positions))
    for start, end in map(sorted, tree):
        swept = evidence.ground(site[start], site[end], pairs[start, end])
        low[start, end] = np.concatenate([low[start, end], swept])
    lines, distances = [evidence.lines(index) for index in site], _distances(evidence, site)
    with evidence.job.stage(STAGE):
        solved = reconstruct(tree, pairs, low, lines, evidence.job.spec.eye_height, distances)
    return solved, {ends: ways[ends] for ends in solved.pairs}


def _read(part: Part) -> _Record:
    if not part.as_made(POSE):
        return _Record()
    data: dict[str, Any] = json.loads(part.file(POSE).read_bytes())
    pose = Pose.from_json(data["pose"]) if data["pose"] else None
    return _Record(pose, data["axes"], data["eye_height"], data.get("ways", ()))


def _records(
    evidence: Evidence, site: Sequence[int], found: list[tuple[int, int]], key: str
) -> list[_Record]:
    (solved, ways), eye_height = _solved(evidence, site, found), evidence.job.spec.eye_height
    positions = solved.cameras.positions
    if np.linalg.norm(np.ptp(positions, axis=0)) < OPTIONS.min_extent:
        return [_Record()] * len(site)
    solved = solved._replace(
        cameras=solved.cameras._replace(positions=positions - positions[np.argmin(site)])
    )
    before = [_read(evidence.part(index)) for index in site]
    kinds = Counter((old.axes, old.eye_height) for old in before if old.pose)
    axes, old_height = kinds.most_common(1)[0][0] if kinds else (key, eye_height)
    old = {k: record.pose for k, record in enumerate(before) if record.pose and record.axes == axes}
    painted = [k for k in old if any(map(evidence.part(site[k]).edited, EDITABLE))]
    own: list[list[tuple[int, float]]] = [[] for _ in site]
    for (start, end), room in ways.items():
        own[end].append((start, room))
    poses = anchored_poses(solved, old, old_height != eye_height, painted)
    return [_Record(pose, axes, eye_height, each) for pose, each in zip(poses, own, strict=True)]


def place_site(
    evidence: Evidence, stops: Collection[int], matched: Collection[tuple[int, int]]
) -> tuple[dict[int, Pose], Ways]:
    """Place `stops` that `matched` pairs connect. There are no poses if all were taken from one spot."""
    site = sorted(stops, key=evidence.key)
    numbers = {index: number for number, index in enumerate(site)}
    found = sorted((numbers[one], numbers[other]) for one, other in matched if one in numbers)
    key = key_of(
        evidence.key(*site), evidence.job.spec.eye_height, sorted(_distances(evidence, site).items())
    )
    parts = list(map(evidence.part, site))
    if not all(part.holds("pose", key) for part in parts):
        for part, record in zip(parts, _records(evidence, site, found, key), strict=True):
            write_json(part.file(POSE), record._asdict() | {"pose": record.pose and asdict(record.pose)})
            part.finish("pose", key, {}, [POSE])
    records = dict(zip(site, map(_read, parts), strict=True))
    ways = {(site[start], end): room for end, record in records.items() for start, room in record.ways}
    return {index: record.pose for index, record in records.items() if record.pose}, ways
