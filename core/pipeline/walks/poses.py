"""Find which photographs show one place and where each was taken: `World.poses`, and `World.apart`."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np

from ...capture.matching.options import OPTIONS
from ...capture.matching.pairs import Apart
from ...capture.matching.relative_pose import PoseSolver
from ...errors import UserError
from ...geometry.projection import lengths
from ...route.poses import Pose, walks_of
from ...spec import WorldSpec
from ...storage.identities import file_digest
from ...storage.pictures.distances import read_distances
from ...storage.world import World
from ..job import Job
from .evidence import Evidence
from .matches import store_matched_points
from .solving import Verdicts, place_run, runs_in

REASONS = {
    Apart.UNLIKE: "{} and {} have too little in common to be one place a few steps apart.",
    Apart.SAME_SPOT: "{} and {} were taken from the same spot, or under 0.3 m apart.",
    Apart.ONE_THING: "{} and {} match in one direction only, as two places with the same thing in them do.",
    Apart.LOOK_ALIKE: "{} and {} look alike, but other things stand in them.",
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


def _unfit(spec: WorldSpec) -> dict[int, str]:
    """Return the stops that need no look, and why."""
    unfit, first = {}, {}
    for index, stop in enumerate(spec.stops):
        if not stop.panorama:
            unfit[index] = f"{_name(spec, index)} is not a 360° photograph."
        elif (earlier := first.setdefault(file_digest(stop), index)) != index:
            unfit[index] = f"{_name(spec, index)} is the same file as s{_name(spec, earlier)[1:]}."
    return unfit


def _compare(evidence: Evidence, links: list[int]) -> tuple[Verdicts, Verdicts]:
    """Match at a glance, then closely. A glance may miss a short step, or a weak link beside a good one."""
    spec, closely = evidence.job.spec, {}
    glances = {link: evidence.glance(link) for link in links if spec.layout_after(link) != "captured"}
    pending = [link for link in reversed(links) if glances.get(link) in (None, Apart.SAME_SPOT)]
    while pending:
        if (link := pending.pop()) not in closely:
            found = evidence.pair(link, link + 1)
            closely[link] = found if isinstance(found, Apart) else None
            pending += [other for other in (link + 1, link - 1) if glances.get(other) and not closely[link]]
    return glances, closely


def _metres(world: World, link: int) -> float:
    """Return a link's length by GPS, or 0."""
    one, other = map(file_digest, world.spec.stops[link : link + 2])
    return read_distances(world, one).get(other) or read_distances(world, other).get(one, 0.0)


def _gap(evidence: Evidence, link: int, apart: Apart, closely: bool) -> _Gap:
    spec, metres = evidence.job.spec, _metres(evidence.job.world, link)
    first, second = _name(spec, link), _name(spec, link + 1)
    if apart != Apart.BLANK:
        apart = Apart.FAR if metres > FAR else apart
        return _Gap(REASONS[apart].format(first, f"s{second[1:]}", metres=metres), apart)
    blank = [k for k in (link, link + 1) if closely and len(evidence.features(k).rays) < OPTIONS.min_features]
    name = _name(spec, blank[0]) if len(blank) == 1 else f"{first} or s{second[1:]}"
    return _Gap(f"{name} shows too little detail to be matched.", apart)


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


def _announce(world: World, gaps: list[_Gap]) -> None:
    for walk in walks_of(world.poses):
        places = np.array([pose.position for index in walk if (pose := world.poses[index])])
        first, last = (Path(world.spec.stops[index].file or "").name for index in (walk[0], walk[-1]))
        world.announce(
            f"Spheres {walk[0]} to {walk[-1]} ({first} to {last}) show one place, and were placed along "
            f"{lengths(np.diff(places, axis=0)).sum():.1f} m."
        )
    if world.poses:
        for reason in _summary([gap for gap in gaps if gap.reason]):
            world.announce(f"{reason} A join leads on from there.")
        return
    stops = world.spec.stops
    gaps = [gap for k, gap in enumerate(gaps) if gap.reason and stops[k].panorama and stops[k + 1].panorama]
    if gaps:
        unlike = "No two in a row share enough to be a few steps apart in one place."
        why = unlike if all(gap.kind == Apart.UNLIKE for gap in gaps) else " ".join(_summary(gaps))
        world.announce(f"Each photograph is a place of its own, and joins lead between them. {why}")


def _placed(evidence: Evidence) -> tuple[dict[int, Pose], list[_Gap]]:
    """Return the poses by stop, and for each link why it is not captured."""
    spec, unfit = evidence.job.spec, _unfit(evidence.job.spec)
    asked = [link for link in range(len(spec.stops) - 1) if spec.may_capture(link)]
    glances, closely = _compare(evidence, [link for link in asked if not unfit.keys() & {link, link + 1}])
    poses, walk = {}, -1
    for run in list(runs_in(evidence, range(len(spec.stops)), closely)):
        for index, pose in place_run(evidence, run, closely).items():
            walk += index == run.start or closely[index - 1] is not None
            poses[index] = replace(pose, walk=walk)
    gaps = [_Gap()] * (len(spec.stops) - 1)
    for link in asked:
        if verdict := closely.get(link, glances.get(link)):
            gaps[link] = _gap(evidence, link, verdict, link in closely)
        else:
            gaps[link] = _Gap(unfit.get(link + 1) or unfit.get(link, ""))
    return poses, gaps


def place_photographs(job: Job) -> None:
    world = job.world
    with closing(PoseSolver()) as solver:
        evidence = Evidence(job, solver)
        poses, gaps = _placed(evidence)
        reasons = [gap.reason for gap in gaps]
        world.apart = [reasons[way.start] if way.start == end - 1 else "" for end, way in job.spec.links]
        _refuse_if_insisted(job.spec, reasons)
        world.poses = [poses.get(index) for index in range(len(job.spec.stops))] if poses else []
        for stops in walks_of(world.poses):
            own = {index: poses[index] for index in stops}
            for index in stops:
                store_matched_points(evidence, own, index)
    world.save()
    _announce(world, gaps)
