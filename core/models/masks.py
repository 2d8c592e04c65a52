"""Segment Anything: through transformers, or through Meta's own package with an official checkpoint."""

import math
import pickle
from copy import deepcopy
from pathlib import Path
from typing import Any, Final

import torch
from torch.nn.functional import interpolate, pad
from transformers import SamModel

from ..errors import UserError
from ..types import Array
from .device import best_device, masks_dtype
from .layers.sam import FoldedAttention

_INPUT_SIZE: Final = 1024
_PATCH: Final = 16  # Pixels
_MEAN, _DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_PROMPTS_AT_ONCE: Final = 8
_OFFICIAL_SIZES = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}  # By the width of the image encoder.


class SamMasks:
    def __init__(self, path: Path) -> None:
        self._device = best_device()
        self._dtype = masks_dtype(self._device, is_official=path.is_file())
        self._takes_strips = self._device.type == "cpu" and not path.is_file()  # As `FoldedAttention` does.
        self._model = self._load(path).to(self._device).eval()

    @torch.inference_mode()
    def segment(self, picture: Array, prompts: Array, detail: float = 1.0) -> tuple[Array, Array]:
        height, width = picture.shape[:2]
        side = self._side(detail)
        rows = min(_PATCH * math.ceil(side * height / width / _PATCH), side)
        pixels = (torch.from_numpy(picture) - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)
        pixels = interpolate(pixels.permute(2, 0, 1)[None], (rows, side), mode="bilinear", antialias=True)
        if not self._takes_strips:  # It was trained on squares that are filled up below.
            pixels = pad(pixels, (0, 0, 0, side - rows))
        embedding = self._embed(pixels.to(self._device, self._dtype)).float()
        scale = torch.tensor([side / width, rows / height])
        points = (torch.from_numpy(prompts).float() * scale).to(self._device)
        logits, scores = [], []
        for batch in points.split(_PROMPTS_AT_ONCE):
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._dtype == torch.bfloat16):
                masks, quality = self._decode(embedding, batch)
            logits.append(masks.flatten(0, 1)[:, : masks.shape[-1] * rows // side].float().cpu())
            scores.append(quality.flatten().float().cpu())
        return torch.cat(logits).numpy(), torch.cat(scores).numpy()

    def _load(self, path: Path) -> Any:
        model: Any = SamModel.from_pretrained(path, use_safetensors=True, local_files_only=True)
        # The prompt encoder stays in fp32: bf16 would round a position to 4 pixels.
        model.vision_encoder.to(self._dtype)
        for layer in model.vision_encoder.layers if self._takes_strips else ():
            layer.attn = FoldedAttention(layer.attn)
        self._positions = model.vision_encoder.pos_embed.detach().float().clone().permute(0, 3, 1, 2)
        # A copy lets go of the mapped file, which the converted encoder no longer needs.
        return model if self._dtype == torch.float32 else deepcopy(model)

    def _side(self, detail: float) -> int:
        return _PATCH * round(detail * _INPUT_SIZE / _PATCH)

    def _embed(self, pixels: torch.Tensor) -> torch.Tensor:
        """Fit the model to the picture first, as the top of a square."""
        encoder, prompts, size = self._model.vision_encoder, self._model.prompt_encoder, pixels.shape[2:]
        rows, columns = (side // _PATCH for side in size)
        positions = interpolate(self._positions, columns, mode="bicubic").permute(0, 2, 3, 1)[:, :rows]
        encoder.pos_embed = torch.nn.Parameter(positions.to(self._device, self._dtype), requires_grad=False)
        encoder.patch_embed.image_size = size
        prompts.input_image_size, prompts.image_embedding_size = size[1], (rows, columns)
        self._model.config.prompt_encoder_config.image_embedding_size = columns
        return self._model.get_image_embeddings(pixels)

    def _decode(self, embedding: torch.Tensor, points: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        model, points = self._model, points[None, :, None]
        positions = model.get_image_wide_positional_embeddings()[:, :, : embedding.shape[2]]
        sparse, dense = model.prompt_encoder(points, torch.ones_like(points[..., 0]), None, None)
        masks, quality = model.mask_decoder(embedding, positions, sparse, dense, multimask_output=True)
        return masks[0], quality


class OfficialSamMasks(SamMasks):
    def _load(self, path: Path) -> Any:
        try:
            weights = torch.load(path, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, EOFError) as error:
            raise UserError(
                f"{path} is damaged, or holds more than weights.", "Use an official SAM checkpoint."
            ) from error
        size = _OFFICIAL_SIZES[weights["image_encoder.pos_embed"].shape[-1]]
        model = segment_anything().sam_model_registry[size]()
        model.load_state_dict(weights)
        return model

    def _side(self, detail: float) -> int:
        return _INPUT_SIZE

    def _embed(self, pixels: torch.Tensor) -> torch.Tensor:
        return self._model.image_encoder(pixels)

    def _decode(self, embedding: torch.Tensor, points: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        encoder = self._model.prompt_encoder
        sparse, dense = encoder((points[:, None], torch.ones_like(points[:, :1])), None, None)
        positions = encoder.get_dense_pe()
        return self._model.mask_decoder(embedding, positions, sparse, dense, multimask_output=True)


def open_sam(path: Path) -> SamMasks:
    return OfficialSamMasks(path) if path.is_file() else SamMasks(path)


def segment_anything() -> Any:
    try:
        import segment_anything as package  # pyright: ignore[reportMissingImports]
    except (ImportError, RuntimeError) as error:  # The second from a torchvision built for another torch.
        raise UserError(
            f"An official SAM checkpoint needs the packages segment-anything and torchvision ({error}).",
            "Install them, or use the same weights as --masks-model facebook/sam-vit-huge.",
        ) from error
    return package
