"""The layering of docs/conventions.md, read from the source."""

import ast
import runpy
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLENDER_SIDE = [
    ROOT / "__init__.py",
    *(p for d in ("sphericaldreamer_addon", "ops", "panels") for p in (ROOT / d).rglob("*.py")),
]
CORE = list((ROOT / "core").rglob("*.py"))
NETWORK_LIBRARIES = {"torch", "diffusers", "transformers", "segment_anything"}
IN_BLENDER = {"bpy", "bpy_extras", "gpu", "gpu_extras", "mathutils", "bmesh", "blf", "addon_utils", "numpy"}


def imports(path):
    """The top-level names of absolute imports, and the files of relative ones."""
    libraries, modules = set(), set()
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            libraries |= {alias.name.split(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            libraries.add(node.module.split(".")[0])
        elif isinstance(node, ast.ImportFrom):
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            candidates = [base, *(base / alias.name for alias in node.names)]
            modules |= {
                file
                for name in candidates
                for file in (name.with_suffix(".py"), name / "__init__.py")
                if file.is_file()
            }
    return libraries, modules


def libraries_reached_from(paths):
    seen, waiting, libraries = set(), set(paths), set()
    while waiting:
        seen.add(path := waiting.pop())
        own, modules = imports(path)
        libraries |= own
        waiting |= modules - seen - {ROOT / "__init__.py"}
    return libraries


def test_core_never_imports_bpy():
    libraries = libraries_reached_from(CORE)
    assert "scipy" in libraries
    assert not libraries & (IN_BLENDER - {"numpy"})


def test_only_models_import_network_libraries():
    users = {path.relative_to(ROOT).parts[1] for path in CORE if imports(path)[0] & NETWORK_LIBRARIES}
    assert users == {"models"}


def test_code_inside_blender_needs_only_bpy_and_numpy():
    libraries = libraries_reached_from(BLENDER_SIDE) - sys.stdlib_module_names
    assert {"bpy", "numpy"} <= libraries <= IN_BLENDER


@pytest.mark.parametrize("paths", [CORE, BLENDER_SIDE], ids=["core", "blender"])
def test_imports_inside_the_project_are_relative(paths):
    assert not libraries_reached_from(paths) & {
        "sphericaldreamer",
        "core",
        "ops",
        "panels",
        "sphericaldreamer_addon",
    }


SHARED = {"errors", "types", "validation", "spec", "protocols", "geometry", "route", "storage", "__init__"}
JOBS = {"inputs", "panorama", "fusion", "capture", "refine", "repaint", "export"}
MAY_USE = {
    **dict.fromkeys(SHARED | JOBS, SHARED),
    "viewing": SHARED,
    "export": SHARED | {"viewing"},
    "geometry": SHARED - {"route", "storage"},
    "route": SHARED - {"storage"},
    "models": SHARED | {"inputs", "refine", "research"},
    "cluster": SHARED | {"models"},
    "pipeline": SHARED | JOBS,
}


def folder_of(path):
    return Path(path.relative_to(ROOT / "core").parts[0]).stem


def test_jobs_share_only_geometry_the_route_and_storage():
    uses = {(folder_of(path), folder_of(module)) for path in CORE for module in imports(path)[1]}
    assert ("pipeline", "fusion") in uses
    assert not {(user, used) for user, used in uses if used not in MAY_USE.get(user, {used}) | {user}}


def test_no_modules_import_each_other():
    graph = {path: imports(path)[1] - {path} for path in CORE}
    assert list(TopologicalSorter(graph).static_order())


def test_no_source_folder_is_a_heap():
    files = Counter(path.parent for path in (*CORE, *BLENDER_SIDE) if path.name != "__init__.py")
    assert not {folder: count for folder, count in files.items() if count > 15}


def test_the_add_on_leaves_research_out_and_imports_none_of_it(tmp_path):
    runpy.run_path(str(ROOT / "tools/build_extension.py"))["copy_source"](tmp_path)
    shipped = {ROOT / path.relative_to(tmp_path) for path in tmp_path.rglob("*.py")}
    left_out = {*CORE, *BLENDER_SIDE} - shipped
    assert {path for path in CORE if "research" in path.relative_to(ROOT).parts} <= left_out
    assert ROOT / "core/worker/commands/generate.py" in shipped
    assert not {(path, used) for path in shipped for used in imports(path)[1] & left_out}
