"""Load a LoRA, and prove that it took: diffusers loads one with unexpected keys as nothing, silently."""

from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import load_file

from ...errors import UserError
from ...protocols import Reporter
from ..weights import loading

_TEXT_KEYS = ("text_encoder", "lora_te")
_BARE_KEYS = ("transformer_blocks.", "single_transformer_blocks.")


def add_lora(pipeline: Any, name: str, file: Path, reporter: Reporter) -> None:
    with loading(file):
        with safe_open(file, "pt") as tensors:
            keys = list(tensors.keys())
        # diffusers converts trainers' formats, but not PEFT's own keys without their prefix.
        bare = any(key.startswith(_BARE_KEYS) and key.endswith(".lora_A.weight") for key in keys)
        bare &= not any(key.endswith(".alpha") for key in keys)
        if for_text := any(key.startswith(_TEXT_KEYS) for key in keys):
            reporter.emit("note", message=f"The text-encoder part of the LoRA {file.name} is not used.")
        source: Any = str(file.parent)
        if bare or for_text:
            prefix = "transformer." if bare else ""
            stored = load_file(file)
            source = {prefix + key: stored[key] for key in stored if not key.startswith(_TEXT_KEYS)}
        pipeline.load_lora_weights(
            source, name, weight_name=file.name, use_safetensors=True, local_files_only=True
        )
    # A fresh adapter's second factor is zero until weights are loaded into it.
    factors = (f".lora_B.{name}.", f".lokr_w1.{name}", f".lokr_w1_a.{name}")
    parameters = pipeline.transformer.named_parameters()
    loaded = [weights for key, weights in parameters if any(part in key for part in factors)]
    if any(weights.is_meta for weights in loaded) or not any(weights.any() for weights in loaded):
        raise UserError(
            f"The LoRA {file} changes nothing in a {type(pipeline.transformer).__name__}.",
            "Use a LoRA that was trained for this preset's model.",
        )
