"""Plays `story.py` in the Blender window that `walkthrough.py` has started, and gives it its cues."""

import json
import math
import runpy
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
from mathutils import Vector

PACKAGE = "bl_ext.user_default.sphericaldreamer"
TICK = 0.25  # s
SETTINGS = json.loads(sys.argv[-1])
OUT = Path(SETTINGS["out"])


def _viewport() -> dict[str, Any]:
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    return {"window": window, "area": area, "region": next(r for r in area.regions if r.type == "WINDOW")}


def _aim(eye: Vector, target: Vector) -> None:
    view = _viewport()["area"].spaces[0].region_3d
    view.view_location, view.view_distance = target, (target - eye).length
    view.view_rotation = (target - eye).to_track_quat("-Z", "Y")


def _framed() -> float:
    bpy.ops.view3d.view_all()
    return _viewport()["area"].spaces[0].region_3d.view_distance


def _cue(name: str, **settings: Any) -> Iterator[None]:
    yield
    (OUT / "next-cue").write_text(json.dumps([name, settings]))
    (OUT / "next-cue").rename(OUT / "cue")  # It must not be read half written.
    yield


def hands(name: str, settings: dict[str, Any]) -> Iterator[None]:
    """Fill in a dialog's numbers as if they had been used last, aim the view, and wait for the clicks."""
    last = bpy.context.window_manager.operator_properties_last(f"sphericaldreamer.{name}")
    for field in settings.keys() & {"width", "samples"}:
        setattr(last, field, settings[field])
    if "eye" in settings:
        _aim(Vector(settings["eye"]), Vector(settings["target"]))
    yield from _cue(f"click_{name}", **settings)


def look(name: str) -> Iterator[None]:
    """Stage a picture, and wait while the walkthrough works the window."""
    space, stations = _viewport()["area"].spaces[0], list(map(Vector, story.world.stations))
    sidebar = next(region for region in _viewport()["area"].regions if region.type == "UI")
    extent, before = None, story.state()
    if name == "world":
        sidebar.active_panel_category = "SphericalDreamer"
    elif name == "objects":
        extent = _framed()
        _aim(stations[0], story.places[story.rock])
    elif name == "cube":
        across = story.members("sun")[0].matrix_world.col[2].xyz.cross(Vector((0, 0, 1))).normalized()
        cube = story.places["Cube"]
        side = math.copysign(2.5, across.dot(stations[0] - cube))
        _aim(cube + side * across + Vector((0, 0, 1.4)), cube + Vector((0, 0, 0.3)))
        space.shading.type = "MATERIAL"
    elif name == "inserted":
        _aim(stations[1] + Vector((-9, -5, 6)), stations[1] + Vector((2, 0, -1.7)))
    yield from _cue(name)
    space.shading.type = "SOLID"
    assert not (story.members("handle") or story.members("net")) and story.state()[1:] == before[1:]
    if extent:
        print(f"Frame All stands {extent:.0f} m off before a walk, and {_framed():.0f} m after it")
        assert _framed() < 1.1 * extent


def _play() -> Iterator[Any]:
    faults = []
    for chapter in story.chapters():
        print(chapter.__name__, flush=True)
        try:
            yield from chapter()
        except Exception:  # Later chapters may still find other faults.
            traceback.print_exc()
            faults.append(chapter.__name__)
    held = {name: seconds.round(2).tolist() for name, seconds in story.held.items()}
    sys.stdout.flush()
    (OUT / "story.json").write_text(json.dumps({"faults": faults, "held": held}))


def _tick() -> float | None:
    if (OUT / "cue").exists():  # The clicks may have put another editor in the viewport's place.
        return TICK
    with bpy.context.temp_override(**_viewport()):
        step = next(steps, StopIteration)
    if callable(step) and step is not StopIteration:
        step()  # It loads a file, which frees the viewport.
    return None if step is StopIteration else TICK


bpy.context.preferences.view.show_splash = False
bpy.ops.extensions.package_install_files(
    filepath=SETTINGS["zip"], repo="user_default", enable_on_install=True
)
bpy.context.preferences.addons[PACKAGE].preferences.python = SETTINGS["python"]
bpy.data.batch_remove(list(bpy.data.objects))
_viewport()["area"].spaces[0].show_region_ui = True
Story = runpy.run_path(str(Path(__file__).with_name("story.py")))["Story"]
story = Story(PACKAGE, Path(SETTINGS["world"]), Path(SETTINGS["panorama"]), SETTINGS["cube"], look)
story.bush, story.rock = SETTINGS["objects"]
story.wishes = [(int(sphere), option, float(degrees)) for sphere, option, degrees in SETTINGS["wish"]]
story.hands = hands
steps = _play()
bpy.app.timers.register(_tick, first_interval=2, persistent=True)
