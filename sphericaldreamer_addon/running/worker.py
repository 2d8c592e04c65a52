"""Jobs that run the command line, and bring what it makes into the scene."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ...core.cluster.connection import is_address
from ...core.errors import UserError
from ...core.spec import Point, WorldSpec
from ...core.storage.atomic import write_json
from ...core.storage.manifest import open_world
from ...core.storage.world import MANIFEST
from ..preferences import chosen_path, preferences
from ..scene import older_files
from ..scene.cameras import look_from
from ..scene.stops.belongings import carry_belongings
from ..scene.stops.labels import bring_labels
from ..scene.world_links import REVISION, collection_for, objects_of, worlds_in
from ..scene.world_objects import (
    hide_startup_cube,
    load_parts,
    new_collection,
    read_ahead,
    remove_rough,
    show_rough,
)
from . import environment, jobs
from .jobs import Job, status

_LAUNCHER = Path(__file__).with_name("worker_launcher.py")

# HF_TOKEN, once pasted. No property holds it, so no .blend or preferences file can.
secrets: dict[str, str] = {}


def remember_token(text: str) -> None:
    if not re.fullmatch(r"hf_\w+", text.strip(), re.ASCII):
        raise UserError("The clipboard holds no token.", "Copy one from huggingface.co/settings/tokens.")
    secrets["HF_TOKEN"] = text.strip()


class WorkerJob(Job):
    def __init__(self, title: str, scene: Any) -> None:
        super().__init__()
        self.title = title
        self._scene = scene.session_uid  # Undo frees the scene itself, and a user may rename it.
        self.variables |= secrets
        if not bpy.app.online_access:
            self.variables["HF_HUB_OFFLINE"] = "1"

    @property
    def scene(self) -> Any:
        scenes = (scene for scene in bpy.data.scenes if scene.session_uid == self._scene)
        return next(scenes, bpy.context.scene)

    def run(self, command: str, *arguments: object) -> None:
        python = [str(environment.worker_python()), "-E", "-P", "-X", "utf8", str(_LAUNCHER)]
        blender = ["--blender", bpy.app.binary_path] if bpy.app.binary_path else []
        self.commands.append(
            [*python, command, *map(str, arguments), "--events", "--parent", str(os.getpid()), *blender]
        )

    def build(self, command: str, *arguments: object) -> None:
        """Run a command that may call a model."""
        self.run(command, *arguments, *_where_models_run())


def _where_models_run() -> list[object]:
    cluster, cache = preferences().cluster.strip(), preferences().model_cache
    if not cluster:
        return ["--model-cache", chosen_path(cache)] if cache else []
    if not bpy.app.online_access:
        raise UserError(
            "Blender is offline, and the models are to run on a cluster.",
            "Allow online access, or empty Cluster in the add-on's preferences.",
        )
    return ["--cluster", cluster if is_address(cluster) else chosen_path(cluster)]


def push_undo(message: str) -> None:
    """Changes made from a timer have no undo step of their own.

    What handlers do about a change must be in its step too, or undo leaves them pointing at nothing.
    """
    bpy.context.view_layer.update()
    if windows := bpy.context.window_manager.windows:
        with bpy.context.temp_override(window=windows[0]):
            bpy.ops.ed.undo_push(message=message)


def _can_load() -> bool:
    """Data cannot be replaced under Edit Mode or a render. The panel offers Reload afterwards."""
    return bpy.context.mode == "OBJECT" and not bpy.app.is_job_running("RENDER")


def _data_blocks() -> set[int]:
    kinds = ("objects", "pointclouds", "collections", "images", "worlds", "node_groups", "actions")
    return {block.session_uid for kind in kinds for block in getattr(bpy.data, kind)}


class WorldJob(WorkerJob):
    """It makes or changes a world. Each part appears as soon as it is finished."""

    def __init__(self, title: str, scene: Any, folder: Path, origin: Point | None = None) -> None:
        super().__init__(title, scene)
        self.folder, self._origin, self._last_loads = folder, origin, self._loads()
        self._has_news = False
        if (collection := collection_for(scene, folder)) and (folder / MANIFEST).is_file():
            older_files.convert(collection, open_world(folder))

    def generate(self, spec: WorldSpec, panoramas_only: bool, options: Sequence[str] = ()) -> None:
        request = self.scratch / "request.json"
        write_json(request, spec.to_json())
        until = ["--until", "panoramas"] if panoramas_only else []
        self.build("generate", "--spec", request, "--out", self.folder, *until, *options)

    def on_event(self, kind: str) -> None:
        self._has_news |= kind in ("rough", "panorama", "part")

    def on_tick(self) -> None:
        if self._has_news and _can_load():
            waiting = self._waiting()
            if not (waiting and self._read_ahead(waiting[0])):
                self._has_news = len(waiting) > 1
                self._load(waiting[1:])

    def prepare(self) -> bool:
        return not (self.commands or jobs.BLOCKING) and _can_load() and next(self._last_loads, False)

    def _waiting(self) -> list[str]:
        """List the finished parts that the scene lacks. All at once, they would hold the interface up."""
        collection, world = collection_for(self.scene, self.folder), open_world(self.folder)
        loaded = {member[REVISION] for member in objects_of(collection, "part")} if collection else ()
        revisions = world.revisions()
        return [part for part in world.finished_parts() if revisions[part] not in loaded]

    def _loads(self) -> Iterator[bool]:
        """Load the skies, and then each part, in a step of its own."""
        waiting = self._waiting() if (self.folder / MANIFEST).is_file() else []
        for done in range(len(waiting) + 1) if waiting else ():
            self._load(waiting[done:])
            yield True
            if waiting[done:] and self._read_ahead(waiting[done]):
                yield True

    def _read_ahead(self, part: str) -> bool:
        world = open_world(self.folder)
        return part in world.parts and read_ahead(collection_for(self.scene, self.folder), world, part)

    def on_end(self) -> None:
        if collection := collection_for(self.scene, self.folder):
            remove_rough(collection)
        if (self.folder / MANIFEST).is_file() and _can_load():
            show_world(self.scene, self.folder, self._origin)
            push_undo(self.title)

    def _load(self, without: Sequence[str]) -> None:
        before = _data_blocks()
        show_world(self.scene, self.folder, self._origin, without)
        if _data_blocks() != before:  # An undo would free a new one under what still points at it.
            push_undo(self.title)


def load_world(title: str, scene: Any, folder: Path) -> None:
    """Bring it into the scene, part by part unless another job has the timer."""
    if status.job or jobs.BLOCKING:
        show_world(scene, folder)
    else:
        job = WorldJob(title, scene, folder)
        job.tells_of_its_end = False
        jobs.start(job)
    scene.sphericaldreamer.world = collection_for(scene, folder)


def show_world(
    scene: Any, folder: Path, origin: Point | None = None, without: Sequence[str] | None = None
) -> None:
    """Load or update a world. The view moves to it once, when there is first something to see.

    A job that is still at work names the parts that it loads later as `without`.
    """
    world = open_world(folder)
    if without is not None:
        parts = {part: revision for part, revision in world.parts.items() if part not in without}
        refined = {part: world.refined[part] for part in world.refined_parts()}
        world = replace(world, parts=parts, refined=refined, complete=False)
    collection = collection_for(scene, folder)
    if not collection:
        collection = scene.sphericaldreamer.world = new_collection(scene, world, origin)
    was_empty = not objects_of(collection, "part", "rough")
    if kept := load_parts(scene, collection, world):
        status.notes.append(
            f"The points that you edited are kept, hidden, as {', '.join(kept)}. "
            "They return if that version of the part does."
        )
    carry_belongings(collection, world)
    bring_labels(collection, world)
    show_rough(collection, world, without is not None)
    if was_empty and objects_of(collection, "part", "rough"):
        if len(worlds_in(scene)) == 1 and hide_startup_cube(scene):
            status.notes.append(
                "The default cube is hidden. Its eye and camera in the Outliner bring it back."
            )
        for window in bpy.context.window_manager.windows:
            for area in window.screen.areas:
                if window.scene == scene and area.type == "VIEW_3D" and area.spaces[0].show_region_ui:
                    look_from(area.spaces[0], collection, world, 0)
