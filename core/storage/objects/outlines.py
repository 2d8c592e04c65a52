"""An object is known by where its panorama shows it. That holds at any quality, wherever its stop stands."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

SLACK = 1.0  # Degrees added to each box, since a pole's width is mostly the pixels on its outline.
SAME = 0.5  # Intersection over union of two boxes, from which they are round the same thing.


@dataclass(frozen=True)
class Outline:
    """A box in degrees: left of the panorama's centre before it is turned, and above its horizon."""

    bearing: float
    elevation: float
    width: float
    height: float
    inside: tuple[float, float]  # The bearing and elevation of a place well within the object.

    def overlap(self, other: "Outline") -> float:
        """Return the intersection over union."""
        apart = np.abs([turned_by(self.bearing, other.bearing), self.elevation - other.elevation])
        sizes = np.array([(self.width, self.height), (other.width, other.height)]) + SLACK
        shared = np.clip(sizes.mean(axis=0) - apart, 0, sizes.min(axis=0)).prod()
        return float(shared / (sizes.prod(axis=1).sum() - shared))


@dataclass(frozen=True)
class Identity:
    owner: str  # The stop or join whose panorama shows it, such as `stop-2`.
    picture: str  # That panorama's subject. A repainted stop has other objects.
    outline: Outline


def turned_by(start: float, end: float) -> float:
    """Return the degrees from one bearing to another, the short way round."""
    return (end - start + 180) % 360 - 180


def name_of(owner: str, outline: Outline, taken: Collection[str]) -> str:
    """Name an object by its stop's id and its bearing, such as `object_2_135`."""
    name = "_".join(["object", *owner.split("-")[1:], f"{round(outline.bearing) % 360:03d}"])
    return next(free for k in count(1) if (free := name + f"_{k}" * (k > 1)) not in taken)


def matches(wanted: Sequence[Identity], present: Sequence[Identity]) -> dict[int, int]:
    """Map the index of each of `present` to that of its match in `wanted`. The closest pairs go first."""
    pairs = [
        (one.outline.overlap(other.outline), here, there)
        for there, one in enumerate(wanted)
        for here, other in enumerate(present)
        if (one.owner, one.picture) == (other.owner, other.picture)
    ]
    found: dict[int, int] = {}
    for overlap, here, there in sorted(pairs, reverse=True):
        if overlap >= SAME and here not in found and there not in found.values():
            found[here] = there
    return found
