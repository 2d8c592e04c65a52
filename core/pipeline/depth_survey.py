"""The stored sky, water and depth steps of a part."""

from functools import partial

from ..capture.surface.layout import is_ceiling
from ..panorama.depth import estimate_depth
from ..panorama.detail import Detail
from ..panorama.sky import find_sky
from ..panorama.water import find_water
from ..storage.steps import Part, key_of
from ..storage.world import PANORAMA, WATER
from ..types import Array
from .job import Job
from .survey import DEPTH, HOLE, SKY_MASK, read


def _store_sky(job: Job, part: Part, in_site: bool) -> None:
    def make() -> dict[str, Array]:
        colour = read(job, part, PANORAMA)
        sky = find_sky(colour, job.network(lambda: job.models.sky.likelihood(colour)))
        return {SKY_MASK: sky & (not (in_site and is_ceiling(colour, sky)))}

    key = key_of("sky", part.hash(PANORAMA), job.spec.geometry_width, job.models.identity("sky"))
    job.step(part, "sky or ceiling" if in_site else "sky", key, make, [SKY_MASK])


def _store_water(job: Job, part: Part) -> None:
    def make() -> dict[str, Array]:
        colour = read(job, part, PANORAMA)
        return {WATER: find_water(colour, job.network(lambda: job.models.sky.water_likelihood(colour)))}

    job.step(part, "water", key_of("water", part.hash(PANORAMA), job.models.identity("sky")), make, [WATER])


def measure(job: Job, part: Part, detail: Detail, stage: str = "depth", file: str = DEPTH) -> None:
    """A join's depth is wanted only in its hole."""
    spec, is_join = job.spec, part.name.startswith("joins")
    _store_sky(job, part, in_site=stage == "estimate")
    _store_water(job, part)

    def make() -> dict[str, Array]:
        colour, sky = read(job, part, PANORAMA), read(job, part, SKY_MASK)
        wanted, tell = read(job, part, HOLE) if is_join else True, partial(job.tell, stage, part.name)
        return {file: estimate_depth(colour, job, sky, spec.eye_height, detail, wanted, tell)}

    inputs = part.hash(PANORAMA, SKY_MASK, *[HOLE] * is_join)
    key = key_of(
        "depth", inputs, spec.geometry_width, spec.eye_height, job.models.identity("depth"), detail[:2]
    )
    job.step(part, stage, key, make, [file])
