"""The attention of SAM's image encoder, without its table of a bias for every pair of patches."""

from typing import Any

import torch
from torch import Tensor, nn

from .attention import attend


class FoldedAttention(nn.Module):
    """A bias for the key's row and one for its column are more channels of the same dot product."""

    def __init__(self, plain: Any) -> None:
        super().__init__()
        self.plain = plain

    def forward(self, hidden_states: Tensor) -> tuple[Tensor, None]:
        plain, (windows, rows, side) = self.plain, hidden_states.shape[:3]
        heads = plain.qkv(hidden_states).unflatten(3, (3, plain.num_attention_heads, -1))
        query, key, value = heads.permute(3, 0, 4, 1, 2, 5).flatten(1, 2)
        by_row, by_column = (plain.get_rel_pos(side, side, t) for t in (plain.rel_pos_h, plain.rel_pos_w))
        of_rows = torch.einsum("nyxc,ykc->nyxk", query, by_row[:rows, :rows])  # Of a square's top.
        of_columns = torch.einsum("nyxc,xkc->nyxk", query, by_column)
        marks = torch.eye(rows)[:, None], torch.eye(side)
        query = torch.cat([query * plain.scale, of_rows, of_columns], 3)
        key = torch.cat([key, *(mark.to(key).expand(*key.shape[:3], -1) for mark in marks)], 3)
        mixed = attend(*(part.flatten(1, 2) for part in (query, key, value)))
        mixed = mixed.unflatten(0, (windows, -1)).transpose(1, 2).reshape(hidden_states.shape)
        return plain.proj(mixed), None
