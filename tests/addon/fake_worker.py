"""Stands in for the worker's Python: the installed add-on's own command line, with fake networks."""

import gc
import importlib
import runpy
import sys
from pathlib import Path

gc.disable()  # Imports leave little to collect.
launcher = next(argument for argument in sys.argv if argument.endswith("worker_launcher.py"))
sys.argv = sys.argv[sys.argv.index(launcher) :]
sys.path[0] = str(Path(__file__).parents[1])
sys.modules["bpy"] = None  # The private environment has none.
runpy.run_path(launcher)
# What is tested here does not depend on a world's size, and the time goes with its square.
importlib.import_module("sphericaldreamer.core.spec").PANORAMA_WIDTHS.update(draft=256, standard=512)
fakes = importlib.import_module("fakes")
importlib.import_module("sphericaldreamer.core.models.catalog").open_models = lambda *_, **__: (
    fakes.FakeModels()
)
importlib.import_module("remembering").remember()
gc.freeze()
gc.enable()
runpy.run_module("sphericaldreamer.core.worker")
