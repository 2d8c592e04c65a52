"""Stand up again the things that fusion has flattened on to what lies behind them.

The network outlines a post or a letter box well, but guesses its distance. At a wrong distance it agrees with
no other photograph, and the land behind it wins. So each is put back, whole, on the land at its foot.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import lengths, panorama_rays
from ...geometry.tiles import means
from ...types import Array
from ..merging.visibility import Reprojection
from ..photograph import Photograph
from ..stereo.maps import picked
from ..stereo.views import MARGIN, Source, Views, apart_from
from .options import STANDING_OPTIONS as OPTIONS


def _prominence(depth: Array) -> Array:
    """Measure in log depth how far each pixel stands before what lies to its left and right."""
    window = 1, 2 * round(OPTIONS.widest * wrapped.per_degree(depth) / 2) + 1
    return wrapped.morphology(-np.log(depth), cv2.MORPH_TOPHAT, window)


def _mismatch(points: Array, colours: Array, source: Source, other: Photograph) -> tuple[Array, Array]:
    """Return how unlike (N, 3) colours are to what a source shows at (K, N, 3) points, and its weight."""
    seen = Reprojection.of(points - source.baseline, source.reference.shape[1])
    theirs = seen.between(source.picture[:, MARGIN:-MARGIN]).astype(np.float32)
    unlike = np.minimum(np.abs(theirs[..., :3] - colours).max(axis=-1) / OPTIONS.unlike, 1)
    hidden = seen.distance > OPTIONS.hidden * seen.nearest(picked(other.depth, source.reference.shape[1]))
    sees = ~hidden & (theirs[..., 3] == 0)
    return np.where(sees, unlike, OPTIONS.unseen), np.minimum(lengths(points) / seen.distance, 1)


def _footing(things: Array, shape: Array, depth: Array, count: int) -> Array:
    """Return the factor from the network's depth to the land's at each thing's foot, or 0 without one."""
    reach = max(round(OPTIONS.foot * wrapped.per_degree(things)), 1)
    above, its_depth = (np.roll(plane, reach, axis=0) for plane in (things, shape))
    is_foot = (things == 0) & (np.abs(np.log(shape / its_depth)) < 2 * OPTIONS.prominent)
    is_foot[:reach] = False
    return means(above[is_foot], (depth / shape)[is_foot, None], count + 1)[:, 0].astype(np.float32)


def stood_up(own: Photograph, estimate: Array, others: Sequence[Photograph]) -> Array:
    """Return the photograph's depth, with those things of the network's `estimate` that cannot lie flat."""
    others, width = apart_from(own, others), min(OPTIONS.width, own.depth.shape[1])
    fine = np.where(own.sky, own.depth, estimate)
    fine_things, count = wrapped.label((_prominence(fine) > OPTIONS.prominent) & ~own.sky & ~own.painted)
    things, shape, depth = (picked(plane, width) for plane in (fine_things, fine, own.depth))
    sizes, footing = np.bincount(things.ravel(), minlength=count + 1), _footing(things, shape, depth, count)
    left = np.bincount(things.ravel(), _prominence(depth).ravel() > OPTIONS.prominent / 2, count + 1)
    is_lost = (sizes > OPTIONS.least * wrapped.per_degree(things) ** 2) & (left < sizes / 2) & (footing > 0)
    is_lost[0] = False
    if not others or not is_lost.any():
        return own.depth
    views, lost = Views(own, others, 1 / depth), is_lost[things]
    factors = np.geomspace(*OPTIONS.factors, dtype=np.float32)
    tried = np.vstack([depth[lost], factors[:, None] * (shape * footing[things])[lost]])
    points, total, weights = panorama_rays(width)[lost] * tried[..., None], 0.0, 0.0
    for source, other in zip(views.sources, others, strict=True):
        unlike, weight = _mismatch(points, source.reference[lost, :3], source, other)
        total, weights = total + weight * unlike, weights + weight
    costs = means(things[lost], np.transpose(total / weights), count + 1)
    flat, upright = costs[:, 0], costs[:, 1:]
    stands = (flat > OPTIONS.contradicted) & (upright.min(axis=1) < OPTIONS.better * flat)
    scale = np.where(stands, footing * factors[upright.argmin(axis=1)], np.inf).astype(np.float32)
    return np.minimum(fine * scale[fine_things], own.depth)
