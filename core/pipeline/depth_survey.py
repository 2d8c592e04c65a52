"""The stored depth step of parts in turn. On a graphics card the network runs one part ahead."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from ..panorama.depth import depth_from, view_disparities
from ..panorama.detail import Detail
from ..storage.steps import Part, key_of
from ..storage.world import PANORAMA
from ..types import Array
from .job import Job
from .survey import DEPTH, SKY_MASK, read


def measured(job: Job, parts: Sequence[Part], detail: Detail) -> Generator[Part]:
    """Yields each part when its depth is stored. What the caller then does overlaps the next network."""
    spec, identity = job.spec, job.models.identity("depth")

    def missing(part: Part) -> str | None:
        key = key_of("depth", part.hash(PANORAMA), spec.width, spec.eye_height, identity, detail[:2])
        return key if part.needs_costly("depth", key, [DEPTH, SKY_MASK]) else None

    def question(colour: Array) -> Callable[..., Array]:
        # The network is loaded here, because two threads must not load at once.
        return partial(view_disparities, colour, job.network(lambda: job.models.depth), detail)

    with ThreadPoolExecutor(1) as beside:
        ahead: dict[str, Future[Array]] = {}
        for part, following in zip(parts, [*parts[1:], None], strict=True):
            if (key := missing(part)) is None:
                job.skip("depth")
            else:
                with job.stage("depth", part.name):
                    colour, tell = read(job, part, PANORAMA), partial(job.tell, "depth", part.name)
                    answer = job.network(
                        ahead.pop(key).result if key in ahead else partial(question(colour), tell)
                    )
                    if (
                        following
                        and job.models.beside_cpu
                        and (next_key := missing(following)) not in (None, key)
                    ):
                        ahead[next_key] = beside.submit(question(read(job, following, PANORAMA)))
                    depth, sky = depth_from(colour, answer, spec.eye_height)
                    part.finish("depth", key, {DEPTH: depth, SKY_MASK: sky})
            yield part
