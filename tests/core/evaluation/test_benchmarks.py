import json
from functools import partial

import numpy as np
import pytest
from fakes import FakeModels, meadow
from sphericaldreamer.core.evaluation import benchmarks, coverage, poses, truth
from sphericaldreamer.core.evaluation.bench import Bench
from sphericaldreamer.core.geometry.projection import camera_rays, panorama_pixels
from sphericaldreamer.core.models import catalog
from sphericaldreamer.core.spec import ModelChoice
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.world import open_world
from sphericaldreamer.core.types import Camera
from sphericaldreamer.core.worker.cli import main
from sphericaldreamer.core.worker.commands.benchmark import NAMES
from sphericaldreamer.core.worker.events import Silent

POSTS = np.array([(0.5, 3.0), (8.5, -3.0), (9.0, 2.7)])


class MeadowBlender:
    """Answers for the procedural scenes with the meadow that the fake networks understand."""

    def __init__(self, scratch):
        self.scratch = scratch

    def call(self, function, path="", samples=0, **arguments):
        if function == "procedural_scenes.render":
            camera = Camera(**arguments)
            colour, depth, _ = meadow(posts=POSTS - camera.position[:2])
            column, row = np.rint(panorama_pixels(camera_rays(camera), 1024)).astype(int)
            picture = np.nan_to_num(depth, posinf=0) if path.endswith(".exr") else colour
            write_image(self.scratch / path, picture[row.clip(0, 511), column % 1024])


@pytest.fixture(scope="module")
def bench(tmp_path_factory, renderer):
    folder = tmp_path_factory.mktemp("bench")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(coverage, "POSE_SPACING", 8.0)
        patch.setattr(coverage, "PANORAMA_WIDTH", 128)
        patch.setattr(benchmarks, "trajectory", partial(poses.trajectory, count=1))
        patch.setattr(truth, "view_camera", partial(poses.view_camera, width=96))
        patch.setattr(benchmarks, "SPHERES", 2)
        patch.setattr(benchmarks, "SIZES", (2, 3))
        blender = MeadowBlender(folder)
        yield Bench(folder, FakeModels(), renderer, blender, Silent(), ["terrain"], ModelChoice(), "draft")


def test_the_command_offers_every_benchmark():
    assert set(NAMES) == set(benchmarks.BENCHMARKS)


def test_a_network_that_knows_the_depth_beats_the_baseline(bench):
    found = benchmarks.run_benchmark("depth", bench)["mean"]
    assert found["metres"]["delta1"] > 0.85 and found["metres"]["sky_iou"] > 0.9
    assert found["metres"]["si_rmse"] < found["flat-ground-baseline"]["si_rmse"]
    assert found["metres"]["si_rmse"] == pytest.approx(found["median-scaled"]["si_rmse"], rel=1e-3)


def test_harmonic_blending_meets_the_edge_best(bench):
    found = benchmarks.run_benchmark("blend", bench)["mean"]
    assert found["true-depth"]["transition_mae"] == 0
    assert found["harmonic"]["transition_score"] < found["naive"]["transition_score"]
    assert found["harmonic"]["transition_mae"] < found["naive"]["transition_mae"]


def test_the_command_reuses_its_work_folder(bench, monkeypatch, capsys):
    expected, models = benchmarks.run_benchmark("depth", bench), FakeModels()
    monkeypatch.setattr(catalog, "open_models", lambda *_, **__: models)
    command = ["benchmark", "depth", "--scene", "terrain", "--quality", "draft", "--work", str(bench.folder)]
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == expected
    assert main(command) == 0
    assert f"{expected['mean']['metres']['abs_rel']:.4f}" in capsys.readouterr().out
    assert models.depth.views == 0


def test_views_are_most_like_the_truth_at_the_station(bench):
    found = benchmarks.run_benchmark("views", bench)["mean"]
    assert len(found) == 7
    assert found["0m"]["psnr"] > max(25, found["4m-aside"]["psnr"])
    assert found["0m"]["panorama_psnr"] > max(25, found["2m-along"]["panorama_psnr"])


def test_an_ablation_changes_a_copy_of_the_world(bench, monkeypatch):
    monkeypatch.delitem(benchmarks.ABLATIONS, "naive-blend")
    monkeypatch.delitem(benchmarks.ABLATIONS, "interpolation-blend")
    found = benchmarks.run_benchmark("ablation", bench)["mean"]
    assert found["no-background-layer"]["ground_coverage"] < found["full"]["ground_coverage"]
    assert open_world(bench.folder / "terrain-0/draft/auto-full").spec.background_layer


def test_size_grows_one_world(bench):
    found = benchmarks.run_benchmark("size", bench)["mean"]
    assert list(found) == ["2-spheres", "3-spheres"]
    assert found["3-spheres"]["ground_coverage"] > 0.99
    assert len(open_world(bench.folder / "terrain-0/draft/auto-growing").stations) == 3
