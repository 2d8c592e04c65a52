"""Segment Anything through transformers."""

from pathlib import Path
from typing import Any

import torch
from transformers import SamModel

from ..types import Array
from .device import best_device, fast_dtype

_INPUT_SIZE = 1024
_MEAN, _DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_PROMPTS_AT_ONCE = 8


class SamMasks:
    def __init__(self, folder: Path) -> None:
        self._device = best_device()
        self._dtype = fast_dtype(self._device)
        model: Any = SamModel.from_pretrained(folder, use_safetensors=True)
        # The prompt encoder stays in fp32: bf16 would round a position to 4 pixels.
        model.vision_encoder.to(self._dtype)
        self._model = model.to(self._device).eval()

    @torch.inference_mode()
    def segment(self, picture: Array, prompts: Array) -> tuple[Array, Array]:
        pixels = (torch.from_numpy(picture) - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)
        pixels = torch.nn.functional.interpolate(
            pixels.permute(2, 0, 1)[None], _INPUT_SIZE, mode="bilinear", antialias=True
        )
        embedding = self._model.get_image_embeddings(pixels.to(self._device, self._dtype)).float()
        scale = _INPUT_SIZE / torch.tensor([picture.shape[1], picture.shape[0]])
        points = (torch.from_numpy(prompts).float() * scale).to(self._device)
        logits, scores = [], []
        for batch in points.split(_PROMPTS_AT_ONCE):
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._dtype == torch.bfloat16):
                output = self._model(image_embeddings=embedding, input_points=batch[None, :, None])
            logits.append(output.pred_masks[0].flatten(0, 1).float().cpu())
            scores.append(output.iou_scores.flatten().float().cpu())
        return torch.cat(logits).numpy(), torch.cat(scores).numpy()
