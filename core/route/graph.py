"""A world's places, and the links between their stops. Blender reads these too, so it uses only NumPy."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from heapq import heappop, heappush
from typing import Any, Final

import numpy as np

from ..geometry.projection import lengths
from ..types import Array
from .frames import Frame, numbers_from

STRAIGHT: Final = 5e-4  # m by which rounding may take a point off a straight line.
MOST_STEPS: Final = 10_000  # Of a stored link.


def resampled(line: Array, count: int) -> Array:
    """Give each leg of a line an equal share of `count` points."""
    wanted = np.linspace(0, len(line) - 1, count)
    return np.column_stack([np.interp(wanted, np.arange(len(line)), axis) for axis in line.T])


def corners(line: Array, legs: int = 1) -> Array:
    """Return the ends of a line's `legs` if it runs straight and evenly between them, or else all of it."""
    ends = line[:: (len(line) - 1) // legs]
    return ends if np.abs(resampled(ends, len(line)) - line).max() < STRAIGHT else line


@dataclass(frozen=True, eq=False)
class Place:
    """Stops that share one metric frame: a lone stop, or a captured walk."""

    stops: tuple[int, ...]  # Their sphere numbers.
    world_from_place: Frame
    stations: Array  # (N, 3) in the place's frame
    forward: tuple[float, ...]  # For each stop, the yaw in the world from which its heading counts.
    is_aside: bool = (
        False  # It could not be placed in its site, so no link leads to it. Such places come last.
    )

    @property
    def is_captured(self) -> bool:
        return len(self.stops) > 1


@dataclass(frozen=True, eq=False)
class Link:
    """The way from one stop to another. Between two places it owns a join, which lies at its middle."""

    start: int
    end: int
    line: Array  # (2M + 1, 3): the eye line in the world, with M even steps to each side of the middle

    @property
    def stops(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def middle(self) -> Array:
        return self.line[len(self.line) // 2]

    @property
    def length(self) -> float:
        """Measure it in plan."""
        return float(lengths(np.diff(self.line[:, :2], axis=0)).sum())

    def other(self, stop: int) -> int:
        return self.end if stop == self.start else self.start

    def line_from(self, stop: int) -> Array:
        return self.line if stop == self.start else self.line[::-1]

    def half_from(self, stop: int) -> Array:
        """Return the line from the station of one of its stops to the middle."""
        return self.line_from(stop)[: len(self.line) // 2 + 1]


@dataclass(frozen=True, eq=False)
class Graph:
    """Stops go by their sphere numbers, and join K lies on link K. A stop may have any number of links."""

    places: tuple[Place, ...]
    links: tuple[Link, ...]

    def __post_init__(self) -> None:
        stops = sorted(stop for place in self.places for stop in place.stops)
        if not stops or stops != list(range(len(stops))) or not all(place.stops for place in self.places):
            raise ValueError("its places do not hold each stop once")
        pairs = {frozenset(link.stops) for link in self.links}
        if len(pairs) < len(self.links) or any(len(pair) < 2 for pair in pairs):
            raise ValueError("its links do not each lead between another two stops")
        if not np.isfinite(self.distances_from(0, *self.aside)).all():
            raise ValueError("its links do not reach every stop")

    @cached_property
    def _places(self) -> dict[int, Place]:
        return dict(sorted((stop, place) for place in self.places for stop in place.stops))

    @cached_property
    def _links(self) -> list[dict[int, Link]]:
        found = [{} for _ in self._places]
        for number, link in enumerate(self.links):
            found[link.start][number] = found[link.end][number] = link
        return found

    @cached_property
    def stations(self) -> Array:
        """Return the (N, 3) eye positions in the world."""
        stations = np.empty((len(self._places), 3))
        for place in self.places:
            stations[list(place.stops)] = place.world_from_place.apply(place.stations)
        stations = stations.round(4) + 0.0
        stations.flags.writeable = False
        return stations

    @cached_property
    def joins(self) -> dict[int, Link]:
        """Return the links that lead from one place to another, by their numbers."""
        places = self._places
        return {k: link for k, link in enumerate(self.links) if places[link.start] is not places[link.end]}

    @property
    def captured(self) -> list[Place]:
        """Return the places that several photographs show."""
        return [place for place in self.places if place.is_captured]

    @property
    def aside(self) -> list[int]:
        """Return the first stop of each place that no link leads to."""
        return [place.stops[0] for place in self.places if place.is_aside]

    @cached_property
    def is_chain(self) -> bool:
        """Tell whether it has neither a fork nor a loop."""
        return len(self.links) < len(self._links) and max(map(len, self._links)) < 3

    def place_of(self, stop: int) -> Place:
        return self._places[stop]

    def forward(self, stop: int) -> float:
        """Return the yaw from which a stop's heading and offset count: that of the path, in degrees."""
        place = self._places[stop]
        return place.forward[place.stops.index(stop)]

    def links_at(self, stop: int) -> dict[int, Link]:
        return self._links[stop]

    def joins_at(self, stop: int) -> dict[int, Link]:
        return {number: link for number, link in self._links[stop].items() if number in self.joins}

    def neighbours(self, stop: int) -> list[int]:
        return [link.other(stop) for link in self._links[stop].values()]

    def line_around(self, stop: int) -> Array:
        """Return one (M, 3) line through a station that reaches the middle of each of its links."""
        line, links = self.stations[stop][None], list(self._links[stop].values())
        for link in links:
            out = link.half_from(stop)
            if link is links[0] and (link.end == stop or len(links) > 1):
                line = out[::-1]
            else:
                line = np.vstack([line, out[1:], *[out[-2::-1]] * (link is not links[-1])])
        return line

    @cached_property
    def _lengths(self) -> list[float]:
        return [link.length for link in self.links]

    def distances_from(self, *stops: int, in_links: bool = False) -> Array:
        """Return the (N,) metres along the links to each stop, or the number of links (Dijkstra's method)."""
        distances, waiting = np.full(len(self._places), np.inf), [(0.0, stop) for stop in sorted(stops)]
        while waiting:
            distance, reached = heappop(waiting)
            if distance < distances[reached]:
                distances[reached] = distance
                for number, link in self._links[reached].items():
                    heappush(waiting, (distance + (in_links or self._lengths[number]), link.other(reached)))
        return distances

    def to_json(self, ids: Sequence[int]) -> dict[str, Any]:
        """Name each stop by its id."""
        places = [
            {
                "stops": [ids[stop] for stop in place.stops],
                "world_from_place": asdict(place.world_from_place),
                "stations": place.stations.tolist(),
                "forward": list(place.forward),
                **({"aside": True} if place.is_aside else {}),
            }
            for place in self.places
        ]
        links = [
            {
                "start": ids[k.start],
                "end": ids[k.end],
                "line": corners(k.line, 2).tolist(),
                "steps": len(k.line) - 1,
            }
            for k in self.links
        ]
        return {"places": places, "links": links}

    @classmethod
    def from_json(cls, data: dict[str, Any], ids: Sequence[int]) -> "Graph":
        numbers, places, links = {stop_id: stop for stop, stop_id in enumerate(ids)}, [], []
        for place in data["places"]:
            stops, frame = (
                tuple(numbers[i] for i in place["stops"]),
                Frame.from_json(place["world_from_place"]),
            )
            forward = tuple(numbers_from(place["forward"], len(stops)).tolist())
            stations = numbers_from(place["stations"], len(stops), 3)
            places.append(Place(stops, frame, stations, forward, bool(place.get("aside"))))
        if sum(len(place.stops) for place in places) != len(ids):
            raise ValueError("its places do not hold each stop once")
        for link in data["links"]:
            if link["steps"] not in range(2, MOST_STEPS, 2):
                raise ValueError("a link has no even number of steps")
            line = resampled(numbers_from(link["line"], -1, 3), int(link["steps"]) + 1).round(4) + 0.0
            links.append(Link(numbers[link["start"]], numbers[link["end"]], line))
        return cls(tuple(places), tuple(links))
