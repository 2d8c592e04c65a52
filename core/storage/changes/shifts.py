"""A revision names a part's points and, after an @, how far they are shifted. NumPy only."""

import numpy as np

from ...types import Array

PLACE = "place.json"  # In a part's folder: its revision.


def unshifted(revision: str) -> str:
    return revision.partition("@")[0]


def shift_of(revision: str) -> Array:
    return np.array((revision.partition("@")[2] or "0,0,0").split(","), float)


def shifted(revision: str, shift: Array) -> str:
    """Shifting back gives the first name again."""
    total = (shift_of(revision) + shift).round(4) + 0.0
    return unshifted(revision) + ("@" + ",".join(map(str, total.tolist())) if total.any() else "")


def shift_between(old: str, new: str) -> Array | None:
    """(3,) metres. None if they are not the same points."""
    return (shift_of(new) - shift_of(old)).round(4) if unshifted(old) == unshifted(new) else None
