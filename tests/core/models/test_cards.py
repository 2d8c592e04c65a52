"""Cards that are small, full, old or Apple's. Each is stood in for, as its libraries describe it."""

import json
import sys

import diffusers
import numpy as np
import pytest
import torch
import transformers
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.models import device, memory
from sphericaldreamer.core.models.diffusion import diffuser
from sphericaldreamer.core.models.memory import Level
from sphericaldreamer.core.worker.cli import main
from tiny_models import Job
from torch.overrides import TorchFunctionMode

FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.")
NO_HANDLE = RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")
NO_ENGINE = RuntimeError("GET was unable to find an engine to execute this computation")


class SmallCard(TorchFunctionMode):
    """Holds weights, if `has_room`, but no more. What it holds really lies in main memory."""

    def __init__(self, error, has_room):
        super().__init__()
        self.error, self.has_room = error, has_room

    def __torch_function__(self, function, _, arguments=(), options=None):
        def is_card(value):
            return isinstance(value, torch.device | str) and str(value).startswith("cuda")

        options = options or {}
        only_names_it = function in (torch.device, torch._C._nn._parse_to)
        if not only_names_it and any(map(is_card, (*arguments, *options.values()))):
            if not self.has_room or torch.is_inference_mode_enabled():
                raise self.error
            arguments = ["cpu" if is_card(each) else each for each in arguments]
            options = {name: "cpu" if is_card(each) else each for name, each in options.items()}
        return function(*arguments, **options)


@pytest.fixture
def card(monkeypatch):
    """Only this project's code is told of it."""
    answers = {
        "is_available": lambda: sys._getframe(1).f_globals is vars(device),
        "current_device": lambda: 0,
        "get_device_name": lambda: "GT 1030",
        "is_bf16_supported": lambda **_: False,
        "get_device_properties": lambda: type("Card", (), {"name": "GT 1030", "total_memory": 2**31}),
        "max_memory_reserved": lambda: 0,
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, answer)
    probes = [each for each in vars(device).values() if hasattr(each, "cache_clear")]
    for probe in probes:
        probe.cache_clear()
    yield lambda: device.best_device().type
    for probe in probes:
        probe.cache_clear()


@pytest.mark.parametrize(("error", "has_room"), [(FULL, False), (NO_HANDLE, True), (NO_ENGINE, True)])
def test_the_small_networks_go_on_with_the_cpu(tiny, card, error, has_room, capsys):
    with SmallCard(error, has_room=True):
        assert card() == "cuda"
    with SmallCard(error, has_room):
        assert main(["doctor", "--preset", "photo", "--json"]) == 0
    printed = capsys.readouterr()
    assert list(json.loads(printed.out)["trial"]["steps"]) == ["depth", "masks", "sky"]
    assert printed.err.count("go on with the CPU") == 1


def test_a_card_too_busy_to_start_is_not_blamed_on_pytorch(tiny, card, capsys):
    with SmallCard(RuntimeError("CUDA error: out of memory"), has_room=False):
        assert main(["doctor", "--preset", "photo"]) == 0
    printed = capsys.readouterr()
    assert "GT 1030, which is out of memory" in printed.out and "go on with the CPU" in printed.err


def test_a_fault_of_the_network_itself_is_not_hidden(tiny, card):
    with SmallCard(FULL, has_room=True), pytest.raises(RuntimeError, match="size of tensor"):
        tiny("photo").depth.disparity(np.zeros((1, 32, 32, 5), np.uint8))


@pytest.mark.parametrize(
    ("kind", "part"), [(transformers.T5EncoderModel, "text_encoder_2"), (diffusers.AutoencoderKL, "vae")]
)
def test_weights_reach_an_apple_gpu_only_in_their_final_dtype(tiny, kind, part, monkeypatch):
    folder, moved, plain = tiny("paper").path("panorama") / part, [], torch.Tensor.to

    def to(tensor, *arguments, **options):
        where, dtype, is_unawaited, _ = torch._C._nn._parse_to(*arguments, **options)
        if where and where.type == "mps":
            assert dtype in (None, tensor.dtype) and not is_unawaited
            moved.append(tensor)
            return tensor
        return plain(tensor, *arguments, **options)

    monkeypatch.setattr(memory, "best_device", lambda: torch.device("mps"))
    monkeypatch.setattr(torch.Tensor, "to", to)
    network = memory.load_network(kind, folder, torch.bfloat16)
    assert set(map(id, network.parameters())) <= set(map(id, moved)) and network.dtype == torch.bfloat16


@pytest.fixture
def older_card(tiny, monkeypatch):
    """One before Ampere, as far as the choice of a dtype goes."""
    choose = diffuser.Diffuser._dtype

    def dtype(self):
        with monkeypatch.context() as patch:
            patch.setattr(diffuser, "best_device", lambda: torch.device("cuda"))
            patch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
            return choose(self)

    monkeypatch.setattr(diffuser.Diffuser, "_dtype", dtype)


def beyond_fp16(monkeypatch, kind, factor=1e6):
    """Give its first input the range that activations with real weights can have. Returns its dtypes."""
    forward, dtypes = kind.forward, []

    def widened(self, *arguments, **options):
        values = arguments[0] if arguments else options["hidden_states"]
        dtypes.append(values.dtype)
        values += values * factor * 0
        return forward(self, *arguments, **options)

    monkeypatch.setattr(kind, "forward", widened)
    return dtypes


@pytest.mark.parametrize("preset", ["paper", "light"])
def test_an_older_card_runs_the_vae_in_fp32(tiny, older_card, preset, listener, monkeypatch):
    vae = diffusers.models.autoencoders.vae
    coders = [beyond_fp16(monkeypatch, kind) for kind in (vae.Encoder, vae.Decoder)]
    transformers_used = [
        beyond_fp16(monkeypatch, kind, 1)
        for kind in (diffusers.FluxTransformer2DModel, diffusers.Flux2Transformer2DModel)
    ]
    tiny(preset).inpainter.fill_joins([job := Job()])
    assert job.filled[job.read()[1]].std() > 1 and not listener.notes
    assert [set(dtypes) for dtypes in coders] == [{torch.float32}] * 2
    assert {dtype for dtypes in transformers_used for dtype in dtypes} == {torch.float16}


def test_an_overflow_in_fp16_is_tried_once_more_in_bf16(tiny, older_card, listener, monkeypatch):
    dtypes, painter = beyond_fp16(monkeypatch, diffusers.FluxTransformer2DModel), tiny("paper").painter
    assert all(painter.paint("grass", seed).std() > 1 for seed in range(2))
    assert dtypes == [torch.float16, *[torch.bfloat16] * 4] and len(listener.notes) == 1


def test_an_overflow_is_not_blamed_on_loras_that_the_user_has_not_chosen(tiny, older_card, monkeypatch):
    dtypes = beyond_fp16(monkeypatch, diffusers.FluxTransformer2DModel, np.inf)
    with pytest.raises(UserError, match="overflowed") as caught:
        tiny("paper").painter.paint("grass", 0)
    assert "LoRA" not in caught.value.cure and dtypes == [torch.float16, torch.bfloat16]


def test_running_out_of_memory_while_quantising_a_text_encoder_steps_down(tiny, listener, monkeypatch):
    def quantise(*_, **__):
        raise FULL

    def levels(*_):
        return [Level.WHOLE] if listener.notes else [Level.FOUR_BIT, Level.STREAMED]

    monkeypatch.setattr(memory, "levels_that_fit", levels)
    monkeypatch.setattr(diffuser, "load_network", memory.load_network)
    monkeypatch.setattr("bitsandbytes.functional.quantize_4bit", quantise)
    assert tiny("paper").painter.paint("grass", 0).std() > 1
    assert (
        listener.notes[-1] == f"The card ran out of memory. Running the text encoder {Level.STREAMED.value}."
    )
