import gc
from dataclasses import replace

import pytest
import tiny_models
from huggingface_hub import constants
from sphericaldreamer.core.models.catalog import open_models
from sphericaldreamer.core.models.presets import PRESETS
from sphericaldreamer.core.spec import ModelChoice


@pytest.fixture(scope="session")
def tiny_cache(tmp_path_factory):
    cache = tmp_path_factory.mktemp("tiny_cache")
    tiny_models.fill_cache(
        cache, {each for preset in PRESETS.values() for each in preset.checkpoints.values()}
    )
    return cache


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

    gc.freeze()  # Every change of model collects garbage; this spares it the libraries' own objects.
    yield open_preset
    gc.unfreeze()
