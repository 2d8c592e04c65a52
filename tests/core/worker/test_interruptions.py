"""A command that is stopped and run again gives what an undisturbed one does, and no edit is ever lost."""

import gc
import random
import shutil
from dataclasses import replace

import pytest
from sketches import done, edit, files, outcome, places_of, run, spec_file, stopped_at
from sphericaldreamer.core.pipeline import build
from sphericaldreamer.core.storage.changes.snapshots import open_finished
from sphericaldreamer.core.storage.changes.versions import previous_versions
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.steps import file_hash
from sphericaldreamer.core.worker.events import Silent

WORLD = object()  # Stands for the folder in a command.


@pytest.fixture(autouse=True)
def unchecked_sources(monkeypatch):
    """Checking the same photographs at every run would take most of the time."""
    monkeypatch.setattr(build, "check_sources", lambda *_: None)


@pytest.fixture(autouse=True)
def no_garbage():
    """Another test's temporary folder, deleted in the middle of a command, would count among its changes."""
    gc.collect()


def at(folder, command):
    return [folder if word is WORLD else word for word in command]


def shown(folder):
    world = open_finished(folder, Silent()).require_complete()
    return world.spec, {part: file_hash(world.file(part, "points.npz")) for part in world.finished_parts()}


def stop_and_rerun(monkeypatch, calm, stopped, command, pick):
    """Runs a command in two equal worlds. In the second it is first stopped where `pick` says."""
    before = shown(calm)
    with stopped_at(monkeypatch, None) as changes:
        done(*at(calm, command))
    with stopped_at(monkeypatch, pick(len(changes))):
        assert run(*at(stopped, command)) == 130
    assert shown(stopped) in (before, shown(calm))
    done(*at(stopped, command))
    assert outcome(stopped) == outcome(calm), command


@pytest.mark.parametrize("share", [0.5, 1], ids=["half way", "at the last moment"])
def test_extend_redo_and_revert_happen_once(folder, photos, tmp_path, monkeypatch, share):
    calm = shutil.copytree(folder, tmp_path / "calm")
    redo, revert = (("redo", WORLD, "--sphere", 1), ("revert", WORLD, "--sphere", 1))
    seeds = []
    for command in (("extend", WORLD, "--panorama", photos[2]), redo, redo, revert, redo):
        stop_and_rerun(monkeypatch, calm, folder, command, lambda count: int(share * (count - 1)))
        seeds.append(open_world(folder).spec.stops[1].seed)
    assert len(open_world(folder).spec.stops) == 3
    assert seeds[3] == seeds[1] and len(set(seeds)) == 4


@pytest.mark.parametrize("share", [0.5, 1], ids=["half way", "at the last moment"])
def test_each_change_of_stops_happens_once(folder, photos, tmp_path, monkeypatch, share):
    calm = shutil.copytree(folder, tmp_path / "calm")
    for command in (
        ("insert", WORLD, "--at", 0, "--panorama", photos[2]),
        ("reorder", WORLD, "--sphere", 0, "--to", 2),
        ("move", WORLD, "--sphere", 1, "--by", 0, 2, 0),
        ("remove", WORLD, "--sphere", 0),
        ("undo", WORLD),
        ("undo", WORLD),
    ):
        stop_and_rerun(monkeypatch, calm, folder, command, lambda count: int(share * (count - 1)))
    assert [(stop.id, stop.offset) for stop in open_world(folder).spec.stops] == [
        (0, None),
        (1, None),
        (2, None),
    ]


def cancelled(monkeypatch, *command):
    with stopped_at(monkeypatch, 25):
        assert run(*command) == 130


def test_a_cancelled_extension_leaves_the_finished_world_to_export(folder, photos, tmp_path, monkeypatch):
    export = ("export", folder, "--as", "points", "--out")
    done(*export, tmp_path / "before.ply")
    cancelled(monkeypatch, "extend", folder, "--panorama", photos[2])
    assert not open_world(folder).complete
    done(*export, tmp_path / "after.ply")
    assert (tmp_path / "after.ply").read_bytes() == (tmp_path / "before.ply").read_bytes()


def test_undo_gives_up_a_cancelled_change_and_no_more(folder, photos, monkeypatch):
    done("insert", folder, "--at", 1, "--panorama", photos[2])
    before = open_world(folder)
    cancelled(monkeypatch, "remove", folder, "--sphere", 0)
    done("undo", folder)
    after = open_world(folder)
    assert (after.spec, after.parts, after.past.changes) == (before.spec, before.parts, before.past.changes)


def test_a_cancelled_change_gives_way_to_the_next(folder, photos, monkeypatch):
    first = open_world(folder)
    cancelled(monkeypatch, "redo", folder, "--sphere", 1)
    done("revert", folder, "--sphere", 1)
    assert open_world(folder).parts == first.parts and not open_world(folder).past.versions()
    cancelled(monkeypatch, "extend", folder, "--panorama", photos[2])
    done("generate", "--panorama", *photos[:2], "--out", folder)
    assert open_world(folder).parts == first.parts
    cancelled(monkeypatch, "extend", folder, "--panorama", photos[2])
    done("extend", folder, "--panorama", photos[3])
    assert sorted(name[-5] for name in files(folder, "sources")) == ["0", "1", "3"]
    cancelled(monkeypatch, "extend", folder, "--panorama", photos[2])
    done("generate", "--out", folder)
    done("extend", folder, "--panorama", photos[2])
    assert [stop.panorama[-5] for stop in open_world(folder).spec.stops] == list("01322")


def test_a_stop_that_generate_lets_go_leaves_no_versions_behind(sketching, tmp_path):
    folder, stops = tmp_path / "world", [{"prompt": "moor"}, {"prompt": "fen"}]
    done("generate", "--spec", spec_file(tmp_path / "two.json", {"stops": stops}), "--out", folder)
    done("redo", folder, "--sphere", 1)
    done(
        "generate",
        "--spec",
        spec_file(tmp_path / "one.json", {"stops": stops[:1]}),
        "--out",
        folder,
        "--replace",
    )
    assert open_world(folder).past.changes == ()


class CarelessUser:
    """Does one thing after another to two equal worlds, and keeps its own account of stops and edits."""

    def __init__(self, seed, photos, tmp_path, monkeypatch):
        self.random, self.photos, self.monkeypatch = random.Random(seed), photos, monkeypatch
        self.calm, self.stopped, self.spec_path = (
            tmp_path / name for name in ("calm", "stopped", "spec.json")
        )
        stops = [{"panorama": str(photos[0])}, {"prompt": "moor"}, {"panorama": str(photos[0])}]
        done("generate", "--spec", spec_file(self.spec_path, {"stops": stops}), "--out", self.calm)
        shutil.copytree(self.calm, self.stopped)
        self.stops = ["photo 0", "moor 1", "photo 2"]
        self.edits = {}  # By content: the stops that each was made for, and its file's name.

    @property
    def world(self):
        return open_world(self.calm)

    def command(self, *words):
        stop_and_rerun(self.monkeypatch, self.calm, self.stopped, words, self.random.randrange)

    def part(self):
        is_join = len(self.stops) > 1 and self.random.random() < 0.3
        return "join" if is_join else "sphere", self.random.randrange(len(self.stops) - is_join)

    def edit(self):
        kind, index = self.part()
        name = "panorama.png" if kind == "join" else self.random.choice(["panorama.png", "background.png"])
        path = f"{kind}s/{index:03d}/{name}"
        self.edits.pop((self.calm / path).read_bytes(), None)
        (self.stopped / path).write_bytes(content := edit(self.calm / path))
        self.edits[content] = self.stops[index : index + 1 + (kind == "join")], name

    def redo(self):
        kind, index = self.part()
        turn = (
            ("--heading", self.random.choice([0, 90]))
            if kind == "sphere" and self.random.random() < 0.3
            else ()
        )
        self.command("redo", WORLD, f"--{kind}", index, *turn)

    def revert(self):
        world = self.world
        if parts := [part for part in sorted(world.owners()) if previous_versions(world, part)]:
            kind, index = self.random.choice(parts).split("s/")
            self.command("revert", WORLD, f"--{kind}", int(index))

    def extend(self):
        if len(self.stops) < 5:
            name = f"place {self.random.random()}"
            source = self.random.choice([("--prompt", name), ("--panorama", self.photos[1])])
            self.command("extend", WORLD, *source)
            self.stops.append(name if "--prompt" in source else f"photo {name}")

    def generate(self):
        choices = [
            (),
            ("--quality", "high"),
            ("--quality", "draft"),
            ("--nadir-patch", 20),
            ("--nadir-patch", 25),
        ]
        self.command(
            "generate", "--out", WORLD, *self.random.choice([*choices, ("--seed", 1), ("--seed", 0)])
        )

    def reorder(self):
        """May drop a stop, but none that `extend` could give again: that would be the same stop."""
        order = self.random.sample(range(len(self.stops)), len(self.stops))
        if (
            len(order) > 2
            and not self.stops[order[-1]].startswith("photo place")
            and self.random.random() < 0.4
        ):
            order.pop()
        spec = self.world.spec
        spec_file(self.spec_path, replace(spec, stops=tuple(spec.stops[index] for index in order)))
        self.command("generate", "--spec", self.spec_path, "--out", WORLD, "--replace")
        self.stops = [self.stops[index] for index in order]

    def check(self):
        for content, (stops, name) in self.edits.items():
            (place,) = places_of(content, self.stopped)
            if len(stops) == 1 and stops[0] in self.stops and stops[0].startswith("photo"):
                assert place == f"spheres/{self.stops.index(stops[0]):03d}/{name}"
            elif not place.startswith("edits/"):
                kind, index, found = place.split("/")
                assert (self.stops[int(index) :][: 1 + (kind == "joins")], found) == (stops, name)


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_commands_loses_an_edit_or_minds_being_stopped(
    sketching, photos, tmp_path, monkeypatch, seed
):
    user = CarelessUser(seed, photos, tmp_path, monkeypatch)
    actions = [
        user.edit,
        user.edit,
        user.redo,
        user.redo,
        user.revert,
        user.extend,
        user.generate,
        user.reorder,
    ]
    for action in (user.edit, *user.random.sample(actions * 2, 14)):
        action()
        user.check()
