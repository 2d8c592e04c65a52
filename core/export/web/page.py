"""A world as one HTML file. Each file that it carries is gzipped, and follows the markup in pieces."""

import base64
import gzip
import html
import io
import json
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory
from typing import IO

from ...errors import UserError
from ...geometry.wrapped import resize
from ...protocols import Reporter
from ...route.sky_mix import SkyMix
from ...storage.atomic import replacing
from ...storage.skies import Skies
from ..mesh.file import export_mesh
from ..request import Export
from .maps import Map
from .photographs import WIDEST, photograph_files, photograph_plan, photographs_of, webp
from .programs import VIEWER, programs
from .tour import sky_plan, tour

PIECE = 3 * 2**17  # Bytes. A browser can show progress between pieces, and never holds a huge string.
MAX_BYTES = 10**9  # Of the mesh. A tab holds it twice while it loads, and gets about 2 GB.
SKY_QUALITY = 92


def export_page(export: Export, reporter: Reporter) -> int:
    """Write the page, and return the number of visible triangles."""
    export.require_suffix("web pages", ".html", ".htm")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        bare = replace(export, sky=False, camera=False, lit=False, lods=False)
        mesh = replace(bare, path=folder / "world.glb", compress=True, collider=True)
        count = export_mesh(mesh, reporter)
        if (size := mesh.path.stat().st_size) > MAX_BYTES:
            raise UserError(
                f"The page would hold {size / 1e9:.1f} GB, which is more than a browser opens.",
                "Export fewer parts at a time, or lower the budget.",
            )
        with mesh.path.open("rb") as file:
            packed = [_pack(folder, mesh.path.name, file)]
        packed += [_pack(folder, name, io.BytesIO(data)) for name, data in _small_files(export)]
        _write(export.path, packed)
    return count


def _small_files(export: Export) -> Iterator[tuple[str, bytes]]:
    skies, names = Skies(export.world), []
    stops = _stops_with_sky(export, skies) if export.sky else []
    for stop in stops:
        if (name := f"sky-{skies.source_at(stop).owner}.webp") not in names:
            sky = skies.of(stop)
            yield name, webp(resize(sky, min(sky.shape[1], WIDEST)), quality=SKY_QUALITY)
        names.append(name)
    plan = sky_plan(SkyMix.of(export.world.graph).among(stops)) | {"pictures": names}
    yield from photograph_files(photographs := photographs_of(export))
    yield from (overview := Map(export)).files()
    described = tour(export, plan) | {
        "photographs": photograph_plan(photographs),
        "map": overview.described(),
    }
    yield "tour.json", json.dumps(described, allow_nan=False).encode()
    yield from programs().items()


def _stops_with_sky(export: Export, skies: Skies) -> list[int]:
    """List the stops whose skies are seen from the exported parts, and on the way between them."""
    if export.sky_of is not None:
        return [export.sky_of]
    passed = (stop for stop, eye in enumerate(export.world.stations) if len(export.tour.visits_to(eye)))
    return sorted({skies.source_at(stop).stop for stop in {*export.stops(), *passed}})


def _pack(folder: Path, name: str, source: IO[bytes]) -> Path:
    path = folder / f"{name}.gz"
    with gzip.GzipFile(path, "wb", compresslevel=6, mtime=0) as packed:
        shutil.copyfileobj(source, packed)
    return path


def _write(path: Path, packed: list[Path]) -> None:
    markup = Template((VIEWER / "page.html").read_text(encoding="utf-8")).substitute(
        title=html.escape(path.stem),
        style=(VIEWER / "page.css").read_text(encoding="utf-8"),
        boot=(VIEWER / "boot.js").read_text(encoding="utf-8"),
        pieces=sum(-(-file.stat().st_size // PIECE) for file in packed),
    )
    with replacing(path) as scratch, scratch.open("wb") as page:
        page.write(markup.encode(errors="replace"))
        for file in packed:
            with file.open("rb") as source:
                while piece := source.read(PIECE):
                    page.write(
                        b'<script>receive("%s", "%s")</script>\n'
                        % (file.stem.encode(), base64.b64encode(piece))
                    )
