"""A world's sun lamp. It is that of one stop: the stop where the user last put an object."""

import json
import math
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ....core.geometry.projection import lengths
from ....core.route.sky_mix import SkyMix
from ....core.storage.daylight import daylights
from ....core.storage.world import World
from ..members import add_member, root_of
from ..world_links import objects_of
from . import shadows
from .shading import drive

LIGHTS = "sphericaldreamer_lights"  # On a collection: JSON of each stop's station and light.
LINKS = "sphericaldreamer_links"  # Beside a list of stations: JSON of the pairs that are linked.
STOP = "sphericaldreamer_sun_stop"  # On a collection: whose light it has now.
_HAD_LAMP = "sphericaldreamer_had_sun"  # On a collection, so that a deleted lamp stays deleted.
_AS_SET = "sphericaldreamer_as_set"  # On the lamp: its settings, until the user changes any.
# Without a sun, most light comes from overhead. A wider lamp would put noise on the photograph.
OVERCAST = {"toward": (0, 0, 1), "colour": (1, 1, 1), "strength": 0, "angle": 40}
LAMP_DISTANCE = 4.0  # m from the station toward the sun, where one looks for it.


def lamp_of(collection: Any) -> Any:
    return next(iter(objects_of(collection, "sun")), None)


def lights_of(collection: Any) -> list[dict[str, Any]]:
    return json.loads(collection.get(LIGHTS, "[]"))


def stored_mix(owner: Any, entries: Any) -> SkyMix:
    """Read how to mix entries that each have a station. Those without `LINKS` are linked in a row."""
    links = json.loads(owner[LINKS]) if LINKS in owner else pairwise(range(len(entries)))
    return SkyMix(np.array([entry["station"] for entry in entries]), tuple((a, b) for a, b in links))


def _settings(lamp: Any) -> list[float]:
    return [*lamp.rotation_euler, *lamp.data.color, lamp.data.energy, lamp.data.angle]


def is_users(collection: Any) -> bool:
    """Tell whether the user has changed or animated the lamp."""
    lamp = lamp_of(collection)
    return bool(lamp) and (
        not np.allclose(_settings(lamp), lamp.get(_AS_SET, np.nan), atol=1e-5)
        or any(block.animation_data and block.animation_data.action for block in (lamp, lamp.data))
    )


def nearest_stop(collection: Any, position: Any) -> int:
    """Find the stop that is nearest to a position in the scene."""
    local = np.array(root_of(collection).matrix_world.inverted_safe() @ Vector(position))
    return int(lengths(np.array([light["station"] for light in lights_of(collection)]) - local).argmin())


def shine(collection: Any, sky: Any, shares: dict[int, float]) -> None:
    """Set the lamp and the depth of its shadows to a mix of some stops' light."""
    everywhere, lamp = lights_of(collection), lamp_of(collection)
    lights = [everywhere[stop] | (everywhere[stop]["sun"] or OVERCAST) for stop in shares]

    def mixed(name: str) -> Any:
        return np.average([light[name] for light in lights], axis=0, weights=list(shares.values())).tolist()

    sky[shadows.AMBIENT] = mixed("ambient")
    sky.update_tag()
    if lamp:
        toward = Vector(mixed("toward")).normalized()
        lamp.location = Vector(mixed("station")) + LAMP_DISTANCE * toward
        lamp.rotation_mode = "XYZ"
        lamp.rotation_euler = toward.to_track_quat("Z", "Y").to_euler("XYZ", lamp.rotation_euler)
        lamp.data.color, lamp.data.energy = mixed("colour"), mixed("strength")
        lamp.data.angle = math.radians(mixed("angle"))
        lamp[_AS_SET] = _settings(lamp)


def match(collection: Any, sky: Any, stop: int) -> None:
    collection[STOP] = stop
    shine(collection, sky, {stop: 1})


def connect(collection: Any, sky: Any) -> None:
    """The shadows follow the lamp by drivers, so they do in renders and without the add-on."""
    lamp, (blocked, _) = lamp_of(collection), shadows.shadow_lamps(collection)
    blocked.parent = lamp or root_of(collection)
    for name, blank in ((shadows.TOWARD, [0.0] * 3), (shadows.SUNLIGHT, [0.0] * 3), (shadows.ANGLE, 0.0)):
        if name in sky:
            sky.driver_remove(f'["{name}"]')
        sky[name] = blank
    for axis in range(3):
        drive(sky, f'["{shadows.TOWARD}"]', axis, (blocked, f"matrix_world[2][{axis}]"))
        if lamp:
            drive(sky, f'["{shadows.SUNLIGHT}"]', axis, (lamp.data, "energy"), (lamp.data, f"color[{axis}]"))
    drive(sky, f'["{shadows.ANGLE}"]', -1, (blocked.data, "angle"))
    blocked.data.driver_remove("angle")
    blocked.data.angle = math.radians(OVERCAST["angle"])
    if lamp:
        drive(blocked.data, "angle", -1, (lamp.data, "angle"))


def _add_lamp(collection: Any, is_shown: bool) -> None:
    lamp = add_member(collection, "sun", "Sun", bpy.data.lights.new("Sun", "SUN"))
    lamp.hide_viewport = lamp.hide_render = not is_shown
    collection[_HAD_LAMP] = True


def load_sun(scene: Any, collection: Any, world: World, sky: Any, anew: int | None = None) -> None:
    """A lamp that the user has changed or deleted stays so, unless a stop's is asked for `anew`."""
    pairs = zip(daylights(world), world.stations.tolist(), strict=False)
    if not (lights := [asdict(light) | {"station": station} for light, station in pairs]):
        return
    before, keeps = lights_of(collection), is_users(collection) and anew is None
    collection[LIGHTS] = json.dumps(lights)
    collection[LINKS] = json.dumps(SkyMix.of(world.graph).among(range(len(lights))).links)
    is_wanted = anew is not None or not collection.get(_HAD_LAMP)
    if not lamp_of(collection) and is_wanted and any(light["sun"] for light in lights):
        _add_lamp(collection, scene.world == sky)
    connect(collection, sky)
    if anew is not None and (lamp := lamp_of(collection)):
        lamp.animation_data_clear()
        lamp.data.animation_data_clear()
    if not keeps:
        was = np.array(before[collection.get(STOP, 0)]["station"] if before else lights[0]["station"])
        nearest = int(lengths(world.stations[: len(lights)] - was).argmin())
        match(collection, sky, nearest if anew is None else anew)
    collection[STOP] = min(collection.get(STOP, 0), len(lights) - 1)
