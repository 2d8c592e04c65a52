"""Check a request's files, and name them as the world's copies."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Final

from ...errors import UserError
from ...geometry.parallel import in_parallel
from ...inputs.photographs import check_panorama, check_photograph
from ...spec import Stop
from ...storage.folders import DIGEST
from ...storage.identities import identified
from ...storage.pictures.copies import bare_name
from ...storage.steps import file_hash
from ...storage.world import SOURCES, World, inside

FILES_AT_ONCE: Final = 2  # One can take gigabytes to decode.


def path_of(name: str, folder: Path) -> Path:
    return Path(name) if Path(name).is_absolute() else inside(folder, name)


def check_sources(stops: Sequence[Stop], folder: Path) -> None:
    panorama, photograph = cache(check_panorama), cache(check_photograph)

    def check(stop: Stop) -> None:
        if stop.panorama:
            panorama(path_of(stop.panorama, folder), stop.projection, stop.nadir_patch, stop.horizon)
        elif stop.image:
            photograph(path_of(stop.image, folder), stop.image_fov, stop.horizon)

    in_parallel(check, stops, FILES_AT_ONCE)


def _is_copy(path: Path) -> bool:
    """Tell whether it lies in some world's `sources/`, under the hash of the photograph that it shows."""
    return path.parent.parent.name == SOURCES and bool(DIGEST.fullmatch(path.parent.name))


def _is_own_copy(path: Path, folder: Path) -> bool:
    return _is_copy(path) and path.resolve().is_relative_to(folder.resolve())


def digest_of(path: Path, folder: Path) -> str:
    """Hash a photograph. The world's own copy goes by the hash of its original."""
    if not path.is_file():
        raise UserError(
            f"The file {path} does not exist.",
            "Give the photograph again." if _is_copy(path) else "Check its name and its folder.",
        )
    return path.parent.name if _is_own_copy(path, folder) else file_hash(path)


def _stored_name(name: str, folder: Path, stored: World | None) -> str:
    digest = digest_of(path := path_of(name, folder), folder)
    if stored and not stored.is_outdated:
        if _is_own_copy(path, folder):
            return f"{SOURCES}/{digest}/{path.name}"
        for stop in stored.remembered_stops:
            if (stop.file or "").startswith(f"{SOURCES}/{digest}/"):
                return str(stop.file)
    # A world is carried between systems, so its names must be legal on all of them.
    return f"{SOURCES}/{digest}/" + re.sub(r'[<>:"\\|?*\x00-\x1f]', "_", bare_name(path))


def as_stored(stops: Sequence[Stop], folder: Path, stored: World | None) -> tuple[Stop, ...]:
    """Give each stop its id, and name its file as the world's copy: `sources/<hash>/<name>`."""
    names = {
        name: _stored_name(name, folder, stored) for name in dict.fromkeys(s.file for s in stops) if name
    }
    return identified([stop.with_file(names.get(stop.file or "")) for stop in stops], stored)
