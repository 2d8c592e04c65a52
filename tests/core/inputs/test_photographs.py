"""What a panorama or an ordinary photograph covers, and what is missing."""

import cv2
import numpy as np
import pytest
from fakes import FakeModels
from pictures import (
    WIDTH,
    assert_partly_reads_as_clean,
    clean,
    crop_fields,
    error,
    exif,
    save,
    save_deep,
    scene,
    xmp,
)
from PIL.TiffImagePlugin import IFDRational
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.geometry.projection import camera_rays, panorama_rays
from sphericaldreamer.core.inputs.photographs import (
    check_photograph,
    place_photograph,
    read_panorama,
)
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import read_colour
from sphericaldreamer.core.types import Camera
from sphericaldreamer.core.worker.events import Silent


@pytest.mark.parametrize("suffix", [".png", ".webp", ".tif", ".exr"])
def test_transparent_pixels_are_missing_and_leave_no_dark_fringe(tmp_path, suffix):
    shown = panorama_rays(1024)[..., 1] < 0.7
    pixels = np.dstack([clean(1024), np.full(shown.shape, 255, np.uint8)]) * shown[..., None]
    path = tmp_path / f"a{suffix}"
    if suffix == ".exr":
        save_deep(
            path, np.dstack([np.full((*shown.shape, 3), 3), np.ones(shown.shape)]) * shown[..., None], "half"
        )
    else:
        save(path, pixels, lossless=True)
    colour, missing = read_panorama(path, WIDTH)
    assert (missing != (panorama_rays(WIDTH)[..., 1] > 0.7)).mean() < 0.002
    assert np.abs(colour.astype(int) - (118 if suffix == ".exr" else clean()))[~missing].max() <= 3


def test_black_bars_at_the_poles_are_missing(tmp_path):
    bars = np.zeros((2048, 1), bool)
    bars[:320] = bars[-400:] = True
    path = save(tmp_path / "a.jpg", cv2.resize(clean(1024), (4096, 2048)) * ~bars[..., None])
    assert_partly_reads_as_clean(path, bars[4::8], slack=0.01)


@pytest.mark.parametrize("level", [0, 255])
def test_a_stitchers_ragged_blank_is_missing(tmp_path, level):
    rows, scallops = np.arange(WIDTH // 2)[:, None], 12 * np.abs(np.sin(np.arange(WIDTH) * np.pi / 64))
    blank = (rows < 40 - scallops) | (rows > 210 + scallops)
    path = save(tmp_path / "a.jpg", np.where(blank[..., None], level, clean()).astype(np.uint8), quality=80)
    missing = read_panorama(path, WIDTH)[1]
    assert missing[blank].all() and not missing[52:198].any()


def test_a_black_night_or_a_burnt_out_sky_is_no_blank(tmp_path, forest):
    rows = np.arange(WIDTH // 2)[:, None]
    night = (forest * np.clip((rows - 95) / 14, 0, 1)[..., None]).astype(np.uint8)
    roofs = 70 + np.arange(WIDTH) // 32 % 4 * 12
    burnt_out = np.where((rows < roofs)[..., None], 255, forest).astype(np.uint8)
    for pixels in (night, burnt_out):
        assert not read_panorama(save(tmp_path / "a.jpg", pixels), WIDTH)[1].any()


@pytest.mark.parametrize(("source", "width"), [(600, 2048), (2100, 4096)])
def test_full_quality_is_as_wide_as_its_source_needs(tmp_path, source, width):
    path = save(tmp_path / "a.jpg", cv2.resize(clean(), (source, source // 2)))
    assert read_panorama(path, 8192)[0].shape == (width // 2, width, 3)


def test_the_nadir_is_patched_after_levelling(tmp_path):
    path = save(tmp_path / "a.jpg", clean()[::-1, ::-1], xmp=xmp(PoseRollDegrees=180), subsampling=0)
    below = panorama_rays(WIDTH)[..., 2] < -np.cos(np.radians(25))
    assert_partly_reads_as_clean(path, below, slack=0, nadir_patch=25)
    for options in ({"nadir_patch": 90}, {"nadir_patch": np.nan}, {"projection": "cube"}):
        with pytest.raises(UserError, match=r"nadir patch|projection"):
            Stop(panorama=str(path), **options)


def test_mixed_files_enter_one_world_and_their_gaps_are_filled(tmp_path):
    files = [
        save(tmp_path / "大きい 写真.JPG", clean(3000), "CMYK"),
        save_deep(tmp_path / "small.tif", clean(400).astype(np.uint16) * 257, "uint16"),
        save(tmp_path / "crop.webp", clean()[40:200], xmp=xmp(**crop_fields(0, 40, 512, 160))),
    ]
    spec = WorldSpec(tuple(Stop(str(file)) for file in files), quality="draft")
    world = build_world(spec, tmp_path / "world", FakeModels(), None, Silent(), until_panoramas=True)
    panoramas = [read_colour(world.file(f"spheres/00{index}", "panorama.png")) for index in range(3)]
    assert all(error(panorama[90:390], clean(1024)[90:390]) < 2 for panorama in panoramas)
    for pole in (panoramas[2][:70], panoramas[2][-100:]):
        assert pole.mean() > 60 and pole.std(axis=1).mean() > 5


FOV_28MM = np.degrees(2 * np.arctan(18 / 28))
SENSOR = {  # 14 mm on an 18 mm sensor, in a file that was later made smaller.
    "FocalLength": IFDRational(14),
    "FocalPlaneXResolution": IFDRational(2000),
    "FocalPlaneResolutionUnit": 3,
    "ExifImageWidth": 3600,
    "ExifImageHeight": 2400,
}


@pytest.mark.parametrize(
    ("name", "tags", "fov"),
    [
        ("a.jpg", {}, FOV_28MM),
        ("a.jpg", {"FocalLengthIn35mmFilm": 28}, None),
        ("a.webp", {"FocalLengthIn35mmFilm": 28}, None),
        ("a.jpg", {"FocalLengthIn35mmFilm": 90}, FOV_28MM),
        ("a.jpg", SENSOR, None),
        ("a.webp", SENSOR, None),
    ],
)
def test_a_photograph_is_placed_by_its_field_of_view(tmp_path, name, tags, fov):
    photograph = scene(camera_rays(Camera((0, 0, 0), 600, 400, fov=FOV_28MM)))
    path = save(tmp_path / name, np.rot90(photograph), exif=exif(6, **tags).tobytes())
    check_photograph(path, fov)
    canvas, known = place_photograph(path, WIDTH, fov)
    assert abs(known[WIDTH // 4].mean() * 360 - FOV_28MM) < 1.5 and known[WIDTH // 4, WIDTH // 2]
    assert error(canvas[known], clean()[known]) < 1.5


def test_the_horizon_tilts_a_photograph(tmp_path):
    path = save(tmp_path / "a.png", scene(camera_rays(Camera((0, 0, 0), 400, 400, pitch=20, fov=90))))
    canvas, known = place_photograph(path, WIDTH, 90, horizon=0.5 + np.tan(np.radians(20)) / 2)
    assert known.mean() > 0.1 and error(canvas[known], clean()[known]) < 1.5


def test_a_photograph_of_unknown_width_or_a_panorama_is_refused(tmp_path):
    with pytest.raises(UserError, match="--fov"):
        check_photograph(save(tmp_path / "a.jpg", clean()[:, :300]), None)
    with pytest.raises(UserError, match="--panorama"):
        check_photograph(save(tmp_path / "b.jpg", clean(), xmp=xmp(**crop_fields(0, 0, 512, 256))), 70)
