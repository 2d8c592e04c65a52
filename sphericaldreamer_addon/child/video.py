"""The script that renders a copy of the user's file to a video, in a background Blender."""

import importlib
import json
import os
import runpy
import sys
import threading
import time
from pathlib import Path
from typing import Any

import bpy


def _end_with_parent() -> None:
    while os.read(0, 1024):
        pass
    os._exit(1)


def _configure(scene: Any, out: str, width: int, panoramic: bool, samples: int, photo_colours: bool) -> None:
    render = scene.render
    render.engine = "CYCLES"  # EEVEE has no 360° camera, and needs a display.
    scene.cycles.samples = samples
    render.use_persistent_data, render.use_sequencer, render.use_border = True, False, False
    height = width // 2 if panoramic else max(width * render.resolution_y // render.resolution_x, 4)
    render.resolution_x, render.resolution_y = width // 2 * 2, height // 2 * 2
    render.resolution_percentage = 100
    for lens in bpy.data.cameras if panoramic else ():
        lens.type, lens.panorama_type = "PANO", "EQUIRECTANGULAR"
        for limit in ("latitude_min", "latitude_max", "longitude_min", "longitude_max"):
            setattr(lens, limit, lens.bl_rna.properties[limit].default)
    if photo_colours:
        view = scene.view_settings
        view.view_transform, view.look, view.exposure, view.gamma = "Standard", "None", 0, 1
    if bpy.app.version >= (5, 0):
        render.image_settings.media_type = "VIDEO"
    render.image_settings.file_format = "FFMPEG"
    render.ffmpeg.format, render.ffmpeg.codec, render.ffmpeg.constant_rate_factor = "MPEG4", "H264", "HIGH"
    render.filepath = out


def _fly(scene: Any, camera: Any) -> None:
    scene.camera, scene.render.resolution_x, scene.render.resolution_y = camera, 16, 9
    scene.timeline_markers.clear()  # They can switch cameras.
    if camera.animation_data and camera.animation_data.action:
        scene.frame_start, scene.frame_end = map(round, camera.animation_data.action.frame_range)


def main(blend: str, scene: str, flight: str | None, **options: Any) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    bpy.ops.wm.open_mainfile(filepath=blend, load_ui=False)
    shot = bpy.data.scenes[scene]
    if flight:
        _fly(shot, bpy.data.objects[flight])
    _configure(shot, **options)
    launcher = runpy.run_path(str(Path(__file__).with_name("launcher.py")))
    following = launcher["addon_module"]("scene.light.following")
    following.key_sun(shot)
    # The world itself has no noise. Some distributions build Blender without a denoiser.
    can_denoise = importlib.import_module("_cycles").with_openimagedenoise
    shot.cycles.use_denoising &= can_denoise and any(map(following.is_users_object, shot.objects))
    frames, start = shot.frame_end - shot.frame_start + 1, time.monotonic()

    def report(rendered: Any, *_: Any) -> None:
        done = rendered.frame_current - rendered.frame_start + 1
        left = round((time.monotonic() - start) / done * (frames - done))
        progress = {"stage": f"Frame {done} of {frames}", "fraction": done / frames, "seconds_left": left}
        print(json.dumps({"event": "progress", **progress}), flush=True)

    bpy.app.handlers.render_post.append(report)
    bpy.ops.render.render(animation=True, scene=shot.name)
    os._exit(0)  # The video is closed by now, and the bpy module of 4.5 can hang while it shuts down.


if __name__ == "__main__":
    main(**json.loads(sys.argv[-1]))
