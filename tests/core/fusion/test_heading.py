"""Which way a sphere is turned, and how far off its neighbour stands."""

import numpy as np
import pytest
from places import EYE, WIDTH, box, layered, photograph
from sphericaldreamer.core.fusion.heading import OPTIONS, clearest_heading, fitting_spacing
from sphericaldreamer.core.geometry.projection import panorama_rays


def yard(half_width):
    """Open toward +Y alone."""
    sides = [box((x, x + 1), (-4, 9), 2.5) for x in (-half_width - 1, half_width)]
    return layered(*photograph([*sides, box((-4, 4), (-4, -3), 2.5)]))


@pytest.mark.parametrize("exit_", [0.0, 180.0])
def test_the_path_leaves_through_the_one_gap(exit_):
    assert (exit_ - clearest_heading(yard(1.6), EYE, [exit_], [], None)) % 360 == pytest.approx(90, abs=10)


def test_the_walk_follows_a_footpath():
    colour, depth, sky, objects = photograph()
    across = panorama_rays(WIDTH) * depth[..., None] @ (-np.sin(0.7), np.cos(0.7), 0)
    colour[~sky & (np.abs(across) < 1)] = (170, 140, 100)
    heading = clearest_heading(layered(colour, depth, sky, objects), EYE, [180, 0], [], None)
    assert -heading % 180 == pytest.approx(np.degrees(0.7), abs=6)


def test_a_peak_is_kept_out_of_the_openings():
    peak = layered(*photograph([box((80, 90), (-20, 20), 40)]))
    assert clearest_heading(peak, EYE, [180, 0], [], None) % 180 == pytest.approx(90, abs=12)


def test_the_spacing_follows_how_far_the_photograph_sees():
    walled = yard(3)
    assert fitting_spacing(layered(*photograph()), EYE, [90]) == OPTIONS.spacings[1]
    assert OPTIONS.spacings[0] < fitting_spacing(walled, EYE, [90]) < OPTIONS.spacings[1], (
        "its walls are near"
    )
    assert fitting_spacing(walled, EYE, [90, -90]) == OPTIONS.spacings[0]
