"""Files as people have them: each gives its clean twin's panorama, or a message."""

import struct
import zlib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest
from fakes import FakeModels
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageOps
from PIL.PngImagePlugin import PngInfo
from PIL.TiffImagePlugin import IFDRational
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.geometry.colour import to_bytes, to_linear, to_srgb
from sphericaldreamer.core.geometry.projection import camera_rays, latitudes, panorama_rays
from sphericaldreamer.core.geometry.wrapped import sample
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import oiio, read_colour
from sphericaldreamer.core.storage.photographs import (
    check_panorama,
    check_photograph,
    place_photograph,
    read_panorama,
)
from sphericaldreamer.core.types import Camera
from sphericaldreamer.core.worker.events import Silent

WIDTH = 512
BLENDER_WORLDS = sorted(Path(find_spec("bpy").origin).parent.glob("*/datafiles/studiolights/world/*.exr"))


def scene(rays):
    """A colour for every direction, with no symmetry, so that any misplacement shows."""
    x, y, z = np.moveaxis(rays, -1, 0)
    waves = [np.sin(5 * x + 3 * z + 1), np.sin(6 * y - 2 * x + 2), np.sin(7 * z + 2 * y + 3)]
    return to_bytes(128 + 90 * np.stack(waves, axis=-1))


def clean(width=WIDTH):
    return scene(panorama_rays(width))


@pytest.fixture(scope="module")
def forest():
    return read_panorama(next(path for path in BLENDER_WORLDS if path.stem == "forest"), WIDTH)[0]


def save(path, pixels, mode=None, **options):
    image = Image.fromarray(np.ascontiguousarray(pixels))
    (image.convert(mode) if mode else image).save(
        path, **{"quality": 95} | options if path.suffix != ".tif" else options
    )
    return path


def save_deep(path, pixels, kind):
    pixels = np.ascontiguousarray(np.atleast_3d(pixels))
    file = oiio.ImageOutput.create(str(path))
    assert file.open(str(path), oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], kind))
    assert file.write_image(pixels) and file.close()
    return path


def error(first, second):
    return np.abs(first.astype(float) - second).mean()


def assert_reads_as(path, expected, tolerance=1.5, **options):
    check_panorama(path, **options)
    colour, missing = read_panorama(path, WIDTH, **options)
    assert colour.dtype == np.uint8 and not missing.any()
    assert error(colour, expected) <= tolerance


def assert_partly_reads_as_clean(path, expected_missing, slack=0.005, **options):
    colour, missing = read_panorama(path, WIDTH, **options)
    assert (missing != expected_missing).mean() <= slack
    assert error(colour[~missing], clean()[~missing]) < 1.5
    assert colour[missing].min() > 40


def xmp(elements=False, **fields):
    attributes = " ".join(f'GPano:{name}="{value}"' for name, value in fields.items())
    children = "".join(f"<GPano:{name}>{value}</GPano:{name}>" for name, value in fields.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" '
        f"{'>' + children if elements else attributes + '>'}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def crop_fields(left, top, width, height, full=WIDTH):
    return {
        "FullPanoWidthPixels": full,
        "FullPanoHeightPixels": full // 2,
        "CroppedAreaLeftPixels": left,
        "CroppedAreaTopPixels": top,
        "CroppedAreaImageWidthPixels": width,
        "CroppedAreaImageHeightPixels": height,
    }


def exif(orientation=1, **fields):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    tags.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base[name]: value for name, value in fields.items()})
    return tags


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


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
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


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_an_adobe_rgb_profile(tmp_path, suffix):
    primaries = {
        b"r": (0.6097, 0.3111, 0.0195),
        b"g": (0.2053, 0.6257, 0.0609),
        b"b": (0.1492, 0.0632, 0.7446),
    }
    tags = {name + b"XYZ": b"XYZ \0\0\0\0" + fixed(*xyz) for name, xyz in primaries.items()}
    profile = icc_profile(b"RGB ", b"mntr", b"XYZ ", tags | {name + b"TRC": gamma(2.2) for name in primaries})
    from_srgb = np.array([[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]])
    stored = to_bytes(255 * (to_linear(clean()) @ from_srgb.T) ** (1 / 2.2))
    assert error(stored, clean()) > 5
    assert_reads_as(save(tmp_path / f"a{suffix}", stored, icc_profile=profile), clean(), 2.5)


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


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".exr", ".hdr"])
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


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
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
    path = save(tmp_path / f"a{suffix}", pixels, lossless=True, subsampling=0, **options)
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


def test_the_nadir_is_patched_after_levelling(tmp_path):
    path = save(tmp_path / "a.jpg", clean()[::-1, ::-1], xmp=xmp(PoseRollDegrees=180), subsampling=0)
    below = panorama_rays(WIDTH)[..., 2] < -np.cos(np.radians(25))
    assert_partly_reads_as_clean(path, below, slack=0, nadir_patch=25)
    for options in ({"nadir_patch": 90}, {"nadir_patch": np.nan}, {"projection": "cube"}):
        with pytest.raises(UserError):
            check_panorama(path, **options)


def other_eye(panorama):
    """Parallax of a degree or two, more toward the ground."""
    columns, rows = np.meshgrid(np.arange(WIDTH, dtype=np.float32), np.arange(WIDTH // 2, dtype=np.float32))
    return cv2.remap(panorama, columns + rows / 80, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def cube_faces(panorama):
    turns = [(-90, 0), (90, 0), (0, 90), (0, -90), (0, 0), (180, 0)]
    return [sample(panorama, camera_rays(Camera((0, 0, 0), 128, 128, *turn, fov=90))) for turn in turns]


def cube_cross(panorama):
    right, left, up, down, front, back = cube_faces(panorama)
    blank = np.zeros_like(up)
    rows = [[blank, up, blank, blank], [left, front, right, back], [blank, down, blank, blank]]
    return np.vstack([np.hstack(row) for row in rows])


def dual_fisheye(panorama):
    left, up = np.meshgrid(*[np.linspace(1, -1, 256)] * 2)
    radius = np.hypot(left, up)
    angle = radius * np.radians(95)
    rays = np.stack([np.cos(angle), np.sin(angle) * left / radius, np.sin(angle) * up / radius], axis=-1)
    return np.hstack(
        [sample(panorama, rays * (side, side, 1)) * (radius <= 1)[..., None] for side in (1, -1)]
    )


LOOK_ALIKES = [
    (
        lambda eye: np.vstack([eye, other_eye(eye)]),
        "stereo pair, one eye above the other.*--projection stereo",
    ),
    (lambda eye: np.hstack([eye, other_eye(eye)]), "stereo pair, side by side.*--projection stereo"),
    (lambda eye: np.hstack([eye[:, 128:384], other_eye(eye)[:, 128:384]]), "stereo pair of 180°"),
    (cube_cross, "cube map"),
    (lambda whole: np.rot90(cube_cross(whole)), "cube map"),
    (lambda whole: np.hstack(cube_faces(whole)), "cube map"),
    (lambda whole: np.vstack(np.split(np.hstack(cube_faces(whole)), 2, axis=1)), "cube map"),
    (dual_fisheye, "dual fisheye.*--projection equirect"),
    (lambda whole: np.pad(dual_fisheye(whole), ((0, 32), (0, 0), (0, 0))), "dual fisheye"),
    (lambda whole: whole[64:192], "wide strip.*--projection strip"),
    (lambda whole: whole[85:170], "wide strip"),
    (lambda whole: whole[30:210, :240], "ordinary photograph.*--image"),
    (lambda whole: whole[30:210, :270], "ordinary photograph"),
]


@pytest.mark.parametrize(("make", "words"), LOOK_ALIKES, ids=[words[:22] for _, words in LOOK_ALIKES])
def test_a_look_alike_is_named_and_never_stretched(tmp_path, forest, make, words):
    with pytest.raises(UserError, match=words):
        check_panorama(save(tmp_path / "a.jpg", make(forest), quality=85))


def test_real_panoramas_are_not_taken_for_look_alikes():
    assert len(BLENDER_WORLDS) >= 8
    for path in BLENDER_WORLDS:
        assert not read_panorama(path, WIDTH)[1].any()


def test_stereo_pairs_and_strips_are_read_on_request(tmp_path, forest):
    for stack in (np.vstack, np.hstack):
        assert_reads_as(
            save(tmp_path / "a.png", stack([clean(), 255 - clean()])), clean(), 0, projection="stereo"
        )
    poles = (np.abs(latitudes(256)) > np.pi / 4)[:, None]
    assert_partly_reads_as_clean(
        save(tmp_path / "b.png", clean()[64:192]), poles, slack=0, projection="strip"
    )
    check_panorama(save(tmp_path / "c.png", dual_fisheye(forest)), projection="equirect")
    with pytest.raises(UserError, match="not a stereo pair"):
        check_panorama(tmp_path / "c.png", projection="stereo")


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


def test_a_photograph_of_unknown_width_or_a_panorama_is_refused(tmp_path):
    with pytest.raises(UserError, match="--fov"):
        check_photograph(save(tmp_path / "a.jpg", clean()[:, :300]), None)
    with pytest.raises(UserError, match="--panorama"):
        check_photograph(save(tmp_path / "b.jpg", clean(), xmp=xmp(**crop_fields(0, 0, 512, 256))), 70)
