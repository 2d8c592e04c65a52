"""A tilted panorama is levelled from its picture, and a level one is left exactly alone."""

import fakes
import flats
import numpy as np
import pytest
from pictures import BLENDER_WORLDS, error, save, xmp
from PIL import Image
from scipy.spatial.transform import Rotation
from sketches import done
from sphericaldreamer.core.capture.poses.tilting import tilted
from sphericaldreamer.core.geometry.projection import panorama_rays
from sphericaldreamer.core.inputs.photographs import read_panorama
from sphericaldreamer.core.storage.images import read_colour
from sphericaldreamer.core.storage.manifest import open_world
from thumbnails import WIDTH, thumbnails

RAYS = panorama_rays(768)


def bundled(name):
    return read_panorama(next(path for path in BLENDER_WORLDS if path.stem == name), 1024)[0]


def room():
    return flats.photograph((0, 0, 1.7), np.eye(3), 768)[0]


def plain():
    """Nothing stands on it."""
    return fakes.meadow(768, posts=())[0]


def hillside():
    """Striped ground that slopes by 17°, above a level plain. The camera is level."""
    drop = RAYS @ np.float32([-0.3, 0, -1])
    on_slope = drop > 0.02
    x, y = np.moveaxis(RAYS[..., :2] / np.maximum(np.abs(drop), 0.02)[..., None], 2, 0)
    stripes = np.sign(np.sin(3 * x + y)) + np.sign(np.sin(4 * y - 2 * x))
    ground = np.dstack([80 + 20 * stripes, 120 + 20 * stripes, 40 + 0 * x])
    far = np.where(RAYS[..., 2:] < 0, (90, 110, 100), fakes.SKY)
    return np.where(on_slope[..., None], ground, far).astype(np.uint8)


def turn_by(degrees):
    return Rotation.from_rotvec(degrees * np.array([0.8, 0.6, 0]), degrees=True)


@pytest.fixture
def generate(tmp_path, capsys):
    """Returns the world's copy of a file, and what the user was told."""

    def run(file, *options, out="world"):
        capsys.readouterr()
        settings = "--keep-rig", "--quality", "draft", "--until", "panoramas", "--out", tmp_path / out
        done("generate", "--panorama", file, *settings, *options)
        world = open_world(tmp_path / out)
        return world.file(world.spec.stops[0].file), capsys.readouterr().err

    with thumbnails():
        yield run


def degrees_off(copy, turn):
    """The most by which the horizon is missed, in a picture of true latitudes that has the copy's tags."""
    latitude = np.degrees(np.arcsin((RAYS @ turn.apply([0, 0, 1])).clip(-1, 1)))
    with Image.open(copy) as image:
        levels = np.rint(128 + 4 * latitude.clip(-30, 30)).astype(np.uint8)
        probe = save(copy.parents[3] / "probe.jpg", levels, xmp=image.info["xmp"])
    read = (read_panorama(probe, 768)[0][..., 0] - 128.0) / 4
    return np.abs(read[191:193].mean(axis=0)).max() if read[0].mean() > 0 else 180


@pytest.mark.parametrize(
    ("scene", "degrees", "note"),
    [
        (room, 9, "is tilted by 9°"),
        (room, 35, "is tilted by 35°"),
        (lambda: bundled("courtyard"), 22, "was levelled"),
        (plain, 22, "was levelled"),
        (plain, 90, "was levelled"),
        (plain, 180, "is upside down"),
        (lambda: fakes.meadow(768)[0], 160, "is upside down"),
    ],
)
def test_a_tilted_panorama_is_levelled_with_a_note(generate, tmp_path, scene, degrees, note):
    copy, told = generate(save(tmp_path / "a.jpg", tilted(scene(), turn_by(degrees))))
    assert degrees_off(copy, turn_by(degrees)) < 2
    assert note in told and "--projection equirect" in told
    made = read_colour(tmp_path / "world/spheres/000/panorama.png")
    assert error(made, read_panorama(copy, WIDTH)[0]) == 0


def test_the_copy_keeps_its_pixels_and_its_tilt_and_the_user_has_a_way_out(generate, tmp_path):
    source = save(tmp_path / "a.jpg", tilted(room(), turn_by(22)))
    copy, _ = generate(source)
    with Image.open(source) as given, Image.open(copy) as kept:
        assert np.array_equal(given, kept) and degrees_off(copy, turn_by(22)) < 2
    assert generate(copy, out="second")[0].read_bytes() == copy.read_bytes()
    assert "levelled" not in generate(source, "--projection", "equirect")[1]
    made = read_colour(tmp_path / "world/spheres/000/panorama.png")
    assert error(made, read_panorama(source, WIDTH)[0]) == 0


def test_a_burnt_out_sky_below_is_no_stitchers_blank(generate, tmp_path):
    skyline = 0.35 + 0.15 * np.sign(np.cos(7 * np.arctan2(RAYS[..., 1], RAYS[..., 0])))
    street = np.where((RAYS[..., 2] > skyline)[..., None], 255, room() // 2).astype(np.uint8)
    copy, _ = generate(save(tmp_path / "a.jpg", street[::-1, ::-1]))
    colour, missing = read_panorama(copy, WIDTH)
    assert not missing.any() and colour[:20].min() > 250


def test_the_nadir_patch_covers_the_pole_from_which_a_camera_hung(generate, tmp_path):
    copy, _ = generate(save(tmp_path / "a.jpg", plain()[::-1, ::-1]))
    missing = read_panorama(copy, WIDTH, nadir_patch=20)[1]
    assert missing[:12].all() and not missing[17:].any()


def with_logo():
    return np.where(RAYS[..., 2:] < -0.9, 255, room() // 2).astype(np.uint8)


def with_window():
    window = (RAYS[..., 0] > 0.88) & (RAYS[..., 2] > -0.3)
    return np.where(window[..., None], 255, room() // 2).astype(np.uint8)


@pytest.mark.parametrize(
    "scene",
    [plain, hillside, with_logo, with_window, lambda: bundled("forest"), lambda: bundled("courtyard")],
)
def test_a_level_panorama_is_left_exactly_alone(generate, tmp_path, scene):
    source = save(tmp_path / "a.jpg", scene())
    copy, told = generate(source)
    assert "--projection" not in told
    assert np.array_equal(read_panorama(copy, WIDTH)[0], read_panorama(source, WIDTH)[0])


def test_tilt_tags_are_trusted_unless_the_picture_plainly_says_otherwise(generate, tmp_path):
    turn = Rotation.from_euler("x", -20, degrees=True)
    for roll, is_wrong in ((20, False), (15, False), (-5, True)):
        source = save(tmp_path / "a.jpg", tilted(room(), turn), xmp=xmp(PoseRollDegrees=roll))
        copy, told = generate(source, out=str(roll))
        assert ("levelled" in told) == is_wrong
        assert degrees_off(copy, turn) == pytest.approx(0 if is_wrong else 20 - roll, abs=1)


def test_a_level_street_or_meadow_does_not_wait_for_the_sky_network(generate, tmp_path, monkeypatch):
    monkeypatch.delattr(fakes.FakeSky, "likelihood")
    for name, scene in (("street", bundled("city")), ("meadow", fakes.meadow(768)[0])):
        assert "levelled" not in generate(save(tmp_path / "a.jpg", scene), out=name)[1]


@pytest.mark.real_models
@pytest.mark.parametrize(("name", "degrees"), [("city", 180), ("night", 22)])
def test_the_real_sky_network_levels_a_photograph(tmp_path, name, degrees):
    source = save(tmp_path / "a.jpg", tilted(bundled(name), turn_by(degrees)))
    settings = "--keep-rig", "--quality", "draft", "--until", "panoramas", "--out", tmp_path / "world"
    done("generate", "--panorama", source, *settings)
    assert degrees_off(next(tmp_path.glob("world/sources/*/a.jpg")), turn_by(degrees)) < 3


def test_a_pole_that_turned_with_the_picture_is_still_painted_out(tmp_path):
    shot = tilted(room(), turn_by(35)).clip(40)
    shot[-30:] = 10
    with thumbnails():
        options = "--quality", "draft", "--until", "panoramas", "--out", tmp_path / "world"
        done("generate", "--panorama", save(tmp_path / "a.jpg", shot), *options)
    assert read_colour(tmp_path / "world/spheres/000/panorama.png").max(axis=2).min() > 30


@pytest.mark.real_models
@pytest.mark.parametrize("degrees", [0, 180, 165])
def test_a_room_is_turned_only_if_it_is_upside_down(tmp_path, degrees):
    source = save(tmp_path / "a.jpg", tilted(bundled("interior"), turn_by(degrees)))
    options = "--keep-rig", "--quality", "draft", "--until", "panoramas", "--out", tmp_path / "world"
    done("generate", "--panorama", source, *options)
    assert degrees_off(next(tmp_path.glob("world/sources/*/a.jpg")), turn_by(degrees)) < 3
