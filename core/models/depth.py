"""Monocular depth through transformers."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForDepthEstimation

from ..types import Array
from .device import best_device, fast_dtype

_INPUT_SIZE = 384


class MonocularDepth:
    def __init__(self, folder: Path) -> None:
        self._device = best_device()
        self._dtype = fast_dtype(self._device)
        model: Any = AutoModelForDepthEstimation.from_pretrained(
            folder, use_safetensors=True, dtype=self._dtype
        )
        # bf16 has 256 levels in an octave, which terraces flat ground; the last layers keep full precision.
        model.head.head[2:].float()
        model.head.head[2].register_forward_pre_hook(lambda _, inputs: (inputs[0].float(),))
        self._model = model.to(self._device).eval()

    @torch.inference_mode()
    def disparity(self, views: Array) -> Array:
        pixels = torch.from_numpy(views).to(self._device).permute(0, 3, 1, 2) / 127.5 - 1
        pixels = torch.nn.functional.interpolate(pixels, _INPUT_SIZE, mode="bicubic", antialias=True)
        disparity = self._model(pixel_values=pixels.to(self._dtype)).predicted_depth[:, None]
        return torch.nn.functional.interpolate(disparity, views.shape[1], mode="bilinear")[:, 0].cpu().numpy()
