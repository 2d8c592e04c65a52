"""The triangulated points that a placed photograph sees."""

from ...storage.ply import read_points
from ...storage.steps import Part
from ...storage.world import cure_for
from ...types import Array

MATCHES = "matches.ply"


def matched_points(part: Part) -> Array:
    """(N, 3) metres from the station, in the axes of its levelled panorama."""
    return read_points(part.file(MATCHES), cure_for(part.name)).positions
