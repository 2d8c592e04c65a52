"""What tunes the diffusion models' pictures, beside a preset's `Sampling`. Nothing here imports torch."""

from dataclasses import dataclass
from typing import Final

PROMPTS_AT_ONCE: Final = 32  # An embedding is up to 8 MB, so a long world's are made in batches.


@dataclass(frozen=True)
class DiffusionOptions:
    """The settings of painting and filling with a diffusion model."""

    prompt_tokens: int = 512
    token_margin: int = 2  # Columns, as in the paper. More would stretch the 360° that the LoRAs know.
    latent_margin: int = 8  # Columns: most of what a VAE's convolutions can see.
    hole_margin: int = 8  # Pixels: one latent, so that no latent at the hole's rim counts as known.
    cast_width: int = 256  # The colour cast is smooth, and is measured on a panorama this wide.
    first_view_fov: float = 90.0  # Degrees across the 4:3 picture that an editing model starts from.


@dataclass(frozen=True)
class LamaOptions:
    """The settings of `Lama.fill`."""

    strip: int = 256  # Each run fills this many columns, in the middle of what it sees.
    hole_margin: int = 8  # Pixels


@dataclass(frozen=True)
class CaptionOptions:
    """The settings of `Captioner.describe`."""

    question: str = "Describe the landscape and the ground in one sentence."
    most_tokens: int = 60
    view_width: int = 1024  # Pixels


OPTIONS = DiffusionOptions()
LAMA_OPTIONS = LamaOptions()
CAPTION_OPTIONS = CaptionOptions()
