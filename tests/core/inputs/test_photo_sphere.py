"""Crop and pose fields place a panorama on the sphere."""

from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import (
    WIDTH,
    assert_partly_reads_as_clean,
    assert_reads_as,
    clean,
    crop_fields,
    exif,
    save,
    scene,
    xmp,
)
from PIL.PngImagePlugin import PngInfo
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.geometry.projection import latitudes, panorama_rays
from sphericaldreamer.core.inputs.photographs import check_panorama, read_panorama


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif"])
@pytest.mark.parametrize(
    ("left", "width", "scale"), [(0, WIDTH, 1), (100, 300, 1), (400, 300, 0.7), (0, WIDTH, 3)]
)
def test_a_cropped_photo_sphere_is_placed_even_after_resizing(tmp_path, suffix, left, width, scale):
    crop = np.s_[40:190, np.arange(left, left + width) % WIDTH]
    pixels = cv2.resize(clean()[crop], None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    packet, text = xmp(elements=scale > 1, **crop_fields(left, 40, width, 150)), PngInfo()
    text.add_itxt("XML:com.adobe.xmp", packet.decode())
    options = {".png": {"pnginfo": text}, ".tif": {"tiffinfo": {700: packet}}}.get(suffix, {"xmp": packet})
    missing = np.ones((WIDTH // 2, WIDTH), bool)
    missing[crop] = False
    path = save(tmp_path / f"a{suffix}", pixels, lossless=True, subsampling="4:4:4", **options)
    assert_partly_reads_as_clean(path, missing, slack=0)


def test_xmp_inside_the_exif_segment(tmp_path):
    """As PTGui 10 writes it."""
    packet = b"http://ns.adobe.com/xap/1.0/\0" + xmp(**crop_fields(128, 64, 256, 100))
    path = save(tmp_path / "a.jpg", clean()[64:164, 128:384], exif=exif().tobytes() + packet, subsampling=0)
    missing = np.ones((WIDTH // 2, WIDTH), bool)
    missing[64:164, 128:384] = False
    assert_partly_reads_as_clean(path, missing, slack=0)


def test_a_cylindrical_photo_sphere(tmp_path):
    longitude, up = np.meshgrid(
        np.pi - (np.arange(512) + 0.5) * np.pi / 256, (79.5 - np.arange(160)) * np.pi / 256
    )
    rays = np.stack([np.cos(longitude), np.sin(longitude), up], axis=-1) / np.hypot(1, up)[..., None]
    packet = xmp(ProjectionType="cylindrical", **crop_fields(0, -80, 512, 160))
    missing = (np.abs(np.tan(latitudes(256))) > 80 * np.pi / 256)[:, None]
    assert_partly_reads_as_clean(save(tmp_path / "a.jpg", scene(rays), xmp=packet, subsampling=0), missing)


def test_crop_fields_that_no_longer_fit_the_picture_are_not_used(tmp_path):
    assert_reads_as(save(tmp_path / "a.jpg", clean(), xmp=xmp(**crop_fields(0, 40, 512, 150))), clean())
    with pytest.raises(UserError, match="wide strip"):
        check_panorama(save(tmp_path / "b.jpg", clean()[50:200], xmp=xmp(**crop_fields(0, 0, 512, 256))))


@pytest.mark.parametrize(("pitch", "roll"), [(12.5, 0), (0, -20), (-25, 35), (3, 180)])
def test_pitch_and_roll_are_levelled(tmp_path, pitch, roll):
    """The specification's R_X(pitch) · R_Y(roll), in its own axes: X east, Y north (ahead), Z up."""
    p, r = np.radians([pitch, roll])
    about_x = np.array([[1, 0, 0], [0, np.cos(p), -np.sin(p)], [0, np.sin(p), np.cos(p)]])
    about_y = np.array([[np.cos(r), 0, np.sin(r)], [0, 1, 0], [-np.sin(r), 0, np.cos(r)]])
    axes = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
    tilted = scene(panorama_rays(WIDTH) @ (axes.T @ about_x @ about_y @ axes).T)
    packet = xmp(PosePitchDegrees=pitch, PoseRollDegrees=roll, PoseHeadingDegrees=90)
    assert_reads_as(save(tmp_path / "a.jpg", tilted, xmp=packet), clean(), 2)


FIELD = st.integers(-80, 200) | st.floats() | st.integers() | st.text("ab -.e9", max_size=4)


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(
    st.dictionaries(
        st.sampled_from([*crop_fields(0, 0, 0, 0), "PosePitchDegrees", "PoseRollDegrees"]), FIELD
    ),
    st.sampled_from(["a.jpg", "a.webp"]),
)
def test_any_metadata_gives_a_panorama_or_a_message(tmp_path_factory, fields, name):
    packet = xmp(**crop_fields(0, 12, 128, 40, full=128) | fields)
    path = save(tmp_path_factory.getbasetemp() / name, clean(128)[12:52], xmp=packet)
    with suppress(UserError):
        colour, missing = read_panorama(path, 128)
        assert colour.shape == (64, 128, 3) and not missing.all()
