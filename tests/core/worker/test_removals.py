"""What was removed is in no picture of a world's folder, and in no export."""

import json
import shutil

import numpy as np
import pytest
from fakes import SKY, meadow
from PIL import Image
from sketches import done, files, refused, spec_file, stopped_at
from sketches import run as run_command
from sphericaldreamer.core.geometry.colour import to_linear
from sphericaldreamer.core.storage.images import read_colour, read_mask, write_image
from thumbnails import REFINE, WIDTH, files_showing, is_person, thumbnails

EXPORTS = {
    "mesh.glb": "mesh",
    "page.html": "web",
    "splats.ply": "splats",
    "a.spz": "splats",
    "dots.ply": "points",
}
DRAFT = ("--quality", "draft", "--no-match-colour")
PANORAMAS = ("--until", "panoramas")


def is_secret(red, green, blue):
    """The yellow land or the pink sky of the photograph that is to be forgotten."""
    return (red > 200) & (((green > 200) & (blue < 110)) | ((green < 150) & (blue > 200)))


@pytest.fixture(scope="module", autouse=True)
def small():
    with thumbnails(coarse=True):
        yield


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shots")
    for seed, name in enumerate(("crowd", "party", "picnic")):
        write_image(folder / f"{name}.png", meadow(2 * WIDTH, seed)[0])
    write_image(folder / "empty.png", meadow(WIDTH, 4, posts=())[0])
    colour, depth, _ = meadow(WIDTH, 5, posts=())
    colour[..., :2] = np.where(np.isinf(depth)[..., None], (240, 120), 215 + colour[..., :2] // 8)
    write_image(folder / "secret.png", colour)
    cave = meadow(WIDTH, 6, posts=())[0]
    cave[(cave == SKY).all(axis=2)] = (70, 130, 30)
    write_image(folder / "cave.png", cave)
    return {path.stem: path for path in folder.iterdir()}


@pytest.fixture
def showing(tmp_path):
    return lambda is_it, folder: files_showing(is_it, folder, tmp_path / "unpacked")


def exported(world, folder):
    for name, kind in EXPORTS.items():
        done("export", world, "--as", kind, "--budget", 20_000, "--all-skies", "--out", folder / name)
    done("render", world, "--at", 2, 0, 1.7, "--equirect", "--width", 128, "--out", folder / "view.png")
    return folder


def retouch(path):
    """Paints a white cloud, as a paint program saves it. Returns the file's bytes."""
    colour = read_colour(path)
    colour[4:12, 20:60] = 255
    Image.fromarray(colour).save(path)
    return path.read_bytes()


def has_cloud(path):
    return read_colour(path)[6:10, 25:55].min() > 240


def test_no_picture_of_a_lived_in_world_or_its_exports_keeps_a_removed_person(shots, tmp_path, showing):
    world = tmp_path / "sent" / "world"
    sources = (shots[name] for name in ("crowd", "party", "picnic"))
    done("generate", "--panorama", *sources, *DRAFT, *PANORAMAS, "--out", world)
    # These people are no objects, so a join's render shows them.
    write_image(world / "spheres/002/foreground.png", np.zeros((32, 64), bool))
    done("generate", "--out", world)
    names = ("spheres/000/panorama.png", "spheres/002/panorama.png", "joins/000/panorama.png")
    mine = [retouch(world / name) for name in names]
    copy = next(world.glob("sources/*/party.png"))
    mine += [retouch(copy), shutil.copy(copy, copy.with_name("party - Copy.png")).read_bytes()]
    shutil.copy(shots["crowd"], world / "spheres/000/my layers.png")
    shutil.copy(shots["picnic"], world / "sky.png")
    done("remove", world, "--sphere", 2)
    done("refine", world, *REFINE)
    done("repaint", world, "--at", 0, 0, 1.7, "--pitch", -50, "--circle", 512, 288, 80, "--to", "compose")
    done(
        "render", world, "--at", 0, 0, 1.7, "--equirect", "--width", 128, "--out", world / "evaluation/a.png"
    )
    before = {name.split("/")[0] for name in showing(is_person, world)}
    assert before >= {"sources", "spheres", "joins", "refined", "repainted", "history", "edits", "evaluation"}
    assert showing(is_person, exported(world, tmp_path / "before")) >= {*EXPORTS, "view.png"}

    done("generate", "--out", world, "--remove-people")
    assert not showing(is_person, world) and not showing(is_person, exported(world, tmp_path / "after"))
    assert has_cloud(world / names[0]) and has_cloud(copy)
    assert all(content in files(tmp_path / "sent").values() for content in mine)
    done("undo", world, *PANORAMAS)  # The stroke, and then the removal.
    done("undo", world, *PANORAMAS)
    assert (world / "spheres/002/panorama.png").is_file() and not showing(is_person, world)


def test_the_setting_is_the_worlds(shots, tmp_path, showing):
    world = tmp_path / "world"
    spec = spec_file(
        tmp_path / "spec.json", {"stops": [{"panorama": str(shots["crowd"])}], "quality": "draft"}
    )
    done("generate", "--spec", spec, "--remove-people", *PANORAMAS, "--out", world)
    for command in (
        ("generate", "--spec", spec, "--out", world),
        ("insert", world, "--at", 0, "--panorama", shots["party"]),
        ("replace", world, "--sphere", 1, "--panorama", shots["picnic"]),
        ("insert", world, "--at", 2, "--image", shots["party"], "--fov", 80),
        *[("undo", world)] * 3,
    ):
        assert not showing(is_person, world / "sources")
        done(*command, *PANORAMAS)
        # A painter paints what it likes.
        assert not {
            name for name in showing(is_person, world) if not name.startswith(("spheres/002", "history"))
        }


def test_a_spec_may_ask_for_it_at_a_stop(shots, tmp_path, showing):
    stops = [{"panorama": str(shots["crowd"]), "remove_people": True}, {"panorama": str(shots["party"])}]
    spec = spec_file(tmp_path / "spec.json", {"stops": stops})
    done("generate", "--spec", spec, *DRAFT, *PANORAMAS, "--out", tmp_path / "world")
    assert not showing(is_person, tmp_path / "world")


def test_taking_the_setting_back_asks_for_the_originals(shots, tmp_path, capsys, showing):
    sources = ("--panorama", shots["crowd"], shots["empty"])
    world = ("generate", *DRAFT, *PANORAMAS, "--out", tmp_path / "world")
    done(*world, *sources)
    first = files(tmp_path / "world", "spheres/000")["spheres/000/panorama.png"]
    done(*world, "--remove-people")
    cleaned = files(tmp_path / "world")
    for option in ("--no-remove-people", "--keep-rig"):
        refused(capsys, "keeps crowd.png only with people", *world, option)
    assert files(tmp_path / "world") == cleaned
    done(*world, *sources)
    assert not showing(is_person, tmp_path / "world")
    done(*world, *sources, "--no-remove-people")
    assert (tmp_path / "world/spheres/000/panorama.png").read_bytes() == first


def tagged(pitch, roll):
    tags = f'GPano:PosePitchDegrees="{pitch}" GPano:PoseRollDegrees="{roll}"'
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" {tags}/>'
        "</rdf:RDF></x:xmpmeta>"
    ).encode()


@pytest.mark.parametrize("kind", ["tilted", "stereo", "strip", "light", "held"])
def test_a_copy_of_any_kind_loses_its_people_and_nothing_else(kind, tmp_path, showing):
    colour, _, people = meadow(2 * WIDTH)
    path, options = tmp_path / "shot.png", ()
    if kind == "tilted":
        Image.fromarray(colour).save(
            path := tmp_path / "shot.jpg", quality=98, subsampling=0, xmp=tagged(8, -6)
        )
    elif kind == "light":
        write_image(path := tmp_path / "shot.exr", to_linear(colour).astype(np.float32))
    elif kind == "held":
        colour[-20:] = 20  # The head of whoever holds the camera.
        write_image(path, colour)
    else:
        options = "--projection", kind
        write_image(path, np.vstack([colour, np.roll(colour, 6, 1)]) if kind == "stereo" else colour[32:-32])
    worlds = tmp_path / "with", tmp_path / "without"
    for world, more in zip(worlds, ((), ("--remove-people",)), strict=True):
        done("generate", "--panorama", path, *options, *DRAFT, *PANORAMAS, *more, "--out", world)
    assert showing(is_person, worlds[0] / "sources") and not showing(is_person, worlds[1])
    as_shot, cleaned = (read_colour(world / "spheres/000/panorama.png").astype(int) for world in worlds)
    removed = read_mask(worlds[1] / "spheres/000/removed.png")
    assert removed[is_person(*as_shot.T).T].all()
    assert np.abs(as_shot - cleaned)[~removed].mean() < 2
    if kind == "held":
        copy = read_colour(next(worlds[1].glob("sources/*/shot.png")))
        assert copy[-20:, :, 1].min() > 50 and np.array_equal(copy[:40], colour[:40])
        assert (copy != colour).any(axis=2)[:-40].mean() < 3 * people.mean()


def test_cleaning_may_be_stopped_anywhere(shots, tmp_path, monkeypatch, showing):
    first, command = tmp_path / "first", ("generate", "--remove-people", *PANORAMAS, "--out")
    done("generate", "--panorama", shots["crowd"], *DRAFT, "--out", first)
    retouch(first / "spheres/000/background.png")
    mine = retouch(first / "spheres/000/panorama.png")
    with stopped_at(monkeypatch, None) as changes:
        done(*command, shutil.copytree(first, tmp_path / "calm"))
    for moment in range(3, len(changes), len(changes) // 4):
        world = shutil.copytree(first, tmp_path / str(moment) / "world")
        with stopped_at(monkeypatch, moment):
            assert run_command(*command, world) == 130
        done(*command, world)
        assert not showing(is_person, world) and mine in files(world.parent).values()


@pytest.fixture(scope="module")
def with_secret(shots, tmp_path_factory):
    """The cave has no sky of its own, so it and its joins show the secret's."""
    world = tmp_path_factory.mktemp("secret") / "world"
    sources = (shots[name] for name in ("secret", "cave", "cave"))
    done("generate", "--panorama", *sources, *DRAFT, "--heading", 0, "--spacing", 8, "--out", world)
    done(
        "refine",
        world,
        "--camera",
        camera_file(world.parent),
        "--trajectory",
        "none",
        "--restorer",
        "classical",
    )
    return world


def camera_file(folder):
    path = folder / "camera.json"
    path.write_text(json.dumps([{"position": [1, 1, 1.7], "yaw": 0, "pitch": -20}]))
    return path


@pytest.mark.parametrize("until", [(), PANORAMAS], ids=["built", "panoramas first"])
def test_no_picture_keeps_a_forgotten_photograph(with_secret, tmp_path, capsys, showing, until):
    world = shutil.copytree(with_secret, tmp_path / "sent" / "world")
    copy = next(world.glob("sources/*/secret.png"))
    mine = [
        retouch(path) for path in (copy, world / "spheres/000/panorama.png", world / "joins/000/panorama.png")
    ]
    mine.append(retouch(next(world.glob("refined/spheres/000/sheets/ground-*.png"))))
    assert {"spheres/001/backdrop.png", "joins/001/render.png"} <= showing(is_secret, world)
    done("remove", world, "--sphere", 0, *until)
    capsys.readouterr()
    done("undo", world, "--forget")
    assert not showing(is_secret, world) and b"secret" not in b"".join(files(world).values())
    kept = files(tmp_path / "sent")
    assert all(content in kept.values() for content in mine) and "world-private" in capsys.readouterr().err
    if until:
        refused(capsys, "not finished", "export", world, "--out", tmp_path / "world.glb")
    else:
        assert not showing(is_secret, exported(world, tmp_path / "exports"))


def test_forgetting_reaches_a_stop_that_left_before_the_unfinished_change(with_secret, tmp_path, showing):
    world = shutil.copytree(with_secret, tmp_path / "world")
    done("remove", world, "--sphere", 0)
    done("reorder", world, "--sphere", 0, "--to", 1, *PANORAMAS)
    done("undo", world, "--forget")
    assert not showing(is_secret, world)
