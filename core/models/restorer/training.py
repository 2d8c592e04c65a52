"""Fine-tune the video restorer, on accelerate. It is seeded, and resumes exactly."""

import math
import pickle
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch.nn import functional

from ...errors import UserError
from ...protocols import Reporter
from ...research.training.clips import read_pair
from ...storage.atomic import replacing, write_json
from ...types import Array, Clip
from .video import MARK, PARTS, VideoModel, frames_of

STATE = "training-state.pt"
SAVE_EVERY = 100  # Steps
WARM_UP = 0.03  # Of the steps.
LEARNING_RATE = 1e-5
LOG_NOISE = (0.7, 1.6)  # Mean and deviation of log σ.
CLIPS_IN_MEMORY = 400


def noise_loss(
    model: VideoModel, unet: Any, clip: Clip, clean: Array, rng: np.random.Generator
) -> torch.Tensor:
    """Return the loss of equation 2. `unet` is the model's own, as accelerate has wrapped it."""
    sigma = math.exp(rng.normal(*LOG_NOISE))
    latents = model.vae.config.scaling_factor * model.encode(frames_of(clean))
    noise = torch.from_numpy(rng.standard_normal(tuple(latents.shape), np.float32)).to(latents.device)
    noisy = latents + sigma * noise
    # The pretrained network gives a velocity, of which the noise is a fixed function.
    velocity = model.velocity(unet, noisy, sigma, model.condition(clip))
    return functional.mse_loss(velocity / math.hypot(sigma, 1) + noisy * sigma / (sigma**2 + 1), noise)


def _some_views(clip: Clip, clean: Array, rng: np.random.Generator) -> tuple[Clip, Array]:
    """The number of views varies, as in WonderFree's section 3.3, and so does the number of steps."""
    views, length = len(clip.cameras[0]), len(clip.cameras)
    count = 1 + 2 * int(rng.integers((views + 1) // 2))
    # A wide sample is short, so that all cost about the same.
    steps = int(rng.integers(1, length + 1)) if count < views else 1
    first, start = int(rng.integers(views - count + 1)), int(rng.integers(length - steps + 1))
    chosen = slice(start, start + steps)
    return clip.cut(chosen, first, count), clean[chosen, :, clip.columns(first, count)]


def _resume(
    path: Path, settings: list[Any], network: torch.nn.Module, optimiser: torch.optim.Optimizer
) -> int:
    """Load the state of an interrupted run, and return how many steps it has done."""
    if not path.is_file():
        return 0
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        if state["settings"] != settings:
            cure = "Repeat those, or give a new folder."
            raise UserError(f"{path.parent} holds a run with other data, steps or seed.", cure)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        return state["step"]
    except (EOFError, KeyError, RuntimeError, pickle.UnpicklingError) as error:
        raise UserError(
            f"{path} is damaged, or of another kind of restorer.", "Give a new folder."
        ) from error


def train(
    base: Path, pairs: Sequence[Path], out: Path, steps: int, seed: int, reporter: Reporter
) -> Path | None:
    """Train the U-Net of the `base` model. The main process returns the restorer's folder."""
    accelerator = Accelerator()  # It gives each process its own card, so it comes before the model.
    model = VideoModel(base, torch.float32)
    model.unet.train().enable_gradient_checkpointing()
    optimiser = torch.optim.AdamW(model.unet.parameters(), LEARNING_RATE, betas=(0.9, 0.99))
    unet, optimiser = accelerator.prepare(model.unet, optimiser)
    settings = [[f"{pair.parent.name}/{pair.name}" for pair in pairs], steps, seed]
    read, losses = lru_cache(CLIPS_IN_MEMORY)(read_pair), []
    for step in range(_resume(out / STATE, settings, model.unet, optimiser), steps):
        # Each step has its own seed, so a resumed run needs no stored generator.
        rng = np.random.default_rng([seed, step, accelerator.process_index])
        pace = min((step + 1) / (WARM_UP * steps), (1 + math.cos(math.pi * step / steps)) / 2)
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * pace
        loss = noise_loss(model, unet, *_some_views(*read(pairs[rng.integers(len(pairs))]), rng), rng)
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(unet.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if accelerator.is_main_process:
            if (step + 1) % SAVE_EVERY == 0 or step + 1 == steps:
                state = {"network": model.unet.state_dict(), "optimiser": optimiser.state_dict()}
                with replacing(out / STATE) as scratch:
                    torch.save(state | {"step": step + 1, "settings": settings}, scratch)
            reporter.progress(
                f"Step {step + 1}, loss {np.mean(losses[-SAVE_EVERY:]):.4f}", (step + 1) / steps
            )
    accelerator.wait_for_everyone()
    if not accelerator.is_main_process:
        return None
    trained = out / "video-restorer"
    (trained / MARK).unlink(missing_ok=True)
    for name in PARTS:
        getattr(model, name).save_pretrained(trained / name)
    write_json(trained / MARK, {"form": "video diffusion"})
    return trained
