"""Whether a model is whole on this computer. Blender's panel asks too: standard library only."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .presets import Checkpoint, Preset

PIPELINE_ROLES = ("panorama", "fill")
PIPELINE_INDEX = "model_index.json"
# Roles whose model may be one file. A .pth is read with `weights_only`.
FILE_SUFFIXES = {"panorama_lora": ".safetensors", "lora": ".safetensors", "coarse": ".onnx", "masks": ".pth"}
SINGLE_FILE_ROLES = ("panorama_lora", "lora", "coarse")
WEIGHT_STEMS = ("model", "diffusion_pytorch_model")


def usual_cache() -> Path:
    """Return where huggingface-hub keeps models, by the variables that it documents."""
    setting = os.environ.get
    home = setting("HF_HOME", f"{setting('XDG_CACHE_HOME', '~/.cache')}/huggingface")
    folder = setting("HF_HUB_CACHE", setting("HUGGINGFACE_HUB_CACHE", f"{home}/hub"))
    return Path(os.path.expandvars(folder)).expanduser()


def repository(cache: Path, checkpoint: Checkpoint) -> Path:
    return cache / f"models--{checkpoint.repo.replace('/', '--')}"


def portable(name: str) -> str:
    """The paper's LoRA has a `*` in its name, which Windows forbids."""
    return re.sub(r'[*?"<>|]', "_", name)


def find_cached(caches: Iterable[Path], role: str, checkpoint: Checkpoint) -> tuple[Path, str] | None:
    """Return the complete model and its commit. A cached copy is never updated."""
    for folder in (repository(cache, checkpoint) for cache in caches):
        main = folder / "refs" / "main"
        for commit in (checkpoint.revision, *([main.read_text().strip()] if main.is_file() else [])):
            for name in (checkpoint.file or "", portable(checkpoint.file or "")):
                if path := complete_model(role, folder / "snapshots" / commit / name):
                    return path, commit
    return None


def download_gb(preset: Preset, own_cache: Path | None = None) -> float:
    """Return the published sizes of the preset's models that are in neither cache."""
    caches = [usual_cache(), *([own_cache] if own_cache else [])]
    absent = (each for role, each in preset.checkpoints.items() if not find_cached(caches, role, each))
    return sum(checkpoint.size_gb or 0 for checkpoint in absent)


def complete_model(role: str, path: Path) -> Path | None:
    """Return the file or folder to load, if all of it is there."""
    if path.is_file():
        return path if path.suffix == FILE_SUFFIXES.get(role) else None
    if role in SINGLE_FILE_ROLES:
        files = list(path.glob(f"*{FILE_SUFFIXES[role]}"))
        return files[0] if len(files) == 1 else None
    if role not in PIPELINE_ROLES:
        return path if _has_weights(path) else None
    index = _listing(path / PIPELINE_INDEX)
    parts = [name for name, value in index.items() if isinstance(value, list) and all(value)]
    has_all = all(
        _has_weights(path / name)
        if name.startswith(("transformer", "vae", "text_encoder"))
        else any((path / name).glob("*config.json"))
        for name in parts
    )
    return path if parts and has_all else None


def _has_weights(folder: Path) -> bool:
    if not (folder / "config.json").is_file():
        return False
    for stem in WEIGHT_STEMS:
        if shards := _listing(folder / f"{stem}.safetensors.index.json").get("weight_map"):
            return all((folder / shard).is_file() for shard in set(shards.values()))
    return any((folder / f"{stem}.safetensors").is_file() for stem in WEIGHT_STEMS)


def _listing(file: Path) -> dict[str, Any]:
    """A file that is absent or damaged lists nothing."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}
