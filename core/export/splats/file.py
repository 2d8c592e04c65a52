"""A world as surface-aligned Gaussians, in the PLY layout of 3D Gaussian Splatting or as SPZ."""

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from ...geometry.projection import lengths
from ...protocols import Reporter
from ...storage.objects.directed import directed_part
from ...storage.ply import SPLAT, records, write_ply
from ...types import Array, Layer
from ..request import Export, node_name, split_budget
from ..sky_files import chosen_sky
from ..transform import moved, turn_of
from .backing import backing
from .chunks import Namer, remove_chunks, writing_chunks
from .discs import Splats, detailed_bands, sheet_splats
from .sky import sky_shells
from .spz import fraction_bits, write_spz

SPLATS_PER_PART = {"draft": 400_000, "standard": 800_000, "high": 1_600_000, "full": 6_400_000}
SKY_SHARE = 0.125  # At most. A backdrop may hold far scenery too.
BACKING_SHARE = 0.05  # Of the land's splats, at most.
GROUND_WEIGHT = 0.5  # Of a texel of ground against one of an object, which has an outline and more relief.
HARMONIC_0 = 0.5 / math.sqrt(math.pi)
LONG = 32.0  # m from the origin, where 16-bit floats become 3 cm apart: several times the nearest splats.
CHUNK_REACH = 3.0  # m from a chunk's origin to the stations of its parts.
PIECE = 500_000  # Splats that are read back at once.

Writer = Callable[[Path, Iterable[Array]], int]
Bands = Iterable[tuple[Splats, Splats | None]]  # Each has its backing, if it needs one.
Chunk = tuple[str, Array, Bands]  # A name and an origin come first.


def export_splats(export: Export, reporter: Reporter) -> int:
    """Write the file, and return the number of splats."""
    is_spz = export.require_suffix("splats", ".ply", ".spz") == ".spz"
    matrix = export.placement(export.up or ("y" if is_spz else "-y"))
    farthest = float(np.abs(moved(export.tour.line, matrix)).max())
    bits = fraction_bits(farthest + 1.1 * export.sky_radius(), export.scale) if is_spz else 0

    def write(path: Path, pieces: Iterable[Array]) -> int:
        return write_spz(path, pieces, bits) if is_spz else write_ply(path, SPLAT, pieces)

    chunks = _chunks(export, matrix, reporter)
    if farthest >= LONG * export.scale:
        with writing_chunks(export.path, reporter) as file_for:
            return write(export.path, _copied(chunks, file_for, write, export.path.parent))
    count = write(export.path, (piece for *_, bands in chunks for band in bands for piece in _records(*band)))
    remove_chunks(export.path)
    return count


def _copied(chunks: Iterable[Chunk], file_for: Namer, write: Writer, scratch: Path) -> Iterator[Array]:
    """Yield the whole file's records, and write each chunk round its own origin, with no backing."""
    for name, origin, bands in chunks:
        with tempfile.TemporaryFile(dir=scratch) as kept:
            for splats, behind in bands:
                centred = replace(splats, positions=splats.positions - origin)
                kept.writelines(piece.data for piece in _records(centred))
                yield from _records(splats, behind)
            if kept.tell():
                kept.seek(0)
                pieces = iter(partial(kept.read, PIECE * SPLAT.itemsize), b"")
                write(file_for(name, origin), (np.frombuffer(piece, SPLAT) for piece in pieces))


def _chunks(export: Export, matrix: Array, reporter: Reporter) -> Iterator[Chunk]:
    """Yield the sky, then each run of parts that were seen from nearly one position."""
    budget = export.budget or SPLATS_PER_PART[export.world.spec.quality] * len(export.parts)
    eyes = {part: export.world.eye_of(part) for part in export.parts}
    leaders, leader = {}, export.parts[0]
    for part, eye in eyes.items():
        leaders[part] = leader = leader if lengths(eye - eyes[leader]) <= CHUNK_REACH else part
    if export.sky:
        start = moved(eyes[export.parts[0]], matrix)
        turn = turn_of(matrix)[:3, :3]
        shells = sky_shells(chosen_sky(export), turn, export.sky_radius(), int(SKY_SHARE * budget))
        budget -= sum(map(len, shells))
        yield "sky", start, [(replace(shell, positions=shell.positions + start), None) for shell in shells]
    for leader, run in groupby(export.shares(budget, reporter), lambda share: leaders[share[0]]):
        bands = (band for part, share in run for band in _bands(export, part, share, matrix))
        yield node_name(leader), moved(eyes[leader], matrix), bands


def _bands(export: Export, part: str, share: int, matrix: Array) -> Bands:
    sheets = directed_part(export.world, part, export.staging).sheets()
    if not sheets:
        return
    eye = moved(export.world.eye_of(part), matrix).astype(float)
    centred = matrix.copy()
    centred[:3, 3] -= eye  # Far out, float32 would bend the cells.
    weights = np.array([sheet.mask.sum() * sheet.fineness**2 for sheet in sheets], float)
    weights[[sheet.layer == Layer.GROUND for sheet in sheets]] *= GROUND_WEIGHT
    for sheet, count in zip(sheets, split_budget(share, weights, share // (20 * len(sheets))), strict=True):
        for band, own in detailed_bands(replace(sheet, positions=moved(sheet.positions, centred)), count):
            # An object has two sides, and nowhere to hide a backing.
            spare = 0 if sheet.layer == Layer.FOREGROUND else int(BACKING_SHARE * own)
            splats = sheet_splats(band, own - spare)
            splats = replace(splats, positions=splats.positions + eye)
            yield splats, backing(splats, band, eye, own - len(splats)) if spare else None


def _records(*sets: Splats | None) -> Iterator[Array]:
    for splats in filter(None, sets):
        opacity = np.full(len(splats), math.log(splats.opacity / (1 - splats.opacity)))
        harmonics = (splats.colours - 0.5) / HARMONIC_0
        shape = np.log(splats.scales), splats.rotations
        yield records(SPLAT, [splats.positions, splats.normals, harmonics, opacity, *shape])
