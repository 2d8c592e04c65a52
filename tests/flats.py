"""A furnished flat of boxes, with blank walls and a plain carpet, and a 360° camera carried through it."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import panorama_rays

EYE_HEIGHT = 1.7
ROOM = (-3.0, -2.2, 0.0), (5.5, 2.0, 2.6)
# Uneven steps, through the door at x = 1.5 and round a corner.
WALK = ((-0.9, 0.3), (-0.2, 0.1), (0.12, 0.1), (0.9, 0.0), (1.7, 0.0), (2.4, 0.1), (2.8, 0.7))
TEXELS = 512


def _boxes(random):
    """Corners, and how strongly each is patterned."""
    boxes = [
        ((1.45, -2.2, 0), (1.55, -0.45, 2.6), 0),
        ((1.45, 0.45, 0), (1.55, 2.0, 2.6), 0),
        ((1.45, -0.45, 2.05), (1.55, 0.45, 2.6), 0),
    ]
    for x in (-2.6, -0.4, 2.0, 4.0):
        for side, wall in ((1, -2.2), (-1, 2.0)):
            start, tall = x + random.uniform(0, 0.4), random.choice([0.45, 0.75, 0.75, 1.9])
            near, far = sorted((wall, wall + side * random.uniform(0.4, 1.0)))
            boxes.append(((start, near, 0), (start + random.uniform(0.7, 1.3), far, tall), 0.25))
            if tall < 1:
                near, far = sorted((wall, wall + side * 0.03))
                boxes.append(((start, near, 1.3), (start + random.uniform(0.5, 0.9), far, 1.9), 0.6))
    return [*boxes, ((-3, -0.8, 0.9), (-2.97, 0.6, 2.1), 0.6), ((5.47, -0.5, 0.9), (5.5, 0.9, 2.1), 0.6)]


def _pattern(random):
    octaves = (random.normal(0, 1, (size, size)).astype(np.float32) for size in (16, 48, 128))
    return sum(cv2.resize(octave, (TEXELS, TEXELS), interpolation=cv2.INTER_CUBIC) for octave in octaves) / 2


def photograph(position, turn, width=768, seed=0, carpet=0.04, stops=0.0):
    """Colour and depth. `turn` has the camera's forward, left and up as its columns.

    The seed chooses the furniture.
    """
    random = np.random.default_rng(seed)
    boxes, pattern = _boxes(random), _pattern(np.random.default_rng(0))
    position, fine = np.float32(position), 3 * width // 2
    rays = np.moveaxis(panorama_rays(fine) @ np.float32(turn).T, 2, 0).copy()
    slowness, origin = 1 / np.where(rays == 0, 1e-9, rays), position[:, None, None]

    def crossings(low, high):
        return [(np.float32(corner)[:, None, None] - origin) * slowness for corner in (low, high)]

    leaving = np.maximum(*crossings(*ROOM))
    depth, axis = leaving.min(axis=0), leaving.argmin(axis=0)
    thing = np.where((axis == 2) & (rays[2] < 0), 1, 0)
    for number, (low, high, _) in enumerate(boxes, 2):
        both = crossings(low, high)
        entering = np.minimum(*both)
        enters = entering.max(axis=0)
        hit = (enters > 0) & (enters < np.minimum(np.maximum(*both).min(axis=0), depth))
        depth[hit], axis[hit], thing[hit] = enters[hit], entering[:, hit].argmax(axis=0), number
    x, y, z = origin + depth * rays
    shifts = np.vstack([np.zeros((2, 2)), random.uniform(0, 6, (len(boxes), 2))]).T[:, thing]
    across, up = shifts + np.stack([np.where(axis == 0, y, x), np.where(axis == 2, y, z)])
    grain = cv2.remap(
        pattern, *(np.float32(80 * way % (TEXELS - 1)) for way in (across, up)), cv2.INTER_LINEAR
    )
    contrast = np.array([0, carpet, *(box[2] for box in boxes)])[thing]
    paint = np.vstack([(215, 210, 200), (130, 120, 110), random.uniform(50, 190, (len(boxes), 3))])
    paint[2:5] = paint[0]
    light = np.array([0.8, 0.92, 1.0])[axis] * (1 + contrast * grain) * 2 ** (stops / 2.2)
    colour = wrapped.resize(np.float32(paint[thing] * light[..., None]), width)
    noise = np.random.default_rng(np.abs(1000 * position).astype(int)).normal(0, 1, (*colour.shape[:2], 1))
    return (colour + noise).clip(0, 255).astype(np.uint8), wrapped.resize(depth, width)


def cameras(plan=WALK, seed=0):
    """Positions and turns, tilted by some degrees and all a little to one side, as on a pole."""
    angles = np.random.default_rng(seed).uniform(-1, 1, (len(plan), 3)) * (180, 4, 4)
    turns = Rotation.from_euler("x", 3, degrees=True) * Rotation.from_euler("ZYX", angles, degrees=True)
    return np.column_stack([plan, np.full(len(plan), EYE_HEIGHT)]), turns.as_matrix()
