import json
import string
import sys

import numpy as np
import pytest
from graphs import boxes
from sphericaldreamer.core.evaluation import (
    coverage,
    crane,
    fidelity,
    pictures,
    poses,
    realism,
    skyline,
    viewpoints,
)
from sphericaldreamer.core.models.catalog import open_models
from sphericaldreamer.core.pipeline.survey import SKY_MASK
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.spec import ModelChoice
from sphericaldreamer.core.storage.images import read_colour, write_image
from sphericaldreamer.core.storage.packed import pack_points
from sphericaldreamer.core.storage.world import PANORAMA, POINTS, SKY, World, sphere_name
from sphericaldreamer.core.types import PointCloud
from sphericaldreamer.core.worker.cli import main
from sphericaldreamer.core.worker.commands import evaluate
from sphericaldreamer.core.worker.events import Silent


@pytest.fixture(autouse=True)
def few_poses(monkeypatch):
    for module, settings in {
        coverage: {"POSE_SPACING": 4.0, "PANORAMA_WIDTH": 64},
        fidelity: {"FINE_WIDTH": 128, "COARSE_WIDTH": 128},
        pictures: {"FRAMES": 2, "TURNING_POINTS": 1, "FRAME_WIDTH": 80, "TURNS": {"forward": 0}},
        viewpoints: {"BETWEEN": ((0.5, 0), (0.5, 1))},
        skyline: {"WIDTH": 64},
        crane: {"FINE_WIDTH": 128, "FRAME_WIDTH": 80, "TURNS": {"forward": 0}},
        realism: {"WIDTH": 56, "PLACES": ((0.5, 0),), "TURNS": (90,)},
        evaluate: {"_open_describer": lambda _: lambda picture: picture[::14, ::14].astype(float)},
    }.items():
        for name, value in settings.items():
            monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(poses.view_camera, "__defaults__", (0.0, 160))


@pytest.fixture
def lawn_world(tmp_path, make_spec, make_lawn):
    def save(spheres, captured=()):
        spec = make_spec(spheres)
        world = World(tmp_path / "world", spec, "open", [0.0] * spheres, complete=True)
        world.poses = [place and Pose(0, place, 0.0, (0, 0, 0), 1.7) for place in captured]
        world.safe_region, names = boxes((0, -0.5, world.stations[-1, 0], 0.25)), world.planned_parts()
        world.parts, lawn = dict.fromkeys(names, "0"), make_lawn(spec, step=0.4, margin=40)
        lawn.colours[:] = np.random.default_rng(0).integers(60, 180, (len(lawn), 1))
        for index, name in enumerate(names):
            share = lawn.select(np.arange(index, len(lawn), len(names)))
            pack_points(world.file(name, POINTS), world.world_from_part(name).inverse().carry(share))
        sky = np.repeat(np.arange(64)[:, None] < 32, 128, axis=1)
        for name in map(sphere_name, range(spheres)):
            write_image(world.file(name, SKY_MASK), sky)
            write_image(
                world.file(name, PANORAMA), np.where(sky[..., None], (90, 140, 220), 120).astype(np.uint8)
            )
        write_image(world.file(SKY), np.full((16, 32, 3), (90, 140, 220), np.uint8))
        world.save()
        return world

    return save


@pytest.fixture
def tiny_clip(tmp_path):
    import torch
    import transformers

    torch.manual_seed(0)
    tokens = [letter + end for letter in string.ascii_lowercase + "." for end in ("", "</w>")]
    vocabulary = {token: index for index, token in enumerate([*tokens, "<|startoftext|>", "<|endoftext|>"])}
    size = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    ends = {"bos_token_id": len(tokens), "eos_token_id": len(tokens) + 1}
    config = transformers.CLIPConfig(
        text_config={**size, **ends, "vocab_size": len(vocabulary)}, vision_config=size, projection_dim=8
    )
    transformers.CLIPModel(config).save_pretrained(tmp_path / "clip")
    transformers.CLIPProcessor(
        transformers.CLIPImageProcessor(), transformers.CLIPTokenizer(vocab=vocabulary, merges=[])
    ).save_pretrained(tmp_path / "clip")
    return tmp_path / "clip"


def test_json_holds_every_figure_and_the_pictures_are_written(lawn_world, tiny_clip, capsys):
    world = lawn_world(2)
    assert main(["evaluate", str(world.folder), "--json", "--poses", "2", "--clip", str(tiny_clip)]) == 0
    report = json.loads(capsys.readouterr().out)
    for name in ("rotation", "translation", "both"):
        assert report[name]["coverage"] == 1
        assert report[name]["points_share"] < 1
        assert 0 < report[name]["brisque"] < 150
    assert report["solid"]["worst"] == 1 and report["holes"]["worst"] == 0
    assert [place["at"] for place in report["places"]] == [[2, 0, 1.7], [2, 1, 1.7]]
    assert len(report["stations"]) == 2 and report["stations"][1]["ground_colour"] < 1
    assert report["ground_coverage"]["worst"] == 1
    assert report["ground"]["below_eye_max"] == pytest.approx(1.7, abs=0.004)  # As points are packed.
    assert report["clearance"]["least"] == pytest.approx(1.38, abs=0.02)
    assert len(report["colour_change"]["joins"]) == 1
    assert all(0 < abs(report["clip"][name]) <= 1 for name in ("clip_score", "c_clip", "clip_iqa"))
    assert json.loads(world.file("evaluation", "report.json").read_text()) == report
    sheet = read_colour(world.file("evaluation", "walk.jpg"))
    assert sheet[12, 75] == pytest.approx((90, 140, 220), abs=12)
    tables = evaluate._describe(report, quick=False)
    assert f"{report['both']['brisque']:.1f}" in tables and f"{report['clip']['c_clip']:.4f}" in tables
    assert len(list(world.file("evaluation").iterdir())) == 8


def test_a_captured_link_is_no_join_and_is_measured_within_its_walls(lawn_world, monkeypatch, capsys):
    monkeypatch.setattr(evaluate, "_open_clip", lambda *_: (None, ""))
    monkeypatch.setitem(sys.modules, "brisque", None)
    world = lawn_world(4, [(0, 0, 0), (0.3, 0, 0), (1.3, 0, 0.6), None])
    assert main(["evaluate", str(world.folder), "--json", "--poses", "2"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["captured_links"] == [0, 1] and len(report["stations"]) == 4
    assert [place["at"][1] for place in report["places"]] == [0, 0.25, -0.5] * 2 + [0, 1]
    assert report["places"][3]["at"] == pytest.approx([0.8, 0, 2.0])
    colour = report["colour_change"]
    assert colour["joins"] == [None, None, colour["across_joins"]] and colour["across_captured_links"] > 0


def test_a_quick_look_at_one_sphere_gives_its_places_and_their_sheets(lawn_world, tmp_path, capsys):
    world, out = lawn_world(1), tmp_path / "out"
    assert main(["evaluate", str(world.folder), "--quick", "--out", str(out)]) == 0
    printed, report = capsys.readouterr().out, json.loads((out / "report.json").read_text())
    assert "Holes below the skyline | 0.0000" in printed and "BRISQUE" not in printed
    assert report["both"] is None and report["own_horizon"]["middle"] is None
    assert [np.hypot(*place["at"][:2]) for place in report["places"]] == [2] * 4
    assert {path.name for path in out.iterdir()} == {
        "stations.png",
        "turns.png",
        "above.png",
        "holes.png",
        "report.json",
    }
    assert not world.file("evaluation").exists()


def test_without_the_quality_extra_brisque_is_null_and_the_rest_is_measured(lawn_world, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "brisque", None)
    monkeypatch.setattr(evaluate, "_open_clip", lambda *_: (None, ""))
    assert main(["evaluate", str(lawn_world(1).folder), "--json", "--poses", "2"]) == 0
    printed = capsys.readouterr()
    both = json.loads(printed.out)["both"]
    assert both["brisque"] is None and both["coverage"] == 1
    assert "quality" in printed.err


def test_a_clip_that_does_not_load_is_named_and_not_measured(tmp_path):
    embedder, note = evaluate._open_clip(str(tmp_path), open_models(ModelChoice(), Silent(), False))
    assert embedder is None and "does not load" in note


def test_clip_takes_long_prompts_and_tells_texts_apart(tiny_clip):
    from sphericaldreamer.core.models.clip import Clip

    clip = Clip(str(tiny_clip), download=False)
    vectors = clip.texts(["a lake", "a long walk " * 300])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert vectors[0] @ vectors[1] < 0.999
    assert vectors[0] == pytest.approx(clip.texts(["a lake"])[0], abs=1e-5)


def test_a_checkpoint_with_half_of_clip_is_refused(tiny_clip):
    from safetensors.torch import load_file, save_file
    from sphericaldreamer.core.models.clip import Clip

    weights = load_file(tiny_clip / "model.safetensors")
    half = {name: tensor.clone() for name, tensor in weights.items() if name.startswith("vision")}
    save_file(half, tiny_clip / "model.safetensors")
    with pytest.raises(ValueError, match="lacks"):
        Clip(str(tiny_clip), download=False)


@pytest.mark.parametrize(("options", "message"), [([], "not finished"), (["--poses", "0"], "Give 2 to")])
def test_mistakes_get_a_message(lawn_world, capsys, options, message):
    world = lawn_world(1)
    world.complete = False
    world.save()
    assert main(["evaluate", str(world.folder), *options]) == 2
    assert message in capsys.readouterr().err


def test_the_map_shows_the_ground_under_a_roof_its_holes_and_the_safe_region(make_spec, make_lawn, tmp_path):
    world = World(tmp_path, make_spec(2), safe_region=boxes((0, -1, 4, 3)))
    lawn = make_lawn(world.spec)
    roof = PointCloud(lawn.positions + np.float32([0, 0, 4]), lawn.colours * 0, lawn.radii, lawn.layers)
    holed = lawn.select(np.hypot(*(lawn.positions[:, :2] - (7, 5)).T) > 1)
    picture = pictures.top_down_map([holed, roof], world)

    def at(x, y):
        scale = pictures.MAP_SIZE / 36
        return picture[int((16 - y) * scale), int((x + 16) * scale)].tolist()

    assert at(7, -5) == at(2, -3) == at(2, 1) == [119] * 3
    assert at(7, 5) == [255, 0, 255]
    assert at(2, 3) == at(2, -1) == [0, 230, 255]
