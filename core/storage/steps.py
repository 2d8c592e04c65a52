"""Results keyed by their inputs. Resume, redo, reorder and extend are all: run what is missing.

A part's `steps.json` names the stop or link that owns it, and holds the key and files of each step and the
hashes of the files as they were made. A file with any other hash is the user's, and is never written over:
an editable one is used, and any other is first copied to `edits/`.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ..types import Array
from .atomic import copy_file, move, remove_empty_folders, scratch_beside, write_json
from .images import decodes, write_image
from .sky_plan import BACKDROP
from .world import EDITS, HISTORY, PANORAMA, WATER, World

RECORD = "steps.json"
COLOURED = (PANORAMA, "background.png", BACKDROP)
EDITABLE = (*COLOURED, "depth.exr", "sky.png", "foreground.png", WATER)
PAINTED = "painted.png"  # At the model's own size, so that a draft is promoted without painting again.
CLUTTER = (".DS_Store", "Thumbs.db", "desktop.ini")  # What file managers leave.
UNEDITED = "unedited.png"  # The panorama as it would be now, were the user's not in its place.
CHOICES = ("choices", RECORD)  # In the history of a stop that has left.
FORMAT_2_VERSION = 2  # That format gave it to every step.
_REPLACED = "replaced"  # The shelf from which nothing returns.
_WORD = re.compile(r"[0-9a-z-]*")  # Owners and keys become the names of folders.


def key_of(*inputs: Any) -> str:
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:24]


def inherited(key: str) -> str:
    """Mark a key of format 2 whose result stands, whatever today's method would make of the same inputs."""
    return f"{key}-inherited"


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def file_stamp(path: Path) -> tuple[int, ...]:
    """Changes when the file does."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _word(text: str) -> str:
    if not _WORD.fullmatch(text):
        raise ValueError(text)
    return text


def free_name(path: Path) -> Path:
    """This name, or the first numbered one that is not taken."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(other for other in numbered if not other.exists()) if path.exists() else path


def files_in(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def shelve(source: Path, target: Path) -> None:
    """Move a file of the user's. One that has its name already takes a number."""
    if target.exists():
        move(target, free_name(target))
    move(source, target)


class _Step(NamedTuple):
    key: str
    files: list[str]
    costly: bool = False


class Part:
    """The folder of one sphere or join, or with the name "." the world's own files."""

    def __init__(self, world: World, name: str) -> None:
        self.world, self.name = world, name
        self.twins: Sequence[Part] = ()  # Made from the same picture, so they share networks' results.
        self._hashes: dict[str, tuple[tuple[int, ...], str]] = {}
        self._costly: set[str] = set()
        try:
            record = json.loads(self.file(RECORD).read_bytes())
            self.owner = _word(record.get("owner", ""))  # The stop or link whose folder this is.
            self.origin = _word(record["origin"])  # What it is made from.
            self.subject = _word(record.get("subject", ""))  # The picture that edits here are made for.
            self._levelled = bool(record.get("levelled"))  # Whether a pose has tilted that picture.
            self._steps = {
                step: _Step(_word(key), list(map(str, files)), any(costly))
                for step, (key, files, *costly) in record["steps"].items()
            }
            self._made = {file: list(hashes) for file, hashes in record["made"].items()}
            self._choices = {str(key): float(value) for key, value in record.get("choices", {}).items()}
        except (FileNotFoundError, AttributeError, KeyError, TypeError, ValueError):
            # With no record, the pictures that are there count as the user's, and the rest is remade.
            self.owner = self.origin = self.subject = ""
            self._steps, self._made, self._choices, self._levelled = {}, {}, {}, False

    def file(self, name: str) -> Path:
        return self.world.file(self.name, name)

    def save(self) -> None:
        names = {"owner": self.owner, "origin": self.origin, "subject": self.subject}
        results = {"steps": self._steps, "made": self._made, "choices": self._choices}
        write_json(self.file(RECORD), names | results | {"levelled": self._levelled})

    def _hash(self, name: str) -> str:
        path = self.file(name)
        if (stamp := file_stamp(path)) != self._hashes.get(name, (None,))[0]:
            self._hashes[name] = stamp, file_hash(path)
        return self._hashes[name][1]

    def hash(self, *names: str) -> list[str]:
        return [self._hash(name) for name in names]

    def as_made(self, name: str) -> bool:
        return self.file(name).is_file() and self._hash(name) in self._made.get(name, ())

    def _changed(self, name: str) -> bool:
        return self.file(name).is_file() and not self.as_made(name)

    def edited(self, name: str) -> bool:
        """Whether or not it can be read: it may be half saved."""
        return name in EDITABLE and self._changed(name)

    def _shown(self, name: str) -> str:
        return Path(self.name, name).as_posix()

    def _full_key(self, step: str, key: str) -> str:
        """Add a step's version and settings to the key of its inputs."""
        version, settings = self.world.method_of(step)
        return f"{key_of(version, key)}-{settings}"

    def holds(self, step: str, key: str) -> bool:
        stored = self._steps.get(step, _Step("", []))
        return stored.key in (self._full_key(step, key), inherited(key_of(FORMAT_2_VERSION, key))) and all(
            self.as_made(name) or self.edited(name) for name in stored.files
        )

    def needs(self, step: str, key: str) -> bool:
        """Whether a step has to run. If so, its last result no longer counts."""
        if self.holds(step, key):
            return False
        self._forget(step)
        return True

    def needs_costly(self, step: str, key: str, files: Sequence[str]) -> bool:
        """As `needs`, for a network's work, which is kept when replaced and found again wherever it is."""
        self._costly.add(step)
        if not self.needs(step, key):
            return False
        wanted = [name for name in files if not self.edited(name) or self._keeps_unedited(name)]
        found = {name: path for name in wanted if (path := self._stored(step, key, name))}
        if len(found) < len(wanted):
            return True
        self._forget_writers(files)
        for name, path in found.items():
            self._put(name, partial(copy_file, path))
        self._record(step, self._full_key(step, key), list(files))
        return False

    def _history(self, key: str, name: str) -> Path:
        return self.world.file(HISTORY, self.owner or "world", key, name)

    def remember(self, step: str, key: str, name: str, source: Path) -> None:
        """Put a network's result into the history, where the step will find it."""
        copy_file(source, self._history(self._full_key(step, key), name))

    def rename_costly_keys(self, renamed: Callable[[str, str], str]) -> None:
        """Replace each stored key of a network's result by `renamed(step, key)`."""
        for step, result in self._steps.items():
            self._steps[step] = result._replace(key=renamed(step, result.key)) if result.costly else result
        self.save()

    def _stored(self, step: str, key: str, name: str) -> Path | None:
        # Read afresh, since another thread may be at work on a twin.
        for twin in (Part(self.world, twin.name) for twin in self.twins):
            if twin.holds(step, key) and twin.as_made(name):
                return twin.file(name)
        kept = self._history(self._full_key(step, key), name)
        return kept if kept.is_file() and decodes(kept) else None

    def _forget(self, step: str) -> None:
        if not (stored := self._steps.get(step)):
            return
        for name in stored.files:
            if stored.costly and self.as_made(name):
                copy_file(self.file(name), self._history(stored.key, name))
            elif name not in EDITABLE and self._changed(name):
                copy_file(self.file(name), kept := free_name(self._shelf(_REPLACED, name)))
                self.world.announce(
                    f"{self._shown(name)} was changed, but is not one of the files that can be edited. "
                    f"It is made again, and the changed one is kept as {kept}."
                )
        del self._steps[step]
        self.save()

    def _forget_writers(self, files: Iterable[str]) -> None:
        """Two steps that write one file outdate each other."""
        for step in [step for step, stored in self._steps.items() if set(files) & set(stored.files)]:
            self._forget(step)

    def _keeps_unedited(self, name: str) -> bool:
        return name == PANORAMA and self.name.startswith("spheres")

    def _put(self, name: str, write: Callable[[Path], None]) -> None:
        path = self.file(name)
        with scratch_beside(path) as scratch:
            write(scratch)
            digest = file_hash(scratch)
            if not self.edited(name):
                # The hash is recorded before the file appears, so that a crash cannot make it look edited.
                self._made[name] = [*(self.hash(name) if self.as_made(name) else ()), digest]
                self.save()
            # The user may have saved it while it was being made, up to this very moment.
            self._hashes.pop(name, None)
            if not self.edited(name):
                move(scratch, path)
                self._hashes[name] = file_stamp(path), digest
                if self._keeps_unedited(name):
                    self.file(UNEDITED).unlink(missing_ok=True)
                return
            self.world.announce(
                f"{self._shown(name)} is your edit and stays. Delete it to have it made anew."
            )
            if self._keeps_unedited(name):
                self._put(UNEDITED, partial(move, scratch))

    def finish(self, step: str, key: str, pictures: dict[str, Array], written: Sequence[str] = ()) -> None:
        """Store a step's pictures, and note the files that it has `written` itself."""
        files = [*pictures, *written]
        # A neighbour's step may be adding hashes meanwhile, in another thread.
        seen = {name: stamp for name, (stamp, _) in self._hashes.copy().items() if name in EDITABLE}
        overtaken = [name for name in seen if name not in files and seen[name] != file_stamp(self.file(name))]
        self._forget_writers(pictures)
        for name, pixels in pictures.items():
            self._put(name, partial(write_image, pixels=pixels))
        for name in (*overtaken, *written):
            self._hashes.pop(name, None)
        self._made |= {name: self.hash(name) for name in written}
        # If an input was saved during the step, no key says what its result was made from.
        self._record(step, key_of("overtaken") if overtaken else self._full_key(step, key), files)

    def finish_with(self, step: str, key: str, name: str, picture: Array) -> None:
        self.finish(step, key, {name: picture})

    def _record(self, step: str, key: str, files: list[str]) -> None:
        self._steps[step] = _Step(key, files, step in self._costly)
        self._made |= {name: [] if self.edited(name) else self.hash(name) for name in files}
        self.save()

    def adopt(self, other: "Part") -> None:
        """Take the results and choices of the same part in a copy of the world."""
        for step, result in other._steps.items():
            if result != self._steps.get(step) and all(map(other.as_made, result.files)):
                self._forget(step)
                for name in result.files:
                    self._put(name, partial(copy_file, other.file(name)))
                self._record(step, result.key, result.files)
        self._choices = other._choices | self._choices
        self.save()

    def drop(self, step: str) -> None:
        """Forget a step, and delete those of its files that are not the user's."""
        files = self._steps[step].files if step in self._steps else []
        self._forget(step)
        for name in filter(self.as_made, files):
            self.file(name).unlink()

    def chosen(self, name: str, key: str, choose: Callable[[], float]) -> float:
        """Such as a heading. It stands for this picture and `key`, at any quality and by any method."""
        entry = key_of(name, self.subject, key)
        if entry not in self._choices:
            self._choices[entry] = float(choose())
            self.save()
        return self._choices[entry]

    def keep_choices(self) -> None:
        """Before the folder goes: a stop that returns stands as it stood."""
        if self._choices:
            write_json(self._history(*CHOICES), self._choices)

    def _recall_choices(self) -> None:
        with suppress(AttributeError, FileNotFoundError, TypeError, ValueError):
            kept = json.loads(self._history(*CHOICES).read_bytes())
            self._choices = {key: float(value) for key, value in kept.items()} | self._choices

    def _shelf(self, subject: str, name: str = ".") -> Path:
        return self.world.file(EDITS, self.owner or "world", subject or _REPLACED, name)

    @property
    def _picture(self) -> str:
        return self.subject + "-levelled" * self._levelled

    def put_aside(self, names: Iterable[str], reason: str) -> None:
        """The user's files wait in `edits/` until their stop and its picture come back."""
        for name in names:
            shelve(self.world.folder / self.name / name, kept := self._shelf(self._picture, name))
            self.world.announce(f"Your {self._shown(name)} is now {kept}, because {reason}.")

    def _take_back(self) -> None:
        for name in files_in(shelf := self._shelf(self._picture)):
            if self._changed(name):
                shelve(shelf / name, kept := self._shelf(_REPLACED, name))
                self.world.announce(f"Your {self._shown(name)} stays. An older one is kept as {kept}.")
            else:
                move(shelf / name, self.file(name))
                self.world.announce(f"Your {self._shown(name)} is back in its place.")
        if shelf.is_dir():
            self._hashes = {}
            remove_empty_folders(self.world.file(EDITS))

    def clear(self, also: Iterable[str] = ()) -> None:
        """Forget every step, and delete the files that are not the user's."""
        for step in list(self._steps):
            self._forget(step)
        for name in (*self._made, *also):
            if not self.edited(name):
                self.file(name).unlink(missing_ok=True)
        self._made, self._hashes = {}, {}

    def take_origin(self, origin: str, subject: str | None = None) -> None:
        """Name what the part is made from, and the picture that this gives, if other origins give it too.

        Edits belong to the picture that they were made for: they leave when it does, and return with it.
        """
        subject = subject or origin
        if not self.subject:
            self._recall_choices()
        if self.subject not in ("", subject):
            self.put_aside(filter(self.edited, EDITABLE), "the picture that it was made for is replaced")
            self.clear()  # Or the user could go on to edit a picture of the old subject.
        if (self.origin, self.subject) != (origin, subject):
            self.origin, self.subject = origin, subject
            self.save()
        self._take_back()

    def take_levelling(self, levelled: bool) -> None:
        """A photograph that is levelled by its pose is another picture to paint on than the one as shot."""
        if levelled != self._levelled:
            change = "is now levelled as part of a walk" if levelled else "is no longer part of a walk"
            self.put_aside(filter(self.edited, EDITABLE), f"the picture that it was made for {change}")
            self._levelled = levelled
            self.save()
            self._take_back()


def put_aside(world: World, name: str, reason: str) -> None:
    """Move a file of the user's that belongs to no part into `edits/`."""
    shelve(world.folder / name, kept := world.file(EDITS, name))
    world.announce(f"Your {name} is now {kept}, because {reason}.")
