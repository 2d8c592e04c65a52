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
from torch import Tensor
from torch.nn import functional
from transformers import CLIPVisionModelWithProjection
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from ...errors import UserError
from ...geometry.colour import to_bytes
from ...types import Array, Clip
from ..device import best_device, fast_dtype
from ..memory import load_network
from ..selection import digest
from ..weights import check_model, loading, weight_files

MARK = "restorer.json"  # Written last, and missing from Stable Video Diffusion itself.
PARTS = ("unet", "vae", "image_encoder", "scheduler")
# The original's frames a second less one and its motion, and no noise on the condition.
TIME_IDS = (6, 127, 0)
STEPS = 25
START_NOISE = 20.0  # The σ at which sampling starts from the masked latent. Not tuned.
_library: Any = diffusers


def frames_of(colour: Array) -> Tensor:
    return torch.from_numpy(colour / np.float32(127.5) - 1).permute(0, 3, 1, 2)


class VideoModel:
    """Training and restoring share these parts of a Stable Video Diffusion folder."""

    def __init__(self, folder: Path, dtype: torch.dtype) -> None:
        if not all((folder / name).is_dir() for name in PARTS):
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
        """Turn (T, 3, H, W) frames in -1..1 into (1, T, C, h, w) latents, not yet scaled."""
        return self.vae.encode(frames.to(self.vae.device)).latent_dist.mode()[None]

    @torch.no_grad()
    def condition(self, clip: Clip) -> tuple[Tensor, Tensor]:
        """Return the masked latents of equation 1, and the embedding of the first masked frame."""
        masked = frames_of(clip.colour) * torch.from_numpy(~clip.hole)[:, None]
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
    """`folder` is one that `train --video-diffusion` wrote."""

    def __init__(self, folder: Path) -> None:
        if not (folder / MARK).is_file():
            raise UserError(
                f"{folder} is not a restorer.",
                "Leave --restorer out, or give the folder that `train --video-diffusion` wrote.",
            )
        files = [
            (file.parent.name, file.stat().st_size, file.stat().st_mtime) for file in weight_files(folder)
        ]
        dtype = fast_dtype(best_device())
        self.identity = f"video diffusion@{digest([files, str(dtype), STEPS, START_NOISE])}"
        self._model = VideoModel(folder, dtype)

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
            velocity = model.velocity(model.unet, latents, sigma, condition)
            latents = scheduler.step(velocity, time, latents).prev_sample
        frames = model.vae.decode(latents[0] / scale, num_frames=len(clip.cameras)).sample
        return to_bytes(127.5 * (frames.permute(0, 2, 3, 1).contiguous().cpu().numpy() + 1))
