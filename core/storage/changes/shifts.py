"""A revision names a part's points as they were made, and how far they were shifted since. NumPy only."""

import numpy as np

from ...types import Array

PLACE = "place.json"  # In a part's folder: where it stands, and the revision of its points there.


def unshifted(revision: str) -> str:
    return revision.partition("@")[0]


def _shift_of(revision: str) -> Array:
    return np.array((revision.partition("@")[2] or "0,0,0").split(","), float)


def shifted(revision: str, shift: Array) -> str:
    """Shifting back gives the first name again."""
    total = (_shift_of(revision) + shift).round(4) + 0.0
    return unshifted(revision) + ("@" + ",".join(map(str, total.tolist())) if total.any() else "")


def shift_between(old: str, new: str) -> Array | None:
    """(3,) metres. None if they are not the same points."""
    return (_shift_of(new) - _shift_of(old)).round(4) if unshifted(old) == unshifted(new) else None
