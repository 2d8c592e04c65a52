"""generate, redo, revert, extend and render, through the command line with fake networks."""

import json
import shutil

import numpy as np
import pytest
from fakes import FakeModels, meadow
from sketches import done, files, refused, run
from sphericaldreamer.core.pipeline.edited_detail import read_panorama
from sphericaldreamer.core.storage.folders import claimed
from sphericaldreamer.core.storage.images import read_colour, read_pixels, write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.steps import Part
from sphericaldreamer.core.types import Layer
from sphericaldreamer.core.worker import building


@pytest.fixture(autouse=True)
def models(monkeypatch):
    fake = FakeModels()
    monkeypatch.setattr(building, "open_models", lambda *_: fake)
    return fake


def test_the_same_command_again_computes_nothing(world_copy, meadow_files, models, capsys):
    before = files(world_copy.folder, "spheres", "joins")
    assert run("generate", "--panorama", *meadow_files[:2], "--out", world_copy.folder, "--events") == 0
    assert files(world_copy.folder, "spheres", "joins") == before
    assert list(open_world(world_copy.folder).timings["stages"]) == ["heading", "assembly"]  # Only looked up.
    events = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [event["name"] for event in events if event["event"] == "part"] == [
        "spheres/000",
        "spheres/001",
        "joins/000",
    ]
    assert [event["fraction"] for event in events if event["event"] == "progress"][-1] == 1
    assert events[-1] == {"event": "done"}


def test_extend_redo_and_revert_touch_only_what_depends_on_them(thumbnail_copy, meadow_files, models):
    folder = thumbnail_copy.folder
    assert run("extend", folder, "--panorama", meadow_files[2]) == 0
    # The first stop leaves its sides to the second, which is now in the middle. No network runs for it.
    assert models.depth.views == 13 and open_world(folder).headings[0] == thumbnail_copy.headings[0]
    assert len(open_world(folder).finished_parts()) == 5

    start, before = files(folder, "spheres/000", "joins/000", "spheres/001"), open_world(folder).parts
    assert run("redo", folder, "--sphere", 2, "--seed", 5) == 0
    assert files(folder, "spheres/000", "joins/000", "spheres/001") == start
    after = open_world(folder).parts
    assert {name for name in after if after[name] != before[name]} == {"spheres/002", "joins/001"}

    views = models.depth.views
    assert run("revert", folder, "--sphere", 2) == 0
    assert open_world(folder).parts == before
    assert models.depth.views == views
    assert run("revert", folder, "--sphere", 2) == 2


def test_redoing_a_join_leaves_its_spheres(thumbnail_copy):
    spheres = files(thumbnail_copy.folder, "spheres")
    assert run("redo", thumbnail_copy.folder, "--join", 0) == 0
    assert files(thumbnail_copy.folder, "spheres") == spheres
    assert open_world(thumbnail_copy.folder).parts["joins/000"] != thumbnail_copy.parts["joins/000"]


def test_truncated_files_are_made_again(world_copy):
    whole = (path := world_copy.file("spheres/001/points.npz")).read_bytes()
    path.write_bytes(whole[:5000])
    done("generate", "--out", world_copy.folder)
    assert path.read_bytes() == whole


def test_an_edited_mask_is_used_and_kept(world_copy):
    def has_objects():
        return (open_world(world_copy.folder).points("spheres/001").layers == Layer.FOREGROUND).any()

    assert has_objects()
    write_image(mask := world_copy.file("spheres/001/foreground.png"), np.zeros((100, 200, 4), np.uint8))
    edit = mask.read_bytes()
    done("generate", "--out", world_copy.folder)
    assert not has_objects() and mask.read_bytes() == edit


def test_a_promoted_draft_keeps_its_edit_and_gains_detail_around_it(tmp_path, capsys):
    photo = meadow(2048)[0]
    photo[600:] += np.random.default_rng(0).integers(0, 24, (424, 2048, 1), np.uint8)
    write_image(tmp_path / "photo.png", photo)
    command = ("generate", "--out", tmp_path / "world", "--until", "panoramas")
    done(*command, "--panorama", tmp_path / "photo.png", "--quality", "draft", "--keep-rig")
    draft = read_colour(path := tmp_path / "world/spheres/000/panorama.png")
    draft[340:400, 100:200] = (200, 40, 40)
    write_image(path, draft)
    done(*command, "--quality", "standard")
    assert np.array_equal(read_colour(path), draft) and "is your edit" in capsys.readouterr().err
    used = read_panorama(Part(open_world(tmp_path / "world"), "spheres/000")).astype(int)
    assert np.abs(used[690:790, 210:390] - (200, 40, 40)).max() <= 1
    assert np.abs(used[:, 450:] - photo[:, 450:]).mean() < 0.5


def test_prompts_are_painted_once_each_with_its_own_seed(tmp_path, models):
    command = (
        "generate",
        "--prompt",
        "moor",
        "--prompt",
        "cave",
        "--spheres",
        4,
        "--out",
        tmp_path,
        "--until",
        "panoramas",
    )
    assert run(*command, "--quality", "draft") == 0
    assert run(*command, "--quality", "standard") == 0
    prompts, seeds = zip(*models.painter.painted, strict=True)
    assert prompts == ("moor", "moor", "cave", "cave")
    assert len(set(seeds)) == 4


def test_render_has_alpha_0_only_where_nothing_is_hit(small_world, tmp_path):
    command = ("render", small_world.folder, "--at", 4, 0, 1.7, "--width", 64, "--out", tmp_path / "view.png")
    assert run(*command) == 0
    assert (read_pixels(tmp_path / "view.png")[..., 3] == 255).all()
    assert run(*command, "--no-sky", "--equirect") == 0
    alpha = read_pixels(tmp_path / "view.png")[..., 3]
    assert alpha.shape == (32, 64)
    assert (alpha[:4] == 0).all() and (alpha[20:] == 255).all()


def test_bad_files_are_refused_before_anything_is_written(tmp_path, meadow_files, capsys):
    (tmp_path / "notes.jpg").write_text("not a picture")
    write_image(tmp_path / "snapshot.png", meadow()[0][:300, :400])
    for name in ("absent.jpg", "notes.jpg", "snapshot.png"):
        refused(
            capsys,
            name,
            "generate",
            "--panorama",
            meadow_files[0],
            tmp_path / name,
            "--out",
            tmp_path / "out",
        )
    assert not (tmp_path / "out").exists()


def test_a_folder_that_holds_something_else_is_left_alone(world_copy, tmp_path, meadow_files, capsys):
    (tmp_path / "thesis.txt").write_text("years of work")
    before = files(tmp_path)
    refused(capsys, "not a world's", "generate", "--panorama", meadow_files[0], "--out", tmp_path)
    refused(capsys, "is a file", "generate", "--panorama", meadow_files[0], "--out", tmp_path / "thesis.txt")
    refused(capsys, "another world", "generate", "--panorama", *meadow_files[1:], "--out", world_copy.folder)
    refused(capsys, "no sphere 2", "redo", world_copy.folder, "--sphere", 2)
    refused(capsys, "not a world", "redo", tmp_path, "--sphere", 0)
    with claimed(world_copy.folder):
        refused(capsys, "Another job", "redo", world_copy.folder, "--join", 0)
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--spheres", 0), "number of spheres"),
        (("--spheres", 10**9), "number of spheres"),
        (("--seed", -1), "seed"),
        (("--heading", "nan"), "heading"),
        (("--prompt", "x" * 5000), "5000 characters"),
        (("--example",), "more than one source"),
    ],
)
def test_settings_out_of_range_are_refused(tmp_path, meadow_files, capsys, options, cause):
    refused(capsys, cause, "generate", "--panorama", meadow_files[0], "--out", tmp_path, *options)


def test_a_world_from_someone_else_cannot_lead_outside_its_folder(world_copy, tmp_path, meadow_files, capsys):
    manifest = world_copy.file("world.json")
    text = manifest.read_text()
    for outside in (str(meadow_files[0]), "../picture.png"):
        manifest.write_text(text.replace(json.dumps(world_copy.spec.stops[0].panorama), json.dumps(outside)))
        refused(capsys, "outside", "redo", world_copy.folder, "--sphere", 0)
    manifest.write_text(text)
    shutil.move(world_copy.folder / "joins", tmp_path / "elsewhere")
    (world_copy.folder / "joins").symlink_to(tmp_path / "elsewhere")
    before = files(tmp_path / "elsewhere")
    refused(capsys, "outside", "redo", world_copy.folder, "--join", 0)
    assert files(tmp_path / "elsewhere") == before


def test_a_newer_format_is_refused_by_name(world_copy, capsys):
    manifest = world_copy.file("world.json")
    manifest.write_text(manifest.read_text().replace('"format": 3', '"format": 7'))
    refused(capsys, "format 7", "redo", world_copy.folder, "--sphere", 0)
