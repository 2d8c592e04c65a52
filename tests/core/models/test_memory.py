import gc
import weakref
from unittest.mock import Mock

import diffusers
import numpy as np
import pytest
import torch
from diffusers.quantizers.bitsandbytes.bnb_quantizer import BnB4BitDiffusersQuantizer
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.models import device, memory
from sphericaldreamer.core.models.device import Card
from sphericaldreamer.core.models.diffusion import caption, diffuser
from sphericaldreamer.core.models.memory import Level, levels_that_fit
from tiny_models import Job


@pytest.fixture
def loads(tiny, monkeypatch):
    """Each network that is loaded: its class, the large ones still alive at that moment, and itself."""
    record = []

    def spy(kind, folder, *rest):
        gc.collect()
        alive = [name for name, _, network in record if network() is not None and "Autoencoder" not in name]
        network = memory.load_network(kind, folder, *rest)
        record.append((type(network).__name__, alive, weakref.ref(network)))
        return network

    for module in (diffuser, caption):
        monkeypatch.setattr(module, "load_network", spy)
    monkeypatch.setattr(device, "gc", gc)
    gc.freeze()  # Every change of model collects garbage; this spares it the libraries' own objects.
    yield record
    gc.unfreeze()


@pytest.mark.parametrize(
    ("kind", "free", "size", "levels"),
    [
        ("cuda", 48, 40.9, [Level.WHOLE, Level.FOUR_BIT, Level.STREAMED]),
        ("cuda", 15.5, 40.9, [Level.FOUR_BIT, Level.STREAMED]),
        ("cuda", 11.5, 40.9, [Level.STREAMED]),
        ("cuda", 7, 7.8, [Level.FOUR_BIT, Level.STREAMED]),
        ("mps", 7, 7.8, [Level.WHOLE]),
    ],
)
def test_the_form_follows_free_memory(kind, free, size, levels, monkeypatch):
    monkeypatch.setattr(memory, "main_memory_gb", lambda: 64)
    assert levels_that_fit(Card(kind, "", 16, kind == "cuda"), free, size, False) == levels


def test_a_model_that_fits_neither_memory_is_not_streamed_from_the_disk(tiny, monkeypatch):
    monkeypatch.setattr(memory, "find_card", lambda: Card("cuda", "", 16, True))
    for name, value in {"main_memory_gb": 32, "free_gb": 13, "size_gb": 40.9}.items():
        monkeypatch.setattr(memory, name, lambda *_, value=value: value)
    with pytest.raises(UserError, match=r"41 GB.*13 GB of free memory.*32 GB of main memory"):
        tiny("best").painter.paint("grass", 0)


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError(
            "unable to mmap 4989319680 bytes from file <a.safetensors>: Cannot allocate memory (12)"
        ),
        RuntimeError("DefaultCPUAllocator: not enough memory: you tried to allocate 75497472 bytes."),
        OSError("Die Auslagerungsdatei ist zu klein, um diesen Vorgang durchzuführen. (os error 1455)"),
        MemoryError(),
    ],
)
@pytest.mark.parametrize(
    ("place", "role"),
    [
        ("sphericaldreamer.core.models.weights.safe_open", "masks"),
        ("transformers.SamModel.from_pretrained", "masks"),
        ("onnxruntime.InferenceSession", "inpainter"),
    ],
)
def test_a_lack_of_main_memory_is_not_taken_for_damage(tiny, error, place, role, monkeypatch):
    monkeypatch.setattr(place, Mock(side_effect=error))
    with pytest.raises(UserError, match="ran out of main memory") as caught:
        getattr(tiny("photo", fill="lama"), role)
    assert "delete" not in str(caught.value).lower()


def test_each_model_loads_once_for_a_stage_and_alone(tiny, loads):
    models = tiny("best")
    models.painter.prepare(["one", "two"])
    for prompt in ("one", "two"):
        models.painter.paint(prompt, 0)
    depth = weakref.ref(models.depth)
    assert not any(network() for *_, network in loads)
    models.inpainter.fill_backgrounds([Job(), Job()])
    diffusion = [
        "Qwen2_5_VLForConditionalGeneration",
        "QwenImageTransformer2DModel",
        "AutoencoderKLQwenImage",
    ]
    assert [name for name, *_ in loads] == [*diffusion, "LlavaForConditionalGeneration", *diffusion]
    assert not any(alive for name, alive, _ in loads if "Autoencoder" not in name) and depth() is None
    models.release()
    assert not any(network() for *_, network in loads)


def test_a_long_worlds_prompts_are_encoded_in_batches(tiny, loads, monkeypatch):
    monkeypatch.setattr(diffuser, "PROMPTS_AT_ONCE", 2)
    painter = tiny("best").painter
    painter.prepare(list("abc"))
    for prompt in "abc":
        painter.paint(prompt, 0)
    assert [name for name, *_ in loads].count("Qwen2_5_VLForConditionalGeneration") == 2


@pytest.mark.parametrize("preset", ["paper", "best", "light"])
@pytest.mark.parametrize("level", [Level.FOUR_BIT, Level.STREAMED])
def test_smaller_forms_run_and_give_nearly_the_same_picture(
    tiny, preset, level, loads, listener, monkeypatch
):
    monkeypatch.setattr(diffuser, "UNTILED_VAE_GB", np.inf)
    whole, smaller, reseeded = Job(), Job(), Job(seed=1)
    tiny(preset).inpainter.fill_joins([whole, reseeded])
    monkeypatch.setattr(memory, "levels_that_fit", lambda *_: [level])
    # bitsandbytes runs on a CPU, though diffusers asks for a card.
    monkeypatch.setattr(BnB4BitDiffusersQuantizer, "validate_environment", lambda *_, **__: None)
    monkeypatch.setattr("bitsandbytes.nn.modules.has_avx512bf16", lambda: False)  # That needs wider layers.
    models = tiny(preset)
    models.inpainter.fill_backgrounds([Job()])
    models.inpainter.fill_joins([smaller])
    transformer = loads[-2][2]()
    if level == Level.FOUR_BIT:
        assert any(type(layer).__name__ == "Linear4bit" for layer in transformer.modules())
    else:
        assert any(hasattr(layer, "_diffusers_hook") for layer in transformer.transformer_blocks.modules())
    hole = whole.read()[1]
    error, unrelated = (
        np.abs(whole.filled.astype(float) - job.filled)[hole].mean() for job in (smaller, reseeded)
    )
    assert error < unrelated / 4 if level == Level.FOUR_BIT else error == 0
    assert sum(level.value in note for note in listener.notes) == 3


@pytest.mark.parametrize("failures", [1, 2])
def test_running_out_of_memory_steps_down_and_says_so(tiny, failures, loads, listener, monkeypatch):
    monkeypatch.setattr(memory, "levels_that_fit", lambda *_: [Level.WHOLE, Level.STREAMED])
    left, forward = iter(range(failures)), diffusers.FluxTransformer2DModel.forward

    def failing(self, **options):
        if next(left, None) is not None:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return forward(self, **options)

    monkeypatch.setattr(diffusers.FluxTransformer2DModel, "forward", failing)
    painter = tiny("paper").painter
    if failures == 1:
        assert painter.paint("grass", 0).std() > 1
    else:
        with pytest.raises(UserError, match="ran out of memory"):
            painter.paint("grass", 0)
    assert listener.notes == [
        f"The card ran out of memory. Running the diffusion model {Level.STREAMED.value}."
    ]
    assert [alive for name, alive, _ in loads if name == "FluxTransformer2DModel"] == [[], []]
