"""A world's folder as a whole: claim it, keep a version of it, and rid it of what has left the world."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import UserError
from .atomic import PARTIAL_PREFIX, move, remove, scratch_beside
from .identities import file_digest
from .refinements import refined_twins, remove_twins
from .steps import RECORD, Part
from .versions import past_at
from .world import (
    BACKUP,
    EXPOSURE,
    HISTORY,
    LAST_FINISHED,
    MANIFEST,
    REFINED,
    ROUGH,
    SKY,
    SOURCES,
    World,
    inside,
    manifest_bytes,
    open_world,
    sphere_name,
)

_LOCK = ".lock"
_HARMLESS = (_LOCK, ".DS_Store", "Thumbs.db", "desktop.ini")
_SHOWN = ("spheres", "joins", REFINED, SOURCES, SKY, "sky.json", EXPOSURE, RECORD)  # Beside the manifest.
DIGEST = re.compile("[0-9a-f]{24}")


def _is_leftover(path: Path) -> bool:
    """Left by a file manager, or by a job that was stopped before it wrote its manifest."""
    if path.name == SOURCES and path.is_dir():
        return all(DIGEST.fullmatch(copy.name) for copy in path.iterdir())
    if path.name == MANIFEST:
        return path.is_file()
    return path.name in _HARMLESS or path.name.startswith(PARTIAL_PREFIX)


def stored_world(folder: Path) -> World | None:
    """The world in an output folder. None if it is free or its manifest is lost. All else is refused."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file.", "Give a new or empty folder.")
    if manifest_bytes(folder):
        return open_world(folder)
    if not (
        inside(folder, f"{sphere_name(0)}/{RECORD}").is_file() or all(map(_is_leftover, folder.glob("*")))
    ):
        raise UserError(f"{folder} holds files that are not a world's.", "Give a new or empty folder.")
    return None


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Be the only job in a world's folder."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(inside(folder, _LOCK), blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise UserError(f"Another job is working in {folder}.", "Wait for it, or cancel it.") from error
    try:
        for leftover in list(folder.rglob(f"{PARTIAL_PREFIX}*")):
            remove(leftover)
        yield
    finally:
        with suppress(OSError):  # Windows keeps a file that the add-on is reading. The next job takes it.
            (folder / ROUGH).unlink(missing_ok=True)
        lock.release()


def is_empty(folder: Path) -> bool:
    return all(path.name in _HARMLESS for path in folder.glob("*"))


def abandon(world: World) -> None:
    """Empty again a folder that `is_empty` before this run, so that another request is not a second world."""
    for name in (*_SHOWN, BACKUP, MANIFEST):
        if world.file(name).exists():
            remove(world.file(name))


def source_digests(folder: Path) -> set[str]:
    return {path.name for path in inside(folder, SOURCES).glob("*") if DIGEST.fullmatch(path.name)}


def _link(source: str, target: str) -> None:
    """Files are replaced, never rewritten, so a second name keeps a version at no cost."""
    try:
        os.link(source, target)
    except OSError:  # Memory sticks and some network drives give a file only one name.
        shutil.copyfile(source, target)


def keep_version(world: World, name: str, copy: Callable[[str, str], object] = shutil.copyfile) -> None:
    """The world as it is now, as a world of its own inside its folder."""
    with scratch_beside(world.file(name)) as scratch:
        scratch.mkdir()
        for path in map(world.file, _SHOWN):
            if path.is_dir():
                shutil.copytree(path, scratch / path.name, symlinks=True, copy_function=copy)
            elif path.is_file():
                copy(str(path), str(scratch / path.name))
        replace(world, folder=scratch).save()
        move(scratch, world.file(name))


def keep_finished(world: World) -> None:
    """Before a finished world changes, so that it can be rendered and exported until the change is done."""
    drop_finished(world)
    keep_version(world, LAST_FINISHED, _link)


def drop_finished(world: World) -> None:
    if (kept := world.file(LAST_FINISHED)).exists():
        with scratch_beside(kept) as scratch:
            move(kept, scratch)  # Half of it must never pass for a world.


def sweep(world: World) -> None:
    """After a run: remove every picture of a stop that has left for good, but for the user's own edits."""
    if world.complete:
        drop_finished(world)
    elif world.file(LAST_FINISHED).exists():
        return  # Its stops are not gone yet.
    stops = [stop for kept in (world.spec.stops, *past_at(world, world.spec.stops).earlier) for stop in kept]
    gone = source_digests(world.folder) - set(map(file_digest, stops))
    known = {str(stop.id) for stop in stops}
    for kept in list(world.file(HISTORY).glob("*-*")):
        kind, *ids = kept.name.split("-")
        has_left = not set(ids) <= known
        # A photograph's sky and colours reach joins that are not beside it.
        if (kind == "stop" and has_left) or (kind == "join" and (has_left or gone)):
            remove(kept)
    if not gone:
        return
    lapsed = [part for part in refined_twins(world) if not _is_current(world, part)]
    remove_twins(world, lapsed)
    world.save()
    if not world.complete:
        Part(world, ".").clear()
    for digest in gone:  # Last, because it is what tells a later run that this one was stopped.
        remove(world.file(SOURCES, digest))


def _is_current(world: World, part: str) -> bool:
    return part in world.refined and world.refined[part].sources.items() <= world.parts.items()
