"""The built wheel, outside the checkout, makes the example with the real networks."""

import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement
from sphericaldreamer.core.geometry.projection import latitudes
from sphericaldreamer.core.storage.images import read_colour, read_floats, read_mask
from sphericaldreamer.core.storage.world import open_world
from sphericaldreamer.core.types import Camera

ROOT = Path(__file__).parents[1]
FOLDERS = ("core", "ops", "panels", "sphericaldreamer_addon")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    litter = shutil.ignore_patterns(
        ".*", "tests", "docs", "dist", "build", "example", "*.egg-info", "__pycache__"
    )
    shutil.copytree(ROOT, folder / "source", ignore=litter)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run([*build, "--outdir", folder, folder / "source"], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_holds_every_module_and_data_file(installed):
    def files(root):
        found = {path.relative_to(root) for name in FOLDERS for path in (root / name).rglob("*.*")}
        return {path for path in found if "__pycache__" not in path.parts}

    assert files(installed / "sphericaldreamer") == files(ROOT)
    assert Path("core/models/restorer/restorer.safetensors") in files(ROOT)


def test_the_wheel_needs_no_compiler_and_takes_the_users_torch(installed):
    (wheel,) = distributions(path=[str(installed)])
    needs = [Requirement(line) for line in wheel.requires]
    always = {need.name: need.specifier for need in needs if "extra" not in str(need.marker)}
    assert not always.keys() & {"brisque", "scikit-image"}
    assert all(version in always["torch"] for version in ("2.9.1+cu126", "2.13.0", "2.14.1"))


@pytest.mark.real_models
def test_a_draft_of_the_example(installed, tmp_path, renderer):
    command = ["-m", "sphericaldreamer.core.worker", "generate", "--example", "--out", "example"]
    environment = os.environ | {"PYTHONPATH": str(installed)}
    subprocess.run(
        [sys.executable, *command, "--spheres", "2", "--quality", "draft"],
        cwd=tmp_path,
        env=environment,
        check=True,
    )
    world = open_world(tmp_path / "example").require_complete()
    assert world.file("world.blend").stat().st_size > 1_000_000
    assert read_colour(world.file("preview.png")).std() > 20
    assert len({stop.panorama for stop in world.spec.stops}) == 2

    elevation = np.degrees(latitudes(512))
    sky, depth = (
        read_mask(world.file("spheres/001/sky.png")),
        read_floats(world.file("spheres/001/depth.exr")),
    )
    assert sky[elevation > 40].mean() > 0.95 and not sky[elevation < -5].any()
    assert np.median(depth[elevation < -70]) == pytest.approx(1.75, abs=0.2)

    renderer.load([world.points(part) for part in world.finished_parts()])
    for x in (0, 2, 4, 6):
        assert renderer.render(Camera((x, 1.5, 1.7), 1024, 512)).mask[elevation < -15].mean() >= 0.999
