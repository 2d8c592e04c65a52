"""The light at each stop: its sun, and all else that falls on the ground. NumPy only, for Blender."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..geometry.projection import rotation
from ..spec import Point
from .atomic import write_json
from .world import World, cure_for, sphere_name

DAYLIGHT = "light.json"  # In a sphere's folder, in its panorama's axes.
SAME_SUN = 6.0  # Degrees within which two photographs of a walk agree.
WITNESSES = 0.2  # Of a walk's stops under open sky, the share that must agree on a sun.


@dataclass(frozen=True)
class Sun:
    toward: Point  # A unit vector.
    colour: Point  # Linear. The largest is 1.
    strength: float  # On a surface that faces it. At π, white paper is the picture's white, as in Blender.
    angle: float  # Degrees across, which is how soft its shadows are.


@dataclass(frozen=True)
class Daylight:
    sun: Sun | None = None
    ambient: Point = (0.5, 0.5, 0.5)  # The linear colour of white paper that lies in the sun's shadow.
    outdoors: bool = True
    ceiling: float | None = None  # In a sky that keeps its range, what is brighter than this is the sun.


def write_daylight(path: Path, light: Daylight) -> None:
    write_json(path, asdict(light))


def _triple(values: list[float]) -> Point:
    x, y, z = np.asarray_chkfinite(values, float).tolist()
    return x, y, z


def read_daylight(world: World, index: int) -> Daylight:
    """In the panorama's axes. A world that was made before suns were looked for has none."""
    path = world.file(sphere_name(index), DAYLIGHT)
    if not path.is_file():
        return Daylight()
    try:
        data = json.loads(path.read_bytes())
        if sun := data["sun"]:
            strength, angle = np.asarray_chkfinite([sun["strength"], sun["angle"]], float).tolist()
            sun = Sun(_triple(sun["toward"]), _triple(sun["colour"]), strength, angle)
        ceiling = None if data["ceiling"] is None else float(data["ceiling"])
        return Daylight(sun or None, _triple(data["ambient"]), bool(data["outdoors"]), ceiling)
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path} cannot be read ({error!r}).", cure_for(sphere_name(index))) from error


def _turned(light: Daylight, yaw: float) -> Daylight:
    if not light.sun:
        return light
    return replace(light, sun=replace(light.sun, toward=_triple(list(rotation(yaw) @ light.sun.toward))))


def agreed_sun(lights: list[Daylight]) -> Sun | None:
    """Of one place: a wall or a tree hides the sun from some stops, and a glint misleads a few."""
    suns = [light.sun for light in lights if light.sun]
    if not suns:
        return None
    ways = np.array([sun.toward for sun in suns])
    agree = ways @ ways.T > np.cos(np.radians(SAME_SUN))
    suns = [sun for sun, near in zip(suns, agree[agree.sum(axis=1).argmax()], strict=True) if near]
    if len(suns) < WITNESSES * sum(light.outdoors for light in lights):
        return None
    toward = np.median([sun.toward for sun in suns], axis=0)
    return replace(max(suns, key=lambda sun: sun.strength), toward=_triple(toward / np.linalg.norm(toward)))


def daylights(world: World) -> list[Daylight]:
    """Of each stop that has its heading, in world axes. A captured walk has one sun wherever it has sky."""
    route = world.route
    lights = [
        _turned(read_daylight(world, index), route.yaw(index) + heading)
        for index, heading in enumerate(world.headings)
    ]
    for walk in world.walks:
        own = lights[walk.start : walk.stop]
        sun, ceiling = agreed_sun(own), max((each.ceiling for each in own if each.ceiling), default=None)
        lights[walk.start : walk.stop] = [
            replace(each, sun=sun if each.outdoors else None, ceiling=ceiling) for each in own
        ]
    return lights
