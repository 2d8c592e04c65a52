import shutil

import numpy as np
import pytest
from fakes import meadow
from sphericaldreamer.core.research.sparse_world import Damage, sparse_world
from sphericaldreamer.core.storage.manifest import open_world


@pytest.fixture(scope="session")
def sparse_meadow(tmp_path_factory):
    """One layer, so each post leaves a hole in the ground behind it."""
    colour, depth, _ = meadow()
    folder, station = tmp_path_factory.mktemp("sparse"), np.array([0, 0, 1.7])
    return sparse_world(folder, colour, np.nan_to_num(depth, posinf=0), station, Damage(1, 0.12, 0), 0)


@pytest.fixture
def holed(sparse_meadow, tmp_path):
    return open_world(shutil.copytree(sparse_meadow.folder, tmp_path / "holed"))
