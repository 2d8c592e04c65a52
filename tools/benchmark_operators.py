"""Press the add-on's buttons on one world in the bpy module, and print a JSON line of times for each.

`benchmark.py` runs this, with a world to change and a panorama to insert.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import bpy

REPOSITORY = "benchmark"
PACKAGE = f"bl_ext.{REPOSITORY}.sphericaldreamer"
# Every other operator is pressed. `walkthrough.py` times some of these in a window.
LEFT_OUT = {
    "It needs a window": ("walk", "click_photographs", "paste_token"),
    "It needs a download, a card or a cluster": ("set_up", "paint", "check_cluster"),
    "It deletes what Set Up has installed": ("uninstall", "delete_former"),
    "It starts or stops `generate`": ("generate", "try_example", "promote", "cancel"),
}
Press = tuple[str, dict[str, Any]]


def install(folder: Path) -> None:
    os.environ["BLENDER_USER_RESOURCES"] = str(folder)
    build = Path(__file__).with_name("build_extension.py")
    system = {"linux": "linux-x64", "darwin": "macos-arm64"}[sys.platform]
    subprocess.run([sys.executable, build, "--platform", system, "--out", folder], check=True)
    context: Any = bpy.context
    bpy.ops.wm.read_factory_settings()
    context.preferences.extensions.repos.new(name=REPOSITORY, module=REPOSITORY)
    archive = str(next(folder.glob("*.zip")))
    bpy.ops.extensions.package_install_files(filepath=archive, repo=REPOSITORY, enable_on_install=True)  # pyright: ignore[reportAttributeAccessIssue]
    context.preferences.addons[PACKAGE].preferences.python = sys.executable


def presses(world: Path, spare: Path) -> Iterator[Press]:
    """Yield them in an order in which each can work. What lies between the yields is not timed."""
    stations = json.loads((world / "world.json").read_bytes())["stations"]
    stop, count = len(stations) // 2, len(stations)
    part, before, (x, y, z) = f"spheres/{stop:03d}", max(stop - 1, 0), stations[stop]
    files = {"directory": str(spare.parent), "files": [{"name": spare.name}]}
    yield from (("add_panoramas", files), ("edit_list", {"rows": "panoramas", "edit": "DOWN"}))
    yield from (("add_walk", files), ("example_prompt", {}))
    yield from ((name, {"directory": str(world)}) for name in ("open_world", "find_folder"))
    yield from ((name, {}) for name in ("reload", "photo_colours", "use_sky", "match_sun", "dismiss"))
    yield from ((name, {"index": stop}) for name in ("choose", "jump", "take_handle"))
    yield from (("drop_handle", {}), ("rename", {"index": stop, "text": "Gate"}))
    yield from (("use_view", {"index": stop}), ("add_label", {"text": "Gate"}))
    for switch in ("shadows", "photographs", "safe_region"):
        yield from [(switch, {})] * 2
    yield from [("hide_part", {"part": part})] * 2
    yield from [("isolate_layer", {"layer": 0})] * 2
    yield "select_layer", {"layer": 0}
    bpy.ops.object.mode_set(mode="OBJECT")
    yield from (("show_points", {"whole": True}), ("show_mesh", {}), ("show_points", {}), ("fly_through", {}))
    bpy.ops.mesh.primitive_cube_add(size=0.5, location=(x + 1, y, z))
    yield "drop_to_ground", {}
    yield "export", {"filepath": str(world.with_suffix(".glb"))}
    bpy.ops.object.camera_add(location=(x, y, z))
    scene: Any = bpy.context.scene
    scene.camera, scene.frame_end = bpy.context.object, 3
    yield "render_video", {"filepath": str(world.with_suffix(".mp4")), "camera": "SCENE", "width": 640}
    yield "repaint", {"to": "compose", "eye": (x, y, z), "target": (x + 2, y + 1, z - 1.7)}
    yield from (("repaint_again", {}), ("take_back", {}), ("resume", {}))
    yield "pick_object", {"origin": (x, y, z), "direction": (1, 1, -1)}
    yield "insert", {"index": stop, **files}
    yield from (("swap", {"index": before}), ("remove", {"index": before}))
    yield "keep", {"index": stop, "wishes": "--thing=0"}
    yield "take_handle", {"index": stop}
    handle: Any = bpy.context.object
    handle.location.y += 1
    yield from (("apply_handle", {}), ("redo", {"part": part, "seed": 1}))
    yield from (("choose_sky", {"one_sky": True}), ("forget", {}))
    yield "branch", {"index": stop, "panorama": str(spare), "distance": 12}
    yield from (("link", {"index": before, "other": count}), ("unlink", {"index": count}))
    yield "replace", {"index": count, "filepath": str(spare)}
    yield "relink", {"index": before, "kind": "tunnel"}
    yield from (("refine", {"beside_path": False, "use_camera": True}), ("show_refinement", {"show": False}))


def press(name: str, settings: dict[str, Any], jobs: Any, watching: Any) -> dict[str, Any]:
    """Do what Blender's timers would, and take the longest time for which the window could not answer."""
    held, start, error = [0.0], time.perf_counter(), ""

    def holding(call: Callable[[], Any]) -> Any:
        began = time.perf_counter()
        result = call()
        held.append(time.perf_counter() - began)
        return result

    jobs.status.error = None
    try:
        holding(lambda: getattr(bpy.ops.sphericaldreamer, name)(**settings))  # pyright: ignore[reportAttributeAccessIssue]
    except RuntimeError as refusal:
        error = str(refusal)
    while pause := holding(jobs.poll):
        time.sleep(pause)
    layer: Any = bpy.context.view_layer
    holding(layer.update)
    holding(watching.catch_up)
    error = " ".join(str(jobs.status.error or error).split())
    return {"operator": name, "seconds": time.perf_counter() - start, "held": max(held), "error": error}


def main() -> None:
    with tempfile.TemporaryDirectory() as profile:
        install(Path(profile))
        jobs: Any = importlib.import_module(f"{PACKAGE}.sphericaldreamer_addon.running.jobs")
        watching = importlib.import_module(f"{PACKAGE}.sphericaldreamer_addon.running.watching")
        jobs.BLOCKING = False
        context: Any = bpy.context
        viewport = next(area for area in context.screen.areas if area.type == "VIEW_3D")
        unpressed = set(dir(bpy.ops.sphericaldreamer)).difference(*LEFT_OUT.values())  # pyright: ignore[reportAttributeAccessIssue]
        for name, settings in presses(*map(Path, sys.argv[1:])):
            unpressed.discard(name)
            with context.temp_override(area=viewport):
                print(f"\n{json.dumps(press(name, settings, jobs, watching))}", flush=True)
    print(*(f"The benchmark never presses {name}." for name in unpressed), file=sys.stderr, flush=True)
    os._exit(bool(unpressed))  # The bpy module of 4.5 can wait for ever at exit.


if __name__ == "__main__":
    main()
