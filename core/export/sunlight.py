"""The light of a `--lit` export.

glTF has no ambient light, and its readers disagree on a sun's unit by a factor of 683. So the materials glow
with what the place's shade would give them, which shows alike everywhere, and the sun adds the rest.
"""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.colour import LUMINANCE
from ..storage.daylight import Sun, daylights
from .gltf import Glb
from .request import Export
from .sky_files import sky_sphere
from .transform import turn_of

LIGHTS = "KHR_lights_punctual"
SHADE = 0.65  # Of the photograph's light: 18% darker to the eye, in a reader that shows no sun.
SUNNIEST = 1.1  # Of the photograph's light, on level ground.
SUNLESS = 0.9  # It leaves a little for the reader's own sky.


def _sun(export: Export) -> Sun | None:
    """That of the stop whose sky the file has."""
    lights, stop = daylights(export.world), sky_sphere(export)
    return lights[stop].sun if stop < len(lights) else None


def glow(export: Export) -> list[float]:
    """A lit material's emissive factor, with its base colour texture as the emissive one."""
    return [SHADE if _sun(export) else SUNLESS] * 3


def add_sun(glb: Glb, export: Export) -> None:
    if not (sun := _sun(export)):
        return
    # The textures hold the sunlight already, and the true strength would burn them out.
    enough = math.pi * (SUNNIEST - SHADE) / (max(sun.toward[2], SHADE) * float(LUMINANCE @ sun.colour))
    light = {"name": "sun", "type": "directional", "color": list(sun.colour)}
    glb.document.setdefault("extensionsUsed", []).append(LIGHTS)
    lights = glb.document.setdefault("extensions", {}).setdefault(LIGHTS, {"lights": []})["lights"]
    lights.append(light | {"intensity": min(sun.strength, enough)})
    toward = turn_of(export.placement("y"))[:3, :3] @ sun.toward
    turn = Rotation.align_vectors([toward], np.array([[0.0, 0, 1]]))[0]  # A light shines down its -Z.
    glb.node(
        "sun",
        rotation=turn.as_quat().tolist(),
        extensions={LIGHTS: {"light": len(lights) - 1}},
        extras={"role": "sun"},
    )
