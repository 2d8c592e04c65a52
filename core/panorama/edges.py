"""Turn a network's soft depth edges into steps on the picture's own, and part the land from the sky."""

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import latitudes, lengths
from ..types import Array

SOFTNESS = 1.4  # Degrees to each side of an edge over which the network blurs it.
STRIDES = 7  # In which a pixel crosses that span.
STEEP = 0.07  # Change of inverse depth in a degree, as a share of it, beyond that of the surface around.
RIPPLE = 0.003  # 1/m in a degree: the network's noise far away.
MIN_STEP = 0.1  # Share of the nearer inverse depth. A smaller step is relief, and stays soft.
DOUBT = 15.0  # Levels. Colour must differ by about this much to overrule the network.
LACE = 0.15  # The share of sky round a twig.
CROWN = 3.0  # Degrees within which a twig finds the tree that it belongs to.


def _ends(inverse: Array) -> tuple[Array, list[tuple[Array, Array]]]:
    """The pixels on ramps, and for each the column and row at which its ramp ends: near, then far."""
    per_degree = wrapped.per_degree(inverse)
    smooth = wrapped.blur(inverse, 0.15 * per_degree)
    across, down = (np.roll(smooth, -1, 1) - np.roll(smooth, 1, 1)) / 2, np.gradient(smooth, axis=0)
    slope, reach = np.hypot(across, down) + 1e-12, round(SOFTNESS * per_degree)
    # Grazing ground and walls are steep too, but over a wide stretch.
    of_surface = wrapped.greatest_nearby(wrapped.least_nearby(slope, reach), reach)
    on_ramp = (slope - of_surface) * per_degree > STEEP * np.maximum(smooth, 0) + RIPPLE
    stride = on_ramp * (SOFTNESS * per_degree / STRIDES) / slope
    uphill, width, ends = np.dstack([across * stride, down * stride]), inverse.shape[1], []
    for sign in (1, -1):
        row, column = (index.astype(np.float32) for index in np.nonzero(on_ramp))
        for _ in range(STRIDES):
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
    vote = share - 0.5 + 0.45 * np.tanh((unlike_far - unlike_near) / DOUBT)
    before_sky = wrapped.remap(sky.astype(np.float32), *ends[1]) > 0.5
    snapped = inverse.copy()
    snapped[on_ramp] = np.where(
        near - far > MIN_STEP * near, np.where((vote > 0) | before_sky, near, far), own
    )
    return snapped


def attach_twigs(inverse: Array, sky: Array) -> Array:
    """Land with sky beneath it hangs from something. Where the network saw only the sky, it joins that."""
    width = inverse.shape[1]
    lacy = wrapped.blur(sky, CROWN / 2 * wrapped.per_degree(sky)) > LACE
    hanging = ~sky & lacy & np.logical_or.accumulate(sky[::-1], axis=0)[::-1]
    seen = np.maximum(inverse, 0) * (~sky & (latitudes(len(sky)) > 0)[:, None])
    weight, total = (wrapped.resize(values, width // 4) for values in (seen, seen * seen))
    sigma = CROWN * wrapped.per_degree(weight)
    weight, total = (
        wrapped.blur(values, sigma) + 0.05 * wrapped.blur(values, 4 * sigma) for values in (weight, total)
    )
    crown = wrapped.resize(total / np.maximum(weight, 1e-9), width)
    return np.where(hanging & (inverse < 0.4 * crown), 0.8 * crown, inverse)
