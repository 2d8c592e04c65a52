"""Inpainting with no weights: fill a panorama's holes with patches from the same rows.

Turning or mirroring a panorama about the vertical keeps the horizon level and the ground at its distance,
so a patch from the same rows always has the right scale and perspective.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ..types import Array
from . import wrapped
from .colour import to_bytes
from .parallel import in_parallel


@dataclass(frozen=True)
class PatchFillOptions:
    """The settings of `fill_with_patches`."""

    search_width: int = 256
    candidates: int = 64
    rounds: int = 3
    seam_width: int = 512
    seam_softness: float = 0.8  # Degrees over which neighbouring patches exchange their broad colour.
    # Of the step in tone at a hole's border. The rest is the shadow of what stood there.
    shading: float = 0.7
    black: float = 10.0  # Levels, below which a ratio of tones is noise.
    unusual_cost: float = 0.7
    guide_cost: float = 40.0  # Levels for each unit by which a guide differs.
    unknown_cost: float = 400.0  # In levels: more than any mismatch of colour.


OPTIONS = PatchFillOptions()


def _choose(colour: Array, known: Array, guide: Array, rng: np.random.Generator) -> Array:
    """Choose for each pixel the column to copy from."""
    coarse, count = OPTIONS.search_width, OPTIONS.candidates
    share = wrapped.resize(known.astype(np.float32), coarse)
    sure = share > 0.99
    small = wrapped.spread(wrapped.resize(colour, coarse), sure)
    # Real surroundings count fully; the smooth guess inside a hole only breaks ties far from them.
    weight = np.where(sure, 1, 0.04).astype(np.float32)
    signs = rng.choice([-1, 1], count)
    shifts = np.arange(count) * coarse // count + rng.integers(0, 4, count)
    # What an object hides is more likely the usual thing at that height than another object.
    unusual = wrapped.blur(np.abs(small - np.median(small, axis=1, keepdims=True)).sum(axis=2), 1.5)
    cost_as_source = OPTIONS.unusual_cost * unusual + OPTIONS.unknown_cost * wrapped.blur(~sure, 1.5)
    channels = np.ones((1, 3), np.float32)

    def cost_of(columns: Array) -> Array:
        mismatch = cv2.transform(cv2.absdiff(small, small.take(columns, axis=1)), channels)
        misguided = OPTIONS.guide_cost * np.abs(guide - guide[:, columns])
        mismatch = wrapped.weighted_blur(mismatch, weight * weight[:, columns], 5)
        return mismatch + cost_as_source[:, columns] + misguided

    candidates = (signs[:, None] * np.arange(coarse) + shifts[:, None]) % coarse
    best = np.argmin(in_parallel(cost_of, candidates), axis=0)

    # Ragged borders between patches are harder to see than the search grid's steps.
    width, scale = colour.shape[1], colour.shape[1] // coarse
    rows, columns = np.indices(known.shape, np.int32, sparse=True)
    wobble = wrapped.resize(rng.normal(0, 0.7, (coarse // 2, coarse, 2)).astype(np.float32), width)
    coarse_rows = np.clip(rows / scale + wobble[..., 0], 0, len(best) - 1).astype(np.int32)
    chosen = best[coarse_rows, (columns / scale + wobble[..., 1]).astype(np.int32) % coarse]
    return (signs[chosen] * columns + shifts[chosen] * scale + (signs[chosen] < 0) * (scale - 1)) % width


def _broad(colour: Array, known: Array, degrees: float) -> Array:
    """Return the mean of the known pixels nearby, at a smaller size."""
    width = min(OPTIONS.seam_width, known.shape[1])
    weight = np.maximum(wrapped.resize(known.astype(np.float32), width), 1e-6)
    mean = (
        wrapped.resize(cv2.copyTo(colour, known.view(np.uint8)).astype(np.float32), width) / weight[..., None]
    )
    return wrapped.weighted_blur(mean, weight, degrees * width / 360) if degrees else mean


def _fill_from_rows(
    colour: Array, known: Array, guide: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    rows, own = np.indices(known.shape, np.int32, sparse=True)
    sources = rows * known.shape[1] + np.where(known, own, _choose(colour, known, guide, rng))
    filled = known.take(sources)
    broad = wrapped.resize(_broad(colour, known, OPTIONS.seam_softness), known.shape[1])
    copied, copied_broad = (picture.reshape(-1, 3).take(sources, axis=0) for picture in (colour, broad))
    # Blurring after copying differs from copying after blurring only at the seams, by what hides them.
    mend = _broad(copied, filled, OPTIONS.seam_softness) - _broad(copied_broad, filled, 0)
    inside = wrapped.resize(known, mend.shape[1])
    border = inside & wrapped.dilate(~inside, 1)
    mend -= wrapped.spread(mend, border)
    # Patches from a lighter floor take on the shade of this one.
    outer, inner = (_broad(copied, side, 2 * OPTIONS.seam_softness) for side in (known, filled & ~known))
    border &= wrapped.dilate(wrapped.resize(filled & ~known, mend.shape[1]), 1)
    step = np.log((outer + OPTIONS.black) / (inner + OPTIONS.black))
    shade = np.exp(OPTIONS.shading * wrapped.spread(step, border))
    mend, shade = (wrapped.resize(change, known.shape[1]) for change in (mend, shade))
    mended = cv2.multiply(copied + mend, shade, dtype=cv2.CV_8U)
    return wrapped.choose(known, colour, mended), filled


def _reflect_into_empty_rows(colour: Array, known: Array) -> tuple[Array, Array]:
    """Rows with nothing to copy from, as at a cropped pole, mirror the nearest rows that have."""
    whole = np.flatnonzero(known.all(axis=1))
    rows = np.arange(len(known))
    edge = whole[np.abs(rows[:, None] - whole).argmin(axis=1)]
    # Back and forth near the edge: going on would bring the skyline into the sky.
    reach = np.abs(edge - len(rows) // 2) // 3 + 1
    inward = reach - np.abs(np.abs(edge - rows) % (2 * reach) - reach)
    source = np.clip(edge + np.sign(edge - rows) * inward, whole[0], whole[-1])
    sigma = 2 * wrapped.per_degree(colour)
    broad = wrapped.weighted_blur(colour, known, sigma)
    # Colour runs on from the edge to its mean at the pole. Texture would be pinched there, so it fades.
    from_pole = np.sin(np.pi * (rows + 0.5) / len(rows))
    fade = np.minimum(from_pole / from_pole[edge], 1)[:, None, None]
    wide = wrapped.weighted_blur(colour, known, 6 * sigma)[edge]
    smooth = wide + fade**8 * (broad[edge] - wide)
    smooth = fade * smooth + (1 - fade) * smooth.mean(axis=1, keepdims=True)
    return to_bytes(smooth + np.sqrt(fade) * (colour - broad)[source]), known[source]


def fill_with_patches(
    colour: Array, hole: Array, seed: int, wanted: Array | None = None, guide: Array | None = None
) -> Array:
    """Fill the hole, and change no other pixel. The width is a multiple of `OPTIONS.search_width`.

    Only the `wanted` part of the hole is sure to be filled. Patches come from where the `guide` is alike.
    """
    wanted = hole if wanted is None else wanted
    coarse = OPTIONS.search_width
    guide = np.zeros((1, coarse), np.float32) if guide is None else wrapped.resize(guide, coarse)
    rng = np.random.default_rng(seed)
    known = ~hole
    for _ in range(OPTIONS.rounds):
        if not (wanted & ~known & known.any(axis=1, keepdims=True)).any():
            break
        colour, known = _fill_from_rows(colour, known, guide, rng)
    if known[wanted].all():
        return colour
    rest = to_bytes(wrapped.spread(colour, known))
    if known.all(axis=1).any() and not known.any(axis=1).all():
        mirrored, valid = _reflect_into_empty_rows(colour, known)
        rest = np.where((valid & ~known.any(axis=1, keepdims=True))[..., None], mirrored, rest)
    return np.where(known[..., None], colour, rest)
