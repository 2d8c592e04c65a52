"""Changes to objects outlast changes to the world."""

from dataclasses import replace

import numpy as np
import pytest
from coarse import coarsen
from fakes import POSTS, FakeModels
from sketches import done, files, refused
from sphericaldreamer.core import spec
from sphericaldreamer.core.geometry.projection import panorama_pixels
from sphericaldreamer.core.panorama import foreground
from sphericaldreamer.core.refine import loop
from sphericaldreamer.core.refine.restorers import Classical
from sphericaldreamer.core.refine.stretch import Plan
from sphericaldreamer.core.refine.trajectories import Pose
from sphericaldreamer.core.storage.images import read_pixels
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.objects.catalogue import objects_in
from sphericaldreamer.core.storage.objects.changes import store_changes
from sphericaldreamer.core.storage.objects.placements import Placement
from sphericaldreamer.core.types import Layer
from sphericaldreamer.core.worker import building
from sphericaldreamer.core.worker.commands import objects
from sphericaldreamer.core.worker.events import Silent


@pytest.fixture
def overlooked(monkeypatch):
    """The posts that the search for objects misses, by their index. A click finds any."""
    missed, find = set(), foreground.find_foreground

    def find_fewer(colour, *others):
        mask = find(colour, *others)
        for x, y in np.array(POSTS)[list(missed)]:
            column = panorama_pixels(np.array([x, y, 0]), mask.shape[1])[0]
            mask[:, (np.arange(-30, 30) * mask.shape[1] // 1024 + int(column)) % mask.shape[1]] = False
        return mask

    monkeypatch.setattr(foreground, "find_foreground", find_fewer)
    for module in (building, objects):
        monkeypatch.setattr(module, "open_models", lambda *_: FakeModels())
    coarsen(monkeypatch.setitem)
    monkeypatch.setitem(spec.PANORAMA_WIDTHS, "draft", 256)
    monkeypatch.setitem(spec.PANORAMA_WIDTHS, "standard", 512)
    return missed


def feet(folder):
    world = open_world(folder)
    things = (thing for part in world.finished_parts() for thing in objects_in(world, part))
    return {thing.name: [matrix[:3, 3] for matrix in thing.copies.values()] for thing in things}


def name_at(folder, x, y):
    (name,) = (name for name, own in feet(folder).items() if own and np.hypot(*own[0][:2] - (x, y)) < 0.8)
    return name


def test_clicks_and_moves_outlast_a_quality_that_finds_other_objects(
    overlooked, meadow_files, tmp_path, capsys
):
    overlooked.add(1)
    done(
        "generate",
        "--panorama",
        meadow_files[0],
        "--spheres",
        1,
        "--heading",
        0,
        "--quality",
        "draft",
        "--out",
        tmp_path,
    )
    as_generated = files(tmp_path, "spheres/000/sheets")
    height, width = read_pixels(tmp_path / "spheres/000/panorama.png").shape[:2]
    refused(capsys, "No thing", "objects", tmp_path, "--pixel", 0, width // 2, height * 3 // 4)
    refused(capsys, "already", "objects", tmp_path, "--ray", 0, 0, 1, *POSTS[0], 0)
    refused(capsys, "no click", "objects", tmp_path, "--take-back")
    assert len(feet(tmp_path)) == 2 and open_world(tmp_path).complete

    done("objects", tmp_path, "--pixel", 0, 0, height // 2, "--remove")
    assert sorted(map(len, feet(tmp_path).values())) == [0, 1, 1]
    done("objects", tmp_path, "--take-back")
    assert files(tmp_path, "spheres/000/sheets").keys() == as_generated.keys()
    assert not list(tmp_path.glob("[oc]*.json"))

    done("objects", tmp_path, "--ray", 0, -1, 1, POSTS[1][0], 1, 0)
    names = [name_at(tmp_path, *post) for post in POSTS]
    world = open_world(tmp_path)
    (moved,) = (thing for thing in objects_in(world, "spheres/000") if thing.name == names[0])
    store_changes(world, [moved.placed([Placement((2, 1, -1.7))])])
    done("objects", tmp_path, "--delete", names[2])
    overlooked.add(0)
    done("generate", "--quality", "standard", "--out", tmp_path)
    found = feet(tmp_path)
    assert len(found) == 3 and np.allclose(found[names[0]], [(2, 1, 0)]) and found[names[2]] == []
    assert name_at(tmp_path, *POSTS[1])
    done("objects", tmp_path, "--restore", names[2])
    assert name_at(tmp_path, *POSTS[2])


def test_a_click_remakes_its_own_sphere_and_an_object_goes_where_its_stop_does(
    overlooked, meadow_files, tmp_path
):
    overlooked.add(2)
    options = ("--heading", 15, "--spacing", 8, "--layout", "tunnel", "--quality", "draft")
    done("generate", "--panorama", *meadow_files[:2], *options, "--out", tmp_path)
    first, world = files(tmp_path, "spheres/001"), open_world(tmp_path)
    cloud = world.points("spheres/000")
    is_red = (cloud.colours[:, 0] > cloud.colours[:, 1] + 50.0) & (cloud.layers != Layer.FOREGROUND)
    post = np.median(cloud.positions[is_red & (cloud.positions[:, 2] > 0.5)], axis=0)
    count = len(feet(tmp_path))
    done("objects", tmp_path, "--ray", 1, 0, 1.7, *(post - (1, 0, 1.7)))
    assert len(feet(tmp_path)) == count + 1 and files(tmp_path, "spheres/001") == first

    moved = objects_in(world, "spheres/001")[0]
    store_changes(world, [moved.placed([Placement((0, 2, -1.7))])])
    done("insert", tmp_path, "--at", 0, "--panorama", meadow_files[2])
    world = open_world(tmp_path)
    left = np.radians(15 + 90)
    assert world.stop_ids[2] == 1 and len(feet(tmp_path)) > count + 1
    assert np.allclose(
        feet(tmp_path)[moved.name],
        [world.stations[2] + (2 * np.cos(left), 2 * np.sin(left), -1.7)],
        atol=0.01,
    )


def test_refinement_sees_the_changes_and_keeps_the_objects(world_copy, renderer, monkeypatch):
    monkeypatch.setattr(loop, "OPTIONS", replace(loop.OPTIONS, max_rounds=1, few_missing=-1))
    gone, seen, load = objects_in(world_copy, "spheres/000")[0], [], renderer.load

    def watch(clouds):
        seen.extend(clouds)
        load(clouds)

    def standing(cloud):
        return (np.linalg.norm(cloud.positions - (*gone.stand.foot[:2], 1.5), axis=1) < 0.6).any()

    monkeypatch.setattr(renderer, "load", watch)
    store_changes(world_copy, [gone.placed([])])
    loop.refine_world(
        world_copy,
        Plan((), 4, (Pose((0, 1, 1.7), 90, -20),)),
        loop.Means(lambda _: Classical(), renderer),
        Silent(),
    )
    assert seen and not any(map(standing, seen)) and "spheres/000" in world_copy.refined_parts()
    assert not standing(world_copy.points("spheres/000"))
    done("objects", world_copy.folder, "--restore", gone.name)
    assert standing(world_copy.points("spheres/000"))
