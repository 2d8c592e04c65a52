"""Three seeded landscapes. In each, a clear trail runs along +X at height 0 for seven stations."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from ...geometry.projection import panorama_rays, unit_vectors
from ...types import Array
from .shapes import Colour, Noise, Shape, bush, grass, grid, litter, mix, ramp, rock, tree

TRAIL_LENGTH = 48.0  # m
TRAIL_CLEARANCE = 1.2  # m from the trail's middle to the nearest thing that stands.
HAZE = (0.62, 0.72, 0.85)
_GRID_SIZE = 520

Height = Callable[[Array, Array], Array]


@dataclass
class Landscape:
    random: Generator
    height: Height
    viewpoints: Array  # (N, 2) positions that nothing may stand on.
    sun: Array  # Unit vector towards it.
    visibility: float  # m in which haze takes 63% of the light.
    ambient: Colour = (0.36, 0.42, 0.52)  # Light from the sky.
    sunshine: float = 1.0  # Of full daylight.
    # Shapes, and their (N, 5) copies: x, y, z, yaw in radians, scale.
    things: list[tuple[list[Shape], Array]] = field(default_factory=list)

    def add(self, shape: Shape) -> None:
        self.things.append(([shape], np.array([[0, 0, 0, 0, 1.0]])))

    def positions(self, count: int, reach: float) -> Array:
        """Draw (N, 3) positions on the ground, which thin out with distance from the trail."""
        x = self.random.uniform(-8, TRAIL_LENGTH + 8, count) + self.random.normal(0, reach, count)
        y = self.random.normal(0, reach, count)
        return np.stack([x, y, self.height(x, y)], axis=1)

    def scatter(
        self, kinds: list[list[Shape]], positions: Array, scales: tuple[float, float], footprint: float = 1.0
    ) -> None:
        """Most copies are small. `footprint` is the radius at scale 1; with 0, they lie on the trail too."""
        scale = scales[0] * (scales[1] / scales[0]) ** (self.random.random(len(positions)) ** 2)
        copies = np.column_stack([positions, self.random.uniform(0, 2 * np.pi, len(positions)), scale])
        if footprint:
            x, y = positions[:, 0], positions[:, 1]
            apart = np.linalg.norm(positions[:, None, :2] - self.viewpoints, axis=-1).min(
                axis=1, initial=np.inf
            )
            copies = copies[np.minimum(_from_trail(x, y), apart) > TRAIL_CLEARANCE + footprint * scale]
        self.things += [(kind, copies[index :: len(kinds)]) for index, kind in enumerate(kinds)]

    def sky(self, width: int) -> Array:
        """Paint a panorama in linear light: a gradient, clouds and the sun."""
        rays = panorama_rays(width)[: width // 4]
        up = rays[..., 2]
        colour = mix((0.1, 0.24, 0.62), HAZE, np.exp(-4.5 * up))
        cloud = Noise(self.random)(1.6 * rays[..., 0] / (up + 0.12), 1.6 * rays[..., 1] / (up + 0.12), 6)
        white = mix((0.95, 0.95, 0.95), (0.62, 0.65, 0.72), ramp(cloud, 0.45, 1.1))
        colour = mix(colour, white, ramp(cloud, 0.15, 0.6) * ramp(up, 0.02, 0.15))
        off_sun = 1 - rays @ self.sun
        colour += (0.25 * np.exp(-off_sun / 0.06) + 2 * np.exp(-off_sun / 0.001))[..., None]
        return np.vstack([colour, np.broadcast_to(HAZE, colour.shape)])


def _from_trail(x: Array, y: Array) -> Array:
    return np.hypot(x - np.clip(x, -2, TRAIL_LENGTH + 2), y)


def _plan(reach: float, growth: float) -> tuple[Array, Array]:
    """Return a grid that is fine along the trail and coarse `reach` metres away."""
    even = np.linspace(-1, 1, _GRID_SIZE)
    spread = reach * np.sinh(growth * even) / np.sinh(growth)
    x, y = np.meshgrid(TRAIL_LENGTH / 2 + spread + TRAIL_LENGTH * even, spread)
    return x, y


def sun_at(random: Generator, elevation: float) -> Array:
    return unit_vectors(np.array(random.uniform(0, 2 * np.pi)), np.radians(elevation))


def _rolling(noise: Noise, hills: float) -> Height:
    def height(x: Array, y: Array) -> Array:
        away = _from_trail(x, y)
        near = 0.25 * noise(x / 4, y / 4) * ramp(away, 0.3, 4)
        near += 2.2 * noise(y / 25, x / 25) * ramp(away, 1, 22)
        return near + hills * ramp(away, 30, 700) * (0.7 + noise(x / 400, y / 400, 6))

    return height


def _trodden(noise: Noise, x: Array, y: Array) -> Array:
    return 1 - ramp(np.abs(y + 0.4 * noise(x / 6, 0 * y, 2)) + 0.35 * noise(2 * x, 2 * y), 0.4, 1.1)


def terrain(random: Generator, viewpoints: Array) -> Landscape:
    """Make open, rolling grassland with rocks, bushes, a few trees and far hills."""
    noise = Noise(random)
    land = Landscape(random, _rolling(noise, 90), viewpoints, sun_at(random, 42), 2200)

    def green(x: Array, y: Array) -> Array:
        meadow = mix((0.1, 0.15, 0.035), (0.27, 0.24, 0.09), ramp(noise(x / 5, y / 5, 5), -0.6, 0.8))
        return mix(meadow, (0.04, 0.07, 0.03), ramp(noise(y / 70, x / 70, 5), 0, 0.4) * ramp(abs(y), 40, 120))

    def bare(x: Array, y: Array) -> Array:
        return np.maximum(_trodden(noise, x, y), ramp(noise(y / 3, x / 3, 5), 0.45, 0.8))

    x, y = _plan(1800, 7)
    soil = mix(green(x, y), (0.3, 0.23, 0.15), bare(x, y))
    land.add(grid(np.dstack([x, y, land.height(x, y)]), soil, "soil"))
    roots = land.positions(45_000, 7)
    roots = roots[bare(roots[:, 0], roots[:, 1]) < random.random(len(roots)) ** 2]
    land.add(grass(random, roots, 0.16, 1.2 * green(roots[:, 0], roots[:, 1])))
    rocks = [rock(random, (0.33, 0.31, 0.28)) for _ in range(6)]
    land.scatter(rocks, land.positions(300, 16), (0.25, 2.2))
    pebbles = [rock(random, (0.36, 0.32, 0.27), 6) for _ in range(3)]
    land.scatter(pebbles, land.positions(3000, 3), (0.02, 0.1), 0)
    land.scatter([bush(random, (0.08, 0.13, 0.035)) for _ in range(3)], land.positions(260, 28), (0.6, 1.7))
    trees = [tree(random, 8, 0.25, (0.07, 0.13, 0.03)) for _ in range(3)]
    land.scatter(trees, land.positions(220, 90), (0.7, 1.5), 4)
    return land


def forest(random: Generator, viewpoints: Array) -> Landscape:
    """Grow tall trunks under a broken canopy, with undergrowth and fallen leaves."""
    noise = Noise(random)
    land = Landscape(random, _rolling(noise, 60), viewpoints, sun_at(random, 55), 900, (0.56, 0.6, 0.54))
    x, y = _plan(600, 6)
    floor = mix((0.13, 0.085, 0.045), (0.07, 0.12, 0.03), ramp(noise(x / 4, y / 4, 5), -0.2, 0.4))
    floor = mix(floor, (0.24, 0.18, 0.12), _trodden(noise, x, y))
    land.add(grid(np.dstack([x, y, land.height(x, y)]), floor, "soil"))
    land.add(litter(random, land.positions(160_000, 5), ((0.09, 0.05, 0.025), (0.38, 0.23, 0.09))))
    roots = land.positions(24_000, 8)
    roots = roots[(noise(roots[:, 0] / 4, roots[:, 1] / 4, 5) > 0.1) & (np.abs(roots[:, 1]) > 1)]
    land.add(grass(random, roots, 0.2, np.tile((0.1, 0.18, 0.04), (len(roots), 1))))
    trees = [tree(random, 14, bare, (0.13, 0.2, 0.04)) for bare in (0.3, 0.4, 0.45, 0.5, 0.55)]
    land.scatter(trees, np.vstack([land.positions(75, 13), land.positions(420, 60)]), (0.7, 1.5), 0.8)
    land.scatter([bush(random, (0.08, 0.16, 0.035)) for _ in range(3)], land.positions(380, 22), (0.6, 2.0))
    land.scatter([rock(random, (0.2, 0.21, 0.16)) for _ in range(3)], land.positions(90, 12), (0.2, 0.9))
    return land


def canyon(random: Generator, viewpoints: Array) -> Landscape:
    """Cut a dry, winding gorge between stepped sandstone walls."""
    noise = Noise(random)

    def height(x: Array, y: Array) -> Array:
        bend = 30 * ramp(x, TRAIL_LENGTH + 5, TRAIL_LENGTH + 60) - 30 * ramp(-x, 5, 60)
        into_wall = np.abs(y - bend) - 8 - 2.2 * noise(x / 11, y / 11, 5)
        wall = 1.5 * ramp(into_wall, -3, 1) + 20 * ramp(into_wall, -1, 10)
        ledges = wall + 0.5 * np.sin(1.7 * wall) + 0.12 * np.sin(5.3 * wall)
        return ledges * (1 + 0.25 * noise(y / 40, x / 40)) + 0.12 * noise(x / 2, y / 2) * ramp(abs(y), 0.3, 3)

    land = Landscape(random, height, viewpoints, sun_at(random, 58), 1200, (0.5, 0.45, 0.44))
    x, y = _plan(130, 3.6)
    z = height(x, y)
    strata = noise(1.6 * z + 0.3 * noise(x / 6, y / 6), x / 40, 4)
    cliff = mix((0.3, 0.13, 0.065), (0.52, 0.33, 0.19), ramp(strata, -0.8, 0.8))
    cliff *= 1 - 0.45 * ramp(noise(1.3 * x, z / 9), 0.1, 0.9)[..., None]  # Streaks left by water.
    sand = mix((0.46, 0.33, 0.21), (0.32, 0.23, 0.16), ramp(noise(x / 4, y / 1.5, 5), -0.5, 0.6))
    land.add(grid(np.dstack([x, y, z]), mix(sand, cliff, ramp(z, 0.4, 1.8)), "stone"))

    def floor(count: int) -> Array:
        positions = land.positions(count, 7)
        return positions[positions[:, 2] < 1.6]

    land.scatter([rock(random, (0.42, 0.25, 0.15)) for _ in range(6)], floor(330), (0.15, 1.6))
    land.scatter([rock(random, (0.4, 0.3, 0.22), 6) for _ in range(3)], floor(6000), (0.025, 0.13), 0)
    land.scatter([bush(random, (0.14, 0.17, 0.06)) for _ in range(3)], floor(70), (0.4, 1.1))
    roots = floor(900)
    roots = roots[np.abs(roots[:, 1]) > 1.5]
    land.add(grass(random, roots, 0.25, np.tile((0.35, 0.3, 0.13), (len(roots), 1))))
    return land
