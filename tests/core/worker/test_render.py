import numpy as np
import pytest
from sphericaldreamer.core.storage.images import read_colour, write_image
from sphericaldreamer.core.worker.cli import main


def render(world, out, *options):
    return main(["render", str(world.folder), "--out", str(out), *map(str, options)])


@pytest.mark.parametrize("name", ["sky.png", "spheres/001/panorama.png", "joins/../spheres/000/backdrop.png"])
def test_a_view_never_replaces_a_file_of_the_world(small_world, name, capsys):
    before = small_world.file(name).read_bytes()
    assert render(small_world, small_world.folder / name, "--at", 0, 0, 1.7) == 2
    assert "own files" in capsys.readouterr().err and small_world.file(name).read_bytes() == before


def test_a_view_has_the_sky_of_its_own_place(world_copy, tmp_path):
    painted = np.full((32, 64, 3), (200, 40, 90), np.uint8)
    write_image(world_copy.file("spheres/001/backdrop.png"), painted)
    upward = "--pitch", 80, "--fov", 20, "--width", 8, "--samples", 1
    assert render(world_copy, tmp_path / "view.png", "--at", *world_copy.stations[1], *upward) == 0
    assert np.abs(read_colour(tmp_path / "view.png") - painted[0, 0].astype(int)).max() <= 1
