"""An artist directs a finished world, exports it, and finds each change again. It runs inside Blender.

`walkthrough.py` plays it in a real window, and `tests/addon/test_story.py` in the bpy module.
Each step yields whenever Blender should run by itself for a moment, or yields a call that loads a file.
"""

import importlib
import json
import math
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

Steps = Iterator[Callable[[], Any] | None]
Wish = tuple[int, str, float]  # A sphere, an option of the keep command, and its degrees.
PUSH = (0.6, -0.5, 0.0)  # m by which the rock is moved
CUBE = 0.6  # m on a side
FRAMES, CRANE = 3, (1.5, 4.5)  # The shot rises so many metres over the ground.
LENS = 20.0  # mm
GLANCE, RAISED = 40.0, 5.0  # Degrees: the view of a kept thing is so wide, and so far above the horizon.
ALIKE = 0.6  # The least correlation of that view with the photograph.
SPOT, LASSO = (0.0, 1.2, -1.7), 0.5  # m from a join's eye to what is repainted, and round that.
AIM = 1.5  # Degrees by which a click may miss.
ABOVE, ACROSS, PIXELS = 1.5, 4.0, 48  # The view of the cube's shadow: m over the ground, m and pixels wide.
SHADE = 0.85  # Of a pixel's brightness without the cube, below which it is in shadow.
ASKEW = 15.0  # Degrees by which the shadow may differ from the sun's direction.


def toward(world: Any, sphere: int, degrees: float) -> Any:
    """The rotation of a camera that looks at a bearing of a sphere's photograph."""
    return np.radians([90 + RAISED, 0, world.yaw(sphere) + degrees - 90])


def _poses(camera: Any, first: int) -> list[Any]:
    poses = []
    for frame in range(first, first + FRAMES):
        bpy.context.scene.frame_set(frame)
        poses.append(np.array(camera.matrix_world))
    return poses


class Story:
    def __init__(
        self, package: str, world: Path, panorama: Path, cube_at: Any, look: Callable[[str], Steps]
    ) -> None:
        """`world` lies alone in a project folder. `look` takes a screenshot by that name."""
        self.project, self.folder, self.panorama = world.parent, world.name, panorama
        self.cube_at, self.look = cube_at, look
        self.jobs, self.links, self.watching, self.clicking = (
            importlib.import_module(f"{package}.sphericaldreamer_addon.{name}")
            for name in ("running.jobs", "scene.world_links", "running.watching", "scene.stops.clicking")
        )
        self.projection = importlib.import_module(f"{package}.core.geometry.projection")
        # In a window, this has a button pressed by real clicks, given the operator's name and settings.
        self.hands: Callable[[str, dict[str, Any]], Steps] | None = None
        self.wishes: list[Wish] = []
        self.crane: list[Any] = []
        self.spots: list[Any] = []  # Pictures of what is repainted, before and after.
        self.bush = self.rock = self.pressed = self.repainted = ""
        self.places: dict[str, Vector] = {}
        # The longest that each button held the interface at a time, by the clock and by the processor.
        self.held: dict[str, Any] = defaultdict(lambda: np.zeros(2))

    @property
    def collection(self) -> Any:
        return self.links.active_world(bpy.context.scene)

    @property
    def world(self) -> Any:
        return self.links.world_of(self.collection)

    def members(self, role: str) -> list[Any]:
        return self.links.objects_of(self.collection, role)

    def timed(self, call: Callable[[], Any]) -> Any:
        start = np.array([time.perf_counter(), time.thread_time()])
        result = call()
        spent = np.array([time.perf_counter(), time.thread_time()]) - start
        self.held[self.pressed] = np.maximum(self.held[self.pressed], spent)
        return result

    def press(self, name: str, undo_meanwhile: bool = False, **settings: Any) -> Steps:
        """An operator, with its undo step. The story does its timers' work, to measure that too."""
        group, _, self.pressed = name.rpartition(".")
        operator = getattr(getattr(bpy.ops, group or "sphericaldreamer"), self.pressed)
        assert self.timed(lambda: operator("EXEC_DEFAULT", True, **settings)) == {"FINISHED"}, name
        yield from self.finish(undo_meanwhile)

    def click(self, name: str, **settings: Any) -> Steps:
        if self.hands:
            self.pressed = name
            yield from self.hands(name, settings)
            yield from self.finish()
        else:
            yield from self.press(name, **settings)

    def finish(self, undo_meanwhile: bool = False) -> Steps:
        if bpy.app.timers.is_registered(self.jobs.poll):
            bpy.app.timers.unregister(self.jobs.poll)
        parts = len(self.members("part")) if undo_meanwhile else math.inf
        while self.timed(self.jobs.poll):
            yield
            if undo_meanwhile and len(self.members("part")) > parts:
                undo_meanwhile = False
                bpy.ops.ed.undo()
                assert len(self.members("part")) == parts
        assert not undo_meanwhile
        yield from self.settle()

    def settle(self) -> Steps:
        self.timed(bpy.context.view_layer.update)
        self.timed(self.watching.catch_up)
        yield
        assert not self.jobs.status.error, self.jobs.status.error

    def select(self, name: str) -> Any:
        for item in bpy.context.view_layer.objects:
            item.select_set(item.name == name)
        bpy.context.view_layer.objects.active = bpy.data.objects[name]
        return bpy.data.objects[name]

    def stored(self) -> dict[str, int]:
        """How many of each changed object the folder has."""
        path = self.world.file("objects.json")
        entries = json.loads(path.read_bytes())["objects"] if path.is_file() else []
        return {entry["name"]: len(entry["placements"]) for entry in entries}

    def state(self) -> tuple[Any, ...]:
        places = {item.name: np.round(item.matrix_basis, 3).tolist() for item in bpy.context.scene.objects}
        return places, self.stored(), self.world.parts

    def undo_and_redo(self, stored_meanwhile: dict[str, int] | None = None) -> Steps:
        """Undo changes the scene, and of the folder only its objects. Redo brings all back."""
        after, steps, self.pressed = self.state(), 0, "undo"
        # Each part arrives in a step of its own, and once more with its strokes.
        arrivals = len({*self.world.parts.items(), *self.world.revisions().items()})
        while self.state()[0] == after[0]:  # A job's last step may have moved nothing.
            steps += 1
            assert steps <= arrivals + 2
            self.timed(bpy.ops.ed.undo)
            yield from self.settle()
        assert self.state()[1:] == (after[1] if stored_meanwhile is None else stored_meanwhile, after[2])
        for _ in range(steps):
            self.timed(bpy.ops.ed.redo)
            yield from self.settle()
        assert self.state() == after

    def open_world(self) -> Steps:
        bpy.ops.wm.save_as_mainfile(filepath=str(self.project / "scene.blend"))
        bpy.ops.ed.undo_push(message="Start")
        yield from self.press("open_world", directory=str(self.project / self.folder))
        yield from self.press("photo_colours")
        yield from self.look("world")

    def ways(self, sphere: int) -> list[float]:
        """The degrees left of its photograph's centre at which its neighbours stand."""
        world = self.world
        x, y, _ = (world.stations[world.graph.neighbours(sphere)] - world.stations[sphere]).T
        return (np.degrees(np.arctan2(y, x)) - world.yaw(sphere)).tolist()

    def choose_what_stays(self) -> Steps:
        """Without other wishes, the first stop is to keep what its way now takes."""
        self.wishes = self.wishes or [(0, "thing", math.remainder(self.ways(0)[0], 360))]
        for sphere, own in groupby(self.wishes, lambda wish: wish[0]):
            self.collection.sphericaldreamer.stop = sphere
            options = " ".join(f"--{option}={degrees}" for _, option, degrees in own)
            yield from self.click("keep", index=sphere, wishes=options)
        for sphere, option, degrees in self.wishes:
            apart = [abs(math.remainder(way - degrees, 360)) for way in self.ways(sphere)]
            assert min(apart) > GLANCE if option == "thing" else apart[-(option == "leave-by")] < AIM

    def find_what_stays(self, world: Any) -> None:
        """Each thing is seen from its station as it was photographed."""
        width = 1024
        for sphere, option, degrees in self.wishes:
            if option != "thing":
                continue
            with self._camera(world.stations[sphere]) as camera:
                camera.rotation_euler, camera.data.angle = (
                    toward(world, sphere, degrees),
                    math.radians(GLANCE),
                )
                seen = self._grey(f"kept {sphere} {degrees:.0f}.png")
            lens = self.projection.Camera((0, 0, 0), PIXELS, PIXELS, degrees, RAISED, GLANCE)
            photograph = self.clicking.pixels_of(world.file(f"spheres/{sphere:03d}/panorama.png"), width)
            pixels = self.projection.pixel_indices(self.projection.camera_rays(lens), width)
            wanted = photograph[::-1, :, :3].mean(axis=2).ravel()[pixels][::-1]
            # Any land has a horizon, so only what differs along a row counts.
            details = [(each - each.mean(axis=1, keepdims=True)).ravel() for each in (seen, wanted)]
            alike = np.corrcoef(*details)[0, 1]
            print(f"At {degrees:.0f}° from sphere {sphere}, the file and the photograph agree by {alike:.2f}")
            assert alike > ALIKE

    def _spot(self, eye: Any, name: str) -> Any:
        """The picture's detail within the lasso."""
        with self._camera(eye) as camera:
            camera.rotation_euler = Vector(SPOT).to_track_quat("-Z", "Y").to_euler()
            camera.data.angle = LASSO / Vector(SPOT).length
            grey = self._grey(f"spot {name}.png").ravel()
        return grey - grey.mean()

    def repaint(self) -> Steps:
        self.repainted = join = max(part for part in self.world.parts if part.startswith("joins"))
        eye = self.world.eye_of(join)
        before, revision = self._spot(eye, "before"), self.world.revisions()[join]
        yield from self.click(
            "repaint", to="compose", eye=eye.tolist(), target=(eye + SPOT).tolist(), radius=LASSO
        )
        assert self.world.revisions()[join] != revision
        self.spots = [before, self._spot(eye, "after")]

    def find_the_stroke(self, world: Any) -> None:
        found = self._spot(world.eye_of(self.repainted), "exported")
        before, after = (float(np.std(found - spot)) for spot in self.spots)
        print(f"The file's spot is {after:.3f} off the repainted one, and {before:.3f} off the old")
        assert after < 0.7 * before

    def arrange_objects(self) -> Steps:
        """The nearest object of the first stop is taken for the bush, unless they are named."""
        yield from self.press("show_mesh")
        own = [body for body in self.members("object") if body.name.startswith("object_0_")]
        nearest = [body.name for body in sorted(own, key=lambda body: body.location.length)]
        self.bush, self.rock = self.bush or nearest[0], self.rock or nearest[1]
        self.select(self.bush)
        yield from self.press("object.delete")
        assert self.stored() == {self.bush: 0}
        yield from self.undo_and_redo({})
        start = self.select(self.rock).matrix_world.translation.copy()
        yield from self.press("transform.translate", value=PUSH)
        self.places[self.rock] = start + Vector(PUSH)
        assert self.stored() == {self.bush: 0, self.rock: 1}
        yield from self.undo_and_redo({self.bush: 0})
        yield from self.look("objects")

    def add_a_cube(self) -> Steps:
        layer = bpy.context.view_layer
        layer.active_layer_collection = layer.layer_collection.children[self.collection.name]
        yield from self.press("mesh.primitive_cube_add", size=CUBE, location=(*self.cube_at, 1))
        yield from self.press("drop_to_ground")
        self.places["Cube"] = bpy.data.objects["Cube"].matrix_world.translation.copy()
        assert abs(self.places["Cube"].z - CUBE / 2) < 0.3
        yield from self.undo_and_redo()
        shadow = self._shadow()
        for sun in self.members("sun"):
            if (
                toward := sun.matrix_world.col[2].xy
            ).length < 0.1:  # An overcast sky's light comes from above.
                continue
            askew = math.degrees(shadow.angle(-toward))
            print(f"The cube's shadow lies {askew:.0f}° from straight away from the sun")
            assert askew < ASKEW
        yield from self.look("cube")

    @contextmanager
    def _camera(self, location: Any) -> Iterator[Any]:
        """Film with Cycles through a new camera, which looks straight down."""
        scene, camera = bpy.context.scene, bpy.data.objects.new("Glance", bpy.data.cameras.new("Glance"))
        scene.collection.objects.link(camera)
        before, camera.location, camera.data.clip_end = (scene.render.engine, scene.camera), location, 2000
        scene.render.engine, scene.camera, scene.view_settings.view_transform = "CYCLES", camera, "Standard"
        scene.render.resolution_x = scene.render.resolution_y = PIXELS
        scene.cycles.samples, scene.cycles.use_denoising = 16, False
        yield camera
        scene.render.engine, scene.camera = before
        bpy.data.batch_remove([camera, camera.data])

    def _grey(self, name: str) -> Any:
        bpy.context.scene.render.filepath = str(self.project / name)
        bpy.ops.render.render(write_still=True)
        picture = bpy.data.images.load(str(self.project / name))
        grey = np.reshape(picture.pixels[:], (PIXELS, PIXELS, 4))[..., :3].mean(axis=2)
        bpy.data.images.remove(picture)
        return grey

    def _shadow(self) -> Vector:
        """From the cube to the middle of the ground that it darkens, as Cycles sees that from above."""
        cube, greys = bpy.data.objects["Cube"], []
        with self._camera(cube.location + Vector((0, 0, ABOVE))) as camera:
            camera.data.type, camera.data.ortho_scale, cube.visible_camera = "ORTHO", ACROSS, False
            for cube.hide_render in (True, False):
                greys.append(self._grey("above.png"))
        cube.visible_camera = True
        rows, columns = np.nonzero(greys[1] < SHADE * greys[0])
        assert 0 < len(rows) < PIXELS**2 / 2 and np.median(np.abs(greys[1] - greys[0])) < 0.02
        return Vector((columns.mean() + 0.5 - PIXELS / 2, rows.mean() + 0.5 - PIXELS / 2))

    def insert_and_remove_a_stop(self) -> Steps:
        before, files = self.world, [{"name": self.panorama.name}]
        yield from self.press("insert", True, index=1, directory=str(self.panorama.parent), files=files)
        assert len(self.members("part")) == len(before.parts) + 2
        print("The insertion took", self.world.timings)
        yield from self.undo_and_redo()
        self.collection.sphericaldreamer.stop = 1  # The undo during the job took that choice back.
        yield from self.look("inserted")
        yield from self.press("remove", index=1)
        assert self.world.parts == before.parts
        print("The removal took", self.world.timings)
        yield from self.undo_and_redo()
        yield from self.press("show_mesh")
        self.find_the_changes()

    def film(self) -> Steps:
        """A crane rises at a station, and looks at what was kept there."""
        scene, (sphere, _, degrees) = bpy.context.scene, self.wishes[0]
        yield from self.press("object.camera_add", location=self.world.stations[sphere])
        scene.camera = camera = bpy.context.object
        camera.rotation_euler, camera.data.lens = toward(self.world, sphere, degrees), LENS
        scene.frame_end, scene.render.resolution_x, scene.render.resolution_y = FRAMES, 1920, 1080
        for frame, camera.location.z in zip((1, FRAMES), CRANE, strict=True):
            camera.rotation_euler.x -= 0.2 * (frame > 1)
            for path in ("location", "rotation_euler"):
                camera.keyframe_insert(path, frame=frame)
        self.crane = _poses(camera, 1)
        width, path = 480 if self.hands else 64, str(self.project / f"{self.folder}.mp4")
        yield from self.click("render_video", filepath=path, width=width, samples=4)
        clip = bpy.data.movieclips.load(path)
        assert (clip.frame_duration, clip.size[0]) == (FRAMES, width) and not self.members("camera")
        bpy.data.movieclips.remove(clip)

    def export(self) -> Steps:
        """The last part that shows no change is hidden."""
        world, path = self.world, str(self.project / f"{self.folder}.glb")
        changed = {f"spheres/{sphere:03d}" for sphere, *_ in [(0,), *self.wishes]} | {self.repainted}
        hidden = [part for part in world.finished_parts() if part not in changed][-1]
        yield from self.press("hide_part", part=hidden)
        yield from self.click("export", filepath=path, kind="mesh.glb")
        bpy.ops.wm.save_mainfile()
        yield partial(bpy.ops.wm.read_homefile, use_empty=True)
        bpy.ops.import_scene.gltf(filepath=path)
        assert "sphere_000" in bpy.data.objects and hidden.replace("s/", "_") not in bpy.data.objects
        self.find_the_changes()
        for stop, station in enumerate(world.stations):
            if f"sphere_{stop:03d}" in bpy.data.objects:
                assert math.dist(bpy.data.objects[f"spawn_{stop:03d}"].location.xy, station[:2]) < 0.01
        camera = bpy.data.objects["camera"]
        assert np.allclose(_poses(camera, 0), self.crane, atol=1e-3)
        assert math.isclose(math.tan(camera.data.angle_y / 2), 36 * 9 / 16 / 2 / LENS, rel_tol=1e-3)
        self.find_what_stays(world)
        self.find_the_stroke(world)

    def move_and_reopen(self) -> Steps:
        self.project = Path(shutil.move(self.project, self.project.with_name("moved prôject")))
        yield partial(bpy.ops.wm.open_mainfile, filepath=str(self.project / "scene.blend"))
        yield from self.settle()
        assert self.world.folder.parent == self.project and self.stored() == {self.bush: 0, self.rock: 1}
        assert bpy.context.scene.camera.animation_data and bpy.ops.sphericaldreamer.take_back.poll()
        self.find_the_changes()

    def find_the_changes(self) -> None:
        bpy.context.view_layer.update()
        # In an export, an object's name may go on to say what it is.
        found = {item.get("object", item.name): item for item in bpy.context.scene.objects}
        assert self.bush not in found
        for name, place in self.places.items():
            assert (found[name].matrix_world.translation - place).length < 0.01, name

    def chapters(self) -> list[Callable[[], Steps]]:
        return [
            self.open_world,
            self.choose_what_stays,
            self.repaint,
            self.arrange_objects,
            self.add_a_cube,
            self.insert_and_remove_a_stop,
            self.film,
            self.export,
            self.move_and_reopen,
        ]
