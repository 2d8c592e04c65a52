"""Choose the stations that a station is compared with. Their number is bounded, however long the walk."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from ...geometry.projection import lengths
from ...types import Array
from .options import OPTIONS


def ranks_of(stop_ids: Sequence[int]) -> Array:
    """Every second stop has rank 1 or more, every fourth rank 2, and so on. Ids outlast a change of order."""
    ids = np.array(stop_ids) | 1 << OPTIONS.top_rank
    return np.log2(ids & -ids).astype(int)


def handicap(rank: int) -> float:
    """Return what is added to the cost of a station's views.

    A far wall is almost equally near to many stations. Without ranks, each would hold a sliver of it.
    """
    return OPTIONS.rank_bonus * (OPTIONS.top_rank - rank)


def _by_distance(stations: Array, index: int) -> Array:
    order = np.argsort(lengths(stations - stations[index]), kind="stable")
    return order[order != index]


def _beside(index: int, count: int) -> list[int]:
    return [other for other in (index - 1, index + 1) if 0 <= other < count]


def rivals_of(stations: Array, ranks: Array, index: int) -> list[int]:
    """Return those that may see some of its surfaces better: those beside it, and each rank's nearest."""
    order = _by_distance(stations, index)
    nearest = (order[ranks[order] >= rank][: OPTIONS.rivals_each] for rank in range(OPTIONS.top_rank + 1))
    return sorted({*_beside(index, len(stations)), *np.concatenate(list(nearest)).tolist()})


def visited_by(stations: Array, points: Array, known: Sequence[int]) -> list[int]:
    """Return the few stations, beside those `known`, to which most of some (N, 3) points lie nearest.

    Through two doors, a station sees a little of a far room, and that room's own must have its say.
    """
    counts = np.bincount(KDTree(stations).query(points)[1], minlength=len(stations))
    counts[list(known)] = 0
    return sorted(k for k in np.argsort(-counts, kind="stable")[: OPTIONS.visited].tolist() if counts[k])


def partners_of(stations: Array, index: int, linked: Sequence[int]) -> list[int]:
    """Return its source views for stereo: the stops that are `linked` to it, then the nearest.

    One that stands close to it or to another partner adds little, and comes last.
    """
    order = _by_distance(stations, index)
    candidates = dict.fromkeys(
        [*order[np.isin(order, linked)].tolist(), *order[: 4 * OPTIONS.partners].tolist()]
    )
    (least, share), partners = OPTIONS.partners_apart, []
    for other in candidates:
        apart = lengths(stations[[index, *partners]] - stations[other])
        partners += [other] * bool(apart.min() > max(least, share * apart[0]))
    return list(dict.fromkeys([*partners, *candidates]))[: OPTIONS.partners]
