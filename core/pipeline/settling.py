"""Choose how each sphere is turned, and how much of the path it takes."""

import numpy as np

from ..fusion.heading import clearest_heading, fitting_spacing
from ..route.links import Link
from ..route.poses import Pose
from ..spec import USUAL_SPACING
from ..storage.steps import key_of
from .placement import Placement


def _yaw_of(way: Link) -> float:
    return float(np.degrees(np.arctan2(way.axis[1], way.axis[0])))


def _settle_captured(placement: Placement, index: int, pose: Pose) -> None:
    """Its pose says how it is turned. Only at an end of its walk does it need room for a join."""
    world, part, height = placement.job.world, placement.part(index), placement.job.spec.eye_height
    yaw = pose.yaw + world.route.turns[index]
    ways = [round(_yaw_of(way) - yaw, 2) % 360 for way in placement.links(index, world.route).values()]

    def fitting() -> float:
        return fitting_spacing(placement.layered(part), height, ways) if ways else USUAL_SPACING

    world.spacings.append(
        world.spec.own_spacing(index) or part.chosen("spacing", key_of(height, ways), fitting)
    )
    world.headings.append((yaw - world.route.yaw(index) + 180) % 360 - 180)


def settle(placement: Placement, index: int) -> None:
    """Give the next sphere its heading and its spacing."""
    if index in placement.walks and (pose := placement.job.world.poses[index]):
        return _settle_captured(placement, index, pose)
    job, part, stop = placement.job, placement.part(index), placement.job.spec.stops[index]
    route, height = job.world.route.unmoved, job.spec.eye_height
    exits = [
        round(_yaw_of(way) - route.yaw(index), 2) % 360 for way in placement.links(index, route).values()
    ]
    taken = [way for k, way in enumerate(job.world.headings) if placement.part(k).subject == part.subject]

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
    job.world.headings.append(float(heading))
    job.world.spacings.append(float(spacing))
