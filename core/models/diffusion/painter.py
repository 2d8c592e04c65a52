"""Panoramas from a prompt, or round a photograph."""

from collections.abc import Sequence

from ...geometry.colour import to_bytes
from ...geometry.wrapped import resize, spread
from ...inputs.photographs import place_picture
from ...storage.pictures.reading import Picture
from ...types import Array
from ..presets import Sampling
from .compositing import model_hole, paste_into_hole
from .diffuser import Diffuser
from .options import OPTIONS


def repaint(
    diffuser: Diffuser, sampling: Sampling, prompt: str, seed: int, picture: Array, hole: Array
) -> Array:
    """Run diffusion in the hole of a panorama of any size."""
    if not hole.any():
        return picture
    small = resize(picture, sampling.width)
    generated = diffuser.inpaint(sampling, prompt, seed, small, model_hole(hole, sampling.width))
    return paste_into_hole(picture, hole, generated)


class DiffusionPainter:
    def __init__(self, sampling: dict[str, Sampling], from_text: Diffuser, outpainter: Diffuser) -> None:
        self._text, self._outpaint = sampling["text"], sampling["outpaint"]
        self._from_text = from_text
        self._outpainter = outpainter

    def prepare(self, prompts: Sequence[str]) -> None:
        texts = [run.template.format(prompt) for prompt in prompts for run in (self._text, self._outpaint)]
        self._from_text.expect(texts)
        self._outpainter.expect(texts)

    def paint(self, prompt: str, seed: int, canvas: Array | None = None, known: Array | None = None) -> Array:
        """With a canvas, the panorama has the canvas's size, so that known pixels are kept exactly."""
        if canvas is None or known is None:
            if not self._from_text.family.fills_green:
                return self._from_text.from_text(self._text, prompt, seed, self._text.width // 2)
            # An outpainting LoRA needs something to start from.
            view = self._from_text.from_text(self._text, prompt, seed, self._text.width * 3 // 4)
            canvas, known = place_picture(Picture.of(view), self._outpaint.width, OPTIONS.first_view_fov)
        start = to_bytes(spread(canvas, known))
        return repaint(self._outpainter, self._outpaint, prompt, seed, start, ~known)
