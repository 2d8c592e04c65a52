"""Stage I (section 3.1): lift each panorama to a spherical building block, open toward its neighbours."""

import json
from contextlib import closing
from functools import partial
from itertools import islice

import numpy as np

from ..fusion.cells import Cell
from ..fusion.ground import GroundGrid
from ..fusion.heading import clearest_heading
from ..fusion.layouts import choose_layout
from ..panorama import layering
from ..panorama.detail import DETAILS
from ..panorama.sky import sky_share
from ..storage.atomic import write_json
from ..storage.steps import Part, key_of
from ..storage.world import SKY, sphere_name
from ..types import Sheet
from . import survey
from .depth_survey import measured
from .job import COSTS, Job
from .placement import Placement

HEADING = "heading.json"


def build_spheres(job: Job) -> Placement:
    parts = [job.parts[sphere_name(index)] for index in range(len(job.spec.stops))]
    placement, sky_shares = None, []
    with closing(measured(job, parts, DETAILS[job.spec.quality])) as with_depth:
        for batch in job.batches(len(parts)):
            sky_shares += [
                sky_share(survey.read(job, part, survey.SKY_MASK)) for part in islice(with_depth, len(batch))
            ]
            # Until all have had their say the first batch chooses the layout, so that spheres appear early.
            placement = placement or Placement(job, job.world.layout or choose_layout(sky_shares))
            for index in batch:
                survey.find_foreground(job, parts[index])
            work = [(parts[k], job.spec.stops[k].prompt, job.spec.sphere_seed(k)) for k in batch]
            survey.fill_backgrounds(job, work)
            for index in batch:
                job.world.headings.append(_heading(placement, index))
                _lift(placement, index)
    assert placement
    job.world.layout = job.world.layout or choose_layout(sky_shares)
    if job.world.layout != placement.layout.name:
        placement = Placement(job, job.world.layout)
        job.total_cost += len(parts) * COSTS["lift"]
        for index in range(len(parts)):
            _lift(placement, index)
    return placement


def _lift(placement: Placement, index: int) -> None:
    if index == 0:
        _store_backdrop(placement)
    part, cell = placement.job.parts[sphere_name(index)], Cell(placement.route, index, index)
    placement.lift(part, cell, placement.key(index), partial(_sphere_sheets, placement, index))


def _store_backdrop(placement: Placement) -> None:
    root, key = Part(placement.job.world, "."), placement.key(0)
    if root.needs("backdrop", key):
        root.finish_with("backdrop", key, SKY, placement.backdrop)


def _sphere_sheets(placement: Placement, index: int) -> list[Sheet]:
    """Equations 2 to 4: both layers, less what the openings remove."""
    spec, block = placement.job.spec, placement.block(index)
    return [
        GroundGrid.over(block.cell, spec.width, spec.eye_height).sheet(block.height, block.look),
        *block.objects_in(block.cell, "own", block.height(block.objects.centres)),
        *placement.layout.enclosure(block),
    ]


def _heading(placement: Placement, index: int) -> float:
    job, cell = placement.job, Cell(placement.route, index, index)
    stop, part = job.spec.stops[index], job.parts[sphere_name(index)]
    if stop.heading is not None:
        job.skip("heading")
        return stop.heading
    exits = [
        float(np.degrees(np.arctan2(*(station - cell.origin)[1::-1]))) - cell.yaw
        for station in cell.neighbours
    ]
    taken = [
        heading
        for k, heading in enumerate(job.world.headings)
        if job.parts[sphere_name(k)].origin == part.origin
    ]
    key = key_of(part.hash(*survey.LAYER_FILES[:4]), job.spec.eye_height, exits, taken, stop.seed)
    if part.needs("heading", key):
        with job.stage("heading", part.name):
            panorama = placement.layered(index)
            terrain = layering.ground_of(
                panorama.depth, panorama.sky, panorama.foreground, job.spec.eye_height
            )
            write_json(
                part.file(HEADING),
                clearest_heading(panorama, terrain, job.spec.eye_height, exits, taken, stop.seed),
            )
            part.finish("heading", key, {}, [HEADING])
    else:
        job.skip("heading")
    return float(json.loads(part.file(HEADING).read_text(encoding="utf-8")))
