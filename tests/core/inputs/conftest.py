import pytest
from pictures import BLENDER_WORLDS, WIDTH
from sphericaldreamer.core.inputs.photographs import read_panorama


@pytest.fixture(scope="module")
def forest():
    return read_panorama(next(path for path in BLENDER_WORLDS if path.stem == "forest"), WIDTH)[0]
