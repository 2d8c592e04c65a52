"""Give foreground masks a body, so that a trunk or a bush is still one when walked past."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from ..geometry import laplace, wrapped
from ..geometry.lines import distance_to_line
from ..geometry.projection import latitudes, panorama_rays
from ..types import Array, Layer, Sheet
from .terrain import RIM, Terrain

SHAPE_WIDTH = 1024
FRINGE = 0.2  # Degrees of a mask's border that mix in what is behind it.
THICKEST = 1.2  # m from an object's middle to its front.
TEXTURE_WRAP = 0.4  # This share spreads a disc's pixels about evenly over a hemisphere.
LUMPS = 0.2  # Of the thickness.
MAX_LEAN = 0.35  # In log depth: how far the network may move a part of an object from the whole.
STOUT = (3.0, 7.0)  # Degrees from an object's outline to its middle.
MAX_FARTHER = 2.2  # How much farther than the network says an object's foot may meet the ground.
HIGHEST = np.radians(76)  # An upright object would reach the zenith only at infinity.
MAX_MAGNIFICATION = 1.8  # How much larger than in its panorama a low object may appear from the path.
CORRIDOR = 0.8  # m to each side of the path that is clear down to the ground.
HEADROOM = 1.0  # m around the eye line that is clear.


@dataclass(frozen=True)
class Objects:
    """Panoramas of labels, from 1, and of each object's front and back along the rays from `origin`."""

    origin: Array
    colour: Array
    labels: Array
    front: Array
    back: Array
    centres: Array  # (labels + 1, 2) world positions

    def too_close(self, line: Array) -> Array:
        """For each label, whether a walker on the eye line would meet the object, or see it as a blur."""
        inside = self.labels > 0
        rays, owner = panorama_rays(inside.shape[1])[inside][::7], self.labels[inside][::7]
        depths = np.linspace(self.front[inside][::7], self.back[inside][::7], 4)
        points = self.origin + rays * depths[..., None]
        apart = distance_to_line(points, line)
        underfoot = (distance_to_line(points[..., :2], line[:, :2]) < CORRIDOR) & (
            points[..., 2] < line[:, 2].max()
        )

        def anywhere(condition: Array) -> Array:
            return np.bincount(owner, condition.any(axis=0), len(self.centres)) > 0

        # A trunk is recognised by its outline, however little of its bark was resolved.
        blurred = anywhere(depths > MAX_MAGNIFICATION * apart) & ~anywhere(
            points[..., 2] > self.origin[2] + HEADROOM
        )
        return anywhere(underfoot | (apart < HEADROOM)) | blurred

    def sheets(self, name: str, chosen: Array, rise: Array) -> list[Sheet]:
        """Of the `chosen` labels, each moved up by its `rise`."""
        mask = chosen[self.labels] & (self.labels > 0)
        if not mask.any():
            return []
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        # Start after the widest empty stretch, so that no object is cut at the seam.
        gaps = np.diff(columns, append=columns[0] + mask.shape[1])
        start = columns[gaps.argmax()] + gaps.max()
        crop = np.ix_(
            np.arange(rows[0], rows[-1] + 1),
            (start + np.arange(mask.shape[1] - gaps.max() + 2)) % mask.shape[1],
        )
        rays = panorama_rays(mask.shape[1])[crop]
        base = self.origin + rise[self.labels[crop]][..., None] * np.array([0, 0, 1])
        return [
            Sheet(
                f"{name}-{side}",
                Layer.FOREGROUND,
                (base + rays * depth[crop][..., None]).astype(np.float32),
                self.colour[crop],
                mask[crop],
            )
            for side, depth in (("front", self.front), ("back", self.back))
        ]


def _potential(mask: Array) -> Array:
    """u with ∇²u = −1 in the mask, in square pixels. √(2u) is the half thickness that makes a strip round."""
    inside = wrapped.resize(mask, min(SHAPE_WIDTH, mask.shape[1]))
    used = wrapped.dilate(inside, 1)
    edges = laplace.pixel_edges(used)
    rows = edges // used.shape[1]
    weights = np.where(rows[:, 0] == rows[:, 1], np.cos(latitudes(len(used)))[rows[:, 0]] ** -2, 1)
    operator = sparse.csr_matrix(laplace.laplacian((np.cumsum(used) - 1)[edges], weights, int(used.sum())))
    potential = np.zeros(used.shape, np.float32)
    potential[used] = laplace.solve(operator, np.zeros((used.sum(), 1)), inside[used], load=1.0)[:, 0]
    return np.maximum(wrapped.resize(potential, mask.shape[1]), 0) * (mask.shape[1] / used.shape[1]) ** 2


def _wrapped_round(colour: Array, mask: Array, potential: Array) -> Array:
    """Draw texture from the middle toward the outline, where a few pixels cover an object's whole side."""
    across = (np.roll(potential, -1, axis=1) - np.roll(potential, 1, axis=1))[mask] / 2
    down, thickness = np.gradient(potential, axis=0)[mask], np.sqrt(2 * potential[mask])
    inward = TEXTURE_WRAP * thickness / np.sqrt(thickness**2 + across**2 + down**2 + 1e-6)
    rows, columns = np.nonzero(mask)
    result = colour.copy()
    result[mask] = wrapped.remap(colour, (columns + inward * across) % mask.shape[1], rows + inward * down)
    return result


def _half_thickness(colour: Array, mask: Array, potential: Array) -> Array:
    """In radians, at the mask's pixels. Lit patches stand out and dark ones sink, so a bush is no balloon."""
    grey, degree = colour[..., 1] + np.float32(10), wrapped.per_degree(mask)
    fine, broad = (wrapped.weighted_blur(grey, mask, sigma * degree)[mask] for sigma in (0.5, 3.0))
    thickness = np.sqrt(2 * potential[mask]) * (1 + LUMPS * np.tanh(3 * np.log(fine / broad)))
    # Front and back meet on the outline.
    return np.radians(thickness / degree) * wrapped.smoothstep(wrapped.distance_to(~mask, 4)[mask], 1.5, 3.5)


def inflate(colour: Array, depth: Array, foreground: Array, terrain: Terrain, origin: Array) -> Objects:
    """Each object stands upright where its lowest pixels meet the ground, as thick as it is wide."""
    mask = wrapped.erode(foreground, FRINGE * wrapped.per_degree(foreground))
    mask &= (np.abs(latitudes(len(mask))) < HIGHEST)[:, None]
    labels, count = wrapped.label(mask)
    if count == 0:
        return Objects(origin, colour, labels, depth, depth, np.zeros((1, 2)))
    owner, everyone = labels[mask], np.arange(count + 1)
    level = np.broadcast_to(np.cos(latitudes(len(mask)))[:, None], mask.shape)[mask]

    # The network's edges are soft, so only an object's core says how it leans.
    reach = STOUT[1] * wrapped.per_degree(mask)
    core = np.minimum(wrapped.distance_to(~mask, reach), reach) ** 2

    def mean(values: Array, weights: Array) -> Array:
        return np.bincount(owner, values * weights, count + 1) / np.maximum(
            np.bincount(owner, weights, count + 1), 1e-9
        )

    log_away = np.log(depth[mask] * level)
    typical = mean(log_away, core[mask])
    lean = np.zeros(mask.shape, np.float32)
    lean[mask] = np.clip(log_away - typical[owner], -MAX_LEAN, MAX_LEAN)
    # Along a thin trunk the network's depth is mostly its surroundings', and would make it wavy.
    girth = np.sqrt(np.asarray(ndimage.maximum(core[mask], owner, everyone))) / wrapped.per_degree(mask)
    lean = wrapped.weighted_blur(lean, core, 4 * wrapped.per_degree(mask))[mask]
    lean = np.exp(lean * wrapped.smoothstep(girth, *STOUT)[owner])

    ground = 1 / np.maximum(terrain.inverse_depth(mask.shape[1], RIM)[mask], 1e-6)
    contact = np.asarray(ndimage.minimum(ground * level / lean, owner, everyone))
    # A piece with only far ground behind its lowest pixels would float, so it is left out.
    labels[mask] = np.where(contact < np.minimum(MAX_FARTHER * np.exp(typical), 2 * RIM), everyone, 0)[owner]
    away = np.minimum(contact, RIM)[owner] * lean
    potential = _potential(mask)
    angle = _half_thickness(colour, mask, potential)
    # The foot that shows is the front's, so the middle lies behind it, and a low thing becomes a mound.
    away = away + 1.3 * np.minimum(
        np.asarray(ndimage.maximum(angle * away, owner, everyone))[owner], THICKEST
    )
    half = THICKEST * np.tanh(angle * away / level / THICKEST) / np.maximum(level, 0.5)
    front, back = np.zeros((2, *mask.shape), np.float32)
    front[mask] = np.minimum(away / level - half, 0.985 * ground)
    back[mask] = np.minimum(away / level + half, np.where(half > 0, 1.05, 0.985) * ground)
    middle = panorama_rays(mask.shape[1])[mask][:, :2] * ((front + back)[mask] / 2)[:, None]
    centres = origin[:2] + np.stack([mean(axis, np.ones(len(axis))) for axis in middle.T], axis=1)
    return Objects(
        origin, _wrapped_round(colour, mask, potential), labels, front, back, centres.astype(np.float32)
    )
