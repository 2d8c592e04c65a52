"""Results keyed by their inputs. Resume, redo, reorder and extend are all: run what is missing.

Each part's `steps.json` holds the key and files of each step, and the hashes of the files as they were made.
An editable file with any other hash was changed by the user: it is used, and never overwritten.
"""

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..types import Array
from .atomic import PARTIAL_PREFIX, replacing, write_json
from .images import read_pixels, write_image
from .world import PANORAMA, World, part_names, sphere_name

RECORD = "steps.json"
HISTORY = "history"
EDITABLE = (PANORAMA, "depth.exr", "sky.png", "foreground.png", "background.png")


def key_of(*inputs: Any) -> str:
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:24]


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def copy_file(source: Path, target: Path) -> None:
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)


def _decodes(path: Path) -> bool:
    try:
        read_pixels(path)
    except UserError:
        return False
    return True


class Part:
    """The folder of one sphere or join, or with the name "." the world's own files."""

    def __init__(self, world: World, name: str) -> None:
        self.world, self.name = world, name
        self._hashes: dict[str, str] = {}
        try:
            record = json.loads(self.file(RECORD).read_text(encoding="utf-8"))
            self.origin: str = str(record["origin"])
            self._steps = {
                step: (str(key), list(map(str, files))) for step, (key, files) in record["steps"].items()
            }
            self._made = {file: list(hashes) for file, hashes in record["made"].items()}
        except (FileNotFoundError, AttributeError, KeyError, TypeError, ValueError):
            # With no record, the pictures that are there count as the user's, and the rest is remade.
            self.origin, self._steps, self._made = "", {}, {}

    def file(self, name: str) -> Path:
        return self.world.file(self.name, name)

    def _save(self) -> None:
        write_json(self.file(RECORD), {"origin": self.origin, "steps": self._steps, "made": self._made})

    def hash(self, *names: str) -> list[str]:
        for name in set(names) - set(self._hashes):
            self._hashes[name] = file_hash(self.file(name))
        return [self._hashes[name] for name in names]

    def _as_made(self, name: str) -> bool:
        return self.file(name).is_file() and self.hash(name)[0] in self._made.get(name, ())

    def edited(self, name: str) -> bool:
        return (
            name in EDITABLE
            and self.file(name).is_file()
            and not self._as_made(name)
            and _decodes(self.file(name))
        )

    def _put(self, name: str, write: Callable[[Path], None]) -> None:
        """The hash is recorded before the file appears, so that a crash cannot make it look edited."""
        if self.edited(name):
            return
        with replacing(self.file(name)) as scratch:
            staged = scratch.with_name(f"{PARTIAL_PREFIX}staged{scratch.suffix}")
            write(staged)
            staged.replace(scratch)
            digest = file_hash(scratch)
            self._made[name] = [*(self.hash(name) if self._as_made(name) else ()), digest]
            self._save()
        self._hashes[name] = digest

    def finish(self, step: str, key: str, pictures: dict[str, Array], written: Sequence[str] = ()) -> None:
        """Store a step's pictures, and note the files that it has `written` itself."""
        for name, pixels in pictures.items():
            self._put(name, lambda path, pixels=pixels: write_image(path, pixels))
        for name in written:
            self._hashes.pop(name, None)
            self._made[name] = self.hash(name)
        self._record(step, key, [*pictures, *written])

    def finish_with(self, step: str, key: str, name: str, picture: Array) -> None:
        self.finish(step, key, {name: picture})

    def _record(self, step: str, key: str, files: list[str]) -> None:
        self._steps[step] = (key, files)
        self._made |= {name: self._made[name][-1:] for name in files if name in self._made}
        self._save()

    def holds(self, step: str, key: str) -> bool:
        stored, files = self._steps.get(step, ("", []))
        return stored == key and all(self._as_made(name) or self.edited(name) for name in files)

    def needs(self, step: str, key: str) -> bool:
        """Whether a step has to run. If so, its last result no longer counts."""
        if self.holds(step, key):
            return False
        self._steps.pop(step, None)
        return True

    def needs_costly(self, step: str, key: str, files: Sequence[str]) -> bool:
        """As `needs`, for a network's work, which is kept when replaced and found again wherever it is."""
        if self.holds(step, key):
            return False
        self.archive(step)
        if all(self.edited(name) for name in files):
            return False
        sources = [self.world.file(HISTORY, key, name) for name in files]
        if not all(path.is_file() and _decodes(path) for path in sources):
            twins = (Part(self.world, name) for name in stored_parts(self.world) if name != self.name)
            twin = next(
                (part for part in twins if part.holds(step, key) and all(map(part._as_made, files))), None
            )
            if twin is None:
                return True
            sources = [twin.file(name) for name in files]
        for name, source in zip(files, sources, strict=True):
            self._put(name, lambda path, source=source: copy_file(source, path))
        self._record(step, key, list(files))
        return False

    def archive(self, step: str) -> None:
        key, files = self._steps.pop(step, ("", []))
        for name in filter(self._as_made, files):
            copy_file(self.file(name), self.world.file(HISTORY, key, name))

    def _shelf(self, origin: str, name: str) -> Path:
        return self.world.file(HISTORY, f"edits-{origin}", self.name.partition("/")[0], name)

    def release_origin(self, next_origin: str = "") -> None:
        """Edits belong to the panorama that they were made for, so they leave when it does."""
        for name in filter(self.edited, EDITABLE if self.origin not in ("", next_origin) else ()):
            copy_file(self.file(name), self._shelf(self.origin, name))
            self.file(name).unlink()
            del self._hashes[name]

    def take_origin(self, origin: str) -> None:
        """Name what the part is made from, and take back the edits that were made for that."""
        if origin == self.origin:
            return
        self.release_origin(origin)
        for name in EDITABLE:
            if (shelved := self._shelf(origin, name)).is_file() and not self.edited(name):
                self.file(name).parent.mkdir(parents=True, exist_ok=True)
                shelved.replace(self.file(name))
                self._hashes.pop(name, None)
        self.origin = origin
        self._save()

    def retire(self) -> None:
        """Leave the world. What was edited or costly goes to the history."""
        self.release_origin()
        for step, (_, files) in list(self._steps.items()):
            if step != "lift":
                self.archive(step)
            for name in files:
                self.file(name).unlink(missing_ok=True)
        self.file(RECORD).unlink()
        for folder in (self.file("sheets"), self.file(".")):
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()


def stored_parts(world: World) -> list[str]:
    return sorted(
        path.parent.relative_to(world.folder).as_posix()
        for kind in ("spheres", "joins")
        for path in world.folder.glob(f"{kind}/[0-9][0-9][0-9]/{RECORD}")
    )


def arrange(world: World, origins: Sequence[str]) -> dict[str, Part]:
    """Open the parts of a world whose stops may have changed. `origins` names each sphere's picture."""
    parts = {name: Part(world, name) for name in part_names(len(origins))}
    for name in set(stored_parts(world)) - set(parts):
        Part(world, name).retire()
    spheres = [(parts[sphere_name(index)], origin) for index, origin in enumerate(origins)]
    # All edits are put down before any is picked up, so that two stops can change places.
    for part, origin in spheres:
        part.release_origin(origin)
    for part, origin in spheres:
        part.take_origin(origin)
    return parts
