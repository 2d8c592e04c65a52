"""The renderer: a background Blender that stays loaded between frames."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import UserError
from ..geometry.colour import to_srgb
from ..storage.images import oiio, write_image
from ..storage.ply import write_points
from ..types import Array, Camera, PointCloud, View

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
            f"Blender stopped while rendering, with code {self._process.wait()}.\n{last_words}".strip(),
            "Install any library it names, or free some memory, then run this again; finished work is kept.",
        )


class CyclesRenderer(BlenderChild):
    """The `Renderer` protocol, on Cycles."""

    _sky: Array | None = None

    def load(self, clouds: Iterable[PointCloud]) -> None:
        self.call("cycles.reset")
        self._sky = None
        path = self.scratch / "points.ply"
        for cloud in filter(len, clouds):
            write_points(path, cloud)
            self.call("cycles.add_points", path=str(path))

    def render(self, camera: Camera, sky: Array | None = None, samples: int = 1) -> View:
        if sky is not None and sky is not self._sky:
            write_image(self.scratch / "sky.png", sky)
            self.call("cycles.set_sky", path=str(self.scratch / "sky.png"))
            self._sky = sky
        path = self.scratch / "view.exr"
        self.call("cycles.render", path=str(path), sky=sky is not None, samples=samples, **asdict(camera))
        passes = _read_passes(path)
        light = np.dstack([passes[f"Combined.{channel}"] for channel in "RGB"])
        mask = passes["hit.X"] > (0.5 if sky is not None else 0)
        share = np.where(mask, passes["hit.X"], np.float32(1))
        colour = to_srgb(light if sky is not None else light / share[..., None])
        return View(colour, np.where(mask, passes["distance.X"] / share, np.float32(0)), mask)


def _read_passes(path: Path) -> dict[str, Array]:
    """Read them by pass and channel. Blender 4.5 writes one part, 5.x a part for each pass."""
    file = oiio.ImageInput.open(str(path))
    passes = {}
    part = 0
    while file.seek_subimage(part, 0):
        pixels = file.read_image("float")
        for index, name in enumerate(file.spec().channelnames):
            passes[".".join(name.split(".")[-2:])] = pixels[..., index]
        part += 1
    file.close()
    return passes
