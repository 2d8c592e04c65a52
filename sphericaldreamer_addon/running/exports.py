"""Exports, and the other two forms of a world in Blender: one object, and a mesh."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.geometry.colour import to_srgb
from ...core.storage.world import World
from ...core.types import Array, PointCloud
from ..scene import display
from ..scene.members import add_member, root_of
from ..scene.point_objects import COLOUR, LAYER, attribute_values
from ..scene.world_links import (
    PART,
    REVISION,
    ROLE,
    collection_for,
    folder_of,
    objects_of,
    part_label,
    world_of,
)
from ..scene.world_objects import displayed_points
from .jobs import status
from .worker import WorkerJob, push_undo


def selected_parts(collection: Any) -> list[Any]:
    return [
        member for member in objects_of(collection, "part", "mesh") if member.select_get() and PART in member
    ]


def _placement(collection: Any, members: list[Any]) -> Array:
    matrices = np.array([member.matrix_world for member in members or [root_of(collection)]])
    if not np.allclose(matrices, matrices[0], atol=1e-4):
        raise UserError(
            "The world's parts were moved apart from each other.",
            "Clear their own transforms and move the world's empty instead, or export them one at a time.",
        )
    return matrices[0]


def export_job(context: Any, collection: Any, path: Path, options: list[str], selected: bool) -> WorkerJob:
    context.view_layer.update()
    members = selected_parts(collection) if selected else objects_of(collection, "part")
    if selected and not members:
        raise UserError(
            "No sphere or join of this world is selected.", "Select some, or turn off Selected Parts."
        )
    parts = ["--parts", *sorted({member[PART] for member in members})] if selected else []
    matrix = map(repr, _placement(collection, members).ravel().tolist())
    job = WorkerJob("Export", context.scene)
    job.run("export", folder_of(collection), "--out", path, *options, *parts, "--matrix", *matrix)
    return job


def _revision(world: World) -> str:
    return " ".join(map(world.revisions().__getitem__, world.finished_parts()))


def has_form(collection: Any, form: str) -> bool:
    """Whether objects of that form exist, made from the world as it is now."""
    return any(member[REVISION] == _revision(world_of(collection)) for member in objects_of(collection, form))


def _retire(collection: Any, form: str) -> None:
    """An out-of-date form may hold the user's edits, so it is hidden and handed over, not deleted."""
    for member in objects_of(collection, form):
        del member[ROLE]
        member.name += " (old)"
        member.hide_viewport = member.hide_render = True


def cloud_of(member: Any) -> PointCloud:
    """A part as it is now, with any edits, in its parent's axes."""
    data, matrix = member.data, np.array(member.matrix_local, np.float32)
    return PointCloud(
        attribute_values(data, "position", "vector", 3) @ matrix[:3, :3].T + matrix[:3, 3],
        to_srgb(attribute_values(data, COLOUR, "color", 4)[:, :3]),
        attribute_values(data, "radius", "value", 1)[:, 0] * np.cbrt(abs(np.linalg.det(matrix[:3, :3]))),
        attribute_values(data, LAYER, "value", 1, np.int32)[:, 0].astype(np.uint8),
    )


def assemble(collection: Any) -> None:
    parts = [member for member in display.point_members(collection) if member[ROLE] == "part"]
    depth = np.concatenate([attribute_values(part.data, display.DEPTH, "value", 1) for part in parts])
    data = displayed_points("Assembled World", PointCloud.join([cloud_of(part) for part in parts]), depth)
    _retire(collection, "assembled")
    add_member(collection, "assembled", data.name, data)[REVISION] = _revision(world_of(collection))


class MeshJob(WorkerJob):
    """The exported mesh, read back by Blender's own glTF importer."""

    def __init__(self, scene: Any, collection: Any, lit: bool) -> None:
        super().__init__("Mesh", scene)
        self._folder, self._file = folder_of(collection), self.scratch / "world.glb"
        bare = ["--no-sky", "--no-camera", "--no-collider", *(["--lit"] if lit else [])]
        self.run("export", self._folder, "--as", "mesh", "--out", self._file, *bare)

    def on_success(self) -> None:
        if not (collection := collection_for(self.scene, self._folder)):
            return
        world, before = world_of(collection), set(bpy.data.objects)
        with bpy.context.temp_override(window=next(iter(bpy.context.window_manager.windows), None)):
            bpy.ops.import_scene.gltf(
                filepath=str(self._file), import_pack_images=True, import_select_created_objects=False
            )
        _retire(collection, "mesh")
        parts = {part.replace("s/", "_"): part for part in world.finished_parts()}
        for member in set(bpy.data.objects) - before:
            for holder in member.users_collection:
                holder.objects.unlink(member)
            collection.objects.link(member)
            part = parts[member.name.partition(".")[0]]
            member[ROLE], member[PART], member[REVISION] = "mesh", part, _revision(world)
            member.name, member.parent = f"{part_label(part)} Mesh", root_of(collection)
        display.show_form(collection, "mesh")
        status.notes.clear()  # They name a file that is gone.
        push_undo(self.title)
