import pytest
from fakes import save_meadow
from sketches import done, sketch


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    return [save_meadow(folder / f"photo {seed}.png", width=256, seed=seed) for seed in range(4)]


@pytest.fixture
def sketching(monkeypatch):
    return sketch(monkeypatch)


@pytest.fixture
def folder(sketching, photos, tmp_path):
    """A sketched draft of the first two photographs."""
    done("generate", "--panorama", *photos[:2], "--quality", "draft", "--out", tmp_path / "world")
    return tmp_path / "world"
