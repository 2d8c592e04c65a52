"""Store what is lifted from a sphere or a join, in its own frame."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..geometry.resampling import resample
from ..route.frames import Frame, point_of
from ..route.graph import corners
from ..route.half_links import climb
from ..route.roaming import Roaming
from ..storage.atomic import write_json
from ..storage.objects.listing import store_part
from ..storage.ply import point_records
from ..storage.steps import Part, key_of
from ..storage.world import PLACE
from ..types import Array, Sheet
from .placement import Placement


def lift(
    placement: Placement,
    part: Part,
    key: str,
    origin: Array,
    line: Array,
    make: Callable[[], list[Sheet]],
    climbs: bool = True,
) -> None:
    """Store sheets and their points. `make` measures from `origin`, as if the eye `line` were level.

    The `key` covers the shape of that line. A captured place is true as it is, so it `climbs` with none.
    """
    job, eyes = placement.job, np.round(line - origin, 3) + 0.0

    def sloping(sheet: Sheet) -> Sheet:
        positions = sheet.positions.copy()
        positions[..., 2] += climb(eyes, np.zeros(3), sheet.positions[..., :2]) if climbs else 0
        return replace(sheet, positions=positions)

    def store() -> dict[str, None]:
        sheets, width, digest = list(map(sloping, make())), job.spec.geometry_width, hashlib.sha256()
        nearer = Roaming.of(job.spec, origin).seen_from
        clouds = [
            resample(
                sheet, eyes.astype(np.float32), min(width * sheet.fineness, job.spec.width), nearer=nearer
            )
            for sheet in sheets
        ]
        for cloud in clouds:
            digest.update(point_records(cloud).data)
        write_json(part.file(PLACE), {"revision": digest.hexdigest()[:24]})
        objects = placement.survey.objects(part, sheets, origin)
        files = store_part(job.world, part.name, sheets, clouds, objects, Frame(point_of(origin)))
        return dict.fromkeys([*files, PLACE])

    job.step(part, "lift", key, store)
    job.publish(part, json.loads(part.file(PLACE).read_bytes())["revision"])


def lift_sphere(placement: Placement, index: int) -> None:
    """Lift both layers, less what the openings remove (equations 2 to 4). No key says where it stands."""
    graph, part = placement.job.world.graph, placement.part(index)
    place, station = graph.place_of(index), graph.stations[index]
    if place.is_captured:  # A stop may hold the ground under its neighbours, which needs fine points too.
        line = shape = graph.stations[sorted({index, *graph.neighbours(index)}.intersection(place.stops))]
    else:
        line = graph.line_around(index)
        shape = np.vstack(
            [station, *(corners(link.half_from(index)) for link in graph.links_at(index).values())]
        )
    place_from_world = Frame(yaw=-place.world_from_place.yaw)
    key = key_of(
        placement.key(index, in_own_axes=True),
        (place_from_world.turn(shape - station).round(3) + 0.0).tolist(),
    )
    lift(placement, part, key, station, line, partial(placement.sheets, index), climbs=not place.is_captured)
