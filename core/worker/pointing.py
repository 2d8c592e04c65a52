"""What a click means: an object that there is, or a spot in one stop's photograph."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy  # Its slow parts load when they are first used.

from ..errors import UserError
from ..fusion.layouts import LAYOUTS
from ..geometry.projection import lengths
from ..panorama.clicks import pixel_of, thing_at
from ..panorama.objects import number_objects, outline_of
from ..pipeline.job import Job
from ..pipeline.placement import Placement
from ..pipeline.survey import DEPTH, SKY_MASK, object_mask, read_at
from ..route.half_links import climb, half_links
from ..storage.images import read_pixels
from ..storage.objects.catalogue import WorldObject, moved_points, objects_in
from ..storage.objects.outlines import Identity, matches
from ..storage.steps import Part
from ..storage.world import PANORAMA, World, is_join, number_of, sphere_name
from ..types import Array, PointCloud

REACH = 60.0  # m from its station. Nothing farther can be made an object.
TOO_FAR = (
    "That thing reaches into the next stop's land, so it cannot stand by itself.",
    "Click on something nearer to its station.",
)
SLACK = 1.5  # Radii of a point, so that a ray does not slip between two.


class OnLand(NamedTuple):
    sphere: int
    direction: tuple[float, float]  # Bearing and elevation in its panorama.


class OnObject(NamedTuple):
    thing: WorldObject
    copy: int | None  # None is all of them.


def _labels(world: World, part: Part) -> tuple[Array, Array, Array]:
    """Return each object's number, the mask that they come from, and the sky."""
    width = world.spec.geometry_width
    mask, sky = object_mask(part, width), read_at(part, SKY_MASK, width)
    return number_objects(mask, sky & ~mask), mask, sky


def at_pixel(world: World, sphere: int, x: int, y: int) -> OnLand | OnObject:
    if not 0 <= sphere < (count := len(world.spec.stops)):
        raise UserError(f"The world has no sphere {sphere}.", f"It has {count}, counted from 0.")
    part = Part(world, sphere_name(sphere))
    height, width = read_pixels(part.file(PANORAMA)).shape[:2]
    if not (0 <= x < width and 0 <= y < height):
        raise UserError(
            f"That pixel lies outside {part.file(PANORAMA)}, which is {width}×{height}.",
            "Count from its top left corner.",
        )
    direction = (180 - 360 * (x + 0.5) / width) % 360, 90 - 180 * (y + 0.5) / height
    labels, *_ = _labels(world, part)
    if number := labels[pixel_of(direction, labels.shape[1])]:
        things = world.objects()
        seen = Identity(part.owner, part.subject, outline_of(labels == number))
        for index in matches([seen], [thing.identity for thing in things]):
            return OnObject(things[index], None)
    return OnLand(sphere, direction)


def _first_hit(cloud: PointCloud, origin: Array, ray: Array) -> float:
    vectors = cloud.positions - origin.astype(np.float32)
    along = vectors @ ray.astype(np.float32)
    missed_by = lengths(vectors - along[:, None] * ray.astype(np.float32))
    return float(along[(along > 0) & (missed_by < SLACK * cloud.radii)].min(initial=np.inf))


def along_ray(world: World, origin: Array, ray: Array, parts: Sequence[str]) -> OnLand | OnObject:
    """Find the first thing that a ray meets in these parts or, with none given, in any."""
    if not (np.isfinite([origin, ray]).all() and ray.any()):
        raise UserError("The ray has no direction.", "Give a place and a direction, three numbers each.")
    ray, nearest, hit = ray / lengths(ray), np.inf, None
    eyes = {part: world.eye_of(part) - origin for part in world.finished_parts() if part in (parts or [part])}
    for part in sorted(eyes, key=lambda part: eyes[part] @ ray):
        if lengths(eyes[part] - np.clip(eyes[part] @ ray, 0, nearest) * ray) > REACH:
            continue
        cloud = world.stored_points(part)
        is_land, targets = np.ones(len(cloud), bool), []
        for thing in objects_in(world, part):
            is_land[slice(*thing.points)], body = False, cloud.select(np.arange(*thing.points))
            targets += [(moved_points(body, move), OnObject(thing, k)) for k, move in enumerate(thing.moves)]
        for points, target in [(cloud.select(is_land), part), *targets]:
            if (away := _first_hit(points, origin, ray)) < nearest:
                nearest, hit = away, target
    if hit is None:
        raise UserError("Nothing of the world is there.", "Click on a thing near the path.")
    if isinstance(hit, OnObject):
        return hit
    number = number_of(hit)
    if is_join(hit):
        raise UserError(
            f"That lies in join {number}, which no photograph shows.",
            "Click on a thing near a station, or delete its points in Edit Mode.",
        )
    return OnLand(number, _seen_from(world, number, origin + nearest * ray))


def _seen_from(world: World, index: int, point: Array) -> tuple[float, float]:
    """Undo what stood the panorama in the world: the slope, the layout and the turn."""
    graph, spec = world.graph, world.spec
    vector, links = point - graph.stations[index], half_links(graph, index)
    if not graph.place_of(index).is_captured:
        vector[2] -= np.sum(climb(graph.line_around(index), graph.stations[index], vector[None, :2]))
    if any(vector @ way.axis > way.length for way in links.values()):
        raise UserError(*TOO_FAR)

    def misplaced(seen: Array) -> Array:
        ray, inverse = seen[None] / lengths(seen), 1 / lengths(seen[None])
        placed = (
            LAYOUTS[spec.link_layout(k)].placed(ray, inverse, [way], spec.eye_height)
            for k, way in links.items()
        )
        return seen + sum(place[0] - seen for place in placed) - vector

    x, y, z = scipy.optimize.least_squares(misplaced, vector).x
    bearing = np.degrees(np.arctan2(y, x)) - world.yaw(index)
    return float(bearing % 360), float(np.degrees(np.arctan2(z, np.hypot(x, y))))


def identity_at(job: Job, spot: OnLand) -> Identity:
    """Describe the object that a click there would make."""
    world = job.world
    part, width = job.parts[sphere_name(spot.sphere)], world.spec.geometry_width
    (labels, taken, sky), pixel = _labels(world, part), pixel_of(spot.direction, width)
    if labels[pixel]:
        raise UserError(
            "The photograph does not show that place: an object stood before it.", "Click on something else."
        )
    colour, depth = (read_at(part, name, width) for name in (PANORAMA, DEPTH))
    mask = None if sky[pixel] else thing_at(colour, depth, sky, taken, spot.direction, job)
    if mask is None:
        raise UserError(
            "No thing with an outline of its own was found there.",
            "Click on the middle of a bush, a rock or the like.",
        )
    if not Placement(job).would_stand(spot.sphere, taken | mask, pixel):
        raise UserError(*TOO_FAR)
    box = outline_of(mask)
    bearing, elevation = (round(angle, 2) for angle in spot.direction)
    return Identity(part.owner, part.subject, replace(box, inside=(bearing, elevation)))
