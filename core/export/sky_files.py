"""The one sky that an export holds, and the pictures of skies that are written beside it."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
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
from .request import Export, free_name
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
    """Write each place's sky once, under the first of its stops that is exported."""
    skies, written = Skies(export.world), set()
    for stop in export.stops():
        if (place := export.world.graph.place_of(stop)) not in written:
            write_sky(export, turned(skies.of(stop), export), f"sky_{stop:03d}", reporter, stop)
            written.add(place)


def write_sky(export: Export, sky: Array, ending: str, reporter: Reporter, stop: int) -> None:
    """Write it as a PNG, and as a Radiance file too if the stop's sky has more range."""
    image, stem, text = Image.fromarray(sky), f"{export.path.stem}_{ending}", PngInfo()

    def named(suffix: str, may_replace: Callable[[Path], bool]) -> Path:
        if (path := free_name(export.path, stem, suffix, may_replace)).stem != stem:
            reporter.emit("note", message=f"{stem}{suffix} is yours and was kept. The sky is in {path}.")
        return path

    text.add_text(SEAL, _digest(image))
    with replacing(named(".png", partial(_may_replace, sky=image))) as scratch:
        image.save(scratch, pnginfo=text, compress_level=1)
    if (radiance := Skies(export.world).radiance(stop)) is not None:
        encoded = cv2.imencode(".hdr", cv2.cvtColor(turned(radiance, export), cv2.COLOR_RGB2BGR))[1].tobytes()
        signature, _, rest = encoded.partition(b"\n")
        with replacing(named(".hdr", _is_sealed)) as scratch:
            scratch.write_bytes(b"\n".join([signature, _seal(rest), rest]))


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
