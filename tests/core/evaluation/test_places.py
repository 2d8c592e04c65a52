"""Each measure of a place, on a walled yard that is ray-cast exactly, whole and with one fault."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from graphs import LINKS, STATIONS, square_with_a_branch
from sphericaldreamer.core.evaluation import fidelity, viewpoints
from sphericaldreamer.core.evaluation.coverage import solid_share
from sphericaldreamer.core.evaluation.poses import panorama_camera, view_camera
from sphericaldreamer.core.evaluation.skyline import WIDTH, Outlook, Skyline
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.colour import to_linear, to_srgb
from sphericaldreamer.core.geometry.projection import camera_rays, panorama_rays
from sphericaldreamer.core.research.benchmarks.ablation import join_errors
from sphericaldreamer.core.research.benchmarks.views import point_errors
from sphericaldreamer.core.route.planning import plan_graph
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.skies import Skies
from sphericaldreamer.core.storage.world import PANORAMA, SKY, World, sphere_name
from sphericaldreamer.core.types import View

STATION, BLUE = np.array([0, 0, 1.7]), (90, 140, 220)
EVERYWHERE = np.ones((512, 1024), bool)


@dataclass(frozen=True)
class Yard:
    """Mottled ground inside a round wall, whose top rises and falls. It is its own renderer."""

    radius: float = 8.0
    height: float = 6.0
    seed: int = 0
    breach: float = 0.0  # Degrees to each side of +Y in which the wall is missing.
    window: float = 0.0  # The radius in metres of a hole in the wall toward +Y, above the eye.

    @cache  # noqa: B019
    def _cast(self, camera):
        rays, eye = camera_rays(camera), np.float32(camera.position)
        level, toward = (rays[..., :2] ** 2).sum(axis=2), rays[..., :2] @ eye[:2]
        to_wall = (np.sqrt(toward**2 + level * (self.radius**2 - eye[:2] @ eye[:2])) - toward) / level
        depth = np.minimum(to_wall, eye[2] / np.maximum(-rays[..., 2], 1e-6))
        x, y, z = np.moveaxis(eye + rays * depth[..., None], -1, 0)
        angle, on_wall = np.arctan2(x, y), depth == to_wall
        gone = (z > self.height * (1 + 0.3 * np.sin(5 * angle))) | (np.abs(angle) < np.radians(self.breach))
        solid = ~(on_wall & (gone | (np.hypot(angle * self.radius, z - 3) < self.window)))
        mottle = np.random.default_rng(self.seed).integers(60, 200, (256, 256)).astype(np.uint8)
        column, row = np.where(on_wall, (angle * self.radius, z), (x, y)) * 8 % 255
        return wrapped.remap(mottle, column, row), np.float32(depth * solid), solid

    def render(self, camera, sky=None, samples=1):
        grey, depth, solid = self._cast(camera)
        backdrop = np.uint8((0, 0, 0) if sky is None else BLUE)
        return View(np.where(solid[..., None], grey[..., None], backdrop), depth, solid)

    def seen(self, width=1024, position=STATION):
        return self.render(panorama_camera(position, width))


def outlook(photographed, built, station=STATION):
    return Outlook.of(station, ~photographed.seen(WIDTH, station).mask, built.seen(WIDTH, station))


def holes(skyline, yard, position):
    camera = panorama_camera(np.array(position, float), 512)
    return skyline.holes(yard.render(camera), camera)[0]


@pytest.fixture
def skyline_of(make_spec):
    graph = plan_graph(make_spec(1))
    return lambda built: Skyline(graph, Tour.of(graph), [outlook(Yard(), built)])


@pytest.mark.parametrize("position", [(0, 0, 1.7), (0, -2, 1.7), (4, 3, 1.7), (0, 0, 3)])
def test_a_whole_wall_has_no_hole_wherever_its_skyline_moves(skyline_of, position):
    assert holes(skyline_of(Yard()), Yard(), position) == 0


@pytest.mark.parametrize("fault", [{"breach": 20}, {"window": 1}])
def test_what_is_missing_from_a_wall_costs_its_solid_angle(skyline_of, fault):
    faulty, position = Yard(**fault), np.array([1, 1, 1.7])
    whole, left = (fidelity.solid_angles(yard.seen(512, position).mask).sum() for yard in (Yard(), faulty))
    assert holes(skyline_of(faulty), faulty, position) == pytest.approx(1 - left / whole, rel=0.3)


def test_coverage_counts_a_window_above_the_horizon_but_not_the_sky(skyline_of):
    camera, faulty = view_camera(STATION, 90, 20, width=160), Yard(window=1)
    assert Yard().render(camera).mask.mean() < 0.8
    assert skyline_of(Yard()).coverage(Yard().render(camera), camera) == 1
    lost = Yard().render(camera).mask.mean() - faulty.render(camera).mask.mean()
    assert 1 - skyline_of(faulty).coverage(faulty.render(camera), camera) == pytest.approx(lost)


def test_a_wall_may_open_toward_a_lower_neighbour_and_nowhere_else(make_spec):
    opened, low = Yard(breach=20), Yard(height=1)

    def with_neighbour(y):
        graph = plan_graph(make_spec(2, ((0, 0, 0), (0, y, 0))))
        outlooks = [outlook(Yard(), opened), outlook(low, low, graph.stations[1])]
        return Skyline(graph, Tour.of(graph), outlooks).due(panorama_camera(STATION, 360))

    toward, behind = with_neighbour(4), with_neighbour(-4)
    assert behind[80, 90] and not toward[80, 90]  # 10° above the horizon, toward +Y.
    assert toward[94:].all()


def test_the_solid_share_sees_the_band_below_the_horizon_alone():
    assert solid_share(Yard().seen(512)) == solid_share(Yard(window=1).seen(512)) == 1
    foot, sines = np.sin(np.arctan(1.7 / 8)), np.sin(np.radians([3, 45]))
    lost = (foot - sines[0]) / (sines[1] - sines[0]) * 90 / 360
    assert solid_share(Yard(breach=45).seen(512)) == pytest.approx(1 - lost, abs=0.004)


def test_own_horizon_needs_the_same_place_as_points_in_the_same_direction():
    view, photograph = Yard().seen(), Yard().seen().colour
    assert fidelity.own_sectors(view, photograph // 2) == 1
    assert fidelity.own_sectors(Yard(seed=1).seen(), photograph) == 0
    assert fidelity.own_sectors(view, wrapped.turn(photograph, 3)) == 0
    backdrop_only = replace(view, mask=Yard(breach=45).seen().mask)
    assert fidelity.own_sectors(backdrop_only, photograph) == 18 / 24


def test_snow_may_be_darker_but_not_sand():
    snow = np.full((256, 512, 3), (235, 238, 245), np.uint8)
    darker, sand = (to_srgb(to_linear(snow) * gain) for gain in (0.5, (0.9, 0.75, 0.5)))
    assert fidelity.ground_colour_change(darker, snow, EVERYWHERE) < 1
    assert fidelity.ground_colour_change(sand, snow, EVERYWHERE) > 15


def test_a_station_is_compared_with_its_turned_picture_less_what_was_removed(make_spec, tmp_path):
    world = World(tmp_path, make_spec(2, ((0, 0, 0), (0, 1, 0))), "open", [45.0, 45.0])
    write_image(world.file(SKY), np.full((16, 32, 3), BLUE, np.uint8))
    picture = Yard().render(replace(panorama_camera(STATION, 512), yaw=135), sky=True).colour
    rig = np.zeros((256, 512), bool)
    rig[160:, :40], picture[160:, :40] = True, 255
    for index in range(2):
        write_image(world.file(sphere_name(index), PANORAMA), picture)
    (with_rig, _), _ = viewpoints.measure_stations(world, Yard(), Skies(world))
    write_image(world.file(sphere_name(0), viewpoints.REMOVED), rig)
    (without, elsewhere), _ = viewpoints.measure_stations(world, Yard(), Skies(world))
    assert with_rig["full_psnr"] < 25 and with_rig["psnr"] < 30
    assert min(without["full_psnr"], without["psnr"]) > 45 and without["own_horizon"] == 1
    assert without["own_ground"] > 0.9
    assert elsewhere["psnr"] < 20 and max(elsewhere["own_horizon"], elsewhere["own_ground"]) < 0.1


def test_viewpoints_follow_links_of_unequal_length(make_spec):
    graph = plan_graph(replace(make_spec(), spacing=None), (4, 4, 16))
    on_path = [at[0] for at, _, aside in viewpoints.viewpoints(graph, Tour.of(graph)) if not aside]
    assert on_path == pytest.approx([1, 2, 3, 6.5, 9, 11.5])


def test_each_link_of_a_loop_and_a_branch_is_measured_once(tmp_path):
    graph = square_with_a_branch(tmp_path).graph
    found = list(viewpoints.viewpoints(graph, Tour.of(graph)))
    assert len(found) == len(LINKS) * len(viewpoints.BETWEEN)
    for link, ends in enumerate(LINKS):
        on_path = [at for at, number, aside in found if number == link and not aside]
        assert np.mean(on_path, axis=0) == pytest.approx(STATIONS[list(ends)].mean(axis=0))


def test_points_may_have_any_scale_but_not_another_shape_or_a_missing_wall():
    view = Yard().seen(256)
    scaled = point_errors(replace(view, depth=3 * view.depth), view.depth)
    assert scaled == pytest.approx({"abs_rel": 0, "delta1": 1, "missing": 0}, abs=1e-6)
    assert point_errors(Yard(radius=5).seen(256), view.depth)["delta1"] < 0.7
    assert point_errors(Yard(breach=90).seen(256), view.depth)["delta1"] < 0.8


def test_a_join_at_the_wrong_depth_has_a_seam_and_a_crumpled_one_a_wrong_relief():
    view, rays = Yard(radius=6).seen(256), panorama_rays(256)
    gap = np.abs(rays[..., 0]) < 0.4
    crumple = 1 + 0.3 * np.sin(40 * rays[..., 2]) * np.cos(rays[..., 0] / 0.4 * np.pi / 2)
    true, misplaced, crumpled = (
        join_errors(replace(view, depth=np.float32(view.depth * np.where(gap, factor, 1))), gap, view.depth)
        for factor in (1, 1.5, crumple)
    )
    assert true["near_error"] == true["relief_error"] == 0
    assert misplaced["seam"] > 0.35 > 0.05 > crumpled["seam"]
    assert misplaced["near_error"] == pytest.approx(np.log(1.5))
    assert crumpled["relief_error"] > 0.05 > 0.001 > misplaced["relief_error"]
