"""Mark an MP4 file as a 360° video, in both versions of Google's Spherical Video specification."""

import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

_VERSION_1 = bytes.fromhex("ffcc8263f8554a938814587a02521fdd")
_XML = (
    b'<?xml version="1.0"?><rdf:SphericalVideo xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
    b'xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/">'
    b"<GSpherical:Spherical>true</GSpherical:Spherical><GSpherical:Stitched>true</GSpherical:Stitched>"
    b"<GSpherical:StitchingSoftware>SphericalDreamer</GSpherical:StitchingSoftware>"
    b"<GSpherical:ProjectionType>equirectangular</GSpherical:ProjectionType></rdf:SphericalVideo>"
)
# The boxes that lead to an H.264 track's description, and the bytes that each has before its children.
_CONTAINERS = {b"moov": 0, b"trak": 0, b"mdia": 0, b"minf": 0, b"stbl": 0, b"stsd": 8}


def _box(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(content), kind) + content


def _boxes(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """Yield the kind, start and end of each. The file is then at its content."""
    start = 0
    while len(header := file.read(8)) == 8:
        size, kind = struct.unpack(">I4s", header)
        end = start + (int.from_bytes(file.read(8)) if size == 1 else size)
        yield kind, start, end
        start = file.seek(end)


def _marked(kind: bytes, content: bytes) -> bytes:
    if kind == b"avc1":
        projection = _box(b"proj", _box(b"prhd", bytes(16)) + _box(b"equi", bytes(20)))  # Not turned or cut.
        return _box(
            kind, content + _box(b"sv3d", _box(b"svhd", bytes(4) + b"SphericalDreamer\0") + projection)
        )
    if kind not in _CONTAINERS:
        return _box(kind, content)
    inner = BytesIO(content[_CONTAINERS[kind] :])
    children = b"".join(_marked(name, inner.read(end - inner.tell())) for name, _, end in _boxes(inner))
    is_video = kind == b"trak" and b"sv3d" in children
    return _box(kind, content[: _CONTAINERS[kind]] + children + _box(b"uuid", _VERSION_1 + _XML) * is_video)


def mark_as_spherical(path: Path) -> None:
    """The index is written anew at the end and the old one blanked, so no frame moves."""
    with path.open("r+b") as file:
        start, end = next((start, end) for kind, start, end in _boxes(file) if kind == b"moov")
        index = _marked(b"moov", file.read(end - file.tell()))
        file.seek(start)
        file.write(_box(b"free", bytes(end - start - 8)))
        file.seek(0, 2)
        file.write(index)
