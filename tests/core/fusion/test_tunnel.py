import numpy as np
import pytest
from sphericaldreamer.core.fusion.tunnel import gap_guess, open_toward
from sphericaldreamer.core.geometry.projection import panorama_rays

RAYS = panorama_rays(256)
DEPTH = np.full((128, 256), 5, np.float32)
RIGHT = np.array([8.0, 0, 0])


@pytest.mark.parametrize("sides", [(), (1,), (-1,), (1, -1)], ids=["closed", "right", "left", "both"])
def test_opening_removes_a_cone_and_unrolls_the_facing_half(sides):
    positions, kept = open_toward(DEPTH, [side * RIGHT for side in sides])
    for side in (1, -1):
        half = side * RAYS[..., 0] > 0
        if side in sides:
            assert (kept[half] == (side * RAYS[half][:, 0] <= 0.5)).all()
            assert np.allclose(np.hypot(*positions[half & kept][:, 1:].T), 5, atol=1e-3)
            assert (side * positions[kept][:, 0]).max() == pytest.approx(8 / 3, abs=0.05)
        else:
            assert kept[half].all()
            assert np.allclose(positions[half], 5 * RAYS[half])


def test_the_gap_continues_the_cylinder_with_what_was_cut_away():
    depth, share, from_first, from_second = gap_guess(DEPTH, DEPTH, RIGHT)
    gap = (share > 0.001) & (share < 0.999)
    points = (RAYS * depth[..., None])[gap]
    assert np.allclose(np.hypot(points[:, 1], points[:, 2]), 5, atol=1e-3)
    assert np.abs(points[:, 0]).max() == pytest.approx(4 / 3, abs=0.05)
    assert (from_first[gap][:, 0] > 0.5).all()
    assert (from_second[gap][:, 0] < -0.5).all()
