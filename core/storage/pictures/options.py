"""What tunes the reading and writing of pictures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PictureOptions:
    """The settings by which a file's values become sRGB, and a retouched JPEG is saved."""

    opaque: float = 0.95  # Less alpha is missing: stitchers feather and premultiply their edges.
    middle_grey: float = 0.18
    shoulder: float = 0.6  # Linear light above this is rolled off, so that a bright sky keeps its clouds.
    same_primaries: float = 2e-3  # A matrix this near the identity is sRGB's own, rounded.
    jpeg_quality: int = 95


OPTIONS = PictureOptions()
