"""The refined layer: a twin of each part's points and sheets under `refined/`. The parts stay as they are."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import UserError
from ..types import PointCloud, Sheet
from .atomic import copy_file, move, remove_empty_folders, write_json
from .objects.catalogue import listed_objects
from .objects.listing import store_part
from .sheets import geometry_files
from .steps import file_hash, free_name
from .world import EDITS, POINTS, REFINED, Refined, World

_HASHES = "files.json"
_ASIDE = f"{REFINED}/.partial-twin"


def own_folder(world: World, name: str) -> Path:
    """Through a link, writing or deleting a twin could reach the part itself."""
    path = world.file(name)
    if path.resolve() != world.folder.resolve() / name:
        raise UserError(f"{path} is a link.", "Replace it with a real folder, or delete it.")
    return path


def _hashes(world: World, part: str) -> dict[str, str]:
    try:
        return dict(json.loads(world.file(REFINED, part, _HASHES).read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):
        return {}


def _differing(world: World, part: str) -> list[str]:
    """Name the files of a twin that are missing, or are not as they were made."""
    paths = {name: (world.file(REFINED, part, name), digest) for name, digest in _hashes(world, part).items()}
    return [name for name, (path, digest) in paths.items() if not path.is_file() or file_hash(path) != digest]


def holds_refinement(world: World, parts: Sequence[str], key: str) -> bool:
    """Tell whether these parts are stored for these inputs, with every file whole."""
    shown = world.refined_parts()
    return all(
        part in shown
        and world.refined[part].key == key
        and _hashes(world, part)
        and not _differing(world, part)
        for part in parts
    )


def _keep_changed_files(world: World, part: str) -> None:
    """Call it before a twin's files are replaced or deleted. Afterwards none of them counts as the user's."""
    own_folder(world, f"{REFINED}/{part}")
    for name in _differing(world, part):
        if (path := world.file(REFINED, part, name)).is_file():
            copy_file(path, kept := free_name(world.file(EDITS, REFINED, part, name)))
            world.announce(f"You have changed {REFINED}/{part}/{name}. Your version is kept as {kept}.")
    world.file(REFINED, part, _HASHES).unlink(missing_ok=True)


@contextmanager
def rewriting_twin(world: World, part: str) -> Iterator[None]:
    _keep_changed_files(world, part)
    folder = f"{REFINED}/{part}"
    for name in world.obsolete_files():
        world.file(folder, name).unlink(missing_ok=True)
    yield
    paths = {name: world.file(folder, name) for name in geometry_files(world, folder)}
    write_json(
        world.file(folder, _HASHES), {name: file_hash(path) for name, path in paths.items() if path.is_file()}
    )


def store_refinement(
    world: World, refined: dict[str, tuple[list[Sheet], list[PointCloud]]], key: str, sources: dict[str, str]
) -> None:
    # Unlisted while they are written, so that a crash leaves the coarse parts showing, not half of each.
    world.refined = {part: record for part, record in world.refined.items() if part not in refined}
    world.save()
    owners = world.owners()
    seen = {owners[part]: points_hash for part, points_hash in sources.items()}
    for part, (sheets, clouds) in refined.items():
        with rewriting_twin(world, part):
            store_part(world, f"{REFINED}/{part}", sheets, clouds, listed_objects(world, part))
        world.refined[part] = Refined(owners[part], _hashes(world, part)[POINTS], key, seen)
    world.save()


def _exchange(world: World, first: str, second: str) -> None:
    records = {
        new: world.refined.pop(old) for old, new in ((first, second), (second, first)) if old in world.refined
    }
    world.save()  # They are unlisted while they move, so that a crash leaves the coarse parts showing.
    one, other, aside = map(world.file, (f"{REFINED}/{first}", f"{REFINED}/{second}", _ASIDE))
    for source, target in ((other, aside), (one, other), (aside, one)):
        if source.is_dir():
            move(source, target)
    remove_empty_folders(world.file(REFINED))
    world.refined |= records
    world.save()


def arrange_twins(world: World) -> None:
    """Move each twin to its part's new name. One whose part has left waits in any folder that is free."""
    names = world.owned()
    for part in list(world.refined):
        while (record := world.refined.get(part)) and (target := names.pop(record.owner, part)) != part:
            _exchange(world, part, target)


def refined_twins(world: World) -> list[str]:
    """List the parts that have a folder under `refined/`, listed in the manifest or not."""
    top = own_folder(world, REFINED)
    return [path.relative_to(top).as_posix() for path in top.glob("*/[0-9][0-9][0-9]")]


def remove_twins(world: World, parts: Iterable[str]) -> None:
    """Files of the user's own stay."""
    for part in parts:
        _keep_changed_files(world, part)
        world.refined.pop(part, None)
        for name in geometry_files(world, f"{REFINED}/{part}"):
            world.file(REFINED, part, name).unlink(missing_ok=True)
    remove_empty_folders(world.file(REFINED))


def discard_refinement(world: World) -> None:
    world.refined, world.use_refined = {}, True
    world.save()
    remove_twins(world, refined_twins(world))
