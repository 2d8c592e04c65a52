"""Ready an older world for its first change. Its edits, paintings and networks' results are kept.

Every step can be stopped and run again.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from ...spec import Stop, WorldSpec
from ..atomic import move, remove, remove_empty_folders
from ..changes.versions import previous_versions
from ..folders import DIGEST, keep_finished, keep_version, source_digests
from ..identities import file_digest, origin_of, painting_key, subject_of
from ..parts import clear, own_strays, stored_parts
from ..pictures.copies import bare_name, write_bare_copy
from ..refinements import refined_twins, remove_twins
from ..sky_plan import SKY_RECORD, note_shared_sky
from ..steps import FORMAT_2_VERSION, PAINTED, Part, files_in, inherited, key_of, shelve
from ..world import EDITS, HISTORY, PANORAMA, SKY, SOURCES, World, join_name, sphere_name
from .reading import OlderWorld

# Made anew they would differ a little, and so would the fills and the refinement that rest on them.
_INHERITED_STEPS = ("depth", "foreground")
_PAINTING_STEPS = {PAINTED: "painting", PANORAMA: "fill", "background.png": "background"}  # By their files.


def without_manifest(folder: Path, spec: WorldSpec) -> World:
    """Take a folder's parts for those of this request, of the oldest format that they could have."""
    world = OlderWorld(folder, spec)
    world.parts_format = 2 if any(Part(world, name).owner for name in stored_parts(folder)) else 1
    return world


def upgrade(old: World, new: World) -> None:
    """Do nothing for a world of today's format. `new` is the one that the job goes on to build."""
    if not isinstance(old, OlderWorld):
        return
    old.method_of = new.method_of
    if old.is_outdated:
        _keep_format_1(old, new.spec)
    if old.complete:
        keep_finished(old)
    old.complete, old.parts, old.refined = False, {}, {}
    old.save()
    remove_twins(old, refined_twins(old))
    (_from_format_1 if old.is_outdated else _from_format_2)(old, new)


def _from_format_2(old: World, new: World) -> None:
    """Its keys lack the settings, so a network's result is taken to have been made with today's."""

    def completed(step: str, key: str) -> str:
        version, settings = new.method_of(step)
        if not DIGEST.fullmatch(key):
            return key
        if step in _INHERITED_STEPS:
            return inherited(key)
        return f"{key}-{settings}" if version == FORMAT_2_VERSION else key

    own_strays(old)
    for part in (Part(old, name) for name in stored_parts(old.folder)):
        part.rename_costly_keys(completed)
        part.drop("lift")
        part.drop("blend")
        for name in old.obsolete_files():  # Also where the record of the steps is lost.
            part.file(name).unlink(missing_ok=True)
    for index in range(len(old.spec.stops)):
        part = Part(old, sphere_name(index))
        # There wait the paintings that format 2 took over from format 1.
        for version in (old.spec, *_earlier_versions(old, index)):
            painting = old.file(HISTORY, part.owner, subject_of(version, index), PAINTED)
            _keep_painting(part, painting, origin_of(version, index), new)
    for name, step in _PAINTING_STEPS.items():
        for folder in [path.parent for path in old.file(HISTORY).glob(f"*/*/{name}")]:
            if not (renamed := folder.with_name(completed(step, folder.name))).exists():
                move(folder, renamed)


def _keep_painting(part: Part, painting: Path, origin: str, new: World) -> None:
    if painting.is_file() and part.world.spec.models == new.spec.models and "panorama" in new.models:
        part.remember("painting", painting_key(origin, new.models["panorama"]), PAINTED, painting)


def _keep_format_1(old: World, spec: WorldSpec) -> None:
    """Today's method gives it another look, so it stays as a world of its own."""
    if old.headings and old.file(SKY).is_file() and not old.file(SKY_RECORD).is_file():
        note_shared_sky(old, is_own_copy=False)
    _strip_sources(old, spec)
    kept = old.file("method-1")
    if old.parts and not kept.exists():
        keep_version(old, kept.name)
    old.announce(
        "This world was made by an earlier method, and is now rebuilt by the new one, with your edits."
        + f" The old version is a world of its own in {kept}." * kept.exists()
        + " It holds the refinement; refine the new one again." * bool(old.refined)
    )


def _from_format_1(old: World, new: World) -> None:
    for index in range(len(old.spec.stops)):
        _hand_over_sphere(old, index, new)
    for index in range(len(old.graph.links)):
        _hand_over_join(old, index, new.spec)
    for part in (Part(old, name) for name in (".", *stored_parts(old.folder))):
        clear(part)
        part.save()
    _empty_history(old)


def _strip_sources(old: World, spec: WorldSpec) -> None:
    """Format 1 kept whole copies of the photographs, also of those that it no longer used."""
    used = set(map(file_digest, (*old.spec.stops, *spec.stops)))
    for digest in source_digests(old.folder) - used:
        remove(old.file(SOURCES, digest))
    renamed = {}
    for name in {stop.file for stop in (*old.spec.stops, *spec.stops)} - {None}:
        if (path := old.file(str(name))).is_file():
            write_bare_copy(path, bare := path.with_name(bare_name(path)))
            renamed[name] = bare.relative_to(old.folder).as_posix()
    stops = tuple(stop.with_file(renamed.get(stop.file, stop.file)) for stop in old.spec.stops)
    old.spec = replace(old.spec, stops=stops)
    old.save()
    for digest in source_digests(old.folder):
        copies = [old.file(name) for name in renamed.values() if name.split("/")[1] == digest]
        for path in old.file(SOURCES, digest).iterdir():
            if any(path.stem == copy.stem for copy in copies) and not any(map(path.samefile, copies)):
                remove(path)


def _format_1_origins(spec: WorldSpec, index: int) -> set[str]:
    """Name a sphere's picture as format 1 did. It told 20 from 20.0, and a request could have either."""
    stop = spec.stops[index]
    number = stop.nadir_patch if stop.panorama else stop.image_fov
    file = (stop.file or "").split("/")[:2]
    return {
        key_of(file, stop.projection, spelled)
        if stop.panorama
        else key_of(file, spelled, stop.prompt, spec.sphere_seed(index))
        for spelled in ([None] if number is None else [float(number), *[int(number)] * (number % 1 == 0)])
    }


def _earlier_versions(old: World, index: int) -> Iterator[WorldSpec]:
    for version in previous_versions(old, sphere_name(index)):
        yield old.spec.with_stop(index, replace(old.spec.stops[index], **version))


def _hand_over_sphere(old: World, index: int, new: World) -> None:
    part = Part(old, sphere_name(index))
    if not part.owner:
        is_its_own = part.origin in ("", *_format_1_origins(old.spec, index))
        part.owner = old.owners()[part.name]
        part.subject = subject_of(old.spec, index) if is_its_own else part.origin
    if part.as_made(PAINTED) and part.subject == subject_of(old.spec, index):
        _keep_painting(part, part.file(PAINTED), origin_of(old.spec, index), new)
    for version in _earlier_versions(old, index):
        subject = subject_of(version, index)
        for origin in _format_1_origins(version, index) if subject != part.subject else ():
            painting = old.file(HISTORY, key_of("painting", origin, old.models.get("panorama")), PAINTED)
            _keep_painting(part, painting, origin_of(version, index), new)
            for name in files_in(shelf := old.file(HISTORY, f"edits-{origin}", "spheres")):
                shelve(shelf / name, old.file(EDITS, part.owner, subject, name))
    part.save()


def _hand_over_join(old: World, index: int, spec: WorldSpec) -> None:
    """Its edits stay, unless this very request changes what they were made for."""

    def joined(spec: WorldSpec) -> list[tuple[object, ...]]:
        def placed(index: int, stop: Stop) -> tuple[object, ...]:
            return stop.id, subject_of(spec, index), stop.heading, stop.seed, spec.path, spec.layout

        pairs = pairwise(enumerate(spec.stops))
        return [(placed(*first), placed(*second), second[1].join_seed) for first, second in pairs]

    part = Part(old, join_name(index))
    if not part.owner:
        part.owner = old.owners()[part.name]
        part.subject = "" if joined(old.spec)[index] in joined(spec) else part.origin
        part.save()


def _empty_history(old: World) -> None:
    """Format 1 kept edits there. The rest is of the old method, and may show stops that are gone."""
    for kept in list(old.file(HISTORY).glob("*")):
        if kept.name.startswith("edits-"):
            for name in files_in(kept):
                shelve(
                    kept / name, target := old.file(EDITS, "format-1", kept.name.removeprefix("edits-"), name)
                )
                old.announce(f"An edit for a picture that the world no longer has is now {target}.")
        elif DIGEST.fullmatch(kept.name) or kept.name in ("none", "versions.json"):
            remove(kept)
    remove_empty_folders(old.file(HISTORY))
