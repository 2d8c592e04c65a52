import numpy as np
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import panorama_rays
from sphericaldreamer.core.panorama.water import OPTIONS, find_water

X, Y, Z = np.moveaxis(panorama_rays(OPTIONS.width), -1, 0)
LAKE = (Z < 0) & (1.5 * Z + 0.2 * np.sin(7 * Y) > X)  # It lies across the seam.
PUDDLE = (Z < -0.2) & (X > 0.8)
COLOUR = np.where((LAKE | PUDDLE | (Z > 0))[..., None], (40, 90, 140), (190, 170, 120)).astype(np.uint8)


def test_a_shore_is_finer_than_the_patches_and_neither_sky_nor_a_doubtful_spot_is_water():
    likelihood = wrapped.resize((0.95 * (LAKE | (Z > 0) & (X < 0)) + 0.6 * PUDDLE).astype(np.float32), 72)
    water, coarse = find_water(COLOUR, likelihood), wrapped.resize(likelihood, OPTIONS.width) > 0.35
    assert not water[PUDDLE | (Z > 0)].any()
    assert (water != LAKE).sum() < 0.6 * (coarse != LAKE)[(X < 0.5) & (Z < 0)].sum()


def test_without_a_sure_patch_there_is_none():
    assert not find_water(COLOUR, np.full((36, 72), 0.7, np.float32)).any()
