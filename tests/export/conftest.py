import pytest
from export.scene import make_world


@pytest.fixture(scope="session")
def hedge_world(tmp_path_factory):
    return make_world(tmp_path_factory.mktemp("hedge"))
