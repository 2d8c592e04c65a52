"""Captured walks: spheres without joins, each with ragged patches of the surface."""

from dataclasses import replace
from itertools import pairwise

import export_scene as scene
import numpy as np
import pytest
from export_readers import GlbFile, export, reach, top_at, z_up
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.objects.listing import store_part
from sphericaldreamer.core.storage.world import World, sphere_name

HEIGHT = 1.3  # m from the camera to the floor, which is not the spec's eye height.


def test_a_walk_that_turns_and_climbs_is_walkable(tmp_path):
    places = [(0, 0, 0), (1.5, 0, 0), (1.5, 1.5, 0.6), (0.2, 1.5, 0.6)]
    poses = [Pose(0, place, 0.0, (0, 0, 0), HEIGHT) for place in places]
    world = World(
        tmp_path, WorldSpec((Stop(prompt="a hill"),) * 4), poses=poses, headings=[0.0] * 4, complete=True
    )

    def floor(y):
        return 1.7 - HEIGHT + 0.4 * np.clip(y, 0, 1.5)

    x, y = np.meshgrid(np.linspace(-6, 8, 400), np.linspace(-6, 8, 400))
    positions = np.dstack([x, y, floor(y)]).astype(np.float32)
    whole = scene.Sheet("surface", scene.Layer.GROUND, positions, scene.paint(positions, 128), x < 9)
    apart = np.linalg.norm(positions[:, :, None] - world.stations, axis=-1)
    for k in range(4):
        own = (apart[..., k] < apart.min(axis=-1) + 0.1) & (apart[..., k] < 2.5)
        sheet = replace(whole, mask=own)
        store_part(world, sphere_name(k), [sheet], [scene.points_of(sheet)], [])
        world.parts[sphere_name(k)] = "0"
    world.save()

    glb = GlbFile(export(world, tmp_path / "walk.glb", "--no-sky", "--budget", 12_000))
    # Without photographs it is not welded, and alpha draws the patches' outlines.
    assert all(material["alphaMode"] == "MASK" for material in glb.json["materials"])
    solid, fence = glb.corners("collider-colonly"), glb.corners("fence-colonly")
    assert "gates-colonly" not in glb.nodes
    for before, after in pairwise(Tour.of(world.graph).line):
        assert top_at(solid, *after) == pytest.approx(floor(after[1]), abs=0.04)
        assert reach(fence, before, after - before) > 1
    for k, (x, y, _) in enumerate(world.stations):
        assert np.allclose(
            z_up(np.array(glb.nodes[f"spawn_{k:03d}"]["translation"])), (x, y, floor(y)), atol=0.04
        )
