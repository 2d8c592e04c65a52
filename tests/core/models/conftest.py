from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import pytest
import tiny_models
from huggingface_hub import constants
from sphericaldreamer.core.models import device, memory, sky
from sphericaldreamer.core.models.catalog import open_models
from sphericaldreamer.core.models.diffusion import caption, diffuser
from sphericaldreamer.core.models.presets import PRESETS
from sphericaldreamer.core.spec import ModelChoice

load_once = cache(memory.load_network)


def load_network(kind, *rest):
    """A text model is never altered, so tests share it. Denoisers get LoRAs and hooks, and load anew."""
    return (load_once if kind.__module__.startswith("transformers") else memory.load_network)(kind, *rest)


@pytest.fixture(scope="session")
def tiny_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny_cache")
    tiny_models.fill_cache(
        folder, {each for preset in PRESETS.values() for each in preset.checkpoints.values()}
    )
    return folder


@pytest.fixture(autouse=True)
def own_choices(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))


@pytest.fixture
def listener():
    return tiny_models.Listener()


@pytest.fixture
def tiny(tiny_cache, listener, monkeypatch):
    """Opens a preset offline on tiny models, with small pictures and few steps. All else is as shipped."""
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tiny_cache))
    for name, preset in PRESETS.items():
        sampling = {task: replace(run, width=256, steps=2) for task, run in preset.sampling.items()}
        monkeypatch.setitem(PRESETS, name, replace(preset, sampling=sampling))

    def open_preset(name, loras=(), **overrides):
        return open_models(ModelChoice(name, overrides, tuple(loras)), listener, generative=True)

    monkeypatch.setattr(sky, "LAYERS", (1,) * len(sky.LAYERS))
    monkeypatch.setattr(caption, "CAPTION_OPTIONS", replace(caption.CAPTION_OPTIONS, most_tokens=4))
    # Undone by the tests of what is in memory.
    monkeypatch.setattr(device, "gc", SimpleNamespace(collect=lambda: None))
    for module in (diffuser, caption):
        monkeypatch.setattr(module, "load_network", load_network)
    return open_preset
