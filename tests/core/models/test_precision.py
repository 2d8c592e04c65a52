"""What `Models` says of a role, for the keys, is what its loader does."""

import json
import subprocess
import sys

import pytest
import torch
from sphericaldreamer.core.models import depth, masks, memory
from sphericaldreamer.core.models.device import Card, precision_name


@pytest.mark.skipif(torch.backends.quantized.engine != "x86", reason="int8 is for x86")
@pytest.mark.parametrize("has_bf16", [False, True])
@pytest.mark.parametrize("preset", ["photo", "paper"])
def test_the_precision_is_that_of_the_loaded_network(tiny, preset, has_bf16, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_bf16)
    models = tiny(preset)
    network = depth.MonocularDepth(models.path("depth"))._model
    kinds = {type(layer).__module__ for layer in network.modules()}
    is_quantised = any("int8" in kind or "quantized" in kind for kind in kinds)
    assert is_quantised == (preset == "photo")
    assert models.precision("depth") == precision_name(network.dtype, "int8" * is_quantised)
    encoder = masks.open_sam(models.path("masks"))._model.vision_encoder
    assert models.precision("masks") == precision_name(encoder.dtype) == ("bf16" if has_bf16 else "fp32")


@pytest.mark.parametrize(("card_gb", "quantised"), [(80, False), (24, True), (8, False)])
def test_a_diffusion_models_precision_follows_the_cards_size(tiny, card_gb, quantised, monkeypatch):
    monkeypatch.setattr(memory, "find_card", lambda: Card("cuda", "", card_gb, True))
    monkeypatch.setattr(memory, "size_gb", lambda _: 40.9)
    assert tiny("best").precision("panorama").startswith("nf4+") == quantised


def test_a_roles_settings_are_json_and_need_no_torch():
    script = """
import json, sys
from sphericaldreamer.core.models.catalog import open_models
from sphericaldreamer.core.spec import ModelChoice
models = open_models(ModelChoice("best"), None, True)
print(json.dumps({role: models.settings(role) for role in ("fill", "people", "sky", "depth")}))
assert "torch" not in sys.modules
"""
    settings = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert list(settings["fill"]) == ["panorama", "coarse", "caption"]
    assert settings["people"] and settings["sky"] and not settings["depth"]
