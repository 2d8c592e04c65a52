"""What the user gave a world, or did to it, outlasts the commands that are not about it."""

import json
import shutil

import numpy as np
import pytest
from fakes import meadow
from PIL import Image
from sketches import done, files, places_of, refused, spec_file
from sphericaldreamer.core.storage.images import read_colour, read_pixels, write_image
from thumbnails import REFINE, WIDTH, thumbnails


@pytest.fixture(scope="module", autouse=True)
def small():
    with thumbnails(coarse=True):
        yield


@pytest.fixture(scope="module")
def refined_pair(photos, tmp_path_factory):
    world = tmp_path_factory.mktemp("pair") / "world"
    done("generate", "--panorama", *photos[:2], "--quality", "draft", "--heading", 0, "--out", world)
    done("refine", world, *REFINE)
    return world


@pytest.fixture
def world(refined_pair, tmp_path):
    return shutil.copytree(refined_pair, tmp_path / "world")


def paint(path):
    pixels = read_pixels(path)
    pixels[len(pixels) // 2 : -len(pixels) // 4, 8:24, :3] = 250, 250, 20
    Image.fromarray(pixels).save(path)
    return path.read_bytes()


def points(world):
    done("export", world, "--as", "points", "--out", path := world.parent / "points.ply")
    return path.read_bytes()


def listed(world, capsys):
    capsys.readouterr()
    done("objects", world)
    return dict(line.split(" in ") for line in capsys.readouterr().out.splitlines())


@pytest.mark.parametrize("options", [REFINE, (*REFINE, "--reach", 2), ("--discard",)], ids=str)
def test_a_painted_file_of_the_refinement_is_kept_and_named(world, capsys, options):
    mine = paint(next(world.glob("refined/spheres/001/sheets/ground-*.png")))
    done("refine", world, *options)
    (place,) = places_of(mine, world)
    assert place in capsys.readouterr().err and len(files(world, "edits")) == 1


def test_a_refinement_that_moves_with_its_stop_is_not_taken_for_the_users(world, photos):
    done("extend", world, "--panorama", photos[2])
    done("refine", world, *REFINE)
    mine = paint(next(world.glob("refined/spheres/002/sheets/ground-*.png")))
    done("insert", world, "--at", 1, "--panorama", photos[3])
    assert (world / "refined/spheres/003").is_dir()
    done("refine", world, "--discard")
    assert list(files(world, "edits").values()) == [mine]


def test_a_refinement_returns_when_all_changes_since_are_taken_back(world, photos):
    refined = points(world)
    done("move", world, "--sphere", 0, "--by", 0, 1, 0)
    done("extend", world, "--panorama", photos[2])
    done("undo", world)
    done("undo", world)
    shown = np.frombuffer(points(world), np.uint8)
    done("refine", world, "--off")
    assert len(shown) == len(refined) != len(points(world))


def test_a_retouched_source_is_used_and_kept_with_the_other_files_there(photos, tmp_path, capsys):
    world, until = tmp_path / "world", ("--until", "panoramas")
    generate = ("generate", "--quality", "draft", *until, "--out", world, "--panorama")
    done(*generate, *photos[:2])
    copy = next(world.glob(f"sources/*/{photos[1].name}"))
    mine = paint(copy)
    copy.with_name("notes.txt").write_text("mine")
    done(*generate, *photos[:2])
    assert np.array_equal(read_colour(world / "spheres/001/panorama.png"), read_colour(copy))
    assert copy.read_bytes() == mine
    capsys.readouterr()
    done(*generate, photos[0], "--replace")
    said = capsys.readouterr().err
    assert sorted(files(world, "edits").values()) == sorted([mine, b"mine"])
    assert all(name in said for name in files(world, "edits"))
    done(*generate, *photos[:2])
    assert copy.read_bytes() == mine and copy.with_name("notes.txt").read_text() == "mine"


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".exr"])
def test_a_copy_that_no_record_lists_is_still_told_from_a_retouched_one(photos, tmp_path, suffix):
    """As in a world that was made before there was such a record."""
    colour, world = meadow(WIDTH, 9)[0], tmp_path / "world"
    write_image(shot := tmp_path / f"shot{suffix}", colour / np.float32(255) if suffix == ".exr" else colour)
    generate = ("generate", "--quality", "draft", "--until", "panoramas", "--out", world, "--panorama")
    done(*generate, *photos[:2], shot)
    (world / "sources.json").unlink(missing_ok=True)
    mine = paint(next(world.glob(f"sources/*/{photos[1].name}")))
    done(*generate, photos[0], "--replace")
    assert list(files(world, "edits").values()) == [mine]


def test_a_deleted_object_stays_so_when_its_photograph_leaves_and_returns(world, photos, capsys):
    name = next(name for name, where in listed(world, capsys).items() if where.startswith("spheres/001"))
    done("objects", world, "--delete", name)
    done("remove", world, "--sphere", 1)
    done("extend", world, "--panorama", photos[1], "--heading", 0)
    assert listed(world, capsys)[name] == "spheres/001: deleted"


def test_objects_json_may_be_mended_by_hand(world, capsys):
    first, second, third = sorted(listed(world, capsys))[:3]
    done("objects", world, "--delete", first, second)
    path = world / "objects.json"
    lines = path.read_text().splitlines()
    path.write_text("\r\n".join(line for line in lines if second not in line), encoding="utf-16")
    assert [name for name, where in listed(world, capsys).items() if "deleted" in where] == [first]
    for mistake, cause in (('"Objects": [', '"Objects"'), ('"objects": [], "objects": [', "twice")):
        path.write_text(text := "\n".join(lines).replace('"objects": [', mistake))
        refused(capsys, cause, "objects", world, "--delete", third)
        assert path.read_text() == text
    path.write_text("\n".join(lines).replace(f'"{first}"', "null"))
    refused(capsys, "has no name", "objects", world)


@pytest.mark.parametrize(
    "damage", [{"parts": {}}, {"parts": {"spheres/001": "a"}}, {"headings": [0]}], ids=str
)
def test_a_manifest_that_lacks_its_parts_is_named_and_mended(world, capsys, damage):
    before, path = points(world), world / "world.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | damage))
    for kind, name in (("mesh", "a.glb"), ("web", "a.html"), ("splats", "a.ply"), ("points", "b.ply")):
        refused(capsys, "generate --out", "export", world, "--as", kind, "--out", world.parent / name)
    done("generate", "--out", world)
    assert points(world) == before


def test_the_same_spec_again_leaves_what_other_commands_did(sketching, photos, tmp_path):
    world, stops = tmp_path / "world", [{"panorama": str(photo)} for photo in photos[:3]]
    generate = ("generate", "--out", world, "--spec", spec_file(tmp_path / "spec.json", {"stops": stops}))

    def stored():
        return json.loads((world / "world.json").read_bytes())["spec"]["stops"]

    done(*generate)
    done("move", world, "--sphere", 1, "--by", 0, 2, 0)
    done("link", world, "--join", 1, "--layout", "tunnel")
    changed = stored()
    done(*generate)
    assert stored() == changed and (changed[1]["offset"], changed[2]["link"]) == ([0, 2, 0], "tunnel")
    spec_file(generate[-1], {"stops": [stop | {"offset": None} for stop in stops]})
    done(*generate)
    assert (stored()[1]["offset"], stored()[2]["link"]) == (None, "tunnel")
