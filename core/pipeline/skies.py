"""Store each place's sky and each stop's light, and the first sky again as the world's `sky.png`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.spatial.transform import Rotation

from ..fusion.exposure import apply_gain
from ..geometry import wrapped
from ..geometry.projection import panorama_rays
from ..inputs.photographs import read_light
from ..panorama.backdrop import add_sky, sky_alone
from ..panorama.light.radiance import exposed_like, sky_radiance
from ..panorama.light.sun import find_daylight
from ..panorama.sky import sky_share
from ..spec import Stop
from ..storage.daylight import DAYLIGHT, read_daylight, write_daylight
from ..storage.images import write_image
from ..storage.pictures.edits import read_edit
from ..storage.sky_plan import BACKDROP, RADIANCE, note_shared_sky
from ..storage.steps import Part, key_of
from ..storage.world import PANORAMA, SKY, sphere_name
from ..types import Array
from .job import Job
from .placement import Placement
from .survey import SKY_MASK, read, read_picture


@dataclass(frozen=True)
class PlaceSkyOptions:
    """Which of a place's photographs make its sky, and at what size."""

    least_sky: float = 0.03  # Of the upper sky. Less, as from a cave, says nothing of the rest.
    most_witnesses: int = 6  # Photographs of a walk that make its sky.
    least_news: float = 0.002  # Of the panorama: the sky that one of them must add.
    radiance_width: int = 2048  # Blender holds it at 16 bytes a pixel. What the camera sees is the backdrop.
    coarse: int = 256  # Pixels round a panorama at which they are chosen.


OPTIONS = PlaceSkyOptions()


Stops = tuple[int, ...]  # Those of one place, which share a sky.


def _place_of(placement: Placement, index: int) -> Stops:
    return placement.job.world.graph.place_of(index).stops


def _has_sky(placement: Placement, place: Stops) -> bool:
    shares = (sky_share(read(placement.job, placement.part(index), SKY_MASK)) for index in place)
    return placement.part(place[0]).edited(BACKDROP) or any(share > OPTIONS.least_sky for share in shares)


def _is_hdr(stop: Stop) -> bool:
    """A world keeps every HDR source as an EXR."""
    return (stop.panorama or "").endswith(".exr")


def _source_light(placement: Placement, index: int, colour: Array) -> Array | None:
    """Of an HDR photograph: its linear light, placed and exposed as the panorama `colour` is."""
    world, stop = placement.job.world, placement.job.spec.stops[index]
    if not (stop.panorama and _is_hdr(stop)):
        return None
    light = read_light(world.file(stop.panorama), colour.shape[1], stop.projection, stop.horizon)
    if light is None:
        return None
    if world.poses and (pose := world.poses[index]):
        light = wrapped.sample(
            light, panorama_rays(light.shape[1]) @ Rotation.from_rotvec(pose.tilt).as_matrix()
        )
    return exposed_like(light, colour) * placement.gain(index).astype(np.float32)


def _lit(placement: Placement, index: int) -> tuple[Array, Array, Array | None]:
    """A stop's panorama, sky mask and source's light, at one size and as graded."""
    job, part = placement.job, placement.part(index)
    colour = read_edit(part.file(PANORAMA), min(job.spec.width, OPTIONS.radiance_width))
    sky = wrapped.resize(read(job, part, SKY_MASK), colour.shape[1])
    return apply_gain(colour, placement.gain(index)), sky, _source_light(placement, index, colour)


def _store_light(placement: Placement, index: int) -> None:
    part = placement.part(index)
    key = key_of(part.hash(PANORAMA, SKY_MASK), placement.job.spec.width, placement.gain(index).tolist())
    if part.needs("light", key):
        write_daylight(part.file(DAYLIGHT), find_daylight(*_lit(placement, index)))
        part.finish("light", key, {}, [DAYLIGHT])


def _turn(placement: Placement, index: int, onto: int) -> float:
    return round(placement.yaw(index) - placement.yaw(onto), 6)


def _witnesses(placement: Placement, place: Stops) -> list[int]:
    """The stop that sees most sky, and then each that adds most to it."""
    job, chosen, seen = placement.job, [], np.zeros((OPTIONS.coarse // 2, OPTIONS.coarse), bool)
    masks = {
        index: wrapped.turn(
            wrapped.resize(read(job, placement.part(index), SKY_MASK), OPTIONS.coarse),
            _turn(placement, index, place[0]),
        )
        for index in place
    }
    while len(chosen) < OPTIONS.most_witnesses:
        news, index = max(((mask & ~seen).mean(), -index) for index, mask in masks.items())
        if chosen and news < OPTIONS.least_news:
            break
        chosen.append(-index)
        seen |= masks[-index]
    return chosen


def _store_own(placement: Placement, place: Stops) -> None:
    job, first, gain = placement.job, place[0], placement.gain(place[0])

    def view(index: int, width: int | None = None) -> tuple[Array, Array]:
        part, turn = placement.part(index), _turn(placement, index, first)
        colour, sky = read_picture(job, part), read(job, part, SKY_MASK)
        if width:
            colour, sky = wrapped.resize(colour, width), wrapped.resize(sky, width)
        return wrapped.turn(colour, turn), wrapped.turn(sky, turn)

    def sky() -> Array:
        best, *others = _witnesses(placement, place)
        width = read_picture(job, placement.part(best)).shape[1] if others else None
        seen = reduce(lambda so_far, index: add_sky(*so_far, *view(index, width)), others, view(best, width))
        return apply_gain(sky_alone(*seen), gain)

    inputs = [placement.part(first).hash(PANORAMA, SKY_MASK), job.spec.width, gain.tolist()]
    inputs += [[placement.part(k).hash(PANORAMA, SKY_MASK), _turn(placement, k, first)] for k in place[1:]]
    store_sky(job, first, key_of(*inputs), sky)
    _store_radiance(placement.part(first), key_of(*inputs), lambda: _radiance(placement, place))


def _radiance(placement: Placement, place: Stops) -> Array | None:
    """From the stop that sees the sun best, or else most sky."""
    if not any(_is_hdr(placement.job.spec.stops[index]) for index in place):
        return None
    lights = {index: read_daylight(placement.job.world, index) for index in place}
    measured = [(light.sun.strength, index) for index, light in lights.items() if light.sun and light.ceiling]
    index = max(measured)[1] if measured else _witnesses(placement, place)[0]
    _, sky, light = _lit(placement, index)
    if light is None or not sky.any():
        return None
    found, turn = lights[index], _turn(placement, index, place[0])
    backdrop = wrapped.turn(read_edit(placement.part(place[0]).file(BACKDROP), sky.shape[1]), -turn)
    return wrapped.turn(sky_radiance(backdrop, light, sky, found.sun, found.ceiling), turn)


def _store_radiance(part: Part, key: str, make: Callable[[], Array | None]) -> None:
    """A sky that the user has painted is what they painted, and no more."""
    key = key_of(key, part.hash(BACKDROP))
    if part.needs("radiance", key):
        radiance = None if part.edited(BACKDROP) else make()
        if radiance is None:
            part.file(RADIANCE).unlink(missing_ok=True)
        else:
            write_image(part.file(RADIANCE), radiance)
        part.finish("radiance", key, {}, [RADIANCE] * (radiance is not None))


def keep_own_sky(placement: Placement, index: int) -> None:
    """For each stop in turn, once it has its heading. A walk's one sky lies in its first stop's folder."""
    _store_light(placement, index)
    place, part = _place_of(placement, index), placement.part(index)
    if index != place[0]:
        part.file(RADIANCE).unlink(missing_ok=True)
        if part.as_made(BACKDROP):  # From before it was in a walk.
            part.file(BACKDROP).unlink()
    if index == place[-1] and _has_sky(placement, place):
        _store_own(placement, place)


def keeps_its_sky(placement: Placement, index: int) -> bool:
    """Whether a stop has a sky of its own, and so borrows none from a later one."""
    return _has_sky(placement, _place_of(placement, index))


def lend_skies(placement: Placement) -> None:
    """From a room or a cave, one looks out at the sky of the nearest place that has one."""
    graph = placement.job.world.graph
    lenders = [place.stops for place in graph.places if _has_sky(placement, place.stops)]
    for place in (place.stops for place in graph.places if place.stops not in lenders):
        if lenders:
            links_away = graph.distances_from(*place, in_links=True)
            _borrow(placement, place[0], min(lenders, key=lambda lender: links_away[list(lender)].min())[0])
        else:
            _store_own(placement, place)


def _borrow(placement: Placement, index: int, lender: int) -> None:
    """Without its range: that sun would shine where no lamp stands for it."""
    part, turn = placement.part(lender), placement.yaw(lender) - placement.yaw(index)
    key = key_of(part.hash(BACKDROP), turn)
    store_sky(placement.job, index, key, lambda: wrapped.turn(read_edit(part.file(BACKDROP)), turn))
    _store_radiance(placement.part(index), key, lambda: None)


def store_sky(job: Job, index: int, key: str, make: Callable[[], Array]) -> None:
    """`make` gives the sky alone, in the panorama's own axes. The sphere must have its heading."""
    world, part = job.world, job.parts[sphere_name(index)]
    if part.needs("backdrop", key):
        part.finish("backdrop", key, {BACKDROP: make()})
    if index == 0:
        root, yaw = Part(world, "."), world.yaw(0)
        turned = key_of(part.hash(BACKDROP), yaw)
        if root.needs("backdrop", turned):
            root.finish("backdrop", turned, {SKY: wrapped.turn(read_edit(part.file(BACKDROP)), yaw)})
        if not root.edited(SKY):
            note_shared_sky(world)
