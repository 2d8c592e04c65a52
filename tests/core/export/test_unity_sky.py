"""Unity is not here. Its importer's axes and its skybox's lookup are, as their sources give them."""

import re
from pathlib import Path

import numpy as np
from export_readers import GlbFile, export
from PIL import Image

MANUAL = Path(__file__).parents[3] / "docs/manual.md"


def test_the_manuals_rotation_puts_unitys_skybox_where_the_files_sky_is(hedge_world, tmp_path):
    (step,) = (line for line in MANUAL.read_text(encoding="utf-8").splitlines() if "Skybox/Panoramic" in line)
    turn = float(told[1]) if (told := re.search(r"Rotation to (\d+)", step)) else 0.0
    options = ("--parts", "joins/000", "--budget", 2000, "--no-collider")
    glb = GlbFile(export(hedge_world, tmp_path / "world.glb", *options))
    assert Image.open(tmp_path / "world_sky.png").size == glb.pictures()["sky"].shape[1::-1]
    x, _, z = (glb.attribute("sky", "POSITION") * (-1, 1, 1)).T  # glTFast inverts X.
    looked_up = 0.5 - (np.degrees(np.arctan2(z, x)) - turn) / 360
    errors = (looked_up - glb.attribute("sky", "TEXCOORD_0")[:, 0] + 0.5) % 1 - 0.5
    assert np.abs(errors[np.hypot(x, z) > 1]).max() < 1e-3
