"""Small pictures of a world's panoramas. They are icons, so none is saved in the .blend."""

from functools import cache
from pathlib import Path
from typing import Any

import bpy.utils.previews


@cache
def _previews() -> Any:
    return bpy.utils.previews.new()


def icon_of(path: Path) -> int | None:
    """Return None while the file is not there. A changed file gets a new icon."""
    try:
        key = f"{path} {path.stat().st_mtime_ns}"
    except OSError:
        return None
    if key not in _previews():
        _previews().load(key, str(path), "IMAGE", force_reload=True)
    return _previews()[key].icon_id


def release() -> None:
    bpy.utils.previews.remove(_previews())
    _previews.cache_clear()
