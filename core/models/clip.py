"""CLIP through transformers, for the evaluation's text and consistency scores."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import CLIPModel, CLIPProcessor

from ..types import Array
from .device import best_device


class Clip:
    """`name` is a folder or a hub id."""

    def __init__(self, name: str, download: bool) -> None:
        self._device = best_device()
        loaded: Any = CLIPModel.from_pretrained(name, local_files_only=not download, output_loading_info=True)
        model, loading = loaded
        if loading["missing_keys"]:  # transformers would fill them with noise, and the scores with it.
            raise ValueError(f"it lacks {len(loading['missing_keys'])} of CLIP's weights")
        self._model = model.to(self._device, torch.float32).eval()
        self._processor: Any = CLIPProcessor.from_pretrained(name, local_files_only=not download)

    @torch.inference_mode()
    def pictures(self, pictures: Sequence[Array]) -> Array:
        inputs = self._processor(images=list(pictures), return_tensors="pt").to(self._device)
        return _unit(self._model.get_image_features(**inputs).pooler_output)

    @torch.inference_mode()
    def texts(self, texts: Sequence[str]) -> Array:
        limit = self._model.config.text_config.max_position_embeddings
        inputs = self._processor.tokenizer(
            list(texts), padding=True, truncation=True, max_length=limit, return_tensors="pt"
        )
        return _unit(self._model.get_text_features(**inputs.to(self._device)).pooler_output)


def _unit(vectors: torch.Tensor) -> Array:
    return torch.nn.functional.normalize(vectors, dim=1).cpu().numpy()
