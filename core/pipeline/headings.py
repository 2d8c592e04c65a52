"""Choose how each sphere is turned, and how much of the path it takes."""

import numpy as np

from ..fusion.heading import clearest_heading, fitting_spacing
from ..route.graph import Graph
from ..route.half_links import half_links
from ..route.planning import plan_graph
from ..route.poses import Pose
from ..spec import USUAL_SPACING
from ..storage.steps import key_of
from .placement import Placement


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
    unmoved = plan_graph(job.spec, world.spacings, world.poses, moved=False)
    exits = _exits(unmoved, index, unmoved.forward(index))
    taken = [way for k, way in enumerate(world.headings) if placement.part(k).subject == part.subject]

    def clearest() -> float:
        return clearest_heading(placement.layered(part), height, exits, taken, stop.seed)

    def fitting() -> float:
        return fitting_spacing(placement.layered(part), height, ways)

    with job.stage("heading", part.name):
        heading = stop.heading
        if heading is None:
            heading = part.chosen("heading", key_of(height, exits, taken, stop.seed), clearest)
        ways = [way - heading for way in exits]
        spacing = job.spec.own_spacing(index) or part.chosen("spacing", key_of(height, ways), fitting)
    world.headings.append(float(heading))
    world.spacings.append(float(spacing))
