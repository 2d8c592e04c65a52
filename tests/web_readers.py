"""The scripts that drive Chromium, for the page and the splats."""

import json
import os
import shutil
from dataclasses import asdict

import numpy as np
from export_readers import node
from PIL import Image


def browse(script, path, **job):
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    chromium = next(filter(None, map(shutil.which, names)), None)
    assert chromium, "These tests need Chromium on the PATH, or its path in CHROMIUM."
    file = path.with_name("job.json")
    file.write_text(json.dumps({"file": str(path), "chromium": chromium, **job}))
    return node(script, file)


def splat_shots(path, cameras, viewer="spark"):
    """RGBA."""
    shots = [asdict(camera) | {"out": str(path.with_suffix(f".{k}.png"))} for k, camera in enumerate(cameras)]
    browse("look.js", path, shots=shots, viewer=viewer)
    return [np.array(Image.open(shot["out"]).convert("RGBA")) for shot in shots]
