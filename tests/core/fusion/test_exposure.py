"""Colour matching undoes a camera's settings, and nothing else."""

import cv2
import numpy as np
import pytest
from places import box, photograph
from sphericaldreamer.core.fusion.exposure import apply_gain, matching_gain, tones
from sphericaldreamer.core.geometry.colour import to_linear, to_srgb

HOUSE = [box((6, 9), (-9, 9), 6)]


@pytest.mark.parametrize("camera", [(0.5, 0.5, 0.5), (0.85, 0.7, 0.6)], ids=["darker", "warmer"])
def test_another_exposure_or_white_balance_is_undone(camera):
    colour, _, sky, _ = photograph(HOUSE)
    gain = matching_gain(tones(to_srgb(to_linear(colour) * camera), sky), tones(colour, sky))
    assert np.allclose(gain * camera, 1, atol=0.06)


def test_snow_beside_sand_stays_snow():
    (snow, _, sky, _), (sand, *_) = (
        photograph(HOUSE, ground) for ground in ((215, 222, 235), (200, 170, 110))
    )
    matched = apply_gain(snow, matching_gain(tones(snow, sky), tones(sand, sky)))
    before, after = (
        cv2.cvtColor(each[-40:] / np.float32(255), cv2.COLOR_RGB2Lab) for each in (snow, matched)
    )
    assert np.abs(after - before).max() < 2
