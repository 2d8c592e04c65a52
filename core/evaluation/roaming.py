"""How the land looks from anywhere inside a world's radius or area."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ..geometry.lines import distance_to_line
from ..geometry.projection import camera_rays
from ..protocols import Renderer
from ..route.roaming import STANDOFF, Roaming
from ..route.tour import Tour
from ..storage.images import read_colour
from ..storage.sheets import read_sheets
from ..storage.skies import Skies
from ..storage.world import PANORAMA, World, sphere_name
from ..types import Array, Camera, Layer, Sheet
from .figures import Figures, mean_of
from .pictures import contact_sheet, under_sky
from .poses import SEED, VIEW_FINENESS
from .realism import Bank, Describer, Texels, square_camera
from .skyline import ALWAYS_LAND

POSES = 12
TRIED = 1000  # Places, of which those are the first on land that was made for walking.
RISEN, RISEN_PITCH = 10.0, -30.0  # m above the ground, and degrees, of the sheet's last row.
FOOTHOLD = 0.5  # m from a place within which there must be ground.


def roaming_cameras(world: World, ground: Array) -> list[Camera]:
    """Stand at seeded places on the (N, 3) `ground`, anywhere that a walker is meant to go."""
    rng, line = np.random.default_rng(SEED), Tour.of(world.graph).line[:, :2]
    roaming = Roaming.of(world.spec, centre := np.mean([*world.spec.area] or [world.stations[0]], axis=0))
    corners = roaming.corners(line - centre[:2])
    plan = rng.uniform(corners.min(axis=0) - STANDOFF, corners.max(axis=0) + STANDOFF, (TRIED, 2))
    plan = plan[roaming.holds(plan, distance_to_line(plan, line - centre[:2]))] + centre[:2]
    apart, nearest = KDTree(ground[:, :2]).query(plan)
    eyes = np.column_stack([plan, ground[nearest, 2] + world.spec.eye_height])[apart < FOOTHOLD]
    return [square_camera(eye, rng.uniform(0, 360)) for eye in eyes[:POSES].tolist()]


def measure_roaming(
    world: World, renderer: Renderer, skies: Skies, describe: Describer | None
) -> tuple[Figures, Array]:
    """The world must be loaded. The sheet shows each view, and the whole from above."""

    def sheets() -> Iterator[Sheet]:
        return (each for part in world.finished_parts() for each in read_sheets(world, world.shown(part)))

    ground = np.vstack([each.positions[each.mask] for each in sheets() if each.layer == Layer.GROUND])
    photographs = (read_colour(world.file(sphere_name(k), PANORAMA)) for k in range(len(world.stations)))
    bank, every = describe and Bank(photographs, describe), Texels(sheets())
    found, frames = [], []
    for camera in roaming_cameras(world, ground):
        view = under_sky(renderer, skies, camera, VIEW_FINENESS)
        due = camera_rays(camera)[..., 2] < np.sin(np.radians(ALWAYS_LAND))
        unlikeness = bank.unlikeness(view.colour) if bank else None
        found.append((unlikeness, every.enlarged(view, camera), float(1 - view.mask[due].mean())))
        frames.append((f"x {camera.position[0]:.1f}  y {camera.position[1]:.1f}", view.colour))
    above = world.stations[len(world.stations) // 2] + (0, 0, RISEN - world.spec.eye_height)
    for yaw in range(0, 360, 90):
        camera = replace(square_camera(above.tolist(), yaw), pitch=RISEN_PITCH)
        frames.append((f"{RISEN:g} m up", under_sky(renderer, skies, camera, VIEW_FINENESS).colour))
    figures = {
        name: mean_of(each[k] for each in found) for k, name in enumerate(("unlikeness", "enlarged", "holes"))
    }
    return figures, contact_sheet(frames)
