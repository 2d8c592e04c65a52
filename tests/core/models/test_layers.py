"""The faster layers compute what the plain ones do."""

from copy import deepcopy

import pytest
import torch
from sphericaldreamer.core.models.layers import attention, int8
from sphericaldreamer.core.models.layers.sam import FoldedAttention
from transformers import Dinov2Config, Dinov2Model, SamVisionConfig
from transformers.models.sam.modeling_sam import SamVisionAttention


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def test_attention_by_head_is_attention(monkeypatch):
    monkeypatch.setattr(attention, "CACHED_SCORES", 600)
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 3, "initializer_range": 0.3}
    model, pictures = Dinov2Model(Dinov2Config(**sizes)).eval(), torch.randn(3, 3, 56, 56)
    plain = model(pictures).last_hidden_state
    model.set_attn_implementation(attention.BY_HEAD)
    assert model.config._attn_implementation == attention.BY_HEAD
    assert torch.allclose(model(pictures).last_hidden_state, plain, atol=1e-4)


@pytest.mark.parametrize("side", [5, 7], ids=["as trained", "resized"])
def test_folding_keeps_sams_bias_for_rows_and_columns(side):
    plain = SamVisionAttention(SamVisionConfig(hidden_size=24, num_attention_heads=3), 5).eval()
    plain.rel_pos_h.normal_(), plain.rel_pos_w.normal_()
    windows = torch.randn(2, side, side, 24)
    assert torch.allclose(FoldedAttention(plain)(windows)[0], plain(windows)[0], atol=1e-5)


def test_a_strip_attends_as_the_top_of_a_square_whose_rest_is_ignored():
    plain = SamVisionAttention(SamVisionConfig(hidden_size=24, num_attention_heads=3), 5).eval()
    plain.rel_pos_h.normal_(), plain.rel_pos_w.normal_()
    square, bias = torch.randn(1, 7, 7, 24), plain.get_decomposed_rel_pos

    def blind_below(*arguments):
        return bias(*arguments) - 1e4 * (torch.arange(7) >= 3)[:, None]

    plain.get_decomposed_rel_pos = blind_below
    assert torch.allclose(FoldedAttention(plain)(square[:, :3])[0], plain(square)[0][:, :3], atol=1e-5)


def test_one_huge_token_costs_the_others_no_precision():
    plain, tokens = torch.nn.Linear(64, 32), torch.randn(2, 9, 64)
    tokens[0, 0] *= 1000
    error = (int8._Int8Linear(deepcopy(plain))(tokens) - plain(tokens)).norm(dim=-1)
    assert (error < 0.02 * plain(tokens).norm(dim=-1)).all()


@pytest.mark.skipif(torch.backends.quantized.engine != "x86", reason="int8 is for x86")
def test_with_bf16_an_activations_outlier_is_shared_among_its_channels(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    torch.manual_seed(0)
    plain = torch.nn.Sequential(torch.nn.Linear(64, 256), torch.nn.GELU(), torch.nn.Linear(256, 64))
    plain[0].bias.data[0], plain[2].weight.data[:, 0] = 30, 0
    fast, tokens = deepcopy(plain), torch.randn(40, 64)
    int8.speed_up_with_int8(fast)
    hidden, true = plain[:2](tokens), plain(tokens)
    rounded = [
        rows * steps for rows, steps in (int8._in_bytes(each, False) for each in (hidden, plain[2].weight))
    ]
    unmixed = rounded[0] @ rounded[1].T + plain[2].bias
    assert 0 < (fast(tokens) - true).norm() < (unmixed - true).norm() / 2
