"""Strokes in a yard whose true shape is known: a ball, a red mound, and a second ball before a wall."""

import json
import shutil
from dataclasses import replace

import export_scene as scene
import numpy as np
import photographed
import pytest
from export_readers import GlbFile, export
from fakes import FakeModels
from sketches import done, files, refused
from sphericaldreamer.core.geometry.projection import camera_rays, lengths
from sphericaldreamer.core.geometry.resampling import resample
from sphericaldreamer.core.repaint import replaying
from sphericaldreamer.core.repaint.lasso import seen_by
from sphericaldreamer.core.repaint.options import OPTIONS
from sphericaldreamer.core.route.safe_region import SafeRegion
from sphericaldreamer.core.storage.changes.versions import last_change
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.objects.bare import ON_POINTS, marks_of
from sphericaldreamer.core.storage.objects.changes import store_changes
from sphericaldreamer.core.storage.objects.placements import Placement
from sphericaldreamer.core.storage.sheets import read_sheets
from sphericaldreamer.core.types import Camera, Layer, View
from sphericaldreamer.core.viewing.projecting import Projector
from sphericaldreamer.core.worker import repainting
from sphericaldreamer.core.worker.commands import repaint

PART, WALL = "spheres/000", 7.0
BALL, OTHER, MOUND = np.array([(0, 4, 0), (-1.9, 4.2, 0), (3.5, 0, 0)], float)
GREEN, RED, PINK = (70, 130, 70), (220, 40, 40), (250, 0, 250)


def yard():
    steps = np.linspace(2.5, 6, 100, dtype=np.float32)
    x, y, z = np.moveaxis(scene.EYE + scene.RAYS[::2, ::2, None] * steps[:, None], -1, 0)
    mound = np.maximum(0.6 - np.hypot(x - MOUND[0], y) ** 2, 0)
    first = ((z < mound) | (np.hypot(x, y) > WALL)).argmax(axis=2)
    on_mound = np.take_along_axis(mound, first[..., None], axis=2)[..., 0] > 0
    rays = scene.RAYS[::2, ::2]
    depth = np.minimum(scene.TO_FLOOR[::2, ::2], WALL / np.maximum(lengths(rays[..., :2]), 1e-3))
    positions = (scene.EYE + rays * np.where(on_mound, steps[first], depth)[..., None]).astype(np.float32)
    colour = np.where(on_mound[..., None], np.uint8(RED), scene.paint(positions, GREEN))
    return scene.Sheet("surface", Layer.GROUND, positions, colour, positions[..., 2] < 3)


def stored(folder, land, objects):
    with pytest.MonkeyPatch.context() as patch:
        line = np.array([scene.EYE] * 2, np.float32)
        patch.setattr(scene, "points_of", lambda sheet: resample(sheet, line, 512))
        return scene.stored_world(folder, [land], objects, headings=[0.0])


@pytest.fixture(scope="module")
def stored_yard(tmp_path_factory):
    balls = [(scene.body(foot, f"object-{k:03d}", 0.4), tuple(foot)) for k, foot in enumerate([BALL, OTHER])]
    return stored(tmp_path_factory.mktemp("yard"), yard(), balls)


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    monkeypatch.setattr(repainting, "safe_region_of", lambda _: SafeRegion())
    for name, value in {"side": 96, "cells": 48, "shifts": 150, "finest": 4}.items():
        monkeypatch.setitem(vars(OPTIONS), name, value)


@pytest.fixture
def folder(stored_yard, tmp_path):
    return shutil.copytree(stored_yard.folder, tmp_path / "yard")


def looking(eye, target, side=96, fov=60):
    x, y, z = np.subtract(target, eye)
    return Camera(
        tuple(eye), side, side, np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y))), fov
    )


def circle(target, radius, eye=scene.EYE):
    camera, pixels = looking(eye, target), 512 * radius / lengths(np.subtract(target, eye))
    return "--at", *eye, f"--yaw={camera.yaw}", f"--pitch={camera.pitch}", "--circle", 511.5, 383.5, pixels


ROUND_BALL, ROUND_MOUND = circle(np.add(BALL, (0, 0, 0.35)), 0.7), circle(np.add(MOUND, (-0.2, 0, 0.2)), 1.1)


def cloud_of(folder):
    return open_world(folder).points(PART)


def near(positions, place, reach):
    return lengths(positions[..., :2] - place[:2]) < reach


def is_red(colours):
    return colours[..., 0] > colours[..., 1].astype(int) + 100


def is_open(cloud, camera):
    """Tell whether a camera sees through the land anywhere below the horizon."""
    return ((seen_by(camera, cloud)[0] < 0) & (camera_rays(camera)[..., 2] < -0.1))[2:-2, 2:-2].any()


@pytest.mark.parametrize("lasso, place", [(ROUND_BALL, BALL), (ROUND_MOUND, MOUND)], ids=["object", "land"])
def test_an_erased_thing_is_gone_from_every_side_with_no_hole(folder, lasso, place):
    before, generated = cloud_of(folder), files(folder, "spheres")
    done("repaint", folder, *lasso)
    after, sheets = cloud_of(folder), read_sheets(world := open_world(folder), world.shown(PART))
    assert before.positions[near(before.positions, place, 1), 2].max() > 0.5
    for positions, colours in [
        (after.positions, after.colours),
        *((s.positions[s.mask], s.colour[s.mask]) for s in sheets),
    ]:
        own = near(positions, place, 1)
        assert (np.abs(positions[own, 2]) < 0.12).all() and not is_red(colours[own]).any()
    for step in ((0, 0, 3), (1.5, 1.5, 1.7), (-2, 0.5, 1.7), (0.5, -2, 1.7)):
        assert not is_open(after, looking(place + step, place + 1e-3))
    behind = [cloud.select(cloud.positions[:, :2] @ place[:2] < 0) for cloud in (before, after)]
    assert all(map(np.array_equal, *(vars(cloud).values() for cloud in behind)))
    assert files(folder, "spheres") == generated


def test_land_that_was_never_seen_behind_an_erased_thing_is_patched(tmp_path):
    ball, floor = scene.body(BALL, radius=0.4), yard()
    to_ball = np.add(BALL, (0, 0, 0.4)) - scene.EYE
    is_hidden = lengths(np.cross(scene.RAYS[::2, ::2], to_ball)) < 0.4
    floor = replace(floor, mask=floor.mask & ~(is_hidden & (floor.positions[..., 1] > 0)))
    folder = stored(tmp_path, floor, [(ball, tuple(BALL))]).folder
    behind = np.array([0, 5.3, 0])
    above = looking(np.add(behind, (0.1, 0, 2)), behind)
    assert is_open(cloud_of(folder), above)
    done("repaint", folder, *ROUND_BALL)
    cloud = cloud_of(folder)
    assert not is_open(cloud, above) and cloud.colours[near(cloud.positions, behind, 1.5), 1].min() > 40


def test_the_other_objects_can_still_be_moved_and_the_export_has_the_stroke(folder, tmp_path):
    done("repaint", folder, *ROUND_BALL)
    done("repaint", folder, *circle(np.add(OTHER, (0.3, -0.9, 0)), 0.2), "--to", "compose")
    (other,) = (world := open_world(folder)).objects()
    stored = world.stored_points(PART)
    assert near(stored.positions[slice(*other.points)], OTHER, 0.5).all()
    assert other.points[1] - other.points[0] == (stored.layers == Layer.FOREGROUND).sum()
    ((healed, _),) = marks_of(
        world, world.shown(PART), [replace(other, placements=())], ON_POINTS, len(stored)
    )
    assert near(stored.positions[healed], OTHER, 0.3).any() and (stored.positions[healed, 0] < -0.5).all()
    store_changes(world, [other.placed([Placement((0, -3, -1.7))])])
    moved = cloud_of(folder)
    assert (moved.positions[moved.layers == Layer.FOREGROUND, 1] < 0).all()
    path = export(world, tmp_path / "yard.glb", "--budget", 3000, "--no-sky", "--no-camera", "--no-collider")
    names = json.dumps(GlbFile(path).json["nodes"])
    assert other.name in names and "object_0_000" not in names


def test_flattened_ground_is_level_and_keeps_its_picture(folder):
    done("repaint", folder, *circle(MOUND, 1.8, np.add(MOUND, (-0.5, 0, 5))), "--to", "flatten")
    cloud = cloud_of(folder)
    own = near(cloud.positions, MOUND, 0.8)
    assert np.ptp(cloud.positions[own, 2]) < 0.06 and is_red(cloud.colours[own]).mean() > 0.5
    assert not is_open(cloud, looking(np.add(MOUND, (0, 2, 2)), MOUND))


def test_each_try_differs_and_undo_returns_through_them_to_the_world_as_it_was(folder):
    def shown():
        return (world := open_world(folder)).revisions(), world.points(PART).colours.tobytes()

    states = [shown()]
    for words in ((*ROUND_MOUND, "--to", "compose"), ["--again"], ROUND_BALL, ["--drop", 0]):
        done("repaint", folder, *words)
        assert shown()[1] not in [colours for _, colours in states]
        states.append(shown())
    assert (
        is_red(cloud_of(folder).colours).any() and last_change(open_world(folder)) == "dropping of stroke 0"
    )
    for state in states[-2::-1]:
        done("undo", folder)
        assert shown() == state
    assert not (folder / "repainted").exists()


def test_a_stroke_follows_its_stop_and_rests_while_it_cannot_apply(folder):
    done("repaint", folder, *ROUND_BALL)
    world = open_world(folder)
    (stop,) = world.spec.stops

    def replayed(stop, **fields):
        changed = replace(world, spec=world.spec.with_stops((stop,)), fixed_graph=None, **fields)
        replaying.apply_strokes(changed)
        return changed

    moved = replayed(replace(stop, offset=(0, 3, 0)), parts={PART: "made again"})
    assert moved.stations[0, 1] == 3 and len(moved.objects()) == 1 and not moved.resting
    for lost in (replayed(replace(stop, prompt="elsewhere")), replayed(stop, headings=[180.0])):
        assert len(lost.objects()) == 2 and lost.resting[0].startswith("Stroke 0 is kept")
    assert replayed(stop).revisions() == world.revisions()


class Pink(FakeModels):
    """It has a diffusion model, which paints a hole in one colour."""

    def __init__(self):
        self.inpainter, self.asked = self, []

    def identity(self, role):
        return "fake + light settings 0"

    def fill_joins(self, jobs):
        for job in jobs:
            picture, hole = job.read()
            self.asked.append((job.prompt, job.seed))
            job.write(np.where(hole[..., None], np.uint8(PINK), picture))


def test_a_model_paints_once_and_only_in_the_lasso(folder, monkeypatch):
    monkeypatch.setattr(repaint, "open_models", lambda *_: models)
    models, spot = Pink(), np.array([-2.0, -2, 0])
    done("repaint", folder, *circle(spot, 0.5), "--prompt", "roses, 100% {red}", "--seed", 7)
    world = open_world(folder)
    world.parts[PART] = "made again"
    replaying.apply_strokes(world)
    assert models.asked == [("roses, 100% {red}", 7)] and not world.resting
    cloud = world.points(PART)
    is_pink = (np.abs(cloud.colours - np.array(PINK)) < 40).all(axis=1)
    assert (
        is_pink[near(cloud.positions, spot, 0.4)].all()
        and not is_pink[~near(cloud.positions, spot, 1.5)].any()
    )


def test_a_stroke_that_cannot_be_made_is_refused_and_changes_nothing(folder, capsys, monkeypatch):
    monkeypatch.setattr(repaint, "open_models", lambda *_: FakeModels())
    before, view = files(folder), ("--at", *scene.EYE)
    for cause, words in {
        "nothing in the lasso but sky": circle((1, 0, 9), 0.5),
        "too little ground": (*circle((0, -WALL, 2), 0.5), "--to", "flatten"),
        "needs a diffusion model": (*ROUND_BALL, "--prompt", "a fountain"),
        "encloses nothing": (*view, "--lasso", 0, 0, 5, 5, 9, 9),
        "too wide": (*view, "--circle", 500, 400, 9000),
        "nowhere": (*view, "--circle", 500, "nan", 9),
        "no viewpoint": ("--circle", 500, 400, 9),
        "no stroke to try": ["--again"],
        "no stroke 0": ("--drop", 0),
    }.items():
        refused(capsys, cause, "repaint", folder, *words)
    assert files(folder) == before


def test_photographs_do_not_paint_an_erased_thing_back(site, tmp_path):
    folder, (table,) = shutil.copytree(site.folder, tmp_path / "site"), site.objects()
    points = site.stored_points(PART).positions[slice(*table.points)]
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    done("repaint", folder, *circle(middle, 1.1 * lengths(points - middle).max(), site.stations[0]))
    assert not open_world(folder).objects()
    place, boxes = photographed.PLACES[1], {k: box for k, box in photographed.BOXES.items() if k != "table"}
    colour, depth, shown = photographed.truth(place, boxes)
    view = View(np.zeros_like(colour), depth * (shown >= 0), shown >= 0)
    camera = Camera((*place, 1.6), photographed.WIDTH, photographed.WIDTH // 2)
    painted = Projector(open_world(folder)).projected(view, camera).colour
    is_blue = painted[..., 2] > painted[..., 0].astype(int) + 40
    stood = photographed.truth(place)[2] == photographed.TABLE
    assert stood.sum() > 100 and not is_blue[stood].any() and painted[~stood].any(axis=1).mean() > 0.5
