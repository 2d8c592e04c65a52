import numpy as np
import pytest
from sphericaldreamer.core.viewing.budget import EVERYWHERE, Focus, Viewer, focus_for

AHEAD = Viewer((0, 0, 1.7), (1, 0, 0), 0.6)


@pytest.mark.parametrize("viewer", [AHEAD, Viewer(), AHEAD._replace(eye=(29, 0, 1.7))])
def test_the_budget_is_spent_wherever_the_viewer_looks(viewer):
    ground = np.random.default_rng(0).uniform((-30, -3, 0), (30, 3, 0), (4000, 3))
    sizes = viewer.sizes(ground, np.full(len(ground), 0.01))
    shares = focus_for([sizes[:3000], sizes[3000:]], [7.5e6, 2.5e6], 2e6).shares(sizes)
    assert 1e7 * shares.mean() == pytest.approx(2e6, rel=0.01) and shares.min() > 0.99 * EVERYWHERE / 5
    assert (shares[(sizes > 0) & (ground[:, 0] < 5)] == 1).all()
    assert focus_for([sizes], [1e6], 2e6) == Focus()
