"""The photographs of a captured site, which `viewer/photographs.js` projects on to its meshes."""

import io
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
from PIL import Image

from ...geometry import wrapped
from ...geometry.colour import to_bytes
from ...storage.images import read_floats
from ...storage.objects.staging import read_edited
from ...storage.world import sphere_name
from ...types import Array, PointCloud
from ...viewing import spared
from ...viewing.guides import LEVEL
from ...viewing.options import OPTIONS
from ...viewing.photographs import Photographs
from ...viewing.projecting import graded_picture
from ..request import Export
from ..transform import moved
from .tour import Y_UP, rounded

WIDEST = 4096  # Pixels: the widest texture that every phone takes.
QUALITY = 88


def webp(picture: Array, **options: Any) -> bytes:
    Image.fromarray(picture).save(file := io.BytesIO(), "WEBP", **options)
    return file.getvalue()


def photographs_of(export: Export) -> Photographs:
    world, staging = export.world, export.staging

    def changed() -> Iterator[PointCloud]:
        yield from spared.of_objects(world, staging.hidden)
        yield from spared.of_whole(world, sorted(set(world.finished_parts()) - set(export.parts)))
        for part, path in staging.edited.items():
            yield from spared.of_edits(world.stored_points(part), *read_edited(path))

    return Photographs(world, read_floats, export.parts, changed(), export.sky and export.sky_of is None)


def photograph_files(photographs: Photographs, index: int) -> Iterator[tuple[str, bytes]]:
    """What a photograph must not show, such as a passer-by, is not in its file."""
    picture, guide = graded_picture(photographs, index, WIDEST), photographs.guide(index)
    barred, width = guide[..., 1] == 0, picture.shape[1]
    blank = to_bytes(wrapped.spread(wrapped.resize(picture, OPTIONS.width), ~barred))
    picture = wrapped.choose(barred, wrapped.resize(blank, width), picture)
    yield f"photograph-{index}.webp", webp(picture, quality=QUALITY)
    yield f"guide-{index}.webp", webp(np.dstack([guide, guide[..., 1]]), lossless=True)


def photograph_plan(photographs: Photographs) -> dict[str, Any]:
    sites = photographs.world.graph.captured if len(photographs) else []
    return asdict(OPTIONS) | {
        "level": LEVEL,
        "parts": [sphere_name(stop) for site in sites for stop in site.stops],
        "stations": rounded(moved(photographs.stations, Y_UP)),
        "limits": rounded(moved(photographs.limits, Y_UP)),
        "yaws": np.radians(photographs.yaws).tolist(),
    }
