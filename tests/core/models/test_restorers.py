"""The data pipeline, and the video restorer with its training."""

from dataclasses import replace
from unittest.mock import Mock

import diffusers
import numpy as np
import pytest
import tiny_models
import torch
from accelerate import PartialState
from fakes import FakeModels, MeadowBlender
from safetensors.torch import load_file
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.geometry.projection import panorama_rays
from sphericaldreamer.core.inputs.photographs import read_panorama
from sphericaldreamer.core.models.restorer import training, video
from sphericaldreamer.core.refine.restorers import Classical, PaintedOver
from sphericaldreamer.core.refine.trajectories import Pose
from sphericaldreamer.core.research.benchmarks.restore import frame_scores
from sphericaldreamer.core.research.training import dataset, warping
from sphericaldreamer.core.research.training.clips import read_pair, stored_pairs, write_pair
from sphericaldreamer.core.research.training.warping import warped_pair
from sphericaldreamer.core.spec import PANORAMA_WIDTHS
from sphericaldreamer.core.worker.cli import main
from sphericaldreamer.core.worker.commands.research import dataset as dataset_command
from sphericaldreamer.core.worker.events import Silent

POSES = [Pose((0.0, 0.0, 0.0), 20.0 * step, -22.0) for step in range(3)]


def warped(panorama, poses, seed):
    """In a yard with a pillar."""
    x, y, z = np.moveaxis(panorama_rays(panorama.shape[1]), -1, 0)
    depth = np.minimum(1.7 / np.maximum(-z, 1e-3), np.where((x > 0) & (np.abs(y) < 0.1), 3, 8)).astype(
        np.float32
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(warping, "FILLED", 0)
        return warped_pair(panorama, depth, poses, np.random.default_rng(seed))


@pytest.fixture(scope="module")
def night(bundled_panorama):
    """It ships with Blender."""
    return bundled_panorama("night")


@pytest.fixture(scope="module")
def small_pairs(night, tmp_path_factory):
    folder, panorama = tmp_path_factory.mktemp("pairs"), read_panorama(night, 512, "auto", 0)[0]
    for index, split in enumerate(("train", "train", "validation")):
        write_pair(folder / split / "night" / str(index), *warped(panorama, POSES, index))
    return folder


@pytest.fixture(scope="module")
def svd(tmp_path_factory):
    torch.manual_seed(0)
    tiny_models.stable_video_diffusion(folder := tmp_path_factory.mktemp("svd"))
    return folder


def test_scenes_are_split_whole_and_vary_in_style():
    scenes = dataset.planned_scenes(("terrain", "forest"), 14)
    assert [scene.index for scene in scenes if scene.split == "validation"] == [6, 13]
    assert {scene.style for scene in scenes} == set(dataset.STYLES) and len(
        {scene.title for scene in scenes}
    ) == 14


def test_a_scene_gives_views_of_its_generated_world_and_the_true_ones(tmp_path, renderer, monkeypatch):
    monkeypatch.setattr(dataset, "RUNS", 1)
    monkeypatch.setitem(PANORAMA_WIDTHS, dataset.QUALITY, 256)
    scene = dataset.Scene("terrain", 0, "train")
    dataset.make_scene_pairs(tmp_path, scene, MeadowBlender(tmp_path), renderer, FakeModels())
    ((clip, clean),) = map(read_pair, stored_pairs(tmp_path / "train"))
    assert 15 < frame_scores(Classical(), [(clip, clean)])["psnr"] < 40
    dataset.make_scene_pairs(tmp_path, scene, None, None, None)


def test_the_command_warps_a_panorama_and_refuses_what_is_none(night, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(dataset, "WARPS", 1)
    monkeypatch.setitem(PANORAMA_WIDTHS, dataset.QUALITY, 256)
    monkeypatch.setattr(dataset_command, "open_models", lambda *_: FakeModels())
    command = ["dataset", "--out", str(tmp_path / "data"), "--scenes", "0", "--panorama"]
    assert main([*command, __file__]) == 2 and not (tmp_path / "data").exists()
    assert main([*command, str(night)]) == 0
    ((clip, clean),) = map(read_pair, stored_pairs(tmp_path / "data/train"))
    error = np.abs(clip.colour.astype(int) - clean).mean(axis=-1)
    assert not clip.colour[clip.hole].any()
    assert 0.3 < error[~clip.hole].mean() < 0.3 * np.abs(clip.colour[:, :, ::-1].astype(int) - clean).mean()


def test_training_resumes_to_the_same_weights_with_varying_views(small_pairs, svd, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "SAVE_EVERY", 2)
    views, pairs, loss = [], stored_pairs(small_pairs / "train"), training.noise_loss

    def interrupted(model, unet, clip, *others):
        views.append(len(clip.cameras[0]))
        if len(views) == 3:
            raise KeyboardInterrupt
        return loss(model, unet, clip, *others)

    def weights(name, steps=4):
        trained = training.train(svd, pairs, tmp_path / name, steps, 0, Silent())
        return (trained / "unet/diffusion_pytorch_model.safetensors").read_bytes()

    monkeypatch.setattr(training, "noise_loss", interrupted)
    with pytest.raises(KeyboardInterrupt):
        weights("resumed")
    resumed = weights("resumed")
    assert len(views) == 3 + 2 and len(set(views)) > 1
    assert weights("whole") == resumed
    with pytest.raises(UserError, match="other data, steps or seed"):
        weights("resumed", 5)


def test_the_untrained_base_is_no_restorer_and_training_needs_one(svd, small_pairs, tmp_path, capsys):
    with pytest.raises(UserError, match="not a restorer"):
        video.VideoRestorer(svd)
    assert main(["train", str(small_pairs), "--out", str(tmp_path)]) == 2
    assert "--video-diffusion" in capsys.readouterr().err


def test_the_video_loss_is_zero_for_a_denoiser_that_the_scheduler_finds_perfect(svd, small_pairs):
    clip, clean = read_pair(stored_pairs(small_pairs / "train")[0])
    model, seen = video.VideoModel(svd, torch.float32), {}
    true = model.vae.config.scaling_factor * model.encode(video.frames_of(clean))

    def oracle(inputs, time, *_):
        sigma = float(np.exp(4 * time))
        noisy, seen["condition"] = inputs[:, :, :4] * np.hypot(sigma, 1), inputs[:, :, 4:]
        velocity = (noisy / (sigma**2 + 1) - true) * np.hypot(sigma, 1) / sigma
        scheduler = diffusers.EulerDiscreteScheduler.from_pretrained(svd / "scheduler")
        scheduler.set_timesteps(sigmas=[sigma, 0])
        assert scheduler.timesteps[0] == pytest.approx(time, abs=1e-5)
        denoised = scheduler.step(velocity, scheduler.timesteps[0], noisy).pred_original_sample
        assert torch.allclose(denoised, true, atol=1e-3)
        return type("Output", (), {"sample": velocity})

    assert training.noise_loss(model, oracle, clip, clean, np.random.default_rng(0)) < 1e-8
    assert training.noise_loss(model, model.unet, clip, clean, np.random.default_rng(0)) > 0.01
    masked = video.frames_of(clip.colour) * torch.from_numpy(~clip.hole)[:, None]
    assert torch.equal(seen["condition"], model.encode(masked))


def test_each_process_is_given_its_card_before_the_video_model_loads(svd, tmp_path, monkeypatch):
    order, set_device = [], PartialState.set_device
    monkeypatch.setattr(PartialState, "_shared_state", {})
    monkeypatch.setattr(PartialState, "set_device", lambda state: order.append("card") or set_device(state))
    monkeypatch.setattr(video, "load_network", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        training.train(svd, [], tmp_path, 1, 0, Silent())
    assert "card" in order


def test_a_tiny_video_diffusion_model_trains_loads_and_restores(
    svd, small_pairs, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(video, "STEPS", 4)
    assert (
        main(
            ["train", str(small_pairs), "--out", str(tmp_path), "--steps", "2", "--video-diffusion", str(svd)]
        )
        == 0
    )
    assert "Validation, trained: psnr" in capsys.readouterr().err
    before, after = (
        load_file(each / "unet/diffusion_pytorch_model.safetensors")
        for each in (svd, tmp_path / "video-restorer")
    )
    assert not torch.equal(before["conv_in.weight"], after["conv_in.weight"])
    assert torch.allclose(before["conv_in.weight"], after["conv_in.weight"], atol=1e-3)
    restorer = video.VideoRestorer(tmp_path / "video-restorer")
    clip = read_pair(stored_pairs(small_pairs / "train")[0])[0].cut(slice(2), 1, 3)
    restored = restorer.restore(clip)
    assert restored.shape == clip.colour.shape and restored.std() > 1
    assert np.array_equal(
        restorer.restore(replace(clip, colour=clip.colour | 255 * clip.hole[..., None].astype(np.uint8))),
        restored,
    )
    assert not np.array_equal(restorer.restore(replace(clip, colour=255 - clip.colour)), restored)


def test_a_diffusion_preset_repaints_large_holes_alone(tiny, small_pairs):
    clip = read_pair(stored_pairs(small_pairs / "train")[0])[0].cut(slice(1), 0, 5)
    hole = np.zeros_like(clip.hole)
    hole[0, 10:30, 60:80] = hole[0, 20:22, 160:162] = True
    clip = replace(clip, hole=hole)
    models = tiny("light")
    assert models.installed("fill")
    restorer = PaintedOver(Classical(), models.inpainter, "light", "a lawn", 1)
    changed = (restorer.restore(clip) != Classical().restore(clip)).any(axis=-1)
    assert changed[0, 10:30, 60:80].mean() > 0.9 and changed.sum() <= 400
