"""A background Blender that stays loaded between calls."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Self

from ..errors import UserError

_LAUNCHER = Path(__file__).parents[2] / "sphericaldreamer_addon" / "child" / "launcher.py"
_BLENDER_OPTIONS = ("--background", "--factory-startup", "--python-exit-code", "1", "--python")
_REPLY = "sphericaldreamer-reply "  # Blender prints to the same stream.


class BlenderChild:
    """A background Blender, started on first use, runs the functions of `sphericaldreamer_addon.child`."""

    def __init__(self, blender: str | None = None) -> None:
        self._command = [blender, *_BLENDER_OPTIONS] if blender else [sys.executable, "-P"]
        self._process: subprocess.Popen[str] | None = None
        self._scratch = tempfile.TemporaryDirectory(prefix="sphericaldreamer-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
        self._scratch.cleanup()

    def call(self, function: str, **arguments: Any) -> Any:
        """Call a `function` named "module.name". Arguments and result are JSON."""
        if self._process is None:
            self._process = subprocess.Popen(
                [*self._command, str(_LAUNCHER), "--", str(self.scratch)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
        assert self._process.stdin and self._process.stdout
        if self._process.poll() is None:
            print(json.dumps([function, arguments]), file=self._process.stdin, flush=True)
        output = []
        for line in self._process.stdout:
            if line.startswith(_REPLY):
                return json.loads(line.removeprefix(_REPLY))
            output.append(line)
        last_words = "".join(output[-8:])
        raise UserError(
            f"Blender stopped with code {self._process.wait()}.\n{last_words}".strip(),
            "Install any library it names, or free some memory, then run this again; finished work is kept.",
        )
