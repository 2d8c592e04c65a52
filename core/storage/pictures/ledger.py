"""`sources.json`: which files in `sources/` are the world's own, and which were searched for people."""

import json
import struct
import tempfile
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from PIL.PngImagePlugin import ChunkStream

from ...errors import UserError
from ...geometry import wrapped
from ...types import Array
from ..atomic import copy_file, write_json
from ..images import read_mask, write_image
from ..steps import file_hash
from ..world import LEDGER, World
from .copies import write_bare_copy

_PNG_START = b"\x89PNG\r\n\x1a\n"
PAINTED_OUT = "painted-out.png"  # Beside a copy: where its panorama showed people.


@dataclass
class _Entry:
    made: list[str]  # The hashes that the copy may have. With any other it is the user's.
    cleaned: str = ""  # The hash that it has with people painted out.
    searched: list[str] = field(default_factory=list)  # Keys of its content and how that was read.


def _writing(path: Path) -> list[bytes]:
    """Return how a file is written. A PNG's rows are inflated, since each zlib deflates them differently."""
    with path.open("rb") as file:
        if file.read(len(_PNG_START)) != _PNG_START:
            return [file_hash(path).encode()]
        stream, kind, others, rows = ChunkStream(file), b"", [], bytearray()
        while kind != b"IEND":
            kind, _, length = stream.read()
            content = file.read(length + 4)[:-4]
            if kind == b"IDAT":
                rows += content
            else:
                others.append(kind + content)
        return [*others, bytes(rows[:2]), zlib.decompress(rows), file.read()]  # Two bytes name the effort.


def _is_bare(path: Path) -> bool:
    """A copy is written as its own copy is, which is not so for a file that a paint program saved."""
    with suppress(UserError, SyntaxError, struct.error, zlib.error), tempfile.TemporaryDirectory() as scratch:
        write_bare_copy(path, again := Path(scratch, path.name))
        return _writing(again) == _writing(path)
    return False


class Ledger:
    """A copy is named as in the spec: `sources/<hash>/<name>`."""

    def __init__(self, world: World) -> None:
        self._world = world
        try:
            stored = json.loads(world.file(LEDGER).read_bytes())
            self._entries = {
                name: _Entry(list(entry["made"]), str(entry["cleaned"]), list(entry["searched"]))
                for name, entry in stored["copies"].items()
            }
            self.searched_edits = set(map(str, stored["searched_edits"]))  # By hash.
        except (FileNotFoundError, AttributeError, KeyError, TypeError, ValueError):
            self._entries, self.searched_edits = {}, set()

    def save(self) -> None:
        copies = {name: asdict(entry) for name, entry in sorted(self._entries.items())}
        write_json(
            self._world.file(LEDGER), {"copies": copies, "searched_edits": sorted(self.searched_edits)}
        )

    def _hash(self, name: str) -> str:
        return file_hash(self._world.file(name))

    def entry(self, name: str) -> _Entry:
        if name not in self._entries:
            self._entries[name] = _Entry([self._hash(name)] if _is_bare(self._world.file(name)) else [])
        return self._entries[name]

    def is_users(self, name: str) -> bool:
        return self._hash(name) not in self.entry(name).made

    def is_cleaned(self, name: str) -> bool:
        cleaned = self._entries[name].cleaned if name in self._entries else ""
        return bool(cleaned) and self._world.file(name).is_file() and cleaned == self._hash(name)

    def revision(self, name: str) -> list[str]:
        """Return what keys need beside the copy's name: nothing, while it shows what the original does."""
        return [self._hash(name)] if self.is_users(name) or self.is_cleaned(name) else []

    def _mask_file(self, name: str) -> Path:
        return self._world.file(name).with_name(PAINTED_OUT)

    def painted_out(self, name: str, width: int) -> Array:
        """Return a panorama's mask of what was painted out of a copy, empty unless that is cleaned."""
        if self.is_cleaned(name) and self._mask_file(name).is_file():
            return wrapped.resize(read_mask(self._mask_file(name)), width)
        return np.zeros((width // 2, width), bool)

    def store(self, name: str, file: Path, painted_out: Array | None = None) -> None:
        """Make a file the copy. Its hash is noted first, so that a crash cannot make it look retouched."""
        old, digest = self._entries.get(name, _Entry([])), file_hash(file)
        if painted_out is not None:
            write_image(self._mask_file(name), painted_out)
        self._entries[name] = _Entry(
            sorted({*old.made, digest}), old.cleaned if painted_out is None else digest
        )
        self.save()
        copy_file(file, self._world.file(name))
        if painted_out is None:
            self._mask_file(name).unlink(missing_ok=True)

    def forget(self, folder: str) -> None:
        self._entries = {name: entry for name, entry in self._entries.items() if not name.startswith(folder)}
        self.save()
