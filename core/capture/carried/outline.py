"""Turn the evidence of a few photographs into the outline of what one of them carries."""

from collections.abc import Sequence
from typing import Final

import numpy as np
from scipy import sparse
from scipy.ndimage import distance_transform_edt
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from ...geometry import wrapped
from ...geometry.laplace import pixel_edges
from ...geometry.projection import latitudes, lengths, longitudes
from ...types import Array
from .evidence import Shot, compared, evidence_from, exposed_like, searched
from .options import OPTIONS

LEVELS: Final = 2000  # To a unit of cost. The flow is found in whole numbers.


def _cut(evidence: Array, colours: Array) -> Array:
    """Return the region with the most evidence for the cost of its area and outline: a minimum graph cut.

    An outline is cheap along an edge, so a blank roof is taken whole, though only its rim has evidence.
    """
    (rows, width), count = evidence.shape, evidence.size
    edges, flat = pixel_edges(np.ones((rows, width), bool)), colours.reshape(-1, 3)
    areas = np.cos(latitudes(width // 2))[-rows:].repeat(width)
    likeness = np.exp(-np.square(lengths(flat[edges[:, 0]] - flat[edges[:, 1]]) / OPTIONS.edge))
    ties = np.interp(likeness, (0, 1), OPTIONS.outline_cost)
    ties *= np.where(np.ptp(edges // width, axis=1), areas[edges[:, 0]], 1)
    gains, pixels = (evidence.ravel() - OPTIONS.area_cost) * areas, np.arange(count)
    source, sink = count, count + 1
    starts = np.concatenate([*edges.T, np.where(gains > 0, source, pixels)])
    ends = np.concatenate([*edges.T[::-1], np.where(gains > 0, pixels, sink)])
    capacities = np.rint(LEVELS * np.concatenate([ties, ties, np.abs(gains)])).astype(np.int32)
    graph = sparse.csr_matrix((capacities, (starts, ends)), (count + 2, count + 2))
    spare = graph - maximum_flow(graph, source, sink).flow > 0
    return np.isin(pixels, breadth_first_order(spare, source, return_predecessors=False)).reshape(rows, width)


def _outlined(likely: Array, colours: Array, others: list[Array]) -> Array:
    """Drop each patch of one colour that does not end at its outline, in this photograph or in most others.

    That is a blank floor, which walls and furniture hide from the others.
    """
    if not likely.any() or likely.all():
        return likely
    steps = (lengths(colours - np.roll(colours, 1, axis)) for axis in (0, 1))
    patches, count = wrapped.label(likely & (np.maximum(*steps) < OPTIONS.edge))
    inward, outward = (each * wrapped.per_degree(likely) for each in OPTIONS.beside)
    inside = wrapped.erode(likely, inward)
    away, nearest = map(np.asarray, distance_transform_edt(~inside, return_indices=True))  # pyright: ignore
    ring = ~likely & (np.abs(away - outward) < 1) & inside.any()
    rim = tuple(nearest[:, ring])
    own, *theirs = (lengths(each[ring] - colours[rim]) > OPTIONS.alike for each in (colours, *others))
    votes = np.bincount(patches[rim], (own & (np.mean(theirs, axis=0) >= 0.5)) - OPTIONS.outlined, count + 1)
    floor = (votes < -OPTIONS.least_outline * wrapped.per_degree(likely))[patches] & (patches > 0)
    return likely & ~wrapped.dilate(floor, 1)


def _held(likely: Array, evidence: Array) -> Array:
    """Keep the things for which enough speaks, and which reach down to where the camera is held."""
    degree, latitude = wrapped.per_degree(likely), latitudes(len(likely))[:, None]
    groups, _ = wrapped.label(wrapped.dilate(likely, OPTIONS.gap / 2 * degree))
    vouched = np.bincount(searched(groups).ravel(), (evidence * searched(likely * np.cos(latitude))).ravel())
    is_enough = vouched[groups] >= OPTIONS.least_evidence * degree**2
    is_low = likely & (latitude < np.radians(OPTIONS.held_within - 90))
    return wrapped.holding(likely & is_enough, is_low, OPTIONS.gap)


def _head(carried: Array) -> Array:
    """Return where a head would be, if what is carried has shoulders.

    At eye level no parallax tells a head from a far thing, least of all straight behind the camera.
    """
    body = carried & (latitudes(len(carried)) > np.radians(OPTIONS.shoulders))[:, None]
    breadths = body.sum(axis=1)
    narrowest, widest = (each * wrapped.per_degree(body) for each in OPTIONS.shoulder_width)
    waist = carried[np.searchsorted(-latitudes(len(body)), -np.radians(OPTIONS.waist))].sum()
    if breadths.max() < narrowest or max(breadths.max(), waist) > widest:
        return np.zeros_like(body)
    top = np.argmax(breadths > OPTIONS.neck * breadths.max())
    middle = np.angle(body[top] @ np.exp(1j * longitudes(body.shape[1])))
    aside = np.angle(np.exp(1j * (longitudes(body.shape[1]) - middle))) * body.shape[1] / (2 * np.pi)
    wide, tall = (share * breadths.max() / 2 for share in OPTIONS.head)
    return (aside / wide) ** 4 + ((np.arange(len(body))[:, None] - top) / tall + 1) ** 4 < 1


def find_carried(shot: Shot, witnesses: Sequence[Shot]) -> Array:
    """Return a bool panorama in the axes of `shot`."""
    steps = np.array([each.position - shot.position for each in witnesses])
    # A witness behind gives the same two kinds of evidence as one ahead, the other way round.
    ways = np.where(steps @ np.linalg.svd(steps)[2][0] > 0, 1, -1)
    each_way = np.median(
        [evidence_from(shot, w)[::way] for w, way in zip(witnesses, ways, strict=True)], axis=0
    )
    likely, colours = np.zeros_like(shot.missing), searched(compared(shot.colour))
    others = [searched(exposed_like(witness, shot)[-1]) for witness in witnesses]
    searched(likely)[:] = _outlined(_cut(each_way[0], colours) & _cut(each_way[1], colours), colours, others)
    head = _head(carried := _held(likely, each_way.mean(axis=0)))
    searched(head)[each_way.max(axis=0) < -OPTIONS.head_moved] = False
    carried = wrapped.dilate(carried | head, OPTIONS.margin * wrapped.per_degree(carried))
    # What it encloses goes with it: a reflection in the roof, or a swinging arm.
    return ~wrapped.holding(~carried, ~carried & (latitudes(len(carried)) > 0)[:, None])
