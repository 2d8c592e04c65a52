"""The light of a `--lit` export.

glTF has no ambient light, its readers disagree on a sun's unit by a factor of 683, and most add a sky of
their own. So the materials glow with the place's shade, which shows alike everywhere, and reflect the rest.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from ..storage.daylight import Sun, daylights
from .gltf import LIGHTS, Glb
from .request import Export
from .transform import turn_of

SHADE = 0.65  # Of the photograph's light: 18% darker to the eye, in a reader that shows no sun.
REFLECTED = [0.4, 0.4, 0.4, 1.0]  # A lit material's base colour factor.
STRONGEST = 4.0  # The textures hold the sunlight already, and a stronger sun would burn them out.
SUNLESS = 0.8  # Where no sun adds to it.


def _sun(export: Export) -> Sun | None:
    """Return that of the stop whose sky the file has."""
    lights, stop = daylights(export.world), export.sky_stop
    return lights[stop].sun if stop < len(lights) else None


def glow(export: Export) -> list[float]:
    """Return a lit material's emissive factor, with its base colour texture as the emissive one."""
    return [SHADE if _sun(export) else SUNLESS] * 3


def add_sun(glb: Glb, export: Export) -> None:
    """Add it as the file's first light."""
    if not (sun := _sun(export)):
        return
    light = {"name": "sun", "type": "directional", "color": list(sun.colour)}
    glb.use(LIGHTS)
    lights = [light | {"intensity": min(sun.strength, STRONGEST)}]
    glb.document["extensions"] = {LIGHTS: {"lights": lights}}
    toward = turn_of(export.placement("y"))[:3, :3] @ sun.toward
    turn = Rotation.align_vectors([toward], np.array([[0.0, 0, 1]]))[0]  # A light shines down its -Z.
    glb.node(
        "sun", rotation=turn.as_quat().tolist(), extensions={LIGHTS: {"light": 0}}, extras={"role": "sun"}
    )
