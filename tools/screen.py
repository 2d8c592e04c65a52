"""A virtual screen that is read by OCR and worked with real clicks and keys.

Needs Xvfb, openbox, xdotool, ImageMagick and tesseract.
"""

import io
import os
import re
import subprocess
import time
from pathlib import Path

import psutil
from PIL import Image, ImageOps

WIDTH, HEIGHT = 1400, 1000
ZOOM = 3  # tesseract reads Blender's 11-pixel text only when it is enlarged.

Box = tuple[int, int, int, int]  # Left, top, right, bottom
WHOLE: Box = (0, 0, WIDTH, HEIGHT)


def _plain(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


class Screen:
    def __init__(self, display: str) -> None:
        self.variables = {**os.environ, "DISPLAY": display}
        self.program: psutil.Process | None = None

    def _run(self, *command: object, feed: bytes | None = None) -> bytes:
        return subprocess.run(
            list(map(str, command)),
            input=feed,
            env=self.variables | {"OMP_THREAD_LIMIT": "1"},
            check=True,
            capture_output=True,
        ).stdout

    def xdotool(self, *arguments: object, pause: float = 0.4) -> None:
        self._run("xdotool", *arguments)
        time.sleep(pause)

    def picture(self, box: Box = WHOLE) -> Image.Image:
        return Image.open(io.BytesIO(self._run("import", "-window", "root", "-depth", 8, "ppm:-"))).crop(box)

    def save(self, path: Path, box: Box = WHOLE) -> None:
        self.picture(box).save(path, quality=80)

    def find(self, text: str, box: Box = WHOLE) -> tuple[int, int] | None:
        """The middle of the lowest line that says this."""
        grey = self.picture(box).convert("L")
        grey = grey.resize((grey.width * ZOOM, grey.height * ZOOM), Image.Resampling.BICUBIC)
        ink = ImageOps.invert(grey.point([min(255, max(0, level - 100) * 3) for level in range(256)]))
        ink.save(file := io.BytesIO(), "PPM")
        table = self._run("tesseract", "-", "-", "--psm", 11, "tsv", feed=file.getvalue()).decode()
        words = [row for line in table.splitlines()[1:] if _plain((row := line.split("\t"))[-1])]
        for start in reversed(range(len(words))):
            for end in range(start + 1, min(start + len(text.split()), len(words)) + 1):
                if _plain("".join(word[-1] for word in words[start:end])) == _plain(text):
                    left, top, _, height = map(int, words[start][6:10])
                    right = int(words[end - 1][6]) + int(words[end - 1][8])
                    return box[0] + (left + right) // 2 // ZOOM, box[1] + (top + height // 2) // ZOOM
        return None

    def wait_for(self, text: str, box: Box = WHOLE, seconds: float = 60) -> tuple[int, int]:
        self.settle()
        deadline = time.monotonic() + seconds
        while not (place := self.find(text, box)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{text!r} did not appear")
            time.sleep(seconds / 60)
        return place

    def click_at(self, x: int, y: int) -> None:
        self.xdotool(
            "mousemove", x - 2, y, "sleep", 0.2, "mousemove", x, y
        )  # Blender must see the mouse arrive.
        self.xdotool("click", 1)
        self.settle()

    def settle(self) -> None:
        """Software rendering takes seconds, during which the screen shows what is no longer so."""
        while self.program and self.program.cpu_percent(0.7) > 10:
            pass

    def click(self, text: str, box: Box = WHOLE) -> None:
        self.click_at(*self.wait_for(text, box))
