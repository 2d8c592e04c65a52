import numpy as np
import pytest
from sphericaldreamer.core.evaluation import coverage
from sphericaldreamer.core.evaluation.poses import view_camera
from sphericaldreamer.core.geometry.projection import latitudes
from sphericaldreamer.core.route.line import plan_route
from sphericaldreamer.core.route.walk import Walk
from sphericaldreamer.core.types import Camera


@pytest.fixture(autouse=True)
def few_poses(monkeypatch):
    monkeypatch.setattr(coverage, "POSE_SPACING", 4.0)
    monkeypatch.setattr(coverage, "PANORAMA_WIDTH", 256)


def test_on_the_level_ground_is_due_from_15_degrees_down(make_spec):
    due = coverage.ground_rays(Camera((4, 1.5, 1.7), 360, 180), Walk.of(plan_route(make_spec())), 1.7)
    assert (due == (np.degrees(latitudes(180)) < -15)[:, None]).all()


def test_whole_ground_is_fully_covered_whatever_the_route(any_spec, make_lawn, renderer):
    renderer.load([make_lawn(any_spec)])
    assert coverage.ground_coverage(renderer, Walk.of(plan_route(any_spec)), 1.7)["worst"] == 1


def test_a_hole_costs_its_solid_angle(make_spec, make_lawn, renderer):
    lawn = make_lawn(make_spec(), step=0.04)
    renderer.load([lawn.select(np.hypot(*(lawn.positions[:, :2] - (4, -1.5)).T) > 1.03)])
    found = coverage.ground_coverage(renderer, Walk.of(plan_route(make_spec())), 1.7)
    cone = (1 - np.cos(np.arctan(1 / 1.7))) / (1 - np.sin(np.radians(15)))
    assert found["worst"] == pytest.approx(1 - cone, abs=0.015)
    assert found["worst_at"] == pytest.approx([4, -1.5, 1.7])
    assert found["worst"] < found["worst_on_path"] < found["mean"] < 1


def test_the_backdrop_covers_the_sky_but_not_missing_ground(make_spec, make_lawn, renderer):
    walk, lawn = Walk.of(plan_route(make_spec())), make_lawn(make_spec())
    camera, sky = view_camera(np.array([4, 0, 1.7]), 0, width=160), np.full((8, 16, 3), 200, np.uint8)
    shares = []
    for cloud in (lawn, lawn.select(lawn.positions[:, 0] < 0)):
        renderer.load([cloud])
        shares.append(coverage.view_coverage(renderer.render(camera, sky), camera, walk, 1.7))
    assert shares == [1, pytest.approx(0.7, abs=0.02)]
