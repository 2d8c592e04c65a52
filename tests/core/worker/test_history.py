"""The laws of `undo` and `revert`, which follow from one list of changes."""

import json
import random
import shutil
from collections import defaultdict
from dataclasses import asdict, replace

import pytest
from sketches import done, files, outcome, refused, run, stopped_at
from sphericaldreamer.core.storage.changes.past import CHANGES_KEPT
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.world import is_join, number_of
from thumbnails import thumbnails


def state(folder):
    world = open_world(folder)
    return world.spec, world.revisions(), world.past.versions()


def settings(world):
    """Return each part's, by its kind and the id of the stop that holds them."""
    spheres = {("sphere", stop.id): (stop.seed, stop.heading) for stop in world.spec.stops}
    return spheres | {("join", stop.id): stop.join_seed for stop in world.spec.stops}


def any_part(chance, world):
    """Return its option, and its name in `settings`."""
    part = chance.choice(list(world.owners()))
    kind = "join" if is_join(part) else "sphere"
    return (f"--{kind}", number_of(part)), (kind, world.stop_ids[world.stops_of(part)[-1]])


def any_redo(chance, option):
    """Few seeds and headings, so that a part often returns to a version that it has had."""
    turns = [("--heading", 0), ("--heading", 90)] * (option[0] == "--sphere")
    return "redo", *option, *chance.choice([(), ("--seed", 1), ("--seed", 2), *turns])


def any_arrangement(chance, world):
    count = len(world.stop_ids)
    sphere, prompt = ("--sphere", chance.randrange(count)), ("--prompt", f"place {chance.random()}")
    adding = [("insert", "--at", chance.randrange(count + 1), *prompt), ("extend", *prompt)]
    return chance.choice(
        [
            *adding * (count < 4),
            *[("remove", *sphere)] * (count > 2),
            ("replace", *sphere, *prompt),
            ("reorder", *sphere, "--to", chance.randrange(count)),
            ("move", *sphere, "--by", 0, chance.choice([-0.5, 0.5]), 0),
            ("link", "--join", chance.randrange(count - 1), "--layout", chance.choice(["open", "tunnel"])),
        ]
    )


@pytest.fixture
def prompted(sketching, tmp_path):
    done("generate", "--prompt", "moor", "--out", tmp_path / "world")
    return tmp_path / "world"


@pytest.mark.parametrize("seed", range(2))
def test_undo_restores_the_world_and_revert_one_part(prompted, seed):
    chance, trail, versions = random.Random(seed), [], defaultdict(tuple)
    for action in chance.sample(["redo", "redo", "revert", "revert", "arrange", "undo"] * 6, 36):
        world, before = open_world(prompted), (state(prompted), versions.copy())
        option, part = any_part(chance, world)
        if action == "undo":
            assert run("undo", prompted) == (0 if trail else 2)
            expected, versions = trail.pop() if trail else before
            assert state(prompted) == expected
            continue
        if action == "revert":
            assert run("revert", prompted, *option) == (0 if versions[part] else 2)
            restored = {part: versions[part][-1]} if versions[part] else {}
            assert settings(open_world(prompted)) == settings(world) | restored
            versions[part] = versions[part][:-1]
        else:
            command, *options = (
                any_redo(chance, option) if action == "redo" else any_arrangement(chance, world)
            )
            done(command, prompted, *options)
            if action == "redo" and settings(open_world(prompted)) != settings(world):
                versions[part] += (settings(world)[part],)
        if open_world(prompted).spec != world.spec:
            trail = [*trail, before][-CHANGES_KEPT:]


@pytest.mark.parametrize("ageing", ["many changes", "forgetting"])
def test_a_part_is_reverted_however_long_ago_it_was_redone(prompted, capsys, ageing):
    seeds = [None, 5, 6, 5]
    for seed in seeds[1:]:
        done("redo", prompted, "--sphere", 1, "--seed", seed)
    for _ in range(CHANGES_KEPT + 1 if ageing == "many changes" else 1):
        done("redo", prompted, "--join", 1)
    if ageing == "forgetting":
        done("undo", prompted, "--forget")
        refused(capsys, "no change to take back", "undo", prompted)
    for seed in reversed(seeds[:-1]):
        done("revert", prompted, "--sphere", 1)
        assert open_world(prompted).spec.stops[1].seed == seed
    refused(capsys, "no earlier version", "revert", prompted, "--sphere", 1)


@pytest.mark.parametrize("giving_up", [("undo",), ("revert", "--sphere", 1)], ids=str)
def test_giving_a_change_up_may_itself_be_stopped(prompted, monkeypatch, giving_up):
    done("redo", prompted, "--sphere", 1)
    before = state(prompted)
    for command, *options in (("redo", "--sphere", 1), giving_up):
        with stopped_at(monkeypatch, 8):
            assert run(command, prompted, *options) == 130
        assert open_world(prompted).past.unfinished.name == command
    done(giving_up[0], prompted, *giving_up[1:])
    assert state(prompted) == before


def test_a_change_keeps_only_the_stops_that_it_is_about(prompted):
    before = open_world(prompted).spec.stops
    done("redo", prompted, "--sphere", 1)
    assert [change.stops for change in open_world(prompted).past.changes] == [before[1:2]]


@pytest.mark.parametrize("is_stopped", [False, True], ids=["finished", "stopped"])
def test_the_two_stacks_of_format_2_become_the_same_history(prompted, is_stopped):
    """Sphere 1 had the seeds None, 3 (too long ago for `undo`), 4 and 5, and was then reverted to 4."""
    spec, path = open_world(prompted).spec, prompted / "world.json"

    def stops(seed):
        return list(map(asdict, spec.with_stop(1, replace(spec.stops[1], seed=seed)).stops))

    def seeds_after(*commands):
        for command in commands:
            done(command, prompted, *["--sphere", 1] * (command == "revert"))
            yield open_world(prompted).spec.stops[1].seed

    stack, earlier = [{"seed": seed, "heading": None} for seed in (None, 3, 4)], list(map(stops, (3, 4, 5)))
    past = {
        "versions": {"spheres/stop-1": stack[: 2 + is_stopped]},
        "former": {},
        "extended": [],
        "changes": 4,
    }
    past |= {"earlier": earlier[: 3 - is_stopped], "settled": earlier[-1] if is_stopped else None}
    manifest = json.loads(path.read_bytes()) | {"format": 2, "method": 2, "complete": not is_stopped}
    path.write_text(json.dumps(manifest | {"spec": spec.to_json() | {"stops": stops(4)}, "past": past}))
    assert not is_stopped or list(seeds_after("revert")) == [4]
    assert list(seeds_after("undo", "revert", "undo", "undo", "undo", "revert")) == [5, 4, 5, 4, 3, None]


def test_redo_and_move_turn_a_sphere_alike_and_revert_turns_it_back(photos, tmp_path):
    with thumbnails(coarse=True):
        done("generate", "--panorama", *photos[:2], "--quality", "draft", "--out", redone := tmp_path / "a")
        before, moved = open_world(redone), shutil.copytree(redone, tmp_path / "b")
        done("redo", redone, "--sphere", 0, "--heading", 70)
        done("move", moved, "--sphere", 0, "--heading", 70)
        assert outcome(redone) == outcome(moved) and files(redone, "history") == files(moved, "history")
        turned = open_world(redone)
        assert turned.spec.stops[0].spacing == before.spacings[0] and turned.parts != before.parts
        assert turned.stations.tolist() == before.stations.tolist()
        done("revert", redone, "--sphere", 0)
        assert state(redone) == (before.spec, before.revisions(), {})
