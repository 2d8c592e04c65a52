"""`refine` through the command line, with the default restorer."""

import json
import shutil
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from export_readers import GlbFile, export, top_at
from fakes import FakeModels
from plyfile import PlyData
from sphericaldreamer.core.refine import loop
from sphericaldreamer.core.refine.options import OPTIONS
from sphericaldreamer.core.spec import ModelChoice, Stop
from sphericaldreamer.core.storage.folders import claimed
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.worker import building
from sphericaldreamer.core.worker.cli import main
from sphericaldreamer.core.worker.commands import refine

QUICKLY = ("--trajectory", "left", "--restorer", "classical")


@pytest.fixture(scope="module", autouse=True)
def one_round():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "OPTIONS", replace(loop.OPTIONS, max_rounds=1, few_enlarged=-1))
        patch.setattr(building, "open_models", lambda *_: FakeModels())
        yield


def run(*words):
    return main(list(map(str, words)))


def files(folder, *parts):
    paths = (path for part in parts for path in (folder / part).rglob("*"))
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture(scope="module")
def refined_world(small_world, tmp_path_factory, one_round):
    folder = shutil.copytree(small_world.folder, tmp_path_factory.mktemp("refined") / "world")
    assert run("refine", folder, *QUICKLY) == 0
    return open_world(folder)


@pytest.fixture
def refined(refined_world, tmp_path):
    return open_world(shutil.copytree(refined_world.folder, tmp_path / "world"))


def test_the_layer_is_switched_and_discarded_and_the_world_stays(refined, small_world, capsys):
    def shown():
        return len(open_world(refined.folder).points("spheres/000"))

    coarse = len(small_world.points("spheres/000"))
    assert refined.refined_parts() == refined.finished_parts() and shown() > coarse
    assert run("refine", refined.folder, "--off") == 0 and shown() == coarse
    assert run("refine", refined.folder, "--on") == 0 and shown() > coarse
    assert run("refine", refined.folder, "--discard") == 0 and shown() == coarse
    assert not refined.file("refined").exists()
    assert files(refined.folder, "spheres", "joins") == files(small_world.folder, "spheres", "joins")
    assert run("refine", refined.folder, "--on") == 2 and "no refinement" in capsys.readouterr().err


def test_an_interrupted_or_damaged_refinement_resumes_to_the_same(
    world_copy, refined_world, monkeypatch, capsys
):
    done, original = [], loop.refine_stretch

    def counted(stretch, *others):
        done.append(stretch.stop)
        if done == [0, 1]:
            raise KeyboardInterrupt
        return original(stretch, *others)

    monkeypatch.setattr(loop, "refine_stretch", counted)
    assert run("refine", world_copy.folder, *QUICKLY) == 130
    assert open_world(world_copy.folder).refined_parts() == ["spheres/000", "joins/000"]
    assert run("refine", world_copy.folder, *QUICKLY) == 0 and done == [0, 1, 1]
    points = world_copy.file("refined/spheres/001/points.npz")
    points.write_bytes(points.read_bytes()[:999])
    assert run("export", world_copy.folder, "--as", "points", "--out", world_copy.folder / "a.ply") == 2
    assert "Refine the world again" in capsys.readouterr().err
    assert run("refine", world_copy.folder, *QUICKLY) == 0 and done == [0, 1, 1, 1]
    assert files(world_copy.folder, "refined") == files(refined_world.folder, "refined")


@pytest.mark.parametrize("changed", ["nothing", "VERSION", "OPTIONS"])
def test_another_version_or_option_makes_a_refinement_stale(refined, monkeypatch, changed):
    others = {"VERSION": loop.VERSION + 1, "OPTIONS": replace(loop.OPTIONS, tear=0.2)}
    if changed in others:
        monkeypatch.setattr(loop, changed, others[changed])
    monkeypatch.setattr(loop, "refine_stretch", Mock(side_effect=KeyboardInterrupt))
    assert run("refine", refined.folder, *QUICKLY) == (130 if changed in others else 0)


def test_the_safe_region_takes_in_the_new_land_while_the_layer_is_on(world_copy, tmp_path):
    def is_safe(*options):
        assert run("refine", world_copy.folder, *options) == 0
        return open_world(world_copy.folder).safe_region.holds(np.array([(4, 5.5, 1.7)]))[0]

    (camera := tmp_path / "camera.json").write_text('[{"position": [4, 5.5, 1.7], "pitch": -20}]')
    assert is_safe("--trajectory", "none", "--camera", camera) and not is_safe("--off")


def test_with_nothing_to_mend_it_says_so_and_starts_no_renderer(world_copy, monkeypatch, capsys):
    monkeypatch.setattr(loop, "OPTIONS", OPTIONS)
    monkeypatch.setattr(refine.PointRenderer, "render", None)
    assert run("refine", world_copy.folder, "--trajectory", "panoramic") == 0
    assert "Nothing is left to mend" in capsys.readouterr().err and not world_copy.file("refined").exists()


def test_a_redo_drops_only_the_refinement_that_saw_it(thumbnail_copy, meadow_files):
    refined = thumbnail_copy
    assert run("refine", refined.folder, *QUICKLY) == 0
    assert run("extend", refined.folder, "--panorama", meadow_files[2]) == 0
    assert run("refine", refined.folder, "--trajectory", "panoramic", "--restorer", "classical") == 0
    before = open_world(refined.folder).revisions()
    assert run("redo", refined.folder, "--sphere", 2, "--heading", 77) == 0
    world = open_world(refined.folder)
    assert world.refined_parts() == ["spheres/000", "joins/000"]
    assert (
        world.shown("spheres/001") == "spheres/001" and world.revisions()["joins/000"] == before["joins/000"]
    )
    assert run("revert", refined.folder, "--sphere", 2) == 0
    assert open_world(refined.folder).revisions() == before


def test_every_export_holds_the_patches_for_a_users_camera(holed, tmp_path):
    camera = tmp_path / "camera.json"
    camera.write_text(json.dumps([{"position": [2.5, 3, 1.7], "pitch": -20}]), encoding="utf-16")
    assert run("refine", holed.folder, "--trajectory", "none", "--camera", camera) == 0

    def has_ground_there():
        mesh = GlbFile(export(holed, tmp_path / "world.glb", "--budget", 40_000, "--no-collider"))
        land = np.concatenate(list(map(mesh.land_corners, mesh.with_role("part"))))
        return abs(top_at(land, 0.75, 4.5, 0.5)) < 0.15

    def behind_the_post(kind):
        vertices = PlyData.read(export(holed, tmp_path / "out.ply", "--as", kind, "--up", "z"))["vertex"]
        return int((np.hypot(vertices["x"] - 0.75, vertices["y"] - 4.5) < 0.2).sum())

    assert behind_the_post("points") > 50 and behind_the_post("splats") > 10 and has_ground_there()
    assert run("refine", holed.folder, "--off") == 0
    assert behind_the_post("points") == behind_the_post("splats") == 0 and not has_ground_there()


def test_a_presets_inpainter_paints_the_large_holes(holed, tmp_path, monkeypatch):
    class Magenta:
        def fill_joins(self, jobs):
            for job in jobs:
                picture, hole = job.read()
                job.write(np.where(hole[..., None], np.uint8([255, 0, 255]), picture))

    models = FakeModels()
    models.inpainter = Magenta()
    monkeypatch.setattr(refine, "open_models", lambda *_: models)
    (camera := tmp_path / "camera.json").write_text('[{"position": [1.8, 4.2, 1.7], "pitch": -30}]')
    assert run("refine", holed.folder, "--trajectory", "none", "--camera", camera) == 0
    points = open_world(holed.folder).points("spheres/000")
    x, y, z = points.positions[(points.colours == (255, 0, 255)).all(axis=1)].T
    assert ((y > 3) & (np.abs(x - y / 6) < 0.2) & (np.abs(z) < 0.05)).sum() > 500, "behind the post"


@pytest.mark.parametrize(
    ("options", "camera", "cause"),
    [
        (["--reach", "nan"], None, "reach"),
        (["--trajectory", "none"], None, "no camera"),
        (["--restorer", "missing"], None, "not a restorer"),
        (["--restorer", "trained/restorer.safetensors"], None, "Leave --restorer out"),
        ([], "[]", "no poses"),
        ([], '[{"position": [900, 0, 2]}]', "never comes within"),
        ([], '[{"position": [1, 2]}]', "as a camera"),
        ([], '[{"position": [1, 2, NaN]}]', "out of range"),
        ([], '[{"position": [1, 2, "3"]}]', "not a number"),
        ([], '{"position": "here"}', "as a camera"),
    ],
)
def test_a_bad_request_is_refused_and_changes_nothing(
    refined_world, tmp_path, capsys, options, camera, cause
):
    before = refined_world.file("world.json").read_bytes()
    if camera:
        (tmp_path / "camera.json").write_text(camera)
        options = ["--camera", tmp_path / "camera.json"]
    assert run("refine", refined_world.folder, *options) == 2
    assert cause in capsys.readouterr().err and refined_world.file("world.json").read_bytes() == before


def test_a_second_job_is_refused(refined_world, capsys):
    with claimed(refined_world.folder):
        assert run("refine", refined_world.folder, "--discard") == 2
    assert "Another job" in capsys.readouterr().err and refined_world.file("refined").is_dir()


@pytest.mark.parametrize("target", ["outside", "world/spheres"])
def test_a_linked_layer_is_neither_written_nor_deleted(world_copy, tmp_path, capsys, target):
    folder = world_copy.folder.rename(tmp_path / "world")
    (tmp_path / "outside").mkdir()
    (tmp_path / target / "precious").touch()
    (folder / "refined").symlink_to(tmp_path / target)
    assert run("refine", folder, "--discard") == 2
    assert (tmp_path / target / "precious").exists()


def test_a_world_from_a_prompt_is_refined_without_its_preset(holed, tmp_path):
    holed.spec = replace(holed.spec, stops=(Stop(prompt="a meadow"),), models=ModelChoice("best"))
    holed.save()
    assert run("refine", holed.folder, "--trajectory", "panoramic", "--model-cache", tmp_path / "cache") == 0
    assert open_world(holed.folder).refined_parts() and not list(tmp_path.glob("cache/models*"))
