"""Refuse links that no land can be made for."""

from typing import Final

import numpy as np

from ...errors import UserError
from ...geometry.lines import crossings, distance_to_line
from ...geometry.projection import bearings, lengths
from ...spec import SPACING_RANGE, WorldSpec
from ..graph import Graph, Link
from ..planning import MAX_SLOPE, require_walkable

MIN_FORK: Final = 40.0  # Degrees between two joins at a station. Less leaves no land between their paths.
MOST_WINDING: Final = 1.6  # Of a link, over the straight way. Half a circle passes.
MIN_PASSING: Final = 3.0  # m from a link to a station that it does not lead to: the corridors of both.


def _name(link: Link) -> str:
    return f"link between spheres {min(link.stops)} and {max(link.stops)}"


def _course(link: Link) -> bytes:
    return (np.round([link.line[0], link.middle, link.line[-1]], 2) + 0.0).tobytes()


def _require_direct(link: Link) -> None:
    require_walkable("Spheres {} and {}".format(*sorted(link.stops)), chord := link.line[-1] - link.line[0])
    halves = lengths((link.line[[0, -1]] - link.middle)[:, :2])
    if link.length > MOST_WINDING * lengths(chord[:2]) or halves.min() < SPACING_RANGE[0] / 2 - 1e-3:
        raise UserError(
            f"The {_name(link)} bends too sharply for one join.", "Straighten it, or put a stop at the bend."
        )
    steps = np.diff(link.line, axis=0)
    if (slope := np.degrees(np.arctan2(np.abs(steps[:, 2]), lengths(steps[:, :2])).max())) > MAX_SLOPE + 0.1:
        raise UserError(f"The {_name(link)} is too steep: {slope:.0f}°.", f"Keep it under {MAX_SLOPE:.0f}°.")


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
    new = {number: link for number, link in enumerate(graph.links) if _course(link) not in known}
    pairs = []
    for number, link in reversed(new.items()):
        is_near = ((lows < highs[number] + MIN_PASSING) & (highs > lows[number] - MIN_PASSING)).all(axis=1)
        near = (k for k in np.flatnonzero(is_near) if k != number and {k, number} & graph.joins.keys())
        pairs += [(link, graph.links[k]) for k in near]
    for link, other in pairs:
        _require_uncrossed(link, other)
    if spec.has_own_places:  # A path has checks of its own.
        for number in sorted(new.keys() & graph.joins.keys()):
            _require_direct(new[number])
        for link, other in pairs:
            _require_room(graph, link, other)
            _require_room(graph, other, link)
