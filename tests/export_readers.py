"""Running the command, and opening what it wrote without any of the product's code."""

import io
import json
import os
import shutil
import struct
import subprocess
from dataclasses import asdict
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.worker.cli import main

HERE = Path(__file__).parent / "core" / "export"  # Where the scripts for Node are.


def export(world, path, *options):
    """Every GLB that a test makes must pass the Khronos validator."""
    assert main(["export", str(world.folder), "--out", str(path), "--events", *map(str, options)]) == 0
    if path.suffix == ".glb":
        issues = node("validate.js", path)
        assert issues["numErrors"] == issues["numWarnings"] == 0, issues["messages"]
    return path


def node(script, *arguments):
    assert shutil.which("node") and (HERE / "node_modules").is_dir(), (
        "These tests need Node.js and `npm ci --prefix tests/core/export`."
    )
    done = subprocess.run(["node", HERE / script, *arguments], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def screenshots(path, cameras=(), seconds=()):
    """RGBA pictures from the product's cameras, then from the file's own at those times."""
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    chromium = next(filter(None, map(shutil.which, names)), None)
    assert chromium, "These tests need Chromium on the PATH, or its path in CHROMIUM."
    shots = [asdict(camera) for camera in cameras] + [
        {"seconds": at, "width": 320, "height": 240} for at in seconds
    ]
    shots = [{**shot, "out": str(path.with_suffix(f".{index}.png"))} for index, shot in enumerate(shots)]
    job = path.with_suffix(".json")
    job.write_text(json.dumps({"file": str(path), "chromium": chromium, "shots": shots}))
    node("look.js", job)
    return [np.array(Image.open(shot["out"]).convert("RGBA")) for shot in shots]


def psnr(one, other):
    return 10 * np.log10(255**2 / np.mean((one[..., :3].astype(float) - other[..., :3]) ** 2))


def z_up(vectors):
    return vectors[..., [0, 2, 1]] * (1, -1, 1)


def top_at(corners, x, y, start=np.inf):
    """Where a ray straight down first meets these triangles; -inf for a miss."""
    plan = corners[..., :2].astype(float) - (x, y)
    near = (plan.min(axis=1) <= 0).all(axis=1) & (plan.max(axis=1) >= 0).all(axis=1)
    one, other = np.roll(plan[near], -1, axis=1), np.roll(plan[near], -2, axis=1)
    weights = one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]
    hit = (weights >= -1e-9).all(axis=1) & (weights.sum(axis=1) > 0)  # From the front only, as in an engine.
    heights = np.sum(weights * corners[near, :, 2], axis=1)[hit] / weights[hit].sum(axis=1)
    return heights[heights < start].max(initial=-np.inf)


def reach(corners, start, way):
    """How many times `way` a ray goes before it meets the front of one of these triangles; inf for a miss."""
    corners = corners.astype(float) - start
    edges = np.cross(np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1))
    volumes, weights = np.einsum("ti,ti->t", edges[:, 0], corners[:, 0]), edges @ way
    hit = (weights <= 1e-12).all(axis=1) & (volumes < 0) & (weights.sum(axis=1) < 0)
    return np.min(volumes[hit] / weights[hit].sum(axis=1), initial=np.inf)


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

    def children(self, name):
        return [self.json["nodes"][index]["name"] for index in self.nodes[name].get("children", ())]

    def pictures(self):
        images = self.json["images"]
        return {
            each["name"]: np.array(Image.open(io.BytesIO(self.view(each["bufferView"])))) for each in images
        }

    def placed(self, name, points):
        """From a node's own axes to the file's."""
        node = self.nodes[name]
        turn = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix()
        points = (points * node.get("scale", (1, 1, 1))) @ turn.T + node.get("translation", (0, 0, 0))
        parents = [other for other in self.nodes if name in self.children(other)]
        return self.placed(parents[0], points) if parents else points

    def with_role(self, *roles):
        return [name for name, node in self.nodes.items() if node.get("extras", {}).get("role") in roles]

    def land(self, part):
        """The nodes that draw a part's land."""
        own = set(self.with_role("terrain", "plants", "water_plane")) & set(self.children(part))
        return [name for name in (part, *sorted(own)) if "mesh" in self.nodes[name]]

    def land_corners(self, part):
        return np.concatenate(list(map(self.corners, self.land(part))))

    def picture_of(self, primitive):
        material = self.json["materials"][primitive["material"]]
        texture = self.json["textures"][material["pbrMetallicRoughness"]["baseColorTexture"]["index"]]
        image = self.json["images"][texture["source"]]
        return np.array(Image.open(io.BytesIO(self.view(image["bufferView"]))))

    def corners(self, name):
        """(T, 3, 3), where the node stands, in Blender's axes."""
        own = [
            self.array(each["attributes"]["POSITION"])[self.array(each["indices"]).reshape(-1, 3)]
            for each in self.primitives(name)
        ]
        return z_up(self.placed(name, np.concatenate(own)))
