import json

import pytest
from sphericaldreamer.core.storage.images import read_colour
from sphericaldreamer.core.worker.cli import main


def test_the_report_names_hardware_versions_and_cached_models(tiny, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_madeUpForThisTest")
    assert main(["doctor", "--model-cache", str(tmp_path / "not" / "yet")]) == 0
    report = capsys.readouterr().out
    for words in ("Graphics:", "diffusers 0.", "cached  Intel/dpt-large", "Not yet run with real weights"):
        assert words in report
    assert "logged in" in report and "madeUp" not in report


@pytest.mark.parametrize(
    ("preset", "steps"),
    [("photo", ["depth", "masks", "sky"]), ("paper", ["panorama", "fill", "depth", "masks", "sky"])],
)
def test_a_preset_is_tried_and_measured(tiny, preset, steps, tmp_path, capsys):
    assert main(["doctor", "--preset", preset, "--json", "--out", str(tmp_path)]) == 0
    trial = json.loads(capsys.readouterr().out)["trial"]
    assert list(trial["steps"]) == steps and trial["peak_memory_gb"] > 0.1
    for name in steps[:-3]:
        assert 0 < trial["steps"][name]["seam_error"] < 3
        assert read_colour(tmp_path / f"{name}.png").shape == (128, 256, 3)


def test_a_trial_overwrites_nothing(tiny, tmp_path):
    (tmp_path / "fill.png").write_text("mine")
    assert main(["doctor", "--preset", "light", "--out", str(tmp_path)]) == 2
    assert (tmp_path / "fill.png").read_text() == "mine"
