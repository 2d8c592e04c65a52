import pytest
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.spec import WorldSpec

CORNERS = [[0, 0, 0], [30, 0, 1], [30, 20, 0], [15, 5, 0], [0, 20, 0]]


def spec_with(**settings):
    return WorldSpec.from_json({"stops": [{"prompt": "moor"}], **settings})


@pytest.mark.parametrize("area", [CORNERS, CORNERS[::-1], [*CORNERS, CORNERS[0]], CORNERS[:3]])
def test_a_radius_and_an_area_survive_the_manifest(area):
    spec = spec_with(area=area, radius=12)
    assert spec.area == tuple(map(tuple, area)) and WorldSpec.from_json(spec.to_json()) == spec


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"radius": 31}, "radius is 31"),
        ({"area": CORNERS[:2]}, "points is 2"),
        ({"area": [[0, 0, 0], [5, 0, 0], [9, 0, 3]]}, "no ground"),
        ({"area": [[0, 0, 0], [80, 0, 0], [80, 80, 0]]}, "113.1 m across"),
        ({"area": [[0, 0, 0], [9, 9, 0], [9, 0, 0], [0, 9, 0]]}, "crosses itself"),
        ({"area": [[0, 0], [9, 9], [9, 0]]}, "three finite"),
    ],
)
def test_land_that_cannot_be_made_is_refused(settings, cause):
    with pytest.raises(UserError, match=cause):
        spec_with(**settings)
