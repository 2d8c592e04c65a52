"""Store what each placed photograph shows of the things that travelled with the camera."""

from functools import cache, lru_cache
from itertools import compress

import numpy as np
from scipy.spatial.transform import Rotation

from ...capture.carried.evidence import Shot, witnesses_of
from ...capture.carried.options import OPTIONS
from ...capture.carried.outline import find_carried
from ...capture.poses.anchoring import place_from_camera
from ...capture.poses.tilting import tilted
from ...geometry import wrapped
from ...geometry.parallel import in_parallel
from ...inputs.photo_sphere import found_turn
from ...inputs.photographs import level_panorama, open_panorama
from ...storage.images import read_mask
from ...storage.steps import file_hash, key_of
from ...storage.world import sphere_name
from ..job import Job

CARRIED = "matching/carried.png"


class _Search:
    """Each stop asks a few others, so a new photograph concerns only the stops near it."""

    def __init__(self, job: Job) -> None:
        self._job, self._poses = job, {index: pose for index, pose in enumerate(job.world.poses) if pose}
        self._shot = lru_cache(16 * OPTIONS.witnesses)(self._read_shot)
        self._content = cache(lambda name: file_hash(job.world.file(name)))

    def _read_shot(self, index: int) -> tuple[Shot, Rotation]:
        """Also return the turn by which the picture is levelled when it is read. Here that is undone."""
        stop, pose = self._job.spec.stops[index], self._poses[index]
        path = self._job.world.file(stop.file or "")
        picture, crop, tilt = open_panorama(path, stop.projection, stop.horizon)
        read = level_panorama(path, picture, crop, tilt, 2 * OPTIONS.width, stop.projection, stop.nadir_patch)
        turn = Rotation.from_matrix(found_turn(picture, stop.projection))
        colour, missing = (wrapped.resize(tilted(each, turn.inv()), OPTIONS.width) for each in read)
        axes = place_from_camera(pose) @ turn.as_matrix()
        return Shot(colour, missing, axes, np.array(pose.position), pose.height), turn

    def _key(self, index: int, other: int) -> list:
        """Name another photograph, and how it stands to this one."""
        stop, own, pose = self._job.spec.stops[other], self._poses[index], self._poses[other]
        step = np.subtract(pose.position, own.position) @ place_from_camera(own)
        place = (step.round(4) + 0.0).tolist(), (pose.yaw - own.yaw) % 360, pose.tilt, round(pose.height, 4)
        return [self._content(stop.file), stop.projection, stop.horizon, stop.nadir_patch, place]

    def finds(self, index: int) -> bool:
        """Store the mask, in the axes of the photograph as it is read, and tell whether it holds anything."""
        job, own = self._job, self._poses[index]
        part, site = job.parts[sphere_name(index)], [k for k, p in self._poses.items() if p.walk == own.walk]
        positions = np.array([self._poses[k].position for k in site])
        others = [site[k] for k in witnesses_of(positions, site.index(index), own.height)]
        if job.spec.stops[index].keep_rig or not others:
            part.drop("carried")
            return False
        key = key_of(self._key(index, index), sorted(key_of(self._key(index, k)) for k in others))
        if part.needs("carried", key):
            with job.stage("placing", part.name):
                shot, turn = self._shot(index)
                found = find_carried(shot, [self._shot(k)[0] for k in others])
                part.finish_with("carried", key, CARRIED, tilted(found, turn))
        return bool(read_mask(part.file(CARRIED)).any())


def store_carried(job: Job) -> set[int]:
    """Return the stops that carried something."""
    search = _Search(job)
    placed = [index for index, pose in enumerate(job.world.poses) if pose]
    return set(compress(placed, in_parallel(search.finds, placed, job.at_once)))
