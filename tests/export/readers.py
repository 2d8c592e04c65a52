"""Running the command, and opening what it wrote without any of the product's code."""

import json
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
from sphericaldreamer.core.worker.cli import main

HERE = Path(__file__).parent


def export(world, path, *options):
    """Every GLB that a test makes must pass the Khronos validator."""
    assert main(["export", str(world.folder), "--out", str(path), "--events", *map(str, options)]) == 0
    if path.suffix == ".glb":
        issues = node("validate.js", path)
        assert issues["numErrors"] == issues["numWarnings"] == 0, issues["messages"]
    return path


def node(script, *arguments):
    assert shutil.which("node") and (HERE / "node_modules").is_dir(), (
        "These tests need Node.js and `npm ci --prefix tests/export`."
    )
    done = subprocess.run(["node", HERE / script, *arguments], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def z_up(vectors):
    return vectors[..., [0, 2, 1]] * (1, -1, 1)


class GlbFile:
    def __init__(self, path):
        data = path.read_bytes()
        (length,) = struct.unpack_from("<I", data, 12)
        self.json = json.loads(data[20 : 20 + length])
        self.binary = data[28 + length :]
        self.nodes = {node["name"]: node for node in self.json["nodes"]}

    def view(self, index):
        view = self.json["bufferViews"][index]
        return self.binary[view["byteOffset"] :][: view["byteLength"]]

    def array(self, index):
        accessor = self.json["accessors"][index]
        kind = {5123: "<u2", 5125: "<u4", 5126: "<f4"}[accessor["componentType"]]
        return np.frombuffer(self.view(accessor["bufferView"]), kind).reshape(accessor["count"], -1)

    def primitives(self, name):
        return self.json["meshes"][self.nodes[name]["mesh"]]["primitives"]

    def attribute(self, name, attribute):
        return np.concatenate([self.array(each["attributes"][attribute]) for each in self.primitives(name)])

    def corners(self, name):
        """(T, 3, 3), in Blender's axes."""
        return np.concatenate(
            [
                z_up(self.array(each["attributes"]["POSITION"]))[self.array(each["indices"]).reshape(-1, 3)]
                for each in self.primitives(name)
            ]
        )
