import os
import shutil
import tempfile
from pathlib import Path

import pytest
import remembering
from fakes import FakeModels, save_meadow
from hypothesis import settings
from photographed import make_site
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.viewing.rendering import PointRenderer
from sphericaldreamer.core.worker.blender import BlenderChild
from sphericaldreamer.core.worker.events import Silent
from sphericaldreamer.core.worker.process import tune_process
from thumbnails import shrink, thumbnails

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")
remembering.remember()
tune_process()


def pytest_configure(config):
    """A run that another has started shares that one's folder."""
    if remembering.FOLDER not in os.environ:
        os.environ[remembering.FOLDER] = folder = tempfile.mkdtemp(prefix="answers-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.fixture(scope="session")
def renderer():
    return PointRenderer()


@pytest.fixture(scope="session")
def bundled_panorama():
    with BlenderChild() as blender:
        yield lambda name: Path(blender.call("studio.bundled_panorama", name=name))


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
def thumbnail_world(tmp_path_factory, meadow_files, renderer):
    with thumbnails(coarse=True):
        return two_meadows(tmp_path_factory.mktemp("thumbnail"), meadow_files, renderer)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Three captured stops, whose surface is blurrier than their photographs."""
    return make_site(tmp_path_factory.mktemp("site"))


@pytest.fixture
def world_copy(small_world, tmp_path):
    return open_world(shutil.copytree(small_world.folder, tmp_path / "moved world"))


@pytest.fixture
def thumbnail_copy(thumbnail_world, tmp_path, monkeypatch):
    """Like `world_copy`, for a test that builds much and does not look. A draft is then a thumbnail."""
    shrink(monkeypatch, coarse=True)
    return open_world(shutil.copytree(thumbnail_world.folder, tmp_path / "moved world"))
