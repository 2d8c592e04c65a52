"""The people in a panorama: a detector's boxes in views all round, each confirmed and outlined in a close-up.

A detector is surest of whoever fills a good part of its picture, whatever their pose, and takes posts and
rocks for people mostly from afar. So the search is wide, and only a close-up marks anybody.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import (
    bearings,
    camera_rays,
    focal_length,
    latitudes,
    lengths,
    panorama_rays,
    perspective_pixels,
    rotation,
)
from ...types import Array, Camera

Segment = Callable[[Array, Array, float], tuple[Array, Array]]


@dataclass(frozen=True)
class PeopleSearchOptions:
    """The settings of `find_people`."""

    # Each ring of views: their count, width, height, field of view and pitch, and the first one's yaw.
    rings: tuple[tuple[int, ...], ...] = (
        (6, 544, 544, 85, -12, 0),  # They overlap by 25°, the width of someone a metre away.
        (6, 896, 512, 66, -6, 30),  # Whoever is small is far, and so near the horizon.
        (4, 384, 384, 100, -62, 15),
        (4, 384, 384, 100, 52, 15),
    )
    source_width: int = 4096  # Pixels round the panorama: as fine as the finest of those views.
    close_up: int = 384  # Pixels
    framing: float = 1.7  # A close-up is so many times as wide as its person,
    close_fov: tuple[float, float] = (14.0, 125.0)  # within these degrees,
    least_pixels: int = 96  # and holds at least so many of the panorama's pixels across.
    smallest: float = 0.5  # Of a close-up's own person. Anyone smaller in it needs a close-up of their own.
    lying: float = 1.3  # Width over height, from which a figure is also looked at as if it stood.
    same_look: float = 0.7  # The ratio of widths beyond which a second close-up of one spot may show more.
    outline_detail: float = 0.375  # Of the segmenter's full size, which is a close-up's.
    most_looks: int = 120  # Close-ups of a crowd, from its largest figure down.
    mask_width: int = 2048
    # Across and down a box: a standing head, trunk and legs, and the corners that others bend into.
    prompts: tuple[tuple[float, float], ...] = (
        (0.5, 0.12),
        (0.5, 0.45),
        (0.5, 0.75),
        (0.25, 0.3),
        (0.75, 0.3),
        (0.25, 0.8),
        (0.75, 0.8),
    )
    inside: float = 0.9  # An outline belongs to a box that holds this share of it.
    # Of a box's sides, for a whole body; and of a mask, for a part of one.
    spanning: float = 0.8
    on_body: float = 0.5
    # Of its box. With less, the outline has missed the person and the box is taken whole.
    least_cover: float = 0.2
    slack: int = 4  # Pixels by which a box may be too tight.
    margin: float = 0.6  # Degrees, for hair and blur.


OPTIONS = PeopleSearchOptions()
CAMERAS = tuple(
    Camera((0, 0, 0), width, height, first + 360 / count * index, pitch, fov)
    for count, width, height, fov, pitch, first in OPTIONS.rings
    for index in range(count)
)


@dataclass(frozen=True)
class _Sighting:
    direction: Array
    radius: float  # Radians, to the farthest corner of its box.
    lies: bool

    def close_up(self, source_width: int) -> Camera:
        narrowest = max(OPTIONS.close_fov[0], 360 * OPTIONS.least_pixels / source_width)
        fov = np.clip(2 * OPTIONS.framing * np.degrees(self.radius), narrowest, OPTIONS.close_fov[1])
        yaw, pitch = np.degrees([bearings(self.direction), np.arcsin(self.direction[2])])
        return Camera((0, 0, 0), OPTIONS.close_up, OPTIONS.close_up, float(yaw), float(pitch), float(fov))

    def _away(self, camera: Camera) -> float:
        return float(np.arccos(np.clip(self.direction @ rotation(camera.yaw, camera.pitch)[:, 0], -1, 1)))

    def is_large_in(self, camera: Camera, source_width: int) -> bool:
        """Say whether it is nearly as large as in its own close-up."""
        return (self.close_up(source_width).fov or 0) >= OPTIONS.smallest * (camera.fov or 0)

    def is_whole_in(self, camera: Camera) -> bool:
        return bool(np.degrees(self._away(camera) + self.radius) < (camera.fov or 0) / 2)

    def is_part_of(self, other: "_Sighting") -> bool:
        """Say whether it is the other figure, or a large part of it."""
        apart = np.arccos(np.clip(self.direction @ other.direction, -1, 1))
        least, most = OPTIONS.smallest**2 * other.radius, (1 + OPTIONS.smallest) * other.radius - apart
        return bool(least < self.radius < most)

    def is_subject_of(self, camera: Camera, source_width: int) -> bool:
        """Say whether that close-up is as good as its own."""
        ratio = (self.close_up(source_width).fov or 0) / (camera.fov or 1)
        return self._away(camera) < self.radius / 2 and OPTIONS.same_look < ratio < 1 / OPTIONS.same_look


def _sightings(boxes: Array, camera: Camera) -> list[_Sighting]:
    assert camera.fov
    left = (camera.width - 1) / 2 - boxes[:, [0, 2, 0, 2]]
    up = (camera.height - 1) / 2 - boxes[:, [1, 1, 3, 3]]
    corners = np.dstack([np.full_like(left, focal_length(camera.width, camera.fov)), left, up])
    corners = corners / lengths(corners)[..., None] @ rotation(camera.yaw, camera.pitch).T
    middles = corners.sum(axis=1) / lengths(corners.sum(axis=1))[:, None]
    radii = np.arccos(np.einsum("pcx,px->pc", corners, middles).min(axis=1, initial=1).clip(-1, 1))
    lying = boxes[:, 2] - boxes[:, 0] > OPTIONS.lying * (boxes[:, 3] - boxes[:, 1])
    return [_Sighting(*each) for each in zip(middles, radii.tolist(), lying.tolist(), strict=True)]


def _close_boxes(view: Array, lies: bool, boxes_in: Callable[[Array], Array]) -> Array:
    """Detectors know few people who lie, so one who is missed in the middle is stood up, on either end."""
    boxes, middle = boxes_in(view), OPTIONS.close_up / 2
    for turns in (1, -1) * lies:
        if ((boxes[:, :2] < middle) & (boxes[:, 2:] > middle)).all(axis=1).any():
            break
        corners = boxes_in(np.ascontiguousarray(np.rot90(view, turns))).reshape(-1, 2, 2) - middle
        corners = corners[..., ::-1] * (-turns, turns) + middle
        boxes = np.vstack([boxes, np.sort(corners, axis=1).reshape(-1, 4)])
    return boxes


def _without_background(masks: Array) -> Array:
    """Unite a box's (K, H, W) masks. If some span the box, only those that lie on them count."""
    spanning = np.minimum(masks.any(axis=1).mean(axis=1), masks.any(axis=2).mean(axis=1)) >= OPTIONS.spanning
    if spanning.any():
        body = masks[spanning].mean(axis=0) >= 0.5
        masks = masks[(masks & body).sum(axis=(1, 2)) >= OPTIONS.on_body * masks.sum(axis=(1, 2))]
    return masks.any(axis=0)


def _outlines(view: Array, boxes: Array, segment: Segment) -> Array:
    prompts = boxes[:, None, :2] + np.array(OPTIONS.prompts) * (boxes[:, None, 2:] - boxes[:, None, :2])
    logits, _ = segment(view, prompts.reshape(-1, 2).clip(0, OPTIONS.close_up - 1), OPTIONS.outline_detail)
    masks = np.array([cv2.resize(plane, view.shape[:2]) > 0 for plane in logits])
    areas, people = masks.sum(axis=(1, 2)), np.zeros(view.shape[:2], bool)
    for left, top, right, bottom in (
        np.rint(boxes + OPTIONS.slack * np.array([-1, -1, 1, 1])).clip(0).astype(int)
    ):
        boxed = masks[:, top:bottom, left:right]
        outline = _without_background(boxed[boxed.sum(axis=(1, 2)) >= np.maximum(OPTIONS.inside * areas, 1)])
        people[top:bottom, left:right] |= outline | (outline.sum() < OPTIONS.least_cover * outline.size)
    return people


def _mark(people: Array, rays: Array, outlines: Array, camera: Camera) -> None:
    assert camera.fov
    rows = np.abs(np.degrees(latitudes(len(rays))) - camera.pitch) < camera.fov
    column, row, ahead = perspective_pixels(rays[rows], camera)
    framed = np.pad(outlines, 1).astype(np.uint8)
    column, row = (column + 1).clip(0, len(framed)), (row + 1).clip(0, len(framed))
    inside = wrapped.remap(framed, column, row, cv2.INTER_NEAREST)
    people[rows] |= (inside > 0) & (ahead > 0.1)


def find_people(colour: Array, boxes_in: Callable[[Array], Array], segment: Segment) -> Array:
    """Return a bool mask at the panorama's size. Shadows and reflections are not in it."""
    width, resized = min(colour.shape[1], OPTIONS.source_width), cache(partial(wrapped.resize, colour))

    def view_of(camera: Camera) -> Array:
        assert camera.fov
        halvings = max(int(np.log2(width * camera.fov / (360 * camera.width))), 0)
        return wrapped.sample(resized(2 * (width >> halvings + 1)), camera_rays(camera), cv2.INTER_CUBIC)

    rays = panorama_rays(min(width, OPTIONS.mask_width))
    people = np.zeros(rays.shape[:2], bool)
    waiting = [each for camera in CAMERAS for each in _sightings(boxes_in(view_of(camera)), camera)]
    looked: list[Camera] = []
    outlined: list[_Sighting] = []
    while waiting and len(looked) < OPTIONS.most_looks:
        sighting = waiting.pop(int(np.argmax([each.radius for each in waiting])))
        was_looked_at = any(sighting.is_subject_of(camera, width) for camera in looked)
        if was_looked_at or any(map(sighting.is_part_of, outlined)):
            continue
        looked.append(camera := sighting.close_up(width))
        view = view_of(camera)
        boxes = _close_boxes(view, sighting.lies, boxes_in)
        seen = _sightings(boxes, camera)
        large = np.array([each.is_large_in(camera, width) for each in seen], bool)
        # Whoever is small here, or cut by the frame, gets a close-up of their own.
        for each, is_large in zip(seen, large, strict=True):
            (outlined if is_large and each.is_whole_in(camera) else waiting).append(each)
        if large.any():
            _mark(people, rays, _outlines(view, boxes[large], segment), camera)
    # Out and partly back, so that no specks stay between limbs.
    margin = OPTIONS.margin * wrapped.per_degree(people)
    return wrapped.resize(wrapped.erode(wrapped.dilate(people, 2 * margin), margin), colour.shape[1])
