from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest
from sphericaldreamer.core.evaluation.image_quality import WORST_BRISQUE, brisque, clip_scores, likeness
from sphericaldreamer.core.geometry.colour import to_bytes
from sphericaldreamer.core.inputs.photographs import read_panorama


@pytest.fixture(scope="module")
def photograph():
    path = next(Path(find_spec("bpy").origin).parent.glob("*/datafiles/studiolights/world/forest.exr"))
    return read_panorama(path, 1024)[0][128:384, :384]


def noisy(picture, deviation):
    return to_bytes(picture + np.random.default_rng(0).normal(0, deviation, (*picture.shape[:2], 1)))


def test_brisque_worsens_with_blur_and_with_noise(photograph):
    blurred = [brisque(cv2.GaussianBlur(photograph, (0, 0), sigma)) for sigma in (1.5, 4)]
    assert brisque(photograph) < blurred[0] < blurred[1]
    assert brisque(photograph) < brisque(noisy(photograph, 25)) < brisque(noisy(photograph, 60))


def test_a_blank_view_gets_the_worst_brisque():
    assert brisque(np.zeros((96, 128, 3), np.uint8)) == WORST_BRISQUE


def test_likeness_tells_a_shift_of_level_from_a_loss_of_structure(photograph):
    dim = photograph // 2 + 40
    brighter, shuffled = likeness(dim + 5, dim), likeness(dim[::-1], dim)
    assert brighter["psnr"] == pytest.approx(20 * np.log10(255 / 5))
    assert brighter["ssim"] > 0.99 > 0.5 > shuffled["ssim"]


class Axes:
    """Pictures are their own vectors; each text lies on an axis."""

    def pictures(self, pictures):
        return np.array(pictures)

    def texts(self, texts):
        return np.eye(3)[[{"Good photo.": 0, "Bad photo.": 1, "lake": 2}[text] for text in texts]]


def test_clip_scores_follow_their_definitions():
    pictures = [(0.6, 0, 0.8), (1, 0, 0), (0, 1, 0)]
    found = clip_scores(Axes(), pictures, ["lake", "lake", ""])
    assert found == pytest.approx({"clip_score": 0.4, "c_clip": 0.2, "clip_iqa": 2 / 3})
    assert clip_scores(Axes(), pictures, ["", " ", ""])["clip_score"] is None
