"""Where networks run, and in which precision."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from logging import ERROR, getLogger
from typing import NoReturn

import kernels
import psutil
import torch
from transformers.utils import logging

from .weights import is_out_of_memory

OUT_OF_MEMORY = "is out of memory"
DRIVER_GB = 0.5  # What CUDA's libraries take on the card, beside PyTorch's tensors. An estimate.
_WINDOWS = sys.platform == "win32"
_CPU_ONLY = ContextVar("cpu_only", default=False)


def _refuse_kernel(name: str, *_: object, **__: object) -> NoReturn:
    raise ImportError(f"{name} is code from the internet, which is never run")


# Every network imports this file. Left alone, transformers on a card and bitsandbytes on a recent CPU
# download programs from the Hub and run them, whatever `local_files_only` and `trust_remote_code` say.
os.environ["USE_HUB_KERNELS"] = "NO"
kernels.get_kernel = _refuse_kernel
getLogger("bitsandbytes.backends.cpu.ops").setLevel(ERROR)  # It would warn of the refusal.
logging.disable_progress_bar()  # Its bar for loading weights would break into ours.


@cache
def card_fault() -> str | None:
    """Say why a listed card is not used. If full, or without kernels, it fails at its first operation."""
    if not torch.cuda.is_available():
        return None
    try:
        ones = torch.ones(2, 2, device="cuda")
        if (ones @ ones).sum().item() == 8:
            return None
    except RuntimeError as error:
        if is_out_of_memory(error):
            return OUT_OF_MEMORY
    return "does not work with this build of PyTorch"


@contextmanager
def on_cpu() -> Iterator[None]:
    """Meanwhile, and in this thread, the CPU is the best device."""
    token = _CPU_ONLY.set(True)
    try:
        yield
    finally:
        _CPU_ONLY.reset(token)


def best_device() -> torch.device:
    if _CPU_ONLY.get():
        return torch.device("cpu")
    if torch.cuda.is_available() and not card_fault():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """Choose bf16 where the hardware computes in it. Elsewhere it is emulated, and slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def masks_dtype(device: torch.device, is_official: bool) -> torch.dtype:
    """Choose SAM's dtype. In bf16 Meta's own implementation loses much of a small mask."""
    return torch.float32 if is_official else fast_dtype(device)


def large_dtype(device: torch.device, may_use_fp16: bool = False) -> torch.dtype:
    """Choose the dtype of a diffusion or language model, for which a card has no room in fp32."""
    if device.type == "cpu":
        return fast_dtype(device)
    # Before Ampere, CUDA has no attention in bf16 that is sparing with memory.
    older_card = device.type == "cuda" and fast_dtype(device) != torch.bfloat16
    return torch.float16 if older_card and may_use_fp16 else torch.bfloat16


def depth_takes_int8(device: torch.device, model_type: str) -> bool:
    """Say whether a depth network may run in 8 bits. DPT is the only one whose loss has been measured."""
    if model_type != "dpt" or device.type != "cpu" or torch.backends.quantized.engine != "x86":
        return False
    # Without bf16 it takes PyTorch's deprecated quantiser, which some later release will lack.
    return torch.cpu._is_avx512_bf16_supported() or hasattr(getattr(torch, "ao", None), "quantization")


def precision_name(dtype: torch.dtype, quantised: str = "") -> str:
    """Name an arithmetic: "bf16", or "int8+bf16" where some layers are quantised."""
    name = {torch.float32: "fp32", torch.bfloat16: "bf16", torch.float16: "fp16"}[dtype]
    return f"{quantised}+{name}" if quantised else name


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
    if fault := card_fault():
        return Card(kind, f"{torch.cuda.get_device_name()}, which {fault}", 0, False)
    return Card(kind, "no GPU that PyTorch can use", 0, False)


def card_count() -> int:
    return torch.cuda.device_count()


def main_memory_gb() -> float:
    """Measure in units of 10⁹ bytes, as file sizes are."""
    return psutil.virtual_memory().total / 1e9


def free_gb() -> float:
    """Measure the free memory where networks run, in the same units."""
    if best_device().type != "cuda":
        return psutil.virtual_memory().available / 1e9
    free, total = torch.cuda.mem_get_info()
    if _WINDOWS and not torch.version.hip:  # There CUDA counts other programs' memory as free; NVML does not.
        free = min(free, total - torch.cuda.device_memory_used())
    return free / 1e9


def free_memory() -> None:
    gc.collect()
    if (device := best_device()).type != "cpu":
        torch.get_device_module(device).empty_cache()
    if device.type == "cuda" and _WINDOWS:
        # Past the card's memory its driver pages, many times slower. An error lets the model step down.
        ours = torch.cuda.memory_reserved() + 1e9 * (free_gb() - DRIVER_GB)
        torch.cuda.set_per_process_memory_fraction(max(ours / torch.cuda.mem_get_info()[1], 0.0))


def peak_card_gb() -> float | None:
    """Only CUDA keeps count."""
    return torch.cuda.max_memory_reserved() / 2**30 if best_device().type == "cuda" else None
