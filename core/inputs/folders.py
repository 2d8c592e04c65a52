"""A folder's panoramas, in the order in which they were taken."""

import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from PIL import ExifTags, Image

from ..errors import UserError
from ..spec import MAX_SPHERES
from ..storage.pictures.decoding import RAW_SUFFIXES, begins_as_picture
from .duplicates import without_duplicates

# Of files that differ only in these, the first is taken. A file with one is taken for a picture even if it is
# damaged, or raw with no twin, so that it is refused by name. Any other file is judged by its content.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".jpe", ".heic", ".heif", ".hif", ".avif", ".webp", ".tif", ".tiff", ".png"),
    *(".exr", ".hdr", ".bmp", ".tga", ".insp", *RAW_SUFFIXES),
)
VIDEO_THUMBNAIL = ".thm"
THUMBNAIL_WIDTH = 800  # Pixels. So narrow a picture is a thumbnail, if another is `THUMBNAIL_RATIO` as wide.
THUMBNAIL_RATIO = 3
_PREVIEW = re.compile(r"(.+?)[ ._-]+(thumb|thumbnail|preview)")


@dataclass(frozen=True)
class _Header:
    width: int | None = None
    taken: datetime | None = None


def _header(path: Path) -> _Header:
    """The header is empty for HDR and EXR, and for a damaged file, which is refused when it is read."""
    with suppress(OSError, SyntaxError, ValueError, Image.DecompressionBombError), Image.open(path) as image:
        return _Header(image.width, _taken(image.getexif()))
    return _Header()


def _taken(exif: Image.Exif) -> datetime | None:
    fields, tags = exif.get_ifd(ExifTags.IFD.Exif), ExifTags.Base
    clock, fraction, zone = (
        str(fields.get(tag, "")).strip(" \0")
        for tag in (tags.DateTimeOriginal, tags.SubsecTimeOriginal, tags.OffsetTimeOriginal)
    )
    fraction, zone = fraction if fraction.isdecimal() else "0", zone if zone[1:3].isdecimal() else ""
    with suppress(ValueError):
        return datetime.fromisoformat(f"{clock[:10].replace(':', '-')}T{clock[11:19]}.{fraction}{zone}")
    return None


def _stem(path: Path) -> str:
    """What follows a dot may be part of the name, as in `walk 10.32.05`."""
    return (path.stem if path.suffix.lower() in SUFFIXES else path.name).casefold()


def _rank(path: Path) -> int:
    return (*SUFFIXES, path.suffix.lower()).index(path.suffix.lower())


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """2.jpg comes before 10.jpg."""
    parts = re.split(r"(\d+)", _stem(path))
    return [int(part) if part.isdecimal() else part for part in parts], path.name


def _is_hidden(path: Path) -> bool:
    """AppleDouble files begin with a dot too. Only a camera shows the thumbnails of its videos."""
    flagged = getattr(path.lstat(), "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
    return bool(flagged) or path.name.startswith(".") or path.suffix.lower() == VIDEO_THUMBNAIL


def _is_named_as_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def _without_twins(pictures: list[Path]) -> list[Path]:
    by_stem: dict[str, Path] = {}
    for path in sorted(pictures, key=lambda path: (_rank(path), path.name)):
        by_stem.setdefault(_stem(path), path)
    names = {*by_stem, *(path.name.casefold() for path in pictures)}
    return [
        path for stem, path in by_stem.items() if not ((of := _PREVIEW.fullmatch(stem)) and of[1] in names)
    ]


def pictures_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """Return its panoramas, and the pictures that were passed over as twins, copies or thumbnails."""
    entries = list(folder.iterdir())
    shown = [path for path in entries if not _is_hidden(path)]
    by_content = set(filter(begins_as_picture, entries))
    pictures = [path for path in shown if path in by_content or _is_named_as_picture(path)]
    if not pictures:
        inner = " The folders inside it are not searched." * any(path.is_dir() for path in shown)
        raise UserError(
            f"The folder {folder} holds no pictures.{inner}",
            "Give the folder that holds the panoramas themselves, or a video with --video.",
        )
    headers = {path: _header(path) for path in _without_twins(pictures)}
    widest = max(header.width or 0 for header in headers.values())
    small = min(THUMBNAIL_WIDTH, widest / THUMBNAIL_RATIO)
    large = [path for path, header in headers.items() if (header.width or widest + 1) > small]
    if len(large) > MAX_SPHERES:
        raise UserError(f"{folder} holds {len(large)} pictures.", f"A world takes at most {MAX_SPHERES}.")
    # A copy tends to lose pixels and its time, and to gain a word in its name.
    large.sort(key=lambda p: (-(headers[p].width or 0), not headers[p].taken, len(p.name), natural_order(p)))
    times = {path: headers[path].taken for path in without_duplicates(large)}
    chosen = sorted(times, key=natural_order)
    if len(known := {path: taken for path, taken in times.items() if taken}) == len(times):
        zoned = all(taken.tzinfo for taken in known.values())
        chosen.sort(key=lambda path: known[path] if zoned else known[path].replace(tzinfo=UTC))
    return chosen, sorted({*pictures, *by_content} - set(chosen), key=natural_order)
