"""A folder as it comes off a card: every photograph is placed, or the user is told why not."""

import shutil
from functools import cache
from pathlib import Path

import flats
import numpy as np
import pytest
from fakes import meadow, save_meadow
from pictures import save
from PIL import ExifTags, Image
from scipy.spatial.transform import Rotation
from sketches import done
from sphericaldreamer.core.capture.poses.tilting import tilted
from sphericaldreamer.core.geometry.projection import panorama_rays
from sphericaldreamer.core.route.poses import walks_of
from sphericaldreamer.core.storage.manifest import open_world
from thumbnails import thumbnails

WIDTH = 640
PLAN = flats.WALK[0], flats.WALK[1], flats.WALK[3]


@cache
def shot(index, seed=0):
    return flats.photograph((*PLAN[index], flats.EYE_HEIGHT), np.eye(3), WIDTH, seed)[0]


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card").mkdir()
    return tmp_path / "card"


@pytest.fixture
def generate(card, tmp_path, capsys):
    """Returns the folder's world, and what the user was told."""

    def run(*options):
        settings = "--keep-rig", "--quality", "draft", "--until", "panoramas", "--out", tmp_path / "world"
        done("generate", "--panorama", card, *settings, *options)
        return open_world(tmp_path / "world"), capsys.readouterr().err

    with thumbnails():
        yield run


def names(world):
    return [Path(stop.file).name for stop in world.spec.stops]


def test_copies_are_passed_over_and_any_name_will_do(card, generate):
    save(card / "1.jpg", shot(0))
    save(card / "2.jfif", shot(1))
    Image.fromarray(shot(2)).save(card / "3 at 10.32.05", "JPEG", quality=95)
    shutil.copy(card / "1.jpg", card / "1 - Copy.jpg")
    shutil.copy(card / "1.jpg", card / ".trashed-1.jpg")
    Image.fromarray(shot(1)).resize((600, 300)).save(card / "0 for the web.webp", quality=70)
    (card / "notes.txt").write_text("BM: the flat")
    world, told = generate()
    assert names(world) == ["1.jpg", "2.jfif", "3 at 10.32.05"] and walks_of(world.poses) == [range(3)]
    assert all(name in told for name in ("1 - Copy.jpg", ".trashed-1.jpg", "0 for the web.webp"))


def test_a_step_of_a_hands_length_is_no_copy(card, generate):
    for name, x in (("a.dat", 0.0), ("b.dat", 0.1)):
        Image.fromarray(flats.photograph((x, 0, 1.7), np.eye(3), 256)[0]).save(card / name, "PNG")
    assert names(generate("--layout", "open")[0]) == ["a.png", "b.png"]


@pytest.mark.parametrize("tilts", [[(24, 30)] * 3, [(25, 0), (-6, 8), (0, -30)]], ids=["common", "varying"])
def test_a_walk_with_a_camera_held_askew_is_level(card, generate, tilts):
    for index, tilt in enumerate(tilts):
        save(card / f"{index}.jpg", tilted(shot(index), Rotation.from_rotvec((*tilt, 0), degrees=True)))
    world, _ = generate()
    assert walks_of(world.poses) == [range(3)]
    step = np.subtract(world.poses[2].position, world.poses[0].position)
    assert abs(step[2]) < 0.03 and np.hypot(*step[:2]) == pytest.approx(1.82, rel=0.05)


def test_when_nothing_is_placed_one_note_says_why(card, generate):
    for seed in range(3):
        save_meadow(card / f"{seed}.png", width=512, seed=seed, posts=())
    world, told = generate()
    assert not walks_of(world.poses) and told.count("a place of its own") == 1
    assert "To rebuild one place" in told and "error" not in told


def test_many_links_with_one_reason_get_one_line(card, generate):
    for index in range(4):
        save(card / f"{index}.jpg", np.roll(shot(0), 50 * index, axis=1))
    _, told = generate()
    assert told.count("from the same spot") == 1 and "2 more links" in told


def under_a_roof(pixels):
    """It comes within 10° of the horizon."""
    roof = np.repeat(meadow(WIDTH, seed=5, posts=())[0][-1 : WIDTH // 4 - 1 : -1, :, 1:2], 2, axis=0)
    return np.where(panorama_rays(WIDTH)[..., 2:] < -0.17, roof, pixels)


def test_a_cars_roof_does_not_make_two_places_one_spot(card, generate):
    for index in range(2):
        save(card / f"{index}.jpg", under_a_roof(shot(2 * index, seed=index)))
    world, _ = generate()
    assert not walks_of(world.poses) and world.apart[0] and "same spot" not in world.apart[0]


def test_photographs_that_gps_puts_far_apart_are_said_to_be(card, generate):
    for index in range(2):
        tags = Image.Exif()
        fix = {1: "N", 2: (48.0, 51.0, 0.583 * index), 3: "E", 4: (2.0, 17.0, 0.0)}
        tags.get_ifd(ExifTags.IFD.GPSInfo).update(fix)
        save(card / f"{index}.jpg", under_a_roof(shot(2 * index, seed=index)), exif=tags)
    _, told = generate()
    assert "18 m apart by GPS" in told and "same spot" not in told


def test_a_retouched_copy_is_matched_afresh(card, generate):
    for index in range(2):
        save(card / f"{index}.jpg", shot(index))
    world, _ = generate()
    assert walks_of(world.poses)
    save(world.file(world.spec.stops[1].file), meadow(WIDTH)[0])
    assert not walks_of(generate()[0].poses)
