"""The weight-free fill of a join: mix what both spheres photographed there, and restore its texture."""

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.noise import noise
from ..geometry.projection import lengths
from ..types import Array
from .options import FILL_OPTIONS


def mix_across_scales(first: list[Array], second: list[Array], share: Array, wobble: Array) -> Array:
    """From one picture to another as `share` goes from 0 to 1. Each is given sharp, then ever more blurred.

    Broad colour changes over the whole way, so there is no band. Finer scales change over ever less of it,
    along a wobbling line, so there is no double exposure.
    """
    result = np.zeros_like(first[0])
    for level, half_width in enumerate(np.geomspace(0.06, 0.5, len(first))):
        ragged = share + np.clip(wobble, -2, 2) * np.float32((0.5 - half_width) / 2)
        weight = wrapped.smoothstep(ragged, 0.5 - half_width, 0.5 + half_width).astype(np.float32)[..., None]
        a, b = (
            scales[level] - (scales[level + 1] if level + 1 < len(scales) else 0)
            for scales in (first, second)
        )
        result += a + weight * (b - a)
    return result


def soften(image: Array, sigma: float) -> Array:
    """A near-Gaussian blur of a picture that does not wrap, at any size for the same cost."""
    if sigma < 4:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    side = 2 * round(sigma) + 1
    return cv2.blur(cv2.blur(cv2.blur(image, (side, side)), (side, side)), (side, side))


def _patch_places(
    plan: Array, exemplar: Array, texel: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """For each place, a column and row of the exemplar. Patches are ragged, and of its most usual ground."""
    ragged = np.dstack(
        [noise(plan, FILL_OPTIONS.patch / 3, rng), noise(plan, FILL_OPTIONS.patch / 3, rng)]
    ) * np.float32(FILL_OPTIONS.patch / 5)
    patch = np.floor((plan + ragged) / FILL_OPTIONS.patch)
    picks = rng.uniform(*FILL_OPTIONS.exemplar_ring, FILL_OPTIONS.candidates) * np.exp(
        2j * np.pi * rng.random(FILL_OPTIONS.candidates)
    )
    picks = np.column_stack([picks.real, picks.imag]).astype(np.float32)
    colours = wrapped.remap(
        soften(exemplar, FILL_OPTIONS.patch / texel / 3),
        *((picks + FILL_OPTIONS.exemplar_reach) / texel).T[::-1],
    )
    usual = np.argsort(lengths(colours - np.median(colours, axis=0)))[: FILL_OPTIONS.candidates // 3]
    index = patch.astype(np.int32) % FILL_OPTIONS.table
    chosen = picks[rng.choice(usual, (FILL_OPTIONS.table, FILL_OPTIONS.table))][index[..., 0], index[..., 1]]
    source = (chosen + plan - (patch + 0.5) * FILL_OPTIONS.patch + FILL_OPTIONS.exemplar_reach) / texel
    return source[..., 1], source[..., 0]


def restore_ground(
    ground: Array,
    plan: Array,
    weights: tuple[Array, Array],
    texel: float,
    exemplar: Array,
    rng: np.random.Generator,
) -> Array:
    """Mend a top-down picture with patches of the sharp ground round a station.

    The first of the `weights` is for its finest detail. The second is for all of it, where it shows something
    else than that ground, such as a bush or a valley drawn out flat.
    Both pictures are float32 at `texel` metres a pixel; the exemplar is centred on the station.
    """
    places = _patch_places(plan, exemplar, texel, rng)
    sharp, broad, broadest = (
        wrapped.remap(picture, *places, cv2.INTER_NEAREST)
        for picture in (
            exemplar,
            soften(exemplar, FILL_OPTIONS.grain / texel),
            soften(exemplar, FILL_OPTIONS.patch / texel / 3),
        )
    )
    own = soften(ground, FILL_OPTIONS.grain / texel)
    own_level, level = own.mean(axis=2, keepdims=True) + 12, broad.mean(axis=2, keepdims=True) + 12
    # Gravel does not belong on water or grass, so the patch must be of the same hue.
    weight = weights[0] * (1 - wrapped.smoothstep(lengths(own / own_level - broad / level), 0.25, 0.5))
    grain, streaks = (sharp - broad) * np.minimum(own_level / level, 1.5), ground - own
    # Smooth sand is no better than the streaks of a bush.
    strength = [
        soften(np.abs(detail[..., 1]), FILL_OPTIONS.patch / texel / 2) + 0.1 for detail in (grain, streaks)
    ]
    weight = weight * wrapped.smoothstep(strength[0] / strength[1], 0.5, 1.0)
    mended = ground + weight[..., None] * (grain - streaks)

    usual = soften(broadest, FILL_OPTIONS.patch / texel)
    unlike = soften(lengths(own - usual) / (lengths(usual) + 30), FILL_OPTIONS.patch / texel / 2)
    share = wrapped.smoothstep(weights[1] * wrapped.smoothstep(unlike, *FILL_OPTIONS.unlike), 0.1, 0.9)[
        ..., None
    ]
    return mended + share * (sharp - broadest + usual - mended)
