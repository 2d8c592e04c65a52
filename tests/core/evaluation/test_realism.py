import numpy as np
import pytest
from sphericaldreamer.core.evaluation.realism import PITCH, WIDTH, Bank, Texels
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import camera_rays, focal_length
from sphericaldreamer.core.types import Camera, Layer, Sheet, View

CAMERA = Camera((0, 0, 0), WIDTH, WIDTH, 0, 0, 90)


def wall(away, rows, columns, left=(-1, 1), fineness=1):
    """It fills the view's height, with cells of so many pixels."""
    pixel = 1 / focal_length(WIDTH, 90)
    y, z = np.meshgrid(np.arange(*left, columns * pixel), np.arange(-1, 1, rows * pixel))
    positions = np.float32(away * np.dstack([1 + 0 * y, y, z]))
    colour, texture = (np.zeros((k * len(y), k * y.shape[1], 3), np.uint8) for k in (1, fineness))
    return Sheet("wall", Layer.BACKGROUND, positions, colour, np.ones(y.shape, bool), texture)


@pytest.mark.parametrize(
    ("sheets", "share"),
    [
        ([wall(2, 2.5, 2.5)], 0),
        ([wall(2, 1, 3.5)], 1),
        ([wall(2, 8, 8, fineness=4)], 0),
        ([wall(2, 4, 1, (-1, -0.5)), wall(2, 1, 1, (-0.5, 1))], 0.25),
        ([wall(2, 1, 1), wall(3, 9, 9)], 0),
    ],
    ids=["sharp", "streaked", "textured", "by area", "hidden"],
)
def test_enlarged_is_the_share_of_the_view_with_long_texels(sheets, share):
    depth = 2 / camera_rays(CAMERA)[..., 0]
    view = View(np.zeros((WIDTH, WIDTH, 3), np.uint8), depth, depth > 0)
    assert Texels(sheets).enlarged(view, CAMERA) == pytest.approx(share, abs=0.02)


def test_only_land_of_a_kind_that_no_photograph_has_is_unlike():
    def describe(picture):
        return picture[7::14, 7::14].astype(np.float32)

    photograph = np.random.default_rng(0).integers(0, 255, (256, 512, 3), np.uint8) * np.uint8([1, 1, 0])
    view = wrapped.sample(photograph, camera_rays(Camera((0, 0, 0), WIDTH, WIDTH, 25, PITCH, 90)))
    bank, blue = Bank([photograph], describe), np.uint8([127, 127, 255])
    above = (np.arange(WIDTH) < 150)[:, None, None]
    assert bank.unlikeness(view) == bank.unlikeness(np.where(above, blue, view)) < 0.001
    assert bank.unlikeness(np.where(above, view, blue)) > 0.9
