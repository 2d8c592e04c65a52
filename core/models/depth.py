"""Monocular depth through transformers: DPT, or Depth Anything V2 as in the paper."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch.nn.functional import interpolate, pad
from transformers import MODEL_FOR_DEPTH_ESTIMATION_MAPPING, AutoConfig, DPTForDepthEstimation

from ..types import Array
from .device import best_device, depth_takes_int8, fast_dtype
from .layers.attention import BY_HEAD
from .layers.dpt import fold_decoder
from .layers.int8 import speed_up_with_int8
from .layers.spreading import side_by_side
from .weights import is_wanted

# By model type: the side of its input, the step in which that can change, and the mean and deviation of
# 0..255 that it was trained with.
_INPUTS = {
    "dpt": (384, 32, (127.5,) * 3, (127.5,) * 3),
    "depth_anything": (518, 14, (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
}
# DPT-Large's checkpoint leaves out a layer that is never run; transformers would warn of it.
DPTForDepthEstimation._keys_to_ignore_on_load_missing = [r"fusion_stage\.layers\.0\.residual_layer1"]


def _read_weights(folder: Path, dtype: torch.dtype) -> dict[str, torch.Tensor]:
    """Convert each as it is read. A mapped file would stay in memory whole until the last was done."""
    weights = {}
    for file in (file for file in folder.glob("*.safetensors") if is_wanted("depth", file.name)):
        with safe_open(file, "pt", backend="pread") as stored:
            weights |= {name: stored.get_tensor(name).to(dtype) for name in stored.offset_keys()}
    return weights


class MonocularDepth:
    def __init__(self, folder: Path, int8: bool = True) -> None:
        self._device = best_device()
        self._dtype = fast_dtype(self._device)
        config = AutoConfig.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
        kind: Any = MODEL_FOR_DEPTH_ESTIMATION_MAPPING[type(config)]
        model = kind.from_pretrained(
            None,
            config=config,
            state_dict=_read_weights(folder, self._dtype),
            dtype=self._dtype,
            attn_implementation=BY_HEAD,
        )
        self._size, self._step, mean, deviation = _INPUTS[model.config.model_type]
        self._deviation = torch.tensor(deviation, device=self._device)[:, None, None]
        self._offset = torch.tensor(mean, device=self._device)[:, None, None] / self._deviation
        if int8 and depth_takes_int8(self._device, model.config.model_type):
            speed_up_with_int8(model.base_model)
        self._is_plain_dpt = model.backbone is None and not (config.is_hybrid or config.add_projection)
        if self._is_plain_dpt:
            fold_decoder(model)
        model.to(self._device, memory_format=torch.channels_last)
        # bf16 has 256 levels in an octave, which terraces flat ground; the last layers keep full precision.
        head = model.head
        last = head.head[-4:] if model.config.model_type == "dpt" else [head.conv2, head.conv3]
        for layer in last:
            layer.float()
        last[0].register_forward_pre_hook(lambda _, inputs: (inputs[0].float(),))
        self._model = model.eval()
        # DPT's other backbones may need a square.
        self._takes_strips = self._is_plain_dpt or model.config.model_type == "depth_anything"

    @torch.inference_mode()
    def disparity(self, views: Array, detail: float = 1.0, spare: Array | None = None) -> Array:
        pixels = torch.from_numpy(views).to(self._device).permute(0, 3, 1, 2) / self._deviation - self._offset
        steps = round(detail * self._size / self._step)
        pixels = interpolate(pixels, steps * self._step, mode="bicubic", antialias=True).to(self._dtype)
        cuts = np.zeros(len(views))
        if spare is not None and self._takes_strips:
            cuts = np.minimum(spare * steps, steps - 1)
        cropped = [view[None, :, int(cut) * self._step :] for view, cut in zip(pixels, cuts, strict=True)]
        answers = side_by_side(self._answer, cropped) if pixels.is_cpu else list(map(self._answer, cropped))
        return interpolate(torch.cat(answers), views.shape[1], mode="bilinear")[:, 0].cpu().numpy()

    def _answer(self, pixels: torch.Tensor) -> torch.Tensor:
        """Return a square (1, 1, S, S). Above a picture that is not, its first row goes on."""
        model, (height, width) = self._model, pixels.shape[2:]
        if self._is_plain_dpt:  # Left to itself, DPT takes its patches to form a square.
            states = model.dpt(pixels, output_hidden_states=True).hidden_states
            patch = model.config.patch_size
            tapped = [states[layer + 1] for layer in model.config.backbone_out_indices]
            disparity = model.head(model.neck(tapped, height // patch, width // patch))
        else:
            disparity = model(pixel_values=pixels).predicted_depth
        return pad(disparity[:, None], (0, 0, width - height, 0), "replicate")
