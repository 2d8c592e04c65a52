"""Pictures for the sky head: land with a known outline, put before other skies."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.colour import to_bytes
from ...geometry.noise import noise
from ...geometry.projection import latitudes, longitudes, panorama_rays
from ...panorama.sky import sky_share
from ...types import Array

WIDTH = 1024
OPEN = 0.6  # The share of sky overhead from which a picture lends its sky to others.
UNKNOWN = 128  # In a label, between 0 for no and 255 for yes.


class Example(NamedTuple):
    colour: Array
    label: Array  # (H, W) uint8


def fractal(plan: Array, scale: float, rng: np.random.Generator, roughness: float = 0.55) -> Array:
    """Return noise with a deviation near 1 and detail at every size below `scale`."""
    return np.sum([noise(plan, scale / 2.1**k, rng) * roughness**k for k in range(7)], axis=0) / 1.2


def mixed(under: Array, over: Array, share: Array) -> Array:
    return under + (over - under) * share[..., None].astype(np.float32)


def graded(colour: Array, rng: np.random.Generator) -> Array:
    """Expose a picture as another camera would have."""
    grey = colour.mean(axis=2, keepdims=True)
    tinted = (grey + (colour - grey) * rng.uniform(0.6, 1.3)) * rng.normal(1, 0.04, 3).astype(np.float32)
    return 255 * (np.clip(tinted, 0, 255) / 255) ** np.exp(rng.normal(0, 0.17)) * rng.uniform(0.82, 1.12)


def _turned(example: Example, rng: np.random.Generator) -> Example:
    yaw, step = rng.uniform(0, 360), rng.choice([-1, 1])
    return Example(*(wrapped.turn(plane[:, ::step], yaw) for plane in example))


def sky_alone(example: Example) -> Array:
    return wrapped.spread(example.colour, wrapped.erode(example.label == 255, 2))


def _clouded(sky: Array, rng: np.random.Generator) -> Array:
    """Add a layer of cloud, lit from one side, and perhaps the sun."""
    rays = panorama_rays(WIDTH)
    plan = rays[..., :2] / (np.abs(rays[..., 2:]) + rng.uniform(0.08, 0.4)) * (1, rng.choice([1, 1, 0.3]))
    density = fractal(plan, rng.uniform(0.3, 1.2), rng, rng.uniform(0.5, 0.68)) + rng.uniform(-1, 0.9)
    relief = wrapped.blur(density, 1.2)
    relief = np.tanh(relief - np.roll(relief, 4, axis=0))
    shade = 1 - rng.uniform(0.1, 0.6) * wrapped.smoothstep(density, 0.1, 1.8) - 0.13 * relief
    light = np.array([(250, 250, 252), (235, 238, 245), (255, 205, 165), (175, 180, 195)][rng.integers(4)])
    cloud = light * shade[..., None] ** np.array([1.1, 1, 0.82])
    sky = mixed(sky, cloud, wrapped.smoothstep(density, 0, rng.choice([0.25, 0.6, 1.6])))
    sun = rays[rng.integers(WIDTH // 8, WIDTH // 4), rng.integers(WIDTH)]
    glare = rng.choice([0, 3e-4, 2e-3]) / (1.0001 - rays @ sun)
    return mixed(sky, np.array(255), np.minimum(glare, 1)).astype(np.float32)


def _some_sky(skies: Sequence[Array], rng: np.random.Generator) -> Array:
    if skies and rng.random() < 0.6:
        sky = wrapped.turn(skies[rng.integers(len(skies))], rng.uniform(0, 360))
    else:  # The deep blue of thin air and of polarising filters.
        zenith = np.array([rng.uniform(0.1, 0.5), rng.uniform(0.45, 0.65), 1]) * rng.uniform(70, 230)
        low = np.exp(-np.abs(latitudes(WIDTH // 2)) / rng.uniform(0.1, 0.6))[:, None]
        sky = mixed(zenith, np.array([190, 210, 232]), low * (0.8 + 0.2 * np.sin(longitudes(WIDTH))))
    return _clouded(sky, rng) if rng.random() < 0.65 else sky.astype(np.float32)


def _mountains(sky: Array, ground: Array, rng: np.random.Generator) -> Example:
    """Paint ranges of rock and snow that fade with distance, over ground, snow or water."""
    longitude, latitude = np.meshgrid(longitudes(WIDTH), latitudes(WIDTH // 2))
    plan, colour = np.dstack([longitude, latitude]), sky
    shore = rng.uniform(-0.08, 0.01)
    land, snowy = latitude < shore, rng.random() < 0.5
    haze = wrapped.blur(sky, 20)[WIDTH // 4 - 12] * (0.82, 0.88, 0.97)
    for distance in np.sort(rng.uniform(0, 0.8, rng.integers(1, 4)))[::-1]:
        tall = rng.uniform(0.02, 0.25) * (1 - distance)
        crest = shore + tall * (fractal(plan[:1], rng.uniform(0.5, 1.6), rng, 0.44) + rng.uniform(0, 1.3))
        relief = fractal(plan * (1, 1.5), 0.3, rng, rng.uniform(0.4, 0.6))
        lit = 1 + rng.uniform(0.1, 0.4) * np.tanh(3 * (relief - np.roll(relief, 2, axis=1)))
        rock = np.array([(120, 100, 85), (70, 72, 75), (60, 80, 45), (190, 160, 125)][rng.integers(4)])
        face = rock * lit[..., None]
        if snowy:
            snow = np.array([225, 230, 240]) * lit[..., None] ** np.array([0.5, 0.4, 0.25])
            face = mixed(face, snow, wrapped.smoothstep(fractal(plan * (1, 2), 0.15, rng, 0.75), -0.7, -0.3))
        cover = np.clip((crest - latitude) * WIDTH / (2 * np.pi) + 0.5, 0, 1)
        colour, land = mixed(colour, mixed(face, haze, np.array(distance)), cover), land | (cover > 0.5)
    flat = np.dstack([np.cos(longitude), np.sin(longitude)]) / (np.abs(latitude - shore) + 0.02)[..., None]
    ripples = 1 + rng.uniform(0.01, 0.08) * fractal(flat, 1.5, rng, 0.85)[..., None]
    below = [
        np.roll(ground, -round(rng.uniform(20, 50)), axis=0),
        np.roll(colour[::-1], round(-shore * WIDTH / np.pi), axis=0) * rng.uniform(0.55, 0.9) * ripples,
        np.array([(215, 222, 235), (50, 110, 150)][rng.integers(2)]) * ripples,
    ][rng.integers(3)]
    return Example(mixed(colour, below, latitude < shore), land * np.uint8(255) ^ 255)


def _branch(cover: Array, start: Array, angle: float, length: float, rng: np.random.Generator) -> None:
    end = start + length * np.array([np.sin(angle), -np.cos(angle)])
    cv2.line(cover, start.astype(int).tolist(), end.astype(int).tolist(), (255,), max(round(length / 16), 1))
    if length > 16:
        for turn in (-0.45, 0.45):
            _branch(cover, end, angle + rng.normal(turn, 0.25), length * rng.uniform(0.6, 0.82), rng)


def _slim_thing(rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the cover, at twice the size, and the colour of a bare tree, a palm, a lamp or a tower."""
    cover = np.zeros((WIDTH, 2 * WIDTH), np.uint8)
    x, foot, height = int(rng.integers(200, 2 * WIDTH - 200)), WIDTH // 2 + 50, int(rng.uniform(110, 360))
    top, kind = foot - height, rng.integers(4)
    paint = np.array([(45, 38, 32), (110, 95, 80), (235, 232, 225), (150, 155, 160)][rng.integers(4)])
    if kind == 0:
        _branch(cover, np.array([x, foot]), 0, height / 2.6, rng)
        return cover, paint * 0.7
    side = int(rng.integers(6, 40) if kind == 3 else rng.integers(1, 4))
    outline = [(x - side, foot), (x - side, top), (x, top - side), (x + side, top), (x + side, foot)]
    cv2.fillPoly(cover, [np.array(outline)], (255,))
    if kind == 1:
        along = np.linspace(0, 1, 22)[:, None]
        for angle in rng.uniform(-2, 2, 14):
            rib = (x, top) + height / 4 * (along * (np.sin(angle), -np.cos(angle)) + along**2 * (0, 0.5))
            leaflets = np.stack([rib, rib + rng.normal((0, 6), height / 60, rib.shape)], axis=1)
            cv2.polylines(cover, [rib.astype(np.int32), *leaflets.astype(np.int32)], False, (255,), 2)
        return cover, np.array([55, 75, 35]) * rng.uniform(0.5, 1.5)
    if kind == 2:
        arm = int(rng.integers(-30, 30))
        cv2.line(cover, (x, top), (x + arm, top), (255,), 3)
        cv2.ellipse(cover, (x + arm, top), rng.integers(4, 14, 2).tolist(), 0, 0, 360, (255,), -1)
        return cover, paint
    rows, columns = np.ogrid[: WIDTH // 2, :WIDTH]
    storey, across = rng.integers(5, 25), columns - x // 2
    windows = (rows % storey < storey / 3) & (across % storey < storey / 3)
    shade = np.where(across > rng.uniform(-0.4, 0.4) * side, 1, 0.8) * (1 - rng.uniform(0, 0.7) * windows)
    return cover, shade[..., None] * rng.normal(rng.uniform(170, 245), 6, 3)


def _composite(land: Example, ground: Array, sky: Array, rng: np.random.Generator) -> Example:
    if rng.random() < 0.25:
        colour, label = _mountains(sky, ground, rng)
    else:
        colour, label = graded(land.colour.astype(np.float32), rng), land.label
        # Mixed pixels keep their land, and exchange their sky.
        old = sky_alone(Example(colour, label))
        colour = colour + (sky - old) * wrapped.blur(label / 255, 0.5)[..., None]
        colour = mixed(colour, sky, wrapped.erode(label == 255, 1))
    for _ in range(rng.integers(9)):
        cover, paint = _slim_thing(rng)
        cover = wrapped.resize(cover, WIDTH) / np.float32(255)
        colour = mixed(colour, paint.astype(np.float32), cover)
        label = np.where(cover > 0.4, 0, label).astype(np.uint8)
    return Example(colour, label)


def photographed(colour: Array, rng: np.random.Generator) -> Array:
    """Add a camera's softness, noise and compression, so that a pasted edge looks like any other."""
    colour = cv2.GaussianBlur(colour.astype(np.float32), (0, 0), rng.uniform(0.2, 0.6))
    colour = to_bytes(colour + rng.uniform(0, 2) * rng.standard_normal(colour.shape, np.float32))
    packed = cv2.imencode(".jpg", colour, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(85, 100))])[1]
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))


def sky_examples(sources: Sequence[Example], count: int, seed: int) -> Iterator[Example]:
    """Yield the sources, which are `WIDTH` wide, then `count` new ones. A room is only turned and graded."""
    yield from sources
    skies = [sky_alone(source) for source in sources if sky_share(source.label == 255) > OPEN]
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        colour, label = land = _turned(sources[index % len(sources)], rng)
        if (label == 255).any():
            colour, label = _composite(land, colour, _some_sky(skies, rng), rng)
        yield Example(photographed(graded(colour.astype(np.float32), rng), rng), label)
