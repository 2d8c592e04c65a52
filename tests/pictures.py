"""A known scene, saved in the ways that people save pictures."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image
from sphericaldreamer.core.geometry.colour import to_bytes
from sphericaldreamer.core.geometry.projection import panorama_rays
from sphericaldreamer.core.inputs.photographs import check_panorama, read_panorama
from sphericaldreamer.core.storage.images import oiio

WIDTH = 512
BLENDER_WORLDS = sorted(Path(find_spec("bpy").origin).parent.glob("*/datafiles/studiolights/world/*.exr"))


def scene(rays):
    """A colour for every direction, with no symmetry, so that any misplacement shows."""
    x, y, z = np.moveaxis(rays, -1, 0)
    waves = [np.sin(5 * x + 3 * z + 1), np.sin(6 * y - 2 * x + 2), np.sin(7 * z + 2 * y + 3)]
    return to_bytes(128 + 90 * np.stack(waves, axis=-1))


def clean(width=WIDTH):
    return scene(panorama_rays(width))


def save(path, pixels, mode=None, **options):
    image = Image.fromarray(np.ascontiguousarray(pixels))
    (image.convert(mode) if mode else image).save(
        path, **{"quality": 95} | options if path.suffix != ".tif" else options
    )
    return path


def save_deep(path, pixels, kind, channels=None, **attributes):
    pixels = np.ascontiguousarray(np.atleast_3d(pixels))
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], kind)
    if channels:
        spec.channelnames, spec.alpha_channel = channels, -1
    for name, value in attributes.items():
        if isinstance(value, str):
            spec.attribute(name, value)
        else:
            spec.attribute(
                name,
                f"{'uint8' if isinstance(value, bytes) else 'float'}[{len(value)}]",
                np.array(list(value), np.uint8) if isinstance(value, bytes) else value,
            )
    file = oiio.ImageOutput.create(str(path))
    assert file.open(str(path), spec)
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
