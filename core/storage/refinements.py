"""The refined layer: a twin of each part's points and sheets under `refined/`. The parts stay as they are."""

import json
import shutil
from collections.abc import Sequence

from ..types import PointCloud, Sheet
from .atomic import write_json
from .ply import write_points
from .sheets import write_sheets
from .steps import file_hash
from .world import POINTS, REFINED, Refined, World

_HASHES = "files.json"


def holds_refinement(world: World, parts: Sequence[str], key: str) -> bool:
    """Whether these parts are stored for these inputs, with every file whole."""
    try:
        return all(
            world.refined[part].key == key
            and all(
                file_hash(world.file(REFINED, part, name)) == digest
                for name, digest in json.loads(world.file(REFINED, part, _HASHES).read_bytes()).items()
            )
            for part in parts
        )
    except (AttributeError, FileNotFoundError, KeyError, ValueError):
        return False


def store_refinement(
    world: World, refined: dict[str, tuple[list[Sheet], PointCloud]], key: str, sources: dict[str, str]
) -> None:
    # Unlisted while they are written, so that a crash leaves the coarse parts showing, not half of each.
    world.refined = {part: record for part, record in world.refined.items() if part not in refined}
    world.save()
    for part, (sheets, points) in refined.items():
        write_points(world.file(REFINED, part, POINTS), points)
        names = [POINTS, *write_sheets(world, f"{REFINED}/{part}", sheets)]
        hashes = {name: file_hash(world.file(REFINED, part, name)) for name in names}
        write_json(world.file(REFINED, part, _HASHES), hashes)
        world.refined[part] = Refined(hashes[POINTS], key, sources)
    world.save()


def discard_refinement(world: World) -> None:
    world.refined, world.use_refined = {}, True
    world.save()
    if world.file(REFINED).is_dir():
        shutil.rmtree(world.file(REFINED))
