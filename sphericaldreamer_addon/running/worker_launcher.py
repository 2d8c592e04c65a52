"""Run the command line from this folder, so that the worker is always the add-on's own version."""

import importlib.util
import runpy
import sys
from pathlib import Path

# Putting the parent folder on the path would put every other extension there too.
_spec = importlib.util.spec_from_file_location("sphericaldreamer", Path(__file__).parents[2] / "__init__.py")
assert _spec
sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)

if __name__ == "__main__":
    runpy.run_module("sphericaldreamer.core.worker")
