import shutil
from dataclasses import replace

import numpy as np
import pytest
from sphericaldreamer.core.export.request import Export
from sphericaldreamer.core.storage.packed import write_packed
from sphericaldreamer.core.worker.events import Silent


@pytest.mark.parametrize("budget", [300_000, 2**32 - 1])
def test_a_budget_is_shared_among_billions_of_points(hedge_world, tmp_path, budget):
    world = replace(hedge_world, folder=shutil.copytree(hedge_world.folder, tmp_path / "world"))
    request = Export(world, tmp_path / "world.glb")
    for part, size in zip(request.parts, (2**31 - 1, 2**29, 2**28), strict=True):
        write_packed(world.file(part, "points.npz"), {"count": np.array([size], np.uint32)})
    shares = [share for _, share in request.shares(budget, Silent())]
    assert shares[0] > shares[1] > shares[2] > 0 and sum(shares) == pytest.approx(budget, abs=3)
