"""Noise, and the rocks, plants and building blocks of the procedural scenes, as coloured triangles."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ...types import Array

Colour = tuple[float, float, float] | Array  # Linear albedo.
Point = tuple[float, float, float]
UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Shape:
    vertices: Array  # (N, 3)
    triangles: Array  # (T, 3)
    colours: Array  # (N, 3)
    material: str  # A key of `procedural_scenes.SURFACES`.


class Noise:
    """Fractal value noise runs from about -1 to 1 over a plane. Its largest features are one unit wide."""

    def __init__(self, random: Generator) -> None:
        self._lattice = random.uniform(-1, 1, (256, 256))

    def __call__(self, x: Array, y: Array, octaves: int = 4) -> Array:
        total = np.zeros(np.broadcast(x, y).shape)
        for octave in range(octaves):
            x, y = 0.8 * x + 0.6 * y + 17.3, 0.8 * y - 0.6 * x + 5.1  # Turned, to hide the lattice.
            column, row = np.floor(x).astype(int), np.floor(y).astype(int)
            across, down = ramp(x - column, 0, 1), ramp(y - row, 0, 1)
            for right, below in np.ndindex(2, 2):
                weight = (across if right else 1 - across) * (down if below else 1 - down)
                total += 0.5**octave * weight * self._lattice[(column + right) & 255, (row + below) & 255]
            x, y = 2 * x, 2 * y
        return total


def ramp(values: Array, start: float, end: float) -> Array:
    """Rise smoothly from 0 at `start` to 1 at `end`."""
    share = np.clip((values - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def mix(first: Colour, second: Colour, share: Array) -> Array:
    return np.asarray(first) + (np.asarray(second) - first) * share[..., None]


def grid(positions: Array, colours: Array, material: str) -> Shape:
    """Make a surface of (H, W, 3) positions."""
    index = np.arange(positions[..., 0].size).reshape(positions.shape[:2])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return Shape(positions.reshape(-1, 3), triangles, colours.reshape(-1, 3), material)


def _loose_triangles(corners: Array, colours: Array) -> Shape:
    colours = np.broadcast_to(colours, corners.shape).reshape(-1, 3)
    return Shape(corners.reshape(-1, 3), np.arange(len(colours)).reshape(-1, 3), colours, "leaf")


def _directions(random: Generator, count: int) -> Array:
    vectors = random.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def rock(random: Generator, colour: Colour, rows: int = 40) -> list[Shape]:
    """Make a ball of radius 1, with flat faces split off it."""
    around, up = np.meshgrid(np.linspace(-np.pi, np.pi, 2 * rows), np.linspace(-np.pi / 2, np.pi / 2, rows))
    rays = np.dstack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    facing = np.maximum(rays @ _directions(random, 22).T, 1e-3)
    radius = np.minimum((random.uniform(0.6, 0.95, 22) / facing).min(axis=-1), 1)
    rough = Noise(random)(3 * rays[..., 0] + 2 * rays[..., 2], 3 * rays[..., 1] - 2 * rays[..., 2])
    positions = rays * (radius + 0.04 * rough)[..., None] * (1, 0.85, 0.75) + 0.2 * UP
    shade = (0.45 + 0.55 * ramp(positions[..., 2], 0, 0.4)) * (1 + 0.2 * rough)
    return [grid(positions, shade[..., None] * colour, "stone")]


def joined(shapes: list[Shape]) -> Shape:
    starts = np.cumsum([0, *(len(shape.vertices) for shape in shapes[:-1])])
    return Shape(
        np.concatenate([shape.vertices for shape in shapes]),
        np.concatenate([shape.triangles + start for shape, start in zip(shapes, starts, strict=True)]),
        np.concatenate([shape.colours for shape in shapes]),
        shapes[0].material,
    )


def _limb(spine: Array, radii: Array, colour: Colour) -> Shape:
    angles = np.linspace(0, 2 * np.pi, 13)
    axis = spine[-1] - spine[0]
    side = np.cross(axis, (0.01, 1, 0.02))
    side, other = (vector / np.linalg.norm(vector) for vector in (side, np.cross(axis, side)))
    ring = np.cos(angles)[:, None] * side + np.sin(angles)[:, None] * other
    positions = spine[:, None] + radii[:, None, None] * ring
    return grid(positions, mix((0.04, 0.055, 0.02), colour, ramp(positions[..., 2], 0, 0.9)), "bark")


def _foliage(random: Generator, tufts: Array, spread: float, leaf: float, each: int, colour: Colour) -> Shape:
    """Put `each` leaves around every tuft, darker on its underside."""
    count = len(tufts) * each
    offsets = _directions(random, count) * random.random((count, 1)) ** 0.4
    centres = np.repeat(tufts, each, axis=0) + spread * offsets * (1, 1, 0.6)
    corners = centres[:, None] + leaf * _directions(random, 3 * count).reshape(-1, 3, 3) * (1, 1, 0.6)
    shade = (0.8 + 0.45 * offsets[:, 2:]) * np.repeat(random.uniform(0.7, 1.3, (len(tufts), 1)), each, axis=0)
    return _loose_triangles(corners, (shade * colour * random.uniform(0.85, 1.15, (count, 3)))[:, None])


def tree(random: Generator, height: float, bare: float, colour: Colour) -> list[Shape]:
    """Branches begin at the share `bare` of its height."""
    bark = (0.17, 0.13, 0.095)
    share = np.linspace(0, 1, 20) ** 1.7
    spine = np.cumsum(random.normal(0, 0.004 * height, (20, 3)) * share[:, None] ** 0.5, axis=0)
    spine[:, 2] = share * height - 0.3
    shapes = [_limb(spine, 0.017 * height * (1.05 - share + 0.7 * np.exp(-share * 25)), bark)]
    tufts = [spine[-1:]]
    for index, at in enumerate(np.linspace(bare, 0.95, 16)):
        start = np.array([np.interp(at, share, axis) for axis in spine.T])
        angle, along = 2.4 * index + random.normal(0, 0.4), np.linspace(0, 1, 5)[:, None]
        length = 0.3 * height * (1.25 - at) * random.uniform(0.8, 1.3)
        branch = start + length * (along * (np.cos(angle), np.sin(angle), 0.2) + 0.3 * along**2 * UP)
        shapes.append(_limb(branch, 0.005 * height * (1.1 - along[:, 0]) * (1.3 - at), bark))
        tufts.append(branch[[2, 3, 4, 4]] + random.normal(0, 0.03 * height, (4, 3)))
    return [joined(shapes), _foliage(random, np.concatenate(tufts), 0.075 * height, 0.14, 130, colour)]


def bush(random: Generator, colour: Colour) -> list[Shape]:
    """It is about 1 m high and in radius."""
    tufts = _directions(random, 26) * random.uniform(0.3, 0.75, (26, 1))
    tufts[:, 2] = np.abs(tufts[:, 2]) + 0.1
    return [_foliage(random, tufts, 0.3, 0.05, 170, colour)]


def grass(random: Generator, roots: Array, height: float, colours: Array) -> Shape:
    """Grow a tuft of blades at each of (N, 3) roots."""
    blades = 12
    size = height * np.repeat(random.uniform(0.4, 1.3, (len(roots), 1)), blades, axis=0)
    lean = random.normal(0, 0.35, (len(size), 3)) * (1, 1, 0.4)
    base = np.repeat(roots, blades, axis=0) + 0.4 * size * lean * (1, 1, 0)
    width = 0.009 * _directions(random, len(size)) * (1, 1, 0)
    corners = np.stack([base - width, base + width, base + size * (UP + lean)], axis=1)
    tint = np.repeat(colours, blades, axis=0) * random.uniform(0.7, 1.3, (len(size), 1))
    return _loose_triangles(corners, tint[:, None] * np.array([0.6, 0.6, 1.5])[:, None])


def litter(random: Generator, positions: Array, colours: tuple[Colour, Colour]) -> Shape:
    """Drop a leaf at each of (N, 3) positions."""
    corners = 0.06 * _directions(random, 3 * len(positions)).reshape(-1, 3, 3) * (1, 1, 0.2)
    tint = mix(*colours, random.random(len(positions)) ** 2)
    return _loose_triangles(positions[:, None] + corners + 0.015 * UP, tint[:, None])


def _quads(corners: Array, colours: Array, material: str) -> Shape:
    """Make flat quads of (N, 4, 3) corners, each of one colour."""
    triangles = 4 * np.arange(len(corners))[:, None] + (0, 1, 2, 0, 2, 3)
    colours = np.repeat(np.broadcast_to(colours, (len(corners), 3)), 4, axis=0)
    return Shape(corners.reshape(-1, 3), triangles.reshape(-1, 3), colours, material)


def box(low: Point, high: Point, colour: Colour, material: str = "paint", taper: float = 0.0) -> Shape:
    """It spans two opposite corners. Its top is narrower than its base by the share `taper`."""
    signs = np.array(list(np.ndindex(2, 2, 2))) - 0.5
    signs[signs[:, 2] > 0, :2] *= 1 - taper
    corners = np.add(low, high) / 2 + signs * np.subtract(high, low)
    faces = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
    return _quads(corners[faces], np.asarray(colour), material)


def tiles(
    random: Generator,
    corner: Point,
    along: Array,
    across: Array,
    size: tuple[float, float],
    colour: Colour,
    variation: float = 0.2,
    joint: float = 0.015,
    material: str = "paint",
) -> Shape:
    """Tile a rectangle in courses along its first side, `joint` metres apart, each tile in its own shade."""
    sides = np.linalg.norm([along, across], axis=1)
    counts = np.ceil(sides / size).astype(int)
    column, row = (index.ravel() for index in np.indices((counts[0] + 1, counts[1])))
    middles = np.column_stack([column + row % 2 / 2, row + 0.5]) / counts
    square = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]) * (1 / counts - joint / sides)
    corners = np.clip(middles[:, None] + square, 0, 1) @ np.array([along, across]) + corner
    return _quads(corners, random.uniform(1 - variation, 1 + variation, (len(corners), 1)) * colour, material)


def post(
    place: tuple[float, float],
    outline: list[tuple[float, float]],
    colour: Colour,
    material: str = "paint",
) -> Shape:
    """Make an upright, round thing from its (height, radius) outline."""
    angles, (heights, radii) = np.linspace(0, 2 * np.pi, 17), np.array(outline).T[..., None]
    parts = np.broadcast_arrays(place[0] + radii * np.cos(angles), place[1] + radii * np.sin(angles), heights)
    return grid(np.dstack(parts), np.full((*parts[0].shape, 3), colour), material)


def turned(shape: Shape, place: Point) -> Shape:
    """Lay a shape on its side, with its top toward -Y, and move it."""
    return replace(shape, vertices=shape.vertices[:, [0, 2, 1]] * (1, -1, 1) + place)
