"""Which files of a model are wanted, and why one does not load."""

import errno
import json
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from safetensors import SafetensorError, safe_open

from ..errors import UserError
from .cached import FILE_SUFFIXES, PIPELINE_INDEX, PIPELINE_ROLES, SINGLE_FILE_ROLES, WEIGHT_STEMS

# By role: the model types that can play it, and what to call them.
MODEL_TYPES = {
    "depth": (("dpt", "depth_anything"), "DPT or a relative Depth Anything"),
    "masks": (("sam",), "a SAM model"),
    "sky": (("dinov2",), "DINOv2 Small"),
    "people": (("detr",), "DETR with ResNet-50"),
}
_TEXT_SUFFIXES = (".json", ".txt", ".jinja", ".model")
# PyTorch, safetensors and ONNX Runtime pass on the system's words, or its number in any language.
_NO_MAIN_MEMORY = re.compile(
    r"can(not|'t) allocate memory|failed to allocate memory|not enough memory|bad.alloc|paging file"
    r"|unable to mmap.*\(12\)|(os error|WinError|error code:) <?(8|12|1455)\b",
    re.IGNORECASE,
)
_NO_CARD_MEMORY = re.compile("out of memory|ALLOC_FAILED|DEVICE_ALLOCATION_FAILED", re.IGNORECASE)


def is_wanted(role: str, name: str) -> bool:
    """Choose among a repository's files: no pickles, no code and no second copy of the weights."""
    path = PurePosixPath(name)
    if role in SINGLE_FILE_ROLES:
        return path.suffix == FILE_SUFFIXES[role] and len(path.parts) == 1
    if len(path.parts) != (2 if role in PIPELINE_ROLES else 1):
        return role in PIPELINE_ROLES and name == PIPELINE_INDEX
    are_weights = path.suffixes == [".safetensors"] and path.stem.partition("-")[0] in WEIGHT_STEMS
    return are_weights or path.suffix in _TEXT_SUFFIXES


def expected_form(role: str) -> str:
    if role in SINGLE_FILE_ROLES:
        return f"one {FILE_SUFFIXES[role]} file"
    library = "diffusers" if role in PIPELINE_ROLES else "transformers"
    return f"a {library} folder with safetensors weights" + (", or a .pth file" if role == "masks" else "")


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
    """Refuse what can be told in a moment: damaged files, and a model of the wrong kind."""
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
        with needing_memory(f"the model {path}"), _in_first_words():
            yield
    except (KeyError, OSError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
        if is_out_of_memory(error):
            raise
        reason = " ".join(str(error).split())[:300]
        raise UserError(
            f"The model {path} cannot be loaded ({reason}).",
            "Check that it suits the preset. If it is damaged, delete it and it is downloaded again.",
        ) from error


def _conversion_errors(error: Exception) -> dict[str, str]:
    """transformers logs them only if warnings are on, so they are read where it raised."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return getattr(frame.f_locals.get("loading_info"), "conversion_errors", {})


@contextmanager
def _in_first_words() -> Iterator[None]:
    """transformers swallows what goes wrong while it quantises a weight, and raises an error without it."""
    try:
        yield
    except RuntimeError as error:
        if not (reports := _conversion_errors(error)):
            raise
        lines = next(iter(reports.values())).splitlines()
        reason = " ".join(line for line in lines if not line.startswith((" ", "Traceback")))
        raise RuntimeError(reason) from error


@contextmanager
def needing_memory(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        by_kind = isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM
        if isinstance(error, UserError) or not (by_kind or _NO_MAIN_MEMORY.search(str(error))):
            raise
        raise UserError(
            f"This computer ran out of main memory for {what}.",
            "Close other programs, enlarge the swap or paging file, or choose a smaller preset. "
            "Finished work is kept.",
        ) from error


def is_out_of_memory(error: BaseException) -> bool:
    """Say whether the card is full. CUDA, its libraries, MPS and bitsandbytes share no class for that."""
    return isinstance(error, RuntimeError) and bool(_NO_CARD_MEMORY.search(str(error)))
