"""Read one version of a world from start to end, though another job may change it meanwhile."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...errors import UserError
from ...protocols import Reporter
from ..atomic import Result
from ..manifest import open_world
from ..steps import file_stamp
from ..world import LAST_FINISHED, MANIFEST, World


class _ChangedError(Exception):
    """This ends a reader before it opens a file of another version."""


def open_finished(folder: Path, reporter: Reporter) -> World:
    """Open a world or, while a change to it is unfinished, the version from before."""
    world = open_world(folder)
    if world.complete or not world.file(LAST_FINISHED).is_dir():
        return world
    reporter.emit("note", message="A change to this world is unfinished, so it is used as it was before.")
    return open_world(world.file(LAST_FINISHED))


class _Watch:
    """Every job saves the manifest before it touches a part, so the manifest alone is watched."""

    def __init__(self, world: World) -> None:
        self._world, self._revisions = world, world.revisions()
        self._stamp: tuple[int, ...] | None = None

    def has_changed(self) -> bool:
        was, stamp = self._world, file_stamp(self._world.folder / MANIFEST)
        if stamp == self._stamp:
            return False
        with suppress(UserError, OSError):
            now = open_world(was.folder)
            stands = now.spec == was.spec and now.complete >= was.complete
            if stands and self._revisions.items() <= now.revisions().items():
                self._stamp = stamp
                return False
        return True

    def check(self) -> None:
        if self.has_changed():
            raise _ChangedError


def read_finished(folder: Path, reporter: Reporter, use: Callable[[World], Result]) -> Result:
    """Give `use` the finished world, and start it again if that changes under it."""
    while True:
        world = open_finished(folder, reporter)
        watch = _Watch(world)
        world.before_access = watch.check
        try:
            result = use(world)
            watch.check()
            return result
        except Exception:  # A file that has moved can fail in any way.
            if not watch.has_changed():
                raise
        reporter.emit("note", message="The world has changed meanwhile, so this starts again.")
