"""One photograph of a captured walk, with all that is known about its shape."""

from dataclasses import dataclass

from ..types import Array


@dataclass(frozen=True)
class Station:
    """In the walk's common, level axes, so that two stations differ only by a translation."""

    position: Array  # (3,) metres
    colour: Array  # (H, 2H, 3) uint8 sRGB
    depth: Array  # (H, 2H) float32, metres along the ray; 400 in the sky
    sky: Array  # (H, 2H) bool
    usable: Array  # (H, 2H) bool. False where the rig or people were painted out.
    points: Array  # (N, 3) triangulated points that it sees, metres from the station
