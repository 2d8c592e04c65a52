"""From the command line to an assembled world, with each preset's real classes, tiny and random."""

import json

import numpy as np
import pytest
from PIL import Image
from sphericaldreamer.core.inputs.photographs import place_photograph
from sphericaldreamer.core.models.diffusion.diffuser import Diffuser
from sphericaldreamer.core.panorama.detail import DETAILS, Detail
from sphericaldreamer.core.spec import PANORAMA_WIDTHS
from sphericaldreamer.core.storage.images import read_colour
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.worker.cli import main
from tiny_models import waves

WIDTH = 256  # As the tiny models paint.


@pytest.fixture(autouse=True)
def small_panoramas(monkeypatch):
    monkeypatch.setitem(PANORAMA_WIDTHS, "draft", WIDTH)
    monkeypatch.setitem(DETAILS, "draft", Detail(*[1 / 6] * len(Detail._fields)))


def generate(folder, preset, *options):
    return main(
        ["generate", "--out", str(folder), "--preset", preset, "--quality", "draft", *map(str, options)]
    )


@pytest.mark.parametrize(
    ("preset", "layout", "painter"),
    [("paper", "tunnel", "FLUX.1-dev"), ("best", "open", "Qwen-Image"), ("light", "open", "klein")],
)
def test_prompts_become_a_world(tiny, tiny_cache, preset, layout, painter, tmp_path, monkeypatch):
    runs, sample = [], Diffuser._sample

    def spy(self, kind, sampling, prompt, seed, *rest):
        runs.append((prompt, seed))
        return sample(self, kind, sampling, prompt, seed, *rest)

    monkeypatch.setattr(Diffuser, "_sample", spy)
    monkeypatch.setenv("HF_TOKEN", "hf_madeUpForThisTest")
    folder = tmp_path / "world"
    assert generate(folder, preset, "--prompt", "meadow", "--prompt", "cave", "--layout", layout) == 0
    world = open_world(folder).require_complete()
    assert world.finished_parts() == ["spheres/000", "joins/000", "spheres/001"]
    for part in world.finished_parts():
        positions = world.points(part).positions
        assert len(positions) > 1000 and np.isfinite(positions).all()
    seeds = dict(runs)
    assert seeds["meadow"] != seeds["cave"]
    assert any("meadow" in prompt and "cave" in prompt for prompt in seeds)
    assert painter in world.models["panorama"]
    texts = json.dumps([file.read_text() for file in folder.rglob("*.json")])
    assert "madeUp" not in texts and tiny_cache.name not in texts


def test_a_photograph_is_outpainted_into_the_first_panorama(tiny, tmp_path):
    Image.fromarray(waves()[:, :300]).save(tmp_path / "photo.png")
    options = ["--image", tmp_path / "photo.png", "--fov", 70, "--spheres", 1, "--until", "panoramas"]
    assert generate(tmp_path / "world", "light", *options) == 0
    canvas, known = place_photograph(tmp_path / "photo.png", WIDTH, 70)
    panorama = read_colour(tmp_path / "world/spheres/000/panorama.png")
    assert np.abs(panorama[known].astype(int) - canvas[known]).mean() < 1
    assert panorama[~known].std() > 5


def test_a_cancelled_painting_stores_no_image(tiny, tmp_path, monkeypatch):
    def cancel(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Diffuser, "_report_step", cancel)
    assert generate(tmp_path / "world", "best", "--prompt", "meadow") == 130
    assert not list((tmp_path / "world").rglob("*.png"))
