"""What the author says in the page: each stop's name and start view, and the labels."""

from typing import Any

import numpy as np

from ...storage.changes.words import labels_of, nearest_stop, start_view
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
    """Return those at the exported stops, with Y up: the scene's if there is one, or else their own."""
    world, stops, given = export.world, export.stops(), export.staging.labels
    staged = [label for label in given or () if nearest_stop(world, label.at) in stops]
    found = labels_of(world, stops) if given is None else staged
    return [{"text": one.text, "at": (UP_AXES["y"][:3, :3] @ np.array(one.at)).tolist()} for one in found]
