"""What pretrained networks make of a picture's patches. PSNR rewards blur, and these do not."""

from pathlib import Path
from typing import Any

import torch
from torch.nn import functional
from transformers import Dinov2Model

from ...types import Array
from ..device import best_device
from ..layers.attention import BY_HEAD
from ..people import PeopleNetwork

_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Perception:
    """`dino` holds facebook/dinov2-small, and `detr` facebook/detr-resnet-50."""

    def __init__(self, dino: Path, detr: Path) -> None:
        model: Any = Dinov2Model.from_pretrained(
            dino, use_safetensors=True, local_files_only=True, attn_implementation=BY_HEAD
        )
        self._dino, self._detr = model.to(best_device()).eval(), PeopleNetwork(detr, exact=True)

    @torch.inference_mode()
    def distances(self, picture: Array, true: Array) -> tuple[float, float]:
        pair = torch.stack([torch.tensor(picture), torch.tensor(true)]) / 255
        pair = ((pair - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)).permute(0, 3, 1, 2).to(best_device())
        first, second = (
            (1 - functional.cosine_similarity(*features.float(), dim=-1).mean()).item()
            for features in (self._dino(pair).last_hidden_state[:, 1:], self._detr.patch_features(pair))
        )
        return first, second
