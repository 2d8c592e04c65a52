"""Paint people out of all that the user has given a world: its copies of the photographs, and their edits."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ...geometry import wrapped
from ...inputs.retouching import panorama_canvas, photograph_canvas
from ...panorama.cleaning.people import find_people
from ...panorama.cleaning.repainting import paint_out
from ...spec import FINEST_GEOMETRY, Stop
from ...storage.atomic import copy_file
from ...storage.changes.erasing import erase_pictures, withhold_beside_copy
from ...storage.changes.withholding import name_other_files, private_place
from ...storage.folders import drop_finished
from ...storage.identities import file_digest, ids_of
from ...storage.images import write_image
from ...storage.pictures.copies import write_picture
from ...storage.pictures.edits import read_edit
from ...storage.pictures.ledger import Ledger
from ...storage.steps import COLOURED, Part, file_hash, key_of
from ...storage.world import SKY, World, is_join
from ...types import Array
from ..job import Job
from ..panoramas import without_rig

STAGE = "removing people"


def _people_in(job: Job, colour: Array) -> Array:
    return find_people(colour, lambda view: job.network(lambda: job.models.people.boxes(view)), job.segment)


def paint_people_out(job: Job, stop: Stop, source: Path, target: Path) -> Array | None:
    """Write a photograph without them, and return where they were in its panorama. None if there were none.

    Whoever holds the camera is found as its rig, which therefore goes too.
    """
    with job.stage(STAGE):
        if stop.panorama:
            canvas = panorama_canvas(source, stop.projection, stop.horizon)
            colour, gone = without_rig(job, stop, source, canvas.width)
        else:
            canvas, colour = photograph_canvas(source)
            gone = np.zeros(colour.shape[:2], bool)
        people = _people_in(job, colour)
        gone = (gone | people) & canvas.shown
        if not gone.any():
            return None
        write_picture(canvas.retouched(paint_out(colour, people), gone), target)
        return wrapped.resize(gone, min(canvas.width, FINEST_GEOMETRY))


def _search_key(world: World, stop: Stop) -> str:
    reading = stop.projection, stop.horizon, stop.keep_rig, stop.nadir_patch
    return key_of(file_hash(world.file(str(stop.file))), reading)


def note_searched(world: World, ledger: Ledger, stop: Stop) -> None:
    ledger.entry(str(stop.file)).searched.append(_search_key(world, stop))
    ledger.save()


def _keep_users_version(world: World, name: str) -> None:
    copy_file(world.file(name), kept := private_place(world, name))
    world.announce(f"People are painted out of your {name}. The one with them is now {kept}.")


def _clean_copy(job: Job, ledger: Ledger, stop: Stop) -> bool:
    world, name = job.world, str(stop.file)
    with TemporaryDirectory() as scratch:
        gone = paint_people_out(job, stop, world.file(name), draft := Path(scratch, Path(name).name))
        if gone is not None:
            # First, or a run that is stopped here would not know of these pictures when it is resumed.
            uses = {use.id for use in world.remembered_stops if file_digest(use) == file_digest(stop)}
            for stop_id in world.remembered_ids & uses:
                erase_pictures(world, {stop_id}, job.parts.values())
            withhold_beside_copy(world, name)
            if ledger.is_users(name):
                _keep_users_version(world, name)
            ledger.store(name, draft, gone | ledger.painted_out(name, gone.shape[1]))
            world.announce(
                f"The world's copy of {Path(name).name} is cleaned for good, so keep its original."
            )
    note_searched(world, ledger, stop)
    return gone is not None


def _clean_edit(job: Job, ledger: Ledger, part: Part, name: str) -> bool:
    with job.stage(STAGE, part.name):
        people = _people_in(job, colour := read_edit(part.file(name)))
        if people.any():
            drop_finished(job.world)
            # The world's own sky shows in every join.
            joins = [owner for name, owner in job.world.owners().items() if is_join(name)]
            for owner in [part.owner] if part.name in job.parts else joins:
                erase_pictures(job.world, ids_of(owner), job.parts.values())
            _keep_users_version(job.world, Path(part.name, name).as_posix())
            write_image(part.file(name), paint_out(colour, people))
    ledger.searched_edits.update(part.hash(name))
    ledger.save()
    return bool(people.any())


def remove_people(job: Job) -> None:
    """Each picture is searched once. So are the photographs that only `undo` would bring back."""
    world, ledger, found = job.world, Ledger(job.world), False
    # A stop is read as it was last set.
    for stop in {stop.id: stop for stop in reversed(world.remembered_stops) if stop.file}.values():
        name = str(stop.file)
        if world.file(name).is_file() and _search_key(world, stop) not in ledger.entry(name).searched:
            found |= _clean_copy(job, ledger, stop)
    pictures = [(part, name) for part in job.parts.values() for name in COLOURED] + [(Part(world, "."), SKY)]
    for part, name in pictures:
        if part.edited(name) and part.hash(name)[0] not in ledger.searched_edits:
            found |= _clean_edit(job, ledger, part, name)
    if found:
        name_other_files(world)
