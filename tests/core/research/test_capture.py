"""The capture benchmark, on worlds whose poses and points are known."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from fakes import FakeModels
from films import EYE, WIDTH, seen_from, yard_points
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.geometry.colour import to_linear, to_srgb
from sphericaldreamer.core.geometry.projection import lengths
from sphericaldreamer.core.models import catalog
from sphericaldreamer.core.research.benchmarks import capture
from sphericaldreamer.core.research.benchmarks.alignment import Cameras, pose_errors
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.packed import pack_points
from sphericaldreamer.core.storage.world import POINTS, REMOVED, SKY, World, sphere_name
from sphericaldreamer.core.types import PointCloud
from sphericaldreamer.core.worker.cli import main
from sphericaldreamer.core.worker.commands.research.benchmark import _describe

POSES = [(0.0, 0.0, 45.0, 3.0), (1.0, 0.5, -90.0, -2.0), (1.5, 2.0, 135.0, 4.0)]  # x, y, yaw and pitch
SCALE = 1.05
TRUE = Cameras(
    np.array([(x, y, EYE) for x, y, *_ in POSES]),
    Rotation.from_euler("ZY", [pose[2:] for pose in POSES], degrees=True).as_matrix(),
)


def moved(cameras, *angles, scale=1.0):
    turn = Rotation.from_euler("zx", angles, degrees=True).as_matrix()
    return Cameras(scale * cameras.positions @ turn.T + (3, 4, 5), turn @ cameras.rotations)


def test_each_error_answers_to_its_own_fault_and_none_to_the_choice_of_axes():
    def errors(found):
        return list(pose_errors(found, TRUE).values())

    assert errors(moved(TRUE, 70, 0)) == pytest.approx([0, 0, 0, 0], abs=1e-5)
    assert errors(moved(TRUE, 70, 0, scale=0.8)) == pytest.approx([0, 0, 0, 0.2], abs=1e-5)
    assert errors(moved(TRUE, 70, 2)) == pytest.approx([0, 2, 0, 0], abs=1e-5)
    raised = replace(TRUE, positions=TRUE.positions + np.outer([0, 1, 0], [0, 0, 0.3]))
    assert errors(raised) == pytest.approx([0.2 / 2.699, 0, 0, 0], abs=1e-4)
    turned = np.concatenate([moved(TRUE, 3, 0).rotations[:1], TRUE.rotations[1:]])
    assert errors(replace(TRUE, rotations=turned))[1:3] == pytest.approx([2, 2], abs=0.01)


def test_exposure_is_evened_alike_for_the_world_and_the_baseline_and_the_rig_never_counts():
    true, counted = seen_from(0.0), np.ones((WIDTH // 2, WIDTH), bool)
    darker, rigged = to_srgb(0.6 * to_linear(true)), true.copy()
    rigged[200:, :100], counted[198:, :102], counted[198:, -2:] = 0, False, False
    found = capture.Prediction(rigged, counted, darker, true).figures()
    assert found["psnr"] > 45 and found["panorama_psnr"] == 100 and found["raw_gain"] < -70
    assert capture.Prediction(rigged, counted, true, darker).figures()["gain"] == pytest.approx(
        -found["gain"]
    )


def known_world(spec, folder):
    """What a perfect method would make, but `SCALE` times too large. Files named "other" are not placed."""
    world = World(folder, replace(spec, stops=tuple(replace(stop, panorama="a/b/c") for stop in spec.stops)))
    world.timings = {"total": 1.0 + len(spec.stops), "networks": 0.0}
    if "other" in spec.stops[0].panorama:
        return world
    shown = [int(Path(stop.panorama).stem) for stop in spec.stops]
    for k in shown:
        tilt = (0, np.radians(POSES[k][3]), 0)
        world.poses.append(Pose(0, tuple(SCALE * TRUE.positions[k]), POSES[k][2], tilt, EYE))
    graph = world.graph
    yaw = graph.places[0].world_from_place.yaw
    turn = Rotation.from_euler("z", yaw, degrees=True).as_matrix()
    for index, k in enumerate(shown):
        world.headings.append(POSES[k][2] + yaw - graph.forward(index))
        write_image(world.file(sphere_name(index), REMOVED), np.zeros((32, 64), bool))
    away = SCALE * (yard_points(*POSES[shown[0]]).reshape(-1, 3) - TRUE.positions[shown[0]]) @ turn.T
    points = (away + graph.stations[0]).astype(np.float32)
    radii, layers = (8 / WIDTH * lengths(away)).astype(np.float32), np.zeros(len(points), np.uint8)
    cloud = PointCloud(points, seen_from(*POSES[shown[0]]).reshape(-1, 3), radii, layers)
    pack_points(
        world.file(sphere_name(0), POINTS), world.world_from_part(sphere_name(0)).inverse().carry(cloud)
    )
    write_image(world.file(SKY), seen_from(0.0))
    world.parts = {sphere_name(0): "0"}
    return world


def test_the_command_gives_every_row_and_no_world_sees_the_photograph_it_predicts(
    tmp_path, monkeypatch, capsys
):
    folders, built = [tmp_path / "yard", tmp_path / "other"], []
    for folder in folders:
        for index, pose in enumerate(POSES):
            write_image(folder / f"{index}.png", seen_from(*pose))

    class YardWalk(SimpleNamespace):
        positions, rotations = TRUE.positions, TRUE.rotations
        halfway = (positions[1:] + positions[:-1]) / 2

        def __len__(self):
            return len(POSES)

        def photographs(self, count=None):
            return sorted(folders[0].iterdir())

        def between(self, link):
            return seen_from(*self.halfway[link, :2].tolist())

    def build_world(spec, folder, *_):
        built.append("".join(Path(stop.panorama).stem for stop in spec.stops))
        return known_world(spec, folder)

    monkeypatch.setattr(catalog, "open_models", lambda *_, **__: FakeModels())
    replaced = {"build_world": build_world, "TrueWalk": lambda _, folder, *__: YardWalk(folder=folder)}
    for name, value in (replaced | {"WIDTH": 512, "LENGTHS": (2, 3)}).items():
        monkeypatch.setattr(capture, name, value)
    yard, other = map(str, folders)
    given = ["--walk", yard, "--walk", other, "--set", yard, "--set", other]
    assert main(["benchmark", "capture", "--scene", "room", "--json", *given]) == 0
    found = json.loads(capsys.readouterr().out)

    assert built[:6] == ["01", "01", "012", "012", "02", "012"]
    poses = found["mean"]["poses"]
    assert list(poses.values()) == pytest.approx([1, 0, 0, 0, SCALE - 1], abs=1e-2)
    assert found["mean"]["halfway"]["gain"] > 6 and found["walks"][yard]["1.png"]["gain"] > 6
    assert found["walks"][other] == {"mean": {"placed": 0, **dict.fromkeys(found["mean"]["halfway"])}}
    assert [found["sets"][name]["links"]["taken_as_captured"] for name in (yard, other)] == [2, 0]
    assert found["length"]["ratio"]["seconds_each"] == pytest.approx((4 / 3) / (3 / 2))
    assert all(
        word in _describe(found) for word in ("1.png", "taken_as_captured", "3-photographs", "halfway")
    )

    count = len(built)
    assert main(["benchmark", "capture", "--walk", yard, "--set", str(tmp_path)]) == 2
    assert "holds no pictures" in capsys.readouterr().err and len(built) == count
