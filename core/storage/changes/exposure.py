"""A world keeps the exposure of its first stop, also when that stop is no longer first, or has left."""

import json
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from ...types import Array
from ..atomic import write_json
from ..world import EXPOSURE, World


def reference_tones(world: World, first: Callable[[], Array]) -> Array:
    """What every sphere is matched to. `first` measures the sphere that is now first."""
    ids, path = world.stop_ids, world.file(EXPOSURE)
    giver, tones = ids[0], None
    with suppress(FileNotFoundError, KeyError, TypeError, ValueError):
        noted = json.loads(path.read_bytes())
        # With none of the stops that were matched to it, this is another world.
        if noted["stop"] != giver and set(noted["matched"]) & set(ids):
            giver, tones = noted["stop"], np.array(noted["tones"], float).reshape(3, 3)
    tones = first().astype(float) if tones is None else tones
    listed = [None if np.isnan(tone) else tone for tone in tones.ravel().tolist()]
    write_json(path, {"stop": giver, "tones": listed, "matched": ids})
    return tones
