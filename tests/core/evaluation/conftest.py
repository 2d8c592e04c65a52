import numpy as np
import pytest
from sphericaldreamer.core.route.planning import plan_graph
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.types import Layer, PointCloud

CORNER = ((0, 0, 0), (4, 0, 0), (4, 9, 0))
DOWNHILL = ((0, 0, 0), (40, 0, -14))


def _spec(spheres=3, path=()):
    return WorldSpec((Stop(prompt="a lawn"),) * spheres, spacing=4.0, path=path)


def _lawn(spec, step=0.1, margin=9.0):
    """Grey ground that follows the route's height, with no crack between its balls."""
    walk = Tour.of(plan_graph(spec))
    low, high = walk.line.min(axis=0) - margin, walk.line.max(axis=0) + margin
    plan = np.mgrid[low[0] : high[0] : step, low[1] : high[1] : step].reshape(2, -1).T
    height = np.interp(plan[:, 0], walk.line[:, 0], walk.line[:, 2]) - spec.eye_height
    return PointCloud(
        np.column_stack([plan, height]).astype(np.float32),
        np.full((len(plan), 3), 119, np.uint8),
        np.full(len(plan), 0.8 * step, np.float32),
        np.full(len(plan), Layer.GROUND, np.uint8),
    )


@pytest.fixture(scope="session")
def make_spec():
    return _spec


@pytest.fixture(scope="session")
def make_lawn():
    return _lawn


@pytest.fixture(
    params=[(3, ()), (3, CORNER), (3, DOWNHILL), (1, ())], ids=["straight", "corner", "downhill", "single"]
)
def any_spec(request):
    return _spec(*request.param)
