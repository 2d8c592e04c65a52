"""The scripts that drive Chromium, for the page and the splats."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import asdict

import numpy as np
from export_readers import HERE, node
from PIL import Image

# Of the joined world's page.
PROMPT = '</script><!-- <img src=x onerror="alert(1)"> $title &amp; \u2028 森 \ud83c'
TITLE = "Tom & 'Jo' $style &lt;"
LEFT, RIGHT = 2.0, 1.25  # m of safe region.


def chromium():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, "These tests need Chromium on the PATH, or its path in CHROMIUM."
    return found


def _plain(value):
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


class Visit:
    """An open page. Its methods are the actions of `visiting.js`, and most return the visitor's pose."""

    def __init__(self, browser, number):
        self._browser, self._number = browser, number

    def __getattr__(self, action):
        return lambda *given: self._browser.ask(self._number, action, *given)


class Browser:
    """One Chromium, in which pages open from disk with the network off."""

    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self._node = subprocess.Popen(["node", HERE / "drive.js", chromium()], **pipes)

    def ask(self, *request):
        print(json.dumps(request, default=_plain), file=self._node.stdin, flush=True)
        answer = json.loads(self._node.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer.get("value")

    @contextmanager
    def open(self, file, width, height, **settings):
        """The page must report no error and ask the network for nothing. `visiting.js` has the settings."""
        visit = Visit(
            self, self.ask(None, "open", {"file": file, "width": width, "height": height, **settings})
        )
        try:
            yield visit
            report = visit.report()
            assert (report["errors"], report["requests"]) == ([], [])
        finally:
            visit.close()

    def close(self):
        self._node.communicate(timeout=60)


def browse(script, path, **job):
    file = path.with_name("job.json")
    file.write_text(json.dumps({"file": str(path), "chromium": chromium(), **job}))
    return node(script, file)


def splat_shots(path, cameras, viewer="spark"):
    """RGBA."""
    shots = [asdict(camera) | {"out": str(path.with_suffix(f".{k}.png"))} for k, camera in enumerate(cameras)]
    browse("look.js", path, shots=shots, viewer=viewer)
    return [np.array(Image.open(shot["out"]).convert("RGBA")) for shot in shots]
