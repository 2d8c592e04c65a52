"""The widths that formats 1 and 2 stored become a region with the same edge."""

import json
from pathlib import Path

import pytest
from scipy import ndimage
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.storage.manifest import open_world


@pytest.mark.parametrize("name", ["1", "2-edited", "2-captured"])
def test_a_camera_goes_as_far_aside_as_it_could_but_for_narrow_bays(name):
    folder = Path(__file__).parents[2] / "formats" / name
    world, widths = open_world(folder), json.loads((folder / "world.json").read_bytes())["safe_region"]
    tour = Tour.of(world.graph)
    for side, due in zip((1, -1), ndimage.grey_opening(widths, (5, 1)).T, strict=True):
        assert world.safe_region.holds(tour.positions(tour.walked, side * due))[due > 0].all()
        widest = ndimage.maximum_filter(due, 3)
        assert not world.safe_region.holds(tour.positions(tour.walked, side * (widest + 0.05)))[1:-1].any()
