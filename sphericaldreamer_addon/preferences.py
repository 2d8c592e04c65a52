"""The add-on's preferences, for the code that reads them. The class is in `panels.setup`."""

from pathlib import Path
from typing import Any

import bpy

EXTENSION = __name__.rsplit(".", 2)[0]


def preferences() -> Any:
    return bpy.context.preferences.addons[EXTENSION].preferences


def user_folder() -> Path:
    """Blender keeps it through updates, and deletes it when the extension is uninstalled."""
    return Path(bpy.utils.extension_path_user(EXTENSION, create=True))


def chosen_path(text: str) -> Path:
    """Read a path field. Symbolic links stay: a virtual environment's Python is one."""
    return Path(bpy.path.abspath(text)).expanduser().absolute()
