"""A world's folder as a whole: claim it, and keep a version of it."""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import UserError
from .atomic import PARTIAL_PREFIX, link_file, move, remove, scratch_beside
from .changes.by_hand import BY_HAND
from .manifest import manifest_bytes, open_world
from .steps import CLUTTER, RECORD
from .world import (
    BACKUP,
    EXPOSURE,
    LAST_FINISHED,
    LEDGER,
    MANIFEST,
    REFINED,
    REPAINTED,
    ROUGH,
    SKY,
    SOURCES,
    World,
    inside,
    sphere_name,
)

_LOCK = ".lock"
_HARMLESS = (_LOCK, *CLUTTER)
# With the manifest, these make a world that can be rendered and exported.
_SHOWN = ("spheres", "joins", REFINED, REPAINTED, SOURCES, LEDGER, SKY, "sky.json", EXPOSURE, RECORD)
DIGEST = re.compile("[0-9a-f]{24}")


def _is_leftover(path: Path) -> bool:
    """Tell whether a file manager left it, or a job that was stopped before it wrote its manifest."""
    if path.name == SOURCES and path.is_dir():
        return all(DIGEST.fullmatch(copy.name) for copy in path.iterdir())
    if path.name in (MANIFEST, LEDGER):
        return path.is_file()
    return path.name in _HARMLESS or path.name.startswith(PARTIAL_PREFIX)


def stored_world(folder: Path) -> World | None:
    """Open an output folder's world. Return None if it is free or its manifest is lost, and refuse others."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file.", "Give a new or empty folder.")
    if manifest_bytes(folder):
        return open_world(folder)
    has_parts = inside(folder, f"{sphere_name(0)}/{RECORD}").is_file()
    if not (has_parts or all(map(_is_leftover, folder.glob("*")))):
        raise UserError(f"{folder} holds files that are not a world's.", "Give a new or empty folder.")
    return None


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Be the only job in a world's folder. One that is refused leaves no trace of its claim."""
    path, is_new = inside(folder, _LOCK), not folder.exists()
    was_there = path.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise UserError(f"Another job is working in {folder}.", "Wait for it, or cancel it.") from error
    try:
        for leftover in list(folder.rglob(f"{PARTIAL_PREFIX}*")):
            remove(leftover)
        yield
    except UserError:
        with suppress(OSError):  # On Windows, the lock removes its own file.
            if not was_there:
                path.unlink()
        raise
    finally:
        with suppress(OSError):  # Windows keeps a file that the add-on is reading. The next job takes it.
            (folder / ROUGH).unlink(missing_ok=True)
        lock.release()
        with suppress(OSError):
            if is_new:
                folder.rmdir()  # Only if it is still empty.


def is_empty(folder: Path) -> bool:
    return all(path.name in _HARMLESS for path in folder.glob("*"))


def abandon(world: World) -> None:
    """Empty again a folder that `is_empty` before this run, so that another request is not a second world."""
    for name in (*_SHOWN, BACKUP, MANIFEST):
        if world.file(name).exists():
            remove(world.file(name))


def source_digests(folder: Path) -> set[str]:
    return {path.name for path in inside(folder, SOURCES).glob("*") if DIGEST.fullmatch(path.name)}


def _copy_files(world: World, names: Iterable[str], target: Path, copy: Callable[[str, str], object]) -> None:
    target.mkdir(parents=True)
    for path in map(world.file, names):
        if path.is_dir():
            shutil.copytree(path, target / path.name, symlinks=True, copy_function=copy)
        elif path.is_file():
            copy(str(path), str(target / path.name))


@contextmanager
def scratch_copy(world: World) -> Iterator[Path]:
    """Yield a folder with the stored world, in which a change can be tried."""
    with scratch_beside(world.file(LAST_FINISHED)) as scratch:
        _copy_files(world, (*_SHOWN, MANIFEST, BACKUP, BY_HAND), scratch / "world", link_file)
        yield scratch / "world"


def keep_version(world: World, name: str, copy: Callable[[str, str], object] = shutil.copyfile) -> None:
    """Keep the world as it is now, as a world of its own inside its folder."""
    with scratch_beside(world.file(name)) as scratch:
        _copy_files(world, _SHOWN, scratch, copy)
        replace(world, folder=scratch).save()
        move(scratch, world.file(name))


def keep_finished(world: World) -> None:
    """Keep a finished world, so that it can be rendered and exported until its change is done."""
    drop_finished(world)
    keep_version(world, LAST_FINISHED, link_file)


def drop_finished(world: World) -> None:
    if (kept := world.file(LAST_FINISHED)).exists():
        with scratch_beside(kept) as scratch:
            move(kept, scratch)  # Half of it must never pass for a world.
