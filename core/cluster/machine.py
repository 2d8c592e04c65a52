"""A worker's or this computer's hardware, packages and cached models, and the presets that it can run."""

import os
import platform
import shutil
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

from ..models.hub import ModelCache
from ..models.presets import PRESETS, automatic_preset

PACKAGES = (
    "sphericaldreamer bpy numpy torch transformers diffusers peft accelerate bitsandbytes onnxruntime "
    "huggingface-hub OpenImageIO pycolmap av DracoPy shapely gsply distributed"
)


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def survey(cache_folder: Path | None) -> dict[str, Any]:
    """Nothing here uses the network."""
    from huggingface_hub import get_token

    from ..models.device import find_card, main_memory_gb

    card, cache = find_card(), ModelCache(cache_folder)
    folder = cache.folder.absolute()
    drive = next(place for place in (folder, *folder.parents, Path.cwd()) if place.exists())
    return {
        "system": f"{platform.platform()}, Python {platform.python_version()}",
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30, 1),
        "card": {"kind": card.kind, "name": card.name, "memory_gb": round(card.memory_gb, 1)},
        "versions": {package: _version(package) for package in PACKAGES.split()},
        "cache": {"folder": str(folder), "free_gb": round(shutil.disk_usage(drive).free / 1e9, 1)},
        "logged_in": get_token() is not None,
        "preset_for_prompts": automatic_preset(True, card.memory_gb, card.quantises).name,
        "presets": {
            name: {
                "facts": preset.facts(),
                "card_will_do": preset.runs_on(card.memory_gb, card.kind, main_memory_gb()),
                "models": {
                    checkpoint.repo: {
                        "size_gb": checkpoint.size_gb,
                        "licence": checkpoint.licence,
                        "cached": cache.find(role, checkpoint) is not None,
                    }
                    for role, checkpoint in preset.checkpoints.items()
                },
            }
            for name, preset in PRESETS.items()
        },
    }


def preset_for_prompts(surveys: Iterable[dict[str, Any]]) -> str:
    """Any of these computers may be given any stop, so the smallest card decides."""
    return min((each["preset_for_prompts"] for each in surveys), key=lambda name: PRESETS[name].memory_gb)
