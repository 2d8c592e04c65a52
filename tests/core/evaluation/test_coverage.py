import numpy as np
import pytest
from sphericaldreamer.core.evaluation import coverage
from sphericaldreamer.core.geometry.projection import latitudes
from sphericaldreamer.core.route.planning import plan_graph
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.types import Camera


@pytest.fixture(autouse=True)
def few_poses(monkeypatch):
    monkeypatch.setattr(coverage, "POSE_SPACING", 4.0)
    monkeypatch.setattr(coverage, "PANORAMA_WIDTH", 128)


def test_on_the_level_ground_is_due_from_15_degrees_down(make_spec):
    due = coverage.ground_rays(Camera((4, 1.5, 1.7), 360, 180), Tour.of(plan_graph(make_spec())))
    assert (due == (np.degrees(latitudes(180)) < -15)[:, None]).all()


def test_whole_ground_is_fully_covered_whatever_the_route(any_spec, make_lawn, renderer):
    renderer.load([make_lawn(any_spec)])
    assert coverage.ground_coverage(renderer, Tour.of(plan_graph(any_spec)))["worst"] == 1


def test_a_hole_costs_its_solid_angle(make_spec, make_lawn, renderer):
    lawn = make_lawn(make_spec(), step=0.04)
    renderer.load([lawn.select(np.hypot(*(lawn.positions[:, :2] - (4, -1.5)).T) > 1.03)])
    found = coverage.ground_coverage(renderer, Tour.of(plan_graph(make_spec())))
    cone = (1 - np.cos(np.arctan(1 / 1.7))) / (1 - np.sin(np.radians(15)))
    assert found["worst"] == pytest.approx(1 - cone, abs=0.015)
    assert found["worst_at"] == pytest.approx([4, -1.5, 1.7])
    assert found["worst"] < found["worst_on_path"] < found["mean"] < 1
