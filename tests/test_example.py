"""The built wheel, outside the checkout, makes the example with the real networks."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import cv2
import numpy as np
import pytest
from packaging.requirements import Requirement
from sphericaldreamer.core.geometry.projection import latitudes
from sphericaldreamer.core.models.catalog import open_models
from sphericaldreamer.core.spec import ModelChoice
from sphericaldreamer.core.storage.images import read_colour, read_floats, read_mask, write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.types import Camera
from sphericaldreamer.core.worker.events import Silent

ROOT = Path(__file__).parents[1]
FOLDERS = ("core", "ops", "panels", "sphericaldreamer_addon")
GOLDEN = Path(__file__).with_name("golden")  # Of panoramas by Greg Zaal (Poly Haven, CC0).
AS_CHOSEN = ({"heading": 67.5, "spacing": 7.0}, {"heading": 95.625, "spacing": 12.0})
VIEWS = {"station": ((0, 0, 1.7), 150), "join": ((3.5, 0, 1.7), 20), "aside": ((6, 2, 1.7), -50)}
MOST_DIFFERENCES = 0.07, 3  # A processor without bf16 gives up to 0.05 and 0.5, and smeared ground 0.1.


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
    assert Path("core/models/sky.safetensors") in files(ROOT)


def test_the_wheel_needs_no_compiler_and_takes_the_users_torch(installed):
    (wheel,) = distributions(path=[str(installed)])
    needs = [Requirement(line) for line in wheel.requires]
    always = {need.name: need.specifier for need in needs if "extra" not in str(need.marker)}
    assert not always.keys() & {"brisque", "scikit-image"}
    assert all(version in always["torch"] for version in ("2.9.1+cu126", "2.13.0", "2.14.1"))


@pytest.fixture(scope="module")
def example(installed, tmp_path_factory):
    """Runs a command of the wheel beside a draft of the example, which is in `example.folder`."""
    home = tmp_path_factory.mktemp("example")

    def run(*words):
        command = [sys.executable, "-m", "sphericaldreamer.core.worker", *map(str, words)]
        subprocess.run(command, cwd=home, env=os.environ | {"PYTHONPATH": str(installed)}, check=True)

    run("generate", "--example", "--out", "example", "--spheres", 2, "--quality", "draft")
    run.folder = home / "example"
    return run


@pytest.mark.real_models
def test_a_draft_of_the_example(example, renderer):
    world = open_world(example.folder).require_complete()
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


@pytest.fixture(scope="module")
def views(example, tmp_path_factory):
    """By name. Another processor may choose other headings, so those of the golden views are set."""
    folder = shutil.copytree(example.folder, tmp_path_factory.mktemp("views") / "world")
    spec = json.loads((folder / "world.json").read_bytes())["spec"]
    spec["stops"] = [stop | chosen for stop, chosen in zip(spec["stops"], AS_CHOSEN, strict=True)]
    (request := folder.with_name("spec.json")).write_text(json.dumps(spec))
    example("generate", "--spec", request, "--out", folder)
    for name, (position, yaw) in VIEWS.items():
        lens = "--yaw", yaw, "--pitch", -10, "--width", 448, "--height", 336
        example("render", folder, "--at", *position, *lens, "--out", folder.with_name(f"{name}.png"))
    return {name: read_colour(folder.with_name(f"{name}.png")) for name in VIEWS}


def colour_difference(view, golden):
    blurred = (cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 8) for picture in (view, golden))
    return np.abs(np.subtract(*blurred)).mean()


@pytest.fixture(scope="module")
def differences():
    """How unlike two views are: to DINOv2's patches, and in levels of their blurred colours."""
    models = open_models(ModelChoice(), Silent(), generative=False)
    models.fetch(["sky", "people"])

    return lambda view, golden: np.array(
        [models.perceiver.distances(view, golden)[0], colour_difference(view, golden)]
    )


@pytest.mark.real_models
@pytest.mark.parametrize("name", VIEWS)
def test_the_example_looks_as_it_did(views, differences, name):
    """To change a view on purpose, run this with UPDATE_GOLDEN=1, and look at it before you commit it."""
    if os.environ.get("UPDATE_GOLDEN"):
        write_image(GOLDEN / f"{name}.png", views[name])
    golden = read_colour(GOLDEN / f"{name}.png")
    assert (differences(views[name], golden) < MOST_DIFFERENCES).all()


@pytest.mark.real_models
@pytest.mark.parametrize("name", VIEWS)
def test_an_ugly_view_is_told_from_a_golden_one(differences, name):
    golden = read_colour(GOLDEN / f"{name}.png")
    holed, smeared = golden.copy(), golden.copy()
    holed[230:, 100:300] = golden[0].mean(axis=0)
    smeared[168:] = cv2.blur(golden[168:], (25, 3))
    ugly = {
        "holed": holed,
        "smeared": smeared,
        "noisy": (golden + np.random.default_rng(0).normal(0, 20, golden.shape))
        .clip(0, 255)
        .astype(np.uint8),
        "tinted": (golden * (1, 0.85, 0.7)).astype(np.uint8),
    }
    # The network is asked only about those that their colours do not give away.
    ugly = {
        fault: view for fault, view in ugly.items() if colour_difference(view, golden) < MOST_DIFFERENCES[1]
    }
    assert not [fault for fault, view in ugly.items() if (differences(view, golden) < MOST_DIFFERENCES).all()]
