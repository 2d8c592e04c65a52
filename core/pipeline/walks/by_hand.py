"""Add to the poses that matching found what the user knows: where a photograph stood, and a length."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Final

import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry.projection import lengths
from ...route.frames import Frame, point_of
from ...route.poses import BY_EYE_HEIGHT, BY_LENGTH, YAW_STEP, Pose
from ...storage.changes.by_hand import End, Length, Placing, Ruler, read_by_hand, scale_note
from ...storage.world import World
from ...types import Array
from .evidence import Evidence

Poses = dict[int, Pose]
RULER_STOPS: Final = 8  # Some of these are left, whichever stops the user removes later.


def _site(poses: Poses, stop: int) -> Poses:
    return {other: pose for other, pose in poses.items() if pose.walk == poses[stop].walk}


def _distances(poses: Poses, stop: int) -> dict[int, float]:
    own, site = poses[stop].position, _site(poses, stop)
    return {k: float(lengths(np.subtract(pose.position, own))) for k, pose in site.items() if k != stop}


def ruler_of(poses: Poses, stop: int) -> Ruler:
    """Take the measure of a site as it is now. `poses` go by the ids of their stops."""
    nearest = sorted(_distances(poses, stop).items(), key=lambda item: item[1])[:RULER_STOPS]
    return Ruler(round(poses[stop].height, 4), tuple((k, round(metres, 4)) for k, metres in nearest))


def _growth(matched: Poses, stop: int, ruler: Ruler) -> float:
    """Return how much larger a site is now. More photographs may move its ground, so steps tell it best."""
    now = _distances(matched, stop)
    ratios = [now[other] / then for other, then in ruler.stops if other in now]
    return float(np.median(ratios or matched[stop].height / ruler.height))


def _centre(pose: Pose) -> float:
    """Return the degrees to the centre of the photograph itself, from which its levelled one's is rounded."""
    return pose.yaw + float(np.degrees(pose.tilt[2]))


def _joined(poses: Poses, placing: Placing, growth: float) -> Poses:
    """Its whole site comes with it. No tilt changes, so no picture does."""
    own, beside = (poses[stop] for stop in placing.stops)
    if own.walk == beside.walk:  # Matching has found it since, and knows better.
        return poses
    station = Frame(beside.position, _centre(beside)).apply(growth * np.array(placing.at))
    turn = round((_centre(beside) + placing.turn - _centre(own)) / YAW_STEP) * YAW_STEP
    new_from_old = Frame(point_of(station), turn) @ Frame(own.position).inverse()
    return poses | {
        stop: replace(
            pose,
            walk=beside.walk,
            scale=beside.scale,
            position=point_of(new_from_old.apply(np.array(pose.position))),
            yaw=(pose.yaw + turn + 180) % 360 - 180,
        )
        for stop, pose in _site(poses, placing.stop).items()
    }


def _point(poses: Poses, end: End, growth: float) -> Array:
    pose = poses[end.stop]
    return Frame(pose.position, pose.yaw).apply(Rotation.from_rotvec(pose.tilt).apply(end.at) * growth)


def applies(poses: Poses, length: Length) -> bool:
    """Tell whether both its ends lie in one site."""
    first, second = map(poses.get, length.stops)
    return bool(first and second and first.walk == second.walk)


def _scaled(poses: Poses, length: Length, growth: float) -> Poses:
    factor = length.metres / float(lengths(np.subtract(*(_point(poses, end, growth) for end in length.ends))))
    return {
        stop: replace(
            pose,
            position=point_of(factor * np.array(pose.position)),
            height=factor * pose.height,
            scale=BY_LENGTH,
        )
        for stop, pose in _site(poses, length.stops[0]).items()
    }


def _by_id(world: World, poses: Poses, more: Iterable[int]) -> Poses:
    """Each of the ids `more` that has no pose becomes a site by itself."""
    found = {world.spec.stop_id(index): pose for index, pose in poses.items()}
    first, origin = max((pose.walk for pose in poses.values()), default=-1) + 1, (0.0, 0.0, 0.0)
    lone = enumerate(sorted(set(more) - found.keys()), first)
    alone = Pose(0, origin, 0.0, origin, world.spec.eye_height, BY_EYE_HEIGHT)
    return found | {stop: replace(alone, walk=walk) for walk, stop in lone}


def poses_by_id(world: World) -> Poses:
    """Return one for every stop of a world as it stands."""
    return _by_id(world, {index: pose for index, pose in enumerate(world.poses) if pose}, world.stop_ids)


def amended(evidence: Evidence, poses: Poses) -> Poses:
    """Return the poses by stop. An entry waits while a stop of it is away. A site's last length counts."""
    world = evidence.job.world
    numbers = {stop_id: k for k, stop_id in enumerate(world.stop_ids) if world.spec.stops[k].panorama}
    entries = [entry for entry in read_by_hand(world) if numbers.keys() >= set(entry.stops)]
    placings = [entry for entry in entries if isinstance(entry, Placing)]
    matched = _by_id(world, poses, (stop for placing in placings for stop in placing.stops))
    found = dict(matched)
    for placing in placings:
        found = _joined(found, placing, _growth(matched, placing.beside, placing.ruler))
    known = [entry for entry in entries if isinstance(entry, Length) and applies(found, entry)]
    for length in {found[length.stops[0]].walk: length for length in known}.values():
        found |= _scaled(found, length, _growth(matched, length.stops[0], length.ruler))
    return {numbers[stop_id]: found[stop_id] for stop_id in sorted(found, key=numbers.__getitem__)}


def announce_scales(world: World) -> None:
    for first, *_ in (place.stops for place in world.graph.captured):
        is_known = (pose := world.poses[first]) and pose.scale == BY_LENGTH
        cure = "" if is_known else " One known length sets it: `sphericaldreamer scale`, or Set Scale."
        world.announce(scale_note(world, first) + cure)
