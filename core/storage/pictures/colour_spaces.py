"""From the colour space that a file declares to sRGB, or to linear light with sRGB's primaries."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
from PIL import Image, ImageCms

from ...geometry.colour import srgb_curve, to_bytes, to_srgb
from ...types import Array
from .options import OPTIONS

# x and y of red, green, blue and white.
REC709: Final = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329)
REC2020: Final = (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329)
DISPLAY_P3: Final = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329)
INTEROP_PRIMARIES: Final = {  # By OpenEXR's `colorInteropID`.
    "lin_ap0_scene": (0.7347, 0.2653, 0, 1, 0.0001, -0.077, 0.32168, 0.33767),
    "lin_ap1_scene": (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767),
    "lin_p3d65_scene": DISPLAY_P3,
    "lin_rec2020_scene": REC2020,
}
BRADFORD: Final = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
BANDS: Final = 32  # A picture is converted in this many, to bound the memory.

Curve = Callable[[Array], Array]


def _pq_curve(code: Array) -> Array:
    """This curve and the next are ITU-R BT.2100's."""
    power = code ** (1 / 78.84375)
    return (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)


def _hlg_curve(code: Array) -> Array:
    return np.where(code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12)


@dataclass(frozen=True)
class ColourSpace:
    """An ICC profile, or else a curve and primaries. With none of them: sRGB, or light if in floats."""

    profile: bytes | None = None
    curve: Curve | None = None  # From code values in 0..1 to linear light.
    primaries: Sequence[float] | None = None

    @classmethod
    def of_codes(cls, primaries: int, transfer: int) -> "ColourSpace":
        """Read ITU-T H.273's numbers, which HEIC and AVIF use."""
        curves: dict[int, Curve] = {8: np.positive, 16: _pq_curve, 18: _hlg_curve}
        return cls(None, curves.get(transfer), {9: REC2020, 12: DISPLAY_P3}.get(primaries))

    @classmethod
    def of_gamma(cls, gamma: float | None, primaries: Sequence[float] | None) -> "ColourSpace":
        """Read PNG's chunks. Programs that write a gamma of 1/2.2 mean sRGB."""
        if not gamma or abs(gamma * 2.2 - 1) < 0.02:
            return cls(None, None, primaries)
        return cls(None, lambda code: code ** (1 / gamma), primaries)


def converted(values: Array, space: ColourSpace) -> Array:
    """Turn (H, W, 3) values, or four inks, into uint8 sRGB if made for a display, else float32 light."""
    floating = values.dtype.kind == "f"
    curve, matrix = space.curve, _matrix_from_primaries(space.primaries)
    if space.profile:
        profile: Any = ImageCms.ImageCmsProfile(io.BytesIO(space.profile))
        if values.dtype == np.uint8 or not _is_linear(profile):
            return _through_profile(_eight_bits(values), profile)
        curve, matrix = np.positive, _matrix_from_profile(profile)  # Eight bits would band the shadows.
    if floating:
        return values if matrix is None else values @ matrix.T
    if curve is None and matrix is None:
        return _eight_bits(values)
    table = (curve or srgb_curve)(np.linspace(0, 1, np.iinfo(values.dtype).max + 1)).astype(np.float32)
    lights = (table[band] if matrix is None else table[band] @ matrix.T for band in _bands(values))
    return np.vstack([light if curve in (_pq_curve, _hlg_curve) else to_srgb(light) for light in lights])


def _bands(values: Array) -> list[Array]:
    return np.array_split(values, min(BANDS, len(values)))


def _eight_bits(values: Array) -> Array:
    if values.dtype == np.uint8:
        return values
    scale = np.float32(255 if values.dtype.kind == "f" else 1 / 257)
    return np.vstack([to_bytes(np.nan_to_num(band) * scale) for band in _bands(values)])


def _through_profile(pixels: Array, profile: Any) -> Array:
    if profile.profile.xcolor_space.strip() == "GRAY":
        image = Image.fromarray(pixels[..., 0])
    else:
        mode = "CMYK" if pixels.shape[2] == 4 else "RGB"
        image = Image.frombytes(mode, (pixels.shape[1], len(pixels)), pixels.tobytes())
    srgb, intent = ImageCms.createProfile("sRGB"), ImageCms.Intent.RELATIVE_COLORIMETRIC
    flags = ImageCms.Flags.BLACKPOINTCOMPENSATION
    return np.array(ImageCms.profileToProfile(image, profile, srgb, intent, "RGB", flags=flags))


def _is_linear(profile: Any) -> bool:
    half = np.full((1, 1, 3), 128, np.uint8)
    return bool(np.abs(_through_profile(half, profile).astype(int) - to_srgb(half / 255)).max() <= 2)


def _matrix_from_profile(profile: Any) -> Array | None:
    if profile.profile.red_colorant is None:
        return None
    srgb, own = (
        np.transpose([getattr(source, f"{name}_colorant")[0] for name in ("red", "green", "blue")])
        for source in (ImageCms.createProfile("sRGB"), profile.profile)
    )
    return _unless_identity(np.linalg.solve(srgb, own))


def _matrix_from_primaries(primaries: Sequence[float] | None) -> Array | None:
    """White stays white. Primaries that span no colours, such as all zeros, declare nothing."""
    if primaries is None:
        return None
    try:
        return _unless_identity(np.linalg.solve(_cone_responses(REC709), _cone_responses(primaries)))
    except np.linalg.LinAlgError:
        return None


def _cone_responses(primaries: Sequence[float]) -> Array:
    """Return the responses to red, green and blue, as shares of the response to white."""
    x, y = np.reshape(primaries, (4, 2)).T
    responses = BRADFORD @ np.stack([x, y, 1 - x - y])
    colours, white = responses[:, :3], responses[:, 3]
    return colours * np.linalg.solve(colours, white) / white[:, None]


def _unless_identity(matrix: Array) -> Array | None:
    return None if np.allclose(matrix, np.eye(3), atol=OPTIONS.same_primaries) else matrix.astype(np.float32)
