"""Store each sphere's own sky, and the first one again as the world's `sky.png`."""

from collections.abc import Callable

from ..geometry import wrapped
from ..storage.pictures.edits import read_edit
from ..storage.sky_plan import BACKDROP, note_shared_sky
from ..storage.steps import Part, key_of
from ..storage.world import SKY, sphere_name
from ..types import Array
from .job import Job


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
