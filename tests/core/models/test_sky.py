import numpy as np
import pytest
import tiny_models
from fakes import meadow
from safetensors.numpy import load_file
from skimage.data import astronaut
from sphericaldreamer.core.inputs.photographs import read_panorama
from sphericaldreamer.core.models.catalog import open_models
from sphericaldreamer.core.models.sky import HEAD
from sphericaldreamer.core.panorama.cleaning.rig import find_rig, view_down
from sphericaldreamer.core.panorama.sky import find_sky
from sphericaldreamer.core.panorama.water import find_water
from sphericaldreamer.core.research.training.skies import Example, sky_examples
from sphericaldreamer.core.spec import ModelChoice
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.worker.cli import main
from sphericaldreamer.core.worker.events import Silent

COLOUR, DEPTH, _ = meadow()


@pytest.fixture(scope="module")
def models():
    return open_models(ModelChoice(), Silent(), generative=False)


@pytest.mark.real_models
def test_the_shipped_heads_find_a_sky_and_a_logo_and_leave_bare_ground(models, bundled_panorama):
    colour = read_panorama(bundled_panorama("city"), 1024)[0]
    sky = find_sky(colour, models.sky.likelihood(colour))
    assert sky[:70].all() and not sky[260:].any()
    assert not find_rig(models.sky.rig_likelihood(view_down(colour)), 1024).any()
    colour[-60:] = (20, 60, 200)
    rig = find_rig(models.sky.rig_likelihood(view_down(colour)), 1024)
    assert rig[-60:].all() and not rig[:-90].any()


@pytest.mark.real_models
def test_the_shipped_head_finds_a_lagoon_and_no_water_in_a_street(models, bundled_panorama):
    shares = []
    for name in ("sunset", "city"):
        colour = read_panorama(bundled_panorama(name), 1024)[0]
        shares.append(find_water(colour, models.sky.water_likelihood(colour)).mean())
    assert 0.01 < shares[0] < 0.3 and shares[1] == 0


@pytest.mark.real_models
def test_detr_finds_a_person_with_its_backbone_renamed(models):
    assert models.people.boxes(astronaut()) == pytest.approx(np.array([[16, 13, 362, 509]]), abs=12)


def test_composed_pictures_keep_their_land_before_other_skies():
    source = Example(COLOUR, np.isinf(DEPTH) * np.uint8(255))
    for colour, label in list(sky_examples([source], 2, seed=0))[1:]:
        assert not label[300:].any() and label[:40].all()
        assert np.abs(colour[:40].astype(int) - COLOUR[:40]).mean() > 5


def test_training_one_head_makes_a_sky_model_that_keeps_the_other(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("sphericaldreamer.core.models.sky.LAYERS", (1, 1))  # The tiny model has one.
    tiny_models.dino(tmp_path / "dino")
    command = ["train", str(tmp_path), "--head", "rig", "--out", str(tmp_path / "own")]
    command += ["--sky-model", str(tmp_path / "dino"), "--pictures", "2", "--scenes", "0", "--steps", "2"]
    assert main(command) == 2 and "holds no panoramas" in capsys.readouterr().err
    write_image(tmp_path / "meadow.png", COLOUR)
    assert main(command) == 0
    own, shipped = load_file(tmp_path / "own" / HEAD.name), load_file(HEAD)
    assert all(np.array_equal(own[name], shipped[name]) == name.startswith("sky") for name in shipped)
    assert main(command) == 2 and "not empty" in capsys.readouterr().err
