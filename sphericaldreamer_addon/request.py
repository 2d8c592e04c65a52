"""The panel's settings as a `WorldSpec`, and the folder that such a world goes to."""

import hashlib
import json
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.errors import UserError
from ..core.geometry.lines import walked_along
from ..core.models.cached import download_gb
from ..core.models.presets import PRESETS, Preset
from ..core.route.branching.checks import require_sound
from ..core.route.branching.spreading import Stretch, is_closed, spread, stops_that_fit, stretches_of
from ..core.route.planning import plan_graph
from ..core.spec import EACH_SKY, MAX_AREA_POINTS, MAX_SPHERES, ModelChoice, Point, Stop, WorldSpec
from ..core.types import Array
from .preferences import chosen_path, preferences
from .properties import MODEL_FIELDS
from .scene.curves import curve_lines
from .scene.world_links import folder_of, worlds_in


def bundled_panorama(name: str) -> Path:
    """Find one of the CC0 panoramas that ship with Blender."""
    for light in bpy.context.preferences.studio_lights:
        if light.type == "WORLD" and light.name == f"{name}.exr":
            return Path(light.path)
    raise UserError(f"This Blender does not include {name}.exr.", "Add a panorama of your own.")


def missing_source(settings: Any) -> str | None:
    """Say what to do before Generate can work."""
    own = [bool(stop.prompt.strip() or stop.panorama) for stop in settings.stops]
    if settings.source == "PICTURE":
        return None if settings.picture else "Choose a picture first"
    if settings.source == "WALK":
        return None if any(item.path for item in settings.walk) else "Add photographs or a video first"
    if own and all(own):
        return None
    if settings.source == "PROMPT":
        return None if settings.prompt.strip() else "Type a prompt first"
    return None if any(item.path for item in settings.panoramas) else "Add a panorama first"


def presets_for(name: str, generative: bool) -> list[Preset]:
    """Only the worker can ask the card for its memory, so Automatic may mean one of two."""
    if name in PRESETS:
        return [PRESETS[name]]
    return [PRESETS["light"], PRESETS["best"]] if generative else [PRESETS["photo"]]


def possible_presets(settings: Any) -> list[Preset]:
    if settings.source == "WALK":
        return presets_for(settings.preset, False)
    painted = any(stop.prompt.strip() and not stop.panorama for stop in settings.stops)
    return presets_for(
        settings.preset, settings.source != "PANORAMAS" or (painted and not settings.panoramas)
    )


def gigabytes_left(presets: list[Preset]) -> list[float]:
    if preferences().cluster:
        return [0.0] * len(presets)
    cache = preferences().model_cache
    return [download_gb(preset, chosen_path(cache) if cache else None) for preset in presets]


def download_facts(presets: list[Preset]) -> list[str]:
    left = gigabytes_left(presets)
    sizes = " or ".join(f"{math.ceil(round(10 * size, 6)) / 10:g}" for size in left)
    download = f"{sizes} GB to download, once{', by your card' * (len(presets) > 1)}"
    licence = max((preset.licence for preset in presets), key=len)
    place = download if any(left) else "downloaded"
    if preferences().cluster:
        names = " or ".join(preset.name for preset in presets)
        place = f"{names}, on the cluster{', by its smallest card' * (len(presets) > 1)}"
    facts = [f"Models: {place}. {licence}."]
    if not all(preset.run_with_real_weights for preset in presets):
        facts.append("Not yet run with real weights.")
    return facts


def existing_file(text: str) -> str:
    """A folder will do too: the worker takes the pictures in it."""
    path = chosen_path(text)
    if not path.exists():
        raise UserError(f"The file {path} does not exist.", "Choose it again.")
    return str(path)


def _reading(settings: Any) -> dict[str, Any]:
    """Return the fields of a stop that say how its panorama is read."""
    return {
        "projection": settings.projection,
        "nadir_patch": round(math.degrees(settings.nadir_patch), 2),
        "keep_rig": settings.keep_rig,
        "horizon": round(settings.horizon, 4) if settings.use_horizon else None,
    }


def panorama_stop(settings: Any, file: str) -> Stop:
    return Stop(panorama=existing_file(file), **_reading(settings))


def panorama_options(settings: Any) -> list[str]:
    """Say the same as options of the command line."""
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in (_reading(settings) | {"remove_people": settings.remove_people}).items()
        if value is not None and value is not False
    ]


def _stop(settings: Any, index: int, count: int) -> Stop:
    heading = round(math.degrees(settings.heading), 2) if settings.use_heading else None
    prompt = "" if settings.source == "PANORAMAS" else settings.prompt
    files = [item.path for item in settings.panoramas if item.path] if settings.source == "PANORAMAS" else []
    panorama = files[index % len(files)] if files else ""
    if heading is not None and files:  # A file that comes round again is turned, as on the command line.
        heading = (heading + index // len(files) * 360 / math.ceil(count / len(files))) % 360
    if settings.stops:
        last = len(settings.stops) - 1
        own = settings.stops[min(index, last)]
        if index <= last or not (panorama or prompt.strip()):  # With no other source, the last stop goes on.
            prompt, panorama = own.prompt.strip() or prompt, own.panorama or panorama
    if panorama:
        return replace(panorama_stop(settings, panorama), prompt=prompt, heading=heading)
    if settings.source == "PICTURE" and (index == 0 or not prompt.strip()):
        fov = round(math.degrees(settings.picture_fov), 2) or None
        return Stop(image=existing_file(settings.picture), prompt=prompt, image_fov=fov, heading=heading)
    if not prompt.strip():
        raise UserError(
            f"Sphere {index} has no prompt or panorama.", "Type a prompt that describes the place."
        )
    return Stop(prompt=prompt, heading=heading)


def _outline(curve: Any, context: Any) -> Array:
    first, *others = curve_lines(curve, context)
    if others or not is_closed(first):
        raise UserError(
            f"The curve {curve.name} is not one closed outline.",
            "Keep one spline, and close it with Toggle Cyclic.",
        )
    return first[: -1 : math.ceil((len(first) - 1) / MAX_AREA_POINTS)]


def _spheres_on(settings: Any, lines: list[Array], stretches: list[Stretch]) -> int:
    if not (lines and settings.whole_curve):
        return settings.spheres
    length = sum(float(walked_along(line)[-1]) for line in lines)
    count = (
        stops_that_fit(stretches, settings.spacing)
        if stretches
        else int(length / settings.spacing + 1e-3) + 1
    )
    if not 2 <= count <= MAX_SPHERES:
        raise UserError(
            f"The curve is {length:.1f} m long, and spheres are {settings.spacing:g} m apart.",
            f"Scale it to hold from 2 to {MAX_SPHERES} spheres.",
        )
    return count


def _stops_and_ground(context: Any) -> tuple[dict[str, Any], Point | None]:
    """Return those fields of the spec, and where in the scene the curves put the world's origin."""
    settings = context.scene.sphericaldreamer
    if settings.source == "WALK":
        return {
            "stops": tuple(panorama_stop(settings, item.path) for item in settings.walk if item.path)
        }, None
    lines = curve_lines(settings.curve, context) if settings.curve else []
    drawn = {"area": _outline(settings.area, context)} if settings.area else {}
    # A world starts where its curve does, or else in the middle of its area.
    origin = lines[0][0] if lines else drawn["area"].mean(axis=0) if drawn else None
    stretches = []
    if len(lines) == 1 and not is_closed(lines[0]):
        drawn["path"] = lines[0]
    elif lines:
        stretches = stretches_of([line - origin for line in lines])
    count = _spheres_on(settings, lines, stretches)
    stops = tuple(_stop(settings, index, count) for index in range(count))
    fields = {name: tuple(map(tuple, np.round(line - origin, 3).tolist())) for name, line in drawn.items()}
    fields |= {"stops": spread(stops, stretches) if stretches else stops, "radius": round(settings.radius, 3)}
    return fields, None if origin is None else tuple(origin.tolist())


def requested_world(context: Any) -> tuple[WorldSpec, Point | None]:
    """Return the spec, and where its origin is in the scene if it follows a curve."""
    settings = context.scene.sphericaldreamer
    fields, origin = _stops_and_ground(context)
    spec = WorldSpec(
        **fields,
        seed=settings.seed,
        quality=settings.quality,
        layout=settings.layout,
        eye_height=round(settings.eye_height, 3),
        spacing=None if settings.auto_spacing else round(settings.spacing, 3),
        sky=settings.sky_sphere if settings.one_sky else EACH_SKY,
        match_colour=settings.match_colour,
        true_size=settings.true_size,
        remove_people=settings.remove_people,
        models=ModelChoice(settings.preset),
    )
    require_sound(spec, plan_graph(spec))  # A bad curve is refused here, before any process starts.
    return spec, origin


def _model(text: str) -> str:
    return str(chosen_path(text)) if text.startswith(("//", "~")) else text


def model_options(settings: Any) -> list[str]:
    """Write them with "=", so that no value is taken for an option."""
    chosen = {field: getattr(settings, field).strip() for field in MODEL_FIELDS}
    options = [f"--{field.replace('_', '-')}={_model(text)}" for field, text in chosen.items() if text]
    return options + [
        f"--lora={_model(lora.model.strip())}:{lora.weight:g}"
        for lora in settings.loras
        if lora.model.strip()
    ]


def worlds_folder(settings: Any) -> Path:
    """It is never Blender's folder for the extension, which is deleted with it."""
    if settings.folder:
        if settings.folder.startswith("//") and not bpy.data.filepath:
            raise UserError(
                f"{settings.folder} is relative to a file that is not saved.", "Save the .blend first."
            )
        return chosen_path(settings.folder)
    return (Path(bpy.data.filepath).parent if bpy.data.filepath else Path.home()) / "SphericalDreamer"


def folder_for(scene: Any, spec: WorldSpec, options: list[str]) -> Path:
    """Name it after the request: the same one resumes, even after a crash, and no other overwrites it."""
    files = [Path(name) for stop in spec.stops if (name := stop.file)]
    versions = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    digest = hashlib.sha256(json.dumps([spec.to_json(), options, versions]).encode()).hexdigest()[:8]
    words = re.findall(r"[^\W_]+", files[0].stem if files else spec.stops[0].prompt)
    name = f"{'-'.join(words[:4]).lower()[:32] or 'world'}-{digest}"
    started = (
        folder for folder in map(folder_of, worlds_in(scene)) if folder.name == name and folder.is_dir()
    )
    return next(started, None) or (worlds_folder(scene.sphericaldreamer) / name).resolve()
