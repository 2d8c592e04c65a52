"""The one sky that an export holds, and the pictures of skies that are written beside it."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import cv2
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
    """Read the file's sky, in world axes."""
    return Skies(export.world).of(export.sky_stop)


def turned(sky: Array, export: Export) -> Array:
    turn = turn_of(export.matrix)[:3, :3]
    if np.allclose(turn, np.eye(3), atol=1e-6):
        return sky
    return sample(sky, panorama_rays(sky.shape[1]) @ turn.astype(np.float32))


def write_all_skies(export: Export, reporter: Reporter) -> None:
    """The sky of a captured walk is written once, under the first of its stops that is exported."""
    skies, written = Skies(export.world), set()
    for stop in export.stops():
        if (place := export.world.graph.place_of(stop)) not in written:
            write_sky(export, turned(skies.of(stop), export), f"sky_{stop:03d}", reporter, stop)
            written.add(place)


def write_sky(export: Export, sky: Array, ending: str, reporter: Reporter, stop: int) -> None:
    """Write it as a PNG, and as a Radiance file too if the stop's sky has more range."""
    image, stem, text = Image.fromarray(sky), f"{export.path.stem}_{ending}", PngInfo()
    text.add_text(SEAL, _digest(image))
    path = _free_name(export.path.with_name(f"{stem}.png"), partial(_may_replace, sky=image), reporter)
    with replacing(path) as scratch:
        image.save(scratch, pnginfo=text, compress_level=1)
    radiance = Skies(export.world).radiance(stop)
    if radiance is not None:
        encoded = cv2.imencode(".hdr", cv2.cvtColor(turned(radiance, export), cv2.COLOR_RGB2BGR))[1].tobytes()
        signature, _, rest = encoded.partition(b"\n")
        with replacing(_free_name(export.path.with_name(f"{stem}.hdr"), _is_sealed, reporter)) as scratch:
            scratch.write_bytes(b"\n".join([signature, _seal(rest), rest]))


def _free_name(wanted: Path, may_replace: Callable[[Path], bool], reporter: Reporter) -> Path:
    """Nobody named this file, so it takes the place of nothing but an untouched export."""
    paths = (wanted if number == 1 else wanted.with_stem(f"{wanted.stem} ({number})") for number in count(1))
    path = next(path for path in paths if not path.is_symlink() and (not path.exists() or may_replace(path)))
    if path != wanted:
        reporter.emit("note", message=f"{wanted.name} is yours and was kept. The sky is in {path}.")
    return path


def _seal(content: bytes) -> bytes:
    """Return a comment for a Radiance file's header."""
    return f"# {SEAL} {hashlib.sha256(content).hexdigest()}".encode()


def _is_sealed(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        file.readline()
        return file.readline().rstrip() == _seal(file.read())
    return False


def _digest(image: Image.Image) -> str:
    return hashlib.sha256(image.tobytes()).hexdigest()


def _may_replace(path: Path, sky: Image.Image) -> bool:
    with suppress(OSError, SyntaxError, ValueError, Image.DecompressionBombError), Image.open(path) as old:
        return _digest(old) in (old.info.get(SEAL), _digest(sky))
    return False
