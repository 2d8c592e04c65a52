"""A command that is refused leaves every byte of the folder as it was."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import flats
import numpy as np
import pytest
from fakes import meadow
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sketches import done, files, refused, run
from sphericaldreamer.core.storage.images import write_image
from thumbnails import WIDTH, thumbnails

WORLD = "WORLD"  # Stands for the folder in a command, as the name of a fixture's file does for its path.
CAPTURED = ("--layout", "captured")


@pytest.fixture(scope="module", autouse=True)
def small():
    with thumbnails(coarse=True):
        yield


@pytest.fixture(scope="module")
def home(photos, tmp_path_factory):
    """A world with a history and an edit, and files to give it."""
    folder = tmp_path_factory.mktemp("home")
    done("generate", "--panorama", *photos[:2], "--quality", "draft", "--heading", 0, "--out", folder / WORLD)
    write_image(folder / WORLD / "joins/000/water.png", np.zeros((32, 64), bool))
    done("redo", folder / WORLD, "--sphere", 1)
    (folder / WORLD / ".lock").unlink(missing_ok=True)  # As in a folder that was sent.
    shutil.copy(photos[2], folder / "other.png")
    write_image(folder / "square.png", meadow(WIDTH)[0][:, : WIDTH // 3])
    (folder / "cut.png").write_bytes(photos[2].read_bytes()[:900])
    (folder / "spec.json").write_text(json.dumps({"stops": [{"prompt": "a moor"}], "layout": "captured"}))
    return folder


def _saving(name, pixels):
    return lambda world: write_image(world / name, pixels)


MISHAPS = {
    "none": lambda world: None,
    "a square edit": _saving("spheres/001/panorama.png", np.zeros((64, 64, 3), np.uint8)),
    "a clear edit": _saving("joins/000/background.png", np.zeros((32, 64, 4), np.uint8)),
    "a square depth": _saving("spheres/001/depth.exr", np.ones((64, 64), np.float32)),
    "all sky": _saving("spheres/001/sky.png", np.ones((32, 64), bool)),
    "a square source": lambda world: write_image(max(world.glob("sources/*/*1.png")), np.eye(64) > 0),
    "broken objects": lambda world: (world / "objects.json").write_text('{"objects": [{'),
    "broken clicks": lambda world: (world / "clicks.json").write_text('{"Clicks": []}'),
}


def _words(*choices):
    return st.tuples(*(c if isinstance(c, st.SearchStrategy) else st.just(c) for c in choices))


def _flat(words):
    return [each for word in words for each in (_flat(word) if isinstance(word, tuple) else [word])]


numbers = st.integers(-1, 2)
sources = st.sampled_from(
    [
        ("--panorama", "other.png", *CAPTURED),
        ("--prompt", "a moor", *CAPTURED),
        ("--panorama", "other.png", "square.png"),
        ("--panorama", "cut.png"),
        ("--panorama", "absent.png"),
        ("--image", "square.png"),
        ("--panorama", "other.png", "--nadir-patch", 80),
    ]
)
options = st.sampled_from([(), ("--remove-people",), ("--until", "panoramas"), ("--keep-rig",)])
settings_of_a_world = st.sampled_from(
    [
        CAPTURED,
        (*CAPTURED, "--quality", "standard", "--seed", 4),
        ("--sky", 2),
        ("--spacing", 41),
        ("--via", 0, 0, 0, "--via", 5, 0, 9),
        ("--spec", "spec.json"),
        ("--panorama", "other.png"),
        ("--projection", "stereo"),
    ]
)
commands = st.one_of(
    _words("generate", "--out", WORLD, settings_of_a_world, options),
    _words("insert", WORLD, "--at", numbers, sources, options),
    _words("extend", WORLD, sources),
    _words("replace", WORLD, "--sphere", numbers, "--panorama", "cut.png"),
    _words("link", WORLD, "--join", numbers, CAPTURED),
    _words("move", WORLD, "--sphere", numbers, "--by", 0, 30, 0),
    _words(st.sampled_from(["redo", "revert"]), WORLD, "--join", st.sampled_from([-1, 1])),
    _words("remove", WORLD, "--sphere", 0, "--sphere", st.sampled_from([1, 2])),
    _words("refine", WORLD, st.sampled_from([("--on",), ("--reach", 50), ("--camera", "cut.png")])),
    _words("objects", WORLD, st.sampled_from([("--take-back",), ("--pixel", 0, 5, 5), ("--delete", "a")])),
)
# These go through, but for a mishap.
sound_commands = st.sampled_from(
    [
        ("generate", "--out", WORLD, "--seed", 2),
        ("insert", WORLD, "--at", 0, "--panorama", "other.png"),
        ("reorder", WORLD, "--sphere", 0, "--to", 1),
        ("undo", WORLD),
    ]
)
cases = _words("none", commands) | _words(st.sampled_from(list(MISHAPS)[1:]), sound_commands)


def state(folder):
    return files(folder), sorted(path.relative_to(folder) for path in folder.rglob("*"))


@settings(max_examples=80)
@given(cases)
@example(("none", ("generate", "--out", WORLD, *CAPTURED)))
@example(("none", ("insert", WORLD, "--at", 1, "--panorama", "other.png", *CAPTURED, "--remove-people")))
def test_a_refused_command_changes_no_byte(home, case):
    mishap, command = case
    with TemporaryDirectory() as scratch:
        world = shutil.copytree(home / WORLD, Path(scratch, "world"))
        MISHAPS[mishap](world)
        before, named = state(Path(scratch)), {path.name: path for path in home.iterdir()} | {WORLD: world}
        assert run(*(named.get(word, word) for word in _flat(command))) == 2
        assert state(Path(scratch)) == before


@pytest.mark.parametrize("exists", [False, True])
def test_a_refused_first_request_leaves_nothing(photos, tmp_path, capsys, exists):
    world = tmp_path if exists else tmp_path / "world"
    refused(capsys, "cannot be placed", "generate", "--panorama", *photos[:2], *CAPTURED, "--out", world)
    assert not list(tmp_path.iterdir())


def test_a_walk_that_is_insisted_on_is_matched_once(tmp_path, capsys):
    shots = [tmp_path / f"{index}.png" for index in range(3)]
    for path, *pose in zip(shots, *flats.cameras(((-2.0, 0.2), (-1.2, 0.1), (-0.6, -0.1))), strict=True):
        write_image(path, flats.photograph(*pose, carpet=0.15)[0])
    options = ("--keep-rig", "--until", "panoramas", "--events")

    def placing_steps(world, *layout):
        done("generate", "--panorama", *shots[:2], "--quality", "draft", *options, "--out", world)
        capsys.readouterr()
        done("insert", world, "--at", 2, "--panorama", shots[2], *layout, *options)
        assert all(json.loads((world / "world.json").read_bytes())["poses"])
        return capsys.readouterr().out.lower().count("placing")

    assert 0 < placing_steps(tmp_path / "insisted", *CAPTURED) <= placing_steps(tmp_path / "free")
