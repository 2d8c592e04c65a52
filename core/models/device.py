"""Where networks run, and in which precision."""

import gc
import warnings
from dataclasses import dataclass
from importlib.util import find_spec

import psutil
import torch
from torch.ao import quantization
from torch.ao.quantization.qconfig import per_channel_dynamic_qconfig
from transformers.utils import logging

logging.disable_progress_bar()  # Its bar for loading weights would break into ours.


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the hardware computes in it. Elsewhere it is emulated, and slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def speed_up_with_int8(network: torch.nn.Module, device: torch.device) -> None:
    """On an x86 CPU, run the linear layers in 8 bits."""
    if device.type == "cpu" and torch.backends.quantized.engine == "x86":
        # Its successor, torchao, needs a C++ compiler on the user's machine to be fast on a CPU.
        with warnings.catch_warnings(action="ignore"):
            layers = {torch.nn.Linear: per_channel_dynamic_qconfig}
            quantization.quantize_dynamic(network, layers, inplace=True)


@dataclass(frozen=True)
class Card:
    """The device that networks run on."""

    kind: str  # "cuda", "mps" or "cpu"
    name: str
    memory_gb: float  # As cards are sold, in units of 2³⁰ bytes. 0 for a CPU.
    quantises: bool


def find_card() -> Card:
    kind = best_device().type
    if kind == "cuda":
        card = torch.cuda.get_device_properties()
        return Card(kind, card.name, card.total_memory / 2**30, find_spec("bitsandbytes") is not None)
    if kind == "mps":
        return Card(kind, "Apple GPU", torch.mps.recommended_max_memory() / 2**30, False)
    return Card(kind, "no GPU that PyTorch can use", 0, False)


def free_gb() -> float:
    """In units of 10⁹ bytes, as file sizes are."""
    on_cuda = best_device().type == "cuda"
    return (torch.cuda.mem_get_info()[0] if on_cuda else psutil.virtual_memory().available) / 1e9


def free_memory() -> None:
    gc.collect()
    if (device := best_device()).type != "cpu":
        torch.get_device_module(device).empty_cache()


def peak_card_gb() -> float | None:
    """Only CUDA keeps count."""
    return torch.cuda.max_memory_reserved() / 2**30 if best_device().type == "cuda" else None
