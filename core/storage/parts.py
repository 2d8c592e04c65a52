"""Give each stop and link its folder. Folders are named by place, so they move when their stops do."""

from collections import Counter, defaultdict
from pathlib import Path

from ..errors import UserError
from .atomic import move, remove
from .identities import origin_of, subject_of
from .images import read_pixels
from .pictures.edits import require_land_below, require_paint, require_panorama_shape
from .pictures.options import OPTIONS as PICTURE_OPTIONS
from .sheets import geometry_files
from .steps import CLUTTER, COLOURED, EDITABLE, RECORD, Part, files_in
from .world import PLACE, SKY_MASK, World, is_join, sphere_name

_MOVING = "moving-"  # Starts the name of a folder that is on its way to another place.


def stored_parts(folder: Path) -> list[str]:
    return sorted(
        path.relative_to(folder).as_posix()
        for kind in ("spheres", "joins")
        for pattern in ("[0-9][0-9][0-9]", f"{_MOVING}*")
        for path in folder.glob(f"{kind}/{pattern}")
        if path.is_dir()
    )


def require_usable_edits(world: World) -> None:
    """An edit that is still being saved must be neither read nor moved, and a bad one must not stop a run."""
    for part in (Part(world, name) for name in (".", *stored_parts(world.folder))):
        for name in filter(part.edited, EDITABLE):
            path = part.file(name)
            try:
                pixels = read_pixels(path)
            except UserError as error:
                raise UserError(
                    f"{path} has been changed and cannot be read.",
                    "If it is still being saved, wait. If it is damaged, delete it to have it remade.",
                ) from error
            require_panorama_shape(path, pixels)
            if name in COLOURED and pixels.shape[2] in (2, 4):
                require_paint(path, pixels[..., -1] >= PICTURE_OPTIONS.opaque * 255)
            if name == SKY_MASK and part.name != ".":
                require_land_below(path, pixels[..., 0] > 127)


def own_strays(world: World) -> None:
    """A folder whose record is lost, or copied from another folder, is of the stop that it stands for."""
    parts, places = [Part(world, name) for name in stored_parts(world.folder)], world.owners()
    subjects = {sphere_name(index): subject_of(world.spec, index) for index in range(len(world.spec.stops))}
    claims = Counter(part.owner for part in parts)
    for part in parts:
        owner = places.get(part.name, "")
        if part.owner != owner and (not part.owner or claims[part.owner] > 1):
            part.owner, part.subject = owner, subjects.get(part.name, "")
            part.save()


def clear(part: Part) -> None:
    """As `Part.clear`, with what a step that was stopped has written."""
    part.clear([PLACE, *geometry_files(part.world, part.name)])


def users_files(part: Part) -> list[str]:
    """In a part that has been cleared."""
    return [name for name in files_in(part.file(".")) if Path(name).name not in (RECORD, *CLUTTER)]


def _retire(part: Part) -> None:
    clear(part)
    part.keep_choices()
    part.put_aside(users_files(part), f"its {'join' if is_join(part.name) else 'stop'} has left the world")
    remove(part.file("."))


def arrange(world: World) -> dict[str, Part]:
    """Open the parts of a world whose stops and links may have changed."""
    places = {owner: name for name, owner in world.owners().items()}
    # All make way before any arrives, so that two stops can change places.
    moving = {}
    for part in [Part(world, name) for name in stored_parts(world.folder)]:
        if part.owner not in places:
            _retire(part)
        elif places[part.owner] != part.name:
            moving[part.owner] = part.file(".").with_name(_MOVING + part.owner)
            move(part.file("."), moving[part.owner])
    for owner, folder in moving.items():
        move(folder, world.file(places[owner]))
    parts = {name: Part(world, name) for name in places.values()}
    for owner, name in places.items():
        parts[name].owner = owner
    twins = defaultdict(list)
    for index in range(len(world.spec.stops)):
        part, origin = parts[sphere_name(index)], origin_of(world.spec, index)
        part.take_origin(origin, subject_of(world.spec, index))
        part.twins = twins[origin]
        twins[origin].append(part)
    return parts
