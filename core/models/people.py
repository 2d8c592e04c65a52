"""People and other things that move, in a perspective picture, by DETR."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import torch
from safetensors.torch import load_file
from torch.nn.utils.fusion import fuse_conv_bn_weights
from transformers import DetrConfig, DetrForObjectDetection, ResNetBackbone, ResNetConfig

from ..types import Array
from .device import best_device, fast_dtype
from .presets import PEOPLE_OPTIONS

_MEAN, _DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_EPSILON = 1e-5  # Of its batch norms.
# The checkpoint's backbone is timm's ResNet, which needs torchvision. transformers has it under other names.
_NAMES = (
    (r"model\.conv1", "model.embedder.embedder.convolution"),
    (r"model\.bn1", "model.embedder.embedder.normalization"),
    (r"\.layer(\d)\.", lambda found: f".encoder.stages.{int(found[1]) - 1}.layers."),
    (r"\.conv(\d)", lambda found: f".layer.{int(found[1]) - 1}.convolution"),
    (r"\.bn(\d)", lambda found: f".layer.{int(found[1]) - 1}.normalization"),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
)


def _renamed(name: str) -> str:
    for old, new in _NAMES:
        name = re.sub(old, new, name)
    return name


def _fold_normalization(layer: Any) -> None:
    """A frozen batch norm is only a scale and a shift, which its convolution can apply."""
    conv, norm = layer.convolution, layer.normalization
    conv.weight, conv.bias = fuse_conv_bn_weights(
        conv.weight, conv.bias, norm.running_mean, norm.running_var, _EPSILON, norm.weight, norm.bias
    )
    layer.normalization = torch.nn.Identity()


class PeopleNetwork:
    """`folder` holds facebook/detr-resnet-50. Unless it is to be `exact`, its ResNet may run in bf16."""

    def __init__(self, folder: Path, exact: bool = False) -> None:
        self._device = best_device()
        backbone = ResNetConfig.from_dict({"out_features": ["stage4"]})
        stored = json.loads((folder / "config.json").read_bytes())
        config = DetrConfig.from_dict(stored | {"backbone_config": backbone})
        weights = {
            _renamed(name): value
            for name, value in load_file(folder / "model.safetensors").items()
            if not name.endswith("num_batches_tracked")
        }
        model: Any = DetrForObjectDetection.from_pretrained(None, config=config, state_dict=weights)
        self._model = model.to(self._device, memory_format=torch.channels_last).eval()
        resnet = cast(Any, next(each for each in model.modules() if isinstance(each, ResNetBackbone)))
        self._resnet = resnet
        for layer in [each for each in self._resnet.modules() if hasattr(each, "normalization")]:
            _fold_normalization(layer)
        # The rest stays in fp32: bf16 would round a box's corners to several pixels.
        dtype = torch.float32 if exact else fast_dtype(self._device)
        resnet.to(dtype).register_forward_pre_hook(lambda _, inputs: (inputs[0].to(dtype),))
        model.model.input_projection.register_forward_pre_hook(lambda _, inputs: (inputs[0].float(),))

    def patch_features(self, pixels: torch.Tensor) -> torch.Tensor:
        """Run its ResNet to the third stage: standardised (N, 3, H, W) to (N, H / 16, W / 16, C)."""
        return self._resnet(pixels, output_hidden_states=True).hidden_states[3].permute(0, 2, 3, 1)

    @torch.inference_mode()
    def boxes(self, picture: Array, kinds: Sequence[str] = ("person",)) -> Array:
        pixels = (torch.from_numpy(picture) - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)
        found = self._model(pixel_values=pixels.permute(2, 0, 1)[None].to(self._device))
        labels = [self._model.config.label2id[kind] for kind in kinds]
        people = found.logits[0].softmax(1)[:, labels].sum(1) > PEOPLE_OPTIONS.least_score
        centres, sizes = found.pred_boxes[0, people].cpu().split(2, dim=1)
        height, width = picture.shape[:2]
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], 1)
        return (corners * torch.tensor([width, height] * 2)).numpy()
