"""A world as surface-aligned Gaussians, in the PLY layout of 3D Gaussian Splatting."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..geometry.projection import panorama_rays
from ..geometry.wrapped import pad
from ..protocols import Reporter
from ..storage.images import read_colour
from ..storage.ply_stream import SPLAT, records, write_ply
from ..storage.world import SKY
from ..types import Array, Layer, Sheet
from .request import Export
from .splats import sheet_splats
from .transform import moved, turn_of

SPLATS_PER_PART = 400_000
SKY_SHARE = 0.25  # At most. The backdrop holds all the far scenery.
OPACITY = 0.99
HARMONIC_0 = 0.5 / math.sqrt(math.pi)


def export_splats(export: Export, reporter: Reporter) -> int:
    """Returns the number of splats written."""
    export.require_suffix("splats", ".ply")
    return write_ply(export.path, SPLAT, _pieces(export, reporter))


def _pieces(export: Export, reporter: Reporter) -> Iterator[Array]:
    budget = export.budget or SPLATS_PER_PART * len(export.parts)
    matrix = export.placement(export.up or "-y")
    if export.sky:
        sky = _records(_sky_sheet(export, matrix), int(SKY_SHARE * budget))
        budget -= len(sky)
        yield sky
    for part, share in export.shares(budget, reporter):
        for sheet, count in export.sheets(part, share):
            yield _records(replace(sheet, positions=moved(sheet.positions, matrix)), count)


def _sky_sheet(export: Export, matrix: Array) -> Sheet:
    sky = read_colour(export.world.file(SKY))
    rays = moved(pad(panorama_rays(sky.shape[1]), 1), turn_of(matrix))
    positions = moved(export.eye_line(export.parts)[0], matrix) + rays * np.float32(export.sky_radius())
    return Sheet("sky", Layer.BACKGROUND, positions, pad(sky, 1), np.ones(rays.shape[:2], bool))


def _records(sheet: Sheet, budget: int) -> Array:
    splats = sheet_splats(sheet, budget)
    opacity = np.full(len(splats.positions), math.log(OPACITY / (1 - OPACITY)))
    harmonics = (splats.colours - 0.5) / HARMONIC_0
    return records(
        SPLAT, [splats.positions, splats.normals, harmonics, opacity, np.log(splats.scales), splats.rotations]
    )
