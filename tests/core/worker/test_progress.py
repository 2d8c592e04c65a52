"""The time left, on a clock that only the work moves."""

import json
import time
from types import SimpleNamespace

import pytest
import sketches
from sphericaldreamer.core.pipeline import job


@pytest.mark.parametrize("seconds", [2, 600], ids=["a quick inpainter", "diffusion on a small card"])
def test_the_time_left_counts_the_fills(sketching, photos, tmp_path, monkeypatch, capsys, seconds):
    clock = SimpleNamespace(now=0.0, after_fills=[])
    noise = sketches.noise

    def work(*inputs):
        clock.now += 1
        return noise(*inputs)

    def inpaint(fills):
        for fill in fills:
            picture, _ = fill.read()
            clock.now += seconds
            fill.write(picture)
            clock.after_fills.append((clock.now, json.loads(capsys.readouterr().out.splitlines()[-1])))

    monkeypatch.setattr(sketches, "noise", work)
    for name in ("monotonic", "perf_counter"):
        monkeypatch.setattr(time, name, lambda: clock.now)
    monkeypatch.setattr(job, "EACH_SPHERE", ("background", "lift"))
    monkeypatch.setattr(job, "EACH_JOIN", ("fill", "lift"))
    sketching.inpainter = SimpleNamespace(fill_joins=inpaint)
    sketches.done("generate", "--panorama", *photos, "--out", tmp_path, "--events")
    assert len(clock.after_fills) == 7
    for then, event in clock.after_fills[:-1]:
        assert 0.5 < event["seconds_left"] / (clock.now - then) < 2
