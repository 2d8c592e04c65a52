"""Claim an output folder, and keep copies of the inputs in it so that a world can be moved and redone."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import UserError
from ..inputs.photographs import check_panorama, check_photograph
from ..spec import Stop, WorldSpec
from .atomic import PARTIAL_PREFIX
from .steps import copy_file, file_hash
from .world import MANIFEST, World, inside, open_world

SOURCES = "sources"
_LOCK = ".lock"
_HARMLESS = (_LOCK, ".DS_Store", "Thumbs.db", "desktop.ini")


def _is_leftover(path: Path) -> bool:
    """Left by a file manager, or by a job that was stopped before it wrote its manifest."""
    if path.name == SOURCES and path.is_dir():
        return all(re.fullmatch("[0-9a-f]{24}", copy.name) for copy in path.iterdir())
    return path.name in _HARMLESS or path.name.startswith(PARTIAL_PREFIX)


def stored_world(folder: Path) -> World | None:
    """The world in an output folder, or None if it is free. Anything else is refused."""
    if (folder / MANIFEST).exists():
        return open_world(folder)
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file.", "Give a new or empty folder.")
    if not all(map(_is_leftover, folder.glob("*"))):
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
        for pattern in ("", "*/", "*/*/", "*/*/*/", "*/*/*/*/"):
            for leftover in folder.glob(f"{pattern}{PARTIAL_PREFIX}*"):
                inside(folder, leftover.relative_to(folder).as_posix()).unlink()
        yield
    finally:
        lock.release()


def _source(stop: Stop, folder: Path) -> Path | None:
    name = stop.panorama or stop.image
    return None if not name else Path(name) if Path(name).is_absolute() else inside(folder, name)


def check_sources(spec: WorldSpec, folder: Path) -> None:
    for stop in dict.fromkeys(replace(stop, heading=None, seed=None, join_seed=None) for stop in spec.stops):
        if (path := _source(stop, folder)) is None:
            continue
        if stop.panorama:
            check_panorama(path, stop.projection, stop.nadir_patch)
        else:
            check_photograph(path, stop.image_fov)


def as_stored(stop: Stop, folder: Path) -> Stop:
    """The stop with its file named as the copy in the world folder: `sources/<hash>/<name>`."""
    path = _source(stop, folder)
    if path is None or (stop.panorama or stop.image or "").startswith(f"{SOURCES}/"):
        return stop
    # A world is carried between systems, so its names must be legal on all of them.
    name = f"{SOURCES}/{file_hash(path)}/" + re.sub(r'[<>:"\\|?*\x00-\x1f]', "_", path.name)
    return replace(stop, panorama=name) if stop.panorama else replace(stop, image=name)


def copy_sources(given: WorldSpec, world: World) -> None:
    for before, after in zip(given.stops, world.spec.stops, strict=True):
        source, target = _source(before, world.folder), _source(after, world.folder)
        if (
            source
            and target
            and source != target
            and not (target.is_file() and file_hash(target) == file_hash(source))
        ):
            copy_file(source, target)
