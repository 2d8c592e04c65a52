"""Put the stations of a site in an order in which one can walk them, and say from where each is reached."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist

from ...geometry.projection import lengths
from ...types import Array
from ..matching.pairs import Pair
from .options import OPTIONS


def room_for_a_wall(pair: Pair) -> float:
    """Return how wide, in baselines, a wall across the way between two cameras could be.

    Each match is seen from both, so such a wall ends short of the nearest match to each side of the way.
    """
    level_from_cam1 = pair.level_from_cam1()
    first, second = (
        pair.rays[:, 0] @ level_from_cam1.T,
        pair.rays[:, 1] @ (level_from_cam1 @ pair.cam1_from_cam2).T,
    )
    way = complex(*(level_from_cam1 @ pair.baseline)[:2])
    one, other = (np.angle((rays[:, 0] + 1j * rays[:, 1]) * way.conjugate()) for rays in (first, second))
    aside, room = np.minimum(np.abs(np.sin(one)), np.abs(np.sin(other))), 0.0
    for side in (-1, 1):
        own = np.sort(aside[(side * one > 0) & (side * other > 0)])
        room += own[OPTIONS.witnesses - 1] if len(own) >= OPTIONS.witnesses else OPTIONS.unseen_side
    return float(room)


def _parents(order: list[int], costs: Array, walkable: Array) -> list[int]:
    """Return for each station after the first the place in `order` of the earlier one that leads to it."""
    return [
        place - 1 if walkable[station, order[place - 1]] else int(costs[station, order[:place]].argmin())
        for place, station in enumerate(order[1:], 1)
    ]


def _depth_first(tree: Array) -> list[int]:
    """Go from one end of a tree's longest path to the other, and into each side branch on the way."""
    far = shortest_path(tree, directed=False)
    start, end = sorted(map(int, np.unravel_index(far.argmax(), far.shape)))
    order, waiting = [], [start]
    while waiting:
        order.append(station := waiting.pop())
        onward = np.flatnonzero((tree[station] > 0) & (far[start] > far[start, station]))
        waiting += sorted(onward.tolist(), key=lambda other: far[end, other] - far[end, station])
    return order


def _tour_length(positions: Array, parents: list[int]) -> float:
    """Each link is walked twice, but those that lead to the last station."""
    steps, station, direct = lengths(positions[1:] - positions[parents]), len(parents), 0.0
    while station:
        direct, station = direct + steps[station - 1], parents[station - 1]
    return float(2 * steps.sum() - direct)


def _turns_back(positions: Array, parents: list[int]) -> int:
    steps = np.diff(positions, axis=0)
    sharp = (steps[1:] * steps[:-1]).sum(axis=1) < OPTIONS.turning_back * lengths(steps[1:]) * lengths(
        steps[:-1]
    )
    return int((sharp | (np.arange(1, len(parents)) != parents[1:])).sum())


def walking_order(
    positions: Array, rooms: Mapping[tuple[int, int], float], is_fixed: bool = False
) -> tuple[list[int], list[int]]:
    """Return the order, and for each but the first the place in it of the station that it is reached from.

    `rooms` has `room_for_a_wall` of each matched pair. The given order stays if it `is_fixed`, or is a walk:
    nearly as short as ours, or seldom turning back.
    """
    apart = cdist(positions, positions) + 1e-6
    walls = 2 * OPTIONS.unseen_side * apart + apart.max() + OPTIONS.widest_wall  # Where nothing matches.
    walls[apart < OPTIONS.min_extent] = 0  # Photographs from one spot give no pair.
    for ends, room in rooms.items():
        walls[ends] = walls[ends[::-1]] = room * apart[ends]
    walkable, costs = walls < OPTIONS.widest_wall, apart + 2 * walls  # The cost of going round it.
    tree = minimum_spanning_tree(np.triu(costs, 1)).toarray() > 0
    tree |= tree.T
    walkable |= tree
    order, given = _depth_first(tree * apart), list(range(len(positions)))
    parents, as_given = (_parents(each, costs, walkable) for each in (order, given))
    is_open = walkable[given[1:], as_given].all()
    is_short = _tour_length(positions, as_given) <= OPTIONS.detour * _tour_length(positions[order], parents)
    is_steady = _turns_back(positions, as_given) <= (len(positions) - 2) * OPTIONS.turns_back
    return (given, as_given) if is_fixed or (is_open and (is_short or is_steady)) else (order, parents)
