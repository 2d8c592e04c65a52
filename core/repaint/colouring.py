"""Give what is circled a new picture: from pieces of the world round it, or from a model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.healing import texel_positions
from ..geometry.patch_fill import fill_with_patches
from ..geometry.projection import (
    in_view,
    lengths,
    panorama_pixels,
    panorama_rays,
    perspective_pixels,
    pixel_indices,
)
from ..types import Array, Camera, Layer, PointCloud, Sheet
from .lasso import Lasso, crop, nearest_points, seen_by
from .options import OPTIONS
from .quilting import quilted

Share = Callable[[Array], Array]  # From 0 to 1, how much of the new picture (N, 3) positions take.


@dataclass(frozen=True)
class Canvas:
    """A new picture, and where it is seen from. A panorama is in the world's axes."""

    camera: Camera
    picture: Array

    def _colours(self, positions: Array) -> Array:
        vectors = positions - np.array(self.camera.position, np.float32)
        if self.camera.fov is None:
            return wrapped.sample(self.picture, vectors, cv2.INTER_CUBIC)
        return wrapped.remap(self.picture, *perspective_pixels(vectors, self.camera)[:2], cv2.INTER_CUBIC)

    def onto(self, sheet: Sheet, lasso: Lasso, share: Share) -> Sheet:
        if not (reached := lasso.reached(sheet)).any():
            return sheet
        piece, window = crop(sheet, reached)
        texels, positions = texel_positions(piece)
        shares = share(positions)
        if not (own := shares > 0).any():
            return sheet
        picture, (rows, columns) = sheet.picture.copy(), np.divmod(texels[own], piece.picture.shape[1])
        was = picture[window][rows, columns].astype(np.float32)
        picture[window][rows, columns] = to_bytes(
            was + shares[own, None] * (self._colours(positions[own]) - was)
        )
        colour = cv2.resize(picture, sheet.mask.shape[::-1], interpolation=cv2.INTER_AREA)
        return replace(sheet, colour=colour, texture=None if sheet.texture is None else picture)


def _box(circled: PointCloud) -> tuple[Array, Array]:
    low, high = np.percentile(circled.positions, [0.5, 99.5], axis=0)
    return (low + high) / 2, (high - low) / 2


def is_ground(lasso: Lasso, circled: PointCloud) -> bool:
    """Tell whether points lie flat enough, and low enough, to be seen whole from above."""
    if not len(circled):
        return False
    middle, half = _box(circled)
    return bool(half[2] < OPTIONS.flat * half.max() and middle[2] < lasso.eye[2])


def _camera_for(lasso: Lasso, circled: PointCloud, width: int) -> Camera:
    """Frame it with its surroundings.

    Ground that is composed from afar is a blur to whoever walks up, so it is composed from above.
    """
    if is_ground(lasso, circled):
        middle, halves = _box(circled)
        (x, y, z), half, tangent = middle.tolist(), float(halves.max()), 0.1
        camera = Camera((x, y, z + half / tangent), 1, 1, lasso.camera.yaw, -90)
        pixels = half / OPTIONS.standoff * width / (2 * np.pi)
    else:
        camera, tangent = lasso.camera, OPTIONS.side / 2 / lasso.focal / (1 + OPTIONS.margin)
        pixels = tangent * width / (2 * np.pi)
    context = max(min(OPTIONS.context, 2 / tangent), 1 + OPTIONS.margin)
    side = OPTIONS.cells * int(np.clip(np.ceil(2 * context * pixels / OPTIONS.cells), 2, OPTIONS.finest))
    return replace(camera, width=side, height=side, fov=np.degrees(2 * np.arctan(context * tangent)))


def _closed(mask: Array, reach: int) -> Array:
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    return (
        cv2.dilate(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, kernel), np.ones((5, 5), np.uint8))
        > 0
    )


def _colours_of(cloud: PointCloud, which: Array) -> Array:
    return np.vstack([cloud.colours, np.zeros((1, 3), np.uint8)])[which]


def composed(
    lasso: Lasso, circled: PointCloud, around: Iterable[PointCloud], width: int, seed: int
) -> Canvas:
    """Fill in for the `circled` points from the land `around` them, which still holds what was erased."""
    camera, is_above = _camera_for(lasso, circled, width), is_ground(lasso, circled)
    layers = np.bincount(circled.layers, minlength=len(Layer)) > OPTIONS.slack * len(circled)
    layers[[Layer.GROUND, Layer.BACKGROUND]] |= True, not is_above
    top = circled.positions[:, 2].max() + OPTIONS.thickness if is_above else np.inf
    cloud = PointCloud.join([each.select(in_view(each.positions, each.radii, camera)) for each in around])
    cloud = cloud.select(layers[cloud.layers] & (cloud.positions[:, 2] < top))
    which, distance = seen_by(camera, cloud)
    hole = _closed(seen_by(camera, circled)[0] >= 0, camera.width // OPTIONS.cells)
    was_circled = lasso.at(lasso.inside, cloud.positions) > 0
    was_circled &= lengths(cloud.positions - lasso.eye) < lengths(circled.positions - lasso.eye).max()
    known = ~np.append(was_circled, True)[which]
    guide = OPTIONS.depth_cost * np.log(np.append(distance, 1))[which]
    upright = 1.0 if is_above else OPTIONS.upright
    return Canvas(camera, quilted(_colours_of(cloud, which), known, hole, guide, upright, seed))


def to_be_painted(lasso: Lasso, around: Iterable[PointCloud], sky: Array, seed: int) -> tuple[Array, Array]:
    """Return a panorama of the `sky`'s size for a model, and its hole, which holds the weight-free fill."""
    cloud, width = PointCloud.join(list(around)), sky.shape[1]
    vectors = cloud.positions - lasso.eye
    column, row = panorama_pixels(vectors, width)
    radii = cloud.radii / np.maximum(lengths(vectors[:, :2]), 1e-3) * (width / (2 * np.pi))
    which = nearest_points(column.clip(0, width - 1), row, radii, lengths(vectors), sky.shape[:2])
    hole = lasso.at(lasso.share, lasso.eye + panorama_rays(width)) > 0
    hole.flat[pixel_indices(lasso.rays[lasso.inside], width)] = True  # It may be smaller than a pixel.
    hole = wrapped.dilate(hole, 2)
    return fill_with_patches(wrapped.choose(which >= 0, _colours_of(cloud, which), sky), hole, seed), hole
