"""A panorama that was edited as a draft gets the photograph's detail back wherever it still shows it."""

from dataclasses import dataclass

import numpy as np

from ..geometry import wrapped
from ..storage.images import read_colour
from ..storage.pictures.edits import read_edit
from ..storage.steps import UNEDITED, Part
from ..storage.world import PANORAMA
from ..types import Array


@dataclass(frozen=True)
class DetailOptions:
    """How retouching is told from a change of tone."""

    grain: float = 1.5  # Pixels of the edit. Finer structure tells retouching from a change of tone.
    noise: float = 1.0  # Levels by which two scalings of one picture differ.
    alike: float = 0.2  # The energy of the structure's change, as a share of its own.
    unlike: float = 0.6  # Paint gives 1 or more.


OPTIONS = DetailOptions()


def read_panorama(part: Part) -> Array:
    """A part's `panorama.png`, at its own size or at that of the picture that it keeps out."""
    edit = read_edit(part.file(PANORAMA))
    if not (part.as_made(UNEDITED) and part.edited(PANORAMA)):
        return edit
    return with_detail(edit, read_colour(part.file(UNEDITED)))


def with_detail(edit: Array, unedited: Array) -> Array:
    """Both (H, 2H, 3) uint8. The result has the larger size, and scaled down it is the edit."""
    width = unedited.shape[1]
    if width <= edit.shape[1]:
        return edit
    small = wrapped.resize(unedited, edit.shape[1])

    def energy(picture: Array) -> Array:
        return wrapped.blur(
            ((picture - wrapped.blur(picture, OPTIONS.grain)) ** 2).mean(axis=2), OPTIONS.grain
        )

    change = energy(edit.astype(np.float32) - small) / (energy(small) + OPTIONS.noise**2)
    alike = wrapped.least_nearby(
        wrapped.smoothstep(change, OPTIONS.unlike, OPTIONS.alike).astype(np.float32), 1
    )
    detail = unedited.astype(np.int16) - wrapped.resize(small, width)
    detail = np.rint(detail * wrapped.resize(alike, width).clip(0, 1)[..., None]).astype(np.int16)
    return (wrapped.resize(edit, width) + detail).clip(0, 255).astype(np.uint8)
