"""Pictures for the rig head: real ground from above, bare or under a drawn tripod, bearer, hand or logo."""

import string
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import bearings, rotation
from ...panorama.cleaning.rig import VIEW_SIZE, view_rays
from ...types import Array
from .skies import Example, fractal, graded, mixed, photographed

SIZE = 2 * VIEW_SIZE  # Drawn at this size, for smooth edges.
_PLAN = np.dstack(np.meshgrid(*[np.arange(SIZE, dtype=np.float32) - SIZE / 2] * 2))
_SKIN = np.array([225.0, 170, 140])


def _toward(angle: float | Array, distance: float) -> Array:
    return distance * np.array([np.cos(angle), np.sin(angle)])


def _pixel(position: Array) -> list[int]:
    return (position + SIZE / 2).astype(int).tolist()


def _bar(start: Array, end: Array, first: float, last: float) -> Array:
    """Draw a mask with round ends, which tapers between two radii."""
    rim = _toward(np.linspace(0, 2 * np.pi, 64), 1).T
    hull = cv2.convexHull(np.array(_pixel(np.concatenate([start + first * rim, end + last * rim])), np.int32))
    return cv2.fillConvexPoly(np.zeros((SIZE, SIZE), np.uint8), hull, (1,)) > 0


def _lump(centre: Array, radius: float, ragged: float, rng: np.random.Generator, corners: int = 24) -> Array:
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False) + rng.uniform(0, 7)
    radii = radius * (1 + rng.uniform(0, 0.3) * np.cos(2 * angles + rng.uniform(0, 7)))
    radii *= rng.normal(1, ragged, corners)
    outline = np.array([_pixel(centre + _toward(*corner)) for corner in zip(angles, radii, strict=True)])
    return cv2.fillPoly(np.zeros((SIZE, SIZE), np.uint8), [outline], (1,)) > 0


class _Drawing:
    def __init__(self, ground: Array, rng: np.random.Generator) -> None:
        self.colour, self.rig, self.rng = ground, np.zeros((SIZE, SIZE), bool), rng
        self.light = np.clip(ground.mean() / 120, 0.5, 1.1)
        self.grain = cv2.resize(fractal(_PLAN[::2, ::2], 40, rng, 0.7), (SIZE, SIZE))

    def add(self, mask: Array, paint: Array, grain: float = 0.05, gloss: float = 0.0) -> None:
        """Paint a rounded body, lit from the side."""
        rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
        if not len(rows):
            return
        box = np.s_[max(rows[0] - 2, 0) : rows[-1] + 3, max(columns[0] - 2, 0) : columns[-1] + 3]
        inside = cv2.distanceTransform(mask[box].astype(np.uint8), cv2.DIST_L2, 5)
        facing = np.tanh(4 * np.gradient(cv2.GaussianBlur(np.sqrt(inside), (0, 0), 1.5), axis=0))[..., None]
        body = np.broadcast_to(paint, self.colour.shape)[box] * (1 + grain * self.grain[box][..., None])
        lit = self.light * (body * (1 + 0.4 * facing) + gloss * np.exp(-30 * (facing - 0.5) ** 2))
        self.colour[box] = mixed(self.colour[box], lit, mask[box])
        self.rig |= mask

    def hardware(self) -> Array:
        return self.rng.choice([15, 22, 30, 45, 70, 170]) * self.rng.normal(1, 0.04, 3)

    def anything(self) -> Array:
        return self.rng.uniform(0, 1, 3) ** 1.5 * 255 * self.rng.uniform(0.3, 1)

    def tripod(self) -> None:
        rng, centre = self.rng, self.rng.normal(0, 6, 2)
        if rng.random() < 0.7:
            turn, reach, thick = rng.uniform(0, 7), rng.uniform(45, 190), rng.uniform(3, 12)
            paint = self.hardware()
            for leg in range(3):
                foot = centre + _toward(turn + leg * 2.094, reach * rng.normal(1, 0.06))
                self.add(_bar(centre, foot, thick, thick / 2), paint, gloss=rng.uniform(0, 90))
                clamp = _bar(0.6 * foot + 0.4 * centre, 0.68 * foot + 0.32 * centre, thick, thick)
                self.add(clamp, paint / 2)
        size, paint = rng.uniform(12, 55), self.hardware()
        for _ in range(rng.integers(4)):
            angle, thick = rng.uniform(0, 7), size * rng.uniform(0.1, 0.3)
            tip = centre + _toward(angle, size * rng.uniform(1.2, 3.2))
            self.add(_bar(centre, tip, thick / 2, thick / 2), self.hardware(), gloss=50)
            self.add(_bar((centre + 2 * tip) / 3, tip, thick, thick), paint, gloss=20)
        for share in (1, 0.7, 0.4):
            body = _lump(centre + rng.normal(0, size / 5, 2), size * share, 0.03, rng, rng.choice([4, 6, 24]))
            self.add(body, paint * rng.uniform(0.6, 1.6), 0.1, rng.uniform(0, 40))

    def hand(self) -> None:
        rng = self.rng
        angle, size, skin = rng.uniform(0, 7), rng.uniform(25, 75), _SKIN * rng.uniform(0.4, 1.05)
        wrist, elbow = _toward(angle, size), _toward(angle + rng.normal(0, 0.25), rng.uniform(150, 330))
        self.add(_bar(wrist, elbow, size * 0.6, size * 0.45), skin if rng.random() < 0.5 else self.anything())
        self.add(_lump(wrist / 2, size, 0.02, rng), skin, 0.03)
        for way in rng.uniform(0, 7, 4):
            finger = _bar(_toward(way, size * 0.8), _toward(way + 1, size * 0.7), size / 3, size / 4)
            self.add(finger, skin, 0.03)

    def bearer(self, clothes: Array) -> None:
        rng = self.rng
        angle, size = rng.uniform(0, 7), rng.uniform(25, 75)
        head = _toward(angle, size * rng.uniform(0, 1.5))
        chest, shoulder = head * rng.uniform(0, 0.9), _toward(angle + rng.normal(1.57, 0.4), size)
        for side in (-1, 1):
            limb = chest + side * shoulder
            arm = _bar(limb, limb + rng.normal(0, size * 0.7, 2), size / 3, size / 5)
            self.add(arm, self.anything(), 0.2)
        shirt = clothes if rng.random() < 0.4 else self.anything()
        self.add(_bar(chest - 0.8 * shoulder, chest + 0.8 * shoulder, size * 0.6, size * 0.6), shirt, 0.2)
        for _ in range(rng.integers(5)):
            fold = _lump(chest + rng.normal(0, size / 2, 2), size / 2.5, 0.2, rng, 5)
            self.add(fold, self.anything() * 1.4, 0.2)
        self.add(_lump(head * 0.8, size * 0.7, 0.01, rng), _SKIN * rng.uniform(0.4, 1))
        if rng.random() < 0.25:  # A helmet or a cap.
            return self.add(_lump(head, size, 0.005, rng), self.anything(), gloss=60)
        off = _PLAN - head - rng.normal(0, size / 3, 2)
        outward = np.hypot(off[..., 0], off[..., 1])
        whorl = np.dstack([bearings(off) + outward / 90 + self.grain / 12, outward / 900])
        strands = np.exp(0.4 * fractal(whorl.astype(np.float32), 0.2, rng, 0.85))[..., None]
        self.add(_lump(head, size, 0.04, rng, 90), strands * (1, 0.78, 0.62) * rng.uniform(25, 130))

    def logo(self) -> None:
        rng = self.rng
        radius = rng.uniform(35, 170)
        paint = [np.full(3, 250.0), np.full(3, 8.0), self.anything()][rng.integers(3)]
        disc = _bar(np.zeros(2), np.zeros(2), radius, radius)
        face = np.full((SIZE, SIZE, 3), paint, np.uint8)
        ink = ((paint + rng.uniform(90, 160, 3)) % 256).tolist()
        if rng.random() < 0.5:
            cv2.circle(face, _pixel(np.zeros(2)), int(radius * 0.92), ink, int(rng.integers(2, 10)))
        if rng.random() < 0.5:
            face[_lump(np.array([0, -radius / 2.5]), radius / 3, 0.3, rng, 7)] = self.anything()
        for line in range(rng.integers(4)):
            word = "".join(rng.choice(list(string.ascii_letters), 7 - line))
            start = _pixel(radius * np.array([-0.7, 0.1 + 0.28 * line]))
            cv2.putText(face, word, start, int(rng.integers(5)), radius / 100, ink, int(radius / 40) + 1)
        self.colour, self.rig = mixed(self.colour, np.rot90(face, rng.integers(4)), disc), disc

    def stones(self, texture: Array) -> None:
        """Scatter things that merely lie there, the camera's own shadow among them."""
        rng = self.rng
        for k in range(rng.integers(2, 14)):
            position = rng.normal(0, 130 if k else 15, 2)
            stone = _lump(position, rng.uniform(12, 65), 0.13, rng, int(rng.integers(5, 14)))
            shadow = cv2.blur(np.roll(stone, -7, axis=0).astype(np.float32), (9, 9))
            self.colour *= 1 - 0.55 * shadow[..., None]
            paint = np.roll(texture, 40 * k, axis=1) + self.colour.mean((0, 1))
            self.add(stone, paint * rng.uniform(0.4, 0.9), 0.12)
        self.rig[:] = False


def _view(panoramas: Sequence[Array], tilt: float, rng: np.random.Generator) -> Array:
    turn = rotation(rng.uniform(0, 360), tilt) @ rotation(rng.uniform(0, 360))
    rays = (view_rays(SIZE) * np.array([1, 1, rng.uniform(0.8, 2)], np.float32)) @ turn.T
    return wrapped.sample(panoramas[rng.integers(len(panoramas))], rays).astype(np.float32)


def rig_examples(panoramas: Sequence[Array], count: int, seed: int) -> Iterator[Example]:
    """`panoramas` show no rig of their own. Four pictures in ten are left without one."""
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        drawing = _Drawing(graded(_view(panoramas, rng.choice([0, rng.uniform(0, 60)]), rng), rng), rng)
        if rng.random() < 0.25:
            drawing.stones(_view(panoramas, 0, rng))
        match index % 10:
            case 0 | 1:
                drawing.tripod()
            case 2 | 3:
                drawing.bearer(_view(panoramas, 90, rng))
            case 4:
                drawing.hand()
            case 5:
                drawing.logo()
        colour, cover = (
            cv2.resize(plane.astype(np.float32), (VIEW_SIZE, VIEW_SIZE), interpolation=cv2.INTER_AREA)
            for plane in (drawing.colour, drawing.rig)
        )
        yield Example(photographed(colour, rng), (cover > 0.3) * np.uint8(255))
