"""The people in a panorama: a detector's boxes in views all round, and a segmenter's outline in each box."""

from collections.abc import Callable

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import camera_rays, panorama_rays, perspective_pixels
from ...types import Array, Camera

VIEW_SIZE = 704  # Pixels
# From 30° above the horizon to 55° below it. They overlap by 25°, the width of someone a metre away.
CAMERAS = tuple(
    Camera((0, 0, 0), VIEW_SIZE, VIEW_SIZE, fov=85, yaw=yaw, pitch=-12) for yaw in range(0, 360, 60)
)
MASK_WIDTH = 2048
PROMPT_HEIGHTS = (0.15, 0.45, 0.75)  # Down a box: the head, the trunk and the legs.
INSIDE = 0.9  # An outline belongs to a box that holds this share of it.
LEAST_COVER = 0.2  # Of its box. With less, the outline has missed the person and the box is taken whole.
SLACK = 4  # Pixels by which a box may be too tight.
MARGIN = 0.6  # Degrees, for hair and blur.

Segment = Callable[[Array, Array], tuple[Array, Array]]


def _outlines(view: Array, boxes: Array, segment: Segment) -> Array:
    left, top, right, bottom = boxes.T
    prompts = [np.column_stack([(left + right) / 2, top + (bottom - top) * down]) for down in PROMPT_HEIGHTS]
    logits, _ = segment(view, np.concatenate(prompts).clip(0, VIEW_SIZE - 1))
    masks = np.array([cv2.resize(plane, view.shape[:2]) > 0 for plane in logits])
    areas, people = masks.sum(axis=(1, 2)), np.zeros(view.shape[:2], bool)
    for left, top, right, bottom in np.rint(boxes + SLACK * np.array([-1, -1, 1, 1])).clip(0).astype(int):
        boxed = masks[:, top:bottom, left:right]
        outline = boxed[boxed.sum(axis=(1, 2)) >= INSIDE * areas].any(axis=0)
        people[top:bottom, left:right] |= outline | (outline.sum() < LEAST_COVER * outline.size)
    return people


def find_people(colour: Array, boxes_in: Callable[[Array], Array], segment: Segment) -> Array:
    """A bool mask at the panorama's size. Shadows and reflections are not in it."""
    source = wrapped.resize(colour, min(colour.shape[1], 2 * MASK_WIDTH))
    rays = panorama_rays(min(colour.shape[1], MASK_WIDTH))
    people = np.zeros(rays.shape[:2], bool)
    for camera in CAMERAS:
        view = wrapped.sample(source, camera_rays(camera))
        if len(boxes := boxes_in(view)):
            column, row, ahead = perspective_pixels(rays, camera)
            framed = np.pad(_outlines(view, boxes, segment), 1).astype(np.uint8)
            front = ahead > 0.1
            people[front] |= wrapped.remap(framed, column[front] + 1, row[front] + 1, cv2.INTER_NEAREST) > 0
    return wrapped.resize(wrapped.dilate(people, MARGIN * wrapped.per_degree(people)), colour.shape[1])
