"""The WorldRestorer in the paper's form (WonderFree, section 3.2): Stable Video Diffusion, fine-tuned.

The denoiser takes each frame's masked latent where the original takes copies of its first frame.
It has run only as a tiny random model: no full checkpoint has been trained.
"""

import math
from pathlib import Path
from typing import Any

import diffusers
import numpy as np
import torch
from accelerate import PartialState
from torch import Tensor
from torch.nn import functional
from transformers import CLIPVisionModelWithProjection
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from ...errors import UserError
from ...geometry.colour import to_bytes
from ...storage.atomic import write_json
from ...types import Array, Clip
from ..device import best_device, fast_dtype
from ..memory import load_network
from ..selection import digest
from ..weights import check_model, loading, weight_files
from . import VIDEO_MARK

# The original's frames a second less one and its motion, and no noise on the condition.
TIME_IDS = (6, 127, 0)
LOG_NOISE = (0.7, 1.6)  # Mean and deviation of log σ in training.
STEPS = 25
START_NOISE = 20.0  # The σ at which sampling starts from the masked latent. Not tuned.
_library: Any = diffusers


def _frames(colour: Array) -> Tensor:
    return torch.from_numpy(colour / np.float32(127.5) - 1).permute(0, 3, 1, 2)


class VideoModel:
    """The parts of a Stable Video Diffusion folder."""

    def __init__(self, folder: Path, dtype: torch.dtype) -> None:
        if not all((folder / name).is_dir() for name in ("unet", "vae", "image_encoder", "scheduler")):
            raise UserError(
                f"{folder} is not Stable Video Diffusion.",
                "Give its diffusers folder, with safetensors weights.",
            )
        check_model("panorama", folder)
        self.unet = load_network(_library.UNetSpatioTemporalConditionModel, folder / "unet", dtype)
        self.vae = load_network(_library.AutoencoderKLTemporalDecoder, folder / "vae", torch.float32)
        self.image_encoder = load_network(
            CLIPVisionModelWithProjection, folder / "image_encoder", torch.float32
        )
        with loading(folder):
            self.scheduler = _library.EulerDiscreteScheduler.from_pretrained(
                folder / "scheduler", local_files_only=True
            )

    @torch.no_grad()
    def encode(self, frames: Tensor) -> Tensor:
        """(T, 3, H, W) in -1..1 to (1, T, C, h, w), not yet scaled."""
        return self.vae.encode(frames.to(self.vae.device)).latent_dist.mode()[None]

    @torch.no_grad()
    def condition(self, clip: Clip) -> tuple[Tensor, Tensor]:
        """Equation 1, and the embedding of the first masked frame."""
        masked = _frames(clip.colour) * torch.from_numpy(~clip.hole)[:, None]
        small = functional.interpolate(
            masked[:1], self.image_encoder.config.image_size, mode="bicubic", antialias=True
        )
        mean, deviation = (torch.tensor(each)[:, None, None] for each in (OPENAI_CLIP_MEAN, OPENAI_CLIP_STD))
        pixels = (((small + 1) / 2 - mean) / deviation).to(self.image_encoder.device)
        return self.encode(masked), self.image_encoder(pixels).image_embeds[:, None]

    def velocity(self, unet: Any, noisy: Tensor, sigma: float, condition: tuple[Tensor, Tensor]) -> Tensor:
        masked, embedding = condition
        inputs = torch.cat([noisy / math.hypot(sigma, 1), masked], dim=2).to(self.unet.dtype)
        time_ids = inputs.new_tensor([TIME_IDS])
        return unet(inputs, math.log(sigma) / 4, embedding.to(inputs.dtype), time_ids).sample.float()


class VideoRestorer:
    def __init__(self, folder: Path) -> None:
        files = [
            (file.parent.name, file.stat().st_size, file.stat().st_mtime) for file in weight_files(folder)
        ]
        self.identity = f"video diffusion@{digest(files)}"
        self._model = VideoModel(folder, fast_dtype(best_device()))

    @torch.inference_mode()
    def restore(self, clip: Clip) -> Array:
        model, scheduler = self._model, self._model.scheduler
        condition, scale = model.condition(clip), model.vae.config.scaling_factor
        scheduler.set_timesteps(STEPS)
        first = int((scheduler.sigmas > START_NOISE).sum())
        scheduler.set_begin_index(first)
        scheduler.is_scale_input_called = True  # `velocity` scales it.
        noise = torch.randn(condition[0].shape, generator=torch.Generator().manual_seed(0))
        latents = scale * condition[0] + scheduler.sigmas[first] * noise.to(condition[0].device)
        for time, sigma in zip(scheduler.timesteps[first:], scheduler.sigmas[first:-1].tolist(), strict=True):
            latents = scheduler.step(
                model.velocity(model.unet, latents, sigma, condition), time, latents
            ).prev_sample
        frames = model.vae.decode(latents[0] / scale, num_frames=len(clip.cameras)).sample
        return to_bytes(127.5 * (frames.permute(0, 2, 3, 1).contiguous().cpu().numpy() + 1))


class VideoObjective:
    learning_rate = 1e-5
    clips_per_step = 1

    def __init__(self, base: Path) -> None:
        PartialState()  # Gives each process of `accelerate launch` its own card, before any is used.
        self._model = VideoModel(base, torch.float32)
        self.network: torch.nn.Module = self._model.unet.train()
        self._model.unet.enable_gradient_checkpointing()

    def loss(self, network: Any, clip: Clip, clean: Array, rng: np.random.Generator) -> Tensor:
        """Equation 2."""
        model, sigma = self._model, math.exp(rng.normal(*LOG_NOISE))
        latents = model.vae.config.scaling_factor * model.encode(_frames(clean))
        noise = torch.from_numpy(rng.standard_normal(tuple(latents.shape), np.float32)).to(latents.device)
        noisy = latents + sigma * noise
        # The pretrained network gives a velocity, of which the noise is a fixed function.
        velocity = model.velocity(network, noisy, sigma, model.condition(clip))
        return functional.mse_loss(velocity / math.hypot(sigma, 1) + noisy * sigma / (sigma**2 + 1), noise)

    def save(self, folder: Path) -> Path:
        out = folder / "video-restorer"
        (out / VIDEO_MARK).unlink(missing_ok=True)
        for name in ("unet", "vae", "image_encoder", "scheduler"):
            getattr(self._model, name).save_pretrained(out / name)
        write_json(out / VIDEO_MARK, {"form": "video diffusion"})
        return out
