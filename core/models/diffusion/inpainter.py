"""The paper's fills: LaMa, a caption and diffusion for backgrounds (equation 11); diffusion for joins.

This is their order alone, which is the same whether the networks run here or on a cluster.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from tempfile import TemporaryFile
from typing import Any, Protocol

import numpy as np

from ...protocols import Inpainter
from ...types import Array, Fill
from .options import PROMPTS_AT_ONCE

# It calls some work with each item's arguments, and hands each result and its position on, in order.
Each = Callable[[Callable[..., Any], Iterable[tuple[Any, ...]], Callable[[int, Any], None]], None]


class FillNetworks(Protocol):
    def coarse(self, picture: Array, hole: Array) -> Array: ...

    def caption(self, panorama: Array) -> str: ...

    def diffuse(
        self, task: str, expected: Sequence[str], prompt: str, seed: int, picture: Array, hole: Array
    ) -> Array:
        """`task` is "background" or "join". The `expected` prompts are encoded along with this one."""
        ...


def in_turn(
    work: Callable[..., Any], items: Iterable[tuple[Any, ...]], take: Callable[[int, Any], None]
) -> None:
    for position, arguments in enumerate(items):
        take(position, work(*arguments))


def inpainter_of(method: str, networks: FillNetworks, each: Each = in_turn) -> Inpainter:
    return (CoarseInpainter if method == "lama" else DiffusionInpainter)(networks, each)


class CoarseInpainter:
    def __init__(self, networks: FillNetworks, each: Each) -> None:
        self._networks, self._each = networks, each

    def fill_backgrounds(self, jobs: Sequence[Fill]) -> None:
        self._each(self._networks.coarse, (job.read() for job in jobs), partial(_write, jobs))

    fill_joins = fill_backgrounds


class DiffusionInpainter:
    """Each network does its part for a whole batch before the next is loaded."""

    def __init__(self, networks: FillNetworks, each: Each) -> None:
        self._networks, self._each = networks, each

    def fill_backgrounds(self, jobs: Sequence[Fill]) -> None:
        """The caption is of the coarse fill. The stop's own prompt would paint the removed objects back."""

        def draft(_: str, picture: Array, hole: Array) -> tuple[str, Array, Array]:
            coarse = self._networks.coarse(picture, hole)
            return self._networks.caption(coarse), coarse, hole

        for batch in _batches(jobs):
            self._draft_and_diffuse("background", batch, draft)

    def fill_joins(self, jobs: Sequence[Fill]) -> None:
        def draft(prompt: str, picture: Array, hole: Array) -> tuple[str, Array, Array]:
            return prompt or self._networks.caption(picture), picture, hole

        for batch in _batches(jobs):
            if all(prompts := [job.prompt.strip() for job in batch]):
                self._diffuse("join", batch, prompts, (job.read() for job in batch))
            else:
                self._draft_and_diffuse("join", batch, draft)

    def _draft_and_diffuse(
        self, task: str, jobs: Sequence[Fill], draft: Callable[[str, Array, Array], tuple[str, Array, Array]]
    ) -> None:
        """The drafts wait on the disk until all have their prompts."""
        prompts: list[str] = []
        with TemporaryFile() as scratch:

            def keep(_: int, drafted: tuple[str, Array, Array]) -> None:
                prompts.append(drafted[0])
                for picture in drafted[1:]:
                    np.save(scratch, picture)

            self._each(draft, ((job.prompt.strip(), *job.read()) for job in jobs), keep)
            scratch.seek(0)
            self._diffuse(task, jobs, prompts, ((np.load(scratch), np.load(scratch)) for _ in jobs))

    def _diffuse(
        self, task: str, jobs: Sequence[Fill], prompts: list[str], starts: Iterable[tuple[Array, Array]]
    ) -> None:
        items = zip(jobs, prompts, starts, strict=True)
        self._each(
            partial(self._networks.diffuse, task, prompts),
            ((prompt, job.seed, *start) for job, prompt, start in items),
            partial(_write, jobs),
        )


def _write(jobs: Sequence[Fill], position: int, filled: Array) -> None:
    jobs[position].write(filled)


def _batches(jobs: Sequence[Fill]) -> Iterator[Sequence[Fill]]:
    return (jobs[start : start + PROMPTS_AT_ONCE] for start in range(0, len(jobs), PROMPTS_AT_ONCE))
