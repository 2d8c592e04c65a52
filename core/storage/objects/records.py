"""Small JSON files of dataclasses, which people may read and mend. Blender reads these too."""

import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ...errors import UserError
from ...route.frames import Frame
from ..atomic import replacing
from .outlines import Identity, Outline

LARGEST = 1e6  # Of any number. No angle, scale or distance in a world comes near it.
_TEXT_OR_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*+"?)|,(?=\s*+[\]}])')
Record = TypeVar("Record")


class Folder(Protocol):
    """A `World`, which itself reads its points through these modules."""

    def file(self, *names: str) -> Path: ...
    def users_file(self, name: str) -> Path: ...
    def shown(self, part: str) -> str: ...
    def world_from_part(self, part: str) -> Frame: ...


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


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key stands twice")
    return found


def _loaded(content: bytes) -> dict[str, Any]:
    """Deleting the last line of a list leaves a comma, which JSON does not allow."""
    text = content.decode(json.detect_encoding(content))
    return json.loads(_TEXT_OR_LAST_COMMA.sub(r"\1", text), object_pairs_hook=_unique)


def read_records(
    path: Path, key: str, parse: Callable[[Any], Record], cure: str, beside: Collection[str] = ()
) -> list[Record]:
    """Return the list under `key`, if there is one. Only the keys `beside` may stand with it."""
    try:
        data = _loaded(path.read_bytes())
        if unknown := sorted(data.keys() - {key, *beside}):
            raise ValueError(f'it has the key {json.dumps(unknown[0])} where "{key}" is expected')
        if not isinstance(entries := data.get(key, []), list):
            raise ValueError(f'"{key}" is not a list')
        return list(map(parse, entries))
    except FileNotFoundError:
        return []
    except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise UserError(f"{path} cannot be read: {reason}.", cure) from error


def write_records(path: Path, key: str, records: Sequence[dict[str, Any]]) -> None:
    """Write one to a line. With none, there is no file."""
    if not records:
        return path.unlink(missing_ok=True)
    lines = ",\n".join(f" {json.dumps(record)}" for record in records)
    with replacing(path) as scratch:
        scratch.write_text(f'{{"{key}": [\n{lines}\n]}}\n', encoding="utf-8")


@contextmanager
def restoring(paths: Iterable[Path]) -> Iterator[None]:
    """A record is stored before the world is built with it, and that may be refused."""
    before = {path: path.read_bytes() if path.is_file() else None for path in paths}
    try:
        yield
    except UserError:
        for path, content in before.items():
            if content is None:
                path.unlink(missing_ok=True)
            elif not path.is_file() or path.read_bytes() != content:
                with replacing(path) as scratch:
                    scratch.write_bytes(content)
        raise
