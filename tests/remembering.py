"""The tests build the same few worlds over and over, so the slow algorithms' answers are kept for one run.

An answer is filed under all its arguments and all options, so the pipeline's own keys, steps and files are
tested as if it were computed anew. It is computed anew for a test that calls an algorithm itself, and while
any test has replaced a piece of one.
"""

import hashlib
import importlib
import os
import pickle
import pkgutil
import sys
import threading
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import partial, wraps
from pathlib import Path, PurePath
from types import FunctionType, SimpleNamespace

FOLDER = "REMEMBERED_ANSWERS"  # The variable that names it. Without that, nothing is remembered.
CORE = "sphericaldreamer.core."
# Each depends on nothing but its arguments and the options, and changes none of them.
SLOW = (
    "capture.matching.features:find_features",
    "fusion.landscape.ground.patchwork:rare_spots",
    "fusion.landscape.plants.finding:find_plants",
    "fusion.landscape.plants.sowing:sown_sheets",
    "fusion.landscape.rings:ring_sheets",
    "fusion.landscape.scenery:scenery_sheets",
    "panorama.backdrop:sky_alone",
    "panorama.cleaning.repainting:fill_missing",
    "panorama.cleaning.repainting:paint_out",
    "panorama.depth:depth_from",
    "panorama.layering:fill_background",
    "panorama.layering:split_depth",
    "panorama.light.sun:find_daylight",
    "route.clearance:measure_safe_region",
    "route.sight:Sight.of",
    "storage.objects.listing:_marks",
)
ALGORITHMS = ("capture.matching", "fusion", "geometry", "inputs", "panorama", "route")
# The ends of the names whose values an answer is filed under.
SETTINGS = ("OPTIONS", "RADII", "_ROWS", "WIDTH")


class _Hasher(pickle.Pickler):
    """Reduces a function to its code and what it closes over, and leaves out what a dataclass has cached."""

    def reducer_override(self, value):
        if isinstance(value, PurePath):
            raise pickle.PicklingError("A file may change.")
        if is_dataclass(value) and not isinstance(value, type):
            return tuple, ([type(value), *(getattr(value, field.name) for field in fields(value))],)
        if isinstance(value, FunctionType) and value.__module__.startswith(CORE):
            held = [cell.cell_contents for cell in value.__closure__ or ()]
            place = value.__module__, value.__qualname__, list(value.__code__.co_positions())
            return tuple, ([place, value.__defaults__, value.__kwdefaults__, held],)
        return NotImplemented


def _digest(*values):
    digest = hashlib.sha256()
    hasher = _Hasher(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
    hasher.fast = True  # Equal values then give equal bytes, whether or not they are one object.
    hasher.dump(values)
    return digest.hexdigest()


def _is_asked_by_a_test():
    """As opposed to a command or a stage."""
    frame = sys._getframe()
    while frame := frame.f_back:
        name = frame.f_globals.get("__name__", "")
        if name.startswith((f"{CORE}pipeline", f"{CORE}worker")):
            return False
        if name.rpartition(".")[2].startswith("test_"):
            return True
    return False


class _Memory:
    def note(self, modules):
        """Take down what the algorithms are made of."""
        classes = (each for module in modules for each in vars(module).values() if isinstance(each, type))
        owners = {*modules, *(each for each in classes if each.__module__.startswith(CORE))}
        named = [(own, name) for own in map(vars, owners) for name in (*own, "__getattribute__")]
        self._pieces = [(own, name, own.get(name)) for own, name in named if not name.endswith(SETTINGS)]
        self._options = [(vars(m), name) for m in modules for name in vars(m) if name.endswith(SETTINGS)]

    def _is_intact(self):
        return all(own.get(name) is piece for own, name, piece in self._pieces)

    def _settings(self):
        """Many modules share one object, which is given once."""
        distinct = {id(own[name]): (k, own[name]) for k, (own, name) in enumerate(self._options)}
        return [(k, getattr(value, "__dict__", value)) for k, value in distinct.values()]

    def answer(self, function, arguments, named):
        arguments = [list(each) if isinstance(each, Iterator) else each for each in arguments]
        compute = partial(function, *arguments, **named)
        if not os.environ.get(FOLDER) or _is_asked_by_a_test() or not self._is_intact():
            return compute()
        try:
            path = Path(os.environ[FOLDER], _digest(function, arguments, named, self._settings()))
        except (pickle.PicklingError, TypeError, AttributeError, ValueError, RecursionError):
            return compute()  # An argument has no value to go by.
        if not path.exists():
            scratch = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
            scratch.write_bytes(pickle.dumps(compute(), pickle.HIGHEST_PROTOCOL))
            scratch.replace(path)
        return pickle.loads(path.read_bytes())


def _algorithms():
    for job in ALGORITHMS:
        package = importlib.import_module(CORE + job)
        names = (each.name for each in pkgutil.walk_packages(package.__path__, f"{package.__name__}."))
        yield from (importlib.import_module(name) for name in names if not name.endswith("_child"))
    yield from (importlib.import_module(CORE + each.partition(":")[0]) for each in SLOW)


def remember():
    """Put the memory before each slow function, wherever that has been imported."""
    memory, modules = _Memory(), list(_algorithms())
    loaded = [module for name, module in sys.modules.items() if name.startswith(CORE)]

    def remembered(function):
        return wraps(function)(lambda *arguments, **named: memory.answer(function, arguments, named))

    for place in SLOW:
        module, _, path = place.partition(":")
        holder, _, name = path.rpartition(".")
        function = pkgutil.resolve_name(CORE + place)
        if holder:
            setattr(
                pkgutil.resolve_name(f"{CORE}{module}:{holder}"), name, staticmethod(remembered(function))
            )
        for user in (each for each in loaded if vars(each).get(name) is function):
            setattr(user, name, remembered(function))
    memory.note(modules)
