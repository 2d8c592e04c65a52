"""The built zip, installed in bpy under a profile of its own.

These tests need only bpy, NumPy, pip and pytest. To run them on another Blender, use that Python with
`--confcutdir=tests/addon`, and set SPHERICALDREAMER_WORKER_PYTHON to one with the project's dependencies.
"""

import atexit
import importlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import bpy
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
REPOSITORY = "tests"  # The usual one got its folder when bpy was imported, before the profile was changed.
PACKAGE = f"bl_ext.{REPOSITORY}.sphericaldreamer"
WORKER_PYTHON = str(Path(os.environ.get("SPHERICALDREAMER_WORKER_PYTHON", sys.executable)).absolute())
SAVE_MEADOWS = """
import fakes, pathlib, sys
for seed, path in enumerate(sys.argv[1:]):
    fakes.save_meadow(pathlib.Path(path), seed=seed)
"""
_finished = []


def pytest_sessionfinish(session):
    _finished.append(session)


@atexit.register
def _leave():
    """The bpy module of 4.5 can wait for ever at exit, on a thread of its own."""
    if _finished and bpy.app.version < (5,):
        sys.stdout.flush()
        os._exit(int(_finished[0].exitstatus))


class Addon:
    """`addon.jobs` is that module of the installed copy."""

    def __init__(self, meadows):
        self.meadows = meadows

    def __getattr__(self, name):
        (path,) = (ROOT / "sphericaldreamer_addon").rglob(f"{name}.py")
        return importlib.import_module(".".join([PACKAGE, *path.relative_to(ROOT).with_suffix("").parts]))

    @property
    def settings(self):
        return bpy.context.scene.sphericaldreamer

    @property
    def collection(self):
        return self.world_links.active_world(bpy.context.scene)

    @property
    def world(self):
        return self.world_links.world_of(self.collection)

    @property
    def root(self):
        return self.members.root_of(self.collection)

    def objects(self, role="part"):
        return self.world_links.objects_of(self.collection, role)

    def part(self, name, role="part"):
        return next(member for member in self.objects(role) if member[self.world_links.PART] == name)

    def values(self, member, name="position", field="vector", columns=3, dtype=np.float32):
        return self.point_objects.attribute_values(member.data, name, field, columns, dtype)

    def bundled(self, name):
        return str(self.request.bundled_panorama(name))

    def ask_for(self, folder, spheres=2):
        self.settings.folder, self.settings.spheres = str(folder), spheres
        self.settings.quality, self.settings.layout = "draft", "open"
        for path in self.meadows[:2]:
            self.settings.panoramas.add().path = path

    def pump(self, until=lambda: False):
        """Do what Blender's timer does, until something happens or the job ends."""
        while self.jobs.poll() and not until():
            time.sleep(0.05)

    def use_worker(self, program):
        self.preferences.preferences().python = str(program)


def write_program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n", encoding="utf-8")
    path.chmod(0o755)
    return path


@pytest.fixture(scope="session")
def extension_zip(tmp_path_factory):
    out = tmp_path_factory.mktemp("extension")
    system = {"Linux": "linux-x64", "Darwin": "macos-arm64"}[platform.system()]
    subprocess.run(
        [sys.executable, ROOT / "tools/build_extension.py", "--platform", system, "--out", out], check=True
    )
    return next(out.glob("*.zip"))


@pytest.fixture(scope="session")
def start_afresh(extension_zip, tmp_path_factory):
    """A function that gives an empty file, with the add-on installed and its worker on fake networks."""
    profile = tmp_path_factory.mktemp("prö file")
    fake = shlex.join([WORKER_PYTHON, str(Path(__file__).with_name("fake_worker.py"))])
    worker = write_program(profile / "python", f'exec {fake} "$@"')
    meadows = [str(profile / f"meadow {seed}.png") for seed in range(3)]
    subprocess.run([WORKER_PYTHON, "-c", SAVE_MEADOWS, *meadows], cwd=ROOT / "tests", check=True)

    def start():
        if PACKAGE not in bpy.context.preferences.addons:  # Any test that loads factory settings disables it.
            bpy.ops.wm.read_factory_settings(use_empty=True)
            bpy.context.preferences.extensions.repos.new(name=REPOSITORY, module=REPOSITORY)
            bpy.ops.extensions.package_install_files(
                filepath=str(extension_zip), repo=REPOSITORY, enable_on_install=True
            )
        bpy.ops.wm.read_homefile(use_empty=True)
        addon = Addon(meadows)
        assert Path(addon.jobs.__file__).is_relative_to(profile)
        for name in ("environment_folder", "torch_build", "model_cache", "cluster"):
            addon.preferences.preferences().property_unset(name)
        bpy.context.preferences.system.use_online_access = False
        addon.use_worker(worker)
        return addon

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BLENDER_USER_RESOURCES", str(profile))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("dätä")))
        yield start
        bpy.ops.wm.read_factory_settings(use_empty=True)


@pytest.fixture
def addon(start_afresh):
    addon = start_afresh()
    jobs = addon.jobs  # A test may end with the add-on disabled.
    yield addon
    jobs.abandon()


@pytest.fixture
def in_background(addon, monkeypatch):
    """Operators return at once, as they do in a window."""
    monkeypatch.setattr(addon.jobs, "BLOCKING", False)


@pytest.fixture
def scripted_worker(addon, tmp_path):
    """Replace the worker by a shell script."""
    return lambda body: addon.use_worker(write_program(tmp_path / "scripted python", body))


@pytest.fixture(scope="session")
def generated(start_afresh, tmp_path_factory):
    """A folder with a two-sphere draft that Generate made, and the .blend that it was made in."""
    addon, project = start_afresh(), tmp_path_factory.mktemp("my prôject")
    addon.ask_for(project / "worlds")
    assert bpy.ops.sphericaldreamer.generate() == {"FINISHED"}
    bpy.ops.wm.save_as_mainfile(filepath=str(project / "scene.blend"))
    return project


@pytest.fixture
def project(generated, addon, tmp_path):
    """A copy of that project, open."""
    copy = shutil.copytree(generated, tmp_path / "prôject")
    bpy.ops.wm.open_mainfile(filepath=str(copy / "scene.blend"))
    assert addon.world.folder.is_relative_to(copy)
    return copy
