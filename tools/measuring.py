"""What `measure_export.py` and `measure_web.py` share."""

# The package gets its name when installed.
# pyright: reportMissingImports=false

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sphericaldreamer.core.geometry.lifting import card_side
from sphericaldreamer.core.route.safe_region import SafeRegion
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.packed import pack_points
from sphericaldreamer.core.storage.sheets import read_sheets, write_sheets
from sphericaldreamer.core.storage.world import POINTS, SKY, World
from sphericaldreamer.core.types import Array, Sheet

OVERLAP = 2.0  # m by which a copied join goes past its stops.
# A child's peak memory starts at its parent's, so a small Python stands between this one and the export.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def export(world: World, path: Path, *options: object) -> dict[str, float]:
    """Run the command, and return what it cost."""
    command = [
        "-m",
        "sphericaldreamer.core.worker",
        "export",
        world.folder,
        "--out",
        path,
        "--events",
        *options,
    ]
    start = time.perf_counter()
    said = subprocess.check_output([sys.executable, "-c", _PEAK, sys.executable, *map(str, command)])
    return {
        "megabytes": round(path.stat().st_size / 1e6, 2),
        "seconds": round(time.perf_counter() - start, 1),
        "memory_megabytes": round(int(said.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e3)),
    }


def psnr(one: Array | Sequence[Array], other: Array | Sequence[Array]) -> float:
    difference = np.array(one, float)[..., :3] - np.array(other)[..., :3]
    return round(float(10 * np.log10(255**2 / max(np.mean(difference**2), 1e-6))), 2)


def _thinned(sheet: Sheet) -> Sheet:
    """Cards stay whole, since their sheet's name holds their size."""
    grids = (grid[::4, ::4] for grid in (sheet.positions, sheet.colour, sheet.mask))
    return sheet if card_side(sheet) else Sheet(sheet.name, sheet.layer, *grids)


def _within(sheet: Sheet, reach: float) -> Sheet:
    is_near = np.abs(sheet.positions[..., 0]) < reach + np.abs(sheet.positions[..., 1]) / 4
    return sheet if card_side(sheet) else replace(sheet, mask=sheet.mask & is_near)


def repeated(source: World, count: int, folder: Path, whole: bool = False) -> World:
    """Repeat its second sphere and first join. Unless `whole`, they keep every fourth row and column."""
    spacing = float(source.stations[1, 0])
    spec = WorldSpec((Stop(prompt="a copy"),) * count, spacing=spacing, quality=source.spec.quality)
    world = World(folder, spec, complete=True)
    area = source.safe_region.areas[0]  # That of the first link.
    shifted = (area.outline + np.array([spacing * link, 0]) for link in range(count - 1))
    world.safe_region = SafeRegion(tuple(replace(area, corners=tuple(each.ravel())) for each in shifted))
    for kind, number in (("spheres", 1), ("joins", 0)):
        original = f"{kind}/{number:03d}"
        eye, cloud = source.eye_of(original).astype(np.float32), source.points(original)
        sheets = [replace(sheet, positions=sheet.positions - eye) for sheet in read_sheets(source, original)]
        if kind == "joins":  # Beside an end stop its ground goes on behind that, and copies would pile up.
            sheets = [_within(sheet, spacing / 2 + OVERLAP) for sheet in sheets]
        parts = [f"{kind}/{index:03d}" for index in range(count - (kind == "joins"))]
        write_sheets(world, parts[0], sheets if whole else list(map(_thinned, sheets)))
        cloud = cloud.select(np.arange(0, len(cloud), 100))
        pack_points(world.file(parts[0], POINTS), replace(cloud, positions=cloud.positions - eye))
        for part in parts[1:]:
            shutil.copytree(world.file(parts[0]), world.file(part), copy_function=os.link)
        world.parts |= dict.fromkeys(parts, "0")
    shutil.copyfile(source.file(SKY), world.file(SKY))
    world.save()
    return world
