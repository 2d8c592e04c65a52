"""Single files: written whole or not at all, and never over a world's own."""

from dataclasses import replace

import numpy as np
import pytest
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.sheets import read_sheets, write_sheets
from sphericaldreamer.core.storage.world import World, check_output
from sphericaldreamer.core.types import Layer, Sheet

RANDOM = np.random.default_rng(0)


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path / "world", WorldSpec((Stop(prompt="moor"),)))
    world.save()
    return world


@pytest.mark.parametrize("name", ["picture.png", "picture.jpg", "depth.exr"])
def test_a_picture_that_does_not_fit_on_the_disk_leaves_the_old_one(tmp_path, name):
    resource = pytest.importorskip("resource")
    pixels = RANDOM.integers(0, 256, (64, 128, 3)).astype(np.float32 if name.endswith("exr") else np.uint8)
    write_image(path := tmp_path / name, pixels)
    size, limits = path.stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    path.write_bytes(b"the old one")
    for room in (0, 100, size // 2, size - 100, size - 1):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(OSError, match=r"too large|not written whole"):
                write_image(path, pixels)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"the old one"


def test_sheets_come_back_as_they_were_written(world):
    def sheet(name, layer, fineness):
        colour, texture = (RANDOM.integers(0, 256, (3 * k, 5 * k, 3), np.uint8) for k in (1, fineness))
        mask = RANDOM.random((3, 5)) < 0.8
        positions = RANDOM.random((3, 5, 3), np.float32) * mask[..., None]
        return Sheet(name, layer, positions, colour, mask, texture if fineness > 1 else None)

    sheets = [
        sheet("surface", Layer.GROUND, 4),
        *(sheet(f"object-00{k}", Layer.FOREGROUND, k) for k in (1, 2)),
    ]
    for written in (sheets, [replace(sheets[0], texture=None), sheets[2]]):
        names = write_sheets(world, "spheres/000", written)
        assert sorted(names) == sorted(f"sheets/{path.name}" for path in world.folder.glob("*/*/sheets/*"))
        for read, made in zip(read_sheets(world, "spheres/000"), written, strict=True):
            placed = world.world_from_part("spheres/000").carry(made)
            np.testing.assert_equal(vars(replace(read, positions=placed.positions)), vars(placed))
            assert np.abs(read.positions - placed.positions).max() < 2**-16  # Of the metre that they span.


def test_no_output_lands_on_a_worlds_own_files(world, tmp_path):
    (tmp_path / "link.png").symlink_to(world.file("sky.png"))
    own = ("sky.png", "Sky.PNG", "x/../sky.png", "spheres/000/panorama.png", "edits/a.png", "../link.png")
    for name in own:
        with pytest.raises(UserError, match="own files"):
            check_output(world.folder / name)
    for name in ("view.png", "renders/sky.png", "../sky.png", "../spheres/view.png"):
        check_output(world.folder / name)
