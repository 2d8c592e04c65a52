"""Exports, and the other two forms of a world in Blender: one object, and a mesh."""

import time
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.spec import Label
from ...core.storage.manifest import open_world
from ...core.storage.objects.catalogue import copy_name, listed_objects, moved_points, with_changes
from ...core.storage.objects.changes import read_changes
from ...core.storage.objects.staging import Shot, Staging, write_edited
from ...core.storage.world import LAST_FINISHED, World
from ...core.types import Array
from ..scene import cameras, clean_data, display, edits
from ..scene.light import shadows
from ..scene.members import add_member, hand_over, root_of
from ..scene.objects import bodies, ground, own_objects, stand_ins, tracking
from ..scene.photographs.loading import dress_lands, dress_points
from ..scene.point_objects import (
    SLOT,
    SOURCE,
    Attributes,
    attribute_values,
    attributes_of,
    cloud_of,
    empty_points,
    parts_held,
    set_attribute,
    sources_by_part,
)
from ..scene.stops.labels import bring_labels, labels_in
from ..scene.world_links import (
    HELD,
    PART,
    REVISION,
    ROLE,
    STOPS,
    collection_for,
    folder_of,
    objects_of,
    part_label,
    stop_ids_of,
    world_of,
)
from .jobs import status
from .worker import WorkerJob, push_undo

FRAMES_AT_ONCE = 10  # Of the user's camera, in one step.
SPELL = 0.1  # s of work inside Blender, after which a job lets the interface run.
NAMES_TOLD = 20  # In one note, which must fit the panel.
_EDITS = "sphericaldreamer_edits"  # On a land: the checksum of the edited points that it was made from.


def _window() -> Any:
    """A timer has none of its own."""
    return next(iter(bpy.context.window_manager.windows), None)


def _exported(collection: Any) -> World:
    """While a change to a world is unfinished, the command takes it as it was before."""
    world = world_of(collection)
    before = world.file(LAST_FINISHED)
    return open_world(before) if not world.complete and before.is_dir() else world


class _SceneJob(WorkerJob):
    """Its `steps` work inside Blender a little at a time, and wait for each command that they `run`.

    An undo between two steps frees every object, so a step looks up what it needs.
    """

    def __init__(self, title: str, scene: Any, collection: Any) -> None:
        super().__init__(title, scene)
        self._folder, self._steps = folder_of(collection), self.steps()

    @property
    def collection(self) -> Any:
        if not (collection := collection_for(self.scene, self._folder)):
            raise UserError("The world has left the scene.", "Open it again.")
        return collection

    def steps(self) -> Iterator[None]:
        raise NotImplementedError

    def prepare(self) -> bool:
        until = time.monotonic() + SPELL
        while not self.commands:
            if time.monotonic() > until or bpy.context.mode != "OBJECT" or bpy.app.is_job_running("RENDER"):
                return True
            if next(self._steps, self) is self:
                break
        return False

    def _holder(self, part: str, form: str) -> Any:
        """Find the object with a part's points, if they are those of the world as it is."""
        revision = _exported(self.collection).revisions().get(part)
        members = (member for member in display.point_members(self.collection) if member[ROLE] == form)
        return next((m for m in members if part in parts_held(m) and revision in m[REVISION].split()), None)

    def _write_edited(self, part: str, form: str) -> Path:
        member, path = self._holder(part, form), self.scratch / f"{part.replace('/', '-')}.npz"
        (which, sources), cloud = sources_by_part(member)[part], cloud_of(member)
        write_edited(path, cloud if len(which) == len(cloud) else cloud.select(which), sources)
        return path


def shown_parts(collection: Any, world: World, selected: bool = False) -> dict[str, Any]:
    """Return the object that shows each part, in the form that the world has now."""
    members, shown = display.holders_of(collection, display.shown_form(collection)), {}
    for member in filter(lambda member: member.visible_get(), members):
        if not selected or any(each.select_get() for each in bodies.with_bodies([member])):
            for part in parts_held(member):
                shown.setdefault(part, member)
    return {part: shown[part] for part in world.finished_parts() if part in shown}


def _scene_from_world(members: Sequence[Any]) -> Array:
    matrices = np.array([bodies.matrix_in(member) for member in members])
    if not np.allclose(matrices, matrices[0], atol=1e-4):
        raise UserError(
            "The world's parts were moved apart from each other.",
            "Clear their own transforms and move the world's empty instead, or export them one at a time.",
        )
    return matrices[0]


def _tell(note: str, names: Sequence[str]) -> None:
    """The names go in the note's braces. With none there is no note."""
    if names:
        more = f" and {len(names) - NAMES_TOLD} more" * (len(names) > NAMES_TOLD)
        status.notes.append(note.format(", ".join(names[:NAMES_TOLD]) + more))


class ExportJob(_SceneJob):
    """It exports what is in the scene. `kind` and `options` are the command's."""

    def __init__(
        self, scene: Any, collection: Any, path: Path, kind: str, options: list[str], selected: bool
    ) -> None:
        tracking.store(collection, world_of(collection))
        bring_labels(collection, world_of(collection))
        if not (shown := shown_parts(collection, _exported(collection), selected)):
            raise UserError(
                f"No sphere or join of this world is {'selected' if selected else 'visible'}.",
                "Select some, or turn off Selected Parts." if selected else "Show those that you want.",
            )
        self._scene_from_world = _scene_from_world(list(shown.values()))
        matrix = map(repr, self._scene_from_world.ravel().tolist())
        self._arguments = ["--out", path, "--as", kind, *options, "--matrix", *matrix]
        self._parts, self._selected, self._takes_meshes = list(shown), selected, kind in ("mesh", "web")
        self._takes_labels = kind == "web"
        self._takes_camera = kind == "mesh" and "--no-camera" not in options
        super().__init__("Export", scene, collection)

    def steps(self) -> Iterator[None]:
        form, edited = "assembled" if display.shown_form(self.collection) == "assembled" else "part", {}
        for part in list(self._parts):
            self.stage = f"Reading {part_label(part)}"
            member = self._holder(part, form)
            is_edited = member and (form == "assembled" or edits.is_edited(member))
            yield
            if is_edited and not len(sources_by_part(self._holder(part, form))[part][0]):
                self._parts.remove(part)
            elif is_edited:
                edited[part] = self._write_edited(part, form)
                yield
        if not self._parts:
            raise UserError("Every point of these parts is deleted.", "Undo that, or show other parts.")
        shot = (yield from self._shot()) if self._takes_camera and cameras.is_own_shot(self.scene) else None
        with bpy.context.temp_override(window=_window(), scene=self.scene):
            hidden, reworked = self._bodies()
            included = self._include([*self._own_objects(), *reworked])
            labels = self._labels() if self._takes_labels else None
        Staging(edited, hidden, shot=shot, labels=labels).write(staging := self.scratch / "staging.json")
        arguments = [*self._arguments, "--staging", staging, *included]
        if self._parts != _exported(self.collection).planned_parts():
            arguments += ["--parts", *self._parts]
        self.run("export", self._folder, *arguments)

    def _shot(self) -> Generator[None, None, Shot | None]:
        """Follow the scene's camera, unless glTF has no such lens or it films somewhere else."""
        self.stage, frames, poses, lenses = "Reading the camera", cameras.sampled_frames(self.scene), [], []
        for first in range(0, len(frames), FRAMES_AT_ONCE):
            for camera in cameras.cameras_at(self.scene, frames[first : first + FRAMES_AT_ONCE]):
                place, (w, x, y, z), _ = camera.matrix_world.decompose()
                poses.append([*place, x, y, z, w])
                lenses.append(cameras.lens_of(self.scene, camera))
            yield
        positions, turns = np.split(np.array(poses), [3], axis=1)
        stations = _exported(self.collection).stations
        if not all(lenses) or own_objects.is_far(positions, stations, self._scene_from_world):
            why = "is far outside the world" if all(lenses) else "has no perspective lens"
            status.notes.append(f"The file has the fly-through, as the scene's camera {why}.")
            return None
        if not np.allclose(lenses, lenses[0], rtol=1e-3):
            status.notes.append("The file's camera keeps the lens of its first frame.")
        times = np.subtract(frames, frames[0]) * self.scene.render.fps_base / self.scene.render.fps
        return Shot(times.tolist(), positions.tolist(), turns.tolist(), *lenses[0])

    def _labels(self) -> tuple[Label, ...]:
        return labels_in(self.scene, self.collection, _exported(self.collection), self._scene_from_world)

    def _own_objects(self) -> list[Any]:
        depsgraph, stations = bpy.context.evaluated_depsgraph_get(), _exported(self.collection).stations
        inside, far, next_door = (
            [item for item in items if item.select_get() or not self._selected]
            for items in own_objects.own_objects(depsgraph, self.collection, stations, self._scene_from_world)
        )
        for items, why in ((far, "far outside the world"), (next_door, "nearer to another world")):
            _tell(
                f"Left out, as {why}: {{}}. What is in the world's collection is exported from anywhere.",
                [item.name for item in items],
            )
        return inside

    def _include(self, items: Sequence[Any]) -> list[object]:
        """Return the command's options for the Blender objects that go in as they are."""
        if not (items and self._takes_meshes):
            names = [item.name for item in items]
            _tell("Points and splats leave your own objects out ({}). A mesh has them.", names)
            return []
        left_out = stand_ins.write_glb(items, path := self.scratch / "own.glb")
        names = [f"{name} ({what})" for name, what in left_out]
        _tell("Left out: {}. Make a mesh of each, to have it exported.", names)
        return ["--include", path]

    def _bodies(self) -> tuple[tuple[str, ...], list[Any]]:
        """Name the world's objects that stay out, and list the bodies that go in as the user made them."""
        collection, hidden, own = self.collection, [], []
        lands = bodies.lands_of(collection) if display.shown_form(collection) == "mesh" else []
        changes = read_changes(world_of(collection))
        for land, found in bodies.bodies_of([land for land in lands if land[PART] in self._parts]).items():
            if bodies.is_reworked(land):
                status.notes.append(
                    f"{land.name} is exported from the world's folder, without your edits to it."
                )
            for thing in with_changes(bodies.roster_of(land), changes):
                for index, body in enumerate(found[thing.sheet]):
                    is_own = self._takes_meshes and body.visible_get() and bodies.is_reworked(body)
                    hidden += [copy_name(thing.name, index)] * (is_own or not body.visible_get())
                    own += [body] * is_own
        return tuple(hidden), own


def _revision(world: World) -> str:
    return " ".join(map(world.revisions().__getitem__, world.finished_parts()))


def is_assembled(collection: Any) -> bool:
    """Tell whether the one object exists, made from the world as it is now."""
    return any(m[REVISION] == _revision(world_of(collection)) for m in objects_of(collection, "assembled"))


class AssembleJob(_SceneJob):
    """It joins the parts' points, as they are now, into one object."""

    tells_of_its_end = False

    def __init__(self, scene: Any, collection: Any) -> None:
        super().__init__("One Object", scene, collection)

    def _parts(self) -> list[Any]:
        return [member for member in display.point_members(self.collection) if member[ROLE] == "part"]

    def _read(self, member: Any, world: World) -> Attributes:
        cloud = moved_points(cloud_of(member), bodies.matrix_in(member, root_of(self.collection)))
        slot = world.finished_parts().index(member[PART])
        return attributes_of(cloud) | {
            (display.DEPTH, "FLOAT", "value"): attribute_values(member.data, display.DEPTH, "value", 1),
            (SLOT, "INT", "value"): np.full(len(cloud), slot, np.int32),
            (SOURCE, "INT", "value"): sources_by_part(member)[member[PART]][1],
        }

    def steps(self) -> Iterator[None]:
        world, parts = world_of(self.collection), [member.session_uid for member in self._parts()]
        read: list[Attributes] = []
        for uid in parts:
            self.stage, self.fraction = "Joining the parts", len(read) / (len(parts) + 1)
            read.append(self._read(_still(self._parts(), uid), world))
            yield
        uid = empty_points("Assembled World", sum(len(one[SLOT, "INT", "value"]) for one in read)).session_uid
        for key in list(read[0]):
            yield
            set_attribute(
                _still(bpy.data.pointclouds, uid), *key, np.concatenate([one.pop(key) for one in read])
            )
        yield
        collection, data = self.collection, _still(bpy.data.pointclouds, uid)
        for old in objects_of(collection, "assembled"):
            hand_over(old)
        member = add_member(collection, "assembled", data.name, data)
        member[REVISION], member[HELD] = _revision(world), " ".join(world.finished_parts())
        dress_points(collection)
        display.show_form(collection, "assembled")
        display.update(self.scene)
        tracking.sync(collection, world)
        push_undo(self.title)


def _still(blocks: Sequence[Any], session_uid: int) -> Any:
    if not (block := next((block for block in blocks if block.session_uid == session_uid), None)):
        raise UserError("The points changed while they were being joined.", "Press One Object again.")
    return block


def has_mesh(collection: Any) -> bool:
    held = {(land[PART], land[REVISION]) for land in bodies.lands_of(collection)}
    return held == set(world_of(collection).revisions().items())


class MeshJob(_SceneJob):
    """Each part that has changed is exported, and read back by Blender's own glTF importer.

    Each gets an undo step as it arrives: an undo during the job would else free it while it is still linked.
    """

    def __init__(self, scene: Any, collection: Any, notes: Sequence[str] = ()) -> None:
        super().__init__("Mesh", scene, collection)
        self._notes, self._done = list(notes), 0.0

    def read(self, line: str) -> None:
        super().read(line)
        self.fraction, self.expected_end = self._done, None
        status.notes.clear()  # They name a file that will be gone.

    def _lands(self, part: str) -> list[Any]:
        return [land for land in bodies.lands_of(self.collection) if land[PART] == part]

    def steps(self) -> Iterator[None]:
        parts = world_of(self.collection).finished_parts()
        for index, part in enumerate(parts):
            self._done = index / len(parts)
            yield from self._bring(part)
        collection, world = self.collection, world_of(self.collection)
        stale = [land for land in bodies.lands_of(collection) if not bodies.is_current(land, world)]
        if stale or display.shown_form(collection) != "mesh":
            self._retire(stale)
            display.show_form(collection, "mesh")
            push_undo(self.title)
        status.notes += self._notes

    def _bring(self, part: str) -> Iterator[None]:
        member, world, file = self._holder(part, "part"), world_of(self.collection), self.scratch / "part.glb"
        changes, is_empty = edits.changes_to(member) if member else "", member and not member.data.points
        fresh = [
            m for m in self._lands(part) if bodies.is_current(m, world) and m.get(_EDITS, changes) == changes
        ]
        has_nothing_to_do = bool(fresh) or (is_empty and not self._lands(part))
        yield
        if has_nothing_to_do:
            return
        if not is_empty:
            edited = {part: self._write_edited(part, "part")} if changes else {}
            Staging(edited, as_found=True).write(staging := self.scratch / "staging.json")
            bare = ["--no-sky", "--no-camera", "--no-collider", "--staging", staging]
            self.run("export", self._folder, "--out", file, "--parts", part, *bare)
            yield
        is_shown = display.shown_form(self.collection) == "mesh"
        self._retire(self._lands(part))
        if not is_empty:
            land = self._import(file, part, world)
            land[_EDITS], land.hide_viewport, land.hide_render = changes, not is_shown, not is_shown
            tracking.follow(self.collection, world)
        push_undo(f"{part_label(part)} Mesh")
        yield

    def _retire(self, lands: list[Any]) -> None:
        tracking.store(self.collection, world_of(self.collection))
        if kept := bodies.retire(bodies.with_bodies(lands)):
            self._notes.append(f"The meshes that you worked on are kept, hidden, as {', '.join(kept)}.")

    def _import(self, file: Path, part: str, world: World) -> Any:
        before, pictures, collection = set(bpy.data.objects), set(bpy.data.images), self.collection
        with bpy.context.temp_override(window=_window()):
            bpy.ops.import_scene.gltf(
                filepath=str(file), import_pack_images=True, import_select_created_objects=False
            )
        imported = list(set(bpy.data.objects) - before)
        shadows.take_shadows(imported)
        dress_lands(collection, [node for node in imported if not node.parent])
        land = bodies.adopt(collection, imported, listed_objects(world, world.shown(part)))
        bodies.retire(bodies.strays_of(collection, land))
        land[PART], land[REVISION] = part, world.revisions()[part]
        land[STOPS], land.name = stop_ids_of(part, world), f"{part_label(part)} Mesh"
        ground.make_paintable(land, world)
        for image in set(bpy.data.images) - pictures:
            clean_data.clear_paths(image)
        return land
