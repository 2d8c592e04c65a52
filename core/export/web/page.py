"""A world as one HTML file. Each file that it carries is gzipped, and follows the markup in pieces.

They come in the order in which a visitor needs them, so the first frame does not wait for the last.
"""

import base64
import gzip
import html
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory
from typing import Any

from ...errors import UserError
from ...geometry.projection import lengths
from ...geometry.wrapped import resize
from ...protocols import Reporter
from ...route.sky_mix import SkyMix
from ...storage.atomic import replacing
from ...storage.skies import Skies
from ...types import Array
from ..gltf import writing_glb
from ..included import include
from ..request import Export
from .land.options import OPTIONS as LAND
from .land.writing import COARSE, DISTANT, SOLID, LandWriter, fine_file
from .maps import Map
from .photographs import WIDEST, photograph_files, photograph_plan, photographs_of, webp
from .programs import VIEWER, programs
from .tour import sky_plan, tour

PIECE = (
    3 * 2**17
)  # Bytes. A browser skims plain text far faster than a script, and never holds a huge string.
MAX_BYTES = 10**9  # A browser keeps them all, if only in its files.
SKY_QUALITY = 92
TOUR, INCLUDED = "tour.json", "included.glb"  # `viewer/boot.js` starts the programs once it has the first.
COMPRESSED = (".bin", ".webp")


def export_page(export: Export, reporter: Reporter) -> int:
    """Write the page, and return the number of visible triangles."""
    export.require_suffix("web pages", ".html", ".htm")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if export.included:
            with writing_glb(folder / INCLUDED) as glb:
                include(glb, export.included)
        land = LandWriter(export, folder).write(reporter)
        places = {fine_file(part): export.world.eye_of(part) for part in export.parts}
        described = _add_pictures(export, folder, places)
        described |= {"land": land, "included": INCLUDED if export.included else None}
        first = programs() | {TOUR: json.dumps(described, allow_nan=False).encode()}
        for name, data in first.items():
            (folder / name).write_bytes(data)
        away = {name: float(lengths(place - export.tour.line[0])) for name, place in places.items()}
        away[DISTANT] = 2 * LAND.near  # After all that is fine at the start.
        nearest = sorted(away, key=away.__getitem__)
        files = [folder / name for name in (*first, SOLID, COARSE, INCLUDED, *nearest)]
        _write(export.path, [_packed(file) for file in files if file.exists()])
    return sum(surface["triangles"] for part in land["parts"] for surface in part["fine"])


def _add_pictures(export: Export, folder: Path, places: dict[str, Array]) -> dict[str, Any]:
    """Write the skies, the photographs and the map, note where each is needed, and describe the tour."""
    skies, photographs, overview = Skies(export.world), photographs_of(export), Map(export)
    stops = _stops_with_sky(export, skies) if export.sky else []
    names = [f"sky-{skies.source_at(stop).owner}.webp" for stop in stops]

    def files() -> Iterator[tuple[Array, str, bytes]]:
        for name in dict.fromkeys(names):
            sky = skies.of(stop := stops[names.index(name)])
            picture = webp(resize(sky, min(sky.shape[1], WIDEST)), quality=SKY_QUALITY)
            yield export.world.stations[stop], name, picture
        for index, station in enumerate(photographs.stations):
            yield from ((station, *file) for file in photograph_files(photographs, index))
        yield from ((export.tour.line[0], *file) for file in overview.files())

    for place, name, data in files():
        (folder / name).write_bytes(data)
        places[name] = place
    plan = sky_plan(SkyMix.of(export.world.graph).among(stops)) | {"pictures": names}
    return tour(export, plan) | {"photographs": photograph_plan(photographs), "map": overview.described()}


def _stops_with_sky(export: Export, skies: Skies) -> list[int]:
    """List the stops whose skies are seen from the exported parts, and on the way between them."""
    if export.sky_of is not None:
        return [export.sky_of]
    passed = (stop for stop, eye in enumerate(export.world.stations) if len(export.tour.visits_to(eye)))
    return sorted({skies.source_at(stop).stop for stop in {*export.stops(), *passed}})


def _packed(file: Path) -> Path:
    path, level = file.with_name(f"{file.name}.gz"), 0 if file.suffix in COMPRESSED else 6
    with file.open("rb") as source, gzip.GzipFile(path, "wb", level, mtime=0) as packed:
        shutil.copyfileobj(source, packed)
    file.unlink()
    return path


def _write(path: Path, packed: list[Path]) -> None:
    if (size := sum(file.stat().st_size for file in packed)) > MAX_BYTES:
        raise UserError(
            f"The page would hold {size / 1e9:.1f} GB, which is more than a browser opens.",
            "Export fewer parts at a time, or lower the budget.",
        )
    markup = Template((VIEWER / "page.html").read_text(encoding="utf-8")).substitute(
        title=html.escape(path.stem),
        style=(VIEWER / "page.css").read_text(encoding="utf-8"),
        boot=(VIEWER / "boot.js").read_text(encoding="utf-8"),
        files=len(packed),
    )
    with replacing(path) as scratch, scratch.open("wb") as page:
        page.write(markup.encode(errors="replace"))
        for file in packed:
            with file.open("rb") as source:
                while piece := source.read(PIECE):
                    page.write(b"<data hidden>%s</data>" % base64.b64encode(piece))
            page.write(b'<script>receive("%s")</script>\n' % file.stem.encode())
