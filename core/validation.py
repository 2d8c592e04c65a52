"""Check settings, and read them from JSON. A refusal names its cause and its cure."""

import json
import re
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from .errors import UserError

MAX_COORDINATE = 10_000  # m. Farther out, single precision is coarser than the points.
MAX_WHOLE = 2**31 - 1
_NO_TEXT = re.compile("[\0\ud800-\udfff]")  # Blender can hold neither.


def require(condition: bool, cause: str, cure: str) -> None:
    if not condition:
        raise UserError(cause, cure)


def shown(value: object) -> str:
    """As it would be typed in a spec."""
    return json.dumps(value, ensure_ascii=False, default=str)[:80]


def printable(text: str) -> str:
    """Spell out what a terminal would act on."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_point(point: tuple[Any, ...]) -> bool:
    return len(point) == 3 and all(_is_number(axis) and abs(axis) <= MAX_COORDINATE for axis in point)


def require_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    require(
        value in choices, f"The {name} {shown(value)} is not known.", f"Choose from {', '.join(choices)}."
    )


def require_range(name: str, value: float, low: float, high: float) -> None:
    in_range = _is_number(value) and low <= value <= high
    require(in_range, f"The {name} is {shown(value)}.", f"Give a number from {low} to {high}.")


def require_whole(name: str, value: int, high: int) -> None:
    require(isinstance(value, int), f"The {name} is {shown(value)}.", "Give a whole number.")
    require_range(name, value, 0, high)


def require_text(name: str, value: str, longest: int) -> None:
    require(
        isinstance(value, str) and not _NO_TEXT.search(value),
        f"The {name} {json.dumps(value, default=str)[:80]} is not text.",
        "Give a string, in UTF-8.",
    )
    require(len(value) <= longest, f"The {name} has {len(value)} characters.", f"Shorten it to {longest}.")


def require_flags(settings: object, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        require(
            isinstance(value, bool), f'"{name}" is {shown(value)}.', "Give true or false, without quotes."
        )


def list_from(value: Any, what: str) -> tuple[Any, ...]:
    require(isinstance(value, list | tuple), f"{what} is {shown(value)}.", "Give a list: [ … ].")
    return tuple(value)


def settings_from(data: Any, kind: type, what: str, beside: tuple[str, ...] = ()) -> dict[str, Any]:
    """Read a JSON object as a dataclass's fields, but for the keys `beside`. Null leaves a default."""
    require(isinstance(data, dict), f"{what} is {shown(data)}.", "Give an object: { … }.")
    data = {name: value for name, value in data.items() if name not in beside}
    types = {setting.name: setting.type for setting in fields(kind)}
    for name in data:
        if name not in types:
            near = get_close_matches(name.lower(), types, 1)
            raise UserError(
                f"{what} has a setting {shown(name)} that is not known.",
                f'Did you mean "{near[0]}"?' if near else f"Choose from {', '.join(types)}.",
            )
    return {name: as_declared(value, types[name]) for name, value in data.items() if value is not None}


def as_declared(value: Any, kind: object) -> Any:
    """JSON has one kind of number, and 20 and 20.0 must key the same results."""
    if _is_number(value) and abs(value) <= MAX_WHOLE:
        if kind in (float, float | None):
            return float(value)
        return int(value) if value % 1 == 0 else value
    return value


def points_from(data: Any, name: str) -> tuple[Any, ...]:
    return tuple(list_from(point, f"A point of the {name}") for point in list_from(data, f'"{name}"'))


def require_points(name: str, points: tuple[Any, ...]) -> None:
    require(
        all(map(is_point, points)),
        f"The {name} has a point that is not three finite numbers near the origin.",
        f"Give each point as x, y, z, within {MAX_COORDINATE} m.",
    )
