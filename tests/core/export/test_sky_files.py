import shutil

import export_scene as scene
import numpy as np
import pytest
from export_readers import export
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.sky_plan import BACKDROP

SKIES = [scene.sky(), 255 - scene.sky()]
QUICK = ("--parts", "joins/000", "--budget", 2000, "--no-collider")


@pytest.fixture(scope="module")
def world(hedge_world, tmp_path_factory):
    world = open_world(shutil.copytree(hedge_world.folder, tmp_path_factory.mktemp("skies") / "world"))
    world.headings = [0.0, 0.0]
    for index, sky in enumerate(SKIES):
        write_image(world.file(f"spheres/00{index}", BACKDROP), sky)
    world.save()
    return world


def test_one_sky_is_chosen_and_the_others_lie_beside_it(world, tmp_path):
    export(world, tmp_path / "a.glb", *QUICK)
    assert np.array_equal(Image.open(tmp_path / "a_sky.png"), SKIES[0])
    export(world, tmp_path / "a.glb", *QUICK, "--sky", 1, "--all-skies")
    assert len(list(tmp_path.glob("*.png"))) == 3
    for name, sky in {"a_sky": SKIES[1], "a_sky_000": SKIES[0], "a_sky_001": SKIES[1]}.items():
        assert np.array_equal(Image.open(tmp_path / f"{name}.png"), sky)


@pytest.mark.parametrize("origin", ["the user's", "an export, painted on"])
def test_a_sky_picture_that_nobody_named_is_kept(world, tmp_path, capsys, origin):
    path, text = tmp_path / "a_sky.png", PngInfo()
    if origin != "the user's":
        export(world, tmp_path / "a.glb", *QUICK)
        with Image.open(path) as exported:
            text.add_text(*next(iter(exported.info.items())))
    Image.fromarray(SKIES[0] // 2).save(path, pnginfo=text)
    content = path.read_bytes()
    export(world, tmp_path / "a.glb", *QUICK)
    assert path.read_bytes() == content and "a_sky (2).png" in capsys.readouterr().out
    assert np.array_equal(Image.open(tmp_path / "a_sky (2).png"), SKIES[0])
