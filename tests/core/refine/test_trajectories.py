import json

import numpy as np
import pytest
from sphericaldreamer.core.refine.trajectories import (
    MOVEMENTS,
    Obstacles,
    movement,
    read_camera_path,
    ways_from,
)
from sphericaldreamer.core.route.planning import plan_graph
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.types import Layer, PointCloud

SPEC = WorldSpec((Stop(prompt="a lawn"),) * 3, path=((0, 0, 0), (0, 1, 0)))
(NORTHWARD,) = ways_from(plan_graph(SPEC), 1, 8)


def obstacle(position=(99, 99, 99), layer=Layer.BACKGROUND):
    return Obstacles(
        PointCloud(
            np.float32([position]), np.zeros((1, 3), np.uint8), np.ones(1, np.float32), np.uint8([layer])
        )
    )


def test_each_movement_ends_where_its_name_says():
    ends = {name: movement(name, NORTHWARD, 4, obstacle(), 0)[-1].position[:2] for name in MOVEMENTS}
    assert {name: tuple(np.round(end, 6)) for name, end in ends.items()} == {
        "panoramic": (0, 8),
        "forward": (0, 13.6),
        "forward-left": (-4, 13.6),
        "forward-right": (4, 13.6),
        "left": (-4, 8),
        "right": (4, 8),
    }


def test_a_wall_ends_a_movement_and_an_object_is_passed():
    def aside(layer):
        poses = movement("right", NORTHWARD, 3, obstacle((2, 8, 1.7), layer), 0)
        return [pose.position[0] for pose in poses]

    assert aside(Layer.FOREGROUND) == pytest.approx([1, 3])
    assert max(aside(Layer.BACKGROUND)) == pytest.approx(1.2, abs=0.1)


def test_an_animation_is_thinned_in_order(tmp_path):
    poses = [{"position": (x, 0, 1.7), "yaw": 7 * x} for x in np.linspace(6, 0, 500)]
    (path := tmp_path / "camera.json").write_text(
        json.dumps([*poses, {"position": (0, 0, 1.7), "pitch": 60}])
    )
    assert [round(pose.position[0] / 1.2) for pose in read_camera_path(path)] == [5, 4, 3, 2, 1, 0, 0]
