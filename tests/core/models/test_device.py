"""What the libraries would do on a card and on Windows, with the hardware's answers stood in for."""

import runpy
import sys
from unittest.mock import Mock

import pytest
import torch
from sphericaldreamer.core.models import device, memory
from sphericaldreamer.core.models.diffusion import diffuser


@pytest.fixture
def listed_card(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "GTX 1080")
    device.card_fault.cache_clear()
    yield
    device.card_fault.cache_clear()


@pytest.mark.parametrize("preset", ["light", "best"])
def test_transformers_fetches_no_program_on_a_card(tiny, preset, monkeypatch):
    monkeypatch.setattr("transformers.integrations.hub_kernels.get_device_type", lambda *_: "cuda")
    monkeypatch.setattr(diffuser, "load_network", memory.load_network)
    assert tiny(preset).painter.paint("grass", 0).std() > 1


def test_bitsandbytes_fetches_no_program_on_a_recent_cpu(tiny, monkeypatch):
    monkeypatch.setattr("bitsandbytes.functional.has_avx512bf16", lambda: True)
    monkeypatch.setattr("bitsandbytes._ops.register_kernel", lambda *_: lambda function: function)
    monkeypatch.setattr("logging.Logger.warning", warning := Mock())
    monkeypatch.delitem(sys.modules, "bitsandbytes.backends.cpu.ops")
    runpy.run_module("bitsandbytes.backends.cpu.ops")
    assert "never run" in str(warning.call_args)


def test_a_card_that_this_pytorch_has_no_kernels_for_is_left_alone(listed_card, monkeypatch):
    monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError("no kernel image is available")))
    assert device.best_device().type == "cpu"
    assert device.find_card().name == "GTX 1080, which does not work with this build of PyTorch"


@pytest.mark.parametrize(("windows", "free_gb", "caps"), [(True, 9, [(1 + 9 - 0.5) / 16]), (False, 14, [])])
def test_on_windows_other_programs_count_and_the_allocator_is_capped(windows, free_gb, caps, monkeypatch):
    monkeypatch.setattr(device, "best_device", lambda: torch.device("cuda"))
    monkeypatch.setattr(device, "_WINDOWS", windows, raising=False)
    monkeypatch.setattr(device.gc, "collect", lambda: None)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (14e9, 16e9))
    monkeypatch.setattr(torch.cuda, "device_memory_used", lambda: 7e9)
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda: 1e9)
    monkeypatch.setattr(torch.cuda, "set_per_process_memory_fraction", (made := []).append)
    device.free_memory()
    assert device.free_gb() == free_gb and made == pytest.approx(caps)


def test_a_pytorch_without_its_deprecated_quantiser_runs_in_full_precision(monkeypatch):
    monkeypatch.setattr(torch, "ao", None)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    assert not device.depth_takes_int8(torch.device("cpu"), "dpt")
