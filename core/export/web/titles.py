"""What the stops are called in the page. Cameras put a count, or the date and time, in a file's name."""

import calendar
import re
from collections import Counter
from collections.abc import Sequence

from ...spec import Stop

_VIDEO_FRAME = re.compile(r".* [\d.]+s \(\d+ of \d+, \w+\)")
_HASH = re.compile(r"[\da-f-]{16,}", re.IGNORECASE)
_NUMBERED = re.compile(r"\D*\d{1,3}\D*")  # Such as "ridge 2": one short number tells no time.
_FIRST_TO_LAST_DIGIT = re.compile(r"\d(.*\d)?[^\W_]*")
_CAMERA_CODE = re.compile(r"[A-Z]{1,5}|[a-z]")
_CAMERA_WORDS = re.compile(
    r"img|dsc[fn]?|dji|pxl|gs|vid|insta|theta|pano(rama)?|photo(sphere|graph)?|image|pic(ture)?|frame|shot"
    r"|screenshot|whatsapp|equirect(angular)?|stitch(ed)?|out(put)?|export|untitled|copy",
    re.IGNORECASE,
)
_DATE_WORDS = {
    word.lower()
    for names in (calendar.month_name, calendar.month_abbr, calendar.day_name)
    for word in (*names, "sept", "am", "pm")
}


def _words_of(stem: str) -> str:
    """Return what a person has put in a file's name."""
    if _VIDEO_FRAME.fullmatch(stem) or _HASH.fullmatch(stem):
        return ""
    words = re.findall(r"[^\W_]+(?:'\w+)?", _FIRST_TO_LAST_DIGIT.sub(" ", stem))
    own = [word for word in words if not _CAMERA_WORDS.fullmatch(word)]
    if not re.search(r"\d", stem):
        return "" if words and not own else stem.replace("_", " ")
    own = [word for word in own if word.lower() not in _DATE_WORDS and not _CAMERA_CODE.fullmatch(word)]
    is_plain = _NUMBERED.fullmatch(stem) and _DATE_WORDS.isdisjoint(map(str.lower, words))
    return stem.replace("_", " ") if own and is_plain else " ".join(own)


def titles_of(stops: Sequence[Stop]) -> list[str]:
    """Take each one's name, its prompt, or the words of its file's name, but never the file's folder.

    Unless it is named, one that has no words or shares them goes by its number.
    """
    words = [stop.name.strip() or stop.prompt.strip() or _words_of(stop.caption).strip() for stop in stops]
    uses = Counter(words)
    return [
        own if stop.name.strip() or (own and uses[own] == 1) else f"Stop {number}" + f": {own}" * bool(own)
        for number, (stop, own) in enumerate(zip(stops, words, strict=True), 1)
    ]
