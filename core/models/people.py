"""People in a perspective picture, by DETR."""

from pathlib import Path
from typing import Any

import torch
from transformers import DetrForObjectDetection

from ..types import Array
from .device import best_device

SURE = 0.85  # DETR's scores crowd near 0 and 1; statues and posts fall between.
_MEAN, _DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


class PeopleNetwork:
    """`folder` holds facebook/detr-resnet-50."""

    def __init__(self, folder: Path) -> None:
        self._device = best_device()
        model: Any = DetrForObjectDetection.from_pretrained(
            folder, use_safetensors=True, local_files_only=True
        )
        self._model = model.to(self._device).eval()

    @torch.inference_mode()
    def boxes(self, picture: Array) -> Array:
        pixels = (torch.from_numpy(picture) - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)
        found = self._model(pixel_values=pixels.permute(2, 0, 1)[None].to(self._device))
        people = found.logits[0].softmax(1)[:, self._model.config.label2id["person"]] > SURE
        centres, sizes = found.pred_boxes[0, people].cpu().split(2, dim=1)
        height, width = picture.shape[:2]
        return (
            torch.cat([centres - sizes / 2, centres + sizes / 2], 1) * torch.tensor([width, height] * 2)
        ).numpy()
