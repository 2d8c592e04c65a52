"""The light at each stop: its sun, and all else that falls on the ground. It uses only NumPy."""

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
SAME_SUN = 6.0  # Degrees within which two photographs of a place agree.
WITNESSES = 0.2  # Of a place's stops under open sky, the share that must agree on a sun.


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
    """Read it in the panorama's axes. A stop without the file has no sun."""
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
    """Find one place's sun. A wall or a tree hides it from some stops, and a glint misleads a few."""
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
    """List that of each stop with a heading, in world axes. A captured place has one sun outdoors."""
    lights = [_turned(read_daylight(world, stop), world.yaw(stop)) for stop in range(len(world.headings))]
    for place in world.graph.captured:
        own = {stop: lights[stop] for stop in place.stops if stop < len(lights)}
        sun = agreed_sun(list(own.values()))
        ceiling = max((light.ceiling for light in own.values() if light.ceiling), default=None)
        for stop, light in own.items():
            lights[stop] = replace(light, sun=sun if light.outdoors else None, ceiling=ceiling)
    return lights
