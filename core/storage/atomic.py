"""Files appear whole or not at all, also after a power cut."""

import hashlib
import itertools
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

PARTIAL_PREFIX = ".partial-"
Result = TypeVar("Result")
_serials = itertools.count()


def patiently(action: Callable[[], Result]) -> Result:
    """Windows refuses a file while another program reads or replaces it, which takes only a moment."""
    for wait in (0.05, 0.2, 1.0):
        with suppress(PermissionError):
            return action()
        time.sleep(wait)
    return action()


def move(source: Path, target: Path) -> None:
    """Rename a file or a folder in one step."""
    target.parent.mkdir(parents=True, exist_ok=True)
    patiently(lambda: source.replace(target))


def remove(path: Path) -> None:
    """Delete a file or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_empty_folders(top: Path) -> None:
    for folder, _, _ in os.walk(top, topdown=False):
        with suppress(OSError):
            Path(folder).rmdir()


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """Yield a free name with the same suffix. Whatever still has it after the block is removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{next(_serials)}{path.suffix}")
    try:
        yield scratch
    finally:
        remove(scratch)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` if the block succeeds."""
    with scratch_beside(path) as scratch:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())  # Or the new name could reach the disk before the bytes do.
        move(scratch, path)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def copy_file(source: Path, target: Path) -> None:
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)


def link_file(source: str, target: str) -> None:
    """Files are replaced, never rewritten, so a second name keeps a version at no cost."""
    try:
        os.link(source, target)
    except OSError:  # Memory sticks and some network drives give a file only one name.
        shutil.copyfile(source, target)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")
