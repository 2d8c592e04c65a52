"""The folder beside a long world's splat file: the same splats in chunks, each round its own origin."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ...protocols import Reporter
from ...storage.atomic import move, remove, scratch_beside, sha256_of, write_json
from ...types import Array
from ..request import free_name

INDEX = "chunks.json"
Namer = Callable[[str, Array], Path]  # It gives the file for a chunk's name and its origin in the whole file.


@contextmanager
def writing_chunks(whole: Path, reporter: Reporter) -> Iterator[Namer]:
    """Gather chunks, which become a folder beside `whole` if the block succeeds."""
    origins: dict[Path, list[float]] = {}
    with TemporaryDirectory() as temporary, scratch_beside(whole) as scratch:
        written = Path(temporary, "chunks")

        def file_for(name: str, origin: Array) -> Path:
            origins[path := written / (name + whole.suffix.lower())] = origin.tolist()
            return path

        yield file_for
        chunks = [
            {"file": path.name, "position": at, "sha256": sha256_of(path)} for path, at in origins.items()
        ]
        write_json(written / INDEX, {"chunks": chunks})
        shutil.move(written, scratch)  # Only now, so that an export which is killed leaves nothing here.
        move(scratch, folder := remove_chunks(whole))
    message = f"Spark rounds splats that are this far from the origin. For it, use the chunks in {folder}."
    reporter.emit("note", message=message)


def remove_chunks(whole: Path) -> Path:
    """Remove those of an earlier export to this file. Return a name that is now free."""
    remove(folder := free_name(whole, f"{whole.stem}_{whole.suffix[1:].lower()}_chunks", "", _is_untouched))
    return folder


def _is_untouched(folder: Path) -> bool:
    with suppress(OSError, KeyError, TypeError, ValueError):
        listed = {
            each["file"]: each["sha256"] for each in json.loads((folder / INDEX).read_bytes())["chunks"]
        }
        return listed == {path.name: sha256_of(path) for path in folder.iterdir() if path.name != INDEX}
    return False
