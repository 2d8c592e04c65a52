"""Stops come, go, move and turn; the rest of the world is spared; and each change can be taken back."""

import shutil

import numpy as np
import pytest
from coarse import coarsen
from fakes import FakeModels, meadow
from sketches import done, edit, files, places_of, refused
from sphericaldreamer.core.geometry.colour import to_linear, to_srgb
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.spec import PANORAMA_WIDTHS
from sphericaldreamer.core.storage.changes.past import CHANGES_KEPT
from sphericaldreamer.core.storage.changes.versions import last_change
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.objects.catalogue import objects_in
from sphericaldreamer.core.storage.sheets import read_sheets
from sphericaldreamer.core.storage.world import Refined
from sphericaldreamer.core.worker import building


def test_every_change_is_named_and_taken_back_in_turn(folder, photos, capsys):
    changes = {
        "add sphere 1": ("insert", "--at", 1, "--panorama", photos[2]),
        "reorder spheres": ("reorder", "--sphere", 2, "--to", 0),
        "move sphere 1": ("move", "--sphere", 1, "--by", 1, 2, 0),
        "turn sphere 2": ("move", "--sphere", 2, "--heading", 30),
        "layout of link 0": ("link", "--join", 0, "--layout", "tunnel"),
        "redo join 1": ("redo", "--join", 1),
        "replace sphere 0": ("replace", "--sphere", 0, "--prompt", "moor"),
        "remove 2 spheres": ("remove", "--sphere", 0, "--sphere", 2),
    }
    before = []
    for name, (command, *options) in changes.items():
        before.append(open_world(folder))
        done(command, folder, *options)
        assert last_change(open_world(folder)) == name
    for name, was in reversed(list(zip(changes, before, strict=True))):
        done("undo", folder)
        now = open_world(folder)
        assert (now.spec, now.parts, now.past.changes) == (was.spec, was.parts, was.past.changes)
        assert f"Taken back: {name}" in capsys.readouterr().err
    refused(capsys, "no change to take back", "undo", folder)
    assert len(files(folder, "sources")) == 2


def test_a_removed_stop_returns_with_its_photograph_and_edits(sketching, photos, tmp_path):
    photo, folder = shutil.copy(photos[2], tmp_path / "only copy.png"), tmp_path / "world"
    done("generate", "--panorama", photos[0], photo, photos[1], "--out", folder)
    photo.unlink()
    edits = {name: edit(folder / name) for name in ("spheres/001/panorama.png", "joins/001/panorama.png")}
    done("generate", "--out", folder)
    before = open_world(folder)
    done("remove", folder, "--sphere", 1)
    done("generate", "--out", folder)
    done("undo", folder)
    assert open_world(folder).parts == before.parts
    assert all(places_of(mine, folder) == [name] for name, mine in edits.items())


def test_a_stop_that_was_just_inserted_can_be_removed_and_brought_back(folder, photos):
    done("insert", folder, "--at", 1, "--panorama", photos[2])
    inserted = open_world(folder)
    done("remove", folder, "--sphere", 1)
    done("undo", folder)
    assert open_world(folder).parts == inserted.parts


@pytest.mark.parametrize("way", ["forgotten", "long ago"])
def test_a_removed_photograph_leaves_when_that_can_no_longer_be_taken_back(folder, photos, way):
    shown = set(files(folder, "spheres/001").values()) - set(files(folder, "spheres/000").values())
    done("remove", folder, "--sphere", 1)
    assert len(files(folder, "sources")) == 2 and shown & set(files(folder).values())
    for command in [("undo", "--forget")] if way == "forgotten" else [("redo", "--sphere", 0)] * CHANGES_KEPT:
        done(command[0], folder, *command[1:])
    for name, content in files(folder).items():
        assert content not in shown and photos[1].name.encode() not in content, name


def test_a_chosen_sky_follows_its_stop(folder, photos, capsys):
    done("generate", "--out", folder, "--sky", 1)
    done("insert", folder, "--at", 0, "--panorama", photos[2])
    assert open_world(folder).spec.sky == 2
    refused(capsys, "gives the whole world its sky", "remove", folder, "--sphere", 2)
    done("undo", folder)
    assert open_world(folder).spec.sky == 1


def test_a_change_that_cannot_be_made_is_refused_and_changes_nothing(folder, photos, capsys):
    before = files(folder)
    for cause, command, *options in (
        ("no sphere 2", "remove", "--sphere", 2),
        ("no sphere -1", "reorder", "--sphere", 0, "--to", -1),
        ("at least one", "remove", "--sphere", 0, "--sphere", 1),
        ("no place 3", "insert", "--at", 3, "--panorama", photos[2]),
        ("does not exist", "insert", "--at", 1, "--panorama", folder.parent / "absent.jpg"),
        ("2 sources", "replace", "--sphere", 0, "--panorama", *photos[2:]),
        ("no link 1", "link", "--join", 1, "--layout", "open"),
        ("2.0 m apart", "move", "--sphere", 1, "--by", -6, 0, 0),
        ("slope of 45", "move", "--sphere", 1, "--by", 0, 0, 8),
        ("three numbers", "move", "--sphere", 1, "--by", "nan", 0, 0),
        ("Nothing says", "move", "--sphere", 1),
    ):
        refused(capsys, cause, command, folder, *options)
    assert files(folder) == before


def test_a_captured_stop_is_not_moved_or_turned_alone(folder, capsys):
    world = open_world(folder)
    world.poses = [Pose(0, (x, 0.0, 0.0), 0.0, (0.0, 0.0, 0.0), 1.7) for x in (0.0, 1.0)]
    world.fixed_graph = None
    world.save()
    for command in (("move", "--by", 0, 1, 0), ("move", "--heading", 9), ("redo", "--heading", 9)):
        refused(capsys, "as it was photographed", command[0], folder, "--sphere", 1, *command[1:])
    refused(capsys, "no join lies between", "redo", folder, "--join", 0)


@pytest.fixture(scope="module")
def row(tmp_path_factory):
    """Three small bounded spheres of unlike exposure from the real pipeline, and a fourth photograph."""
    place = tmp_path_factory.mktemp("row")
    pictures = [place / f"{seed}.png" for seed in range(4)]
    for seed, path in enumerate(pictures):
        write_image(path, to_srgb((1 - 0.06 * seed) * to_linear(meadow(256, seed)[0])))
    with pytest.MonkeyPatch.context() as patch:
        coarsen(patch.setitem)
        patch.setitem(PANORAMA_WIDTHS, "draft", 256)
        patch.setattr(building, "open_models", lambda *_: FakeModels())
        options = "--quality", "draft", "--no-true-size"
        done("generate", "--panorama", *pictures[:3], *options, "--out", place / "world")
    return open_world(place / "world"), pictures[3]


class Changed:
    """A copy of the row, which tells what each command computed."""

    def __init__(self, row, tmp_path, monkeypatch):
        self.before, self.photo = row
        self.folder, self.computed = shutil.copytree(self.before.folder, tmp_path / "world"), {}
        coarsen(monkeypatch.setitem)
        monkeypatch.setitem(PANORAMA_WIDTHS, "draft", 256)
        monkeypatch.setattr(building, "open_models", lambda *_: FakeModels())
        monkeypatch.setattr("sphericaldreamer.core.pipeline.job.Job.tell", self.note)

    def note(self, stage, name, share=0):
        self.computed.setdefault(stage, set()).add(name)

    def by(self, command, *options):
        self.computed = {}
        done(command, self.folder, *options)
        return open_world(self.folder)


@pytest.fixture
def changed(row, tmp_path, monkeypatch):
    return Changed(row, tmp_path, monkeypatch)


def refine_alike(world, part, *sources):
    """As a refinement that changes nothing."""
    shutil.copytree(world.file(part), world.file("refined", part))
    owners = world.owners()
    world.refined[part] = Refined(
        owners[part], f"fine-{part}", "", {owners[k]: world.parts[k] for k in (part, *sources)}
    )
    world.save()


def test_an_insertion_computes_one_sphere_and_two_joins_and_only_moves_the_rest(changed):
    before, was = open_world(changed.folder), changed.before
    refine_alike(before, "spheres/001", "joins/000")
    refine_alike(before, "spheres/002", "joins/001")
    after = changed.by("insert", "--at", 1, "--panorama", changed.photo)
    assert changed.computed["lift"] == changed.computed["depth"] == {"joins/000", "spheres/001", "joins/001"}
    assert after.refined_parts() == ["spheres/003"]
    shift = after.stations[-1] - before.stations[-1]
    assert shift[0] == after.spacings[1]
    for old, new in (("spheres/002", "spheres/003"), ("joins/001", "joins/002")):
        assert np.allclose(after.points(new).positions, was.points(old).positions + shift, atol=1e-4)
        for sheet, moved in zip(read_sheets(was, old), read_sheets(after, new), strict=True):
            assert np.allclose((moved.positions - sheet.positions)[sheet.mask], shift, atol=1e-4)
    things = zip(objects_in(was, "spheres/002"), objects_in(after, "spheres/003"), strict=True)
    moves = [new.rest[:3, 3] - old.rest[:3, 3] for old, new in things]
    assert moves and np.allclose(moves, shift)

    back = changed.by("undo")
    assert back.revisions() == before.revisions() and not {"depth", "sky"} & set(changed.computed)
    assert np.allclose(back.points("spheres/002").positions, was.points("spheres/002").positions, atol=1e-4)


def test_the_world_stays_put_and_keeps_its_exposure_when_its_first_stop_leaves(changed):
    before, after = changed.before, changed.by("remove", "--sphere", 0)
    assert np.array_equal(after.stations, before.stations[1:]) and after.headings == before.headings[1:]
    assert after.parts["spheres/001"] == before.parts["spheres/002"] and not after.past.versions()
    assert changed.computed["lift"] == {"spheres/000", "joins/000"}


def test_in_open_land_a_change_turns_no_other_stop_and_measures_only_the_new_one(changed):
    done("generate", "--out", changed.folder, "--true-size")
    before = open_world(changed.folder)
    assert min(before.spacings) >= 16
    after = changed.by("insert", "--at", 1, "--panorama", changed.photo)
    assert (
        changed.computed["depth"] == {"spheres/001"}
        and np.delete(after.headings, 1).tolist() == before.headings
    )
    # The stop beyond had some of the first one's sides, and now gives them up.
    assert changed.computed["lift"] == set(after.parts) - {"spheres/000", "spheres/003"}

    before, after = after, changed.by("remove", "--sphere", 0, "--sphere", 1)
    assert np.array_equal(after.stations, before.stations[2:]) and after.headings == before.headings[2:]
    before, after = after, changed.by("link", "--join", 0, "--layout", "tunnel")
    assert np.array_equal(after.stations, before.stations) and after.headings == before.headings
