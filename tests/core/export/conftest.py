import pytest
from export_readers import export
from export_scene import make_world


@pytest.fixture(scope="session")
def hedge_world(tmp_path_factory):
    return make_world(tmp_path_factory.mktemp("hedge"))


@pytest.fixture(scope="session")
def compressed_glb(hedge_world, tmp_path_factory):
    return export(hedge_world, tmp_path_factory.mktemp("mesh") / "compressed.glb", "--compress")


@pytest.fixture(scope="session")
def hedge_glb(hedge_world, tmp_path_factory):
    return export(hedge_world, tmp_path_factory.mktemp("mesh") / "hedge.glb")
