"""A hub, branches and a loop are built of open and closed stops, in whatever order those are met."""

from types import SimpleNamespace

import numpy as np
import pytest
from fakes import FakeModels, meadow, save_meadow
from sphericaldreamer.core.fusion.landscape.terrain import Terrain
from sphericaldreamer.core.fusion.landscape.wedges import Border, Wedge
from sphericaldreamer.core.pipeline import stage2_joins
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.route.half_links import half_links, rival_lines
from sphericaldreamer.core.route.planning import plan_graph
from sphericaldreamer.core.spec import Stop, Way, WorldSpec
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.types import Camera
from sphericaldreamer.core.worker.events import Silent
from thumbnails import WIDTH, thumbnails

RING = [(5 * np.cos(turn), 5 * np.sin(turn)) for turn in np.radians(np.arange(5, 360, 11))]
# The hub comes after a join that leads toward it, and closes a loop.
STOPS = [
    ("plain", (0, 0), ()),
    ("plain", (10, 0), (Way(0),)),
    ("wood", (5, 9), (Way(0), Way(1))),
    ("plain", (5, 19), (Way(2, "tunnel"),)),
]


def test_a_closed_hub_is_joined_on_every_side(tmp_path, renderer, monkeypatch):
    def settled(placement, number, join=stage2_joins._join):
        assert not any(map(placement.awaited_by, placement.job.world.graph.links[number].stops))
        return join(placement, number)

    monkeypatch.setattr(stage2_joins, "_join", settled)
    write_image(tmp_path / "plain.png", meadow(WIDTH, posts=())[0])
    save_meadow(tmp_path / "wood.png", width=WIDTH, posts=RING)
    stops = (Stop(str(tmp_path / f"{name}.png"), heading=0.0, at=(*at, 0), links=k) for name, at, k in STOPS)
    spec = WorldSpec(tuple(stops), quality="draft")
    with thumbnails():
        world = build_world(spec, tmp_path / "world", FakeModels(), renderer, Silent())
    renderer.load([world.points(part) for part in world.finished_parts()])
    eyes = np.vstack([link.line[::16] for link in world.graph.links])
    assert world.safe_region.holds(eyes).all()
    drops = [renderer.render(Camera(tuple(eye), 4, 4, pitch=-90, fov=2)).depth.mean() for eye in eyes]
    assert drops == pytest.approx([1.7] * len(eyes), abs=0.1)
    for eye in map(world.eye_of, world.finished_parts()):
        assert renderer.render(Camera(tuple(eye), 256, 128)).mask[70:].mean() > 0.999


def test_inside_a_long_loop_each_spot_has_the_terrain_of_one_link():
    corners = [(0, 0), (18, 0), (36, 0), (36, 18), (18, 18), (0, 18)]
    ways = [(), *((Way(k),) for k in range(4)), (Way(4), Way(0))]
    graph = plan_graph(
        WorldSpec(tuple(Stop("a.png", at=(*at, 0), links=k) for at, k in zip(corners, ways, strict=True)))
    )
    plan, owners = np.random.default_rng(0).uniform((-20, -20), (56, 38), (5000, 2)).astype(np.float32), 0
    for number, link in enumerate(graph.links):
        borders = ({k: Border(half, 0) for k, half in half_links(graph, stop).items()} for stop in link.stops)
        ends = (SimpleNamespace(wedge=Wedge(each, np.zeros((0, 3)), np.zeros((1, 2)))) for each in borders)
        rivals = [line[:, :2] for line in rival_lines(graph, number, 100)]
        owners += Terrain.between(*ends, number, link.line[:, :2], 0, rivals).inside(plan) > 0
    assert (owners == 1).all()
