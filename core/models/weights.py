"""What each role's model looks like on disk: which files are wanted, and whether they are all there."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from safetensors import SafetensorError, safe_open

from ..errors import UserError

PIPELINE_ROLES = ("panorama", "fill")
PIPELINE_INDEX = "model_index.json"
# Roles whose model may be one file. A .pth is read with `weights_only`.
FILE_SUFFIXES = {"panorama_lora": ".safetensors", "lora": ".safetensors", "coarse": ".onnx", "masks": ".pth"}
SINGLE_FILE_ROLES = ("panorama_lora", "lora", "coarse")
# By role: the model types that can play it, and what to call them.
MODEL_TYPES = {
    "depth": (("dpt", "depth_anything"), "DPT or a relative Depth Anything"),
    "masks": (("sam",), "a SAM model"),
    "sky": (("dinov2",), "DINOv2 Small"),
    "people": (("detr",), "DETR with ResNet-50"),
}
_TEXT_SUFFIXES = (".json", ".txt", ".jinja", ".model")
_WEIGHT_STEMS = ("model", "diffusion_pytorch_model")


def is_wanted(role: str, name: str) -> bool:
    """Of a repository's files: no pickles, no code and no second copy of the weights."""
    path = PurePosixPath(name)
    if role in SINGLE_FILE_ROLES:
        return path.suffix == FILE_SUFFIXES[role] and len(path.parts) == 1
    if len(path.parts) != (2 if role in PIPELINE_ROLES else 1):
        return role in PIPELINE_ROLES and name == PIPELINE_INDEX
    return path.suffix in _TEXT_SUFFIXES or (
        path.suffixes == [".safetensors"] and path.stem.partition("-")[0] in _WEIGHT_STEMS
    )


def complete_model(role: str, path: Path) -> Path | None:
    """The file or folder to load, if all of it is there."""
    if path.is_file():
        return path if path.suffix == FILE_SUFFIXES.get(role) else None
    if role in SINGLE_FILE_ROLES:
        files = list(path.glob(f"*{FILE_SUFFIXES[role]}"))
        return files[0] if len(files) == 1 else None
    if role not in PIPELINE_ROLES:
        return path if _has_weights(path) else None
    if not (path / PIPELINE_INDEX).is_file():
        return None
    index = read_config(path / PIPELINE_INDEX)
    parts = [name for name, value in index.items() if isinstance(value, list) and all(value)]
    has_all = all(
        _has_weights(path / name)
        if name.startswith(("transformer", "vae", "text_encoder"))
        else any((path / name).glob("*config.json"))
        for name in parts
    )
    return path if has_all else None


def expected_form(role: str) -> str:
    if role in SINGLE_FILE_ROLES:
        return f"one {FILE_SUFFIXES[role]} file"
    library = "diffusers" if role in PIPELINE_ROLES else "transformers"
    return f"a {library} folder with safetensors weights" + (", or a .pth file" if role == "masks" else "")


def _has_weights(folder: Path) -> bool:
    if not (folder / "config.json").is_file():
        return False
    for stem in _WEIGHT_STEMS:
        if (index := folder / f"{stem}.safetensors.index.json").is_file():
            shards = set(read_config(index).get("weight_map", {}).values())
            return all((folder / shard).is_file() for shard in shards)
    return any((folder / f"{stem}.safetensors").is_file() for stem in _WEIGHT_STEMS)


def weight_files(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted([*path.glob("*.safetensors"), *path.glob("*/*.safetensors")])


def size_gb(path: Path) -> float:
    return sum(file.stat().st_size for file in weight_files(path)) / 1e9


def read_config(path: Path) -> dict[str, Any]:
    def without_kernels(settings: dict[str, Any]) -> dict[str, Any]:
        # transformers takes such a value for the hub id of a program, which it downloads and runs.
        if any("implementation" in key and "/" in json.dumps(value) for key, value in settings.items()):
            raise UserError(f"{path} asks for code from the internet to be run.", "Choose another model.")
        return settings

    with loading(path):
        return dict(json.loads(path.read_text(encoding="utf-8"), object_hook=without_kernels))


def check_model(role: str, path: Path) -> None:
    """What can be told in a moment: damaged files, and a model of the wrong kind."""
    for file in weight_files(path):
        if file.suffix == ".safetensors":
            with loading(file), safe_open(file, "numpy"):
                pass
    for file in path.glob("*/config.json"):
        read_config(file)
    if path.is_file() or role in PIPELINE_ROLES:
        return
    config = read_config(path / "config.json")
    kind = "metric depth" if config.get("depth_estimation_type") == "metric" else config.get("model_type")
    if role in MODEL_TYPES and kind not in MODEL_TYPES[role][0]:
        raise UserError(f"The {role} model {path} is a {kind} model.", f"Choose {MODEL_TYPES[role][1]}.")


@contextmanager
def loading(path: Path) -> Iterator[None]:
    """The libraries raise all of these for a file that is damaged or of another kind."""
    try:
        yield
    except (KeyError, OSError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
        if is_out_of_memory(error):
            raise
        reason = " ".join(str(error).split())[:300]
        raise UserError(
            f"The model {path} cannot be loaded ({reason}).",
            "Check that it suits the preset. If it is damaged, delete it and it is downloaded again.",
        ) from error


def is_out_of_memory(error: BaseException) -> bool:
    """CUDA, MPS and bitsandbytes each have a class of their own, and these words in common."""
    return isinstance(error, RuntimeError) and "out of memory" in str(error).lower()
