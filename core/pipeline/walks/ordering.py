"""Stand the stops of each site together, in an order in which one can walk them."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...capture.poses.touring import walking_order
from ...route.poses import Pose
from ...spec import Stop, WorldSpec
from .searching import Search, pools_of


class Order(NamedTuple):
    """It names stops by the numbers that they were given with."""

    places: list[list[int]]
    poses: dict[int, Pose]
    aside: dict[int, tuple[int, int]]  # By the first stop of such a place: its stop most like one of a site.

    @property
    def stops(self) -> list[int]:
        return [index for place in self.places for index in place]


def _aside(search: Search, places: list[list[int]]) -> dict[int, tuple[int, int]]:
    """Find the places that seem to belong to a larger site. Only the last pool can set them aside."""
    spec, found = search.evidence.job.spec, {}
    last = range(0) if spec.has_own_places else pools_of(spec)[-1]
    ranked = sorted((place for place in places if min(place) in last), key=len, reverse=True)
    for number, place in enumerate(ranked):
        sites = (site for site in ranked[:number] if len(site) > 1)
        if two := next(filter(None, (search.likeliest(place, site) for site in sites)), None):
            found[place[0]] = two
    return found


def ordered(search: Search, poses: dict[int, Pose]) -> Order:
    """Each place comes where its first stop was given. `poses` are the search's, with what the user adds."""
    spec, members, places, placed = search.evidence.job.spec, defaultdict(list), [], {}
    for index in range(len(spec.stops)):
        members[poses[index].walk if index in poses else ~index].append(index)
    pools = pools_of(spec)
    for stops in members.values():
        if len(stops) == 1:
            places.append(stops)
            continue
        numbers = {index: number for number, index in enumerate(stops)}
        rooms = {(numbers[a], numbers[b]): room for (a, b), room in search.ways.items() if a in numbers}
        # The user may have put a site together across links that part pools, which must not move.
        is_fixed = not any(stops[0] in pool and stops[-1] in pool for pool in pools)
        order, parents = walking_order(np.array([poses[index].position for index in stops]), rooms, is_fixed)
        walk = sum(len(place) > 1 for place in places)
        places.append([stops[number] for number in order])
        for number, (index, parent) in enumerate(zip(places[-1], [-1, *parents], strict=True)):
            placed[index] = replace(poses[index], walk=walk, back=number - parent)
    aside = _aside(search, places)
    return Order(sorted(places, key=lambda place: place[0] in aside), placed, aside)


def stops_in(order: Order, spec: WorldSpec) -> tuple[Stop, ...]:
    """Return the stops in their new order. What says where a pool begins passes to its new first stop."""
    stops, numbers = list(spec.stops), {old: new for new, old in enumerate(order.stops)}
    for pool in pools_of(spec):
        old, new = pool[0], min(pool, key=numbers.__getitem__)
        for one, other in ((old, new), (new, old)):
            names = "link", "links", "at", "forward", "join_at"
            stops[one] = replace(stops[one], **{name: getattr(spec.stops[other], name) for name in names})
    for first, *others in order.places:
        for index in others:
            links = (way for way in stops[index].links if way.start not in (first, *others))
            stops[index] = replace(stops[index], at=None, links=tuple(links))
    return tuple(
        replace(stop, links=tuple(replace(way, start=numbers[way.start]) for way in stop.links))
        for stop in map(stops.__getitem__, order.stops)
    )
