"""What refinement does to a world, with restorers whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from sphericaldreamer.core.geometry.projection import camera_rays
from sphericaldreamer.core.geometry.resampling import Eyes, points_in, resample
from sphericaldreamer.core.refine import loop
from sphericaldreamer.core.refine.consistview import surface_points
from sphericaldreamer.core.refine.filming import Film
from sphericaldreamer.core.refine.fitting import Fit
from sphericaldreamer.core.refine.restorers import Classical, ConsistView
from sphericaldreamer.core.refine.stretch import Plan, Stretch
from sphericaldreamer.core.refine.subdivision import subdivide
from sphericaldreamer.core.refine.trajectories import Pose
from sphericaldreamer.core.storage.images import read_colour
from sphericaldreamer.core.storage.sheets import read_sheets, write_sheets
from sphericaldreamer.core.types import Camera, Clip, Layer, PointCloud, Sheet

STATION = Camera((0, 0, 1.7), 1024, 512)
BESIDE_A_POST = Plan((), 4, (Pose((2.5, 2.5, 1.7), 120, -20), Pose((2.0, 3.5, 1.7), 120, -20)))


class Painting:
    """Gives surfaces the colours of `paint(clip, points)`."""

    identity = "painting"

    def __init__(self, paint):
        self.paint, self.clips = paint, 0

    def restore(self, clip):
        self.clips += 1
        points = np.stack(
            [surface_points(views, depth) for views, depth in zip(clip.cameras, clip.depth, strict=True)]
        )
        return np.clip(self.paint(clip, points), 0, 255).astype(np.uint8)


def refined(world, restorer, renderer, plan=BESIDE_A_POST):
    sheets, clouds = loop.refine_stretch(Stretch(world, 0), plan, restorer, renderer, lambda *_: None)[
        "spheres/000"
    ]
    renderer.load([points := PointCloud.join(clouds)])
    return sheets, points


@pytest.fixture(scope="module")
def station_view(sparse_meadow, renderer):
    renderer.load([sparse_meadow.points("spheres/000")])
    return renderer.render(STATION)


def test_holes_are_the_missing_ground_and_not_the_sky(sparse_meadow, renderer):
    renderer.load([sparse_meadow.points("spheres/000")])
    film = Film(renderer, read_colour(sparse_meadow.file("sky.png")), sparse_meadow.stations, [], 1024, True)
    camera = Camera((2.5, 3.0, 1.7), 192, 192, 130, -10, 90)
    _, depth, hole = film.frame(camera)
    down = -camera_rays(camera)[..., 2]
    missing = ~renderer.render(camera).mask & (down > 0.2)
    assert missing.sum() > 500 and hole[missing].mean() > 0.95
    assert hole[down < -0.05].mean() < 0.002
    # The rendered depth is that of balls a few centimetres wide.
    off_the_ground = np.abs(1.7 - (depth * down)[missing & hole])
    assert np.median(off_the_ground) < 0.04 and off_the_ground.max() < 0.2


def test_holes_get_points_on_the_ground_that_the_station_does_not_see(sparse_meadow, station_view, renderer):
    unused = Camera((1.6, 4.4, 1.7), 192, 192, 130, -40, 80)

    def missing():
        return (~renderer.render(unused).mask & (camera_rays(unused)[..., 2] < -0.3)).sum()

    renderer.load([sparse_meadow.points("spheres/000")])
    before = missing()
    sheets, _ = refined(sparse_meadow, ConsistView(Classical()), renderer)
    assert before > 2000 and missing() < 0.1 * before
    patches = next(sheet for sheet in sheets if sheet.name == "patches-0")
    assert np.median(np.abs(patches.positions[patches.mask][:, 2])) < 0.05
    assert (renderer.render(STATION).mask & ~station_view.mask)[:250].mean() < 1e-3


def test_colours_follow_the_views_only_where_the_station_cannot_tell(
    sparse_meadow, station_view, renderer, monkeypatch
):
    monkeypatch.setattr(loop, "OPTIONS", replace(loop.OPTIONS, max_rounds=2))
    redder = Painting(lambda clip, _: clip.colour + np.where(clip.hole[..., None], 0, [30, 0, 0]))
    sheets, _ = refined(sparse_meadow, redder, renderer)
    shift = (renderer.render(STATION).colour.astype(int) - station_view.colour)[station_view.mask]
    assert abs(shift[:, 0].mean()) < 0.5
    # The first round's patches are hidden from the station, so the second may recolour them.
    monkeypatch.setattr(loop, "OPTIONS", replace(loop.OPTIONS, max_rounds=1))
    first, second = (
        next(sheet for sheet in each if sheet.name == "patches-0")
        for each in (refined(sparse_meadow, redder, renderer)[0], sheets)
    )
    assert np.percentile((second.colour[..., 0].astype(int) - first.colour[..., 0])[second.mask], 80) > 20


def test_a_floater_that_the_views_contradict_is_removed(holed, renderer, monkeypatch):
    monkeypatch.setattr(loop, "OPTIONS", replace(loop.OPTIONS, max_rounds=1))
    down, across = np.mgrid[:4, :40] * 0.02
    white = np.full((4, 40, 3), 255, np.uint8)

    def strip(name, x):
        positions = np.dstack([x + across, 4 + 0 * down, 1 + down]).astype(np.float32)
        return Sheet(name, Layer.FOREGROUND, positions, white, np.ones((4, 40), bool))

    sheets = [*read_sheets(holed, "spheres/000"), strip("false", 1.2), strip("true", 2.4)]
    write_sheets(
        holed, "spheres/000", list(map(holed.world_from_part("spheres/000").inverse().carry, sheets))
    )
    plan = Plan((), 4, (Pose((2.2, 2.4, 1.7), 90, -20), Pose((2.4, 2.6, 1.7), 90, -20)))
    darker = Painting(
        lambda clip, points: np.where((points[..., 0] < 2.2)[..., None], clip.colour // 2, clip.colour)
    )
    kept = {sheet.name: sheet.mask.mean() for sheet in refined(holed, darker, renderer, plan)[0]}
    assert kept["false"] < 0.3 and kept["true"] == 1
    assert renderer.render(STATION).mask[300:].mean() > 0.999, "the darkened ground is what the station saw"


def test_the_loop_goes_on_until_the_gain_is_small(sparse_meadow, small_world, renderer):
    unchanged = Painting(lambda clip, _: clip.colour)
    result = loop.refine_stretch(Stretch(small_world, 0), BESIDE_A_POST, unchanged, renderer, lambda *_: None)
    assert unchanged.clips == 1
    points = sum(len(cloud) for _, clouds in result.values() for cloud in clouds)
    assert 1.1 < points / sum(len(small_world.points(part)) for part in result) <= 1.3
    refined(sparse_meadow, unchanged, renderer)
    assert 1 < unchanged.clips - 1 < loop.OPTIONS.max_rounds


def test_subdividing_keeps_the_surface_and_adds_points_near_the_eyes():
    x, y = np.meshgrid(np.arange(-1, 1, 0.01), 1.7 * np.sinh(np.linspace(-2, 2, 500)), indexing="ij")
    colour = np.random.default_rng(0).integers(0, 255, (*x.shape, 3), np.uint8)
    ground = Sheet(
        "surface", Layer.GROUND, np.float32(np.dstack([x, y, 0 * x])), colour, np.ones(x.shape, bool)
    )
    eyes = np.float32([[0, 4, 1.7]])
    finer = subdivide(ground, eyes, 1 / 96)
    assert 1 < finer.mask.size / ground.mask.size < 2.5
    kept = np.isin(finer.positions[len(finer.mask) // 2, :, 1], ground.positions[len(ground.mask) // 2, :, 1])
    assert len(finer.mask) == len(ground.mask)
    assert np.array_equal(
        finer.colour[:, kept & finer.mask[len(finer.mask) // 2]],
        ground.colour[:, ground.mask[len(ground.mask) // 2]],
    )

    def near(y, cloud):
        return (np.abs(cloud.positions[:, 1] - y) < 0.5).sum()

    line = np.float32([[0, 0, 1.7]])
    before, after = resample(ground, line, 1024), resample(finer, line, 1024, Eyes(eyes, 1.4))
    assert points_in(finer, line, 1024, Eyes(eyes, 1.4)) == pytest.approx(len(after), rel=0.05)
    assert near(4, after) > 1.5 * near(4, before) and near(-5, after) == pytest.approx(
        near(-5, before), rel=0.3
    )


def test_patches_may_lie_on_the_ground_by_a_post_but_not_in_the_air_beside_it(small_world):
    on_the_ground, in_the_air, the_next_spheres = (0.6, 3.8, 0), (1.2, 3.2, 1.8), (9, 1, 0)
    points = np.float32([on_the_ground, in_the_air, the_next_spheres])
    assert Stretch(small_world, 0).may_patch(points).tolist() == [True, False, False]


def test_a_sheet_keeps_its_texture_and_the_views_change_it():
    x, y = np.meshgrid(np.arange(3, 5, 0.02), np.arange(-1, 1, 0.02))
    grey, fine = np.full((100, 100, 3), 100, np.uint8), np.full((200, 200, 3), 80, np.uint8)
    fine[::2] = 120
    sheet = Sheet(
        "surface", Layer.GROUND, np.float32(np.dstack([x, y, 0 * x])), grey, np.ones(x.shape, bool), fine
    )
    eyes, camera = np.float32([[2, 0, 1.7]]), Camera((2, 0, 1.7), 64, 64, 0, -40, 90)
    depth = (-1.7 / np.minimum(camera_rays(camera)[None, ..., 2], -0.01)).astype(np.float32)
    clip = Clip(((camera,),), np.zeros((1, 64, 64, 3), np.uint8), depth, depth < 0)
    fit = Fit(subdivide(sheet, eyes, 1e-3), eyes)
    fit.add(clip, np.full((1, 64, 64, 3), 20, np.float32))
    assert np.median(fit.result([]).texture.astype(int) - fine) == 20
