"""A world's photographs are placed once, and stay placed."""

import json
import shutil
import sys
from dataclasses import replace
from unittest.mock import Mock

import flats
import numpy as np
import pytest
from fakes import FakeModels, save_meadow
from PIL import ExifTags, Image
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.capture.matching.pairs import Apart
from sphericaldreamer.core.capture.poses.anchoring import place_from_camera
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import lengths, rotation
from sphericaldreamer.core.inputs.photo_sphere import world_from_picture
from sphericaldreamer.core.inputs.photographs import open_panorama
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.pipeline.methods import method_of
from sphericaldreamer.core.pipeline.walks import evidence
from sphericaldreamer.core.pipeline.walks.matches import matched_points
from sphericaldreamer.core.route.poses import YAW_STEP, walks_of
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import read_colour, write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.steps import Part
from sphericaldreamer.core.storage.world import Method
from sphericaldreamer.core.worker.events import Silent

WIDTH = 640
POSITIONS, TURNS = flats.cameras()
NORTH, EAST = 48.8581234, 2.2945678


def save(path, position, turn):
    """With a GPS fix that is exact."""
    exif = Image.Exif()
    degrees = (
        np.degrees(position[1] / 6_371_000),
        np.degrees(position[0] / 6_371_000 / np.cos(np.radians(NORTH))),
    )
    fix = {1: "N", 2: (48.0, 51.0, 3600 * (NORTH + degrees[0] - 48.85)), 3: "E"}
    exif.get_ifd(ExifTags.IFD.GPSInfo).update(fix | {4: (2.0, 0.0, 3600 * (EAST + degrees[1] - 2))})
    Image.fromarray(flats.photograph(position, turn, WIDTH)[0]).save(path, quality=95, exif=exif)
    return path


def built(folder, files, **settings):
    stops = tuple(file if isinstance(file, Stop) else Stop(str(file), keep_rig=True) for file in files)
    spec = WorldSpec(stops, **{"quality": "draft"} | settings)
    return build_world(spec, folder, FakeModels(), None, Silent(), until_panoramas=True)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flat")
    return [save(folder / f"{index}.jpg", POSITIONS[index], TURNS[index]) for index in range(5)]


@pytest.fixture(scope="module")
def placed(photos, tmp_path_factory):
    return built(tmp_path_factory.mktemp("placed"), photos[:4])


@pytest.fixture
def folder(placed, tmp_path):
    return shutil.copytree(placed.folder, tmp_path / "world")


@pytest.fixture
def looks(monkeypatch):
    """One entry for each photograph whose features are found: True for a glance."""
    seen, find = [], evidence.find_features
    monkeypatch.setattr(evidence, "OPTIONS", replace(evidence.OPTIONS, glance_width=512))
    monkeypatch.setattr(evidence, "find_features", lambda *a: seen.append(len(a[0]) == 256) or find(*a))
    return seen


def to_flat(world):
    """The turn from the walk's axes to the flat's. A pose begins where its copy's own tilt leaves off."""
    tilts = (open_panorama(world.file(stop.file), "auto", None)[2] for stop in world.spec.stops)
    own = [
        place_from_camera(pose) @ world_from_picture(tilt)
        for pose, tilt in zip(world.poses, tilts, strict=True)
    ]
    return Rotation.from_matrix([TURNS[k] @ turn.T for k, turn in enumerate(own)]).mean()


def test_a_walk_through_a_flat_is_placed_level_and_in_metres(placed):
    assert walks_of(placed.poses) == [range(4)] and open_world(placed.folder).poses == placed.poses
    turn = to_flat(placed)
    assert np.degrees(np.arccos(turn.as_matrix()[2, 2])) < 0.5
    found = turn.apply([pose.position for pose in placed.poses])
    assert found == pytest.approx(POSITIONS[:4] - POSITIONS[0], abs=0.036)  # 2% of its length
    for pose in placed.poses:
        assert pose.yaw % YAW_STEP == 0 and pose.height == pytest.approx(flats.EYE_HEIGHT, rel=0.03)


def test_pycolmap_stays_out_of_the_process_that_loads_torch(placed):
    assert walks_of(placed.poses) and "pycolmap" not in sys.modules


def test_a_placed_panorama_and_its_points_are_in_the_axes_of_its_yaw(placed):
    axes = to_flat(placed).as_matrix() @ rotation(placed.poses[1].yaw)
    colour, depth = flats.photograph(POSITIONS[1], axes, WIDTH)
    made = wrapped.resize(read_colour(placed.file("spheres/001/panorama.png")), WIDTH)
    assert np.abs(made.astype(int) - colour).mean() < 2.5
    points = matched_points(Part(placed, "spheres/001"))
    error = np.abs(lengths(points) / wrapped.sample(depth, points) - 1)
    assert len(points) > 300 and np.median(error) < 0.02 and np.mean(error > 0.2) < 0.02


def test_poses_stay_through_resume_promotion_extension_and_removal(placed, folder, photos, looks):
    stored = [replace(stop, id=None) for stop in placed.spec.stops]
    assert built(folder, stored, quality="standard").poses == placed.poses and not looks
    assert built(folder, [*stored, photos[4]]).poses[:4] == placed.poses and looks.count(False) == 1
    assert built(folder, [stored[0], *stored[2:]]).poses == [placed.poses[0], *placed.poses[2:]]
    assert looks.count(False) == 1


def test_the_eye_height_scales_a_walk_and_turns_nothing(placed, folder, photos):
    for old, new in zip(placed.poses, built(folder, photos[:4], eye_height=1.75).poses, strict=True):
        assert (new.yaw, new.tilt) == (old.yaw, old.tilt)
        step = np.subtract(new.position, open_world(folder).poses[0].position)
        assert step == pytest.approx(np.multiply(old.position, 1.75 / 1.7), abs=2e-3)


def test_a_world_keeps_distances_and_no_coordinates(placed, folder, photos):
    def distances():
        files = folder.glob("sources/*/distances.json")
        return sorted(metres for file in files for metres in json.loads(file.read_text()).values())

    true = sorted(np.linalg.norm(POSITIONS[a] - POSITIONS[b]) for b in range(4) for a in range(b))
    assert distances() == pytest.approx(true, abs=0.01)
    for copy in folder.glob("sources/*/*.jpg"):
        with Image.open(copy) as image:
            assert not image.getexif().get_ifd(ExifTags.IFD.GPSInfo)
    assert not any(b"48.858" in file.read_bytes() for file in folder.rglob("*.json"))
    built(folder, placed.spec.stops[:2])
    assert distances() == pytest.approx([np.linalg.norm(POSITIONS[1] - POSITIONS[0])], abs=0.01)


def test_each_stop_that_cannot_be_placed_is_named(folder, photos, tmp_path):
    near = save(tmp_path / "near.jpg", POSITIONS[2] + (0.12, 0, 0), TURNS[5])
    write_image(tmp_path / "wall.png", np.full((256, 512, 3), 200, np.uint8))
    files = [*photos[:3], near, photos[3], tmp_path / "wall.png", photos[0]]
    world = built(folder, files)
    assert walks_of(world.poses) == [range(5)] and not any(world.apart[:4])
    causes = ["(wall.png) shows too little", "same file"]
    assert all(cause in said for cause, said in zip(causes, world.apart[4:], strict=True))
    with pytest.raises(UserError) as refusal:
        built(folder, [*files, Stop(prompt="a meadow")], layout="captured")
    assert all(cause in str(refusal.value) for cause in [*causes, "Sphere 7 is not a 360° photograph"])


def test_two_photographs_a_hand_apart_are_no_walk(photos, tmp_path):
    near = save(tmp_path / "near.jpg", POSITIONS[2] + (0.12, 0, 0), TURNS[5])
    world = built(tmp_path / "world", [photos[2], near])
    assert not world.poses and "from the same spot" in world.apart[0]


def test_a_refused_walk_leaves_a_new_folder_free_for_the_photographs_that_fit(photos, tmp_path):
    with pytest.raises(UserError, match="same file"):
        built(tmp_path / "new", [photos[0], photos[0]], layout="captured")
    assert not (tmp_path / "new").exists()


def test_other_places_cost_one_glance_each_and_an_open_layout_none(photos, tmp_path, looks):
    meadows = [save_meadow(tmp_path / f"{seed}.png", width=768, seed=seed, posts=()) for seed in range(2)]
    assert not built(tmp_path / "open", photos[:2], layout="open").poses and not looks
    for _ in range(2):
        assert not built(tmp_path / "auto", [photos[0], *meadows]).poses and looks == [True] * 3


@pytest.mark.parametrize(("step", "verdict"), [("glance", Apart.UNLIKE), ("pair", Apart.SAME_SPOT)])
def test_a_failed_match_stands_until_its_method_changes(photos, tmp_path, monkeypatch, step, verdict):
    def retuned(models, name):
        return Method(settings="retuned") if name.startswith(step) else method_of(models, name)

    with monkeypatch.context() as weaker:
        weaker.setattr(evidence, "match_pair", Mock(return_value=verdict))
        assert not built(tmp_path, photos[:2]).poses
    assert not built(tmp_path, photos[:2]).poses
    monkeypatch.setattr("sphericaldreamer.core.pipeline.build.method_of", retuned)
    assert built(tmp_path, photos[:2]).poses


def test_an_edit_waits_while_its_photograph_is_not_levelled(placed, folder, photos):
    path = folder / "spheres/000/panorama.png"
    write_image(path, edit := 255 - read_colour(path))
    assert not built(folder, photos[:4], layout="open").poses
    assert not np.array_equal(read_colour(path), edit)
    assert built(folder, photos[:4]).poses == placed.poses
    assert np.array_equal(read_colour(path), edit)
