"""Names, start views and labels follow their stop, rebuild nothing, and stay text."""

import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from sketches import done, files, refused, run, spec_file
from sphericaldreamer.core.pipeline import build
from sphericaldreamer.core.spec import MAX_NAME_LENGTH, Label
from sphericaldreamer.core.storage.changes.versions import last_change
from sphericaldreamer.core.storage.changes.words import labels_of, start_view
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.worker import building

ODD = '-- </script><b>"$x" {0} \\n 🌋 שלום\nsecond \x1b[2J line'
PARTS = ("spheres", "joins", "sources")


def names(folder):
    return [stop.name for stop in open_world(folder).spec.stops]


def test_words_are_set_and_taken_back_without_a_model_or_a_file_of_any_part(folder, monkeypatch, capsys):
    monkeypatch.delattr(building, "open_models")
    changes = {
        "name of sphere 1": ("describe", "--sphere", 1, f"--name={ODD}"),
        "start view of sphere 1": ("describe", "--sphere", 1, "--view", -40, -10),
        "labels of sphere 0": ("labels", f"--add={ODD}", "--at", 1, -2, 0.5),
    }
    before, built = [], files(folder, *PARTS)
    for name, (command, *options) in changes.items():
        before.append(open_world(folder))
        done(command, folder, *options)
        assert last_change(open_world(folder)) == name
    world = open_world(folder)
    assert world.complete and (world.spec.stops[1].name, world.spec.stops[1].view) == (ODD, (-40, -10))
    (label,) = labels_of(world, [0, 1])
    assert label.text == ODD and label.at == pytest.approx((1, -2, 0.5), abs=1e-3)
    capsys.readouterr()
    done("describe", folder)
    done("labels", folder)
    listed = capsys.readouterr().out
    assert listed.count("\n") == 3 and listed.count("🌋 שלום") == 2 and "\x1b" not in listed
    for was in reversed(before):
        done("undo", folder)
        assert open_world(folder) == was
    assert files(folder, *PARTS) == built


def test_words_follow_their_stop(folder, photos):
    done("describe", folder, "--sphere", 1, "--name", "Gate", "--view", 30, 5)
    world = open_world(folder)
    ahead = np.radians(world.yaw(1) + 30)
    done("labels", folder, "--add", "Bell", "--at", *world.stations[1] + (np.cos(ahead), np.sin(ahead), 1))
    for index, change in (
        (2, ("insert", "--at", 0, "--panorama", photos[2], "--name", "Lane")),
        (2, ("move", "--sphere", 2, "--by", 1, 2, 0, "--heading", 75)),
        (0, ("reorder", "--sphere", 2, "--to", 0)),
        (None, ("remove", "--sphere", 0)),
        (0, ("undo",)),
    ):
        done(change[0], folder, *change[1:])
        world = open_world(folder)
        labels = labels_of(world, range(len(world.stations)))
        if index is None:
            assert names(folder) == ["Lane", ""] and not labels
            continue
        yaw, pitch = start_view(world, index)
        assert names(folder)[index] == "Gate" and pitch == 5
        assert (yaw - world.yaw(index)) % 360 == pytest.approx(30)
        seen = world.stations[index] + (np.cos(np.radians(yaw)), np.sin(np.radians(yaw)), 1)
        assert [label.at for label in labels] == [pytest.approx(seen, abs=1e-3)]
    done("replace", folder, "--sphere", 0, "--panorama", photos[3])
    stop = open_world(folder).spec.stops[0]
    assert (stop.name, stop.view, stop.labels) == ("Gate", None, ())


def test_generate_takes_words_and_keeps_those_that_it_is_not_given(sketching, photos, tmp_path):
    folder, stops = tmp_path / "world", [{"panorama": str(photo)} for photo in photos[:2]]
    done("generate", "--panorama", *photos[:2], "--name", "A", "--name", "B", "--view", 9, 1, "--out", folder)
    built = files(folder, *PARTS)
    labelled = stops[0] | {"name": "", "labels": [{"text": "Bell", "at": [1, 0, 0]}]}
    for options, wanted in (
        (("--panorama", *photos[:2]), ["A", "B"]),
        (("--panorama", *photos[:2], "--name", "", "--name", "C"), ["A", "C"]),
        (("--name", "D"), ["D", "C"]),
        (("--spec", spec_file(tmp_path / "a.json", {"stops": stops})), ["D", "C"]),
        (("--spec", spec_file(tmp_path / "b.json", {"stops": [labelled, stops[1]]})), ["", "C"]),
    ):
        done("generate", *options, "--out", folder)
        assert names(folder) == wanted and open_world(folder).spec.stops[0].view == (9, 1)
    assert open_world(folder).spec.stops[0].labels == (Label("Bell", (1, 0, 0)),)
    assert files(folder, *PARTS) == built
    done("labels", folder, "--drop", 0)
    done("describe", folder, "--sphere", 0, "--best-view")
    assert (stop := open_world(folder).spec.stops[0]) == stop.wordless


@pytest.mark.parametrize("release", ["1", "2-edited"])
def test_a_world_of_an_earlier_release_is_named_as_it_stands(tmp_path, release):
    folder = shutil.copytree(Path(__file__).parents[2] / "formats" / release, tmp_path / "world")
    before = open_world(folder)
    done("describe", folder, "--sphere", 1, "--name", "Gate")
    after = open_world(folder)
    assert names(folder)[1] == "Gate" and after.revisions() == before.revisions()
    assert np.array_equal(after.points("spheres/001").positions, before.points("spheres/001").positions)


def test_bad_words_are_refused_and_change_nothing(folder, photos, tmp_path, monkeypatch, capsys):
    before = files(folder)
    for cause, (command, *options) in {
        "201 characters": ("describe", "--sphere", 0, "--name", "x" * (MAX_NAME_LENGTH + 1)),
        "is not text": ("describe", "--sphere", 0, "--name", "caf\udce9"),
        "which sphere": ("describe", "--name", "Gate"),
        "no sphere 2": ("describe", "--sphere", 2, "--name", "Gate"),
        "tilt is 91": ("describe", "--sphere", 0, "--view", 0, 91),
        "direction is NaN": ("describe", "--sphere", 0, "--view", "nan", 0),
        "its text and its place": ("labels", "--add", "Bell"),
        "no text": ("labels", "--add", " ", "--at", 0, 0, 0),
        "three finite numbers": ("labels", "--add", "Bell", "--at", 0, "inf", 0),
        "no label 0": ("labels", "--drop", 0),
        "given 2 times": ("extend", "--panorama", photos[2], "--name", "A", "--name", "B"),
    }.items():
        refused(capsys, cause, command, folder, *options)
    for cause, words in {
        "name 7 is not text": {"name": 7},
        "The view is [30.0]": {"view": [30]},
        'lacks "text" or "at"': {"labels": [{"text": "Bell"}]},
    }.items():
        spec = spec_file(tmp_path / "spec.json", {"stops": [{"prompt": "moor", **words}]})
        refused(capsys, cause, "generate", "--spec", spec, "--out", tmp_path / "other")
    assert files(folder) == before
    monkeypatch.setattr(build, "assemble", Mock(side_effect=KeyboardInterrupt))
    assert run("extend", folder, "--panorama", photos[2]) == 130
    refused(capsys, "unfinished", "describe", folder, "--sphere", 0, "--name", "Gate")
