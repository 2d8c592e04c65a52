"""Worlds from the real stages at thumbnail size, and a search of all that they leave, by pixels."""

import gzip
import io
import re
import struct
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import OpenImageIO
import pytest
from coarse import coarsen
from export_readers import GlbFile
from fakes import FakeModels
from page_files import files_in
from PIL import Image
from plyfile import PlyData
from sphericaldreamer.core.refine import loop
from sphericaldreamer.core.route import clearance
from sphericaldreamer.core.spec import PANORAMA_WIDTHS
from sphericaldreamer.core.worker import building
from sphericaldreamer.core.worker.commands import objects, refine

WIDTH = 256
REFINE = ("--trajectory", "left", "--restorer", "classical")
HARMONIC_0 = 0.5 / np.sqrt(np.pi)


def shrink(patch, coarse=False):
    if coarse:
        coarsen(patch.setitem)
    patch.setitem(PANORAMA_WIDTHS, "draft", WIDTH)
    patch.setattr(loop, "OPTIONS", replace(loop.OPTIONS, max_rounds=1, few_enlarged=-1))
    patch.setattr(clearance, "OPTIONS", replace(clearance.OPTIONS, probes=(12 if coarse else 6, 30)))
    patch.setattr("os.fsync", lambda _: None)


@contextmanager
def thumbnails(coarse=False):
    """Within it, a draft is `WIDTH` across, and the networks are fakes."""
    with pytest.MonkeyPatch.context() as patch:
        shrink(patch, coarse)
        for module in (building, objects, refine):
            patch.setattr(module, "open_models", lambda *_: FakeModels())
        yield


def is_person(red, green, blue):
    """The fake networks take red posts for people."""
    return (red > 160) & (red > green + 100) & (blue < 130)


def _picture(content):
    return np.array(Image.open(io.BytesIO(content)).convert("RGB")).reshape(-1, 3)


def _glb(path):
    glb = GlbFile(path)
    yield from (_picture(glb.view(image["bufferView"])) for image in glb.json.get("images", ()))


def _page(path, scratch):
    for name, content in files_in(path)[1].items():
        (scratch / name).write_bytes(content)
        yield from colours_in(scratch / name, scratch)


def _land(path):
    """A page's meshes and WebP textures, one after another."""
    data = path.read_bytes()
    for header in re.finditer(rb"RIFF(....)WEBP", data, re.DOTALL):
        yield _picture(data[header.start() : header.end(1) + int.from_bytes(header[1], "little")])


def _ply(path):
    points = PlyData.read(path)["vertex"].data
    if "red" in points.dtype.names:
        return np.column_stack([points[name] for name in ("red", "green", "blue")])
    return 255 * (0.5 + HARMONIC_0 * np.column_stack([points[f"f_dc_{k}"] for k in range(3)]))


def _spz(path):
    data = gzip.decompress(path.read_bytes())
    (count,) = struct.unpack_from("<I", data, 8)
    levels = np.frombuffer(data, np.uint8, 3 * count, 16 + 10 * count).reshape(-1, 3)
    return 255 * (0.5 + HARMONIC_0 * (levels / 255 - 0.5) / 0.15)


def colours_in(path, scratch):
    """Yields (N, 3) sRGB levels for each picture in a file."""
    suffix = path.suffix.lower()
    if suffix in (".png", ".jpg", ".webp"):
        yield _picture(path.read_bytes())
    elif suffix == ".exr" and ("sources" in path.parts or path.stem == "radiance"):  # Others hold metres.
        light = OpenImageIO.ImageBuf(str(path)).get_pixels()[..., :3].reshape(-1, 3)
        yield 255 * light.clip(0, 1) ** (1 / 2.2)
    elif suffix == ".npz":
        with np.load(path) as arrays:
            pictures = (a for a in arrays.values() if a.dtype == np.uint8 and a.shape[-1:] in ((3,), (4,)))
            yield from (picture[..., :3].reshape(-1, 3) for picture in pictures)
    elif suffix == ".glb":
        yield from _glb(path)
    elif suffix == ".bin":
        yield from _land(path)
    elif suffix == ".html":
        yield from _page(path, scratch)
    elif suffix in (".ply", ".spz"):
        yield (_ply if suffix == ".ply" else _spz)(path)


def files_showing(is_it, folder, scratch):
    """The names of all files under a folder, hidden ones too, with a pixel or a point of some colour."""
    scratch.mkdir(exist_ok=True)
    return {
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_file()
        and any(is_it(*colours.astype(int).T).any() for colours in colours_in(path, scratch))
    }
