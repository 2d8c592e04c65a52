"""What a camera sees as it rises over a station: whether the skyline stays, and the land goes on."""

import numpy as np

from ..geometry.projection import latitudes
from ..protocols import Renderer
from ..storage.skies import Skies
from ..storage.world import World
from ..types import Array, View
from .fidelity import FINE_WIDTH, mean_over, rows_in
from .figures import Figures, mean_of
from .pictures import FRAME_WIDTH, TURNS, contact_sheet, under_sky
from .poses import panorama_camera, view_camera

RISE = 3.0  # m
BAND = (-15.0, -3.0)  # Degrees above the horizon
HEIGHT, PITCH = 4.5, -15.0  # Of the sheet's views, in metres above the ground and degrees.
SHOWN = 8  # Stations on the sheet.


def _skyline(view: View) -> Array:
    """Return the degrees of the highest land at each bearing."""
    return np.degrees(latitudes(len(view.mask))[view.mask.argmax(axis=0)])


def measure_rise(world: World, renderer: Renderer) -> Figures:
    """Average over the stations between others, or over all if there are none."""
    stops = range(len(world.stations))
    shifts, shares = [], []
    for stop in [stop for stop in stops if len(world.graph.links_at(stop)) > 1] or stops:
        eyes = (world.stations[stop] + (0, 0, rise) for rise in (0, RISE))
        low, high = (renderer.render(panorama_camera(eye, FINE_WIDTH)) for eye in eyes)
        band = np.zeros_like(high.mask)
        band[rows_in(BAND, len(band))] = True
        shifts.append(float(np.median(np.abs(_skyline(high) - _skyline(low)))))
        shares.append(mean_over(high.mask, band))
    return {"skyline_shift": mean_of(shifts), "land": mean_of(shares)}


def above_sheet(world: World, renderer: Renderer, skies: Skies) -> Array:
    """Draw a row of `TURNS` from above each station."""
    frames = []
    for stop in np.unique(np.rint(np.linspace(0, len(world.stations) - 1, SHOWN)).astype(int)).tolist():
        eye = world.stations[stop] + (0, 0, HEIGHT - world.camera_heights[stop])
        for way, turn in TURNS.items():
            camera = view_camera(eye, world.graph.forward(stop) + turn, PITCH, FRAME_WIDTH)
            frames.append((f"Stop {stop}, {way}", under_sky(renderer, skies, camera).colour))
    return contact_sheet(frames, len(TURNS))
