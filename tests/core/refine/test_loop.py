"""What refinement does to a world, with restorers whose answers are known."""

from unittest.mock import patch

import cv2
import numpy as np
import pytest
from fakes import FakeModels
from sphericaldreamer.core.evaluation import realism
from sphericaldreamer.core.geometry.projection import camera_rays
from sphericaldreamer.core.pipeline.joins.land import lands_of
from sphericaldreamer.core.refine import loop
from sphericaldreamer.core.refine.filming import Film
from sphericaldreamer.core.refine.fitting import PieceFit
from sphericaldreamer.core.refine.pieces import Composed
from sphericaldreamer.core.refine.restorers import ConsistView
from sphericaldreamer.core.refine.stretch import Plan, Stretch
from sphericaldreamer.core.refine.trajectories import Pose
from sphericaldreamer.core.storage.images import read_colour
from sphericaldreamer.core.storage.sheets import read_sheets
from sphericaldreamer.core.types import Camera, Clip, Layer, PointCloud, Sheet
from sphericaldreamer.core.worker.events import Silent

STATION = Camera((0, 0, 1.7), 1024, 512)
BESIDE_A_POST = Plan((), 4, (Pose((2.5, 2.5, 1.7), 120, -20), Pose((2.0, 3.5, 1.7), 120, -20)))


class Painting:
    """Paints what it is asked to mend."""

    identity = "painting"

    def __init__(self, paint):
        self.paint, self.clips = paint, 0

    def restore(self, clip):
        self.clips += 1
        return np.where(clip.faulty[..., None], self.paint(clip), clip.colour).astype(np.uint8)


def refined(world, restorer, renderer, plan=BESIDE_A_POST, land_of=lambda *_: None):
    means = loop.Means(lambda _: restorer, renderer, land_of)
    return loop.refine_stretch(Stretch.of(world, 0, plan), means, lambda *_: None)


def shown(result, renderer):
    renderer.load(PointCloud.join(clouds) for _, clouds in result.values())
    return [sheet for sheets, _ in result.values() for sheet in sheets]


def enlarged(sheets, renderer, pose):
    camera = Camera(pose.position, realism.WIDTH, realism.WIDTH, pose.yaw, pose.pitch, realism.FOV)
    # A draft's views have half the pixels.
    with patch.object(realism, "ENLARGED", 2 * realism.ENLARGED):
        return realism.Texels(sheets).enlarged(renderer.render(camera), camera)


@pytest.fixture(scope="module")
def station_view(sparse_meadow, renderer):
    renderer.load([sparse_meadow.points("spheres/000")])
    return renderer.render(STATION)


def test_holes_are_the_missing_ground_and_not_the_sky(sparse_meadow, renderer):
    renderer.load([sparse_meadow.points("spheres/000")])
    film = Film(renderer, read_colour(sparse_meadow.file("sky.png")), sparse_meadow.stations, 1024, True)
    camera = Camera((2.5, 3.0, 1.7), 192, 192, 130, -10, 90)
    _, depth, hole = film.frame(camera)
    down = -camera_rays(camera)[..., 2]
    missing = ~renderer.render(camera).mask & (down > 0.2)
    assert missing.sum() > 500 and hole[missing].mean() > 0.95
    assert hole[down < -0.05].mean() < 0.002
    # The rendered depth is that of balls a few centimetres wide.
    off_the_ground = np.abs(1.7 - (depth * down)[missing & hole])
    assert np.median(off_the_ground) < 0.04 and off_the_ground.max() < 0.2


def test_holes_are_closed_and_streaks_mended_and_the_station_sees_its_photograph(
    sparse_meadow, station_view, renderer
):
    unused, outward = Camera((1.6, 4.4, 1.7), 192, 192, 130, -40, 80), Pose((2.4, 4.2, 1.7), 30, -20)

    def missing():
        return (~renderer.render(unused).mask & (camera_rays(unused)[..., 2] < -0.3)).sum()

    renderer.load([sparse_meadow.points("spheres/000")])
    before = missing(), enlarged(read_sheets(sparse_meadow, "spheres/000"), renderer, outward)
    sheets = shown(refined(sparse_meadow, ConsistView(Composed(sparse_meadow, 0)), renderer), renderer)
    assert before[0] > 2000 and missing() < 0.1 * before[0]
    assert before[1] > 0.1 and enlarged(sheets, renderer, outward) < before[1] / 2
    patches = next(sheet for sheet in sheets if sheet.name == "patches-0")
    assert np.median(np.abs(patches.positions[patches.mask][:, 2])) < 0.05
    view = renderer.render(STATION)
    assert (view.mask & ~station_view.mask)[:250].mean() < 1e-3 and view.mask[280:].mean() > 0.999
    assert cv2.PSNR(view.colour[256:], station_view.colour[256:]) > 30


def test_a_photograph_takes_no_change_that_its_station_would_see():
    x, y = np.meshgrid(np.arange(-1, 1, 0.02), np.arange(3, 5, 0.1))
    grey = np.full((*x.shape, 3), 100, np.uint8)
    sheet = Sheet("surface", Layer.GROUND, np.float32(np.dstack([x, y, 0 * x])), grey, np.ones(x.shape, bool))
    camera = Camera((0, 4, 1.7), 256, 256, 90, -89, 90)
    depth = (-1.7 / camera_rays(camera)[None, ..., 2]).astype(np.float32)
    clip = Clip(((camera,),), np.zeros((1, 256, 256, 3), np.uint8), depth, depth < 0)
    stripes = np.uint8(clip.colour + 130 + 20 * np.sin(np.arange(256))[:, None, None])
    assert PieceFit.of(sheet, [clip], longest=1.0) is None
    fit = PieceFit.of(sheet, [clip], longest=0.01)
    assert 0.2 < fit.claim(clip).mean() < 0.4
    fit.take(stripes)
    for is_photograph, mean in ((True, 100), (False, 130)):
        rest, piece = fit.result("finer", is_photograph)
        assert not rest.mask.any() and len(piece.mask) > 5 * len(sheet.mask)
        assert (piece.colour.mean(), piece.colour.std()) == pytest.approx((mean, 14), abs=2)


def test_open_land_is_composed_again_for_a_crane(small_world, renderer):
    crane = tuple(Pose((x, 9.0, z), 90, -20) for x, z in ((2.5, 1.7), (3.5, 1.7), (4.5, 3.0), (5.5, 4.5)))
    coarse = read_sheets(small_world, "joins/000")
    renderer.load([small_world.points("joins/000")])
    before, composed = enlarged(coarse, renderer, crane[1]), ConsistView(Composed(small_world, 0))
    camera = Camera(crane[1].position, 64, 64, 90, -40, 70)
    tone = renderer.render(camera).colour.mean(axis=(0, 1))
    lands = lands_of(small_world, FakeModels(), renderer, Silent())
    sheets = shown(refined(small_world, composed, renderer, Plan((), 4, crane), lands), renderer)
    assert before > 0.2 and enlarged(sheets, renderer, crane[1]) < before / 3
    view = renderer.render(camera)
    assert view.mask.all() and view.colour.mean(axis=(0, 1)) == pytest.approx(tone, abs=2)


def test_the_loop_goes_on_until_little_is_left(sparse_meadow, renderer):
    grey = Painting(lambda _: 99)
    refined(sparse_meadow, grey, renderer, land_of=None)
    assert 0 < grey.clips < loop.OPTIONS.max_rounds


def test_patches_may_lie_on_the_ground_by_a_post_but_not_in_the_air_beside_it(small_world):
    on_the_ground, in_the_air, the_next_spheres = (0.6, 3.8, 0), (1.2, 3.2, 1.8), (9, 1, 0)
    points = np.float32([on_the_ground, in_the_air, the_next_spheres])
    assert Stretch.of(small_world, 0, BESIDE_A_POST).may_patch(points).tolist() == [True, False, False]
