"""Each kind of file reads as its clean twin, or is refused by name."""

import struct
import zlib
from itertools import product

import cv2
import numpy as np
import pytest
from pictures import (
    WIDTH,
    assert_reads_as,
    clean,
    error,
    exif,
    save,
    save_deep,
)
from PIL import ExifTags, Image, ImageCms, ImageOps
from PIL.PngImagePlugin import PngInfo
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.geometry.colour import to_bytes, to_linear, to_srgb
from sphericaldreamer.core.inputs.photographs import check_panorama, read_panorama


@pytest.mark.parametrize(
    ("name", "mode", "options", "tolerance"),
    [
        ("plain.jpg", None, {}, 1.5),
        ("progressive.jpg", None, {"progressive": True}, 1.5),
        ("inks.jpg", "CMYK", {}, 1.5),
        ("plain.png", None, {}, 0),
        ("opaque.png", "RGBA", {}, 0),
        ("lossy.webp", None, {}, 2),
        ("lossless.webp", None, {"lossless": True}, 0),
        ("phone.heic", None, {}, 2),
        ("web.avif", None, {}, 2),
        ("packed.tif", None, {"compression": "tiff_lzw"}, 0),
        ("inks.tif", "CMYK", {}, 0),
        ("UPPER CASE.JPG", None, {}, 1.5),
        ("гора 山 جبل 100%d #1.png", None, {}, 0),
        ("really a png.jpg", None, {"format": "png"}, 0),
    ],
)
def test_formats_and_names(tmp_path, name, mode, options, tolerance):
    assert_reads_as(save(tmp_path / name, clean(), mode, **options), clean(), tolerance)


@pytest.mark.parametrize(("name", "mode"), [("a.png", "L"), ("a.png", "LA"), ("a.png", "P"), ("a.jpg", "L")])
def test_grey_and_palette(tmp_path, name, mode):
    twin = np.array(Image.fromarray(clean()).convert(mode).convert("RGB"))
    assert_reads_as(save(tmp_path / name, clean(), mode), twin, 0.5)


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
def test_sixteen_bits(tmp_path, name):
    assert_reads_as(save_deep(tmp_path / name, clean().astype(np.uint16) * 257, "uint16"), clean(), 0)


@pytest.mark.parametrize(
    ("suffix", "orientation"),
    [*product([".jpg", ".png", ".webp", ".tif"], range(1, 9)), *product([".heic", ".avif"], [2, 6])],
)
def test_exif_rotation(tmp_path, orientation, suffix):
    stored = Image.fromarray(clean())
    stored.info["exif"] = exif({6: 8, 8: 6}.get(orientation, orientation)).tobytes()  # The inverse turn.
    stored = np.array(ImageOps.exif_transpose(stored))
    assert_reads_as(save(tmp_path / f"a{suffix}", stored, exif=exif(orientation).tobytes()), clean(), 2)


def test_exif_text_that_is_empty_or_not_utf8(tmp_path):
    tags = exif()
    tags.update({ExifTags.Base.Artist: "", ExifTags.Base.Copyright: b"\xa9 the photographer"})
    assert_reads_as(save(tmp_path / "a.jpg", clean(), exif=tags.tobytes()), clean())


def icc_profile(space, kind, connection, tags):
    header = struct.pack(">4x4x4s4s4s4s12x4s28x", b"\2\x10\0\0", kind, space, connection, b"acsp")
    table, body = b"", b""
    for name, data in tags.items():
        table += struct.pack(">4sII", name, 132 + 12 * len(tags) + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    whole = (
        (header + fixed(0.9642, 1, 0.8249)).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body
    )
    return struct.pack(">I", len(whole)) + whole[4:]


def fixed(*numbers):
    return np.rint(np.array(numbers) * 65536).astype(">i4").tobytes()


def gamma(value):
    return b"curv" + struct.pack(">4xIH", 1, round(value * 256))


def adobe_rgb(exponent):
    """The profile, and the scene's values under it in 0..1."""
    primaries = {
        b"r": (0.6097, 0.3111, 0.0195),
        b"g": (0.2053, 0.6257, 0.0609),
        b"b": (0.1492, 0.0632, 0.7446),
    }
    tags = {name + b"XYZ": b"XYZ \0\0\0\0" + fixed(*xyz) for name, xyz in primaries.items()}
    profile = icc_profile(
        b"RGB ", b"mntr", b"XYZ ", tags | {name + b"TRC": gamma(exponent) for name in primaries}
    )
    from_srgb = np.array([[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]])
    return profile, (to_linear(clean()) @ from_srgb.T) ** (1 / exponent)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".heic", ".avif"])
def test_an_adobe_rgb_profile(tmp_path, suffix):
    profile, values = adobe_rgb(2.2)
    stored = to_bytes(255 * values)
    assert error(stored, clean()) > 5
    assert_reads_as(save(tmp_path / f"a{suffix}", stored, icc_profile=profile), clean(), 2.5)


def exposed(tmp_path):
    return read_panorama(save_deep(tmp_path / "twin.exr", to_linear(clean()), "float"), WIDTH)[0]


@pytest.mark.parametrize(("kind", "exponent"), [("float", 2.2), ("uint16", 2.2), ("uint16", 1), ("float", 1)])
def test_a_deep_tiffs_profile(tmp_path, kind, exponent):
    profile, values = adobe_rgb(exponent)
    path = save_deep(tmp_path / "a.tif", values.astype(np.float32), kind, ICCProfile=profile)
    assert_reads_as(path, exposed(tmp_path) if (kind, exponent) == ("float", 1) else clean(), 0.6)


# From linear sRGB, as the standards publish them.
TO_ACESCG = np.array([[0.6131, 0.3395, 0.0474], [0.0702, 0.9164, 0.0134], [0.0206, 0.1096, 0.8698]])
TO_REC2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])


@pytest.mark.parametrize(
    "attribute",
    [
        {"chromaticities": (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)},
        {"colorInteropID": "lin_ap1_scene"},
    ],
)
def test_an_exrs_primaries(tmp_path, attribute):
    light = (to_linear(clean()) @ TO_ACESCG.T).astype(np.float32)
    assert_reads_as(save_deep(tmp_path / "a.exr", light, "half", **attribute), exposed(tmp_path), 0.3)


def test_a_pngs_gamma_and_primaries(tmp_path):
    chunks = PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 100000))
    chunks.add(b"cHRM", struct.pack(">8I", 31270, 32900, 70800, 29200, 17000, 79700, 13100, 4600))
    stored = to_bytes(255 * to_linear(clean()) @ TO_REC2020.T)
    assert_reads_as(save(tmp_path / "a.png", stored, pnginfo=chunks), clean())


def test_a_heic_in_rec2100(tmp_path):
    power = (to_linear(clean()) @ TO_REC2020.T * 0.02) ** (2610 / 16384)
    stored = to_bytes(255 * ((107 + 2413 * power) / (128 + 2392 * power)) ** (2523 / 32))
    codes = {
        "color_primaries": 9,
        "transfer_characteristics": 16,
        "matrix_coefficients": 0,
        "full_range_flag": 1,
    }
    path = save(tmp_path / "a.heic", stored, quality=-1, chroma=444, **codes)
    assert_reads_as(path, exposed(tmp_path), 2.5)


def test_the_combined_pass_of_a_render(tmp_path):
    names = [f"ViewLayer.{name}.{channel}" for name in ("AO", "Combined") for channel in "RGB"]
    passes = np.dstack([to_linear(255 - clean()), to_linear(clean())])
    assert_reads_as(save_deep(tmp_path / "a.exr", passes, "float", names), exposed(tmp_path), 0)
    names = [name.replace("Combined", "Normal") for name in names]
    with pytest.raises(UserError, match="no combined"):
        check_panorama(save_deep(tmp_path / "b.exr", passes, "float", names))


def test_a_raw_file_is_named_and_its_preview_is_not_used(tmp_path):
    preview = save(tmp_path / "a.tif", clean(), tiffinfo={254: 1})
    for path in (preview, save(tmp_path / "a.DNG", clean(), format="tiff")):
        with pytest.raises(UserError, match="raw file"):
            check_panorama(path)


def test_a_jpeg_with_a_harmless_fault_in_its_header(tmp_path):
    """Samsung's cameras leave the scan's last three parameters zero."""
    content = save(tmp_path / "a.jpg", clean()).read_bytes()
    faulty = content.replace(b"\x03\x11\x00\x3f\x00", b"\x03\x11\x00\x00\x00", 1)
    assert faulty != content
    (tmp_path / "a.jpg").write_bytes(faulty + b"a trailer")
    assert_reads_as(tmp_path / "a.jpg", clean())


@pytest.mark.parametrize("lost", [np.s_[-20000:], np.s_[-20000:-15904]])
def test_a_jpeg_with_zeros_for_data_is_refused(tmp_path, forest, lost):
    content = np.fromfile(save(tmp_path / "a.jpg", forest), np.uint8)
    content[lost] = 0
    content.tofile(tmp_path / "a.jpg")
    with pytest.raises(UserError, match="damaged"):
        check_panorama(tmp_path / "a.jpg")


def test_a_jpeg_whose_flat_sky_packs_into_zeros_is_whole(tmp_path):
    pixels = clean(2048) * (np.arange(1024) > 500)[:, None, None]
    assert bytes(512) in save(tmp_path / "a.jpg", pixels, optimize=True).read_bytes()
    check_panorama(tmp_path / "a.jpg")


def test_a_grey_profile(tmp_path):
    notice = b"text" + bytes(range(256))  # libpng drops a profile that packs into very few bytes.
    profile = icc_profile(b"GRAY", b"mntr", b"XYZ ", {b"kTRC": gamma(1), b"cprt": notice})
    path = save(tmp_path / "a.png", clean()[..., 0], icc_profile=profile)
    assert_reads_as(path, to_srgb(clean()[..., :1] / 255))


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_a_cmyk_profile(tmp_path, suffix):
    """This press's magenta and yellow are blank: its pictures are grey, with the cyan plate's lightness."""
    lab = np.full((2, 2, 2, 2, 3), 128, np.uint8)
    lab[0, ..., 0], lab[1, ..., 0] = 255, 0
    ramp = bytes(range(256))
    table = (
        b"mft1"
        + bytes([0, 0, 0, 0, 4, 3, 2, 0])
        + fixed(*np.eye(3).flat)
        + ramp * 4
        + lab.tobytes()
        + ramp * 3
    )
    profile = icc_profile(b"CMYK", b"prtr", b"Lab ", {b"A2B0": table, b"A2B1": table})
    path = save(tmp_path / f"a{suffix}", clean(), "CMYK", icc_profile=profile)
    assert_reads_as(path, to_srgb(((clean()[..., :1] / 2.55 + 16) / 116) ** 3))


def test_an_srgb_profile_changes_nothing_and_a_broken_one_is_named(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert_reads_as(save(tmp_path / "a.png", clean(), icc_profile=profile), clean(), 0)
    with pytest.raises(UserError, match="colour profile"):
        check_panorama(
            save(tmp_path / "b.jpg", clean(), icc_profile=icc_profile(b"RGB ", b"mntr", b"XYZ ", {}))
        )


@pytest.mark.parametrize(("name", "kind"), [("a.hdr", "float"), ("a.EXR", "half"), ("a.tif", "float")])
@pytest.mark.parametrize("gain", [0.02, 500])
def test_light_is_exposed_whatever_its_scale(tmp_path, name, kind, gain):
    twin = read_panorama(save_deep(tmp_path / "twin.exr", to_linear(clean()), "float"), WIDTH)[0]
    assert 100 < twin.mean() < 140
    assert_reads_as(save_deep(tmp_path / name, to_linear(clean()) * np.float32(gain), kind), twin)


@pytest.mark.parametrize("width", [WIDTH // 2, WIDTH])
@pytest.mark.parametrize("value", [1e5, np.inf, np.nan, -np.inf])
def test_a_sun_or_a_nan_spoils_nothing_else(tmp_path, value, width):
    light = to_linear(clean())
    twin = read_panorama(save_deep(tmp_path / "twin.exr", light, "float"), width)[0]
    light[60:62, 100:102] = value
    colour, missing = read_panorama(save_deep(tmp_path / "a.exr", light, "float"), width)
    changed = np.abs(colour.astype(int) - twin).max(axis=-1) > 1
    assert 1 <= changed.sum() <= 4
    assert np.array_equal(missing, changed & np.isnan(value))


def test_an_enlarged_sun_has_no_dark_ring(tmp_path):
    light = np.ones((128, 256, 3), np.float32)
    light[30, 100] = 1e5
    colour, _ = read_panorama(save_deep(tmp_path / "a.hdr", light, "float"), WIDTH)
    assert colour.min() > 0.8 * np.median(colour) and colour.max() > 200


@pytest.mark.parametrize("size", [(1025, 510), (1020, 513), (300, 150), (4000, 2000)])
def test_any_size_near_two_to_one(tmp_path, size):
    assert_reads_as(save(tmp_path / "a.jpg", cv2.resize(clean(1024), size)), clean(), 2)


def test_sixteen_k(tmp_path):
    cv2.imwrite(str(tmp_path / "a.jpg"), cv2.resize(clean(1024)[..., ::-1], (16384, 8192)))
    assert error(read_panorama(tmp_path / "a.jpg", WIDTH)[0], clean()) < 1.5


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    content = bytearray(save(tmp_path / "a.png", clean()).read_bytes())
    content[16:24] = struct.pack(">II", 40000, 20000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(UserError, match=r"40000×20000.*320 megapixels"):
        check_panorama(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".exr", ".hdr", ".heic", ".avif"])
def test_a_truncated_file_is_refused(tmp_path, suffix, forest):
    path = tmp_path / f"a{suffix}"
    save_deep(path, to_linear(forest), "float") if suffix in (".exr", ".hdr") else save(path, forest)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(UserError, match=r"damaged|not an image"):
        check_panorama(path)


def test_what_is_no_picture(tmp_path):
    (tmp_path / "notes.jpg").write_text("not a picture")
    (tmp_path / "empty.png").touch()
    save(tmp_path / "clear.png", np.zeros((32, 64, 4), np.uint8))
    cases = {"gone.jpg": "not exist", ".": "folder", "notes.jpg": "not an image", "empty.png": "not an image"}
    for name, words in (cases | {"clear.png": "transparent"}).items():
        with pytest.raises(UserError, match=words):
            check_panorama(tmp_path / name)
