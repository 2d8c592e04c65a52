"""A JPEG file's segments, for what decoders do not tell: whether it is whole, and what travels with it."""

import re
from typing import Final

HUFFMAN: Final = 0xC4
END: Final = 0xD9
SCAN: Final = 0xDA
JFIF: Final = 0xE0
EXIF_OR_XMP: Final = 0xE1
PROFILE: Final = 0xE2
ADOBE: Final = 0xEE
COMMENT: Final = 0xFE
LOST_SECTOR = bytes(512)
_MARKER = re.compile(rb"\xff([^\x00\xff\xd0-\xd7])")  # The others are stuffing and restarts within a scan.

Segment = tuple[int, bytes]  # The marker, and every byte from it to the next segment.


def segments(data: bytes) -> list[Segment]:
    """List those of the first picture. Previews and videos that follow its end are left out."""
    found, marker = [], _MARKER.search(data, 2)
    while marker:
        kind, start = marker[1][0], marker.end()
        if kind == END:
            return [*found, (kind, marker[0])]
        end = start + int.from_bytes(data[start : start + 2])
        following = _MARKER.search(data, end)
        if kind == SCAN:
            end = following.start() if following else len(data)
        found.append((kind, data[marker.start() : end]))
        marker = following
    return found


def segment(kind: int, content: bytes) -> bytes:
    return bytes([0xFF, kind]) + (len(content) + 2).to_bytes(2) + content


def is_whole(parts: list[Segment]) -> bool:
    """A broken copy or download leaves zeros, which decode without complaint."""
    scans = [content for kind, content in parts if kind == SCAN]
    if not scans or parts[-1][0] != END:
        return False
    # Zeros are a flat area only where each table's shortest code, 21 bytes in, means "no change".
    zeros_are_flat = all(content[21:22] == b"\0" for kind, content in parts if kind == HUFFMAN)
    return len(scans) > 1 or zeros_are_flat or LOST_SECTOR not in scans[0]
