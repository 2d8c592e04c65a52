"""The options that choose models, shared by every command that runs them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..models import catalog
from ..models.presets import PRESET_NAMES
from ..models.references import FILL_KEYWORDS, is_remembered, remember, split_weight
from ..protocols import Models, Reporter
from ..spec import ModelChoice

DEFAULT = "default"
ROLE_ARGUMENTS = {
    "panorama": ("--panorama-model", "a diffusers pipeline of the preset's family"),
    "panorama_lora": ("--panorama-lora", "the LoRA that makes it paint panoramas"),
    "fill": ("--fill-model", "a diffusers pipeline, 'lama' for LaMa alone, or 'none' for no network"),
    "coarse": ("--coarse-model", "LaMa as an ONNX file"),
    "caption": ("--caption-model", "a transformers image-to-text model"),
    "depth": ("--depth-model", "a transformers model of relative depth"),
    "masks": ("--masks-model", "a transformers SAM, or an official segment-anything .pth file"),
    "sky": ("--sky-model", "DINOv2 Small, with a head of your own if its folder holds sky.safetensors"),
}


def add_model_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "models", f"A MODEL is a local path, a hub id, or '{DEFAULT}' to return to the preset's own."
    )
    group.add_argument("--preset", choices=PRESET_NAMES, help="see `sphericaldreamer doctor` (default auto)")
    for role, (option, meaning) in ROLE_ARGUMENTS.items():
        group.add_argument(option, dest=f"{role}_model", metavar="MODEL", help=meaning)
    group.add_argument(
        "--lora", action="append", metavar="MODEL[:WEIGHT]", help="a LoRA of your own; may be repeated"
    )
    place = group.add_mutually_exclusive_group()
    place.add_argument("--model-cache", type=Path, metavar="DIR", help="download models into this folder")
    add_cluster_argument(place)


def add_cluster_argument(parser: Any) -> None:
    parser.add_argument(
        "--cluster", metavar="FILE|ADDRESS", help="run the models there; `serve` writes the file"
    )


def open_models(choice: ModelChoice, reporter: Reporter, generative: bool, arguments: Namespace) -> Models:
    """Open them where the options say. Dask is imported only for a cluster."""
    if arguments.cluster is None:
        return catalog.open_models(choice, reporter, generative, getattr(arguments, "model_cache", None))
    from ..cluster.connection import read_connection
    from ..cluster.remote import ClusterModels

    return ClusterModels(read_connection(arguments.cluster), choice, reporter, generative)


def model_choice(arguments: Namespace, stored: ModelChoice) -> ModelChoice:
    """Lay the options over `stored`, which is from a spec or a world."""
    overrides = dict(stored.overrides)
    for role, (option, _) in ROLE_ARGUMENTS.items():
        typed = getattr(arguments, f"{role}_model")
        if typed == DEFAULT:
            overrides.pop(role, None)
        elif typed is not None:
            overrides[role] = typed if _is_keyword(role, typed) else remember(typed)
        elif role in overrides and not _is_keyword(role, overrides[role]):
            _require_chosen_here(overrides[role], option)
    if arguments.lora is None:
        loras = stored.loras
        for lora in loras:
            _require_chosen_here(split_weight(lora)[0], "--lora")
    else:
        typed_loras = (split_weight(lora) for lora in arguments.lora if lora != DEFAULT)
        loras = tuple(f"{remember(name)}:{weight:g}" for name, weight in typed_loras)
    return ModelChoice(arguments.preset or stored.preset, overrides, loras)


def _is_keyword(role: str, name: str) -> bool:
    return role == "fill" and name in FILL_KEYWORDS


def _require_chosen_here(reference: str, option: str) -> None:
    if not is_remembered(reference):
        raise UserError(
            f"The world asks for the model {reference!r}, which was never chosen on this computer.",
            f"If you trust it, name it with {option}; `{option} {DEFAULT}` goes without it.",
        )
