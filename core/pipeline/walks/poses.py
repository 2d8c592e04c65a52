"""Find which photographs show one place and where each was taken: `World.poses`, and `World.apart`."""

from collections import defaultdict
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Final, NamedTuple

from ...capture.matching.options import OPTIONS
from ...capture.matching.pairs import Apart
from ...capture.matching.relative_pose import PoseSolver
from ...errors import UserError
from ...spec import WorldSpec
from ...storage.identities import file_digest
from ...storage.parts import arrange
from ...storage.pictures.distances import read_distances
from ...storage.refinements import arrange_twins
from ...storage.world import World
from ..job import Job
from .by_hand import amended, announce_scales
from .evidence import Evidence
from .matches import store_matched_points
from .ordering import Order, ordered, stops_in
from .searching import Search, repeats_in

REASONS = {
    Apart.UNLIKE: "{} and {} show different places, or were taken more than a few steps apart.",
    Apart.SAME_SPOT: "{} and {} were taken from the same spot, or under 0.3 m apart.",
    Apart.ONE_THING: "{} and {} match in one direction only, as two places with the same thing in them do.",
    Apart.LOOK_ALIKE: "{} and {} look alike, but other things stand in them.",
    Apart.FEW: "{} and {} have too few things in common to tell where they were taken.",
    Apart.FAR: "{} and {} are {metres:.0f} m apart by GPS, and do not match as those a few steps apart do.",
}
FAR: Final = 8.0  # m by GPS; it only words a reason. Fixes at one spot seldom differ by so much.


class _Gap(NamedTuple):
    """It says why a link is not captured."""

    reason: str = ""
    kind: Apart | None = None  # None: one of its stops needed no look.


def _name(spec: WorldSpec, index: int) -> str:
    stop = spec.stops[index]
    return f"Sphere {index} ({Path(stop.file).name})" if stop.file else f"Sphere {index}"


def _metres(world: World, *stops: int) -> float:
    """Return how far apart two are by GPS, or 0."""
    one, other = (file_digest(world.spec.stops[index]) for index in stops)
    return read_distances(world, one).get(other) or read_distances(world, other).get(one, 0.0)


def _gap(search: Search, names: dict[int, str], repeats: dict[int, int], *two: int) -> _Gap:
    world = search.evidence.job.world
    for index in reversed(two):
        if not world.spec.stops[index].panorama:
            return _Gap(f"{names[index]} is not a 360° photograph.")
        if index in repeats:
            return _Gap(f"{names[index]} is the same file as s{names[repeats[index]][1:]}.")
    for index in search.seen.intersection(two):
        if len(search.evidence.features(index).rays) < OPTIONS.min_features:
            return _Gap(f"{names[index]} shows too little detail to be matched.", Apart.BLANK)
    metres = _metres(world, *two)
    apart = Apart.FAR if metres > FAR else search.failures.get(frozenset(two), Apart.UNLIKE)
    return _Gap(REASONS[apart].format(names[two[0]], f"s{names[two[1]][1:]}", metres=metres), apart)


def _gaps(search: Search, order: Order, new: WorldSpec) -> list[_Gap]:
    """Say for each stop of the `new` spec but the first why it is not of one site with the stop before it."""
    numbers = {old: number for number, old in enumerate(order.stops)}
    names, gaps = {old: _name(new, k) for old, k in numbers.items()}, [_Gap()] * (len(numbers) - 1)
    repeats = repeats_in(search.evidence.job.spec)
    for before, (first, *_) in pairwise(order.places):
        if new.may_capture(link := numbers[first] - 1):
            gaps[link] = _gap(search, names, repeats, *order.aside.get(first, (first, before[-1]))[::-1])
    return gaps


def _refuse_if_insisted(spec: WorldSpec, apart: list[str]) -> None:
    reasons = [
        reason for link, reason in enumerate(apart) if reason and spec.layout_after(link) == "captured"
    ]
    if reasons:
        raise UserError(
            "\n".join(["These stops cannot be placed in one captured walk:", *dict.fromkeys(reasons)]) + "\n",
            "Leave them out, add photographs between them, or choose the layout auto, which joins them.",
        )


def _summary(gaps: list[_Gap]) -> list[str]:
    """Give the first reason of each kind, and how many more there are like it."""
    kinds: dict[Apart | None, list[str]] = {}
    for gap in dict.fromkeys(gaps):
        kinds.setdefault(gap.kind, []).append(gap.reason)
    return [
        first
        + f" The like holds for {len(others)} more {'link' if len(others) == 1 else 'links'}." * bool(others)
        for first, *others in kinds.values()
    ]


def _announce_aside(world: World, gaps: list[_Gap]) -> None:
    for first in world.aside:
        more = len(world.graph.place_of(first).stops) - 1
        name = _name(world.spec, first) + f", with the {more} after it," * bool(more)
        world.announce(
            f"{name} seems to belong to a captured place, but could not be placed. {gaps[first - 1].reason} "
            "It stands apart, and is not exported, until `sphericaldreamer place` puts it by hand. If it is "
            f"another place, `sphericaldreamer link --spheres {first - 1} {first} --layout open` joins it."
        )


def _announce(world: World, gaps: list[_Gap], order: list[int]) -> None:
    if moved := [number for number, old in enumerate(order) if number != old]:
        files = (Path(stop.file or stop.prompt).name for stop in world.spec.stops[moved[0] : moved[-1] + 1])
        world.announce(
            "The photographs of each place now follow each other as one would walk them. "
            f"Spheres {moved[0]} to {moved[-1]} are: {', '.join(files)}."
        )
    for walk in (place.stops for place in world.graph.captured):
        metres = sum(link.length for link in world.graph.links if link.end in walk[1:])
        first, last = (Path(world.spec.stops[index].file or "").name for index in (walk[0], walk[-1]))
        world.announce(
            f"Spheres {walk[0]} to {walk[-1]} ({first} to {last}) show one place, and were placed along "
            f"{metres:.1f} m."
        )
    _announce_aside(world, gaps)
    if world.poses:
        for reason in _summary(
            [gap for end, gap in enumerate(gaps, 1) if gap.reason and end not in world.aside]
        ):
            world.announce(f"{reason} A join leads on from there.")
        return
    stops = world.spec.stops
    gaps = [gap for k, gap in enumerate(gaps) if gap.reason and stops[k].panorama and stops[k + 1].panorama]
    if gaps:
        unlike = "To rebuild one place instead, take them a few steps apart."
        why = unlike if all(gap.kind == Apart.UNLIKE for gap in gaps) else " ".join(_summary(gaps))
        world.announce(f"Each photograph is a place of its own, and joins lead between them. {why}")


def _store_points(search: Search, order: Order) -> None:
    partners = defaultdict(list)
    for one, other in search.ways:
        partners[one].append(other)
        partners[other].append(one)
    for index in order.poses:
        store_matched_points(search.evidence, order.poses, index, partners[index])


def place_photographs(job: Job) -> None:
    """The world's stops may have another order afterwards, and their folders with them."""
    world = job.world
    with closing(PoseSolver()) as solver:
        search = Search(evidence := Evidence(job, solver)).run()
        order = ordered(search, amended(evidence, search.poses))
        spec = job.spec.with_stops(stops_in(order, job.spec))
        gaps = _gaps(search, order, spec)
        reasons = [gap.reason for gap in gaps]
        _refuse_if_insisted(spec, reasons)
        _store_points(search, order)
        evidence.forget_others()
    is_changed = spec != job.spec
    world.past, world.spec = world.past.rearranged(job.spec.stops, spec.stops), spec
    world.apart = [reasons[way.start] if way.start == end - 1 else "" for end, way in spec.links]
    world.poses = list(map(order.poses.get, order.stops)) if order.poses else []
    world.aside = [number for number, old in enumerate(order.stops) if old in order.aside]
    world.save()
    if is_changed or world.aside:
        job.parts = arrange(world)
        arrange_twins(world)
    _announce(world, gaps, order.stops)
    announce_scales(world)
