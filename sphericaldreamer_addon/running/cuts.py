"""Ask the worker what a stop would keep, without changing the world."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .jobs import status
from .worker import WorkerJob


class CutJob(WorkerJob):
    """It gives `show` the marked panorama, or None if the worker refuses, and what there is to say."""

    tells_of_its_end = False

    def __init__(
        self, scene: Any, folder: Path, options: Sequence[str], show: Callable[[Path | None, str], None]
    ) -> None:
        super().__init__("Cut", scene)
        self._show, self._picture = show, self.scratch / "cut.png"
        self.build("keep", folder, *options, "--preview", self._picture)

    def on_success(self) -> None:
        self._show(self._picture, " ".join(status.notes))
        status.notes.clear()  # They are about a world that may never be made.

    def on_end(self) -> None:
        if status.error:
            self._show(None, str(status.error))
