"""Reporters: a progress bar for people, JSON lines for the add-on. The events are in docs/worker.md."""

import json
import sys
import time
from typing import Any, TextIO

from tqdm import tqdm


class Silent:
    """This serves callers that do not listen."""

    def progress(self, stage: str, fraction: float) -> None:
        pass

    def emit(self, event: str, **fields: Any) -> None:
        pass


class JsonLines:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._start = time.monotonic()

    def progress(self, stage: str, fraction: float) -> None:
        if fraction == 0:
            self._start = time.monotonic()  # Downloads and checks say nothing about the pace of the work.
        elapsed = time.monotonic() - self._start
        seconds_left = round(elapsed * (1 - fraction) / fraction) if fraction > 0.02 else None
        self.emit("progress", stage=stage, fraction=round(fraction, 4), seconds_left=seconds_left)

    def emit(self, event: str, **fields: Any) -> None:
        self._stream.write(json.dumps({"event": event, **fields}) + "\n")  # In one piece: threads share it.
        self._stream.flush()


class Terminal:
    def __init__(self) -> None:
        self._bar: tqdm | None = None

    def progress(self, stage: str, fraction: float) -> None:
        if self._bar is None:
            self._bar = tqdm(
                total=1.0, bar_format="{percentage:3.0f}%|{bar:24}| {elapsed}<{remaining} {desc}"
            )
        self._bar.n = fraction
        self._bar.set_description_str(stage)

    def emit(self, event: str, **fields: Any) -> None:
        if event in ("done", "error") and self._bar is not None:
            self._bar.close()
        if event == "error":
            tqdm.write(f"error: {fields['cause']}\n{fields['cure']}", file=sys.stderr)
        elif "message" in fields:
            tqdm.write(fields["message"], file=sys.stderr)
