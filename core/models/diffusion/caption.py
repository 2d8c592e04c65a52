"""A sentence about a panorama, from a vision-language model, to guide its fill."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from ...geometry.wrapped import resize
from ...types import Array
from ..device import best_device, large_dtype
from ..memory import Level, load_network, stream
from ..weights import loading
from .options import CAPTION_OPTIONS


class Captioner:
    def __init__(self, folder: Path, level: Level = Level.WHOLE) -> None:
        self._device = best_device()
        self._dtype = large_dtype(self._device)
        self._model = stream(load_network(AutoModelForImageTextToText, folder, self._dtype, level), level)
        with loading(folder):
            self._processor: Any = AutoProcessor.from_pretrained(
                folder, local_files_only=True, trust_remote_code=False
            )
            # SmolVLM would also read a dozen enlarged tiles, which one sentence does not need.
            self._processor.image_processor.do_image_splitting = False
            content = [{"type": "image"}, {"type": "text", "text": CAPTION_OPTIONS.question}]
            self._question = self._processor.apply_chat_template(
                [{"role": "user", "content": content}], add_generation_prompt=True
            )

    @torch.no_grad()
    def describe(self, panorama: Array) -> str:
        image = Image.fromarray(resize(panorama, CAPTION_OPTIONS.view_width))
        inputs = self._processor(text=self._question, images=[image], return_tensors="pt")
        inputs = inputs.to(self._device, self._dtype)
        tokens = self._model.generate(**inputs, max_new_tokens=CAPTION_OPTIONS.most_tokens, do_sample=False)
        answer = self._processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return " ".join(answer.split())
