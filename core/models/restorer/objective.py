"""What the compact restorer is trained for: the nearest colours, and then the right amount of grain."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from ...storage.atomic import replacing
from ...types import Array, Clip
from .loading import SHIPPED
from .network import LINK_STRIDE, Inputs, RestorerNetwork

BAND = 64  # Rows of a sample.
SOFTNESS = 0.04  # Errors count by their square below this, and by their size above.
HOLE_WEIGHT = 3.0  # Beside the 1 of every surface. Holes are few, and nothing else mends them.
CONTRAST_WEIGHT = 0.5
CONTRAST_WINDOW = 16  # Pixels


def _contrast(picture: Tensor, weight: Tensor) -> Tensor:
    """The strength of the finest detail in each window."""
    grey = picture.mean(dim=1, keepdim=True)
    detail = grey - functional.avg_pool2d(grey, 5, 1, 2, count_include_pad=False)
    return (functional.avg_pool2d(weight * detail**2, CONTRAST_WINDOW) + 1e-6).sqrt()


class CompactObjective:
    learning_rate = 1e-3
    clips_per_step = 2

    def __init__(self, seed: int) -> None:
        torch.manual_seed(seed)
        self.network: torch.nn.Module = RestorerNetwork()

    def loss(self, network: Any, clip: Clip, clean: Array, rng: np.random.Generator) -> Tensor:
        rows = min(BAND, clip.side)
        # Sky teaches nothing, so a band is drawn in proportion to the surface in it.
        surface = np.convolve((clip.depth > 0).mean(axis=(0, 2)) + 1e-3, np.ones(rows), "valid")[
            ::LINK_STRIDE
        ]
        first = LINK_STRIDE * int(rng.choice(len(surface), p=surface / surface.sum()))
        device = next(network.parameters()).device
        inputs = Inputs.of(clip).rows(first, rows).to(device)
        target = torch.from_numpy(clean[:, first : first + rows] / np.float32(255)).permute(0, 3, 1, 2)
        gain = torch.from_numpy(
            np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.07, (3, 1, 1))).astype(np.float32)
        )
        inputs = replace(inputs, colour=(inputs.colour * gain.to(device)).clamp(max=1))
        target, weight = (target * gain).clamp(max=1).to(device), (inputs.depth > 0).float()
        guess, grain = network(inputs)
        error = (
            (weight + HOLE_WEIGHT * inputs.hole) * (((guess - target) ** 2 + SOFTNESS**2).sqrt() - SOFTNESS)
        ).mean()
        # Only the grain answers for contrast. The guess would invent noise to meet it.
        contrast = _contrast(guess.detach() + grain, weight) - _contrast(target, weight)
        return 10 * (error + CONTRAST_WEIGHT * contrast.abs().mean())

    def save(self, folder: Path) -> Path:
        with replacing(folder / SHIPPED.name) as scratch:
            save_file({name: each.contiguous() for name, each in self.network.state_dict().items()}, scratch)
        return folder / SHIPPED.name
