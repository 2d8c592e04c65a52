"""Give each sphere its `panorama.png`: a cleaned photograph, or a painting from a prompt or a picture."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Final

import numpy as np
from scipy.spatial.transform import Rotation

from ..capture.poses.tilting import tilted
from ..geometry import wrapped
from ..geometry.projection import rotation
from ..inputs.photo_sphere import found_turn
from ..inputs.photographs import level_panorama, open_panorama, place_photograph, read_panorama
from ..panorama import rough
from ..panorama.cleaning.repainting import fill_missing
from ..panorama.cleaning.rig import find_rig, shows_nadir, view_down
from ..spec import Point, Stop
from ..storage.identities import painting_key
from ..storage.images import read_colour, read_mask
from ..storage.pictures.ledger import Ledger
from ..storage.ply import write_points
from ..storage.steps import PAINTED, Part, key_of
from ..storage.world import PANORAMA, POINTS, REMOVED, ROUGH, sphere_name
from ..types import Array
from .job import Job
from .walks.carried import CARRIED, store_carried

CANVAS_WIDTH: Final = 2048  # A painter takes a photograph on a panorama of this width.
SLIGHT_TILT: Final = math.radians(0.3)  # Under a pixel of a draft, so paint on the picture still fits.


def _paint(job: Job, stop: Stop, seed: int) -> Array:
    given = (
        place_photograph(job.world.file(stop.image), CANVAS_WIDTH, stop.image_fov, stop.horizon)
        if stop.image
        else ()
    )
    return job.network(lambda: job.models.painter.paint(stop.prompt, seed, *given))


def _rig(job: Job, colour: Array, missing: Array, levelling: Array) -> Array:
    """Straight below; and in a picture that was levelled also below the camera, where its pole is."""

    def below(colour: Array, missing: Array) -> Array:
        if not shows_nadir(missing):
            return np.zeros_like(missing)
        return find_rig(
            job.network(lambda: job.models.sky.rig_likelihood(view_down(colour))), missing.shape[1]
        )

    rig, turn = below(colour, missing), Rotation.from_matrix(levelling)
    if turn.magnitude() > SLIGHT_TILT:
        rig |= tilted(below(*(tilted(picture, turn.inv()) for picture in (colour, missing))), turn)
    return rig


def without_rig(
    job: Job, stop: Stop, path: Path, width: int, carried: Path | None = None
) -> tuple[Array, Array]:
    """A stop's panorama from a file, and where its rig, what it `carried` or what it lacks was filled."""
    picture, crop, tilt = open_panorama(path, stop.projection, stop.horizon)
    colour, removed = level_panorama(path, picture, crop, tilt, width, stop.projection, stop.nadir_patch)
    if not stop.keep_rig:
        removed |= _rig(job, colour, removed, found_turn(picture, stop.projection))
    if carried:
        removed |= wrapped.resize(read_mask(carried), colour.shape[1])
    return fill_missing(colour, removed), removed


def _cleaned(job: Job, stop: Stop, carried: Path | None = None) -> dict[str, Array]:
    name = str(stop.panorama)
    colour, removed = without_rig(job, stop, job.world.file(name), job.spec.width, carried)
    return {PANORAMA: colour, REMOVED: removed | Ledger(job.world).painted_out(name, colour.shape[1])}


def _levelled(job: Job, stop: Stop, tilt: Point, carried: Path | None) -> dict[str, Array]:
    """The rig is found first, while it is still straight below."""
    turn = Rotation.from_rotvec(tilt)
    return {name: tilted(picture, turn) for name, picture in _cleaned(job, stop, carried).items()}


def _as_painted(job: Job, part: Part) -> dict[str, Array]:
    return {PANORAMA: wrapped.resize(read_colour(part.file(PAINTED)), job.spec.width)}


def show_rough(job: Job) -> None:
    """Of the first stop, in a world that has no points yet."""
    world, stop, part = job.world, job.spec.stops[0], job.parts[sphere_name(0)]
    if any(other.file(POINTS).is_file() for other in job.parts.values()):
        return
    if stop.panorama:
        colour, _ = read_panorama(world.file(stop.panorama), rough.WIDTH, stop.projection, 0, stop.horizon)
    else:
        colour = read_colour(part.file(PAINTED))
    cloud, turn = (
        rough.rough_sphere(colour, job.spec.eye_height),
        world.graph.forward(0) + (stop.heading or 0),
    )
    positions = cloud.positions @ rotation(turn).T + world.stations[0].astype(np.float32)
    write_points(world.file(ROUGH), replace(cloud, positions=positions))
    job.reporter.emit("rough")


def make_panoramas(job: Job, show_first: bool) -> None:
    spheres = [(stop, job.parts[sphere_name(index)]) for index, stop in enumerate(job.spec.stops)]
    to_paint, ledger, carriers = {}, Ledger(job.world), store_carried(job)
    for stop, part in spheres:
        if not stop.panorama:
            revision = ledger.revision(stop.image) if stop.image else []
            key = painting_key(part.origin, job.models.identity("panorama"), *revision)
            if part.needs_costly("painting", key, [PAINTED]):
                to_paint[part.name] = key
            else:
                job.skip("painting")
    if to_paint:
        job.network(
            lambda: job.models.painter.prepare(
                [stop.prompt for stop, part in spheres if part.name in to_paint]
            )
        )

    def paint(index: int) -> None:
        stop, part = spheres[index]
        if part.name in to_paint:
            with job.stage("painting", part.name):
                painting = _paint(job, stop, job.spec.sphere_seed(index))
                part.finish_with("painting", to_paint[part.name], PAINTED, painting)

    def finish(index: int) -> None:
        stop, part = spheres[index]
        if show_first and index == 0 and not stop.panorama:
            show_rough(job)
        if stop.panorama:
            inputs, make = [job.models.identity("sky")] * (not stop.keep_rig), partial(_cleaned, job, stop)
            inputs += ledger.revision(stop.panorama)
            pose = job.world.poses[index] if job.world.poses else None
            part.take_levelling(pose is not None and math.hypot(*pose.tilt) > SLIGHT_TILT)
            if pose:
                carried = part.file(CARRIED) if index in carriers else None
                inputs += [pose.tilt, *(part.hash(CARRIED) if carried else ())]
                make = partial(_levelled, job, stop, pose.tilt, carried)
        else:
            inputs, make = part.hash(PAINTED), partial(_as_painted, job, part)
        job.step(part, "panorama", key_of("panorama", part.origin, job.spec.width, inputs), make)
        job.reporter.emit("panorama", name=part.name)

    if not job.spec.is_generative:
        return job.each(finish, range(len(spheres)))
    with job.side_by_side(paint, range(len(spheres))) as painted:
        for index in painted:
            finish(index)
