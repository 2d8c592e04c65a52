# Blender's modules are compiled and have no type information. These stubs tell pyright so.
from typing import Any

def __getattr__(name: str) -> Any: ...
