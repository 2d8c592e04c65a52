"""A house of five furnished rooms with blank walls, shot once in each room and once in each door."""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.capture.poses.tilting import tilted
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import longitudes, panorama_rays

EYE_HEIGHT, CEILING = 1.7, 2.6
WALL, DOOR_WIDTH, DOOR_HEIGHT = 0.12, 0.9, 2.05
# Each room's least and greatest corner. The first is a hall, with doors to three others.
ROOMS = (
    ((0.0, 0.0), (5.0, 4.0)),
    ((-3.6, 0.0), (0.0, 4.0)),
    ((0.0, 4.0), (5.0, 7.6)),
    ((5.0, 0.0), (9.0, 4.0)),
    ((5.0, 4.0), (9.0, 7.6)),
)
DOORS = ((0.0, 1.5), (3.4, 4.0), (5.0, 2.4), (7.6, 4.0))  # Their middles.
# Rooms and doors by turns, as one would go through it.
WALK = ((-1.9, 2.1), DOORS[0], (2.4, 1.9), DOORS[1], (2.6, 5.9), DOORS[2], (7.1, 1.9), DOORS[3], (6.9, 5.8))
TEXELS, TEXELS_PER_METRE = 2048, 90


def _along(axis, span, depth, heights):
    """Return the corners of a box that runs along an axis."""
    return np.array([span, depth, heights] if axis == 0 else [depth, span, heights], float).T


def _sides(room):
    """Yield each wall's axis, its ends, where it lies, the way into the room, and its doors' middles."""
    for axis in (0, 1):
        ends = room[0][axis], room[1][axis]
        for inward, corner in ((1, room[0]), (-1, room[1])):
            at = corner[1 - axis]
            doors = [door[axis] for door in DOORS if door[1 - axis] == at and ends[0] < door[axis] < ends[1]]
            yield axis, ends, at, inward, doors


@cache
def boxes(seed=0):
    """Return the corners, paint and contrast of each. The seed chooses the furniture and the colours."""
    random, found = np.random.default_rng(seed), []

    def add(corners, contrast, paint=None):
        found.append((np.sort(corners, axis=0), paint or tuple(random.uniform(60, 190, 3)), contrast))

    for room in ROOMS:
        plaster = tuple(random.uniform(200, 225, 3))
        add(np.column_stack([room, (-0.1, 0)]), 0.06, tuple(random.uniform(110, 150, 3)))
        add(np.column_stack([room, (CEILING, CEILING + 0.1)]), 0, (225, 225, 220))
        for axis, ends, at, inward, doors in _sides(room):
            face = at + inward * WALL / 2
            cuts = [ends[0], *(door + side * DOOR_WIDTH / 2 for door in doors for side in (-1, 1)), ends[1]]
            for number, span in enumerate(pairwise(cuts)):
                add(_along(axis, span, (at, face), (DOOR_HEIGHT * (number % 2), CEILING)), 0, plaster)
                if number % 2 or span[1] - span[0] < 1.9:
                    continue
                start, tall = (
                    random.uniform(span[0] + 0.4, span[1] - 1.5),
                    random.choice([0.45, 0.8, 0.8, 1.9]),
                )
                span, deep = (start, start + random.uniform(0.7, 1.1)), random.uniform(0.35, 0.6)
                add(_along(axis, span, (face, face + inward * deep), (0, tall)), 0.25)
                if tall < 1:
                    add(_along(axis, span, (face, face + inward * 0.03), (1.25, 1.95)), 0.6)
    return found


def is_clear(start, end, seed=0):
    """Tell whether nothing stands on the straight way between two eye positions."""
    points = np.linspace(start, end, 400)[:, None]
    corners = np.array([box[0] for box in boxes(seed)])
    return not ((corners[:, 0] < points) & (points < corners[:, 1])).all(axis=2).any()


@cache
def _pattern(seed):
    random = np.random.default_rng(seed)
    octaves = (random.normal(0, 1, (TEXELS // size,) * 2).astype(np.float32) for size in (32, 11, 4))
    return sum(cv2.resize(octave, (TEXELS, TEXELS), interpolation=cv2.INTER_CUBIC) for octave in octaves) / 2


def _columns(corners, width):
    """Return those of a panorama in which a box may show, its corners measured from the camera."""
    if (corners[0, :2] <= 0).all() and (corners[1, :2] >= 0).all():
        return np.arange(width)
    plan = (corners[:, None, 0] + 1j * corners[None, :, 1]).ravel()
    own, every = np.angle(plan / plan.mean()), np.angle(np.exp(1j * longitudes(width)) / plan.mean())
    return np.flatnonzero((own.min() <= every) & (every <= own.max()))


def photograph(position, turn, width=1024, seed=0):
    """Colour and depth. `turn` has the camera's forward, left and up as its columns."""
    fine, things = 3 * width // 2, boxes(seed)
    rays = np.ascontiguousarray(panorama_rays(fine).T)  # Axis, column, row.
    slowness, depth = 1 / np.where(rays == 0, np.float32(1e-9), rays), np.full(rays.shape[1:], 99, np.float32)
    thing = np.zeros(depth.shape, int)
    corners = np.float32([box[0] - position for box in things])
    for number, own in enumerate(corners):
        columns = _columns(own, fine)
        both = own[..., None, None] * slowness[:, columns]
        enters = np.minimum(*both).max(axis=0)
        hit = (enters > 0) & (enters < np.minimum(np.maximum(*both).min(axis=0), depth[columns]))
        depth[columns], thing[columns] = (
            np.where(hit, enters, depth[columns]),
            np.where(hit, number, thing[columns]),
        )
    offsets = (depth * rays).T
    thing, depth = thing.T, np.ascontiguousarray(depth.T)
    axis = np.minimum(*(np.abs(corners[thing, side] - offsets) for side in (0, 1))).argmin(axis=2)
    x, y, z = np.moveaxis(offsets + np.float32(position), 2, 0)
    shifts = np.random.default_rng(seed).uniform(0, 20, (2, len(things)))[:, thing]
    texels = TEXELS_PER_METRE * (shifts + np.stack([np.where(axis == 0, y, x), np.where(axis == 2, y, z)]))
    grain = cv2.remap(_pattern(seed), *np.float32(texels % (TEXELS - 1)), cv2.INTER_LINEAR)
    paint, contrast = (np.float32([box[field] for box in things])[thing] for field in (1, 2))
    light = np.float32([0.8, 0.92, 1.0])[axis] * (1 + contrast * grain)
    camera_from_house = Rotation.from_matrix(turn).inv()
    colour = wrapped.resize(tilted(paint * light[..., None], camera_from_house, cv2.INTER_LINEAR), width)
    noise = np.random.default_rng(np.abs(1000 * np.array(position)).astype(int)).normal(
        0, 1, colour.shape[:2]
    )
    depth = wrapped.resize(tilted(depth, camera_from_house, cv2.INTER_NEAREST), width)
    return (colour + noise[..., None]).clip(0, 255).astype(np.uint8), depth
