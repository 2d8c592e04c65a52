"""SPZ, version 3, from the records of a splat PLY.

gsply encodes only what is in memory, so it gets one piece at a time, and the pieces' sections are joined.
"""

import gzip
import math
import shutil
import struct
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...storage.atomic import replacing
from ...types import Array

HEADER = struct.Struct("<8sI4s")  # Magic and version, the count, and how they are encoded.
SECTIONS = (9, 1, 3, 3, 4)  # Bytes of each splat's position, opacity, colour, scales and rotation.
EFFORT = 5  # Of gzip. The usual 6 takes half as long again, and saves 1%.
POSITION_BITS = 23  # Beside the sign.
FINEST = 12  # Bits of fraction, as is usual: a quarter of a millimetre, within 2 km.
LOG_SCALES = (-10, 255 / 16 - 10)
# What no viewer can show is rounded away, since noise does not compress.
POSITION_STEP = 0.35  # Of a splat's shorter deviation, at most.
LOG_SCALE_STEP = 1 / 8
ROTATION_STEP = 1 / 64  # Of a quaternion.


def fraction_bits(reach: float, scale: float) -> int:
    """Choose them for positions up to `reach`, in a world that is `scale` times its own size."""
    bits = min(POSITION_BITS - math.ceil(math.log2(reach)), FINEST)
    if not (0.1 <= scale <= 10 and 2.0**-bits <= 0.002 * scale):
        raise UserError(
            "An SPZ file cannot hold the world at this size, or this far from the origin.",
            "Keep its scale from 0.1 to 10 and bring it within 10 km, or export a .ply file.",
        )
    return bits


def write_spz(path: Path, pieces: Iterable[Array], bits: int) -> int:
    """Write the file, and return the number of splats."""
    count, start, encoding = 0, b"NGSP\3\0\0\0", bytes([0, bits, 0, 0])
    with replacing(path) as scratch, ExitStack() as stack:
        one = Path(stack.enter_context(tempfile.TemporaryDirectory()), "piece.spz")
        sections = [stack.enter_context(tempfile.TemporaryFile(dir=path.parent)) for _ in SECTIONS]
        for piece in pieces:
            _encode(one, piece, bits)
            with gzip.open(one) as file:
                start, own, encoding = HEADER.unpack(file.read(HEADER.size))
                for section, size in zip(sections, SECTIONS, strict=True):
                    section.write(file.read(size * own))
            count += own
        with scratch.open("wb") as raw, gzip.GzipFile("", "wb", EFFORT, raw, mtime=0) as file:
            file.write(HEADER.pack(start, count, encoding))
            for section in sections:
                section.seek(0)
                shutil.copyfileobj(section, file)
    return count


def _encode(path: Path, piece: Array, bits: int) -> None:
    import gsply  # It takes a second to import, which other exports are spared.

    steps = np.exp2(np.floor(np.log2(POSITION_STEP * np.exp(piece["scale"][:, 1:2]))))
    positions = _rounded(piece["position"], steps)
    if np.abs(positions).max() >= 2 ** (POSITION_BITS - bits):  # gsply would clip it silently.
        raise UserError("The world reaches too far for an SPZ file.", "Export a .ply file.")
    splats = gsply.GSData.from_arrays(
        means=positions,
        scales=np.clip(_rounded(piece["scale"], LOG_SCALE_STEP), *LOG_SCALES),
        quats=_rounded(piece["rot"], ROTATION_STEP),
        opacities=piece["opacity"].copy(),
        sh0=piece["f_dc"].copy(),
        format="ply",
    )
    gsply.write_spz(path, splats, version=3, fractional_bits=bits)


def _rounded(values: Array, step: Array | float) -> Array:
    return (np.rint(values / step) * step).astype(np.float32)
