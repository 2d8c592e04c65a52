"""A world as surface-aligned Gaussians, in the PLY layout of 3D Gaussian Splatting."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..geometry.projection import panorama_rays
from ..geometry.wrapped import pad, resize
from ..protocols import Reporter
from ..storage.ply import SPLAT, records, write_ply
from ..types import Array, Layer, Sheet
from .request import Export, split_budget
from .sky_files import chosen_sky
from .splats import detailed_bands, sheet_splats
from .transform import moved, turn_of

SPLATS_PER_PART = {"draft": 400_000, "standard": 800_000, "high": 1_600_000, "full": 6_400_000}
SKY_SHARE = 0.125  # At most. In a world of format 1 the backdrop holds all the far scenery.
SKY_WIDTH = 2048  # Pixels, at most.
GROUND_WEIGHT = 0.5  # Of a cell of ground against a cell of an object, which has an outline and more relief.
OPACITY = 0.99
HARMONIC_0 = 0.5 / math.sqrt(math.pi)


def export_splats(export: Export, reporter: Reporter) -> int:
    """Returns the number of splats written."""
    export.require_suffix("splats", ".ply")
    return write_ply(export.path, SPLAT, _pieces(export, reporter))


def _pieces(export: Export, reporter: Reporter) -> Iterator[Array]:
    budget = export.budget or SPLATS_PER_PART[export.world.spec.quality] * len(export.parts)
    matrix = export.placement(export.up or "-y")
    if export.sky:
        sky = _records(_sky_sheet(export, matrix), int(SKY_SHARE * budget))
        budget -= len(sky)
        yield sky
    for part, share in export.shares(budget, reporter):
        sheets = export.sheets(part)
        weights = np.array([s.mask.sum() * (GROUND_WEIGHT if s.layer == Layer.GROUND else 1) for s in sheets])
        for sheet, count in zip(
            sheets, split_budget(share, weights, share // (20 * len(sheets))), strict=True
        ):
            for band, own in detailed_bands(replace(sheet, positions=moved(sheet.positions, matrix)), count):
                yield _records(band, own)


def _sky_sheet(export: Export, matrix: Array) -> Sheet:
    sky = chosen_sky(export)
    sky = resize(sky, min(2 * len(sky), SKY_WIDTH))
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
