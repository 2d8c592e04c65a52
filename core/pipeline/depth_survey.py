"""The stored sky and depth steps of parts in turn. On a graphics card the network runs one part ahead."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from ..panorama.depth import depth_from, view_disparities
from ..panorama.detail import Detail
from ..panorama.sky import find_sky
from ..panorama.water import find_water
from ..storage.steps import Part, key_of
from ..storage.world import PANORAMA, WATER
from ..types import Array
from .job import Job
from .survey import DEPTH, SKY_MASK, read


def _store_sky(job: Job, part: Part) -> None:
    def make() -> dict[str, Array]:
        colour = read(job, part, PANORAMA)
        return {SKY_MASK: find_sky(colour, job.network(lambda: job.models.sky.likelihood(colour)))}

    key = key_of("sky", part.hash(PANORAMA), job.spec.geometry_width, job.models.identity("sky"))
    job.step(part, "sky", key, make, [SKY_MASK])


def _store_water(job: Job, part: Part) -> None:
    def make() -> dict[str, Array]:
        colour = read(job, part, PANORAMA)
        return {WATER: find_water(colour, job.network(lambda: job.models.sky.water_likelihood(colour)))}

    job.step(part, "water", key_of("water", part.hash(PANORAMA), job.models.identity("sky")), make, [WATER])


def measured(
    job: Job, parts: Sequence[Part], detail: Detail, stage: str = "depth", file: str = DEPTH
) -> Generator[Part]:
    """Yields each part when its depth is stored. What the caller then does overlaps the next network."""
    spec, identity = job.spec, job.models.identity("depth")
    keys: dict[str, str] = {}
    ahead: dict[str, Future[Array]] = {}

    def key(part: Part) -> str:
        if part.name not in keys:
            _store_sky(job, part)
            _store_water(job, part)
            inputs = part.hash(PANORAMA, SKY_MASK)
            keys[part.name] = key_of(
                "depth", inputs, spec.geometry_width, spec.eye_height, identity, detail[:2]
            )
        return keys[part.name]

    def pictures(part: Part) -> tuple[Array, Array]:
        return read(job, part, PANORAMA), read(job, part, SKY_MASK)

    def question(colour: Array, sky: Array) -> Callable[..., Array]:
        # The network is loaded here, because two threads must not load at once.
        return partial(view_disparities, colour, job.network(lambda: job.models.depth), sky, detail)

    def make(part: Part, following: Part | None) -> dict[str, Array]:
        (colour, sky), tell = pictures(part), partial(job.tell, stage, part.name)
        answer = job.network(
            ahead.pop(key(part)).result if key(part) in ahead else partial(question(colour, sky), tell)
        )
        if (
            following
            and key(following) != key(part)
            and following.needs_costly(stage, key(following), [file])
        ):
            ahead[key(following)] = beside.submit(question(*pictures(following)))
        return {file: depth_from(colour, answer, sky, spec.eye_height)}

    with ThreadPoolExecutor(1) as beside:
        for part, following in zip(parts, [*parts[1:], None], strict=True):
            early = following if job.models.beside_cpu else None
            if early:
                key(early)  # Its sky is a step of its own, so it cannot run inside this part's.
            job.step(part, stage, key(part), partial(make, part, early), [file])
            yield part
