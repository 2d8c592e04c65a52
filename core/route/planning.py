"""Lay a spec's stops out along its path and at their own places, as a graph of places."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import UserError
from ..geometry.lines import walked_along
from ..geometry.projection import bearings, lengths
from ..spec import SPACING_RANGE, USUAL_SPACING, Way, WorldSpec
from ..types import Array
from .frames import Frame, point_of
from .graph import Graph, Link, Place, resampled
from .poses import BY_LENGTH, YAW_STEP, Pose, walks_of

STEP = 0.25  # m between stored points, at most, but on a long link or one that a move has stretched.
LONGEST_STEP = 0.65  # m between them on such a link.
MEASURED_LINK = 16.0  # m for which a link gets its points while its length is still to be measured.
MAX_TURN = 100.0  # Degrees at a station. A right angle passes; a hairpin would fold one join over another.
MAX_SLOPE = 25.0  # Degrees. Steeper ground no longer reads as the ground that was photographed.
ASIDE = 30.0  # m between the stations of a place that no link leads to and all others.
MIN_APPROACH = 0.65  # Spacings between stations; a right-angled corner half way between two gives 0.71.


@dataclass(frozen=True)
class Route:
    """`line` is (M, 3). Every `stride`-th point is a station, and half way through them lies a join."""

    line: Array
    stride: int
    turns: tuple[float, ...] = ()  # For each stop of a captured walk, degrees from its walk's axes to these.
    path: Array | None = None  # The line before any station was moved off it.
    forward: float = 0.0  # Degrees: the path's direction, if it has only one station.

    @property
    def unmoved(self) -> "Route":
        return self if self.path is None else replace(self, line=self.path, path=None)

    @property
    def stations(self) -> Array:
        return self.line[:: self.stride]

    @property
    def walked(self) -> Array:
        """(M,) metres in plan from the first station to each point."""
        return walked_along(self.line)

    def around(self, first: int, last: int) -> Array:
        """The line from station `first` to station `last`, as far as they exist."""
        return self.line[max(first, 0) * self.stride : last * self.stride + 1]

    def yaw(self, index: int) -> float:
        """Of the path at a station, in degrees. Moving a station turns nothing."""
        at, line = index * self.stride, self.unmoved.line
        return (
            yaw_of(line[min(at + 1, len(line) - 1)] - line[max(at - 1, 0)]) if len(line) > 1 else self.forward
        )


def plan_graph(
    spec: WorldSpec,
    spacings: Sequence[float] = (),
    poses: Sequence[Pose | None] = (),
    moved: bool = True,
    aside: Sequence[int] = (),
) -> Graph:
    """Unless they are `moved`, stops stand at their places whatever their offsets.

    `aside` are the first stops of the places that get no link.
    """
    walks, places, routes = {stop: walk for walk in walks_of(poses) for stop in walk}, [], {}
    for run in spec.runs:
        route = plan_route(spec, spacings, poses, run)
        route = route if moved else route.unmoved
        routes |= {stop: (route, stop - run.start) for stop in run}
        for stops in dict.fromkeys(walks.get(stop, range(stop, stop + 1)) for stop in run):
            own = [stop - run.start for stop in stops]
            yaw = route.turns[own[0]] if len(own) > 1 else round(route.yaw(own[0]) / YAW_STEP) * YAW_STEP
            frame = Frame(point_of(route.stations[own[0]]), yaw)
            stations = frame.inverse().apply(route.stations[own]).round(6) + 0.0
            places.append(Place(tuple(stops), frame, stations, tuple(map(route.yaw, own))))

    def link(end: int, way: Way) -> Link:
        route, index = routes[end]
        if not (spec.follows(end) and way.start == end - 1):
            return Link(way.start, end, _between(spec, way, routes[way.start], routes[end]))
        start = end - pose.back if end in walks and (pose := poses[end]) else way.start
        if start in walks.get(end, ()) and start < way.start and spec.link_between(start, end) is None:
            ends = route.stations[[index + start - end, index]]
            return Link(start, end, resampled(ends, route.stride + 1).round(4) + 0.0)
        return Link(way.start, end, route.around(index - 1, index))

    return _set_aside(places, [link(end, way) for end, way in spec.links if end not in aside], aside)


def _set_aside(places: list[Place], links: list[Link], aside: Sequence[int]) -> Graph:
    """Move each such place to the right of all before it, with the links inside it."""
    rightmost = np.inf
    for number, place in enumerate(places if aside else ()):
        across, shift = place.world_from_place.apply(place.stations)[:, 1], 0.0
        if place.stops[0] in aside:
            move = Frame((0.0, shift := round(float(rightmost - ASIDE - across.max()), 4), 0.0))
            places[number] = replace(place, world_from_place=move @ place.world_from_place, is_aside=True)
            links = [
                replace(k, line=move.apply(k.line).round(4)) if k.end in place.stops else k for k in links
            ]
        rightmost = min(rightmost, across.min() + shift)
    return Graph(tuple(places), tuple(links))


def _stride(metres: float) -> int:
    return 2 * max(int(np.ceil(metres / STEP / 2)), 1)


def _between(spec: WorldSpec, way: Way, *ends: tuple[Route, int]) -> Array:
    """Return the line of a link between two stations, each given by its route and its index there."""
    stations = np.array([route.unmoved.stations[index] for route, index in ends])
    via = np.reshape(way.via, (-1, 3)) + np.array([0, 0, spec.eye_height])
    points = np.vstack([stations[0], via, stations[1]])
    # As many steps as in a chain, so that a link is the same once its stops have places of their own.
    steps = max(_stride(spec.fixed_spacing or MEASURED_LINK), walked_along(points)[-1] / LONGEST_STEP)
    legs = int(np.lcm(len(points) - 1, 2))
    steps = legs * int(np.ceil(steps / legs))
    moves = np.array([route.stations[index] for route, index in ends]) - stations
    return _moved(Route(resampled(points, steps + 1).round(4), steps), moves).line


def plan_route(
    spec: WorldSpec,
    spacings: Sequence[float] = (),
    poses: Sequence[Pose | None] = (),
    run: range | None = None,
) -> Route:
    """Equation 1, along any line, for a `run` of stops or all. Raises `UserError` for a path that is unfit.

    `spacings` are what the first stops ask for, if the spec leaves it to them. Each gets half on both sides.
    A captured walk takes up none of the path, which goes on from its last stop.
    """
    run = run or range(len(spec.stops))
    stops, poses = spec.stops[run.start : run.stop], poses[run.start : run.stop]
    count, fixed, path, at = len(run), spec.fixed_spacing, spec.path, stops[0].at
    if at:
        path = at, Frame(at, stops[0].forward).apply(np.array([1.0, 0, 0]))
    measured = [*spacings, *[USUAL_SPACING] * count]
    own = np.array([spec.own_spacing(index) or measured[index] for index in run])
    in_walk = {index for walk in walks_of(poses) for index in walk}
    join_at = None if at else stops[0].join_at
    lead = 0.0 if join_at is None or 0 in in_walk else join_at - own[0] / 2
    points = np.array(path or [(0.0, 0.0, 0.0), (1.0, 0.0, 0.0)], dtype=np.float64)
    points = points[np.concatenate([[True], lengths(np.diff(points[:, :2], axis=0)) > 1e-6])]
    if len(points) < 2:
        raise UserError("The path has no length when seen from above.", "Draw it along the ground.")
    spare, ends = own.sum() + abs(lead), (points[[0, -1]] - points[[1, -2]]) * (1, 1, 0)
    before, beyond = points[[0, -1]] + ends / lengths(ends)[:, None] * spare
    points = np.vstack([before, points, beyond])
    walked = walked_along(points)
    walked -= walked[1]
    walks = {walk: np.array([pose.position for k in walk if (pose := poses[k])]) for walk in walks_of(poses)}
    longest = [float(lengths(np.diff(places, axis=0)).max()) for places in walks.values()]
    if range(count) not in walks:
        longest.append(fixed or MEASURED_LINK)
    stride = _stride(max(longest))
    steps = np.repeat(own / stride, stride)[stride // 2 : -stride // 2]
    for walk in walks:
        steps[walk[0] * stride : walk[-1] * stride] = 0
    wanted = lead + np.concatenate([[0], np.cumsum(steps)])
    line = np.stack([np.interp(wanted, walked, axis) for axis in points.T], axis=1)
    turns, onward = np.zeros(count), 0.0
    for walk, places in walks.items():
        first, last, steps = walk[0] * stride, walk[-1] * stride, np.diff(places, axis=0)
        segment = min(np.searchsorted(walked, wanted[first], "right"), len(points) - 1)
        ahead = yaw_of(points[segment] - points[segment - 1]) + onward
        turns[walk] = turn = round((ahead - yaw_of(steps[0])) / YAW_STEP) * YAW_STEP
        along = np.arange(last - first + 1) / stride
        inner = np.stack([np.interp(along, np.arange(len(walk)), axis) for axis in places.T], axis=1)
        back = min(pose.back if (pose := poses[walk[-1]]) else 1, len(walk) - 1)
        start, bend = line[first].copy(), yaw_of(places[-1] - places[-1 - back]) + turn - ahead
        line[first : last + 1] = start + Frame(yaw=turn).turn(inner - places[0])
        line[last + 1 :] = line[last] + Frame(yaw=bend).turn(line[last + 1 :] - start)
        onward += bend
    # A known length makes the camera higher or lower than was said, and the floor must stay on the path.
    heights = np.full(count, spec.eye_height)
    for walk in walks:
        if (pose := poses[walk[0]]) and pose.scale == BY_LENGTH:
            heights[walk] = pose.height
    line[:, 2] += np.interp(np.arange(len(line)) / stride, np.arange(count), heights)
    line = np.round(line, 4) + 0.0
    route = Route(line, stride, tuple(turns.tolist()), forward=stops[0].forward if at else 0.0)
    if spec.path and fixed and not (walks or at):
        _check(route, fixed)
    offsets = {k: stop.offset for k, stop in enumerate(stops) if stop.offset and k not in in_walk}
    if offsets:
        moves = np.zeros_like(route.stations)
        for index, offset in offsets.items():
            moves[index] = Frame(yaw=route.yaw(index)).turn(np.array(offset, float))
        route = _moved(route, moves)
        if not (walks or spec.has_own_places):
            _check_moves(route, list(offsets))
    return route


def _moved(route: Route, moves: Array) -> Route:
    """Move each station by one of (N, 3) vectors. A link that was straight stays so."""
    walked = route.walked
    along = np.stack([np.interp(walked, walked[:: route.stride], axis) for axis in moves.T], axis=1)
    return replace(route, line=np.round(route.line + along, 4) + 0.0, path=route.line)


def _turns(chords: Array) -> Array:
    """Degrees from each of (N, 2 or 3) vectors to the next, seen from above."""
    return np.abs((np.degrees(np.diff(bearings(chords))) + 180) % 360 - 180)


def require_walkable(pair: str, chord: Array) -> None:
    """Refuse a `pair` of stops that a join cannot lead between."""
    apart, (near, far) = float(lengths(chord[:2])), SPACING_RANGE
    if not near - 1e-3 <= apart <= far + 1e-3:
        raise UserError(f"{pair} would be {apart:.1f} m apart.", f"Keep them {near:g} to {far:g} m apart.")
    if (slope := np.degrees(np.arctan(abs(chord[2]) / apart))) > MAX_SLOPE:
        raise UserError(f"{pair} would be on a slope of {slope:.0f}°.", f"Keep it under {MAX_SLOPE:.0f}°.")


def _check_moves(route: Route, moved: list[int]) -> None:
    chords = np.diff(route.stations, axis=0)
    for index in sorted({k + side for k in moved for side in (-1, 0)} & set(range(len(chords)))):
        pair = f"Spheres {index} and {index + 1}"
        require_walkable(pair, chords[index])
        if (turn := _turns(chords[max(index - 1, 0) : index + 2]).max(initial=0)) > MAX_TURN:
            raise UserError(
                f"{pair} would make a turn of {turn:.0f}°.", f"Keep each turn under {MAX_TURN:.0f}°."
            )


def yaw_of(vector: Array) -> float:
    return float(np.degrees(np.arctan2(vector[1], vector[0])))


def _check(route: Route, spacing: float) -> None:
    plan = route.stations[:, :2]
    turns = _turns(np.diff(plan, axis=0))
    if (turns > MAX_TURN).any():
        raise UserError(
            f"The path's turn at sphere {turns.argmax() + 1} is too tight: {turns.max():.0f}°.",
            f"Widen it to turn by at most {MAX_TURN:.0f}° from one station to the next.",
        )
    apart = lengths(plan[:, None] - plan[None]) + np.diag(np.full(len(plan), np.inf))
    if apart.min() < MIN_APPROACH * spacing:
        first, second = divmod(int(apart.argmin()), len(plan))
        raise UserError(
            f"The path's turn is too tight: spheres {first} and {second} are {apart.min():.1f} m apart.",
            f"Widen it, and keep {MIN_APPROACH * spacing:.1f} m between any two parts of the path.",
        )
    slopes = np.degrees(np.arctan(np.abs(np.diff(route.line[:, 2])) * route.stride / spacing))
    if (slopes > MAX_SLOPE).any():
        raise UserError(
            f"The path is too steep near sphere {round(int(slopes.argmax()) / route.stride)}: "
            f"{slopes.max():.0f}°.",
            f"Keep its slope under {MAX_SLOPE:.0f}°.",
        )
