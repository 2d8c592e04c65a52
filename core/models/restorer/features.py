"""What pretrained networks make of a picture's patches. PSNR rewards blur, and these do not."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import Dinov2Model

from ...types import Array
from ..device import best_device
from ..layers.attention import BY_HEAD
from ..people import PeopleNetwork

PATCH = 14  # Pixels
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _standardised(pictures: Tensor) -> Tensor:
    mean, deviation = (pictures.new_tensor(each)[:, None, None] for each in (_MEAN, _DEVIATION))
    return (pictures - mean) / deviation


def cosine_distance(first: Tensor, second: Tensor) -> Tensor:
    """The mean, over features along the last axis."""
    return 1 - functional.cosine_similarity(first.float(), second.float(), dim=-1).mean()


class PatchFeatures:
    """`folder` holds facebook/dinov2-small."""

    def __init__(self, folder: Path) -> None:
        model: Any = Dinov2Model.from_pretrained(
            folder, use_safetensors=True, local_files_only=True, attn_implementation=BY_HEAD
        )
        self._model = model.eval().requires_grad_(False)

    def __call__(self, pictures: Tensor) -> Tensor:
        """(N, 3, H, W) in 0..1 to (N, patches, C). What is left over of a whole patch is cut off."""
        return self._model.to(pictures.device)(_standardised(pictures)).last_hidden_state[:, 1:]


class Perception:
    """The restorer is trained on the first network's features, so the second is the fairer judge."""

    def __init__(self, dino: Path, detr: Path) -> None:
        self._dino, self._detr = PatchFeatures(dino), PeopleNetwork(detr)

    @torch.inference_mode()
    def distances(self, picture: Array, true: Array) -> tuple[float, float]:
        pair = (
            torch.stack([torch.tensor(picture), torch.tensor(true)]).permute(0, 3, 1, 2).to(best_device())
            / 255
        )
        first, second = self._dino(pair), self._detr.patch_features(_standardised(pair))
        return cosine_distance(*first).item(), cosine_distance(*second).item()
