"""Choose how each sphere is turned, and how much of the path it takes."""

from itertools import starmap, zip_longest

import numpy as np

from ..fusion.heading import Exit, clearest_heading, fitting_spacing, open_spacing
from ..fusion.landscape.wedges import narrowest_wedge
from ..route.graph import Graph
from ..route.half_links import half_links
from ..route.planning import plan_graph
from ..route.poses import Pose
from ..spec import USUAL_SPACING
from ..storage.steps import key_of
from ..storage.world import WATER
from .placement import Placement
from .survey import read


def _exits(graph: Graph, index: int, yaw: float) -> list[float]:
    """Return the degrees from `yaw` to each of a stop's joins."""
    axes = (half.axis for half in half_links(graph, index).values())
    return [round(float(np.degrees(np.arctan2(y, x))) - yaw, 2) % 360 for x, y, _ in axes]


def _orient_captured(placement: Placement, index: int, pose: Pose) -> None:
    """Its pose says how it is turned. Only toward a join does it need room."""
    world, part, height = placement.job.world, placement.part(index), placement.job.spec.eye_height
    yaw = pose.yaw + world.graph.place_of(index).world_from_place.yaw
    ways = _exits(world.graph, index, yaw)

    def fitting() -> float:
        return fitting_spacing(placement.layered(part), height, ways) if ways else USUAL_SPACING

    world.spacings.append(
        world.spec.own_spacing(index) or part.chosen("spacing", key_of(height, ways), fitting)
    )
    world.headings.append((yaw - world.graph.forward(index) + 180) % 360 - 180)


def orient(placement: Placement, index: int) -> None:
    """Give the next sphere its heading and its spacing."""
    job, part, stop = placement.job, placement.part(index), placement.job.spec.stops[index]
    world, height = job.world, job.spec.eye_height
    if index in placement.walks and (pose := world.poses[index]):
        return _orient_captured(placement, index, pose)
    unmoved = plan_graph(job.spec, world.spacings, world.poses, moved=False, aside=world.aside)
    exits = _exits(unmoved, index, unmoved.forward(index))
    taken = [way for k, way in enumerate(world.headings) if placement.part(k).subject == part.subject]

    is_open = placement.is_open(index)
    # The narrowest wedge that it may get, so that no change of a neighbour turns it.
    borders = [narrowest_wedge(len(unmoved.links_at(index)))] * len(exits) if is_open else []
    # These are left out of a key where they have no say, so that what a world chose before still stands.
    more = [*borders, *[stop.keep] * bool(stop.keep)]

    def clearest() -> float:
        ways, water = list(starmap(Exit, zip_longest(exits, borders))), read(job, part, WATER)
        panorama = placement.layered(part)
        features = job.network(lambda: job.models.sky.view_features(panorama.colour))
        return clearest_heading(panorama, water, features, height, ways, taken, stop.seed, stop.keep or ())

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
