"""Worlds to be toured in the page: a room that was photographed in a loop, and an open area with a rock."""

from dataclasses import replace

import export_scene as scene
import furnished
import numpy as np
from photographed import photographed
from sphericaldreamer.core.route.graph import Graph, Link
from sphericaldreamer.core.route.poses import BY_EYE_HEIGHT, Pose
from sphericaldreamer.core.route.safe_region import SafeRegion, enclosed
from sphericaldreamer.core.spec import Label, Stop, WorldSpec
from sphericaldreamer.core.storage.world import World

PILLAR = furnished.Box((0.65, 1.15), (0.5, 1.0), (0, 3), (200, 60, 50))
ROOM = {name: box for name, box in furnished.FLAT.items() if "step" not in name} | {"pillar": PILLAR}
ROUND_PILLAR = [(0.0, 0.0), (1.8, 0.0), (1.8, 1.5), (0.0, 1.5)]
ROOM_FENCE = (-2.0, -1.9, 3.1, 1.9)  # West, south, east and north.
SHARED = "Riverside apartment 4B, second floor of the east wing, "
NAMES = [SHARED + own for own in ("hall", "dining table", "by the picture", "cupboard")]
VIEWS = [(0.0, -10.0), (-70.0, -25.0), (135.0, 0.0), (180.0, 5.0)]
LABEL = "<b>Oak</b> &amp; 森\n<img src=x onerror=alert(1)>"
LABEL_AT = (3.4, -1.2, 1.5)  # On the wall beside the door.
RADIUS = 12.0  # m of the area.
ROCK, ROCK_RADIUS = (5.0, -4.0), 1.2


def make_loop(folder):
    stops = [Stop(panorama="a.jpg", name=name, view=view) for name, view in zip(NAMES, VIEWS, strict=True)]
    stops[0] = replace(stops[0], labels=(Label(LABEL, (*LABEL_AT[:2], LABEL_AT[2] - furnished.EYE)),))
    poses = [Pose(0, (*at, 0), 0.0, (0, 0, 0), furnished.EYE, BY_EYE_HEIGHT) for at in ROUND_PILLAR]
    spec = WorldSpec(tuple(stops), quality="draft", eye_height=furnished.EYE)
    world = World(folder, spec, poses=poses, complete=True)
    closing = Link(3, 0, np.linspace(*world.stations[[3, 0]], len(world.graph.links[0].line)).round(4))
    world.fixed_graph = Graph(world.graph.places, (*world.graph.links, closing))
    world.headings = [-world.graph.forward(stop) for stop in range(len(stops))]
    outline = np.take(ROOM_FENCE, [(0, 1), (2, 1), (2, 3), (0, 3)])
    world.safe_region = SafeRegion(tuple(enclosed(0, furnished.EYE, outline)))
    return photographed(world, ROOM)


def make_area(folder):
    angles, foot = np.linspace(0, 2 * np.pi, 48, endpoint=False), np.array([*ROCK, 0.0])
    circle = SafeRegion(tuple(enclosed(0, 1.7, RADIUS * np.column_stack([np.cos(angles), np.sin(angles)]))))
    rock = scene.body(foot, radius=ROCK_RADIUS)
    return scene.stored_world(folder, scene.plain(), [(rock, foot)], safe_region=circle)
