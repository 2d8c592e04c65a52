"""Two seeded places that people built: a street and a row of halls, each along the landscapes' trail."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from ...types import Array
from .landscapes import Landscape, sun_at
from .shapes import UP, Colour, Shape, box, bush, joined, mix, post, ramp, tiles, tree, turned

ALONG, ACROSS = np.eye(3)[:2]
KERB, PAVEMENT = 4.6, 3.0  # m from the street's middle, and wide.
STREET = (-45.0, 85.0)  # m along X, between the houses that close it.
HALL_ENDS = (-7.0, 2.0, 14.5, 27.0, 37.0, 53.0)  # m along X, clear of every station and view.
DOORWAY = (1.2, 2.7)  # m to each side of the trail, and high.
STEPS, RISE, TREAD = 9, 0.17, 0.32  # Of a flight of stairs; m.
TERRACE = (7.0, 2.3)  # m beyond the last step, and to each side of the trail: clear of the parked cars.
IRON, TRIM, GLASS, WOOD = (0.03, 0.035, 0.035), (0.62, 0.6, 0.55), (0.03, 0.045, 0.06), (0.2, 0.1, 0.04)
BEAMS = 1.6 * np.array(WOOD)
DAYLIGHT = (1.7, 1.9, 2.1)  # Above 1, so that a pane shines.
RENDERS = ((0.55, 0.42, 0.26), (0.36, 0.15, 0.09), (0.55, 0.53, 0.48), (0.3, 0.33, 0.3), (0.5, 0.3, 0.2))


def _level(x: Array, y: Array) -> Array:
    return np.zeros(np.broadcast(x, y).shape)


def _dye(random: Generator) -> Array:
    return random.uniform(0.03, 0.15) + 0.22 * random.random(3) ** 2


def _place(land: Landscape, shapes: list[Shape], x: float, y: float, yaw: float, z: float = 0.0) -> None:
    """Add one copy, with one mesh for each material. `yaw` is in quarter turns."""
    materials = sorted({shape.material for shape in shapes})
    meshes = [joined([shape for shape in shapes if shape.material == name]) for name in materials]
    land.things.append((meshes, np.array([[x, y, z, yaw * np.pi / 2, 1.0]])))


def _stand(land: Landscape, shapes: list[Shape], x: float, y: float, yaw: float, z: float = 0.0) -> None:
    """Place shapes, unless they would crowd a viewpoint."""
    radius = max(np.linalg.norm(shape.vertices[:, :2], axis=1).max() for shape in shapes)
    if np.linalg.norm(land.viewpoints - (x, y), axis=1).min(initial=np.inf) > radius + 0.5:
        _place(land, shapes, x, y, yaw, z)


def _window(x: float, sill: float, width: float, height: float, pane: Colour, material: str) -> list[Shape]:
    """Make a window on a wall along X that faces +Y."""
    left, right, top = x - width / 2, x + width / 2, sill + height
    bars = [((at - 0.04, 0, sill), (at + 0.04, 0.08, top)) for at in (left, x, right)]
    bars += [((left, 0, at - 0.04), (right, 0.07, at + 0.04)) for at in (sill + 0.65 * height, top)]
    bars += [((left - 0.12, 0, sill - 0.1), (right + 0.12, 0.16, sill))]
    return [
        box((left, 0, sill), (right, 0.03, top), pane, material),
        *(box(*bar, TRIM, material) for bar in bars),
    ]


def _house(random: Generator, width: float) -> list[Shape]:
    """Its front runs from the origin along X and faces +Y."""
    storeys = int(random.integers(2, 6))
    height, colour = 3.2 * storeys + 1, np.array(RENDERS[random.integers(len(RENDERS))])
    shapes = [
        box((0, -10, 0), (width, -0.01, height), 0.7 * colour),
        tiles(random, (0, 0, 0), width * ALONG, height * UP, (0.6, 0.28), colour),
        box((0, 0, height - 0.35), (width, 0.35, height), TRIM),
        box((0, 0, 3.3), (width, 0.1, 3.5), TRIM),
        box((0, 0, 0), (width, 0.05, 0.6), 0.4 * colour),
    ]
    bays = max(round(width / 2.6), 1)
    for bay, x in enumerate((np.arange(bays) + 0.5) * width / bays):
        if bay % 3 == 1:
            shapes.append(box((x - 0.6, 0, 0), (x + 0.6, 0.09, 2.4), 0.5 * _dye(random)))
            shapes.append(box((x - 1, 0, 2.65), (x + 1, 0.7, 2.8), _dye(random)))
        else:
            shapes += _window(x, 0.9, 1.7, 1.8, GLASS, "paint")
        for storey in range(1, storeys):
            shapes += _window(x, 3.2 * storey + 1.1, 1.1, 1.7, GLASS, "paint")
    return shapes


def _car(random: Generator) -> list[Shape]:
    colour = _dye(random)
    wheels = [
        turned(post((0, 0), [(0, 0), (0, 0.32), (0.22, 0.32), (0.22, 0)], IRON), (x, y, 0.32))
        for x in (-1.3, 1.3)
        for y in (-0.66, 0.88)
    ]
    return [
        box((-2.1, -0.85, 0.25), (2.1, 0.85, 0.88), colour, taper=0.05),
        box((-1.6, -0.8, 0.88), (1.0, 0.8, 1.4), GLASS, taper=0.22),
        box((-1.33, -0.64, 1.4), (0.73, 0.64, 1.45), colour),
        box((-2.16, -0.8, 0.3), (2.16, 0.8, 0.45), IRON),
        *wheels,
    ]


def street(random: Generator, viewpoints: Array) -> Landscape:
    """Lay cobbles between kerbs and houses of several heights, with lamps, trees, bins and parked cars."""
    land = Landscape(random, _level, viewpoints, sun_at(random, 55), 1500, (0.55, 0.57, 0.62))
    (start, end), front = STREET, KERB + PAVEMENT
    length = (end - start) * ALONG
    land.add(box((-900, -900, -1), (900, 900, -0.01), (0.06, 0.06, 0.055)))
    land.add(tiles(random, (start, -KERB, 0), length, 2 * KERB * ACROSS, (0.3, 0.2), np.full(3, 0.17)))
    lamp = [post((0, 0), [(0, 0.11), (0.9, 0.06), (4.2, 0.04)], IRON)]
    lamp.append(post((0, 0), [(4.2, 0.08), (4.6, 0.22), (4.75, 0)], TRIM))
    for side in (-1, 1):
        near, far = sorted((side * KERB, side * (front + 2)))
        land.add(box((start, near, 0), (end, far, 0.12), (0.22, 0.21, 0.2)))
        paved = (far - near) * ACROSS
        land.add(tiles(random, (start, near, 0.125), length, paved, (0.8, 0.55), (0.36, 0.33, 0.29)))
        x = start
        while x < end:
            width = random.uniform(7, 14)
            y = side * (front + random.uniform(0, 1.2))
            _place(land, _house(random, width), x + width * (side > 0), y, 1 + side)
            x += width + 5 * (random.random() < 0.15)
        for x in np.arange(start + random.uniform(2, 12), end - 5, 13):
            _stand(land, lamp, x, side * (KERB + 0.4), 0)
            litter_bin = post((0, 0), [(0, 0.25), (0.95, 0.3), (1.05, 0)], 0.4 * _dye(random))
            _stand(land, [litter_bin], x + 2, side * (front - 0.8), 0)
            if random.random() < 0.5:
                _place(land, tree(random, 6.5, 0.45, (0.08, 0.15, 0.03)), x + 6, side * (KERB + 1), 0)
        for x in np.arange(start + 4, end - 4, 5.6):
            if random.random() < 0.5:
                _stand(land, _car(random), x, side * (KERB - 1.1), 1 + side)
    _place(land, _house(random, 30), start, 15, -1)
    _place(land, _house(random, 30), end, -15, 1)
    return land


def add_stairs(land: Landscape, foot: float) -> None:
    """Build stone steps on level ground, from x = `foot` up to a paved terrace with a railing."""
    (beyond, half), top = TERRACE, STEPS * RISE
    end = foot + STEPS * TREAD + beyond
    for step in range(STEPS):
        front, z = foot + step * TREAD, (step + 1) * RISE
        land.add(box((front, -half, z - RISE), (end, half, z - 0.004), (0.2, 0.18, 0.16), "stone"))
        depth = end - front if step == STEPS - 1 else TREAD + 0.02
        corner, sides = (front - 0.02, -half, z), (2 * half * ACROSS, depth * ALONG)
        land.add(tiles(land.random, corner, *sides, (0.7, 0.45), (0.4, 0.35, 0.28)))
    first = foot + STEPS * TREAD
    for y in (0.05 - half, half - 0.05):
        land.add(box((first, y - 0.03, top + 0.95), (end, y + 0.03, top + 1), IRON))
        for x in np.linspace(first, end, 8):
            land.add(post((x, y), [(top, 0.025), (top + 0.95, 0.025)], IRON))

    def height(x: Array, y: Array) -> Array:
        return RISE * np.clip(np.ceil((x - foot) / TREAD), 0, STEPS) * ((np.abs(y) < half) & (x < end))

    land.height = height


def _legs(half_x: float, half_y: float, height: float) -> list[Shape]:
    corners = [(x, y) for x in (-half_x, half_x) for y in (-half_y, half_y)]
    return [box((x - 0.03, y - 0.03, 0), (x + 0.03, y + 0.03, height), WOOD) for x, y in corners]


def _table(random: Generator) -> list[Shape]:
    shapes = [box((-0.8, -0.45, 0.72), (0.8, 0.45, 0.77), WOOD), *_legs(0.72, 0.38, 0.72)]
    shapes.append(post((0.2, 0), [(0.77, 0.05), (0.9, 0.11), (1.05, 0.04), (1.1, 0.06)], _dye(random)))
    cloth = _dye(random)
    for side in (-1, 1):
        near, far = sorted((side * 0.85, side * 1.25))
        shapes.append(box((near, -0.22, 0.1), (far, 0.22, 0.47), cloth))
        shapes.append(box((side * 1.25 - 0.04, -0.22, 0), (side * 1.25 + 0.04, 0.22, 0.98), cloth))
    return shapes


def _sofa(random: Generator) -> list[Shape]:
    cloth = _dye(random)
    arms = [box((x - 0.1, -0.45, 0.1), (x + 0.1, 0.45, 0.62), 0.8 * cloth) for x in (-1, 1)]
    seats = [box((x, -0.3, 0.1), (x + 0.88, 0.47, 0.45), 1.2 * cloth, taper=0.04) for x in (-0.89, 0.01)]
    return [box((-0.9, -0.45, 0.1), (0.9, -0.22, 0.9), cloth), *arms, *seats, *_legs(1, 0.38, 0.1)]


def _bookcase(random: Generator) -> list[Shape]:
    shapes = [box((-0.8, 0, 0), (0.8, 0.3, 2.1), 0.4 * np.array(WOOD))]
    for z in np.arange(0.1, 2.1, 0.39):
        shapes.append(box((-0.82, 0, z - 0.04), (0.82, 0.42, z), WOOD))
        for x in np.arange(-0.75, 0.7, 0.075) if z < 2 else ():
            shapes.append(box((x, 0.3, z), (x + 0.065, 0.38, z + random.uniform(0.2, 0.32)), _dye(random)))
    return shapes


def _painting(random: Generator, x: float) -> list[Shape]:
    canvas = tiles(random, (x - 0.55, 0.06, 1.5), 1.1 * ALONG, 0.9 * UP, (0.3, 0.2), _dye(random), 0.8)
    return [box((x - 0.62, 0, 1.43), (x + 0.62, 0.05, 2.47), WOOD, "plaster"), canvas]


def _wall(
    random: Generator, span: tuple[float, float], low: float, high: float, colour: Array
) -> list[Shape]:
    """It runs along X and faces +Y. Shade toward floor and ceiling stands in for bounced light."""
    left, right = span
    sides = (right - left) * ALONG, (high - low) * UP
    face = tiles(random, (left, 0, low), *sides, (0.5, 0.5), colour, 0.02, 0, "plaster")
    z = face.vertices[:, 2]
    face.colours[:] = mix(0.6 * face.colours, face.colours, ramp(z, -0.6, 1.2) * ramp(high - z, -0.6, 1))
    shapes = [face, box((left, 0, high - 0.18), (right, 0.12, high), TRIM, "plaster")]
    if not low:
        shapes.append(box((left, 0, 0), (right, 0.04, 0.16), TRIM, "plaster"))
        shapes.append(box((left, 0, 0.85), (right, 0.03, 0.91), TRIM, "plaster"))
    return shapes


def _hall(land: Landscape, start: float, end: float, half: float, height: float) -> None:
    random, length = land.random, end - start
    colour = 0.45 + 0.25 * random.random() + random.uniform(-0.08, 0.08, 3)
    bays = round(length / 3)
    middles = (np.arange(bays) + 0.5) * length / bays
    for side in (-1, 1):
        wall = _wall(random, (0, length), 0, height, colour)
        for bay, x in enumerate(middles):
            is_hung = (bay + side) % 3 == 0
            wall += _painting(random, x) if is_hung else _window(x, 1, 1.4, 2.2, DAYLIGHT, "plaster")
        _place(land, wall, end if side > 0 else start, side * half, 1 + side)
        door = DOORWAY[0] * (HALL_ENDS[0] < (end if side > 0 else start) < HALL_ENDS[-1])
        wall = _wall(random, (-half, -door), 0, height, colour)
        wall += _wall(random, (door, half), 0, height, colour)
        if door:
            wall += _wall(random, (-door, door), DOORWAY[1], height, colour)
            wall += [
                box((x - 0.1, -0.1, 0), (x + 0.1, 0.06, DOORWAY[1]), WOOD, "plaster") for x in (-door, door)
            ]
        at = end - 0.1 if side > 0 else start + 0.1
        _place(land, wall + _painting(random, 3), at, 0, side)
        _stand(land, _bookcase(random), at, -3.2 * side, side)
        pot = post((0, 0), [(0, 0.25), (0.55, 0.36), (0.55, 0)], (0.35, 0.14, 0.07))
        _stand(land, [pot], at - side, side * (half - 1), 0)
        _stand(land, bush(random, (0.06, 0.15, 0.04)), at - side, side * (half - 1), 0, 0.5)
        for x in start + middles:
            piece = (_table, _sofa)[random.integers(2)](random)
            _stand(land, piece, x, side * random.uniform(2.2, half - 0.8), 1 + side)
    for x in start + middles:
        land.add(box((x - 0.12, -half, height - 0.22), (x + 0.12, half, height), BEAMS, "plaster"))
        pendant = [(height - 1.1, 0.3), (height - 0.85, 0.02), (height, 0.01)]
        land.add(post((x + 1.2, random.choice((-2.5, 2.5))), pendant, DAYLIGHT, "plaster"))
    rug = (start + random.uniform(1, 3), -1.4, 0.01)
    land.add(tiles(random, rug, 3.5 * ALONG, 2.8 * ACROSS, (0.2, 0.2), _dye(random), 0.4, 0))


def room(random: Generator, viewpoints: Array) -> Landscape:
    """Build halls with boarded floors, beamed ceilings, bright windows and furniture, joined by doorways."""
    land = Landscape(random, _level, viewpoints, sun_at(random, 68), 5000, (0.85, 0.82, 0.76), sunshine=0.45)
    half, height = random.uniform(5.3, 6.2), random.uniform(3.6, 4.6)
    start, end = HALL_ENDS[0], HALL_ENDS[-1]
    sides = (end - start) * ALONG, 2 * half * ACROSS
    shell = (start - 1, -half - 1, -0.01), (end + 1, half + 1, height + 0.01)
    land.add(box(*shell, (0.1, 0.08, 0.06), "plaster"))
    land.add(tiles(random, (start, -half, 0), *sides, (1.4, 0.16), (0.34, 0.2, 0.1)))
    land.add(tiles(random, (start, -half, height), *sides, (1, 1), (2.2, 2.2, 2.2), 0.03, 0.02, "plaster"))
    for ends in pairwise(HALL_ENDS):
        _hall(land, *ends, half, height)
    return land
