"""One large model at a time, in the most exact form that fits the card."""

import gc
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import Any, TypeVar

import torch

from ..errors import UserError
from ..protocols import Reporter
from .device import DRIVER_GB, Card, best_device, find_card, free_gb, free_memory, main_memory_gb
from .fallback import Fallback
from .presets import SPARE_MAIN_GB
from .weights import is_out_of_memory, loading, needing_memory, read_config, size_gb

WORKING_GB = 3.0  # Beside the weights: activations, LoRAs and a tiled VAE. An estimate.
FOUR_BIT_SHARE = 0.28  # Of the 16-bit size: 4.5 bits a weight, with the scales.
# Qwen-Image turns grainy when its first block's modulation is quantised; a language head is tied or unused.
UNQUANTISED_LAYERS = ["transformer_blocks.0.img_mod", "lm_head"]

Result = TypeVar("Result")

gc.freeze()  # The networks' libraries are imported by now, and each collection would walk through them.


class Level(Enum):
    WHOLE = "whole"
    FOUR_BIT = "in 4 bits"
    STREAMED = "layer by layer from main memory, which is slow"


def levels_that_fit(card: Card, free: float, size: float, already_quantised: bool) -> list[Level]:
    """List them in the order in which to try them. Sizes are in GB."""
    if card.kind != "cuda" or already_quantised:
        return [Level.WHOLE]
    shares = {Level.WHOLE: 1.0} | ({Level.FOUR_BIT: FOUR_BIT_SHARE} if card.quantises else {})
    on_card = [level for level, share in shares.items() if size * share + WORKING_GB <= free]
    # What main memory cannot hold would be read from the disk again at every one of hundreds of passes.
    return on_card + ([Level.STREAMED] if size + SPARE_MAIN_GB <= main_memory_gb() else [])


def level_on_an_idle_card(folder: Path) -> Level:
    """Return the form that a large model takes while nothing else uses the card."""
    card = find_card()
    free = card.memory_gb * 2**30 / 1e9 - DRIVER_GB
    levels = levels_that_fit(card, free, size_gb(folder), _is_quantised(folder))
    return next(iter(levels), Level.STREAMED)


def _is_quantised(folder: Path) -> bool:
    return "quantization_config" in read_config(folder / "config.json")


def load_network(kind: Any, folder: Path, dtype: torch.dtype, level: Level = Level.WHOLE) -> Any:
    """Load a diffusers or transformers model. A streamed one stays in main memory until `stream`."""
    import diffusers
    import transformers

    library: Any = diffusers if kind.__module__.startswith("diffusers") else transformers
    options: dict[str, Any] = {"dtype": dtype}
    device = best_device()
    # On the way to Apple's GPU, a change of dtype can crash transformers, and corrupt weights in diffusers.
    is_moved_after = device.type == "mps"
    if level != Level.STREAMED and not is_moved_after:
        options["device_map"] = {"": device}
    if level == Level.FOUR_BIT:
        options["quantization_config"] = library.BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=dtype,
            llm_int8_skip_modules=list(UNQUANTISED_LAYERS),
        )
    if library is transformers:
        options["trust_remote_code"] = False
    with loading(folder):
        network = kind.from_pretrained(folder, use_safetensors=True, local_files_only=True, **options).eval()
        return network.to(device) if is_moved_after else network


def stream(network: Any, level: Level) -> Any:
    if level == Level.STREAMED:
        from diffusers.hooks.group_offloading import apply_group_offloading

        device = best_device()
        # With a CUDA stream the weights stay mapped from their files, and main memory only caches them.
        apply_group_offloading(
            network,
            device,
            offload_type="leaf_level",
            use_stream=device.type == "cuda",
            low_cpu_mem_usage=True,
        )
    return network


class Residence:
    """It holds the only reference to the large model, so that loading another really frees it."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._folder: Path | None = None
        self._model: Any = None
        self._levels: dict[Path, list[Level]] = {}
        self._small: dict[str, Any] = {}
        self._fallback = Fallback(reporter)

    def small(self, name: str, load: Callable[[], Result]) -> Result:
        """Small networks share the card with each other, but not with a large one."""
        if name not in self._small:
            if self._model is not None:
                self.clear()
            self._small[name] = self._fallback.guard(load)
        return self._small[name]

    def run(
        self, title: str, folder: Path, load: Callable[[Level], Any], work: Callable[[Any], Result]
    ) -> Result:
        """Do `work` with the model whose main weights are in `folder`. Out of memory, step down and retry."""
        while True:
            try:
                with needing_memory(f"the {title}"):
                    if self._folder != folder:
                        self.clear()
                        self._model = load(self._level(title, folder))
                        self._folder = folder
                    return work(self._model)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            # Out here the traceback has let go of the failed run's tensors.
            self.clear()
            if not (smaller := self._levels.pop(folder, [])[1:]):
                raise UserError(
                    f"The graphics card ran out of memory for the {title}, even in its smallest form.",
                    "Close other programs that use it, or choose --preset light. Finished work is kept.",
                )
            self._levels[folder], form = smaller, smaller[0].value
            self._reporter.emit("note", message=f"The card ran out of memory. Running the {title} {form}.")

    def _level(self, title: str, folder: Path) -> Level:
        if folder not in self._levels:
            free, size = free_gb(), size_gb(folder)
            if not (levels := levels_that_fit(find_card(), free, size, _is_quantised(folder))):
                raise UserError(
                    f"The {title} is {size:.0f} GB, and fits neither the card's {free:.0f} GB of free memory "
                    f"nor this computer's {main_memory_gb():.0f} GB of main memory.",
                    "Close other programs that use the card, or choose a smaller preset.",
                )
            self._levels[folder] = levels
            if (level := levels[0]) != Level.WHOLE:
                message = f"The {title} is {size:.0f} GB and {free:.0f} GB are free: it runs {level.value}."
                self._reporter.emit("note", message=message)
        return self._levels[folder][0]

    def clear(self) -> None:
        self._folder = self._model = None
        self._small.clear()
        free_memory()
