import numpy as np
import pytest
from sphericaldreamer.core.refine.trajectories import MOVEMENTS, Obstacles, Pose, distinct, in_runs, movement
from sphericaldreamer.core.route.planning import plan_graph
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.types import Layer, PointCloud

NORTHWARD = Tour.of(plan_graph(WorldSpec((Stop(prompt="a lawn"),) * 3, path=((0, 0, 0), (0, 1, 0)))))


def obstacle(position=(99, 99, 99), layer=Layer.BACKGROUND):
    return Obstacles(
        PointCloud(
            np.float32([position]), np.zeros((1, 3), np.uint8), np.ones(1, np.float32), np.uint8([layer])
        )
    )


def test_each_movement_ends_where_its_name_says():
    ends = {name: movement(name, NORTHWARD, 8, (5, 4), obstacle(), 0)[-1].position[:2] for name in MOVEMENTS}
    assert {name: tuple(np.round(end, 6)) for name, end in ends.items()} == {
        "panoramic": (0, 8),
        "forward": (0, 13),
        "forward-left": (-4, 13),
        "forward-right": (4, 13),
        "left": (-4, 8),
        "right": (4, 8),
    }


def test_a_wall_ends_a_movement_and_an_object_is_passed():
    def aside(layer):
        poses = movement("right", NORTHWARD, 8, (5, 3), obstacle((2, 8, 1.7), layer), 0)
        return [pose.position[0] for pose in poses]

    assert aside(Layer.FOREGROUND) == pytest.approx([1, 3])
    assert max(aside(Layer.BACKGROUND)) == pytest.approx(1.2, abs=0.1)


def test_an_animation_is_thinned_in_order():
    poses = [Pose((x, 0, 1.7), 7 * x, 0) for x in np.linspace(6, 0, 500)]
    kept = distinct([*poses, Pose((0, 0, 1.7), 0, 60)])
    assert [round(pose.position[0] / 1.2) for pose in kept] == [5, 4, 3, 2, 1, 0, 0]
    assert list(map(len, in_runs(kept))) == [3, 3, 1]
