import shutil

import pytest
from fakes import FakeModels, save_meadow
from hypothesis import settings
from photographed import make_site
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.worker.cycles import CyclesRenderer
from sphericaldreamer.core.worker.events import Silent

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def renderer():
    with CyclesRenderer() as cycles:
        yield cycles


@pytest.fixture(scope="session")
def meadow_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("panoramas")
    return [save_meadow(folder / f"meadow {seed}.png", seed=seed) for seed in range(3)]


def two_meadows(folder, files, renderer, **settings):
    spec = WorldSpec(
        tuple(Stop(str(path), heading=0.0) for path in files[:2]), quality="draft", spacing=8.0, **settings
    )
    return build_world(spec, folder, FakeModels(), renderer, Silent())


@pytest.fixture(scope="session")
def small_world(tmp_path_factory, meadow_files, renderer):
    """Two draft spheres. Shared, so tests that change a world take `world_copy`."""
    return two_meadows(tmp_path_factory.mktemp("world"), meadow_files, renderer)


@pytest.fixture(scope="session")
def bounded_world(tmp_path_factory, meadow_files, renderer):
    """The same, drawn in as places that are closed in are."""
    return two_meadows(tmp_path_factory.mktemp("bounded"), meadow_files, renderer, true_size=False)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Three captured stops, whose surface is blurrier than their photographs."""
    return make_site(tmp_path_factory.mktemp("site"))


@pytest.fixture
def world_copy(small_world, tmp_path):
    return open_world(shutil.copytree(small_world.folder, tmp_path / "moved world"))
