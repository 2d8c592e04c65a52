"""The paper's fills: LaMa, a caption and diffusion for backgrounds (equation 11); diffusion for joins."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from ...types import Array, Fill
from ..memory import Residence
from ..presets import Sampling
from .caption import Captioner
from .diffuser import PROMPTS_AT_ONCE, Diffuser
from .lama import Lama
from .painter import repaint


class DiffusionInpainter:
    """Each network does its part for a whole batch before the next is loaded."""

    def __init__(
        self,
        sampling: dict[str, Sampling],
        diffuser: Diffuser,
        lama: Lama,
        captioner: Path,
        residence: Residence,
    ) -> None:
        self._background, self._join = sampling["background"], sampling["join"]
        self._diffuser = diffuser
        self._lama = lama
        self._captioner = captioner
        self._residence = residence

    def fill_backgrounds(self, jobs: Sequence[Fill]) -> None:
        """The caption is of the coarse fill. The stop's own prompt would paint the removed objects back."""
        for batch in _batches(jobs):
            with TemporaryFile() as scratch:
                for job in batch:
                    np.save(scratch, self._lama.fill(*job.read()))
                scratch.seek(0)
                captions = [self._caption(np.load(scratch)) for _ in batch]
                scratch.seek(0)
                self._diffuse(self._background, batch, captions, lambda _: np.load(scratch))

    def fill_joins(self, jobs: Sequence[Fill]) -> None:
        for batch in _batches(jobs):
            prompts = [job.prompt.strip() or self._caption(job.read()[0]) for job in batch]
            self._diffuse(self._join, batch, prompts, lambda picture: picture)

    def _caption(self, panorama: Array) -> str:
        folder = self._captioner
        return self._residence.run(
            "captioner",
            folder,
            lambda level: Captioner(folder, level),
            lambda model: model.describe(panorama),
        )

    def _diffuse(
        self, sampling: Sampling, jobs: Sequence[Fill], prompts: list[str], start: Callable[[Array], Array]
    ) -> None:
        self._diffuser.expect([sampling.template.format(prompt) for prompt in prompts])
        for job, prompt in zip(jobs, prompts, strict=True):
            picture, hole = job.read()
            job.write(repaint(self._diffuser, sampling, prompt, job.seed, start(picture), hole))


def _batches(jobs: Sequence[Fill]) -> Iterator[Sequence[Fill]]:
    return (jobs[start : start + PROMPTS_AT_ONCE] for start in range(0, len(jobs), PROMPTS_AT_ONCE))
