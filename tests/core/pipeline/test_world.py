"""What a finished world looks like, on the analytic meadow."""

import json
import threading

import numpy as np
import pytest
from fakes import POST_HEIGHT, POSTS, FakeModels, meadow, save_meadow
from sphericaldreamer.core.geometry.lines import distance_to_line
from sphericaldreamer.core.geometry.projection import latitudes
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import read_colour, write_image
from sphericaldreamer.core.types import Camera, Layer, PointCloud
from sphericaldreamer.core.worker.events import Silent


def all_points(world):
    return PointCloud.join([world.points(part) for part in world.finished_parts()])


def build(folder, renderer, stops, **settings):
    return build_world(
        WorldSpec(tuple(stops), quality="draft", **settings), folder, FakeModels(), renderer, Silent()
    )


def worst_ground_coverage(world, renderer):
    renderer.load([all_points(world)])
    below = latitudes(128) < np.radians(-15)
    places = [point + side for point in world.route.line[::8] for side in ([0, 0, 0], [1, -1, 0], [-1, 1, 0])]
    return min(renderer.render(Camera(tuple(place), 256, 128)).mask[below].mean() for place in places)


def test_one_panorama_is_a_closed_sphere_that_looks_like_it(tmp_path, meadow_files, renderer):
    world = build(tmp_path, renderer, [Stop(str(meadow_files[0]))])
    renderer.load([all_points(world)])
    view = renderer.render(Camera((0, 0, 1.7), 1024, 512), read_colour(world.file("sky.png")))
    truth = meadow()[0].astype(float)
    error = np.abs(view.colour - truth).mean()
    assert error < 3
    assert np.abs(view.colour[:, ::-1] - truth).mean() > 2 * error


@pytest.mark.parametrize(("part", "aside"), [("spheres/000", 6), ("spheres/001", 6), ("joins/000", 1.5)])
def test_the_ground_is_level_in_metres(small_world, part, aside):
    # Away from the path a join follows its depth estimate, which the fake reads from the stations' colours.
    points = small_world.points(part)
    ground = points.positions[points.layers == Layer.GROUND]
    near = distance_to_line(ground[:, :2], small_world.route.line[:, :2]) < aside
    assert np.abs(ground[near, 2]).max() < 0.1


def test_the_ground_has_no_holes_and_the_join_is_what_closes_it(small_world, renderer):
    assert worst_ground_coverage(small_world, renderer) >= 0.999
    renderer.load([small_world.points("spheres/000"), small_world.points("spheres/001")])
    assert not renderer.render(Camera((4, 0, 1.7), 32, 32, pitch=-90, fov=60)).mask.any()


def test_posts_stand_whole_where_they_were_unless_in_the_way(small_world):
    points = all_points(small_world)
    objects = points.positions[points.layers == Layer.FOREGROUND]

    def post_at(x, y):
        return objects[np.hypot(objects[:, 0] - x, objects[:, 1] - y) < 0.8]

    for x, y in (*POSTS, (8 + POSTS[0][0], POSTS[0][1])):
        post = post_at(x, y)
        assert post[:, 2].min() < 0.15
        assert post[:, 2].max() == pytest.approx(POST_HEIGHT, abs=0.4)
        assert (np.ptp(post[:, :2], axis=0) > 0.4).all(), "a post has a body, not just a front"
    assert len(post_at(8 + POSTS[1][0], 0)) == 0


def test_the_manifest_has_stations_timings_and_no_absolute_path(small_world, meadow_files):
    text = small_world.file("world.json").read_text()
    manifest = json.loads(text)
    assert manifest["stations"] == [[0, 0, 1.7], [8, 0, 1.7]]
    assert manifest["layout"] == "auto"
    timings = manifest["timings"]
    assert 0 < timings["networks"] < sum(timings["stages"].values()) <= timings["total"] + 0.1
    assert str(meadow_files[0].parent) not in text


def test_the_safe_region_stops_short_of_a_post(small_world):
    beside_post, in_the_open = small_world.safe_region[2], small_world.safe_region[16]
    assert 1.75 <= beside_post[0] <= 2.5
    assert min(in_the_open) > 5


def test_an_enclosed_place_gets_a_closed_tunnel(tmp_path, renderer):
    colour, depth, _ = meadow(posts=())
    far = depth > 6
    colour[far] = np.random.default_rng(0).integers((40, 60, 25), (120, 160, 26), (far.sum(), 3))
    write_image(tmp_path / "cave.png", colour)
    world = build(tmp_path / "world", renderer, [Stop(str(tmp_path / "cave.png"))] * 2)
    assert world.layout == "tunnel"
    assert abs(world.headings[0] - world.headings[1]) >= 45
    renderer.load([all_points(world)])
    for x in (0, 2, 4, 7):
        view = renderer.render(Camera((x, 1, 1.7), 256, 128))
        assert view.mask.mean() >= 0.999
        assert view.depth[view.mask].min() > 1.4


def test_a_sloping_path_with_a_corner_is_as_walkable_as_a_straight_one(tmp_path, meadow_files, renderer):
    stops = [Stop(str(meadow_files[0]))] * 3
    world = build(tmp_path, renderer, stops, path=((0, 0, 0), (7, 0, 0.5), (7, 12, 0.2)))
    assert worst_ground_coverage(world, renderer) >= 0.999
    assert distance_to_line(all_points(world).positions, world.route.line).min() > 0.5
    for point in world.route.line[::4]:
        below = renderer.render(Camera(tuple(point), 4, 4, pitch=-90, fov=2)).depth.mean()
        assert below == pytest.approx(1.7, abs=0.1)


def test_a_darker_panorama_is_matched_to_the_first(tmp_path, renderer):
    colour, depth, _ = meadow(posts=())
    colour[np.isfinite(depth)] = colour[np.isfinite(depth)] * (0.7, 0.7, 1)
    write_image(tmp_path / "dark.png", colour)
    stops = [Stop(str(save_meadow(tmp_path / "light.png", posts=()))), Stop(str(tmp_path / "dark.png"))]

    def difference(**settings):
        world = build(tmp_path / "world", renderer, stops, **settings)
        light, dark = (np.median(world.points(f"spheres/00{k}").colours[:, 1]) for k in (0, 1))
        return abs(light - dark)

    assert difference() < 0.4 * difference(match_colour=False)


class Events(Silent):
    def __init__(self):
        self.seen = []

    def progress(self, stage, fraction):
        self.seen.append(stage)


def test_with_a_card_the_next_spheres_network_runs_beside_this_ones_geometry(
    small_world, meadow_files, tmp_path, renderer
):
    models, events, lifting = FakeModels(), Events(), threading.Event()
    models.beside_cpu, answer = True, models.depth.disparity
    events.emit = lambda event, **_: event == "part" and lifting.set()

    def disparity(views, detail):
        if 16 <= models.depth.views < 32:
            assert threading.current_thread() is not threading.main_thread()
            assert lifting.wait(300), "the first sphere must not wait for the second's network"
        return answer(views)

    models.depth.disparity = disparity
    spec = WorldSpec(tuple(Stop(str(path), heading=0.0) for path in meadow_files[:2]), quality="draft")
    assert build_world(spec, tmp_path, models, renderer, events).parts == small_world.parts


def test_the_first_sphere_appears_early_and_yields_to_the_layout_of_most(tmp_path, meadow_files, renderer):
    colour, depth, _ = meadow(posts=())
    colour[depth > 6] = np.random.default_rng(0).integers(
        (40, 60, 25), (120, 160, 26), ((depth > 6).sum(), 3)
    )
    write_image(tmp_path / "cave.png", colour)
    spec, events = (
        WorldSpec((Stop(str(tmp_path / "cave.png")), Stop(str(meadow_files[0]))), quality="draft"),
        Events(),
    )
    world = build_world(spec, tmp_path / "world", FakeModels(), renderer, events)
    assert events.seen.index("Sphere 0: lift") < events.seen.index("Sphere 1: depth")
    assert world.layout == "open" and events.seen.count("Sphere 0: lift") == 2
    assert Layer.BACKGROUND not in all_points(world).layers
