"""In this Python's bpy, and also in that of the Python that BLENDER_5_PYTHON names."""

import json
import os
import subprocess
import sys

import export_scene as scene
import pytest
from export_readers import HERE, GlbFile

PYTHONS = [python for python in (sys.executable, os.environ.get("BLENDER_5_PYTHON")) if python]


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("file", ["hedge_glb", "compressed_glb"])
def test_blender_imports_textures_and_metres(request, hedge_glb, file, tmp_path, python):
    report = tmp_path / "report.json"
    subprocess.run(
        [python, HERE / "import_in_blender.py", request.getfixturevalue(file), report],
        check=True,
        timeout=300,
    )
    objects = json.loads(report.read_text())["objects"]
    join = scene.ground("joins/000")
    positions = join.positions[join.mask]
    assert objects["join_000"]["size"] == pytest.approx(
        positions.max(axis=0) - positions.min(axis=0), abs=0.02
    )
    for node, part, kinds in (
        ("terrain_join_000_1_0", "join_000", ["ground"]),
        ("sphere_001", "sphere_001", ["ground", "scenery"]),
    ):
        sizes = (GlbFile(hedge_glb).pictures()[f"{part}_{kind}"].shape[1::-1] for kind in kinds)
        assert objects[node]["textures"] == sorted([*size, True] for size in sizes)
    assert objects["sky"]["textures"] == [[scene.WIDTH, scene.WIDTH // 2, True]]
    assert objects["camera"]["location"] == pytest.approx([0, 0, 1.7]) and objects["camera"]["animated"]
