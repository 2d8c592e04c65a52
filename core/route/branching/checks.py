"""Refuse links that no land can be made for."""

from typing import Final

import numpy as np

from ...errors import UserError
from ...geometry.lines import crossings, distance_to_line
from ...geometry.projection import bearings
from ...spec import WorldSpec
from ..graph import Graph, Link
from ..planning import require_walkable

MIN_FORK: Final = 40.0  # Degrees between two joins at a station. Less leaves no land between their paths.
MIN_PASSING: Final = 3.0  # m from a link to a station that it does not lead to: the corridors of both.


def _name(link: Link) -> str:
    return f"link between spheres {min(link.stops)} and {max(link.stops)}"


def _course(link: Link) -> bytes:
    return (np.round([link.line[0], link.middle, link.line[-1]], 2) + 0.0).tobytes()


def _require_uncrossed(link: Link, other: Link) -> None:
    if crossings(link.line[1:-1], other.line[1:-1]).any():
        raise UserError(
            f"The {_name(link)} would cross the {_name(other)}.",
            "Put a stop where they meet, or do without one of them.",
        )


def _require_room(graph: Graph, link: Link, other: Link) -> None:
    """Of the stations of `other`, beside `link`."""
    own = [graph.place_of(stop) for stop in link.stops]
    for stop in other.stops:
        if stop in link.stops:
            ways = bearings(graph.stations[[link.other(stop), other.other(stop)]] - graph.stations[stop])
            fork = abs((np.degrees(ways[0] - ways[1]) + 180) % 360 - 180)
            if fork < MIN_FORK and all(
                graph.place_of(k.start) is not graph.place_of(k.end) for k in (link, other)
            ):
                raise UserError(
                    f"The {_name(link)} would leave sphere {stop} only {fork:.0f}° from the {_name(other)}.",
                    f"Keep {MIN_FORK:.0f}° between them.",
                )
        elif graph.place_of(stop) not in own:
            apart = float(
                distance_to_line(graph.stations[stop, :2] - link.middle[:2], (link.line - link.middle)[:, :2])
            )
            if apart < MIN_PASSING:
                raise UserError(
                    f"The {_name(link)} would pass {apart:.1f} m from sphere {stop}.",
                    f"Keep {MIN_PASSING:g} m between them, or lead the way through that sphere.",
                )


def require_sound(spec: WorldSpec, graph: Graph, standing: Graph | None = None) -> None:
    """Raise `UserError` for a link that is unfit. Those that are `standing` already are not judged again."""
    if not (graph.links and (spec.has_own_places or (spec.path and not graph.captured))):
        return
    known = set(map(_course, standing.links if standing else ()))
    lows, highs = (np.array([end(k.line[:, :2], axis=0) for k in graph.links]) for end in (np.min, np.max))
    pairs = []
    for number, link in reversed(list(enumerate(graph.links))):
        if _course(link) in known:
            continue
        if spec.has_own_places and number in graph.joins:
            require_walkable("Spheres {} and {}".format(*sorted(link.stops)), link.line[-1] - link.line[0])
        is_near = ((lows < highs[number] + MIN_PASSING) & (highs > lows[number] - MIN_PASSING)).all(axis=1)
        near = (k for k in np.flatnonzero(is_near) if k != number and {k, number} & graph.joins.keys())
        pairs += [(link, graph.links[k]) for k in near]
    for link, other in pairs:
        _require_uncrossed(link, other)
    for link, other in pairs if spec.has_own_places else ():  # A path has checks of its own.
        _require_room(graph, link, other)
        _require_room(graph, other, link)
