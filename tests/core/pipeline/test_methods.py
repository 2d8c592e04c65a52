"""No step's result outlives a change to an option that it read, or to how its network runs."""

import ast
import importlib
import shutil
from collections import defaultdict
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import pytest
from fakes import FakeModels, save_meadow
from sphericaldreamer.core.capture import clicked_pose
from sphericaldreamer.core.fusion import cut, heading, salience
from sphericaldreamer.core.pipeline import methods
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.steps import Part
from sphericaldreamer.core.worker.events import Silent
from thumbnails import thumbnails

ROOT = Path(__file__).parents[3]
ALGORITHMS = [
    path
    for folder in ("panorama", "fusion", "capture", "geometry", "pipeline")
    for path in (ROOT / "core" / folder).rglob("*.py")
]


def all_options():
    names = (".".join(path.relative_to(ROOT).with_suffix("").parts) for path in ALGORITHMS)
    modules = [importlib.import_module(f"sphericaldreamer.{name}") for name in names]
    found = {value for module in modules for name, value in vars(module).items() if name.endswith("OPTIONS")}
    return (
        found
        | set(methods.EVERY_STEP)
        | {options for step in methods.STEPS.values() for options in step.options}
    )


def is_numeric(node):
    numbers = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    is_table = isinstance(node, ast.Dict) or "OPTIONS." in ast.unparse(node)  # Or it follows from options.
    return not is_table and any(type(number) in (int, float) for number in numbers)


def test_no_algorithm_keeps_a_number_outside_its_options():
    loose = {
        (path.name, ast.unparse(node.targets[0]))
        for path in ALGORITHMS
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).isupper() and is_numeric(node.value)
    }
    assert len(ALGORITHMS) > 50 and loose == set()


def test_all_options_are_frozen_and_in_a_key():
    assert all(is_dataclass(options) and options.__dataclass_params__.frozen for options in all_options())
    hashed = {options for step in methods.STEPS.values() for options in step.options}
    choices = {heading.OPTIONS, salience.OPTIONS, clicked_pose.OPTIONS}  # What these give is kept for good.
    previews = {cut.OPTIONS}  # What these give is never stored.
    assert all_options() - hashed - set(methods.EVERY_STEP) == choices | previews


@pytest.fixture
def read_by_step(monkeypatch):
    """The names of the options classes that were read while each step ran."""
    read, running = defaultdict(set), []

    def needs(part, step, key, real=Part.needs):
        running.extend([step] * (is_needed := real(part, step, key)))
        return is_needed

    def record(part, step, *more, real=Part._record):
        running[:] = [other for other in running if other != step]
        real(part, step, *more)

    def noted(options, name):
        if running and not name.startswith("_"):
            read[running[-1].partition("-")[0]].add(type(options).__name__)
        return object.__getattribute__(options, name)

    def method_of(models, name, real=methods.method_of):
        was, running[:] = running[:], []
        method, running[:] = real(models, name), was
        return method

    monkeypatch.setattr(Part, "needs", needs)
    monkeypatch.setattr(Part, "_record", record)
    monkeypatch.setattr("sphericaldreamer.core.pipeline.build.method_of", method_of)
    for options in all_options():
        monkeypatch.setattr(type(options), "__getattribute__", noted)
    return read


def test_a_step_reads_no_option_that_is_not_in_its_key(read_by_step, renderer, tmp_path):
    walk = shutil.copytree(ROOT / "tests/formats/2-captured/sources", tmp_path / "walk")
    stops = [
        stop.with_file(str(walk.parent / stop.file.replace("sources", "walk")))
        for stop in open_world(ROOT / "tests/formats/2-captured").spec.stops
    ]
    stops.append(Stop(image=str(save_meadow(tmp_path / "shot.png", width=256)), image_fov=70.0, id=9))
    with thumbnails():
        world = build_world(
            WorldSpec(tuple(stops), quality="draft"), tmp_path / "world", FakeModels(), renderer, Silent()
        )
    assert len(world.graph.captured) == 1
    assert read_by_step.keys() >= {"panorama", "depth", "matching", "render", "lift"}
    missing = {
        step: read
        - {type(options).__name__ for options in (*methods.STEPS[step].options, *methods.EVERY_STEP)}
        for step, read in read_by_step.items()
    }
    unhashed = sorted((step, name) for step, names in missing.items() for name in names)
    assert not unhashed, str(unhashed)


def changed_steps(models, before):
    return {name for name in methods.STEPS if methods.method_of(models, name) != before[name]}


def test_an_option_or_a_precision_changes_the_keys_of_its_own_steps_alone(monkeypatch):
    models = FakeModels()
    before = {name: methods.method_of(models, name) for name in methods.STEPS}
    with monkeypatch.context() as patch:
        patch.setattr(models, "precision", lambda role: "int8" if role in ("depth", "panorama") else "fp32")
        assert changed_steps(models, before) == {"depth", "estimate"}
    *others, last = (step := methods.STEPS["water"]).options
    name = fields(last)[0].name
    tuned = replace(last, **{name: getattr(last, name) * 2})
    monkeypatch.setitem(methods.STEPS, "water", step._replace(options=(*others, tuned)))
    assert changed_steps(models, before) == {"water"}
    monkeypatch.setitem(methods.STEPS, "backdrop", methods.STEPS["backdrop"]._replace(version=99))
    assert changed_steps(models, before) == {"water", "backdrop", "render", "fill"}
