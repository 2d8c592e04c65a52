"""What a stop is called in the page. Cameras and phones put the date and time in a file's name."""

import calendar
import re
from pathlib import PurePosixPath

from ...spec import Stop

_VIDEO_FRAME = re.compile(r" [\d.]+s \(\d+ of \d+, \w+\)$")
_NUMBERED = re.compile(r"\D*\d{1,3}\D*")  # Such as "ridge 2": one short number tells no time.
_FIRST_TO_LAST_DIGIT = re.compile(r"\d(.*\d)?[^\W_]*")
_CAMERA_CODE = re.compile(r"[A-Z]{1,5}|PHOTOSPHERE")
_DATE_WORDS = {
    word.lower()
    for names in (calendar.month_name, calendar.month_abbr, calendar.day_name)
    for word in (*names, "sept", "am", "pm")
}


def title_of(stop: Stop, index: int) -> str:
    """Return its prompt, or the words of its file's name, but never the file's folder."""
    if stop.prompt.strip():
        return stop.prompt.strip()
    stem = _VIDEO_FRAME.sub("", PurePosixPath((stop.file or "").replace("\\", "/")).stem)
    words = re.findall(r"[^\W_]+(?:'\w+)?", _FIRST_TO_LAST_DIGIT.sub(" ", stem))
    is_dated = any(word.lower() in _DATE_WORDS for word in words)
    if not re.search(r"\d", stem) or (_NUMBERED.fullmatch(stem) and not is_dated):
        return stem.replace("_", " ")
    kept = (word for word in words if word.lower() not in _DATE_WORDS and not _CAMERA_CODE.fullmatch(word))
    return " ".join(kept) or f"Stop {index + 1}"
