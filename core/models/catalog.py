"""Turn a `ModelChoice` into the networks of a job."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ..errors import UserError
from ..protocols import DepthNetwork, Inpainter, Models, Painter, Reporter, Segmenter
from ..spec import ModelChoice

_CHECKPOINTS = {"depth": "Intel/dpt-large", "masks": "facebook/sam-vit-base"}


class _Networks:
    inpainter: Inpainter | None = None

    def _folder(self, role: str) -> Path:
        from huggingface_hub import snapshot_download

        return Path(snapshot_download(_CHECKPOINTS[role], allow_patterns=["*.json", "*.safetensors"]))

    @cached_property
    def depth(self) -> DepthNetwork:
        from .depth import MonocularDepth

        return MonocularDepth(self._folder("depth"))

    @cached_property
    def masks(self) -> Segmenter:
        from .masks import SamMasks

        return SamMasks(self._folder("masks"))

    @property
    def painter(self) -> Painter:
        raise UserError("No model that paints panoramas is chosen.", "Give panoramas.")

    def identity(self, role: str) -> str:
        return _CHECKPOINTS.get(role, "none")

    def fetch(self, roles: Sequence[str]) -> None:
        for role in set(roles) & set(_CHECKPOINTS):
            self._folder(role)

    def release(self) -> None:
        vars(self).clear()


def open_models(
    choice: ModelChoice, reporter: Reporter, generative: bool, cache: Path | None = None
) -> Models:
    """`generative` says that some stop has a prompt or a picture in place of a panorama."""
    return _Networks()
