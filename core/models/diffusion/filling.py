"""The networks behind the fills, a picture at a time."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ...types import Array
from ..memory import Residence
from ..presets import Sampling
from .caption import Captioner
from .diffuser import Diffuser
from .lama import Lama
from .painter import repaint


class DiffusionNetworks:
    def __init__(
        self,
        sampling: dict[str, Sampling],
        diffuser: Diffuser,
        lama: Lama,
        captioner: Path,
        residence: Residence,
    ) -> None:
        self._sampling = sampling
        self._diffuser = diffuser
        self._captioner = captioner
        self._residence = residence
        self.coarse = lama.coarse

    def caption(self, panorama: Array) -> str:
        load = partial(Captioner, self._captioner)
        return self._residence.run("captioner", self._captioner, load, lambda model: model.describe(panorama))

    def diffuse(
        self, task: str, expected: Sequence[str], prompt: str, seed: int, picture: Array, hole: Array
    ) -> Array:
        sampling = self._sampling[task]
        self._diffuser.expect([sampling.template.format(each) for each in expected])
        return repaint(self._diffuser, sampling, prompt, seed, picture, hole)
