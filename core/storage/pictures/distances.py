"""How far apart a world's photographs were taken, by GPS. Where they were taken is never kept."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

from PIL import ExifTags, Image

from ..atomic import remove, write_json
from ..world import SOURCES, World
from . import decoding  # noqa: F401  It teaches Pillow HEIC.

DISTANCES = "distances.json"  # Beside a photograph's copy: metres to others, by their hashes.
EARTH_RADIUS: Final = 6_371_000.0  # m
# m. Longer is no walk, and from distances to a few well-known places one could work out where a home is.
LONGEST: Final = 300.0
GAPS: Final = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)  # Of the photographs that are compared.


def _place(path: Path) -> tuple[float, float, float] | None:
    """Return metres from the middle of the Earth."""
    with suppress(OSError, KeyError, TypeError, ValueError, ZeroDivisionError, SyntaxError):
        with Image.open(path) as image:
            gps = image.getexif().get_ifd(ExifTags.IFD.GPSInfo)
            tags = {ExifTags.GPSTAGS.get(tag): value for tag, value in gps.items()}
        north, east = (
            math.radians(sum(float(part) / 60**k for k, part in enumerate(tags[name])))
            * (-1 if tags.get(f"{name}Ref") in ("S", "W") else 1)
            for name in ("GPSLatitude", "GPSLongitude")
        )
        if (north or east) and tags.get("GPSStatus") != "V":  # Or the camera had no fix.
            level = EARTH_RADIUS * math.cos(north)
            return level * math.cos(east), level * math.sin(east), EARTH_RADIUS * math.sin(north)
    return None


def read_distances(world: World, digest: str) -> dict[str, float]:
    try:
        stored = json.loads(world.file(SOURCES, digest, DISTANCES).read_bytes())
        return {other: float(metres) for other, metres in stored.items() if 0 <= metres <= LONGEST}
    except (FileNotFoundError, AttributeError, TypeError, ValueError):
        return {}


def keep_distances(world: World, digests: Sequence[str], originals: Mapping[str, Path]) -> None:
    """Store those among the photographs given just now. Earlier ones keep theirs while both stay."""
    places = [(digest, place) for digest, path in originals.items() if (place := _place(path))]
    new = {
        digest: {
            other: round(metres, 2)
            for other, there in (places[index + gap] for gap in GAPS if index + gap < len(places))
            if (metres := math.dist(here, there)) <= LONGEST
        }
        for index, (digest, here) in enumerate(places)
    }
    for digest in set(digests):
        stored, path = read_distances(world, digest), world.file(SOURCES, digest, DISTANCES)
        kept = {other: metres for other, metres in (stored | new.get(digest, {})).items() if other in digests}
        if not kept:
            remove(path)
        elif kept != stored:
            write_json(path, kept)
