"""A training pair on disk: a degraded clip and its clean twin. A picture has a row for each step."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...storage.atomic import write_json
from ...storage.images import read_colour, read_floats, read_mask, write_image
from ...types import Array, Camera, Clip

CAMERAS = "cameras.json"  # Written last, so a pair that has it is whole.


def write_pair(folder: Path, clip: Clip, clean: Array) -> None:
    pictures = {
        "clean.png": clean,
        "degraded.png": clip.colour,
        "hole.png": clip.hole,
        "depth.exr": clip.depth,
    }
    for name, steps in pictures.items():
        write_image(folder / name, np.concatenate(steps))
    write_json(folder / CAMERAS, [[asdict(camera) for camera in views] for views in clip.cameras])


def read_pair(folder: Path) -> tuple[Clip, Array]:
    try:
        cameras = tuple(
            tuple(Camera(**camera | {"position": tuple(camera["position"])}) for camera in views)
            for views in json.loads((folder / CAMERAS).read_bytes())
        )
        pictures = (
            read_colour(folder / "clean.png"),
            read_colour(folder / "degraded.png"),
            read_floats(folder / "depth.exr")[..., 0],
            read_mask(folder / "hole.png"),
        )
        clean, *planes = (picture.reshape(len(cameras), -1, *picture.shape[1:]) for picture in pictures)
        return Clip(cameras, *planes), clean
    except (IndexError, KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"The pair {folder} cannot be read ({error!r}).", "Delete it, and make the data again."
        ) from error


def stored_pairs(folder: Path) -> list[Path]:
    """List the whole pairs in the folder of one split."""
    return sorted(path.parent for path in folder.glob(f"*/*/{CAMERAS}"))
