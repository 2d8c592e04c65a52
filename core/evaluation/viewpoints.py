"""Whether each stop is the place in its photograph, and whether the land holds up away from the stations."""

from collections.abc import Iterator
from heapq import nlargest
from operator import itemgetter

import numpy as np

from ..geometry import wrapped
from ..protocols import Renderer
from ..route.graph import Graph
from ..route.tour import Tour
from ..storage.images import read_colour, read_mask
from ..storage.skies import Skies
from ..storage.world import PANORAMA, REMOVED, World, sphere_name
from ..types import Array
from . import fidelity
from .coverage import solid_share
from .figures import Figures, mean_of
from .pictures import contact_sheet, marked, under_sky
from .poses import panorama_camera
from .skyline import Skyline

# In each link: the share of the way from one station to the next, and metres to the left.
BETWEEN = ((0.25, 0), (0.5, 0), (0.75, 0), (0.25, 1), (0.5, 1), (0.5, -1), (0.75, -1))
WITHIN = ((0.5, 0), (0.5, 1), (0.5, -1))  # The same in a captured link, which is short.
AROUND = ((2, 0), (0, 2), (-2, 0), (0, -2))  # m ahead of a single sphere's station, and to its left.
PANORAMA_WIDTH = 800  # Pixels, on a sheet.
SHOWN = 8  # Stations, or viewpoints, on a sheet.


def measure_stations(world: World, renderer: Renderer, skies: Skies) -> tuple[list[Figures], Array]:
    """Compare the view from each station with its picture. The sheet shows both side by side."""
    found, panoramas = [], {}
    shown = np.rint(np.linspace(0, len(world.stations) - 1, SHOWN))
    for stop, station in enumerate(world.stations):
        picture, removed = (world.file(sphere_name(stop), name) for name in (PANORAMA, REMOVED))
        photograph = wrapped.turn(read_colour(picture), world.yaw(stop))
        width, kept = photograph.shape[1], np.ones(photograph.shape[:2], bool)
        if removed.is_file():
            kept = wrapped.turn(~wrapped.resize(read_mask(removed), width), world.yaw(stop))
        view = under_sky(renderer, skies, panorama_camera(station, width))
        figures = {
            "own_horizon": fidelity.own_sectors(view, photograph),
            "own_ground": fidelity.own_sectors(view, photograph, fidelity.NEAR_BAND),
            "psnr": fidelity.middle_psnr(view.colour, photograph, kept),
            "full_psnr": fidelity.psnr(view.colour, photograph, kept),
            "ground_colour": fidelity.ground_colour_change(view.colour, photograph, kept & view.mask),
        }
        found.append(figures)
        if stop in shown:
            panoramas[f"Picture {stop}"] = wrapped.resize(photograph, PANORAMA_WIDTH)
            panoramas[f"From station {stop}"] = wrapped.resize(view.colour, PANORAMA_WIDTH)
    return found, contact_sheet(panoramas.items(), 2, PANORAMA_WIDTH)


def viewpoints(graph: Graph, tour: Tour) -> Iterator[tuple[Array, int | None, bool]]:
    """Yield each position away from the stations, its link if any, and whether it is off the path."""
    if not graph.links:
        yield from (
            (tour.positions(np.array([ahead], float), left)[0], None, bool(left)) for ahead, left in AROUND
        )
    for link in sorted(set(tour.links)):
        visit = tour.links.index(link)
        start, end = tour.walked[list(tour.arrivals[visit : visit + 2])]
        for share, left in BETWEEN if link in graph.joins else WITHIN:
            yield tour.positions(np.array([start + share * (end - start)]), left)[0], link, bool(left)


def measure_viewpoints(renderer: Renderer, skyline: Skyline) -> tuple[list[Figures], Array]:
    """Measure with the sky off. The sheet shows the viewpoints with the most holes."""
    found, worst = [], []
    for position, link, aside in viewpoints(skyline.graph, skyline.tour):
        view = renderer.render(camera := panorama_camera(position, fidelity.FINE_WIDTH))
        (holes, missing), solid = skyline.holes(view, camera), solid_share(view)
        found.append({"at": position.tolist(), "link": link, "aside": aside, "solid": solid, "holes": holes})
        label = f"x {position[0]:.1f}  y {position[1]:.1f}:  holes {holes:.2%}"
        worst = nlargest(SHOWN, [*worst, (holes, label, marked(view.colour, missing))], key=itemgetter(0))
    return found, contact_sheet([tile[1:] for tile in worst], 2, PANORAMA_WIDTH)


def summary(graph: Graph, stations: list[Figures], between: list[Figures]) -> Figures:
    """Sum up both lists. A station is an end unless it has several links."""

    def summed(name: str, worst: Figures) -> Figures:
        return {
            "mean": mean_of(each[name] for each in between),
            "on_path": mean_of(each[name] for each in between if not each["aside"]),
            "aside": mean_of(each[name] for each in between if each["aside"]),
            "worst": worst[name],
            "worst_at": worst["at"],
        }

    horizons = {"ends": [], "middle": []}
    for stop, station in enumerate(stations):
        horizons["middle" if len(graph.links_at(stop)) > 1 else "ends"].append(station["own_horizon"])
    return {
        "own_horizon": {kind: mean_of(values) for kind, values in horizons.items()},
        "solid": summed("solid", min(between, key=itemgetter("solid"))),
        "holes": summed("holes", max(between, key=itemgetter("holes"))),
        "stations": stations,
        "places": between,
    }
