"""One job at a time: a few child processes in turn, whose progress and errors the panel shows."""

import json
import os
import tempfile
import time
import traceback
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

import bpy

from ...core.errors import UserError, runtime_cure
from ..preferences import user_folder
from .processes import Process

POLL_INTERVAL = 0.25  # s
LOGS_KEPT = 20
BLOCKING = bpy.app.background  # No timer runs there, so an operator waits for its job.
_EVENT = '{"event"'


class Job:
    """Subclasses give the commands, and act on the events of docs/worker.md."""

    title = ""
    belongs_to_file = True  # Loading another file stops it.
    tells_of_its_end = True

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="sphericaldreamer-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name)
        self.commands: deque[list[str]] = deque()
        # A killed process cannot tidy up, so its temporary files go where this job will.
        self.variables: dict[str, str] = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.scratch))
        self.stage, self.fraction = "Starting", 0.0
        self.expected_end: float | None = None
        self.error: UserError | None = None
        self.last_lines: deque[str] = deque(maxlen=12)
        self.runtime_cure: str | None = None  # A long traceback pushes its cause out of the last lines.

    def read(self, line: str) -> None:
        try:
            event = json.loads(line[line.index(_EVENT) :])
        except ValueError:
            if line.strip():
                self.last_lines.append(line.strip())
                self.runtime_cure = self.runtime_cure or runtime_cure(line)
            return
        kind = event["event"]
        if kind == "progress":
            self.stage, self.fraction, left = event["stage"], event["fraction"], event["seconds_left"]
            self.expected_end = None if left is None else time.monotonic() + left
        elif kind == "step":
            self.stage = f"{self.stage.partition(', step ')[0]}, step {event['step']} of {event['steps']}"
        elif kind == "note":
            status.notes.append(event["message"])
        elif kind == "error":
            self.error = UserError(event["cause"], event["cure"])
        else:
            self.on_event(kind)

    def progress_text(self) -> str:
        text = f"{self.fraction:.0%}"
        if self.expected_end is not None:
            left = self.expected_end - time.monotonic()
            text += f", about {round(left / 60)} min left" if left >= 60 else ", under a minute left"
        return text

    def on_event(self, kind: str) -> None:
        pass

    def prepare(self) -> bool:
        """Do a little of the job's work inside Blender. True while more is left before the next command."""
        return False

    def on_tick(self) -> None:
        """The events so far have been read, and the command is still running."""

    def on_command(self) -> None:
        """The next command is about to start."""

    def on_success(self) -> None:
        pass

    def on_end(self) -> None:
        """The job has ended in any way, and neither the file nor Blender is closing."""

    def failure(self, code: int) -> UserError:
        """Explain a process that ended without saying why."""
        last = f" Its last words: {self.last_lines[-1][:300]}" if self.last_lines else ""
        cure = f"{self.runtime_cure or 'Free some memory'} and try again."
        return UserError(
            f"{self.title} stopped with code {code}.{last}",
            f"{cure} If it repeats, press Repair in the preferences.",
        )

    def close(self) -> None:
        self._scratch.cleanup()


@dataclass
class Status:
    job: Job | None = None
    process: Process | None = None
    error: UserError | None = None
    notes: list[str] = field(default_factory=list)
    log: Path | None = None


status = Status()


def _new_log() -> Path:
    folder = user_folder() / "logs"
    folder.mkdir(exist_ok=True)
    for old in sorted(folder.glob("*.txt"))[:-LOGS_KEPT]:
        if time.time() - old.stat().st_mtime > 24 * 3600:  # Another Blender may be writing a newer one.
            old.unlink(missing_ok=True)
    log = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.txt"
    log.touch()
    return log


def start(job: Job) -> None:
    status.job, status.error, status.notes, status.log = job, None, [], _new_log()
    poll()
    redraw()
    if not BLOCKING and not bpy.app.timers.is_registered(poll):
        bpy.app.timers.register(poll, first_interval=POLL_INTERVAL, persistent=True)
    while BLOCKING and poll():
        time.sleep(POLL_INTERVAL)
    if status.error:
        raise status.error


def _advance(job: Job) -> bool:
    """Return True while there is more to do."""
    assert status.log
    if status.process:
        lines, code = status.process.poll()
        for line in lines:
            job.read(line)
        if code is None:
            job.on_tick()
            return True
        _stop_process()
        if code:
            raise job.error or job.failure(code)
    if job.prepare():
        return True
    if not job.commands:
        job.on_success()
        status.notes += [f"{job.title}: finished."] * job.tells_of_its_end
        return False
    job.on_command()
    command = job.commands.popleft()
    try:
        status.process = Process(command, job.variables, status.log)
    except OSError as error:
        raise UserError(
            f"{command[0]} cannot be started ({error.strerror}).",
            "Check the add-on's preferences, or press Repair there.",
        ) from error
    return True


def explained(error: Exception) -> UserError:
    if isinstance(error, UserError):
        return error
    if isinstance(error, OSError):
        return UserError(f"{error}.", "Check the folder, its rights and the free disk space.")
    assert status.log
    with status.log.open("a", encoding="utf-8") as log:
        traceback.print_exception(error, file=log)
    return UserError(f"The add-on failed: {error!r}.", "Try again; if it repeats, report it with the log.")


def poll() -> float | None:
    """Blender's timer calls this."""
    if not (job := status.job):
        return None
    shown = (job.stage, job.progress_text(), len(status.notes))
    try:
        if not _advance(job):
            _end(job)
    except Exception as error:  # Blender would drop the timer, and leave the job running unseen.
        status.error = explained(error)
        _end(job)
    if not status.job or (job.stage, job.progress_text(), len(status.notes)) != shown:
        redraw()
    return POLL_INTERVAL if status.job else None


def _stop_process() -> None:
    if status.process:
        status.process.stop()
        status.process = None


def _end(job: Job) -> None:
    abandon()
    try:
        job.on_end()
    except Exception as error:
        status.error = status.error or explained(error)


def cancel() -> None:
    if job := status.job:
        _end(job)
        status.notes = ["Cancelled. Finished work is kept."]
        redraw()


def abandon() -> None:
    """Stop at once, and touch nothing in the file."""
    _stop_process()
    if status.job:
        status.job.close()
        status.job = None


def redraw() -> None:
    """Redraw only panels: millions of points would take the worker's time."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if (area.type, region.type) in (("VIEW_3D", "UI"), ("PREFERENCES", "WINDOW")):
                    region.tag_redraw()
