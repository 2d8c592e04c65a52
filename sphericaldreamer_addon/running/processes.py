"""A child process that Blender can watch without a thread, and stop with all that it started."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

# They describe Blender's Python or the terminal's, and would break another.
_FOREIGN = ("PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "VIRTUAL_ENV", "CONDA_PREFIX")
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class Process:
    """Output goes to the end of `log`. A file, unlike a pipe, never blocks its reader on any platform."""

    def __init__(self, command: Sequence[str], variables: Mapping[str, str], log: Path) -> None:
        inherited = {name: value for name, value in os.environ.items() if name not in _FOREIGN}
        with log.open("ab") as output:
            output.write(f"> {subprocess.list2cmdline(command)}\n".encode(errors="replace"))
            output.flush()
            self._log, self._read = log, output.tell()
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,  # It closes when Blender ends, however that happens.
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**inherited, **variables},
                start_new_session=True,
                creationflags=_NO_WINDOW,
            )

    def poll(self) -> tuple[list[str], int | None]:
        """Return the whole lines written since the last call, and the exit code once there is one."""
        code = self._child.poll()
        with self._log.open("rb") as output:
            output.seek(self._read)
            data = output.read()
        if code is None:
            data = data[: data.rfind(b"\n") + 1]
        self._read += len(data)
        return [line.decode(errors="replace") for line in data.splitlines()], code

    def stop(self) -> None:
        if self._child.poll() is None:
            if sys.platform == "win32":
                tree = ["taskkill", "/F", "/T", "/PID", str(self._child.pid)]
                subprocess.run(tree, capture_output=True, check=False, creationflags=_NO_WINDOW)
            else:
                with contextlib.suppress(ProcessLookupError, PermissionError):  # It has just ended.
                    os.killpg(self._child.pid, signal.SIGKILL)
            self._child.kill()
        self._child.communicate()
