"""Which way a sphere is turned, and how far off its neighbour stands."""

import numpy as np
import pytest
from places import EYE, WIDTH, box, layered, photograph
from sphericaldreamer.core.fusion.heading import (
    OPTIONS,
    Exit,
    clearest_heading,
    fitting_spacing,
    open_spacing,
)
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import panorama_rays

THROUGH = [Exit(180, 48), Exit(0, 48)]  # Of an open stop between two others.


def chosen(panorama, exits, water=None, **settings):
    """The colours above the horizon stand in for a network's features."""
    water = np.zeros_like(panorama.sky) if water is None else water
    features = wrapped.resize(panorama.colour, 72) * np.float32(np.arange(36) < 18)[:, None, None]
    return clearest_heading(panorama, water, features, EYE, exits, **settings)


def yard(half_width):
    """Open toward +Y alone."""
    sides = [box((x, x + 1), (-4, 9), 2.5) for x in (-half_width - 1, half_width)]
    return layered(*photograph([*sides, box((-4, 4), (-4, -3), 2.5)]))


@pytest.mark.parametrize("exit_", [0.0, 180.0])
def test_the_path_leaves_through_the_one_gap(exit_):
    assert (exit_ - chosen(yard(1.6), [Exit(exit_)])) % 360 == pytest.approx(90, abs=10)


def test_the_walk_follows_a_footpath():
    colour, depth, sky, objects = photograph()
    across = panorama_rays(WIDTH) * depth[..., None] @ (-np.sin(0.7), np.cos(0.7), 0)
    colour[~sky & (np.abs(across) < 1)] = (170, 140, 100)
    heading = chosen(layered(colour, depth, sky, objects), [Exit(180), Exit(0)])
    assert -heading % 180 == pytest.approx(np.degrees(0.7), abs=6)


def test_a_peak_is_kept_out_of_the_openings():
    peak = layered(*photograph([box((80, 90), (-20, 20), 40)]))
    assert chosen(peak, [Exit(180), Exit(0)]) % 180 == pytest.approx(90, abs=12)


def test_a_rare_thing_is_kept_before_a_common_one_that_is_larger():
    woods = [box((-70, 70), (y, y + 1), 9, (40, 80, 40)) for y in (-71, 70)]
    woods += [box((x, x + 1), (-70, 70), 9, (40, 80, 40)) for x in (-71, 70)]
    pavilion = box((-42, -40), (-5, 5), 5, (220, 40, 30))
    assert chosen(layered(*photograph([*woods, pavilion])), THROUGH) % 180 == pytest.approx(90, abs=30)


def test_the_last_stop_faces_its_tallest_tree():
    trees = [box((-30, -29), (-6, 6), 16), box((29, 30), (-9, 9), 5)]
    assert np.cos(np.radians(180 + chosen(layered(*photograph(trees)), [Exit(180, 132)]))) > 0.8


def test_a_pinned_direction_is_kept_before_a_peak():
    peak = layered(*photograph([box((80, 90), (-20, 20), 40)]))
    assert (chosen(peak, THROUGH, pinned=[90]) + 90) % 180 == pytest.approx(90, abs=30)


@pytest.mark.parametrize("bearing", [0, 100])
def test_the_path_keeps_out_of_water(bearing):
    toward = np.array([np.cos(np.radians(bearing)), np.sin(np.radians(bearing)), 0])
    colour, depth, sky, objects = photograph()
    water = ~sky & ((panorama_rays(WIDTH) * depth[..., None]) @ toward > 3)
    way = -chosen(layered(colour, depth, sky, objects), [Exit(0, 48)], water)
    assert np.cos(np.radians(way - bearing)) < 0.3


def test_open_stops_stand_farther_apart_in_wider_land():
    hedged = [box((-17, 17), (y, y + 1), 1.5) for y in (-17, 16)]
    hedged += [box((x, x + 1), (-17, 17), 1.5) for x in (-17, 16)]
    narrow, wide = (open_spacing(layered(*photograph(boxes))) for boxes in (hedged, ()))
    assert OPTIONS.open_spacings[0] == narrow < wide <= OPTIONS.open_spacings[1]


def test_the_spacing_follows_how_far_the_photograph_sees():
    walled = yard(3)
    assert fitting_spacing(layered(*photograph()), EYE, [90]) == OPTIONS.spacings[1]
    assert OPTIONS.spacings[0] < fitting_spacing(walled, EYE, [90]) < OPTIONS.spacings[1], (
        "its walls are near"
    )
    assert fitting_spacing(walled, EYE, [90, -90]) == OPTIONS.spacings[0]
