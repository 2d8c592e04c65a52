"""What the viewer knows of a world besides its mesh: the path, the stops and where each sky is seen.

All is in the world's own metres, with Y up.
"""

from dataclasses import asdict
from typing import Any

import numpy as np

from ...geometry.projection import lengths
from ...route.poses import BY_EYE_HEIGHT
from ...route.sky_mix import MIX_OPTIONS, SkyMix
from ...storage.world import World, is_join
from ...types import Array
from ..flight import flight
from ..request import Export
from ..transform import UP_AXES, moved
from .words import labels, words_of

Y_UP = UP_AXES["y"]


def tour(export: Export, sky: dict[str, Any]) -> dict[str, Any]:
    times, positions, turns = flight(export, Y_UP)
    return {
        # A walker needs level ground and true metres, so the viewer undoes the matrix that the mesh has.
        "placement": (Y_UP @ np.linalg.inv(export.placement("y"))).T.ravel().tolist(),
        "path": {
            "times": rounded(times),
            "positions": rounded(positions),
            "turns": rounded(turns),
        },
        "stops": _stops(export, np.interp(_shares(export.tour.line), _shares(positions), times)),
        "labels": labels(export),
        "mayFly": export.camera,
        "sky": sky,
    }


def sky_plan(mix: SkyMix) -> dict[str, Any]:
    """Return what `viewer/sky.js` needs to mix skies as `mix` does."""
    stations = rounded(moved(mix.stations, Y_UP))
    return {"stations": stations, "links": mix.links, "hops": mix.hops.tolist(), **asdict(MIX_OPTIONS)}


def _stops(export: Export, times: Array) -> list[dict[str, Any]]:
    """List the spheres as the tour reaches them, or else the joins, so that there is somewhere to start.

    `times` are the seconds at each point of the tour.
    """
    world, words, stops = export.world, words_of(export), []
    for part in [part for part in export.parts if not is_join(part)] or export.parts:
        stop, eye = world.stops_of(part)[0], world.eye_of(part)
        visits = [float(times[at]) if at else 0.0 for at in export.tour.visits_to(eye)]
        stops.append(
            {
                **words[stop],
                "eye": rounded(moved(eye, Y_UP)),
                "height": float(world.camera_heights[stop]),
                "scale": _scale_of(world, stop),
                "time": visits[0],
                "visits": visits,
            }
        )
    return sorted(stops, key=lambda stop: stop["time"])


def _scale_of(world: World, stop: int) -> dict[str, Any] | None:
    """Say what the size of a stop's captured site rests on. Any other land is not for measuring."""
    place = world.graph.place_of(stop)
    if not place.is_captured:
        return None
    pose = world.poses[stop] if world.poses else None
    height = np.median(world.camera_heights[list(place.stops)])
    return {"basis": (pose and pose.scale) or BY_EYE_HEIGHT, "height": round(float(height), 2)}


def _shares(line: Array) -> Array:
    """Return the share of the line's length at each of its points."""
    walked = np.concatenate([[0], np.cumsum(lengths(np.diff(line, axis=0)))])
    return walked / max(walked[-1], 1e-9)


def rounded(values: Array) -> list[Any]:
    return np.round(values.astype(float), 4).tolist()
