"""Export worlds with the default settings and print the figures of docs/export.md, one JSON line each.

    python tools/measure_export.py WORLD... [--keep DIR]

The GLB is measured as Blender imports it, and drawn with Cycles from the same poses as the world's points.
"""

# The package gets its name when installed, and mathutils appears with bpy.
# pyright: reportMissingImports=false

import json
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree
from scipy import ndimage
from sphericaldreamer.core.evaluation.poses import SIDE, VIEW_SAMPLES, view_camera
from sphericaldreamer.core.export.collision.nodes import COLLIDER
from sphericaldreamer.core.geometry.colour import to_linear, to_srgb
from sphericaldreamer.core.geometry.projection import camera_rays, rotation
from sphericaldreamer.core.geometry.wrapped import sample
from sphericaldreamer.core.route.walk import Walk
from sphericaldreamer.core.storage.images import read_floats, write_image
from sphericaldreamer.core.storage.skies import Skies
from sphericaldreamer.core.storage.world import World, open_world
from sphericaldreamer.core.types import Array, Camera, PointCloud, View
from sphericaldreamer.core.worker.cycles import CyclesRenderer
from sphericaldreamer.sphericaldreamer_addon.child.cycles import aim

STEP = 3.0  # m aside, and up
VIEW_WIDTH = 400
RAY_SPACING = 0.1  # m along and across the path


class ImportedMesh:
    """The `Renderer` protocol on an imported GLB, without its sky."""

    def __init__(self, path: Path) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        bpy.ops.import_scene.gltf(filepath=str(path))
        self.scene: Any = bpy.context.scene
        self.objects = self.scene.objects
        self.chunks = [item for item in self.objects if item.name.startswith(("sphere_", "join_"))]
        for item in self.objects:
            item.animation_data_clear()
        self.objects["sky"].hide_render = True
        self.scene.camera = self.objects["camera"]
        self.scene.camera.rotation_mode = "XYZ"
        render, cycles = self.scene.render, self.scene.cycles
        render.engine, render.film_transparent, render.use_persistent_data = "CYCLES", True, True
        render.image_settings.file_format, render.image_settings.color_mode = "OPEN_EXR", "RGBA"
        render.filepath = str(path.with_suffix(".exr"))
        cycles.use_denoising = cycles.use_adaptive_sampling = False
        cycles.max_bounces, cycles.transparent_max_bounces = 0, 128
        for material in bpy.data.materials:
            material.cycles.emission_sampling = "NONE"

    def load(self, clouds: Sequence[PointCloud]) -> None:
        raise TypeError("this renders one mesh")

    def render(self, camera: Camera, sky: Array | None = None, samples: int = 1) -> View:
        aim(self.scene.camera, list(camera.position), camera.yaw, camera.pitch, camera.fov)
        self.scene.render.resolution_x, self.scene.render.resolution_y = camera.width, camera.height
        self.scene.cycles.samples, self.scene.cycles.filter_width = samples, 1.5 if samples > 1 else 0.01
        bpy.ops.render.render(write_still=True)
        pixels = read_floats(Path(self.scene.render.filepath))
        light = pixels[..., :3]
        if sky is not None:
            light = light + (1 - pixels[..., 3:]) * to_linear(sample(sky, camera_rays(camera)))
        return View(to_srgb(light), np.zeros(pixels.shape[:2], np.float32), pixels[..., 3] > 0.5)


def heights_below(items: Sequence[Any], origins: Array, only_ground: bool) -> Array:
    """Where rays cast straight down first hit; -inf for a miss."""
    heights = np.full(len(origins), -np.inf)
    for item in items:
        mesh = item.data
        slots = [
            index for index, each in enumerate(mesh.materials) if "ground" in each.name or not only_ground
        ]
        faces = [face.vertices[:] for face in mesh.polygons if face.material_index in slots]
        tree = BVHTree.FromPolygons([vertex.co for vertex in mesh.vertices], faces)
        hits = (tree.ray_cast(origin, (0, 0, -1))[0] for origin in origins.tolist())
        heights = np.maximum(heights, [hit.z if hit else -np.inf for hit in hits])
    return heights


def collider_figures(mesh: ImportedMesh, walk: Walk) -> dict[str, Any]:
    sides = np.linspace(-SIDE, SIDE, round(2 * SIDE / RAY_SPACING) + 1)
    eyes = np.concatenate([walk.positions(walk.every(RAY_SPACING), left) for left in sides])
    solid = heights_below([mesh.objects[COLLIDER]], eyes + np.array([0, 0, 10]), only_ground=False)
    gaps = np.nan_to_num(np.abs(solid - heights_below(mesh.chunks, eyes, only_ground=True)), nan=np.inf)
    return {
        "rays": len(gaps),
        "beyond_0.15_m": int(np.sum(gaps > 0.15)),
        "worst_m": round(float(gaps.max()), 3),
        "worst_at": eyes[gaps.argmax(), :2].round(2).tolist(),
    }


def psnr(one: Array, other: Array) -> float:
    return round(float(10 * np.log10(255**2 / np.mean((one.astype(float) - other) ** 2))), 2)


def view_figures(mesh: ImportedMesh, world: World, pictures: Path) -> dict[str, Any]:
    """Four views round each place. In a station's picture, each row of points has the mesh's under it."""
    skies = Skies(world)
    places = {"station": ((0, 0, 0), 0), "aside": ((0, STEP, 0), 0), "up": ((0, 0, STEP), -20)}
    figures: dict[str, Any] = {name: {"psnr": [], "holes_percent": []} for name in places}
    with CyclesRenderer() as points:
        points.load([world.points(part) for part in world.finished_parts()])
        for index, station in enumerate(world.stations):
            yaw, rows = world.route.yaw(index), []
            for name, (offset, pitch) in places.items():
                eye = station + rotation(yaw) @ offset
                cameras = [view_camera(eye, yaw + turn, pitch, VIEW_WIDTH) for turn in (0, 90, 180, 270)]
                views = [
                    [each.render(camera, skies.of(index), VIEW_SAMPLES) for camera in cameras]
                    for each in (points, mesh)
                ]
                rows += [np.hstack([view.colour for view in row]) for row in views]
                due, drawn = (np.hstack([view.mask for view in row]) for row in views)
                due = np.asarray(ndimage.binary_erosion(due, border_value=1), bool)
                figures[name]["psnr"].append(psnr(*rows[-2:]))
                figures[name]["holes_percent"].append(round(100 * float(np.mean(~drawn[due])), 3))
            write_image(pictures.with_name(f"{pictures.stem}_{index}.png"), np.vstack(rows))
    return figures


def measure(world: World, path: Path) -> dict[str, Any]:
    start = time.perf_counter()
    command = [sys.executable, "-m", "sphericaldreamer.core.worker", "export", world.folder, "--out", path]
    subprocess.run(command, check=True)
    seconds = time.perf_counter() - start
    mesh, walk = ImportedMesh(path), Walk.of(world.route)
    return {
        "world": world.folder.name,
        "layout": world.layout,
        "visible_triangles": sum(len(item.data.polygons) for item in [*mesh.chunks, mesh.objects["sky"]]),
        "collider_triangles": len(mesh.objects[COLLIDER].data.polygons),
        "megabytes": round(path.stat().st_size / 1e6, 1),
        "export_seconds": round(seconds, 1),
        "generate_seconds": world.timings.get("total"),
        "collider": collider_figures(mesh, walk),
        **view_figures(mesh, world, path),
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("worlds", type=Path, nargs="+", metavar="WORLD")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the exports and the pictures here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for folder in arguments.worlds:
            path = (arguments.keep or Path(scratch)).resolve() / f"{folder.resolve().name}.glb"
            print(json.dumps(measure(open_world(folder), path)), flush=True)


if __name__ == "__main__":
    main()
