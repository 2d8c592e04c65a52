"""Change stops and links while all others stay where they stand. Blender reads this too."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from ...errors import UserError
from ...geometry.projection import lengths
from ...spec import SPACING_RANGE, USUAL_SPACING, Stop, Way, WorldSpec, groups_of
from ...types import Array
from ..frames import Frame, point_of
from ..graph import corners, resampled
from ..planning import plan_graph, yaw_of
from ..poses import Pose


def placed_as(stop: Stop, other: Stop) -> Stop:
    """Put a stop where another stands, with its links."""
    names = ("at", "forward", "links", "link", "offset", "spacing")
    return replace(stop, **{name: getattr(other, name) for name in names})


@dataclass
class Network:
    """Here every stop has its place, and the links are listed apart from them."""

    stops: list[Stop]
    links: list[tuple[int, Way]]  # Each with the stop that it leads to.
    walks: list[int | None]  # For each stop that is in a captured walk, or may be, that walk's number.

    @classmethod
    def of(
        cls, spec: WorldSpec, spacings: Sequence[float] = (), poses: Sequence[Pose | None] = ()
    ) -> "Network":
        graph, down = plan_graph(spec, spacings, poses, moved=False), np.array([0, 0, spec.eye_height])
        stops, walks, links = [], [], []
        for index, stop in enumerate(spec.stops):
            at, place = point_of(graph.stations[index] - down), graph.place_of(index)
            spacing = spec.own_spacing(index) or (*spacings[index:], USUAL_SPACING)[0]
            stops.append(replace(stop, at=at, forward=graph.forward(index), spacing=spacing, join_at=None))
            walks.append(place.stops[0] if place.is_captured else None)
        for number, ((end, way), link) in enumerate(zip(spec.links, graph.links, strict=True)):
            if spec.follows(end) and way.start == end - 1 and number in graph.joins:
                bends = min(corners(link.line), corners(link.line, 2), key=len)[1:-1]
                way = replace(way, via=tuple(map(point_of, bends - down)))
            links.append((end, way))
        return cls(stops, links, walks)

    def written(self) -> tuple[Stop, ...]:
        """Return the stops as a spec holds them. In a captured walk each still follows the one before it."""
        stops = [replace(stop, link=None, join_seed=None, links=()) for stop in self.stops]
        for end, way in sorted(self.links, key=lambda link: link[0]):
            if way.start == end - 1 and self._show_one_place(way.start, end):
                stops[end] = replace(stops[end], at=None, forward=0.0, link=way.layout, join_seed=way.seed)
                # A walk is turned so that its first step leads forward.
                step = np.subtract(self._at(end), self._at(way.start))
                if stops[way.start].at and step[:2].any():
                    stops[way.start] = replace(stops[way.start], forward=round(yaw_of(step), 3) + 0.0)
            else:
                stops[end] = replace(stops[end], links=(*stops[end].links, way))
        return tuple(stops)

    def _show_one_place(self, first: int, second: int) -> bool:
        return self.walks[first] is not None and self.walks[first] == self.walks[second]

    def _at(self, index: int) -> Array:
        """Return where a stop stands on the ground, with its offset."""
        stop = self.stops[index]
        offset = stop.offset if self.walks[index] is None else None
        return Frame(stop.at or (0, 0, 0), stop.forward).apply(np.array(offset or (0, 0, 0), float))

    def _find(self, *pair: int) -> tuple[int, Way] | None:
        return next(((end, way) for end, way in self.links if {end, way.start} == {*pair}), None)

    def _renumber(self, order: Sequence[int]) -> None:
        """Keep the stops with these numbers, in this order."""
        numbers = {old: new for new, old in enumerate(order)}
        self.stops, self.walks = [self.stops[k] for k in order], [self.walks[k] for k in order]
        kept = ((end, way) for end, way in self.links if end in numbers and way.start in numbers)
        self.links = [(numbers[end], replace(way, start=numbers[way.start])) for end, way in kept]

    def link(self, first: int, second: int, layout: str | None = None) -> None:
        self.links.append((max(first, second), Way(min(first, second), layout)))

    def unlink(self, first: int, second: int) -> Way:
        if not (found := self._find(first, second)):
            raise UserError(f"Spheres {first} and {second} are not linked.", "Choose two that are.")
        if abs(first - second) == 1 and self._show_one_place(first, second):
            raise UserError(
                f"Spheres {first} and {second} show one place, so they cannot be parted.",
                "Give their link the layout open first.",
            )
        self.links.remove(found)
        return found[1]

    def _add(self, stops: Sequence[Stop], feet: Array, walk: int | None = None) -> range:
        """Stand stops at (N + 1, 3) points but the first, which they come from. Return their numbers."""
        for stop, (behind, foot) in zip(stops, pairwise(feet), strict=True):
            spacing = float(np.clip(lengths((foot - behind)[:2]).round(3), *SPACING_RANGE))
            forward = round(yaw_of(foot - behind), 3) + 0.0
            self.stops.append(replace(stop, at=point_of(foot), forward=forward, spacing=spacing))
            self.walks.append(walk)
        return range(len(self.stops) - len(stops), len(self.stops))

    def branch(
        self, index: int, stops: Sequence[Stop], direction: float, distance: float | None, layout: str | None
    ) -> None:
        """Add stops in a row that leaves one `direction` degrees left of its forward. They come last.

        Each follows the one before it, so that they become a walk if they show one place.
        """
        root = self.stops[index]
        along = np.arange(len(stops) + 1)[:, None] * np.array([distance or root.spacing, 0, 0])
        feet = Frame(point_of(self._at(index)), root.forward + direction).apply(along)
        for pair in pairwise([index, *self._add(stops, feet, len(self.stops))]):
            self.link(*pair, None if layout == "captured" and index in pair else layout)

    def insert(self, at: int, stops: Sequence[Stop], layout: str | None) -> None:
        """Add stops from number `at` on: on the link from the stop before that one, or beyond an end."""
        count = len(self.stops)
        if layout == "captured" and at < count:
            raise UserError("Among branches and loops, a walk cannot be inserted.", "Add it as a branch.")
        if at in (0, count):
            self.branch(max(at - 1, 0), stops if at else stops[::-1], 0 if at else 180, None, layout)
        elif not self._find(at - 1, at) or self._show_one_place(at - 1, at):
            raise UserError(
                f"No join leads from sphere {at - 1} to sphere {at}, so nothing can be put between them.",
                "Add a branch beside one of them.",
            )
        else:
            way, ends = self.unlink(at - 1, at), [self._at(at - 1), self._at(at)]
            feet = resampled(
                np.array([ends[0], *way.via[:: 1 if way.start < at else -1], ends[1]]), len(stops) + 2
            )
            for pair in pairwise([at - 1, *self._add(stops, feet[:-1]), at]):
                self.link(*pair, layout or way.layout)
        added = range(count, len(self.stops))
        self._renumber([*range(at), *(added if at else reversed(added)), *range(at, count)])

    def remove(self, gone: Collection[int]) -> None:
        """Where that parts the world, the nearest of the stops that they were linked to are linked."""
        pairs = [(way.start, end) for end, way in self.links]
        groups = groups_of(len(self.stops), (pair for pair in pairs if not {*pair} & {*gone}))
        holes = groups_of(len(self.stops), (pair for pair in pairs if {*pair} <= {*gone}))
        rims = {(holes[a], b) for pair in pairs for a, b in (pair, pair[::-1]) if a in gone and b not in gone}
        gaps = [(a, b) for (one, a), (other, b) in combinations(sorted(rims), 2) if one == other]
        for first, second in sorted(
            gaps, key=lambda gap: float(lengths(self._at(gap[0]) - self._at(gap[1])))
        ):
            if groups[first] != groups[second]:
                groups = [groups[first] if group == groups[second] else group for group in groups]
                self.link(first, second)
        self._renumber([index for index in range(len(self.stops)) if index not in gone])
