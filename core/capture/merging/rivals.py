"""Which other stations a station is compared with. Their number is bounded, however long the walk."""

from collections.abc import Sequence

import numpy as np

from ...geometry.projection import lengths
from ...types import Array

TOP_RANK = 5
RANK_BONUS = 0.03  # In log distance, for each rank.
NEAREST = 3  # Stations of each rank.
PARTNERS = 4


def ranks_of(stop_ids: Sequence[int]) -> Array:
    """Every second stop has rank 1 or more, every fourth rank 2, and so on. Ids outlast a change of order."""
    ids = np.array(stop_ids) | 1 << TOP_RANK
    return np.log2(ids & -ids).astype(int)


def handicap(rank: int) -> float:
    """Added to the cost of a station's views.

    A far wall is almost equally near to many stations. Without ranks, each would hold a sliver of it.
    """
    return RANK_BONUS * (TOP_RANK - rank)


def _by_distance(stations: Array, index: int) -> Array:
    order = np.argsort(lengths(stations - stations[index]), kind="stable")
    return order[order != index]


def _beside(index: int, count: int) -> list[int]:
    return [other for other in (index - 1, index + 1) if 0 <= other < count]


def rivals_of(stations: Array, ranks: Array, index: int) -> list[int]:
    """Those that may see some of its surfaces better: the stops beside it, and the nearest of each rank."""
    order = _by_distance(stations, index)
    nearest = (order[ranks[order] >= rank][:NEAREST].tolist() for rank in range(TOP_RANK + 1))
    return sorted(set(_beside(index, len(stations))).union(*nearest))


def partners_of(stations: Array, index: int) -> list[int]:
    """Those that its picture is matched with: the stops beside it, then the nearest."""
    candidates = [*_beside(index, len(stations)), *_by_distance(stations, index)[:PARTNERS].tolist()]
    return list(dict.fromkeys(candidates))[:PARTNERS]
