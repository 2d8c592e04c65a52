"""One diffusion checkpoint, run in two halves that are never in memory together: text, then pictures."""

import inspect
import logging
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, Final

import diffusers
import numpy as np
import torch
import transformers
from diffusers.utils.logging import disable_progress_bar
from PIL import Image

from ...errors import UserError
from ...geometry.colour import to_bytes
from ...protocols import Reporter
from ...types import Array
from ..cached import PIPELINE_INDEX
from ..device import best_device, free_gb, large_dtype
from ..memory import Level, Residence, load_network, stream
from ..presets import Sampling
from ..selection import Selection
from ..weights import loading, read_config
from .families import family_of
from .loras import add_lora
from .options import OPTIONS, PROMPTS_AT_ONCE
from .wrapping import wrapped

UNTILED_VAE_GB: Final = 12.0  # Free memory that decodes a 2048×1024 picture whole in 16 bits. An estimate.
GREEN = np.array([0, 255, 0], np.uint8)

Embedding = dict[str, torch.Tensor]

disable_progress_bar()  # For loading weights. The bar for steps stays.
# They warn of what is meant here: no text encoder beside the transformer, no mask for an unpadded prompt.
for _source in ("diffusers.loaders.lora_base", "diffusers.pipelines.qwenimage"):
    logging.getLogger(_source).setLevel(logging.ERROR)


class _OverflowError(Exception):
    """The steps that are left cannot mend it."""


class Diffuser:
    def __init__(self, selection: Selection, slot: str, residence: Residence, reporter: Reporter) -> None:
        self.family = family_of(selection.preset)
        self._selection = selection
        self._slot = slot
        self._residence = residence
        self._reporter = reporter
        self._expected: list[str] = []
        self._embeddings: dict[str, Embedding] = {}
        self._may_use_fp16 = self.family.survives_fp16

    def expect(self, texts: Sequence[str]) -> None:
        """These are encoded along with the next text that is needed."""
        self._expected = list(dict.fromkeys(texts))

    def from_text(self, sampling: Sampling, prompt: str, seed: int, height: int) -> Array:
        return self._sample(self.family.text_pipeline, sampling, prompt, seed, height, {})

    def inpaint(self, sampling: Sampling, prompt: str, seed: int, picture: Array, hole: Array) -> Array:
        """Paint a panorama of the sampling's size. Pixels outside the hole come back close, not equal."""
        if self.family.fills_green:
            inputs: dict[str, Any] = {"image": Image.fromarray(np.where(hole[..., None], GREEN, picture))}
        else:
            mask = Image.fromarray(hole.astype(np.uint8) * 255)
            inputs = {"image": Image.fromarray(picture), "mask_image": mask, "strength": sampling.strength}
        return self._sample(self.family.inpaint_pipeline, sampling, prompt, seed, len(picture), inputs)

    def _sample(
        self, kind: str, sampling: Sampling, prompt: str, seed: int, height: int, inputs: dict[str, Any]
    ) -> Array:
        folder = self._selection.path(self._slot)
        embedding = self._embedding(folder, sampling.template.format(prompt))
        loras = self._selection.loras(self._slot)
        lora_weights = [self._selection.lora_weights.get(slot, sampling.lora_weight) for slot in loras]

        def work(parts: dict[str, Any]) -> Array:
            pipeline = _assemble(kind, folder, parts)
            if loras:
                pipeline.set_adapters(loras, lora_weights)
            pipeline.set_progress_bar_config(leave=False, disable=None)
            device, dtype = best_device(), self._dtype()
            is_panorama = sampling.width == 2 * height
            with wrapped(pipeline, sampling.width, height) if is_panorama else nullcontext():
                return pipeline(
                    **inputs,
                    **{name: tensor.to(device, dtype) for name, tensor in embedding.items()},
                    **{self.family.guidance: sampling.guidance},
                    width=sampling.width,
                    height=height,
                    num_inference_steps=sampling.steps,
                    generator=torch.Generator().manual_seed(seed),  # On the CPU: the same noise on any card.
                    output_type="np",
                    callback_on_step_end=self._report_step,
                ).images[0]

        while True:
            with suppress(_OverflowError):
                load = partial(self._load_denoiser, folder)
                picture = self._residence.run("diffusion model", folder / "transformer", load, work)
                if np.isfinite(picture).all():
                    return to_bytes(picture * 255)
            self._widen()

    def _widen(self) -> None:
        """Leave fp16 after an overflow. bf16 has the range of fp32, but an older card only emulates it."""
        if self._dtype() != torch.float16:
            cure = "Lower the weight of your LoRAs" if self._selection.lora_weights else "Try another seed"
            raise UserError(
                "The diffusion model's numbers overflowed, and it made no picture.",
                f"{cure}, or choose another preset.",
            )
        self._may_use_fp16 = False
        self._residence.clear()
        message = (
            "The diffusion model overflowed in fp16. It starts again in bf16, which is slower on this card."
        )
        self._reporter.emit("note", message=message)

    def _report_step(self, pipeline: Any, step: int, _: Any, tensors: dict[str, Any]) -> dict[str, Any]:
        """A run is stopped by an exception. The pipelines' own `interrupt` would return a noisy picture."""
        self._reporter.emit("step", step=step + 1, steps=pipeline.num_timesteps)
        if not tensors["latents"].isfinite().all():
            raise _OverflowError
        return tensors

    def _dtype(self) -> torch.dtype:
        return large_dtype(best_device(), self._may_use_fp16)

    def _load_denoiser(self, folder: Path, level: Level) -> dict[str, Any]:
        family, dtype = self.family, self._dtype()
        kind = getattr(diffusers, family.transformer)
        parts = {"transformer": load_network(kind, folder / "transformer", dtype, level)}
        parts["vae"] = _load_vae(getattr(diffusers, family.vae), folder / "vae", dtype)
        pipeline = _assemble(family.text_pipeline, folder, parts)
        for slot, file in self._selection.fetch(self._selection.loras(self._slot)).items():
            add_lora(pipeline, slot, file, self._reporter)
        stream(parts["transformer"], level)
        if level != Level.WHOLE or free_gb() < UNTILED_VAE_GB * parts["vae"].dtype.itemsize / 2:
            parts["vae"].enable_tiling()
        return parts

    def _load_text_encoders(self, folder: Path, level: Level) -> Any:
        dtype, parts = large_dtype(best_device()), {}
        for suffix, kind in self.family.text_encoders.items():
            name = f"text_encoder{suffix}"
            own_level = level if suffix == max(self.family.text_encoders) else Level.WHOLE
            encoder = load_network(getattr(transformers, kind), folder / name, dtype, own_level)
            parts[name] = stream(encoder, own_level)
            with loading(folder):
                parts[f"tokenizer{suffix}"] = transformers.AutoTokenizer.from_pretrained(
                    folder / f"tokenizer{suffix}", local_files_only=True, trust_remote_code=False
                )
        return _assemble(self.family.text_pipeline, folder, parts)

    def _embedding(self, folder: Path, text: str) -> Embedding:
        if text not in self._embeddings:
            following = self._expected[self._expected.index(text) if text in self._expected else 0 :]
            texts = list(dict.fromkeys([text, *following]))[:PROMPTS_AT_ONCE]
            self._embeddings = self._residence.run(
                "text encoder",
                folder / f"text_encoder{max(self.family.text_encoders)}",
                lambda level: self._load_text_encoders(folder, level),
                lambda pipeline: self._encode(pipeline, texts),
            )
        return self._embeddings[text]

    @torch.no_grad()
    def _encode(self, pipeline: Any, texts: list[str]) -> dict[str, Embedding]:
        limit = OPTIONS.prompt_tokens

        def encode(text: str, prefix: str = "") -> Embedding:
            tensors = pipeline.encode_prompt([text], device=best_device(), max_sequence_length=limit)
            named = zip(self.family.embeddings, tensors, strict=False)
            return {prefix + name: tensor.cpu() for name, tensor in named}

        tokenizer = getattr(pipeline, f"tokenizer{max(self.family.text_encoders)}")
        if any(len(tokenizer.tokenize(text)) > limit for text in texts):
            message = f"The model reads only the first {limit} tokens of a prompt, about 350 words."
            self._reporter.emit("note", message=message)
        negative = self.family.negative_prompt
        against = {} if negative is None else encode(negative, "negative_")
        return {text: encode(text) | against for text in texts}


def _load_vae(kind: Any, folder: Path, dtype: torch.dtype) -> Any:
    """Its activations outgrow fp16. In place of that it computes in fp32, and hands on latents in fp16."""
    if dtype != torch.float16:
        return load_network(kind, folder, dtype)
    vae = load_network(kind, folder, torch.float32)
    for first in (vae.encoder, vae.post_quant_conv or vae.decoder):
        first.register_forward_pre_hook(lambda _, inputs: (inputs[0].float(), *inputs[1:]))
    (vae.quant_conv or vae.encoder).register_forward_hook(lambda _, __, moments: moments.to(dtype))
    return vae


def _assemble(kind: str, folder: Path, parts: dict[str, Any]) -> Any:
    """Build a pipeline round loaded parts, with None for the rest. `from_pipe` would cast them to fp32."""
    pipeline = getattr(diffusers, kind)
    with loading(folder):
        scheduler: Any = diffusers.FlowMatchEulerDiscreteScheduler  # pyright: ignore[reportPrivateImportUsage]
        known = {
            **parts,
            "scheduler": scheduler.from_pretrained(folder / "scheduler", local_files_only=True),
            "is_distilled": bool(read_config(folder / PIPELINE_INDEX).get("is_distilled")),
        }
    return pipeline(**{name: known.get(name) for name in inspect.signature(pipeline).parameters})
