"""How a model of the user's own choosing is named in a `ModelChoice`, and so in `world.json`.

A hub model is `owner/name` or `owner/name/path/of/file`. A local one is `local:NAME#DIGEST`, which only a
list on this computer turns back into a path. So a world holds no path, and someone else's world can name
only models that this user has chosen before.
"""

import hashlib
import math
import os
import re
from pathlib import Path

from huggingface_hub import cached_assets_path

from ..errors import UserError
from ..storage.atomic import replacing
from .presets import Checkpoint

LOCAL = "local:"
FILL_KEYWORDS = ("lama", "none")
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/((?:\w[^/\\:]*/)*\w[^/\\:]*\.\w+))?", re.ASCII)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]


def _entry(reference: str) -> Path:
    return cached_assets_path("sphericaldreamer", "chosen") / _digest(reference)


def remember(name: str) -> str:
    """Return the reference for a path or hub id that the user has typed."""
    path = Path(name).expanduser()
    if name and path.exists():
        name = os.path.abspath(path)  # noqa: PTH100 - `resolve` would turn a cached file into its nameless blob.
        reference = f"{LOCAL}{Path(name).name}#{_digest(name)}"
    elif _HUB_NAME.fullmatch(name):
        reference = name
    else:
        raise UserError(
            f"The model {name!r} is neither a file or folder here nor a hub id.",
            "Check the path, or give an id such as Intel/dpt-large.",
        )
    with replacing(_entry(reference)) as scratch:
        scratch.write_text(name, encoding="utf-8", errors="surrogateescape")
    return reference


def is_remembered(reference: str) -> bool:
    return _entry(reference).is_file()


def resolve(reference: str) -> Checkpoint | Path:
    if match := _HUB_NAME.fullmatch(reference):
        return Checkpoint(match[1], file=match[2])
    if is_remembered(reference):
        path = Path(_entry(reference).read_text(encoding="utf-8", errors="surrogateescape"))
        if path.exists():
            return path
    raise UserError(
        f"The model {reference!r} is not on this computer, or has moved.",
        "Give its path again with the model options.",
    )


def split_weight(lora: str) -> tuple[str, float]:
    """Read `NAME` or `NAME:WEIGHT`."""
    name, colon, tail = lora.rpartition(":")
    if not colon:
        return lora, 1.0
    try:
        weight = float(tail)
    except ValueError:
        return lora, 1.0
    if not (name and math.isfinite(weight)):
        raise UserError(f"The LoRA {lora!r} cannot be understood.", "Write it as FILE or FILE:0.8.")
    return name, weight
