"""The nearest point of a mask, from everywhere on its grid."""

import cv2
import numpy as np

from ..types import Array


def nearest_in(mask: Array) -> tuple[Array, Array]:
    """Return, for each point of the grid, about how far its nearest in the mask is, and its flat index."""
    away, labels = cv2.distanceTransformWithLabels(
        (~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5, labelType=cv2.DIST_LABEL_PIXEL
    )
    # The mask's points are labelled from 1, row by row.
    return away, np.concatenate([[0], np.flatnonzero(mask)], dtype=np.int32).take(labels)
