"""What a cluster and its user must share. Every version answers this question under this name."""

import hashlib
from importlib import metadata
from pathlib import Path

_CORE = Path(__file__).parents[1]


def _code() -> str:
    """The add-on has no package metadata, and a clone lies between two releases. Its zip has no research."""
    files = {path.relative_to(_CORE).parts: path for path in _CORE.rglob("*.py")}
    texts = (files[name].read_text(encoding="utf-8") for name in sorted(files) if "research" not in name)
    return hashlib.sha256("".join(texts).encode()).hexdigest()[:8]


_VERSION = f"build {_code()} with Dask {metadata.version('distributed')}"  # Now, before any upgrade.


def version() -> str:
    return _VERSION
