"""The end of DPT's decoder, as one small layer.

Between its last residual unit and its last activation DPT is linear: it enlarges, projects, convolves,
enlarges and convolves. A transposed convolution gives every second row and column of the result, at a
fifth of the cost, and the activation draws edges as sharp from those.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

REACH = 3  # Output pixels to each side that one feature changes.
MARGIN = 2  # Features that the output's border needs from beyond it.


class _Folded(nn.Module):
    def __init__(self, fusion: Any, first: Any, second: Any) -> None:
        super().__init__()
        self.units = nn.ModuleList([fusion.residual_layer1, fusion.residual_layer2])
        layers = fusion.projection, first, second
        projection, inner, outer = (layer.weight.detach().float() for layer in layers)
        bias = torch.zeros(projection.shape[1])
        for layer in layers:
            bias = layer.weight.detach().float().sum((2, 3)) @ bias + layer.bias.detach()
        # In features: the output's pixels lie a half apart, and the layers' taps a half and a quarter.
        taps, pixels = torch.arange(-1, 2), torch.arange(-REACH, REACH + 1)
        tents = (1 - (pixels[:, None, None] / 2 + taps[:, None] / 2 + taps / 4).abs()).clamp(0)
        both = torch.einsum("omcd,mnab,ni->ioacbd", outer, inner, projection[..., 0, 0])
        kernel = torch.einsum("ioacbd,yac,xbd->ioyx", both, tents, tents)
        self.kernel = nn.Parameter(kernel.to(first.weight.dtype), requires_grad=False)
        self.bias = nn.Parameter(bias[:, None, None], requires_grad=False)

    def forward(self, coarser: Tensor, own: Tensor) -> Tensor:
        features = functional.pad(self.units[1](coarser + self.units[0](own)), (MARGIN,) * 4, "replicate")
        halved = functional.conv_transpose2d(features, self.kernel, None, 2, REACH + 2 * MARGIN) + self.bias
        size = 4 * own.shape[2], 4 * own.shape[3]
        return functional.interpolate(halved, size, mode="bilinear", align_corners=True)


def fold_decoder(model: Any) -> None:
    """Its head must have no projection of its own."""
    fusions, head = model.neck.fusion_stage.layers, model.head.head
    fusions[-1], model.head.head = _Folded(fusions[-1], head[0], head[2]), head[3:]
