"""LaMa, the paper's coarse fill, through ONNX Runtime on the CPU."""

from pathlib import Path
from typing import Final

import numpy as np
import onnxruntime

from ...errors import UserError
from ...geometry.colour import to_bytes
from ...geometry.wrapped import resize
from ...types import Array
from ..weights import needing_memory
from .compositing import model_hole
from .options import LAMA_OPTIONS

SIDE: Final = 512  # The exported network's only size. The panorama is two of these wide, as in the paper.


class Lama:
    def __init__(self, file: Path) -> None:
        try:
            with needing_memory(f"the model {file}"):
                self._session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
            inputs = {node.name for node in self._session.get_inputs()}
        except UserError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise UserError(f"{file} cannot be loaded ({error}).", "Delete it, or choose another.") from error
        if inputs != {"image", "mask"}:
            raise UserError(
                f"{file} does not take an image and a mask.", "Use Carve/LaMa-ONNX's lama_fp32.onnx."
            )

    def coarse(self, picture: Array, hole: Array) -> Array:
        """Fill strip by strip round the panorama; each continues what the last has filled."""
        small = resize(picture, 2 * SIDE).astype(np.float32)
        unfilled = model_hole(hole, 2 * SIDE, LAMA_OPTIONS.hole_margin)
        margin = (SIDE - LAMA_OPTIONS.strip) // 2
        for start in range(0, 2 * SIDE, LAMA_OPTIONS.strip):
            strip = np.s_[:, start : start + LAMA_OPTIONS.strip]
            if not unfilled[strip].any():
                continue
            window = np.arange(start - margin, start - margin + SIDE) % (2 * SIDE)
            mask = unfilled[:, window].astype(np.float32)[None, None]
            image = small[:, window].transpose(2, 0, 1)[None] / 255 * (1 - mask)
            levels = np.asarray(self._session.run(None, {"image": image, "mask": mask})[0])
            painted = levels[0].transpose(1, 2, 0)[:, margin:-margin]
            small[strip] = np.where(unfilled[strip][..., None], painted, small[strip])
            unfilled[strip] = False
        return np.where(hole[..., None], resize(to_bytes(small), picture.shape[1]), picture)
