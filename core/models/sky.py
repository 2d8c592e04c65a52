"""Where a panorama shows open sky: a small head of our own on DINOv2's patch features. See docs/sky.md."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

from ..geometry import wrapped
from ..types import Array
from .device import best_device

HEAD = Path(__file__).with_name("sky.safetensors")
PATCH = 14  # Pixels
WIDTH = 72 * PATCH  # Of the panorama as the network sees it: 5° a patch.
ROWS = 22 * PATCH  # Down to 20° below the horizon, which leaves room for a summit or a tilted camera.
MARGIN = 2 * PATCH  # Repeated from beyond the seam.
LAYERS = (4, 12)  # The early one knows texture, and the last what a thing is.
_MEAN, _DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_FEATURES = 384 * len(LAYERS)
_HINTS = 8  # What a patch tells its pixels. The first is the logit of its share of sky.


def band_of(panorama: Array) -> Array:
    """The part of a panorama, or of its mask, that the network sees."""
    return wrapped.pad(wrapped.resize(panorama, WIDTH)[:ROWS], MARGIN)


def _enlarged(planes: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(planes, like.shape[2:], mode="bilinear")


def _layer(given: int, made: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(given, made, 3, stride, dilation, dilation), nn.ReLU())


def _local_colour(colour: Tensor, weight: Tensor) -> Tensor:
    """The mean of the weighted patches nearby; where there are none, of those further off."""
    total = torch.cat([colour * weight, weight], 1)
    near, far = (functional.avg_pool2d(total, side, 1, side // 2) for side in (3, 9))
    total = total + near + 0.05 * far + 1e-3 * total.mean((2, 3), keepdim=True)
    return total[:, :3] / total[:, 3:].clamp_min(1e-20)


class SkyHead(nn.Module):
    """`patches` says what each patch is; `pixels` finds the outline inside it, from the picture itself."""

    def __init__(self) -> None:
        super().__init__()
        self.meaning = nn.Sequential(nn.Dropout(0.2), nn.Conv2d(_FEATURES, 48, 1), nn.GELU())
        self.hints = nn.Conv2d(48, _HINTS, 3, padding=1, padding_mode="replicate")
        self.full = _layer(9, 8)
        self.halved = _layer(8, 16, stride=2)
        self.quartered = _layer(16, 24, stride=2)
        self.wide = nn.Sequential(
            _layer(24 + _HINTS, 24), _layer(24, 24, dilation=2), _layer(24, 16, dilation=4)
        )
        self.narrow = _layer(16, 16)
        self.logit = nn.Sequential(nn.Conv2d(16 + 8, 16, 1), nn.ReLU(), nn.Conv2d(16, 1, 1))

    def patches(self, features: Tensor, colour: Tensor) -> Tensor:
        """(N, hints + 6, h, w): each patch's hints, and the colours of the sky and of the land about it."""
        hints = self.hints(self.meaning(features))
        share, mean = hints[:, :1].detach().sigmoid(), functional.avg_pool2d(colour, PATCH)
        return torch.cat([hints, _local_colour(mean, share**6), _local_colour(mean, (1 - share) ** 6)], 1)

    def pixels(self, patches: Tensor, colour: Tensor) -> Tensor:
        """(N, 1, H, W) logits. Differences from the local colours carry over to skies it never saw."""
        hints, sky, land = patches.split([_HINTS, 3, 3], 1)
        seen = torch.cat([colour, 2 * (colour - _enlarged(sky, colour)), colour - _enlarged(land, colour)], 1)
        full = self.full(seen.contiguous(memory_format=torch.channels_last))
        halved = self.halved(full)
        quartered = self.quartered(halved)
        wide = self.wide(torch.cat([quartered, _enlarged(torch.tanh(hints / 4), quartered)], 1))
        narrow = self.narrow(halved + _enlarged(wide, halved))
        return _enlarged(hints[:, :1], colour) + 4 * self.logit(torch.cat([full, _enlarged(narrow, full)], 1))


def standardised(bands: Tensor) -> Tensor:
    """(N, H, W, 3) bytes to (N, 3, H, W) as DINOv2 was trained on them."""
    return (
        (bands - bands.new_tensor(_MEAN, dtype=torch.float32))
        / bands.new_tensor(_DEVIATION, dtype=torch.float32)
    ).permute(0, 3, 1, 2)


class SkyNetwork:
    """`folder` holds facebook/dinov2-small."""

    def __init__(self, folder: Path, head: Path = HEAD) -> None:
        self._device = best_device()
        backbone: Any = Dinov2Model.from_pretrained(folder, use_safetensors=True, local_files_only=True)
        self._backbone = backbone.to(self._device).eval()
        self._head = SkyHead().to(self._device).eval()
        self._head.load_state_dict(load_file(head))

    @torch.no_grad()
    def features(self, colour: Tensor) -> Tensor:
        """(N, C, h, w), one for each patch."""
        states = self._backbone(colour.to(self._device), output_hidden_states=True).hidden_states
        tokens = torch.cat([functional.layer_norm(states[k][:, 1:], states[k].shape[2:]) for k in LAYERS], 2)
        return tokens.unflatten(1, (colour.shape[2] // PATCH, -1)).permute(0, 3, 1, 2)

    @torch.inference_mode()
    def likelihood(self, panorama: Array) -> Array:
        colour = standardised(torch.from_numpy(band_of(panorama))[None].to(self._device))
        logits = self._head.pixels(self._head.patches(self.features(colour), colour), colour)
        return np.pad(
            logits[0, 0, :, MARGIN:-MARGIN].sigmoid().cpu().numpy(), ((0, WIDTH // 2 - ROWS), (0, 0))
        )
