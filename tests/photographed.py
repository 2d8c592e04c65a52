"""A captured site that is written out directly: a flat without a ceiling, at its true depth.

Its surface is much blurrier than its photographs. The table is an object of the first stop.
"""

import sys
from pathlib import Path

import furnished
import numpy as np
from sphericaldreamer.core.fusion.exposure import apply_gain
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.colour import graded, to_bytes, to_linear, to_srgb
from sphericaldreamer.core.geometry.projection import panorama_rays
from sphericaldreamer.core.geometry.resampling import resample
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.atomic import write_json
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.objects.catalogue import WorldObject
from sphericaldreamer.core.storage.objects.listing import foot_of, store_part
from sphericaldreamer.core.storage.objects.outlines import Identity, Outline
from sphericaldreamer.core.storage.objects.placements import Stand
from sphericaldreamer.core.storage.steps import file_hash
from sphericaldreamer.core.storage.world import World, sphere_name
from sphericaldreamer.core.types import Layer, Sheet

WIDTH = 256
BOXES = {name: box for name, box in furnished.FLAT.items() if name != "ceiling" and "step" not in name}
TABLE = list(BOXES).index("table")
PLACES = [(0.0, 0.0), (0.9, 0.0), (1.8, 0.0)]
YAWS = [0.0, 90.0, -45.0]
TONES = [1.0, 0.6, 1.5]  # By which each photograph is brought to the site's tone.
STRANGER = (255, 0, 255)  # Who passes through the second photograph, and is painted into the third.


def truth(place, boxes=BOXES, width=WIDTH):
    """Return the colour, depth and box of each pixel, in the world's axes."""
    with np.errstate(invalid="ignore"):
        colour, depth, shown = furnished.cast(place, width, list(boxes.values()))
    rays, sky = panorama_rays(width), np.isinf(depth)
    clouds = (130, 160, 210) + 25 * np.sin(15 * rays[..., :1]) * np.sin(12 * rays[..., 1:2])
    return (
        to_bytes(np.where(sky[..., None], clouds, colour)),
        np.minimum(depth, 400),
        np.where(sky, -1, shown),
    )


def _sheet(name, layer, station, colour, depth, mask):
    closed = (np.hstack([plane, plane[:, :1]]) for plane in (panorama_rays(WIDTH), colour, depth, mask))
    rays, colour, depth, mask = closed
    return Sheet(name, layer, (station + rays * depth[..., None]).astype(np.float32), colour, mask)


def _store_surface(world, stop, gain, boxes):
    station, bare = world.stations[stop], {name: box for name, box in boxes.items() if name != "table"}
    colour, depth, shown = truth(station[:2], bare)
    colour = apply_gain(to_bytes(wrapped.weighted_blur(colour, shown >= 0, 2)), np.array(gain))
    whole = wrapped.greatest_nearby(depth, 1) < 1.4 * depth
    plan = (station + panorama_rays(WIDTH) * depth[..., None])[..., None, :2]
    own = wrapped.dilate(np.linalg.norm(plan - world.stations[:, :2], axis=-1).argmin(axis=2) == stop, 2)
    sheets = [
        _sheet("surface", Layer.GROUND, station, colour, depth, own & wrapped.dilate(shown == 0, 1) & whole),
        _sheet("land", Layer.BACKGROUND, station, colour, depth, own & (shown > 0) & whole),
    ]
    clouds, things = [resample(sheet, station[None].astype(np.float32), WIDTH) for sheet in sheets], []
    if stop == 0:
        colour, depth, shown = truth(station[:2], boxes)
        is_table = shown == list(boxes).index("table")
        sheets.append(_sheet("object-001", Layer.FOREGROUND, station, colour, depth, is_table))
        clouds.append(resample(sheets[-1], station[None].astype(np.float32), WIDTH))
        identity = Identity("stop-0", "0", Outline(-33, -28, 30, 25, (-33, -28)))
        things = [
            WorldObject("object_0_327", identity, Stand(tuple(station), 0, foot_of(sheets[-1])), "object-001")
        ]
    store_part(world, sphere_name(stop), sheets, clouds, things)


def _store_photograph(world, stop, boxes):
    colour, depth, shown = truth(world.stations[stop, :2], boxes)
    files = (
        {"backdrop.png": to_bytes(wrapped.blur(truth(PLACES[0], {"floor": BOXES["floor"]})[0], 3))}
        if stop == 0
        else {}
    )
    colour = to_srgb(graded(to_linear(colour), np.float32(1 / TONES[stop % 3]), np.ones(3)))
    stranger = np.zeros(depth.shape, bool)
    stranger[WIDTH // 4 : WIDTH // 4 + 12, 40:52] = stop in (1, 2)
    colour[stranger] = STRANGER
    files |= {"panorama.png": colour, "depth.exr": depth, "sky.png": shown < 0}
    files |= {"passing.png": stranger & (stop == 1), "removed.png": stranger & (stop == 2)}
    files["exposure.exr"] = np.full((8, 16, 3), TONES[stop % 3], np.float32)
    paths = {name: world.file(sphere_name(stop), name) for name in files}
    for name, picture in files.items():
        write_image(paths[name], wrapped.turn(picture, -world.yaw(stop)))
    made = {name: [file_hash(path)] for name, path in paths.items()}
    write_json(world.file(sphere_name(stop), "steps.json"), {"origin": "", "steps": {}, "made": made})


def make_site(folder, gain=(1.0, 1.0, 1.0)):
    """A `gain` is what would have matched the site to another place."""
    poses = [Pose(0, (*at, 0), yaw, (0, 0, 0), furnished.EYE) for at, yaw in zip(PLACES, YAWS, strict=True)]
    spec = WorldSpec((Stop(panorama="a.jpg"),) * 3, quality="draft", eye_height=furnished.EYE)
    world = World(folder, spec, poses=poses, complete=True)
    world.headings = [yaw - world.graph.forward(stop) for stop, yaw in enumerate(YAWS)]
    return photographed(world, BOXES, gain)


def photographed(world, boxes, gain=(1.0, 1.0, 1.0)):
    """Store what each station sees of some boxes. The floor is the first, and one is a table."""
    for stop in range(len(world.stations)):
        _store_photograph(world, stop, boxes)
        _store_surface(world, stop, gain, boxes)
        world.parts[sphere_name(stop)] = "0"
    write_json(world.file("exposure.json"), {"stop": 0 if gain == (1, 1, 1) else 9})
    world.save()
    return world


if __name__ == "__main__":
    # FOLDER X Y ...: a world, and beside it the true view from each place, at half its width.
    make_site(Path(sys.argv[1], "world"))
    for number, place in enumerate(np.array(sys.argv[2:], float).reshape(-1, 2)):
        write_image(Path(sys.argv[1], f"{number}.png"), wrapped.resize(truth(place)[0], WIDTH // 2))
