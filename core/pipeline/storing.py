"""Store what is lifted from a sphere or a join, where it stands in the world."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..geometry.resampling import resample
from ..route.links import climb
from ..storage.changes.moving import bring_to, note_place, translated
from ..storage.objects.listing import store_part
from ..storage.steps import Part, key_of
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
    """Store sheets and their points. `make` measures from `origin`, as if the `line` were level.

    The shape of a captured place is true as it is, so it `climbs` with no line.
    """

    eyes = np.round(line - origin, 3) + 0.0

    def sloping(sheet: Sheet) -> Sheet:
        positions = sheet.positions.copy()
        positions[..., 2] += climb(eyes, np.zeros(3), sheet.positions[..., :2]) if climbs else 0
        return replace(sheet, positions=positions)

    def store() -> dict[str, None]:
        sheets, width = list(map(sloping, make())), placement.job.spec.geometry_width
        clouds = [resample(sheet, eyes.astype(np.float32), width * sheet.fineness) for sheet in sheets]
        note = note_place(part, clouds, origin)
        sheets, clouds = translated(sheets, origin), translated(clouds, origin)
        objects = placement.survey.objects(part, sheets, origin, placement.yaw)
        files = store_part(placement.job.world, part.name, sheets, clouds, objects)
        return dict.fromkeys([*files, note])

    placement.job.step(part, "lift", key_of(key, eyes.tolist()), store)
    placement.job.publish(part, bring_to(part, "lift", origin))
