import json

import pytest
from fakes import FakeModels, MeadowBlender
from sphericaldreamer.core.evaluation import coverage, poses, skyline
from sphericaldreamer.core.models import catalog
from sphericaldreamer.core.refine.stretch import Plan
from sphericaldreamer.core.research.benchmarks import ablation, depth, speed, views
from sphericaldreamer.core.research.benchmarks import restore as refine_benchmark
from sphericaldreamer.core.research.benchmarks import suite as benchmarks
from sphericaldreamer.core.research.benchmarks.bench import Bench
from sphericaldreamer.core.spec import ModelChoice
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.worker.cli import main
from sphericaldreamer.core.worker.events import Silent


@pytest.fixture(scope="module")
def bench(tmp_path_factory, renderer):
    folder = tmp_path_factory.mktemp("bench")
    with pytest.MonkeyPatch.context() as patch:
        for module, settings in {
            coverage: {"POSE_SPACING": 16.0, "PANORAMA_WIDTH": 64},
            skyline: {"WIDTH": 128},
            views: {"FINE_WIDTH": 256, "VIEW_DISTANCES": (0, 2)},
            ablation: {"FINE_WIDTH": 256, "ABLATION_POSES": 1, "POSES": 1, "SPHERES": 2, "SIZES": (2, 3)},
        }.items():
            for name, value in settings.items():
                patch.setattr(module, name, value)
        patch.setattr(poses.view_camera, "__defaults__", (0.0, 96))
        blender = MeadowBlender(folder)
        yield Bench(folder, FakeModels(), renderer, blender, Silent(), ["terrain"], ModelChoice(), "draft")


def test_a_network_that_knows_the_depth_beats_the_baseline(bench):
    found = benchmarks.run_benchmark("depth", bench)["mean"]
    assert found["metres"]["delta1"] > 0.85 and found["metres"]["sky_iou"] > 0.9
    assert found["metres"]["si_rmse"] < found["flat-ground-baseline"]["si_rmse"]
    assert found["metres"]["si_rmse"] == pytest.approx(found["median-scaled"]["si_rmse"], rel=1e-3)


def test_harmonic_blending_meets_the_edge_best(bench, monkeypatch):
    exact = depth.estimate_depth  # The fake network leaves a blend nothing to mend.
    monkeypatch.setattr(depth, "estimate_depth", lambda *arguments: 1.2 * exact(*arguments))
    result = benchmarks.run_benchmark("blend", bench)
    found, ours, direct = result["mean"], result["speed"]["harmonic"], result["speed"]["direct"]
    assert ours["points"] == direct["points"] == pytest.approx(depth.BLEND_POINTS / 4, rel=0.01)
    assert ours["boundary_error"] == direct["boundary_error"] == 0
    assert result["speedup"] == direct["seconds"] / ours["seconds"]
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


def test_a_single_sphere_needs_one_panorama_and_is_most_like_the_truth_at_its_station(bench):
    found = benchmarks.run_benchmark("views", bench)["mean"]
    assert list(found) == ["0m", "2m-along", "2m-aside", "2m", "points"]
    assert not (bench.folder / "terrain-0/draft/station_0.png").exists()
    assert found["0m"]["psnr"] > max(25, found["2m"]["psnr"])
    assert found["0m"]["panorama_psnr"] > max(25, found["2m"]["panorama_psnr"])
    assert found["2m"]["gain"] == pytest.approx(found["2m"]["psnr"] - found["2m"]["panorama_psnr"])
    assert found["points"]["delta1"] > 0.8


def test_an_ablation_changes_a_copy_of_the_world(bench, monkeypatch):
    monkeypatch.delitem(ablation.ABLATIONS, "naive-blend")
    monkeypatch.delitem(ablation.ABLATIONS, "interpolation-blend")
    found = benchmarks.run_benchmark("ablation", bench)["mean"]
    assert found["no-background-layer"]["holes"] > found["full"]["holes"]
    full, ablated = (
        open_world(bench.folder / f"terrain-0/draft/auto-{name}") for name in ("pair", "no-background-layer")
    )
    assert full.spec == ablated.spec and full.parts != ablated.parts


def test_size_grows_one_world(bench):
    found = benchmarks.run_benchmark("size", bench)["mean"]
    assert list(found) == ["2-spheres", "3-spheres"]
    assert found["3-spheres"]["ground_coverage"] > 0.99
    assert len(open_world(bench.folder / "terrain-0/draft/auto-growing").stations) == 3


def test_restore_compares_each_method_with_no_refinement(bench, monkeypatch):
    monkeypatch.setattr(refine_benchmark, "SPHERES", 2)
    monkeypatch.setattr(refine_benchmark, "HELD_OUT", ((2.2, -2, 240),))
    monkeypatch.setattr(refine_benchmark, "STATION_YAWS", (0,))
    monkeypatch.setattr(refine_benchmark, "PLAN", Plan(("forward-right",), 4))
    result = benchmarks.run_benchmark("restore", bench)
    sparse = {method: result["mean"][f"sparse-{method}"] for method in refine_benchmark.METHODS}
    assert sparse["classical"]["psnr"] > sparse["none"]["psnr"]
    assert sparse["classical"]["perceptual"] < sparse["none"]["perceptual"]
    assert sparse["consistview"]["holes"] < 0.3 * sparse["none"]["holes"]
    assert sparse["consistview"]["bare_land"] < 0.3 * sparse["none"]["bare_land"]
    assert result["none"]["psnr"] == pytest.approx(
        (sparse["none"]["psnr"] + result["mean"]["generated-none"]["psnr"]) / 2
    )


def test_networks_compares_full_size_with_the_default(bench, monkeypatch):
    asked = []

    def open_models(*arguments):
        models = FakeModels()
        answer = models.depth.disparity
        models.depth.disparity = lambda views, detail, _: (
            asked.append((arguments[-1], detail)) or answer(views)
        )
        return models

    monkeypatch.setattr(catalog, "open_models", open_models)
    found = benchmarks.run_benchmark("networks", bench)["mean"]
    assert set(asked) == {(False, 1), (True, 2 / 3), (True, 1 / 2)}
    assert found["default"]["mask_iou"] == 1 and found["default"]["delta1"] > 0.85


def test_scale_builds_every_sphere_from_nothing(bench, monkeypatch):
    monkeypatch.setattr(speed, "LENGTHS", (2,))
    before = bench.models.depth.views
    found = benchmarks.run_benchmark("scale", bench)["mean"]
    assert bench.models.depth.views - before == 2 * 13  # Open land needs none for its join.
    assert found["2-spheres"]["disk_mb_per_sphere"] > 5 and found["2-spheres"]["worker_peak_gb"] > 0.1
