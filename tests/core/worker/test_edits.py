"""Nothing that the user made is lost, moved without a word, or given to another stop."""

import shutil
from dataclasses import replace

import pytest
import sketches
from sketches import BACKGROUND, done, edit, files, outcome, places_of, refused, spec_file
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.sheets import read_sheets


def reordered(folder, *order):
    spec = open_world(folder).spec
    stops = tuple(spec.stops[index] for index in order)
    return (
        "generate",
        "--spec",
        spec_file(folder.parent / "spec.json", replace(spec, stops=stops)),
        "--out",
        folder,
    )


def test_two_spheres_of_one_photograph_keep_their_own_edits(sketching, photos, tmp_path):
    command = ("generate", "--panorama", photos[0], "--spheres", 2, "--out", tmp_path)
    done(*command)
    paths = [tmp_path / f"spheres/00{k}" / name for k in (0, 1) for name in ("panorama.png", BACKGROUND)]
    edits = list(map(edit, paths))
    for degrees in (20, 25, 20):
        done(*command, "--nadir-patch", degrees)
        assert [path.read_bytes() for path in paths] == edits


def test_edits_seeds_and_the_users_other_files_move_with_their_stops(sketching, tmp_path):
    folder = tmp_path / "world"
    done("generate", "--prompt", "moor", "--out", folder)
    edit(folder / "spheres/000/backdrop.png")
    edit(folder / "spheres/001/panorama.png")
    (folder / "spheres/001/layers.xcf").write_text("mine")
    done("generate", "--out", folder)

    def pictures(index):
        found = files(folder / f"spheres/00{index}")
        return {name: found[name] for name in found if name.endswith((".png", ".xcf")) and "/" not in name}

    before = list(map(pictures, range(3)))
    done(*reordered(folder, 2, 0, 1))
    assert list(map(pictures, range(3))) == [before[2], before[0], before[1]]
    links = open_world(folder).to_json()["links"]
    assert [(link["start"], link["end"]) for link in links] == [(2, 0), (0, 1)]


def test_stops_of_one_photograph_are_told_apart_without_ids(sketching, photos, tmp_path):
    def generate(*headings):
        stops = [{"panorama": str(photos[0]), "heading": heading} for heading in headings]
        spec = spec_file(tmp_path / "spec.json", {"stops": stops})
        done("generate", "--spec", spec, "--out", tmp_path / "world", "--replace")

    generate(0, 90, 180)
    mine = edit(tmp_path / "world/spheres/002/panorama.png")
    for headings, place in (((180, 0, 90), 0), ((45, 180, 0, 90), 1), ((0, 180), 1), ((10, 170), 1)):
        generate(*headings)
        assert places_of(mine, tmp_path / "world") == [f"spheres/00{place}/panorama.png"]


@pytest.mark.parametrize("kept", [0, 40])
def test_an_edit_that_is_still_being_saved_is_waited_for(folder, capsys, kept):
    path = folder / "spheres/001" / BACKGROUND
    whole = edit(path)
    path.write_bytes(whole[:kept])
    before = files(folder)
    for command in (("generate", "--out", folder), ("redo", folder, "--sphere", 1), reordered(folder, 1, 0)):
        refused(capsys, "still being saved", *command)
        assert files(folder) == before
    path.write_bytes(whole)
    done("redo", folder, "--sphere", 1)
    assert path.read_bytes() == whole


@pytest.mark.parametrize("name", [BACKGROUND, "panorama.png"], ids=["its result", "its input"])
def test_an_edit_that_is_saved_while_a_step_runs_is_kept_and_used(folder, tmp_path, monkeypatch, name):
    calm = shutil.copytree(folder, tmp_path / "calm")
    saved, noise = [], sketches.noise

    def saving_meanwhile(*inputs):
        if inputs[-1] == 77 and not saved:  # The background of the new seed.
            saved.append(edit(folder / "spheres/001" / name))
        return noise(*inputs)

    monkeypatch.setattr(sketches, "noise", saving_meanwhile)
    done("redo", folder, "--sphere", 1, "--seed", 77, "--heading", 0)
    assert (folder / "spheres/001" / name).read_bytes() == saved[0]
    (calm / "spheres/001" / name).write_bytes(saved[0])
    done("redo", calm, "--sphere", 1, "--seed", 77, "--heading", 0)
    done("generate", "--out", folder)
    assert open_world(folder).parts == open_world(calm).parts


def test_other_files_among_the_sheets_are_neither_read_nor_deleted(folder):
    sheets = folder / "spheres/001/sheets"
    picture = next(sheets.glob("*.png"))
    others = [sheets / "my-notes.txt", sheets / "ground-painted.png"]
    for ending in (" (conflicted copy 2031-05-01)", "-laptop", ".sync-conflict-20310501"):
        others += [picture.with_name(picture.stem + ending + suffix) for suffix in (".png", ".exr")]
    for path in others:
        path.write_text("mine")
    assert len(read_sheets(open_world(folder), "spheres/001")) == 1
    done("redo", folder, "--sphere", 1)
    assert [path.read_text() for path in others] == ["mine"] * len(others)
    assert len(list(sheets.iterdir())) == len(others) + 3


def test_a_file_that_cannot_be_edited_is_kept_before_it_is_made_again(folder, capsys):
    before = outcome(folder)[0]
    mine = edit(sheet := next(folder.glob("joins/000/sheets/*.png")))
    done("generate", "--out", folder)
    (place,) = places_of(mine, folder)
    assert place.startswith("edits/") and place in capsys.readouterr().err
    assert outcome(folder)[0] == before and sheet.is_file()


def test_an_edit_that_leaves_says_where_to_and_outlives_the_history(sketching, tmp_path, capsys):
    done("generate", "--prompt", "moor", "--out", tmp_path)
    names = ("spheres/001/panorama.png", "joins/000/panorama.png")
    edits = [edit(tmp_path / name) for name in names]
    done("redo", tmp_path, "--sphere", 1)
    said = capsys.readouterr().err
    shutil.rmtree(tmp_path / "history")
    for mine in edits:
        (place,) = places_of(mine, tmp_path)
        assert place.startswith("edits/") and place in said
    done("revert", tmp_path, "--sphere", 1)
    assert [places_of(mine, tmp_path) for mine in edits] == [[name] for name in names]


def test_the_files_of_a_stop_that_leaves_return_with_it(folder, photos):
    mine = edit(folder / "spheres/001/panorama.png")
    (folder / "spheres/001/sheets/notes.txt").write_text("mine")
    done(*reordered(folder, 0), "--replace")
    assert sorted(files(folder, "edits").values()) == sorted([mine, b"mine"])
    done("extend", folder, "--panorama", photos[2], photos[1])
    assert places_of(mine, folder) == ["spheres/002/panorama.png"]
    assert places_of(b"mine", folder) == ["spheres/002/sheets/notes.txt"]


@pytest.mark.parametrize("mishap", ["lost", "copied"])
def test_a_folder_whose_record_is_lost_or_copied_stays_with_its_stop(folder, mishap):
    mine = edit(folder / "spheres/001/panorama.png")
    (folder / "spheres/001/steps.json").write_bytes(
        b"" if mishap == "lost" else (folder / "spheres/000/steps.json").read_bytes()
    )
    done(*reordered(folder, 1, 0))
    assert places_of(mine, folder) == ["spheres/000/panorama.png"]
