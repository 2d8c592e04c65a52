"""How each family of diffusion models is put together and called."""

from dataclasses import dataclass
from pathlib import Path

from ...errors import UserError
from ..presets import PRESETS, Preset
from ..weights import read_config

FLUX_FILL_CHANNELS = 384  # Latents, the masked picture's latents and the mask.


@dataclass(frozen=True)
class Family:
    """Classes are named, so that nothing is imported before it is needed."""

    transformer: str
    vae: str
    text_encoders: dict[str, str]  # By the suffix that their folder and their tokenizer's have.
    text_pipeline: str
    inpaint_pipeline: str
    embeddings: tuple[str, ...]  # The call's names for the first things that `encode_prompt` returns.
    guidance: str = "guidance_scale"
    negative_prompt: str | None = None  # Without one, true classifier-free guidance is silently off.
    own_fill_model: bool = False  # Inpainting takes a checkpoint trained for it.
    fills_green: bool = False  # An editing model, whose LoRA paints over pure green.
    survives_fp16: bool = True


FAMILIES = {
    "flux": Family(
        "FluxTransformer2DModel",
        "AutoencoderKL",
        {"": "CLIPTextModel", "_2": "T5EncoderModel"},
        "FluxPipeline",
        "FluxFillPipeline",
        ("prompt_embeds", "pooled_prompt_embeds"),
        own_fill_model=True,
    ),
    "qwen": Family(
        "QwenImageTransformer2DModel",
        "AutoencoderKLQwenImage",
        {"": "Qwen2_5_VLForConditionalGeneration"},
        "QwenImagePipeline",
        "QwenImageInpaintPipeline",
        ("prompt_embeds",),
        guidance="true_cfg_scale",
        negative_prompt=" ",
        survives_fp16=False,
    ),
    "klein": Family(
        "Flux2Transformer2DModel",
        "AutoencoderKLFlux2",
        {"": "Qwen3ForCausalLM"},
        "Flux2KleinPipeline",
        "Flux2KleinPipeline",  # Its inpaint pipeline would show the model the blur in the hole, to copy.
        ("prompt_embeds",),
        negative_prompt="",
        fills_green=True,
    ),
}


def family_of(preset: Preset) -> Family:
    if preset.family is None:
        raise UserError(
            f"The preset {preset.name} cannot make a panorama from a prompt or a photograph.",
            "Choose --preset auto, or give a panorama for every stop.",
        )
    return FAMILIES[preset.family]


def check_pipeline(preset: Preset, slot: str, folder: Path) -> None:
    family = family_of(preset)
    config = read_config(folder / "transformer" / "config.json")
    found = config.get("_class_name")
    if found != family.transformer:
        suited = [
            other.name for other in PRESETS.values() if other.family and family_of(other).transformer == found
        ]
        raise UserError(
            f"The {slot} model {folder} is a {found}, which the preset {preset.name} cannot run.",
            f"Use --preset {suited[0]}." if suited else "Choose a FLUX.1, FLUX.2 klein or Qwen-Image model.",
        )
    if family.own_fill_model and (config.get("in_channels") == FLUX_FILL_CHANNELS) != (slot == "fill"):
        raise UserError(
            f"The model {folder} is not made for the {slot} role.",
            "Give FLUX.1 Fill as the fill model, and FLUX.1 as the panorama model.",
        )
