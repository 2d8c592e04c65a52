"""Packed arrays come back exactly, packed points within a fraction of their radius, and damage is named."""

import ast
import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.objects.bare import write_bare
from sphericaldreamer.core.storage.packed import open_packed, pack_points, read_npz, write_packed
from sphericaldreamer.core.storage.world import POINTS, World
from sphericaldreamer.core.types import PointCloud
from thumbnails import files_showing

PART = "spheres/000"


def scattered(count):
    random = np.random.default_rng(count)
    radii = 10 ** random.uniform(-3, 0, count)
    positions = random.normal(size=(count, 3)) * 300 * radii[:, None]
    colours, layers = random.integers(0, 200, (count, 3), np.uint8), random.integers(0, 3, count, np.uint8)
    return PointCloud(positions.astype(np.float32), colours, radii.astype(np.float32), layers)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path / "world", WorldSpec((Stop(prompt="moor"),)))


def test_arrays_come_back_exactly(tmp_path):
    steps = np.array([0, 127, -127, 128, -128, -129, 2**31 - 1, 2**31 - 1, -(2**31), 1], np.int32)
    arrays = {"far": steps.cumsum(dtype=np.int32), "none": steps[:0], "levels": scattered(50).colours}
    write_packed(tmp_path / "a.npz", arrays)
    with open_packed(tmp_path / "a.npz", "") as stored:
        np.testing.assert_equal({name: stored[name] for name in stored.names}, arrays)


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_points_keep_their_order_and_all_that_can_be_seen(world, count):
    pack_points(world.file(PART, POINTS), cloud := scattered(count))
    read, placed = world.coarse_points(PART), world.world_from_part(PART).carry(cloud)
    assert world.point_count(PART) == len(read) == count
    assert np.array_equal(read.colours, cloud.colours) and np.array_equal(read.layers, cloud.layers)
    assert np.array_equal(world.point_colours(PART), cloud.colours)
    assert np.allclose(read.radii, cloud.radii, 0.004, 0)
    assert (np.abs(read.positions - placed.positions) <= read.radii[:, None] / 32 + 1e-6).all()


def test_a_sample_covers_as_much(world):
    pack_points(world.file(PART, POINTS), scattered(1000))
    whole, sample = world.coarse_points(PART), world.coarse_points(PART, most=260)
    assert np.array_equal(sample.positions, whole.positions[::4])
    assert np.array_equal(sample.radii, 2 * whole.radii[::4])


def test_a_file_that_is_cut_off_or_garbled_is_named_or_still_true(world):
    pack_points(path := world.file(PART, POINTS), scattered(20))
    whole, true = path.read_bytes(), world.coarse_points(PART)
    garbled = (whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :] for at in range(len(whole)))
    for content in (b"", whole[:100], whole[:-1], *garbled):
        path.write_bytes(content)
        try:
            np.testing.assert_equal(vars(world.coarse_points(PART)), vars(true))
        except UserError as error:
            assert error.cause == f"{path} is missing or damaged."
    path.unlink()
    with pytest.raises(UserError, match="missing or damaged"):
        world.point_count(PART)


def test_the_search_for_a_colour_sees_into_packed_files(world, tmp_path):
    cloud = scattered(100)
    cloud.colours[50] = 255, 0, 255
    pack_points(world.file(PART, POINTS), cloud)
    marks = np.arange(100), np.column_stack([cloud.colours, cloud.layers])
    write_bare(world, PART, {("object-001", "points"): marks})
    found = files_showing(lambda r, g, b: (r == 255) & (g == 0) & (b == 255), world.folder, tmp_path / "x")
    assert found == {f"{PART}/{POINTS}", f"{PART}/sheets/bare.npz"}


def test_threads_read_arrays_while_finalisers_let_others_run(tmp_path):
    arrays = {str(k): np.full((1,) * k, k) for k in range(1, 8)}
    np.savez(path := tmp_path / "arrays.npz", **arrays)

    def read(depth):
        """Python's fault shows between threads whose stacks differ in depth."""
        return read(depth - 1) if depth else read_npz(path)

    usual = gc.get_threshold()
    gc.set_threshold(3, 10**6)
    gc.callbacks.append(lambda *_: sys._getframe(1).f_code is ast.parse.__code__ and time.sleep(0.002))
    try:
        with ThreadPoolExecutor(4) as threads:
            copies = list(threads.map(read, range(16)))
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*usual)
    assert all(np.array_equal(copy[name], arrays[name]) for copy in copies for name in arrays)
