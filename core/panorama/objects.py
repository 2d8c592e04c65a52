"""Give foreground masks a body, so that a trunk or a bush is still one when walked past."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from ..geometry import laplace, wrapped
from ..geometry.lifting import window_of
from ..geometry.projection import latitudes, longitudes
from ..storage.objects.outlines import Outline
from ..types import Array


@dataclass(frozen=True)
class ObjectOptions:
    """The settings of `number_objects` and `bodies`."""

    shape_width: int = 1024
    thickest: float = 1.2  # m from an object's middle to its back.
    bulge: float = 0.8  # Of that, toward the station. The depth map has already rounded the front a little.
    lumps: float = 0.2  # Of the thickness.
    max_lean: float = 0.35  # In log depth: how far the network may move a part of an object from the whole.
    stout: tuple[float, float] = (2.0, 6.0)  # Degrees from an object's outline to its middle.
    max_farther: float = 1.6  # How much farther than the network says an object's foot may meet the ground.
    highest: float = np.radians(76)  # An upright object would reach the zenith only at infinity.
    smallest: float = 0.5  # Square degrees. A speck stays part of what surrounds it.
    most: int = 150  # Objects in a panorama. Any smaller ones stay part of the land.
    clear: float = 0.97  # Of the land's depth: the farthest that an object's front may lie.


OPTIONS = ObjectOptions()


def number_objects(foreground: Array, sky: Array) -> Array:
    """Return (H, W) int32 labels, from 1 for the largest. Each takes in the mixed pixels on its outline."""
    labels, _ = wrapped.label(foreground & (np.abs(latitudes(len(sky))) < OPTIONS.highest)[:, None])
    areas = np.bincount(labels.ravel())[1:] / wrapped.per_degree(sky) ** 2
    largest = np.argsort(-areas, kind="stable")[: min(OPTIONS.most, int((areas >= OPTIONS.smallest).sum()))]
    numbers = np.zeros(len(areas) + 1, np.float32)
    numbers[largest + 1] = np.arange(1, len(largest) + 1)
    return grown(numbers[labels], ~sky, 1)


def outline_of(mask: Array) -> Outline:
    """Outline one object's pixels in a panorama."""
    (rows, columns), degree = window_of(mask), wrapped.per_degree(mask)
    inward = np.asarray(ndimage.distance_transform_edt(np.pad(mask[np.ix_(rows, columns)], 1)))[1:-1, 1:-1]
    row, column = np.unravel_index(inward.argmax(), inward.shape)
    bearings = np.degrees(longitudes(mask.shape[1])[columns])
    elevations = np.degrees(latitudes(len(mask))[rows])
    box = (bearings[0] - (len(columns) - 1) / 2 / degree) % 360, elevations.mean()
    size, inside = (len(columns) / degree, len(rows) / degree), (bearings[column] % 360, elevations[row])
    bearing, elevation, width, height, left, up = (round(float(v), 2) for v in (*box, *size, *inside))
    return Outline(bearing, elevation, width, height, (left, up))


def outlines_of(labels: Array) -> dict[int, Outline]:
    return {k: outline_of(labels == k) for k, box in enumerate(ndimage.find_objects(labels), 1) if box}


def grown(labels: Array, into: Array, pixels: int) -> Array:
    """Spread labels by some pixels into a mask."""
    labels = labels.astype(np.float32)
    for _ in range(pixels):
        labels = np.where((labels == 0) & into, wrapped.greatest_nearby(labels, 1), labels)
    return labels.astype(np.int32)


def _potential(mask: Array) -> Array:
    """Solve ∇²u = −1 in the mask, in square pixels."""
    inside = wrapped.resize(mask, min(OPTIONS.shape_width, mask.shape[1]))
    used = wrapped.dilate(inside, 1)
    edges = laplace.pixel_edges(used)
    rows = edges // used.shape[1]
    weights = np.where(rows[:, 0] == rows[:, 1], np.cos(latitudes(len(used)))[rows[:, 0]] ** -2, 1)
    operator = sparse.csr_matrix(laplace.laplacian((np.cumsum(used) - 1)[edges], weights, int(used.sum())))
    potential = np.zeros(used.shape, np.float32)
    potential[used] = laplace.solve(operator, np.zeros((used.sum(), 1)), inside[used], load=1.0)[:, 0]
    return np.maximum(wrapped.resize(potential, mask.shape[1]), 0) * (mask.shape[1] / used.shape[1]) ** 2


def _half_thickness(colour: Array, mask: Array, potential: Array) -> Array:
    """Return radians at the mask's pixels. Lit patches stand out and dark ones sink, as in a bush.

    It is a lens, not a ball, whose flanks would be a few pixels drawn out into streaks.
    """
    grey, degree = colour[..., 1] + np.float32(10), wrapped.per_degree(mask)
    fine, broad = (wrapped.weighted_blur(grey, mask, sigma * degree)[mask] for sigma in (0.5, 3.0))
    across = np.roll(potential, -1, axis=1) - np.roll(potential, 1, axis=1)
    down = np.gradient(potential, axis=0)
    # Across a strip, 2u + |∇u|² is the square of its half width.
    half_width = np.sqrt((2 * potential + across**2 / 4 + down**2)[mask] + 1e-6)
    thickness = 2 * potential[mask] / half_width * (1 + OPTIONS.lumps * np.tanh(3 * np.log(fine / broad)))
    # Front and back meet on the outline.
    return np.radians(thickness / degree) * wrapped.smoothstep(wrapped.distance_to(~mask, 4)[mask], 1.5, 2.5)


def bodies(colour: Array, depth: Array, labels: Array, land: Array) -> tuple[Array, Array]:
    """Return panoramas of each object's front, and of the metres from there to its back.

    An object stands upright where it meets the `land` behind it, and is about as thick as it is wide.
    """
    front, thickness = np.zeros((2, *labels.shape), np.float32)
    inside, degree = labels > 0, wrapped.per_degree(labels)
    mask = inside & (wrapped.least_nearby(np.where(inside, labels, np.inf).astype("f"), 1) == labels)
    if not mask.any():
        return front, thickness
    owner, everyone = labels[inside], np.arange(labels.max() + 1)
    level = np.broadcast_to(np.cos(latitudes(len(mask)))[:, None], mask.shape)[inside]

    # The network's edges are soft, so only an object's core says where it is and how it leans.
    stout = OPTIONS.stout[1] * degree
    core = np.minimum(wrapped.distance_to(~mask, stout), stout) ** 2 + 0.01 * inside
    log_away = np.log(depth[inside] * level)
    typical = np.bincount(owner, log_away * core[inside]) / np.maximum(np.bincount(owner, core[inside]), 1e-9)
    lean = np.zeros(mask.shape, np.float32)
    lean[inside] = np.clip(log_away - typical[owner], -OPTIONS.max_lean, OPTIONS.max_lean)
    # Along a thin trunk the network's depth is mostly its surroundings', and would make it wavy.
    girth = np.sqrt(np.asarray(ndimage.maximum(core[inside], owner, everyone))) / degree
    lean = wrapped.weighted_blur(lean, core, 2 * degree)[inside]
    lean = np.exp(lean * wrapped.smoothstep(girth, *OPTIONS.stout)[owner])

    contact = np.asarray(ndimage.minimum(land[inside] * level / lean, owner, everyone))
    # If only far land lies behind its lowest pixels, its foot is hidden, and the network's word stands.
    away = np.where(contact < OPTIONS.max_farther * np.exp(typical), contact, np.exp(typical))[owner] * lean
    angle = np.zeros(mask.shape, np.float32)
    angle[mask] = _half_thickness(colour, mask, _potential(mask))
    half = OPTIONS.thickest * np.tanh(angle[inside] * away / level / OPTIONS.thickest)
    half = half / np.maximum(level, 0.5)
    # The foot that shows is the front's, so the middle lies behind it.
    middle = away / level + OPTIONS.bulge * np.asarray(ndimage.maximum(half, owner, everyone))[owner]
    front[inside] = np.minimum(middle - OPTIONS.bulge * half, OPTIONS.clear * land[inside])
    back = np.minimum(middle + half, np.where(half > 0, 1.05, OPTIONS.clear) * land[inside])
    thickness[inside] = np.maximum(back - front[inside], 0)
    return front, thickness
