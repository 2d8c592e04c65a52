import shutil

import numpy as np
import pytest
from daylights import toward
from export_readers import GlbFile, export, z_up
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.storage.daylight import DAYLIGHT, Daylight, Sun, write_daylight
from sphericaldreamer.core.storage.manifest import open_world

QUICK = ("--lit", "--parts", "joins/000", "--budget", 2000, "--no-collider", "--no-camera")


def test_a_lit_export_carries_its_stops_sun_and_is_exposed_with_and_without_it(hedge_world, tmp_path):
    world = open_world(shutil.copytree(hedge_world.folder, tmp_path / "world"))
    world.headings = [30.0, 0.0]
    world.save()
    sun = Sun(tuple(toward(20, 45).tolist()), (1, 0.9, 0.8), 3, 1)
    write_daylight(world.file("spheres/000", DAYLIGHT), Daylight(sun))
    quarter_turn = np.array([[0, -2, 0, 5], [2, 0, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]])
    glb = GlbFile(export(world, tmp_path / "a.glb", *QUICK, "--matrix", *quarter_turn.flat))
    (light,) = glb.json["extensions"]["KHR_lights_punctual"]["lights"]
    assert (light["type"], light["color"], light["intensity"]) == ("directional", [1, 0.9, 0.8], 3)
    assert z_up(Rotation.from_quat(glb.nodes["sun"]["rotation"]).apply((0, 0, 1))) == pytest.approx(
        toward(140, 45), abs=1e-5
    )
    (land,) = (material for material in glb.json["materials"] if material["name"].startswith("join"))
    glow, reflected = land["emissiveFactor"][0], land["pbrMetallicRoughness"]["baseColorFactor"][0]
    sunlight = light["intensity"] * sun.toward[2] / np.pi
    assert glow > 0.6 and 0.85 < glow + reflected * sunlight < glow + reflected * (sunlight + 1) < 1.4
    assert "sun" not in GlbFile(export(world, tmp_path / "b.glb", *QUICK, "--sky", 1)).nodes
