"""Store each sphere's own sky, and the first one again as the world's `sky.png`."""

from collections.abc import Callable

import numpy as np

from ..fusion.exposure import apply_gain
from ..geometry import wrapped
from ..panorama.backdrop import sky_alone
from ..panorama.sky import sky_share
from ..storage.pictures.edits import read_edit
from ..storage.sky_plan import BACKDROP, note_shared_sky
from ..storage.steps import Part, key_of
from ..storage.world import PANORAMA, SKY, sphere_name
from ..types import Array
from .job import Job
from .placement import Placement
from .survey import SKY_MASK, read, read_picture

LEAST_SKY = 0.03  # Of the upper sky. Less, as from a cave, says nothing of the rest.


def _has_sky(placement: Placement, index: int) -> bool:
    part = placement.part(index)
    return part.edited(BACKDROP) or sky_share(read(placement.job, part, SKY_MASK)) > LEAST_SKY


def _store_own(placement: Placement, index: int) -> None:
    job, part, gain = placement.job, placement.part(index), placement.gain(index)

    def sky() -> Array:
        return apply_gain(sky_alone(read_picture(job, part), read(job, part, SKY_MASK)), gain)

    store_sky(job, index, key_of(part.hash(PANORAMA, SKY_MASK), job.spec.width, gain.tolist()), sky)


def keep_own_sky(placement: Placement, index: int) -> None:
    if _has_sky(placement, index):
        _store_own(placement, index)


def lend_skies(placement: Placement) -> None:
    """From a room or a cave, one looks out at the sky of the nearest stop that has one."""
    everyone = range(len(placement.job.spec.stops))
    lenders = [index for index in everyone if _has_sky(placement, index)]
    for index in sorted(set(everyone) - set(lenders)):
        if lenders:
            _borrow(placement, index, lenders[int(np.abs(np.array(lenders) - index).argmin())])
        else:
            _store_own(placement, index)


def _borrow(placement: Placement, index: int, lender: int) -> None:
    part, turn = placement.part(lender), placement.yaw(lender) - placement.yaw(index)
    key = key_of(part.hash(BACKDROP), turn)
    store_sky(placement.job, index, key, lambda: wrapped.turn(read_edit(part.file(BACKDROP)), turn))


def store_sky(job: Job, index: int, key: str, make: Callable[[], Array]) -> None:
    """`make` gives the sky alone, in the panorama's own axes. The sphere must have its heading."""
    world, part = job.world, job.parts[sphere_name(index)]
    if part.needs("backdrop", key):
        part.finish("backdrop", key, {BACKDROP: make()})
    if index == 0:
        root, yaw = Part(world, "."), world.route.yaw(0) + world.headings[0]
        turned = key_of(part.hash(BACKDROP), yaw)
        if root.needs("backdrop", turned):
            root.finish("backdrop", turned, {SKY: wrapped.turn(read_edit(part.file(BACKDROP)), yaw)})
        if not root.edited(SKY):
            note_shared_sky(world)
