"""Whether each stop is the place in its photograph, and whether the land holds up away from the stations."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..geometry import wrapped
from ..protocols import Renderer
from ..route.planning import Route
from ..route.tour import Tour
from ..storage.images import read_colour, read_mask
from ..storage.skies import Skies
from ..storage.world import PANORAMA, REMOVED, World, sphere_name
from ..types import Array
from . import fidelity
from .coverage import solid_share
from .pictures import PANORAMA_WIDTH, marked, panorama_sheet, under_sky
from .poses import panorama_camera
from .skyline import Skyline, as_placed

# In each link: the share of the way from one station to the next, and metres to the left.
BETWEEN = ((0.25, 0), (0.5, 0), (0.75, 0), (0.25, 1), (0.5, 1), (0.5, -1), (0.75, -1))
WITHIN = ((0.5, 0), (0.5, 1), (0.5, -1))  # The same in a captured link, which is short.
AROUND = ((2, 0), (0, 2), (-2, 0), (0, -2))  # m ahead of a single sphere's station, and to its left.
SHOWN = 8  # Stations, or places, on a sheet.

Figures = dict[str, Any]


def mean_of(values: Iterable[float | None]) -> float | None:
    """Of those that were measured."""
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def _photograph(world: World, index: int) -> tuple[Array, Array]:
    """In world axes, and which of its pixels were not painted out."""
    picture, removed = (world.file(sphere_name(index), name) for name in (PANORAMA, REMOVED))
    colour = read_colour(picture)
    kept = np.ones(colour.shape[:2], bool)
    if removed.is_file():
        kept = ~wrapped.resize(read_mask(removed), colour.shape[1])
    return as_placed(world, index, colour), as_placed(world, index, kept)


def measure_stations(world: World, renderer: Renderer, skies: Skies) -> tuple[list[Figures], Array]:
    """Each station of the loaded world against its own picture, and a sheet of both side by side."""
    stations, found, panoramas, labels = world.stations, [], [], []
    shown = np.rint(np.linspace(0, len(stations) - 1, SHOWN))
    for index, station in enumerate(stations):
        photograph, kept = _photograph(world, index)
        view = under_sky(renderer, skies, panorama_camera(station, photograph.shape[1]))
        found.append(
            {
                "own_horizon": fidelity.own_horizon(view, photograph),
                "psnr": fidelity.middle_psnr(view.colour, photograph, kept),
                "full_psnr": fidelity.psnr(view.colour, photograph, kept),
                "ground_colour": fidelity.ground_colour_change(view.colour, photograph, kept & view.mask),
            }
        )
        if index in shown:
            panoramas += [wrapped.resize(picture, PANORAMA_WIDTH) for picture in (photograph, view.colour)]
            labels += [f"Picture {index}", f"From station {index}"]
    return found, panorama_sheet(panoramas, labels)


@dataclass(frozen=True)
class Place:
    position: Array
    link: int | None  # None in a single sphere.
    aside: bool


def places_of(route: Route, walk: Tour, captured: Collection[int] = ()) -> Iterator[Place]:
    stations = route.walked[:: route.stride]
    if len(stations) == 1:
        for ahead, left in AROUND:
            yield Place(walk.positions(np.array([ahead], float), left)[0], None, bool(left))
    for link, (start, length) in enumerate(zip(stations, np.diff(stations), strict=False)):
        for share, left in WITHIN if link in captured else BETWEEN:
            yield Place(walk.positions(np.array([start + share * length]), left)[0], link, bool(left))


def measure_places(route: Route, renderer: Renderer, skyline: Skyline) -> tuple[list[Figures], Array]:
    """Measure with the sky off. The sheet shows the places with the most holes."""
    found, worst = [], []
    for place in places_of(route, skyline.walk, skyline.captured):
        camera = panorama_camera(place.position, fidelity.FINE_WIDTH)
        view = renderer.render(camera)
        holes, missing = skyline.holes(view, camera)
        found.append(
            {
                "at": place.position.tolist(),
                "link": place.link,
                "aside": place.aside,
                "solid": solid_share(view),
                "holes": holes,
            }
        )
        label = "x {:.1f}  y {:.1f}:  holes {:.2%}".format(*place.position[:2], holes)
        worst = sorted([*worst, (holes, marked(view.colour, missing), label)], key=lambda row: -row[0])[
            :SHOWN
        ]
    _, panoramas, labels = zip(*worst, strict=True)
    return found, panorama_sheet(panoramas, labels)


def summary(stations: list[Figures], places: list[Figures]) -> Figures:
    def over_places(name: str, pick: Any) -> Figures:
        worst = pick(
            (place for place in places if place[name] is not None), key=lambda p: p[name], default={}
        )
        return {
            "mean": mean_of(place[name] for place in places),
            "on_path": mean_of(place[name] for place in places if not place["aside"]),
            "aside": mean_of(place[name] for place in places if place["aside"]),
            "worst": worst.get(name),
            "worst_at": worst.get("at"),
        }

    horizons = [station["own_horizon"] for station in stations]
    return {
        "own_horizon": {"ends": mean_of((horizons[0], horizons[-1])), "middle": mean_of(horizons[1:-1])},
        "solid": over_places("solid", min),
        "holes": over_places("holes", max),
        "stations": stations,
        "places": places,
    }
