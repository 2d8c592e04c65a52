"""Small JSON files of dataclasses, which people may read and mend. Blender reads these too."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ...errors import UserError
from ..atomic import replacing
from .outlines import Identity, Outline

LARGEST = 1e6  # Of any number. No angle, scale or distance in a world comes near it.
Record = TypeVar("Record")


class Folder(Protocol):
    """A `World`, which itself reads its points through these modules."""

    def file(self, *names: str) -> Path: ...
    def users_file(self, name: str) -> Path: ...
    def shown(self, part: str) -> str: ...


def numbers(values: Iterable[Any], count: int) -> Any:
    found = tuple(map(float, values))
    if len(found) != count or not all(math.fabs(value) < LARGEST for value in found):
        raise ValueError(f"{found} should be {count} numbers below a million")
    return found


def identity_from(data: dict[str, Any]) -> Identity:
    seen = data["outline"]
    box = numbers((seen[name] for name in ("bearing", "elevation", "width", "height")), 4)
    if min(box[2:]) <= 0:
        raise ValueError("an outline has no size")
    return Identity(
        str(data["owner"]), str(data["picture"]), Outline(*box, inside=numbers(seen["inside"], 2))
    )


def read_records(path: Path, key: str, parse: Callable[[Any], Record], cure: str) -> list[Record]:
    """The list under `key`; none if there is no such file or list."""
    try:
        return [parse(entry) for entry in json.loads(path.read_bytes()).get(key, ())]
    except FileNotFoundError:
        return []
    except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise UserError(f"{path} cannot be read: {reason}.", cure) from error


def write_records(path: Path, key: str, records: Sequence[dict[str, Any]]) -> None:
    """One to a line. With none, there is no file."""
    if not records:
        return path.unlink(missing_ok=True)
    lines = ",\n".join(f" {json.dumps(record)}" for record in records)
    with replacing(path) as scratch:
        scratch.write_text(f'{{"{key}": [\n{lines}\n]}}\n', encoding="utf-8")
