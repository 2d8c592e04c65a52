"""The refined layer: a twin of each part's points and sheets under `refined/`. The parts stay as they are."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import UserError
from ..types import PointCloud, Sheet
from .atomic import remove_empty_folders, write_json
from .objects.catalogue import listed_objects
from .objects.listing import store_part
from .sheets import sheet_files
from .steps import file_hash, step_key
from .world import POINTS, REFINED, Refined, World

_HASHES = "files.json"


def _own_folder(world: World, name: str) -> Path:
    """Through a link, writing or deleting a twin could reach the part itself."""
    path = world.file(name)
    if path.resolve() != world.folder.resolve() / name:
        raise UserError(f"{path} is a link.", "Replace it with a real folder, or delete it.")
    return path


def holds_refinement(world: World, parts: Sequence[str], key: str) -> bool:
    """Whether these parts are stored for these inputs, with every file whole."""
    try:
        return all(
            world.refined[part].key == step_key(key)
            and all(
                file_hash(world.file(REFINED, part, name)) == digest
                for name, digest in json.loads(world.file(REFINED, part, _HASHES).read_bytes()).items()
            )
            for part in parts
        )
    except (AttributeError, FileNotFoundError, KeyError, ValueError):
        return False


def store_refinement(
    world: World, refined: dict[str, tuple[list[Sheet], list[PointCloud]]], key: str, sources: dict[str, str]
) -> None:
    # Unlisted while they are written, so that a crash leaves the coarse parts showing, not half of each.
    world.refined = {part: record for part, record in world.refined.items() if part not in refined}
    world.save()
    for part, (sheets, clouds) in refined.items():
        _own_folder(world, f"{REFINED}/{part}")
        names = store_part(world, f"{REFINED}/{part}", sheets, clouds, listed_objects(world, part))
        hashes = {name: file_hash(world.file(REFINED, part, name)) for name in names}
        write_json(world.file(REFINED, part, _HASHES), hashes)
        world.refined[part] = Refined(hashes[POINTS], step_key(key), sources)
    world.save()


def refined_twins(world: World) -> list[str]:
    """The parts that have a folder under `refined/`, listed in the manifest or not."""
    top = _own_folder(world, REFINED)
    return [path.relative_to(top).as_posix() for path in top.glob("*/[0-9][0-9][0-9]")]


def remove_twins(world: World, parts: Iterable[str]) -> None:
    """Files of the user's own stay."""
    for part in parts:
        _own_folder(world, f"{REFINED}/{part}")
        world.refined.pop(part, None)
        for name in (_HASHES, POINTS, *sheet_files(world, f"{REFINED}/{part}")):
            world.file(REFINED, part, name).unlink(missing_ok=True)
    remove_empty_folders(world.file(REFINED))


def discard_refinement(world: World) -> None:
    world.refined, world.use_refined = {}, True
    world.save()
    remove_twins(world, refined_twins(world))
