"""Turn a network's soft depth edges into steps on the picture's own, and part the land from the sky."""

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.projection import latitudes, lengths
from ..types import Array
from .depth_options import OPTIONS
from .priors.options import OPTIONS as PRIOR_OPTIONS
from .priors.surfaces import behind_stems


def _ends(inverse: Array) -> tuple[Array, list[tuple[Array, Array]]]:
    """Find the pixels on ramps, and for each the column and row at which its ramp ends: near, then far."""
    per_degree = wrapped.per_degree(inverse)
    smooth = wrapped.blur(inverse, 0.15 * per_degree)
    across, down = (np.roll(smooth, -1, 1) - np.roll(smooth, 1, 1)) / 2, np.gradient(smooth, axis=0)
    slope, reach = np.hypot(across, down) + 1e-12, round(OPTIONS.softness * per_degree)
    # Grazing ground and walls are steep too, but over a wide stretch.
    of_surface = wrapped.greatest_nearby(wrapped.least_nearby(slope, reach), reach)
    # So is a table's top, which is narrow.
    rise = np.tan(latitudes(len(inverse)))[:, None]
    of_level = np.clip(-np.radians(1) / rise, -OPTIONS.grazing, OPTIONS.grazing) * smooth / per_degree
    of_surface = np.maximum(of_surface, of_level * down / slope)
    on_ramp = (slope - of_surface) * per_degree > OPTIONS.steep * np.maximum(smooth, 0) + OPTIONS.ripple
    stride = on_ramp * (OPTIONS.softness * per_degree / OPTIONS.strides) / slope
    uphill, width, ends = np.dstack([across * stride, down * stride]), inverse.shape[1], []
    for sign in (1, -1):
        row, column = (index.astype(np.float32) for index in np.nonzero(on_ramp))
        for _ in range(OPTIONS.strides):
            step = sign * wrapped.remap(uphill, column, row)
            column, row = (column + step[:, 0]) % width, row + step[:, 1]
        ends.append((column, row))
    return on_ramp, ends


def snap_edges(inverse: Array, colour: Array, sky: Array) -> Array:
    """Each pixel on a ramp between a near and a far surface joins the one whose colour it has."""
    on_ramp, ends = _ends(inverse)
    near, far = (wrapped.remap(inverse, *end) for end in ends)
    soft = wrapped.blur(colour, 0.12 * wrapped.per_degree(inverse))
    unlike_near, unlike_far = (lengths(soft[on_ramp] - wrapped.remap(soft, *end)) for end in ends)
    own = inverse[on_ramp]
    share = (own - far) / np.maximum(near - far, 1e-6)
    likeness = np.zeros_like(inverse)
    likeness[on_ramp] = np.tanh((unlike_far - unlike_near) / OPTIONS.doubt)
    # Neighbours vote together, or the grain of bark would fray its outline.
    likeness = wrapped.weighted_blur(likeness, on_ramp, OPTIONS.grain * wrapped.per_degree(inverse))
    vote = share - 0.5 + 0.45 * likeness[on_ramp]
    before_sky = wrapped.remap(sky.astype(np.float32), *ends[1]) > 0.5
    snapped = inverse.copy()
    joined = np.where((vote > 0) | before_sky, near, far)
    snapped[on_ramp] = np.where(near - far > OPTIONS.min_step * near, joined, own)
    despeckled = wrapped.across_seam(lambda padded: cv2.medianBlur(padded, 3), snapped, 1)
    return np.where(on_ramp, despeckled, inverse)


def attach_twigs(inverse: Array, sky: Array) -> Array:
    """Land with sky beneath it hangs from something. Where the network saw only the sky, it joins that."""
    width = inverse.shape[1]
    lacy = wrapped.blur(sky, OPTIONS.crown / 2 * wrapped.per_degree(sky)) > OPTIONS.lace
    hanging = ~sky & lacy & np.logical_or.accumulate(sky[::-1], axis=0)[::-1]
    seen = np.maximum(inverse, 0) * (~sky & (latitudes(len(sky)) > 0)[:, None])
    weight, total = (wrapped.resize(values, width // 4) for values in (seen, seen * seen))
    sigma = OPTIONS.crown * wrapped.per_degree(weight)
    weight, total = wrapped.blur(weight, sigma), wrapped.blur(total, sigma)
    crown = wrapped.resize(total / np.maximum(weight, OPTIONS.scant) * (weight > OPTIONS.scant), width)
    return np.where(hanging & (inverse < 0.4 * crown), 0.8 * crown, inverse)


def raise_stems(inverse: Array, colour: Array, sky: Array) -> Array:
    """A trunk or pole that leaves the level views goes on upright. Looking up, the network loses it."""
    latitude, per_degree = latitudes(len(sky)), wrapped.per_degree(sky)
    top, bottom = np.searchsorted(-latitude, -np.radians(OPTIONS.stem_seen))
    level = np.cos(latitude)[:, None]
    nearness = inverse[top:bottom] / level[top:bottom]
    around = behind_stems(nearness)
    stands_out = nearness > PRIOR_OPTIONS.stands_out * around + OPTIONS.ripple
    stem = (stands_out & ~sky[top:bottom]).mean(axis=0) > 0.95
    # Against the sky it is never lost, and what hangs from it must stay with it.
    stem &= wrapped.blur(sky[top : top + 1], OPTIONS.stem_tall * per_degree / 2)[0] < 0.6
    if not stem.any():
        return inverse
    # Each stem is judged whole, or it would end in a comb.
    runs = wrapped.label(stem[None])[0][0, stem]
    together = (runs[:, None] == np.unique(runs)).astype(np.float32)

    def means(values: Array) -> Array:
        return (values @ (together / together.sum(axis=0))) @ together.T

    span, higher = round(2 * per_degree), round(top - OPTIONS.stem_tall * per_degree)
    soft = cv2.blur(np.dstack([means(colour[:bottom, stem, k]) for k in range(3)]), (1, span))
    change = lengths(soft[:top] - soft[span : top + span])
    lost = (means(sky[:top, stem]) > 0.5) | (change > OPTIONS.stem_change)
    goes_on = np.cumsum(lost[::-1], axis=0)[::-1] < OPTIONS.stem_lost * per_degree
    # A low stem may just end; one that is still there higher up has only been lost.
    goes_on &= means(inverse[higher, stem]) / level[higher] > 1.15 * means(around[0, stem])
    upright = nearness[0, stem] * level[:top] * (level[:top] > 0.25)
    raised = inverse.copy()
    raised[:top, stem] = np.maximum(inverse[:top, stem], upright * goes_on)
    return raised
