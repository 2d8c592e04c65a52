"""Linear layers in 8 bits."""

import gc
import warnings
from functools import reduce

import torch
from torch import Tensor, nn

# A Hadamard rotation of 16 channels at a time. It shares a channel's outlier among them all.
_MIXING = reduce(torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * 4).bfloat16() / 4


def _in_bytes(rows: Tensor, mixed: bool) -> tuple[Tensor, Tensor]:
    """Return int8, and for each row the size of a step. All is done in bf16, which halves the traffic."""
    rows = rows.bfloat16()
    if mixed:
        rows = (rows.reshape(-1, len(_MIXING)) @ _MIXING).view(rows.shape)
    # Without their signs, floats are in the order of their bits.
    largest = (rows.view(torch.int16) & 0x7FFF).amax(1, keepdim=True).view(torch.bfloat16)
    levels = 126 / largest.clamp_(1e-12)  # Rounding could take 127 past a byte.
    return (rows * levels).round_().to(torch.int8), 1 / levels.float()


class _Int8Linear(nn.Module):
    """Each token has its own scale: a few are far larger than the rest, which one scale would crush."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        # A layer that narrows reads an activation's outliers. Rotating its weights alike keeps the product.
        self._mixed = layer.in_features > layer.out_features and layer.in_features % len(_MIXING) == 0
        self._weight, steps = _in_bytes(layer.weight.detach(), self._mixed)
        self._steps = steps.T
        self._bias = torch.zeros(()) if layer.bias is None else layer.bias.detach().float().clone()

    def forward(self, tokens: Tensor) -> Tensor:
        rows, steps = _in_bytes(tokens.flatten(0, -2), self._mixed)
        sums = torch.ops.aten._int_mm(rows, self._weight.T)
        floats = sums.view(torch.float32).copy_(sums).mul_(steps)  # In place, they stay in the cache.
        result = torch.addcmul(self._bias, floats, self._steps, out=floats)
        return result.to(tokens.dtype).unflatten(0, tokens.shape[:-1])


def speed_up_with_int8(network: nn.Module) -> None:
    """Run the linear layers in 8 bits. The network must be on an x86 CPU."""
    if torch.cpu._is_avx512_bf16_supported():  # Older processors lack what makes `_int_mm` fast.
        # Each layer is freed once it is replaced, and the next takes its memory.
        for parent in [each for each in network.modules() if not isinstance(each, nn.Linear)]:
            for name, layer in parent.named_children():
                if isinstance(layer, nn.Linear):
                    setattr(parent, name, _Int8Linear(layer))
        return
    # This is deprecated, but its successor, torchao, is fast only with a C++ compiler.
    with warnings.catch_warnings(action="ignore"):
        from torch.ao.quantization import quantize_dynamic  # pyright: ignore[reportPrivateImportUsage]
        from torch.ao.quantization.qconfig import per_channel_dynamic_qconfig

        quantize_dynamic(network, {nn.Linear: per_channel_dynamic_qconfig}, inplace=True)
    gc.collect()  # The layers that it replaced refer to themselves.
