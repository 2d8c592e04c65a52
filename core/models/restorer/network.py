"""The compact WorldRestorer: a small U-Net over a clip's joined views, with links between views and steps."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...refine.consistview import centrality, links, stretches
from ...types import Array, Clip, Seen
from ..device import fast_dtype

WIDTHS = (32, 48, 64, 96)  # Channels at 1/2, 1/4, 1/8 and 1/16 of the size.
LINK_STRIDE = 8
STRETCH_STRIDE = 4
GRAIN_FLOOR = 12 / 255  # As in the grain's own definition.


@dataclass(frozen=True)
class Inputs:
    """A clip as tensors of (T, C, H, W)."""

    colour: Tensor  # 0 to 1
    depth: Tensor
    hole: Tensor  # 0 or 1
    grain: Tensor  # Two kinds
    seen: Tensor  # Values of `Seen`
    centrality: Tensor
    stretch: Tensor  # (T, 2, H / 4, W / 4)
    links: Tensor  # (3, T, H / 8, W / 8, 3): column, row and weight

    @staticmethod
    def of(clip: Clip) -> "Inputs":
        central = np.broadcast_to(centrality(clip.cameras[0]), clip.hole.shape)

        def planes(values: Array) -> Tensor:
            return torch.tensor(values.reshape(*values.shape[:3], -1), dtype=torch.float32).permute(
                0, 3, 1, 2
            )

        others = (clip.depth, clip.hole, clip.grain, clip.seen, central, stretches(clip, STRETCH_STRIDE))
        return Inputs(
            planes(clip.colour) / 255, *map(planes, others), links=torch.from_numpy(links(clip, LINK_STRIDE))
        )

    def to(self, device: torch.device) -> "Inputs":
        return Inputs(*(getattr(self, field.name).to(device) for field in fields(self)))

    def rows(self, first: int, count: int) -> "Inputs":
        """A band of every picture. Both numbers are multiples of `LINK_STRIDE`."""
        planes = (self.colour, self.depth, self.hole, self.grain, self.seen, self.centrality)
        band = self.links[:, :, first // LINK_STRIDE : (first + count) // LINK_STRIDE]
        column, row, weight = band.unbind(-1)
        inside = (row >= first) & (row <= first + count - 1)
        return Inputs(
            *(plane[:, :, first : first + count] for plane in planes),
            stretch=self.stretch[:, :, first // STRETCH_STRIDE : (first + count) // STRETCH_STRIDE],
            links=torch.stack([column, row - first, weight * inside], dim=-1),
        )


def _spread(colour: Tensor, weight: Tensor) -> Tensor:
    """The weighted mean of ever wider surroundings, for pixels with no weight of their own."""
    levels = [torch.cat([colour * weight, weight, (weight > 0).float()], dim=1)]
    while max(levels[-1].shape[2:]) > 2:
        # A landscape changes less along a row than down a column, so the first levels only widen.
        levels.append(functional.avg_pool2d(levels[-1], (1, 2) if len(levels) <= 2 else 2, ceil_mode=True))
    filled = torch.full_like(levels[-1][:, :3], 0.3)
    for level in (functional.avg_pool2d(level, 3, 1, 1) for level in reversed(levels[1:])):
        trust = (6 * level[:, 4:]).clamp(max=1)
        filled = functional.interpolate(filled, level.shape[2:], mode="bilinear")
        filled = torch.lerp(filled, level[:, :3] / level[:, 3:4].clamp(min=1e-9), trust)
    return functional.interpolate(filled, colour.shape[2:], mode="bilinear")


def _enlarged(planes: Tensor, times: int) -> Tensor:
    return functional.interpolate(planes, scale_factor=times, mode="bilinear")


def _detail(planes: Tensor, side: int = 8) -> Tensor:
    return planes - _enlarged(functional.avg_pool2d(planes, side), side)


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.LeakyReLU(0.1, inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(_convolution(width, width), nn.Conv2d(width, width, 3, 1, 1))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)


class _Exchange(nn.Module):
    """Each place takes in the features of the same surface in the next view, and a step before and after."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(
            nn.Conv2d(4 * width + 3, width, 1), nn.LeakyReLU(0.1), nn.Conv2d(width, width, 1)
        )

    def forward(self, features: Tensor, found: Tensor) -> Tensor:
        size = found.new_tensor(features.shape[:1:-1]) * LINK_STRIDE
        gathered = [features]
        for link, shift in zip(found, (0, 1, -1), strict=True):
            linked = (link[:, None, :, :, 2] > 0).to(features.dtype)
            places = (2 * link[..., :2] + 1) / size - 1
            source = features.roll(shift, dims=0)
            gathered += [linked * functional.grid_sample(source, places, align_corners=False), linked]
        return features + self.mix(torch.cat(gathered, dim=1))


class RestorerNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        half, quarter, eighth, sixteenth = WIDTHS
        self.down = nn.ModuleList(
            [
                _convolution(4 * 6 + 7, half),
                nn.Sequential(_convolution(half, quarter, 2), _Residual(quarter)),
                nn.Sequential(_convolution(quarter, eighth, 2), _Residual(eighth)),
            ]
        )
        self.exchange = _Exchange(eighth)
        self.bottom = nn.Sequential(
            _convolution(eighth, sixteenth, 2), _Residual(sixteenth), _Residual(sixteenth)
        )
        self.narrow = nn.ModuleList(
            nn.Conv2d(wide, narrow, 1) for wide, narrow in zip(WIDTHS[:0:-1], WIDTHS[-2::-1], strict=True)
        )
        self.up = nn.ModuleList([_Residual(eighth), _convolution(quarter, quarter), _convolution(half, half)])
        self.answer = nn.Conv2d(half, 4 * 3 + 3, 3, 1, 1)
        nn.init.zeros_(self.answer.weight)
        nn.init.zeros_(self.answer.get_parameter("bias"))
        self.to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The best guess at each pixel, and the borrowed grain that gives it a true picture's texture."""
        with torch.no_grad():
            base, streaks, features = self._prepare(inputs)
        device = features.device
        with torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16):
            skips = []
            for stage in self.down:
                skips.append(features := stage(features))
            skips[-1] = self.exchange(features, inputs.links)
            features = self.bottom(skips[-1])
            for narrow, stage, skip in zip(self.narrow, self.up, reversed(skips), strict=True):
                features = stage(skip + _enlarged(narrow(features), 2))
            colour, amounts = self.answer(features).float().split([4 * 3, 3], dim=1)
        grain, calming = _enlarged(2 * (2 * amounts - 1.5).sigmoid(), 2).split([2, 1], dim=1)
        borrowed = (grain * inputs.grain).sum(dim=1, keepdim=True) * (base + GRAIN_FLOOR)
        return base + 0.1 * functional.pixel_shuffle(colour, 2) - calming * streaks / 2, borrowed

    def _prepare(self, inputs: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        """The frames, first filled from the farther side of each hole; their detail; the features."""
        base = inputs.colour
        if inputs.hole.any():
            base = torch.lerp(base, _spread(base, inputs.depth**2 * (1 - inputs.hole)), inputs.hole)
        depth = functional.avg_pool2d(inputs.depth, 2)
        distance, streaks = torch.where(depth > 0, depth, 50).clamp(0.5, 50).log(), _detail(base)
        fine = [4 * (base - 0.4), 12 * streaks[:, 1:2], 5 * inputs.grain]
        marks = torch.cat(
            [inputs.hole - (inputs.depth == 0).float(), inputs.seen - Seen.FILL, inputs.centrality.sqrt()],
            dim=1,
        )
        coarse = [
            functional.avg_pool2d(marks, 2),
            distance - 1.5,
            (4 * _detail(distance, 2)).tanh(),
            _enlarged(inputs.stretch, 2) / 2,
        ]
        features = torch.cat([functional.pixel_unshuffle(torch.cat(fine, dim=1), 2), *coarse], dim=1)
        return base, streaks, features.contiguous(memory_format=torch.channels_last)
