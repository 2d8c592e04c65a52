"""What `generate` takes a request to mean in a folder that holds a world."""

import json
import shutil

import pytest
from sketches import done, edit, files, outcome, places_of, refused, spec_file
from sphericaldreamer.core.pipeline import build
from sphericaldreamer.core.spec import WorldSpec
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.world import Method


def spec_of(tmp_path, *stops, **settings):
    stops = [stop if isinstance(stop, dict) else {"panorama": str(stop)} for stop in stops]
    return "--spec", spec_file(tmp_path / "spec.json", {"stops": stops, **settings})


def names(folder):
    return [stop.panorama.split("/")[-1] for stop in open_world(folder).spec.stops]


def test_another_worlds_spec_is_refused_unless_it_is_to_replace(folder, photos, tmp_path, capsys):
    done("generate", "--panorama", *photos[2:], "--out", tmp_path / "other")
    other = open_world(tmp_path / "other")
    stops = [{"panorama": str(other.file(stop.panorama)), "id": stop.id} for stop in other.spec.stops]
    command = ("generate", *spec_of(tmp_path, *stops), "--out", folder)
    mine, before = edit(folder / "spheres/000/panorama.png"), files(folder)
    refused(capsys, "--replace", *command)
    assert files(folder) == before
    done(*command, "--replace")
    assert names(folder) == ["photo 2.png", "photo 3.png"]
    assert [place.split("/")[0] for place in places_of(mine, folder)] == ["edits"]


def test_the_first_request_does_not_drop_what_was_added_since(folder, photos, tmp_path, capsys):
    done("extend", folder, "--panorama", photos[2])
    before = files(folder)
    for stops in (photos[:2], (*photos[:2], photos[3])):
        refused(capsys, "leaves out", "generate", *spec_of(tmp_path, *stops), "--out", folder)
    refused(capsys, "--replace", "generate", "--panorama", *photos[:2], "--out", folder)
    assert files(folder) == before
    done("generate", "--panorama", *photos[:2], "--out", folder, "--replace")
    assert open_world(folder).stop_ids == [0, 1]


def test_a_spec_changes_one_stop_for_another_and_leaves_redos_alone(folder, photos, tmp_path):
    done("redo", folder, "--sphere", 0, "--seed", 5, "--heading", 30)
    done("generate", *spec_of(tmp_path, photos[0], photos[3]), "--out", folder)
    first, second = open_world(folder).spec.stops
    assert (first.id, first.seed, first.heading, second.id) == (0, 5, 30, 2)
    done(
        "generate", *spec_of(tmp_path, {"panorama": str(photos[0]), "seed": None}, photos[3]), "--out", folder
    )
    assert open_world(folder).spec.stops[0].seed is None


def test_the_folder_alone_resumes_applies_edits_and_changes_settings(sketching, photos, tmp_path):
    original, folder = shutil.copy(photos[0], tmp_path), tmp_path / "world"
    done("generate", "--panorama", original, "--spheres", 2, "--until", "panoramas", "--out", folder)
    (tmp_path / photos[0].name).unlink()
    done("generate", "--out", folder)
    parts = open_world(folder).require_complete().parts
    edit(folder / "spheres/001/background.png")
    done("generate", "--out", folder)
    assert {name for name, made in open_world(folder).parts.items() if made != parts[name]} == {
        "spheres/001",
        "joins/000",
    }
    done("generate", "--out", folder, "--quality", "high", "--nadir-patch", 12, "--keep-rig", "--heading", 10)
    spec = open_world(folder).spec
    assert spec.quality == "high"
    assert [(stop.nadir_patch, stop.keep_rig, stop.heading) for stop in spec.stops] == [
        (12, True, 10),
        (12, True, 190),
    ]


def test_promoting_changes_the_quality_alone(sketching, photos, tmp_path):
    cases = {
        ("--panorama", photos[0]): ("--nadir-patch", 20, "--projection", "equirect", "--prompt", "a lawn"),
        ("--image", photos[0]): ("--fov", 60, "--prompt", "a lawn", "--horizon", 0.4),
        ("--prompt", "moor"): (
            "--spacing",
            6,
            "--no-match-colour",
            "--sky",
            1,
            "--via",
            0,
            0,
            0,
            "--via",
            9,
            1,
            0,
        ),
    }
    for sources, options in cases.items():
        command = ("generate", *sources, "--out", tmp_path / sources[0].strip("-"))
        done(*command, *options, "--spheres", 2, "--quality", "draft")
        draft = open_world(command[-1])
        done(*command, "--quality", "standard")
        world = open_world(command[-1])
        assert world.spec.to_json() == draft.spec.to_json() | {"quality": "standard"}
        assert world.headings == draft.headings


def test_a_setting_can_be_taken_back(folder):
    first = open_world(folder).spec
    done("generate", "--out", folder, "--spacing", 6, "--no-match-colour", "--keep-rig", "--sky", 1)
    done(
        "generate",
        "--out",
        folder,
        "--spacing",
        "auto",
        "--match-colour",
        "--no-keep-rig",
        "--sky",
        "each",
    )
    assert open_world(folder).spec == first


def test_a_new_seed_keeps_the_headings(folder, photos):
    done("redo", folder, "--sphere", 1, "--seed", 9, "--heading", 75)
    before = open_world(folder)
    done("generate", "--panorama", *photos[:2], "--seed", 3, "--out", folder)
    world = open_world(folder)
    assert world.headings == before.headings and world.spec.stops[1].heading == 75
    assert all(world.spec.sphere_seed(k) != before.spec.sphere_seed(k) for k in (0, 1))


def test_options_beside_a_spec_count_or_are_refused(sketching, photos, tmp_path, capsys):
    command = (
        "generate",
        *spec_of(tmp_path, photos[0], {"image": str(photos[1])}),
        "--out",
        tmp_path / "world",
    )
    refused(capsys, "has 2 stops", *command, "--spheres", 5)
    refused(capsys, "more than one source", *command, "--prompt", "moor")
    done(*command, "--nadir-patch", 15, "--projection", "equirect", "--heading", 40, "--fov", 70)
    first, second = open_world(tmp_path / "world").spec.stops
    assert (first.nadir_patch, first.projection, first.heading) == (15, "equirect", 40)
    assert (second.image_fov, second.heading) == (70, 40)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"match_colour": "false"}, '"match_colour" is "false".\nGive true or false'),
        ({"match_color": False}, 'Did you mean "match_colour"?'),
        ({"seed": True}, "The seed is true."),
        ({"stops": [{"prompt": "moor"}, {"promt": "moor"}]}, 'Stop 1 has a setting "promt"'),
        ({"stops": [{"prompt": "moor", "heading": "90"}]}, 'Stop 0: The heading is "90".'),
        ({"stops": ["moor"]}, 'Stop 0 is "moor".'),
        ({"stops": {"prompt": "moor"}}, "Give a list"),
        ({"path": [[0, 0, "0"]]}, "three finite numbers"),
        ({"models": {"loras": "one"}}, '"loras" is "one".'),
    ],
)
def test_a_mistake_in_a_spec_is_named(tmp_path, capsys, spec, message):
    path = spec_file(tmp_path / "spec.json", {"stops": [{"prompt": "moor"}]} | spec)
    refused(capsys, message, "generate", "--spec", path, "--out", tmp_path / "world")


def test_a_spec_means_the_same_however_its_numbers_are_spelled():
    plain = {"stops": [{"prompt": "moor", "seed": 4, "nadir_patch": 20.0}], "sky": 0}
    spelled = {"stops": [{"prompt": "moor", "seed": 4.0, "nadir_patch": 20, "projection": None}], "sky": 0.0}
    assert len({json.dumps(WorldSpec.from_json(spec).to_json()) for spec in (plain, spelled)}) == 1


@pytest.mark.parametrize("left", [slice(0), slice(100), None], ids=["empty", "cut off", "deleted"])
def test_a_lost_manifest_does_not_strand_the_folder(folder, left):
    done("redo", folder, "--sphere", 1)
    before, manifest = outcome(folder), folder / "world.json"
    manifest.unlink() if left is None else manifest.write_bytes(manifest.read_bytes()[left])
    assert open_world(folder).complete
    done("generate", "--out", folder)
    assert outcome(folder) == before and json.loads(manifest.read_bytes())["complete"]


def test_a_world_with_no_manifest_at_all_is_taken_up_by_its_own_sources(folder, photos, capsys):
    mine = edit(folder / "spheres/001/panorama.png")
    (folder / "world.json").write_bytes(b"")
    (folder / "world.backup.json").unlink()
    refused(capsys, "is empty", "generate", "--out", folder)
    refused(capsys, "lost its manifest", "generate", "--panorama", *photos[2:], "--out", folder)
    done("generate", "--panorama", *photos[:2], "--out", folder)
    assert places_of(mine, folder) == ["spheres/001/panorama.png"]


def test_no_result_of_another_method_is_used(folder, monkeypatch):
    done("generate", "--out", folder)
    assert not open_world(folder).timings["stages"]
    monkeypatch.setattr(build, "method_of", lambda *_: Method(99))
    done("generate", "--out", folder)
    assert set(open_world(folder).timings["stages"]) == {"panorama", "background", "fill", "lift"}


def test_the_people_finder_is_fetched_only_when_asked_for(folder, sketching, monkeypatch):
    fetched = []
    monkeypatch.setattr(sketching, "fetch", fetched.append)
    done("generate", "--out", folder)
    done("generate", "--out", folder, "--remove-people")
    assert [("sky" in roles, "people" in roles) for roles in fetched] == [(True, False), (True, True)]
