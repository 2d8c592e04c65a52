"""Choose how each sphere is turned and how much of the path it takes, and foresee what that cuts from it."""

from dataclasses import replace
from itertools import starmap, zip_longest

import numpy as np

from ..fusion.cut import cut_from, is_cut, marked, way_of
from ..fusion.heading import Exit, clearest_heading, fitting_spacing, open_spacing
from ..fusion.landscape.wedges import narrowest_wedge
from ..geometry import wrapped
from ..route.frames import Frame
from ..route.graph import Graph
from ..route.half_links import half_links
from ..route.planning import plan_graph
from ..route.poses import Pose
from ..spec import USUAL_SPACING
from ..storage.steps import Part, key_of
from ..storage.world import PANORAMA, SKY_MASK, WATER
from ..types import Array
from .job import Job
from .placement import Placement
from .survey import read, read_picture


def exits_of(graph: Graph, index: int, yaw: float) -> list[float]:
    """Return the degrees from `yaw` to each of a stop's joins."""
    axes = (half.axis for half in half_links(graph, index).values())
    return [round(float(np.degrees(np.arctan2(y, x))) - yaw, 2) % 360 for x, y, _ in axes]


def _orient_captured(placement: Placement, index: int, pose: Pose) -> None:
    """Its pose says how it is turned. Only toward a join does it need room."""
    world, part, height = placement.job.world, placement.part(index), placement.job.spec.eye_height
    yaw = pose.yaw + world.graph.place_of(index).world_from_place.yaw
    ways = exits_of(world.graph, index, yaw)

    def fitting() -> float:
        return fitting_spacing(placement.layered(part), height, ways) if ways else USUAL_SPACING

    world.spacings.append(
        world.spec.own_spacing(index) or part.chosen("spacing", key_of(height, ways), fitting)
    )
    world.headings.append((yaw - world.graph.forward(index) + 180) % 360 - 180)


def view_features(job: Job, part: Part) -> Array:
    picture = read_picture(job, part)
    return job.network(lambda: job.models.sky.view_features(picture))


def orient(placement: Placement, index: int, features: Array | None = None) -> None:
    """Give the next sphere its heading and its spacing. Its `view_features` may be given."""
    job, part, stop = placement.job, placement.part(index), placement.job.spec.stops[index]
    world, height = job.world, job.spec.eye_height
    if index in placement.walks and (pose := world.poses[index]):
        return _orient_captured(placement, index, pose)
    # Moving a station turns no sphere, but what the user has pointed at goes by the ways as they really run.
    graph = plan_graph(job.spec, world.spacings, world.poses, moved=stop.is_directed, aside=world.aside)
    exits = exits_of(graph, index, graph.forward(index))
    taken = [way for k, way in enumerate(world.headings) if placement.part(k).subject == part.subject]

    is_open = placement.is_open(index)
    # The narrowest wedge that it may get, so that no change of a neighbour turns it.
    borders = [narrowest_wedge(len(graph.links_at(index)))] * len(exits) if is_open else []
    # These are left out of a key where they have no say, so that what a world chose before still stands.
    more = [*borders, *[stop.keep] * bool(stop.keep)]

    def clearest() -> float:
        ways, water = list(starmap(Exit, zip_longest(exits, borders))), read(job, part, WATER)
        panorama = placement.layered(part)
        # Where the user has said what counts, no network need guess it.
        seen = None if stop.keep else view_features(job, part) if features is None else features
        return clearest_heading(panorama, water, seen, height, ways, taken, stop.seed, stop.keep or ())

    def fitting() -> float:
        panorama = placement.layered(part)
        return open_spacing(panorama) if is_open else fitting_spacing(panorama, height, ways)

    with job.stage("heading", part.name):
        heading = stop.heading
        if heading is None and exits and stop.leave_by is not None:
            heading = (exits[-1] - stop.leave_by + 180) % 360 - 180
        if heading is None:
            heading = part.chosen("heading", key_of(height, exits, taken, stop.seed, *more), clearest)
        ways = [way - heading for way in exits]
        key = key_of("open") if is_open else key_of(height, ways)
        spacing = job.spec.own_spacing(index) or part.chosen("spacing", key, fitting)
    world.headings.append(float(heading))
    world.spacings.append(float(spacing))


class _Unsaved(Part):
    """It recalls what was chosen before, and stores no new choice."""

    def save(self) -> None:
        pass


def foreseen(job: Job, index: int, turns: bool) -> tuple[Array, list[str]]:
    """Return a stop's photograph with what a build would cut marked, and warnings. Nothing is stored.

    The job's world is finished, but may have a new spec, by which the stop `turns`.
    """
    world, spec = job.world, replace(job.spec, match_colour=False)
    job.world = replace(world, spec=spec, headings=world.headings[:], spacings=world.spacings[:])
    job.parts = {name: _Unsaved(job.world, name) for name in world.owners()}
    if turns:
        del job.world.headings[index:], job.world.spacings[index:]
        orient(Placement(job), index)
        job.world.headings += world.headings[index + 1 :]
        job.world.spacings += world.spacings[index + 1 :]
    placement, graph, yaw = Placement(job), job.world.graph, job.world.yaw(index)
    sheets = placement.sheets(index)
    if not placement.is_open(index):  # Its objects go on into the joins.
        sheets += [body.sheet for body in placement.block(index).bodies]
    colour, sky, water = (read(job, placement.part(index), name) for name in (PANORAMA, SKY_MASK, WATER))
    objects = placement.layered(placement.part(index)).objects
    turned = (wrapped.turn(picture, yaw) for picture in (colour, sky, objects))
    cut = wrapped.turn(cut_from(*turned, sheets=sheets), -yaw)
    links = {
        f"To sphere {graph.links[number].other(index)}": half.turned(Frame(yaw=-yaw))
        for number, half in half_links(graph, index).items()
    }
    warnings = [
        f"The way {name.lower()} leads into water."
        for name, link in links.items()
        if (water & way_of(link, spec.eye_height, sky.shape[1])).any()
    ]
    warnings += [
        f"What lies at {bearing:.0f}° is cut."
        for bearing in spec.stops[index].keep or ()
        if is_cut(cut, sky, bearing)
    ]
    return marked(colour, cut, links, spec.eye_height), warnings
