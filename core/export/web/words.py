"""What the author says in the page: each stop's name and start view, and the labels."""

from typing import Any

import numpy as np

from ...storage.changes.words import labels_of, start_view
from ..request import Export
from ..transform import UP_AXES
from .best_view import best_yaw
from .titles import titles_of


def words_of(export: Export) -> dict[int, dict[str, Any]]:
    """Return each exported stop's name, and its view in degrees as `render` takes them."""
    world, stops = export.world, export.stops()
    titles = titles_of(world.spec.stops)
    views = (start_view(world, stop) or (best_yaw(world, stop), 0.0) for stop in stops)
    return {
        stop: {"name": titles[stop], "view": {"yaw": round(yaw, 2), "pitch": round(pitch, 2)}}
        for stop, (yaw, pitch) in zip(stops, views, strict=True)
    }


def labels(export: Export) -> list[dict[str, Any]]:
    """Return those of the scene, or else of the exported stops, with Y up."""
    given = export.staging.labels
    found = labels_of(export.world, export.stops()) if given is None else given
    return [{"text": one.text, "at": (UP_AXES["y"][:3, :3] @ np.array(one.at)).tolist()} for one in found]
