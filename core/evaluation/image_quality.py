"""Scores of pictures: BRISQUE, the CLIP metrics of the paper's table 5, and likeness to a true view."""

import warnings
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any

import cv2
import numpy as np
from scipy.special import softmax

from ..errors import UserError
from ..protocols import Embedder
from ..types import Array

QUALITY_EXTRA = 'BRISQUE and SSIM need the extra "quality": pip install ".[quality]" in the source folder.'
WORST_BRISQUE = 100.0
QUALITY_PROMPTS = ("Good photo.", "Bad photo.")  # Wang et al. 2023, CLIP-IQA.
CLIP_TEMPERATURE = 0.01


def has_quality_extra() -> bool:
    return all(map(find_spec, ("brisque", "skimage")))


@cache
def brisque_model() -> Any:
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            from brisque import BRISQUE
    except ImportError as error:
        raise UserError(f"BRISQUE cannot be loaded ({error}).", QUALITY_EXTRA) from error

    class FlatFeatures(BRISQUE):
        def scale_features(self, features: Any) -> Any:
            # Some features are arrays of one number, which newer NumPy will not take as a float.
            return super().scale_features(np.hstack(list(features)))

    return FlatFeatures()


def brisque(picture: Array) -> float:
    """Lower is better. A blank picture has no statistics to fit, and gets the worst score."""
    with np.errstate(all="ignore"):
        score = float(brisque_model().score(picture))
    return score if np.isfinite(score) else WORST_BRISQUE


def clip_scores(embedder: Embedder, pictures: Sequence[Array], prompts: Sequence[str]) -> dict[str, Any]:
    """`prompts` has one text for each picture; those that are empty stay out of CLIP-Score."""
    seen = embedder.pictures(pictures)
    prompted = [index for index, prompt in enumerate(prompts) if prompt.strip()]
    score = None
    if prompted:
        score = float((seen[prompted] * embedder.texts([prompts[index] for index in prompted])).sum(1).mean())
    quality = softmax(seen @ embedder.texts(QUALITY_PROMPTS).T / CLIP_TEMPERATURE, axis=1)[:, 0]
    return {
        "clip_score": score,
        "c_clip": float((seen @ seen.T)[np.triu_indices(len(seen), 1)].mean()),
        "clip_iqa": float(quality.mean()),
    }


def likeness(picture: Array, true: Array) -> dict[str, Any]:
    """Return the PSNR in dB, and the SSIM with the Gaussian window of Wang et al. 2004."""
    from skimage.metrics import structural_similarity

    ssim = structural_similarity(
        picture, true, channel_axis=2, gaussian_weights=True, use_sample_covariance=False
    )
    return {"psnr": cv2.PSNR(picture, true), "ssim": ssim}
