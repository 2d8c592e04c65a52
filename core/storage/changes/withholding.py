"""A world is sent on whole. So a file of the user's that shows what was removed leaves it, undeleted."""

import shutil
from collections.abc import Collection
from pathlib import Path

from ...errors import first_few
from ..atomic import remove_empty_folders
from ..identities import ids_of
from ..steps import CLUTTER, free_name
from ..world import EDITS, EVALUATION, OWN_NAMES, PREVIEW, PREVIEW_PAGE, World


def private_place(world: World, name: str) -> Path:
    """Return a free name for a file of the world, in the folder beside it."""
    folder = world.folder.resolve()
    path = free_name(folder.parent / f"{folder.name}-private" / name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def withhold(world: World, name: str) -> None:
    shutil.move(world.folder / name, kept := private_place(world, name))
    world.announce(f"{name} may show what was removed, so it has left the world's folder. It is now {kept}.")


def withhold_shelves(world: World, trusted: Collection[int], shown: Collection[int] = ()) -> None:
    """Withhold all that lies outside the parts, but for the edits of `trusted` stops and of their joins.

    The edits of a stop or join that has all of the stops `shown` are withheld in any case.
    """
    for shelf in sorted(world.file(EDITS).glob("*")):
        ids = ids_of(shelf.name)
        is_safe = ids and ids.issubset(trusted) and not (shown and ids.issuperset(shown))
        if not is_safe and shelf.name not in CLUTTER:
            withhold(world, f"{EDITS}/{shelf.name}")
    remove_empty_folders(world.file(EDITS))
    for pattern in (EVALUATION, PREVIEW, PREVIEW_PAGE, "method-[0-9]"):
        for path in list(world.folder.glob(pattern)):
            withhold(world, path.name)


def name_other_files(world: World) -> None:
    """An export or a `.blend` of the user's in the folder may show anything, and is not ours to move."""
    names = sorted(path.name for path in world.folder.glob("[!.]*"))
    if others := [name for name in names if not OWN_NAMES.fullmatch(name) and name not in CLUTTER]:
        world.announce(f"These files of yours stay in the folder as they are: {first_few(others)}.")
