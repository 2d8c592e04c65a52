"""The script a background Blender runs: answer the worker's calls, and end when the worker does."""

import importlib
import importlib.util
import json
import os
import queue
import shutil
import sys
import threading
from pathlib import Path
from typing import Any

PACKAGE = "sphericaldreamer_child"


def addon_module(name: str) -> Any:
    """Import one such as "child.studio"."""
    # Run as a script, this file has no package, and Blender's Python has never heard of ours.
    spec = importlib.util.spec_from_file_location(PACKAGE, Path(__file__).parents[2] / "__init__.py")
    assert spec
    sys.modules.setdefault(PACKAGE, importlib.util.module_from_spec(spec))
    return importlib.import_module(f"{PACKAGE}.sphericaldreamer_addon.{name}")


def _listen(requests: "queue.Queue[bytes]", scratch: str) -> None:
    # Unbuffered: a thread that holds the lock of `sys.stdin` would abort Python's shutdown.
    for line in os.fdopen(0, "rb", buffering=0):
        requests.put(line)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def main() -> None:
    importlib.import_module("bpy")
    requests: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(requests, sys.argv[-1]), daemon=True).start()
    while True:
        function, arguments = json.loads(requests.get())
        module, _, name = function.rpartition(".")
        result = getattr(addon_module(f"child.{module}"), name)(**arguments)
        print(f"\nsphericaldreamer-reply {json.dumps(result)}", flush=True)


if __name__ == "__main__":
    main()
