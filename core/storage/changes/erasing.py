"""Delete all that a world has made from a picture: of a stop that has left, or one that showed people."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...errors import UserError
from ..atomic import remove, remove_empty_folders
from ..folders import drop_finished, source_digests
from ..identities import file_digest, ids_of
from ..parts import clear, stored_parts, users_files
from ..pictures.distances import DISTANCES
from ..pictures.ledger import PAINTED_OUT, Ledger
from ..refinements import refined_twins, remove_twins
from ..steps import CHOICES, CLUTTER, EDITABLE, Part, files_in, put_aside
from ..world import HISTORY, LAST_FINISHED, REFINED, SOURCES, World, is_join
from .repainted import erase_paintings, erase_repainted
from .withholding import name_other_files, withhold, withhold_shelves


def _beside_copy(name: str) -> bool:
    return Path(name).name in (DISTANCES, PAINTED_OUT, *CLUTTER)


def _remove_twins(world: World, parts: list[str]) -> None:
    remove_twins(world, parts)
    for part in parts:
        for name in files_in(world.file(REFINED, part)):
            put_aside(world, f"{REFINED}/{part}/{name}", "the refinement that it lay in is deleted")
    remove_empty_folders(world.file(REFINED))
    world.save()


def _twins_showing(world: World, ids: set[int], parts: Iterable[str]) -> list[str]:
    """A twin that is not listed may show anything."""
    return [part for part in parts if part not in world.refined or ids & ids_of(*world.refined[part].sources)]


def erase_pictures(world: World, ids: set[int], parts: Iterable[Part]) -> None:
    """Erase those of one stop or join, given the ids of its stops. Editable files that are in use stay."""
    drop_finished(world)
    _remove_twins(world, _twins_showing(world, ids, refined_twins(world)))
    erase_repainted(world)
    erase_paintings(world, ids.issubset)
    Part(world, ".").clear()
    for part in parts:
        if ids <= ids_of(part.owner) and part.file(".").is_dir():
            clear(part)
            part.save()
            for name in users_files(part):
                if name not in EDITABLE:
                    withhold(world, f"{part.name}/{name}")
    for kept in list(world.file(HISTORY).glob("*/*")):
        if ids <= ids_of(kept.parent.name) and kept.name != CHOICES[0]:
            remove(kept)
    withhold_shelves(world, world.remembered_ids, ids)


def withhold_beside_copy(world: World, name: str) -> None:
    """Withhold the user's other files in the folder of a photograph's copy."""
    folder, copies = Path(name).parent.as_posix(), {stop.file for stop in world.remembered_stops}
    for other in files_in(world.file(folder)):
        if f"{folder}/{other}" not in copies and not _beside_copy(other):
            withhold(world, f"{folder}/{other}")


def _remove_source(world: World, ledger: Ledger, digest: str) -> None:
    folder = f"{SOURCES}/{digest}"
    for name in (f"{folder}/{name}" for name in files_in(world.file(folder))):
        if not _beside_copy(name) and ledger.is_users(name):
            put_aside(world, name, "its photograph has left the world")
    ledger.forget(folder)
    remove(world.file(folder))


def _erase_skies(world: World) -> None:
    """In an unfinished world, any sky or join may still hold the sky of a stop that has left."""
    Part(world, ".").clear()
    for part in (Part(world, name) for name in stored_parts(world.folder)):
        if is_join(part.name):
            clear(part)
            part.save()
        part.drop("backdrop")
        part.drop("radiance")
    world.parts = {name: revision for name, revision in world.parts.items() if not is_join(name)}


def sweep(world: World) -> None:
    """Remove every picture of a stop that has left for good, but for the user's own edits."""
    if world.complete:
        drop_finished(world)
    elif world.file(LAST_FINISHED).exists():
        return  # Its stops are not gone yet.
    after = replace(world, past=world.past.seen_through(world.spec.stops))
    gone = source_digests(world.folder) - set(map(file_digest, after.remembered_stops))
    known = after.remembered_ids
    if gone and not world.complete:
        _erase_skies(world)
        erase_repainted(world)
    erase_paintings(world, lambda ids: not ids <= known)
    for kept in list(world.file(HISTORY).glob("*-*")):
        # A photograph's sky and colours reach joins that are not beside it.
        if not ids_of(kept.name) <= known or (gone and kept.name.startswith("join")):
            remove(kept)
    left = {stop for record in world.refined.values() for stop in ids_of(*record.sources)} - known
    if gone or (left and world.complete):
        lapsed = sorted(set(refined_twins(world)) - _current_twins(world))
        _remove_twins(world, _twins_showing(world, left, lapsed))
    ledger = Ledger(world)
    for digest in gone:  # Last, because it is what tells a later run that this one was stopped.
        _remove_source(world, ledger, digest)


def _current_twins(world: World) -> set[str]:
    """Return those whose sources are all finished, and as they were."""
    owners = world.owners()
    finished = {owners[part] for part in world.finished_parts()}
    return {part for part in world.refined_parts() if finished.issuperset(world.refined[part].sources)}


def forget(world: World) -> None:
    """Keep every change for good, and leave nothing in the folder that shows a stop which has left."""
    if world.past.unfinished:
        raise UserError("A change to this world is unfinished.", "Resume it or take it back first.")
    world.past = world.past.shortened(world.spec.stops, 0)
    world.save()
    if world.past.former:
        drop_finished(world)  # It has their photographs, even if it no longer had those stops.
    sweep(world)
    if world.past.former:
        withhold_shelves(world, world.stop_ids)
        name_other_files(world)
