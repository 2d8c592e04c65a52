"""`repainted/`: parts as strokes have left them, which can always be made again, and what models painted."""

from collections.abc import Callable, Collection
from pathlib import Path

from ..atomic import remove, remove_empty_folders
from ..identities import ids_of
from ..refinements import own_folder
from ..steps import key_of
from ..world import REPAINTED, World
from .strokes import Stroke

_PAINTINGS = "paintings"


def painting_file(world: World, stroke: Stroke) -> Path:
    key = key_of(stroke.eye, stroke.outline, stroke.picture, stroke.prompt, stroke.seed)
    return world.file(REPAINTED, _PAINTINGS, stroke.owner, f"{key}.png")


def keep_only(world: World, keys: Collection[str], twins: Collection[tuple[str, str]]) -> None:
    """Keep the folders of some keys, in those the `twins` by owner and key, and the paintings in use."""
    top, changes = own_folder(world, REPAINTED), (change.stroke for change in world.past.changes)
    strokes = [*world.past.strokes, *(change.was for change in changes if change and change.was)]
    paintings = {painting_file(world, stroke) for stroke in strokes}
    for folder in list(top.glob("*")):
        if folder.name not in (*keys, _PAINTINGS) or folder.is_symlink():
            remove(folder)
    for folder in [path for key in keys for path in top.glob(f"{key}/*") if path.is_dir()]:
        if (folder.name, folder.parent.name) not in twins:
            remove(folder)
    for folder in [path for path in top.glob(f"{_PAINTINGS}/*") if not path.is_symlink()]:
        for path in set(folder.glob("*.png")) - paintings:
            remove(path)
    remove_empty_folders(top)


def erase_paintings(world: World, goes: Callable[[set[int]], bool]) -> None:
    """Delete those of some stops and links, by the ids of their stops."""
    for folder in list(own_folder(world, f"{REPAINTED}/{_PAINTINGS}").glob("*")):
        if goes(ids_of(folder.name)):
            remove(folder)


def erase_repainted(world: World) -> None:
    """Any of these parts may hold pieces of any picture. The strokes stay, and are made again."""
    if own_folder(world, REPAINTED).is_dir():
        world.repainted = {}
        world.save()
        keep_only(world, (), ())
