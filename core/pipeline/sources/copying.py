"""Copy the photographs that a request gives into its world."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from ...errors import UserError
from ...inputs.copying import copy_panorama
from ...spec import Stop
from ...storage.atomic import remove_empty_folders
from ...storage.identities import file_digest
from ...storage.images import decodes
from ...storage.pictures.copies import write_bare_copy
from ...storage.pictures.distances import keep_distances
from ...storage.pictures.ledger import Ledger
from ...storage.steps import files_in, shelve
from ...storage.world import EDITS, SOURCES, World
from ...types import Array
from ..job import Job
from .naming import FILES_AT_ONCE, path_of
from .people import note_searched, paint_people_out

NAMED: Final = 3  # Photographs that are named as levelled. Every frame of a video may be.
Originals = Mapping[str, Path]  # The files that were given just now, by the names of their copies.


def originals_of(given: Sequence[Stop], world: World) -> Originals:
    pairs = ((copy.file, stop.file) for stop, copy in zip(given, world.spec.stops, strict=True))
    paths = {copy: path_of(name, world.folder) for copy, name in pairs if copy and name}
    return {copy: path for copy, path in paths.items() if path.resolve() != world.file(copy).resolve()}


def wanted_back(world: World, stored: World | None, originals: Originals) -> set[str]:
    """Name the copies that are to show again what was painted out of them. That takes their originals."""
    ledger, spec = Ledger(world), world.spec
    before = {stop.id: stop for stop in stored.spec.stops} if stored and stored.spec.remove_people else {}
    wanted = set()
    for stop in spec.stops:
        if (name := stop.file) and ledger.is_cleaned(name):
            was = before.get(stop.id, stop)
            asks_more = stop.keep_rig > was.keep_rig or stop.nadir_patch < was.nadir_patch
            if asks_more or (not spec.remove_people and (stop.id in before or name in originals)):
                wanted.add(name)
    if missing := sorted(Path(name).name for name in wanted - originals.keys()):
        raise UserError(
            f"The world keeps {', '.join(missing)} only with people and the rig painted out.",
            "To have them back, give the original photographs again, with this option.",
        )
    return wanted


def _copy(job: Job, ledger: Ledger, writing: threading.Lock, stop: Stop, original: Path) -> list[str]:
    """Make the copy elsewhere, so that its people are never in the world's folder. Return notes on it."""
    name, notes = str(stop.file), []

    def sky(colour: Array) -> Array:
        return job.network(lambda: job.models.sky.likelihood(colour))

    def uprightness(colour: Array) -> float:
        return job.network(lambda: job.models.sky.uprightness(colour))

    with TemporaryDirectory() as scratch:
        draft = Path(scratch, Path(name).name)
        if stop.panorama:
            notes = copy_panorama(original, draft, stop.projection, stop.horizon, sky, uprightness)
        else:
            write_bare_copy(original, draft)
        painted_out = paint_people_out(job, stop, draft, draft) if job.spec.remove_people else None
        with writing:
            ledger.store(name, draft, painted_out)
            if job.spec.remove_people:
                note_searched(job.world, ledger, stop)
    return notes


def _take_back(world: World, digest: str) -> None:
    """What the user had in a photograph's folder returns with it."""
    for name in files_in(shelf := world.file(EDITS, SOURCES, digest)):
        shelve(shelf / name, world.file(SOURCES, digest, name))
        world.announce(f"Your {SOURCES}/{digest}/{name} is back in its place.")
    remove_empty_folders(world.file(EDITS))


def copy_sources(job: Job, originals: Originals, anew: set[str]) -> None:
    """A photograph that is given again mends a damaged copy, and replaces those that are wanted `anew`."""
    world, ledger, writing, due = job.world, Ledger(job.world), threading.Lock(), []
    stops = {stop.file: stop for stop in world.spec.stops if stop.file}
    for name, stop in stops.items():
        if not (path := world.file(name)).parent.exists():
            _take_back(world, file_digest(stop))
        if name in originals and (name in anew or not (path.is_file() and decodes(path))):
            due.append(name)
    notes: dict[str, list[str]] = {}

    def copy(index: int) -> None:
        name = due[index]
        notes[name] = _copy(job, ledger, writing, stops[name], originals[name])

    job.each(copy, range(len(due)), FILES_AT_ONCE)
    for name in stops:
        ledger.entry(name)
    ledger.save()
    levelled = [note for name in due for note in notes[name]]
    for note in levelled[:NAMED]:
        world.announce(note)
    if levelled[NAMED:]:
        world.announce(f"{len(levelled) - NAMED} more of the photographs were levelled too.")
    panoramas = {file_digest(stop): stop.panorama for stop in world.spec.stops if stop.panorama}
    given = {digest: originals[name] for digest, name in panoramas.items() if name in originals}
    keep_distances(world, list(panoramas), given)
