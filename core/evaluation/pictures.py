"""Pictures to judge a world by eye: contact sheets and a map."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from ..geometry import wrapped
from ..protocols import Renderer
from ..route.tour import Tour
from ..storage.skies import Skies
from ..storage.world import World
from ..types import Array, Camera, PointCloud, View
from ..viewing.projecting import Projector, seen
from .course import height_near
from .poses import VIEW_FINENESS, view_camera

FRAMES = 16
FRAME_WIDTH = 400
FRAME_PITCH = -10.0  # Degrees. A walker watches the ground, and so joins are in plain view.
TURNING_POINTS = 9
TURNS = {"forward": 0, "left": 90, "backward": 180, "right": 270}  # Degrees from the path.
# From a single sphere's station: the step in metres, and the pitch.
AROUND = {
    "station": ((0, 0, 0), FRAME_PITCH),
    "1 m aside": ((0, 1, 0), FRAME_PITCH),
    "3 m aside": ((0, -3, 0), FRAME_PITCH),
    "3 m ahead": ((3, 0, 0), FRAME_PITCH),
    "3 m up": ((0, 0, 3), -25.0),
}
MAP_SIZE = 1100  # Pixels along the longer side.
MAP_MARGIN = 16.0  # m around the path.
MAP_CEILING = 0.5  # m above the eye line. A canopy or a tunnel's roof would hide the map.
_EMPTY, _WHITE, _SAFE, _PATH = (255, 0, 255), (255, 255, 255), (0, 230, 255), (255, 210, 0)


def _label(picture: Array, text: str, at: Sequence[int]) -> None:
    for colour, thickness in (((0, 0, 0), 3), (_WHITE, 1)):
        cv2.putText(picture, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, thickness, cv2.LINE_AA)


def contact_sheet(frames: Iterable[tuple[str, Array]], columns: int = 4, width: int = FRAME_WIDTH) -> Array:
    """Lay out pictures of one shape, each with its label."""
    tiles = []
    for text, frame in frames:
        tile = cv2.resize(frame, (width, width * len(frame) // frame.shape[1]), interpolation=cv2.INTER_AREA)
        _label(tile, text, (6, 18))
        tiles.append(np.pad(tile, ((1, 1), (1, 1), (0, 0))))
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])


def marked(picture: Array, holes: Array) -> Array:
    """Paint holes magenta, and widen them so that a crack survives the sheet."""
    return np.where(wrapped.dilate(holes, 1)[..., None], np.array(_EMPTY, np.uint8), picture)


def under_sky(renderer: Renderer, skies: Skies, camera: Camera, fineness: int = 1) -> View:
    """Render with `fineness` × `fineness` samples in each pixel, and with a captured site's photographs."""
    return seen(renderer, camera, skies.at(camera.position), _projector(skies), fineness**2)


@lru_cache(1)
def _projector(skies: Skies) -> Projector:
    return Projector(skies.world)


def walk_sheet(renderer: Renderer, tour: Tour, skies: Skies) -> Array:
    """Look ahead from the start of the tour to its end. In a single sphere, make a full turn."""
    walked = np.linspace(0, tour.length, FRAMES)
    yaws = tour.yaws(walked) if tour.length else np.arange(FRAMES) * 360 / FRAMES
    labels = [f"{metres:.1f} m" for metres in walked] if tour.length else [f"{yaw:.0f} deg" for yaw in yaws]
    cameras = (
        view_camera(*pose, FRAME_PITCH, FRAME_WIDTH)
        for pose in zip(tour.positions(walked), yaws, strict=True)
    )
    frames = (under_sky(renderer, skies, camera, VIEW_FINENESS).colour for camera in cameras)
    return contact_sheet(zip(labels, frames, strict=True))


def turns_sheet(renderer: Renderer, tour: Tour, skies: Skies) -> Array:
    """Draw a row of `TURNS` at each of some points along the tour, or around a single sphere's station."""
    rows = [(name, tour.line[0] + step, 0.0, pitch) for name, (step, pitch) in AROUND.items()]
    if tour.length:
        walked = np.linspace(0, tour.length, TURNING_POINTS)
        poses = zip(walked, tour.positions(walked), tour.yaws(walked), strict=True)
        rows = [(f"{metres:.1f} m", position, yaw, FRAME_PITCH) for metres, position, yaw in poses]
    frames = (
        (f"{name}, {way}", under_sky(renderer, skies, view_camera(at, yaw + turn, pitch, FRAME_WIDTH)).colour)
        for name, at, yaw, pitch in rows
        for way, turn in TURNS.items()
    )
    return contact_sheet(frames, len(TURNS))


class _Plan:
    """A plan lays the world on the map's pixels, with +X to the right and +Y up."""

    def __init__(self, line: Array) -> None:
        low, high = line[:, :2].min(axis=0) - MAP_MARGIN, line[:, :2].max(axis=0) + MAP_MARGIN
        self.scale = MAP_SIZE / float((high - low).max())
        self.corner = np.array([low[0], high[1]], np.float32)
        self.width, self.height = np.rint((high - low) * self.scale).astype(int).tolist()

    def pixels(self, positions: Array) -> Array:
        return np.floor((positions[:, :2] - self.corner) * (self.scale, -self.scale)).astype(np.int32)

    def centres(self) -> Array:
        grid = np.dstack(np.meshgrid(np.arange(self.width), np.arange(self.height)))
        return self.corner + (grid + 0.5) / (self.scale, -self.scale)


def _from_above(clouds: Sequence[PointCloud], tour: Tour, plan: _Plan) -> Array:
    ceiling = (height_near(tour, plan.centres()) + MAP_CEILING).ravel()
    top, radius = np.full(len(ceiling), -np.inf, np.float32), np.zeros(len(ceiling), np.float32)
    colour = np.zeros((len(ceiling), 3), np.uint8)
    for cloud in clouds:
        column, row = plan.pixels(cloud.positions).T
        cell, height = row * plan.width + column, cloud.positions[:, 2]
        shown = np.flatnonzero((column >= 0) & (column < plan.width) & (row >= 0) & (row < plan.height))
        shown = shown[height[shown] <= ceiling[cell[shown]]]
        np.maximum.at(top, cell[shown], height[shown])
        shown = shown[height[shown] == top[cell[shown]]]
        colour[cell[shown]], radius[cell[shown]] = cloud.colours[shown], cloud.radii[shown]
    # A ball wider than a pixel also covers the empty pixels around its centre.
    distance, (row, column) = distance_transform_edt(
        np.isinf(top).reshape(plan.height, plan.width), return_indices=True
    )  # pyright: ignore[reportGeneralTypeIssues]
    nearest = row * plan.width + column
    covered = np.isfinite(top[nearest]) & (distance <= radius[nearest] * plan.scale + 1)
    return np.where(covered[..., None], colour[nearest], np.array(_EMPTY, np.uint8))


def top_down_map(clouds: Sequence[PointCloud], world: World) -> Array:
    """Draw the world below head height, with its path, stations and safe region. Magenta is empty."""
    tour = Tour.of(world.graph)
    plan = _Plan(tour.line)
    picture = _from_above(clouds, tour, plan)
    cv2.polylines(picture, list(map(plan.pixels, world.safe_region.border())), False, _SAFE, 2, cv2.LINE_AA)
    cv2.polylines(picture, [plan.pixels(tour.line)], False, _PATH, 1, cv2.LINE_AA)
    for index, (x, y) in enumerate(plan.pixels(world.stations).tolist()):
        cv2.circle(picture, (x, y), 4, _PATH, -1, cv2.LINE_AA)
        _label(picture, str(index), (x + 6, y - 6))
    bottom = plan.height - 12
    cv2.line(picture, (12, bottom), (12 + round(5 * plan.scale), bottom), _WHITE, 2)
    _label(picture, "5 m.  Yellow: path.  Blue: safe region.  Magenta: no points.", (12, bottom - 10))
    return picture
