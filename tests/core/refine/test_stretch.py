"""Stretches share out a world that has a branch and a loop."""

import numpy as np
import pytest
from graphs import square_with_a_branch
from sphericaldreamer.core.geometry.lines import distance_to_line
from sphericaldreamer.core.refine.stretch import Plan, Stretch
from sphericaldreamer.core.refine.trajectories import Obstacles
from sphericaldreamer.core.types import PointCloud


@pytest.fixture
def stretches(tmp_path):
    world = square_with_a_branch(tmp_path)
    return [Stretch.of(world, stop, Plan(("forward",), 4)) for stop in range(len(world.stations))]


def test_each_part_and_each_spot_of_land_belongs_to_one_stretch(stretches):
    assert sorted(part for each in stretches for part in each.parts) == sorted(stretches[0].world.parts)
    assert set(stretches[0].sources) == {"joins/003", "spheres/000", "joins/000", "spheres/001"}
    points = np.random.default_rng(0).uniform(-5, 20, (500, 3)).astype(np.float32)
    assert (np.sum([each.margin(points) > 0 for each in stretches], axis=0) == 1).all()


def test_the_line_covers_the_links_nearby_and_leaves_none_of_them(stretches):
    line, links = stretches[0].line, stretches[0].world.graph.links
    assert [distance_to_line(link.line, line).max() < 0.01 for link in links] == [
        True,
        True,
        False,
        True,
        True,
    ]
    assert np.linalg.norm(np.diff(line, axis=0), axis=1) == pytest.approx(0.25)


def test_cameras_go_down_each_branch_and_straight_on_at_its_end(stretches, monkeypatch):
    far = PointCloud(np.float32([[99, 99, 99]]), np.uint8([[0, 0, 0]]), np.float32([1]), np.uint8([0]))
    monkeypatch.setattr(Stretch, "_obstacles", Obstacles(far))
    ends = [pose.position[:2] for k in (1, 4) for pose in stretches[k].poses(0)[2::3]]
    assert np.array(ends) == pytest.approx(np.array([(8, 5.6), (13.6, 0), (21.6, 0)]))
