"""The panoramas that the sky's and the rig's heads learn from: a user's own, and procedural scenes."""

from pathlib import Path

import cv2
import numpy as np

from ...errors import UserError
from ...geometry import wrapped
from ...inputs.photographs import read_panorama
from ...panorama.sky import find_sky
from ...protocols import SkyFinder
from ...storage.images import read_pixels
from ...types import Array
from ..truth import SCENES, VIEW_STATION, Blender, Truth
from .skies import UNKNOWN, WIDTH, Example

SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".hdr", ".exr")
LABEL = ".sky.png"


def _label(path: Path) -> Array:
    levels = read_pixels(path)[..., 0]
    if levels.shape[1] != 2 * len(levels):
        raise UserError(f"{path} is not twice as wide as high.", "Paint it over the whole panorama.")
    levels = cv2.resize(levels, (WIDTH, WIDTH // 2), interpolation=cv2.INTER_NEAREST_EXACT)
    return np.select([levels < 64, levels > 191], [0, 255], UNKNOWN).astype(np.uint8)


def read_photographs(folder: Path) -> list[tuple[Array, Array | None]]:
    """Read each panorama of a folder, and its label if one lies beside it."""
    pictures = [path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() in SUFFIXES]
    labels = {path: path.with_suffix(LABEL) for path in pictures if not path.name.lower().endswith(LABEL)}
    if not labels:
        raise UserError(f"{folder} holds no panoramas.", f"Give a folder of {', '.join(SUFFIXES)} files.")
    return [
        (read_panorama(path, WIDTH)[0], _label(label) if label.is_file() else None)
        for path, label in labels.items()
    ]


def labelled(colour: Array, label: Array | None, finder: SkyFinder) -> Example:
    """A picture that came without a label gets the present head's answer."""
    if label is None:
        label = find_sky(colour, finder.likelihood(colour)) * np.uint8(255)
    return Example(colour, label)


def rendered_scenes(blender: Blender, count: int) -> list[Example]:
    examples = []
    for index in range(count):
        seed, kind = divmod(index, len(SCENES))
        truth = Truth(blender, blender.scratch / str(index), SCENES[kind], seed, "standard")
        colour, sky = truth.panorama(VIEW_STATION), truth.depth(VIEW_STATION) == 0
        examples.append(Example(wrapped.resize(colour, WIDTH), wrapped.resize(sky, WIDTH) * np.uint8(255)))
    return examples
