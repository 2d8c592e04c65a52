"""Worlds that 2720c42 wrote open whole, and go on.

They are thumbnails from the fake networks, with a sixteenth of the points and without the files that only
lead to others. Never remake one. In each, `view.png` is what that release rendered, and `exported.npz` holds
every tenth point that it exported.

`2-edited` had a stop removed and two exchanged, and has an edit, a moved object, a refinement and a `.blend`.
`2-captured` is a walk of two photographs that leads to another place. `2-people` had its people removed.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from plyfile import PlyData
from sketches import done, files, places_of
from sphericaldreamer.core.storage.images import read_pixels
from sphericaldreamer.core.storage.manifest import open_world
from thumbnails import files_showing, is_person, thumbnails

FORMATS = Path(__file__).parents[2] / "formats"
VIEWPOINTS = {"2-edited": 4, "2-captured": 0.4, "2-people": 0.5}  # Metres along the path.


@pytest.fixture
def stored(tmp_path):
    with thumbnails():
        yield lambda name: shutil.copytree(FORMATS / name, tmp_path / "world")


@pytest.mark.parametrize("name", VIEWPOINTS)
def test_it_renders_and_exports_as_it_did(stored, tmp_path, name):
    world, view = stored(name), tmp_path / "view.png"
    done(
        "render",
        world,
        "--at",
        VIEWPOINTS[name],
        0,
        1.7,
        "--equirect",
        "--width",
        96,
        "--samples",
        1,
        "--out",
        view,
    )
    assert np.abs(read_pixels(view).astype(int) - read_pixels(world / "view.png")).mean() < 0.5
    done("export", world, "--as", "points", "--out", tmp_path / "points.ply")
    points, expected = PlyData.read(tmp_path / "points.ply")["vertex"].data, np.load(world / "exported.npz")
    assert len(points) == expected["count"]
    for key, names in (("positions", "xyz"), ("colours", ("red", "green", "blue"))):
        assert np.allclose(np.column_stack([points[name][::10] for name in names]), expected[key], atol=1e-4)
    done("export", world, "--out", tmp_path / "mesh.glb")
    assert files(world) == files(FORMATS / name)


def test_its_changes_are_taken_back_with_its_edit_and_its_moved_object(stored, capsys):
    world = stored("2-edited")
    mine = (world / "spheres/000/panorama.png").read_bytes()
    done("undo", world, "--until", "panoramas")
    done("undo", world)
    assert places_of(mine, world) == ["spheres/001/panorama.png"] and not files(world, "edits")
    assert (world / "spheres/002/points.npz").is_file()
    capsys.readouterr()
    done("objects", world)
    (moved,) = (line for line in capsys.readouterr().out.splitlines() if "changed" in line)
    assert "spheres/000: at 0.00 2.00 0.00" in moved


def test_generating_again_keeps_its_refinement(stored):
    world = stored("2-edited")
    done("generate", "--out", world)
    assert "depth" not in open_world(world).timings["stages"]  # Real networks would now answer otherwise.
    assert len(open_world(world).refined_parts()) == 3
    assert not [*world.rglob("points.ply"), *world.rglob("blended_depth.exr"), *world.glob("joins/*/back*")]


def test_its_copies_are_known_for_its_own(stored):
    world = stored("2-edited")
    done("undo", world, "--forget")
    assert not list(world.parent.rglob("meadow 2.png")) and len(files(world, "sources")) == 2
    assert files(world, "refined") == files(FORMATS / "2-edited", "refined")
    done("remove", world, "--sphere", 1, "--until", "panoramas")
    done("undo", world, "--forget")
    assert not list(world.parent.rglob("meadow 0.jpg"))


def test_the_people_that_it_removed_leave_its_copy_at_the_next_change(stored, tmp_path):
    world = stored("2-people")
    assert files_showing(is_person, world / "sources", tmp_path / "unpacked")
    done("generate", "--out", world)
    assert not files_showing(is_person, world, tmp_path / "unpacked")
