"""The one sky that an export holds, and the pictures of skies that are written beside it."""

import hashlib
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ..geometry.projection import panorama_rays
from ..geometry.wrapped import sample
from ..protocols import Reporter
from ..storage.atomic import replacing
from ..storage.skies import Skies
from ..types import Array
from .request import Export
from .transform import turn_of

SEAL = "SphericalDreamer sky"  # A text chunk with the hash of the pixels as they were exported.


def chosen_sky(export: Export) -> Array:
    """In world axes."""
    return Skies(export.world).of(export.spheres()[0] if export.sky_of is None else export.sky_of)


def turned(sky: Array, export: Export) -> Array:
    turn = turn_of(export.matrix)[:3, :3]
    if np.allclose(turn, np.eye(3), atol=1e-6):
        return sky
    return sample(sky, panorama_rays(sky.shape[1]) @ turn.astype(np.float32))


def write_all_skies(export: Export, reporter: Reporter) -> None:
    skies = Skies(export.world)
    for sphere in export.spheres():
        write_sky(export, turned(skies.of(sphere), export), f"sky_{sphere:03d}", reporter)


def write_sky(export: Export, sky: Array, ending: str, reporter: Reporter) -> None:
    """Nobody named this file, so it takes the place of nothing but an untouched export."""
    image, stem = Image.fromarray(sky), f"{export.path.stem}_{ending}"
    names = (f"{stem}.png" if number == 1 else f"{stem} ({number}).png" for number in count(1))
    path = next(path for path in map(export.path.with_name, names) if _may_replace(path, image))
    text = PngInfo()
    text.add_text(SEAL, _digest(image))
    with replacing(path) as scratch:
        image.save(scratch, pnginfo=text, compress_level=1)
    if path.stem != stem:
        reporter.emit("note", message=f"{stem}.png is yours and was kept. The sky is in {path}.")


def _digest(image: Image.Image) -> str:
    return hashlib.sha256(image.tobytes()).hexdigest()


def _may_replace(path: Path, sky: Image.Image) -> bool:
    if path.is_symlink():
        return False
    with suppress(OSError, SyntaxError, ValueError, Image.DecompressionBombError), Image.open(path) as old:
        return _digest(old) in (old.info.get(SEAL), _digest(sky))
    return not path.exists()
