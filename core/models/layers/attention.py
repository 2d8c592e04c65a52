"""Attention a few heads at a time, which a CPU runs faster than PyTorch's fused form."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface

BY_HEAD = "sphericaldreamer"  # Names `attend` as an `attn_implementation` of transformers.
CACHED_SCORES = 1_000_000  # Attention scores that are worked on at once, so that they stay in the cache.


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attend over (heads, tokens, channels), with the scale in the query."""
    if query.device.type != "cpu":
        return functional.scaled_dot_product_attention(query[None], key[None], value[None], scale=1.0)[0]
    heads = max(CACHED_SCORES // key.shape[1] ** 2, 1)
    groups = zip(*(part.contiguous().split(heads) for part in (query, key, value)), strict=True)
    return torch.cat([(q @ k.mT).softmax(-1) @ v for q, k, v in groups])


def _by_head(
    _: nn.Module, query: Tensor, key: Tensor, value: Tensor, *__: Any, scaling: float, **___: Any
) -> tuple[Tensor, None]:
    mixed = attend(*(part.flatten(0, 1) for part in (query * scaling, key, value)))
    return mixed.unflatten(0, query.shape[:2]).transpose(1, 2).contiguous(), None


AttentionInterface.register(BY_HEAD, _by_head)
