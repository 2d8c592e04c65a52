"""Every preset through the real diffusers pipelines, tiny and random."""

from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import diffusers
import numpy as np
import pytest
import tiny_models
import torch
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.geometry.wrapped import resize
from sphericaldreamer.core.models.diffusion import diffuser, wrapping
from sphericaldreamer.core.models.diffusion.caption import Captioner
from sphericaldreamer.core.models.diffusion.compositing import paste_into_hole, seam_error
from sphericaldreamer.core.models.presets import PRESETS
from sphericaldreamer.core.models.references import remember
from tiny_models import Job, hole_over_seam, waves

every_preset = pytest.mark.parametrize("preset", ["paper", "best", "light"])


def difference(first, second):
    return np.abs(first.astype(float) - second).mean()


def resample(preset, **changes):
    """`tiny` has put a copy in the table."""
    sampling = PRESETS[preset].sampling
    sampling.update({task: replace(run, **changes) for task, run in sampling.items()})


@every_preset
def test_a_seed_repeats_and_another_seed_or_prompt_differs(tiny, preset):
    painter = tiny(preset).painter
    painter.prepare(["a meadow", "A CAVE, FULL OF {BATS}"])
    first = painter.paint("a meadow", 1)
    assert first.shape == (128, 256, 3) and first.dtype == np.uint8
    assert difference(first, painter.paint("a meadow", 2)) > 3
    assert difference(first, painter.paint("A CAVE, FULL OF {BATS}", 1)) > 0.02
    assert np.array_equal(first, tiny(preset).painter.paint("a meadow", 1))


@every_preset
def test_the_panorama_lora_and_a_users_lora_each_change_the_picture(tiny, preset, tmp_path):
    own = remember(str(tiny_models.lora(tmp_path / "style.safetensors", "bare")))
    plain = tiny(preset).painter.paint("a meadow", 1)
    assert difference(plain, tiny(preset, [f"{own}:1"]).painter.paint("a meadow", 1)) > 0.3
    assert np.array_equal(plain, tiny(preset, [f"{own}:0"]).painter.paint("a meadow", 1))
    resample(preset, lora_weight=1e-9)
    assert difference(plain, tiny(preset).painter.paint("a meadow", 1)) > 0.3


@pytest.mark.parametrize("form", ["other-model", "other-size"])
def test_a_lora_for_another_model_is_refused(tiny, form, tmp_path):
    own = remember(str(tiny_models.lora(tmp_path / "wrong.safetensors", form)))
    with pytest.raises(UserError, match=r"wrong\.safetensors"):
        tiny("best", [own]).painter.paint("a meadow", 1)


def test_a_loras_text_encoder_part_is_left_out_with_a_note(tiny, listener, tmp_path):
    text = {"text_encoder.encoder.layers.0.self_attn.q_proj.lora_A.weight": torch.ones(4, 16)}
    own = remember(str(tiny_models.lora(tmp_path / "style.safetensors", extra=text)))
    tiny("paper", [own]).painter.paint("a meadow", 1)
    assert any("text-encoder part" in note for note in listener.notes)


@every_preset
@pytest.mark.parametrize("tiled", [False, True])
def test_wrapping_removes_the_seam(tiny, preset, tiled, monkeypatch):
    monkeypatch.setattr(diffuser, "UNTILED_VAE_GB", np.inf if tiled else 0)
    # The model's own picture is measured: a random model's colour cast is larger than all it paints.
    monkeypatch.setattr(
        "sphericaldreamer.core.models.diffusion.painter.paste_into_hole", lambda *pictures: pictures[-1]
    )
    models, job = tiny(preset), Job()

    def seams():
        models.inpainter.fill_joins([job])
        return np.array([seam_error(models.painter.paint("grass", 1)), seam_error(job.filled[24:-24])])

    with_wrapping = seams()
    monkeypatch.setattr(diffuser, "wrapped", lambda *_: nullcontext())
    without = seams()
    assert (with_wrapping < without / 2).all()


@pytest.mark.parametrize("pictures", [1, 2])
def test_the_transformer_sees_the_far_edge_as_the_next_column(pictures):
    class Spy(torch.nn.Module):
        def forward(self, hidden_states, img_ids):
            self.tokens, self.positions = hidden_states, img_ids
            return (hidden_states,)

    positions = torch.cartesian_prod(torch.arange(pictures), torch.arange(3), torch.arange(6))
    vae = SimpleNamespace(encode=None, decode=None)
    pipeline = SimpleNamespace(transformer=Spy(), vae=vae, vae_scale_factor=8)
    with wrapping.wrapped(pipeline, 6 * 16, 3 * 16):
        (output,) = pipeline.transformer(hidden_states=positions[None], img_ids=positions)
    seen = pipeline.transformer
    assert seen.positions[:10, 2].tolist() == list(range(-2, 8))
    assert torch.equal(seen.tokens[0], seen.positions % 6)
    assert torch.equal(output[0], positions)


@every_preset
@pytest.mark.parametrize("fill", ["fill_backgrounds", "fill_joins"])
def test_a_fill_changes_only_the_hole(tiny, preset, fill):
    jobs = [Job(seed=1), Job(seed=2), Job(seed=1)]
    getattr(tiny(preset).inpainter, fill)(jobs)
    picture, hole = jobs[0].read()
    assert np.array_equal(jobs[0].filled[~hole], picture[~hole])
    assert difference(jobs[0].filled[hole], picture[hole]) > 10
    assert difference(jobs[0].filled[hole], jobs[1].filled[hole]) > 1
    assert np.array_equal(jobs[0].filled, jobs[2].filled)


@every_preset
def test_outpainting_keeps_the_photograph(tiny, preset):
    known = ~hole_over_seam()
    painted = tiny(preset).painter.paint("", 1, waves(), known)
    assert np.array_equal(painted[known], waves()[known])
    assert difference(painted[~known], waves()[~known]) > 10


@pytest.mark.parametrize(("preset", "passes"), [("paper", 1), ("best", 2), ("light", 2)])
def test_true_guidance_runs_the_negative_prompt(tiny, preset, passes, monkeypatch):
    kind = getattr(diffusers, diffuser.family_of(PRESETS[preset]).transformer)
    calls, forward = [], kind.forward
    monkeypatch.setattr(kind, "forward", lambda self, **options: calls.append(1) or forward(self, **options))
    tiny(preset).inpainter.fill_joins([Job()])
    assert len(calls) == 2 * passes


def test_what_each_fill_is_given(tiny, monkeypatch):
    calls, captioned = [], []

    def inpaint(self, sampling, prompt, seed, picture, hole):
        calls.append((prompt, sampling.strength, picture[64, 0].astype(int)))
        return picture

    monkeypatch.setattr(diffuser.Diffuser, "inpaint", inpaint)
    monkeypatch.setattr(Captioner, "describe", lambda _, picture: captioned.append(picture) or "caption")
    inpainter = tiny("paper").inpainter
    inpainter.fill_backgrounds([Job("an oak")])
    inpainter.fill_joins([Job("meadow, forest"), Job("")])
    assert [call[:2] for call in calls] == [("caption", 0.6), ("meadow, forest", 1.0), ("caption", 1.0)]
    by_lama = Job()
    tiny("photo", fill="lama").inpainter.fill_backgrounds([by_lama])
    assert np.array_equal(captioned[0], by_lama.filled)
    assert np.array_equal(calls[0][2], resize(by_lama.filled, 256)[64, 0])


@pytest.mark.parametrize("fill", ["fill_backgrounds", "fill_joins"])
def test_klein_is_shown_the_hole_in_pure_green(tiny, fill, monkeypatch):
    shown, call = [], diffusers.Flux2KleinPipeline.__call__

    def spy(self, **options):
        shown.append(np.array(options["image"]))
        return call(self, **options)

    monkeypatch.setattr(diffusers.Flux2KleinPipeline, "__call__", spy)
    getattr(tiny("light").inpainter, fill)([Job()])
    assert (shown[0][hole_over_seam(256)] == (0, 255, 0)).all()
    assert np.array_equal(shown[0][:, 64:192], resize(waves(), 256)[:, 64:192])


def test_qwen_starts_from_the_first_fill(tiny, monkeypatch):
    PRESETS["best"].sampling.update(
        {task: replace(run, steps=50) for task, run in PRESETS["best"].sampling.items()}
    )
    starts, prepare = [], diffusers.QwenImageInpaintPipeline.prepare_latents

    def spy(self, image, timestep, *rest):
        starts.append((image, float(timestep)))
        prepare(self, image, timestep, *rest)
        raise KeyboardInterrupt

    monkeypatch.setattr(diffusers.QwenImageInpaintPipeline, "prepare_latents", spy)
    models, known = tiny("best"), ~hole_over_seam()
    with pytest.raises(KeyboardInterrupt):
        models.inpainter.fill_joins([Job()])
    with pytest.raises(KeyboardInterrupt):
        models.painter.paint("", 1, np.where(known[..., None], 230, 128).repeat(3, 2).astype(np.uint8), known)
    assert all(timestep < 990 for _, timestep in starts)  # At 1000 the start is noise alone.
    assert starts[1][0].min() > 0.75  # The photograph's colours continued, not the canvas's grey.


def test_flux_fill_outpaints_without_the_panorama_lora(tiny, tmp_path):
    other = remember(str(tiny_models.lora(tmp_path / "other.safetensors", "bare")))
    pictures = [
        tiny("paper", *options, **overrides).painter.paint("", 1, waves(), ~hole_over_seam())
        for options, overrides in (((), {}), ((), {"panorama_lora": other}), (([other],), {}))
    ]
    assert np.array_equal(pictures[0], pictures[1]) and not np.array_equal(pictures[0], pictures[2])


@every_preset
def test_a_cancelled_fill_stores_nothing(tiny, preset, listener, monkeypatch):
    def cancel(event, **_):
        if event == "step":
            raise KeyboardInterrupt

    monkeypatch.setattr(listener, "emit", cancel)
    job = Job()
    with pytest.raises(KeyboardInterrupt):
        tiny(preset).inpainter.fill_joins([job])
    assert job.filled is None


def test_a_colour_cast_is_taken_out_of_the_hole():
    picture, hole = waves(), hole_over_seam()
    cast = (resize(picture, 256) + np.array([25, -20, 10])).astype(np.uint8)
    assert difference(paste_into_hole(picture, hole, cast)[hole], picture[hole]) < 1


def test_a_prompt_too_long_for_the_model_is_noted(tiny, listener):
    tiny("best").painter.paint("moss " * 200, 1)
    assert any("first 512 tokens" in note for note in listener.notes)


def test_lama_alone_fills_across_the_seam(tiny):
    job = Job()
    tiny("photo", fill="lama").inpainter.fill_joins([job])
    picture, hole = job.read()
    assert np.array_equal(job.filled[~hole], picture[~hole])
    assert difference(job.filled[hole], picture[hole]) > 10
    assert tiny("photo").inpainter is None and tiny("best", fill="none").inpainter is None
