"""What a finished world looks like, on the analytic meadow."""

import itertools
import json
import shutil
import threading
import time

import numpy as np
import pytest
import remembering
from fakes import POST_HEIGHT, POSTS, FakeModels, meadow
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.fusion.capsule import Capsule
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.colour import to_linear, to_srgb
from sphericaldreamer.core.geometry.lines import distance_to_line
from sphericaldreamer.core.geometry.projection import latitudes, lengths, panorama_rays
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.pipeline.job import Job
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import read_colour, read_floats, read_mask, write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.ply import read_points
from sphericaldreamer.core.storage.skies import Skies
from sphericaldreamer.core.storage.world import ROUGH
from sphericaldreamer.core.types import Camera, Layer, PointCloud
from sphericaldreamer.core.worker.events import Silent
from thumbnails import shrink


def all_points(world):
    return PointCloud.join([world.points(part) for part in world.finished_parts()])


def build(folder, renderer, stops, **settings):
    return build_world(
        WorldSpec(tuple(stops), quality="draft", **settings), folder, FakeModels(), renderer, Silent()
    )


def worst_ground_coverage(world, renderer):
    renderer.load([all_points(world)])
    below = latitudes(128) < np.radians(-3)
    places = [
        point + side
        for point in Tour.of(world.graph).line[::8]
        for side in ([0, 0, 0], [1, -1, 0], [-1, 1, 0])
    ]
    return min(renderer.render(Camera(tuple(place), 256, 128)).mask[below].mean() for place in places)


def test_one_panorama_is_a_closed_sphere_that_looks_like_it(tmp_path, meadow_files, renderer):
    world = build(tmp_path, renderer, [Stop(str(meadow_files[0]))])
    renderer.load([all_points(world)])
    view = renderer.render(Camera((0, 0, 1.7), 1024, 512), read_colour(world.file("sky.png")))
    truth = meadow()[0].astype(float)
    error = np.abs(view.colour - truth).mean()
    assert error < 3
    assert np.abs(view.colour[:, ::-1] - truth).mean() > 2 * error


@pytest.mark.parametrize("part", ["spheres/000", "spheres/001", "joins/000"])
def test_the_walked_ground_is_level_in_metres(small_world, part):
    points = small_world.points(part)
    ground = points.positions[points.layers == Layer.GROUND]
    near = distance_to_line(ground[:, :2], Tour.of(small_world.graph).line[:, :2]) < 0.8
    assert np.abs(ground[near, 2]).max() < 0.05


def test_a_join_meets_its_spheres_and_takes_its_relief_from_the_estimate(
    bounded_world, tmp_path, renderer, monkeypatch
):
    """Garbage in place of the blend would fail the one or the other."""
    world_copy = open_world(shutil.copytree(bounded_world.folder, tmp_path / "world"))
    join, rays = world_copy.file("joins/000"), panorama_rays(1024)
    blend, blends = Capsule.blend, []
    monkeypatch.setattr(Capsule, "blend", lambda *given: blends.append(blend(*given)) or blends[-1])
    plain = 0.7 * 1.7 / np.maximum(-rays[..., 2], np.float32(0.1))
    write_image(join / "depth.exr", plain)
    build_world(world_copy.spec, world_copy.folder, FakeModels(), renderer, Silent())
    (before,), rendered = blends, read_floats(join / "render_depth.exr")[..., 0]
    mound = 0.3 * np.exp(-(lengths(rays - (0, 0.94, -0.34)) ** 2) / 0.005)
    write_image(join / "depth.exr", (plain * (1 - mound)).astype(np.float32))
    world = build_world(world_copy.spec, world_copy.folder, FakeModels(), renderer, Silent())
    renderer.load([(land := world.points("joins/000")).select(land.layers != Layer.FOREGROUND)])
    view = renderer.render(Camera((4, 0, 1.7), 1024, 512))
    hole = read_mask(join / "hole.png")
    border = hole & wrapped.dilate(~hole, 1) & view.mask & (rendered > 0)
    assert np.percentile(np.abs(view.depth / np.maximum(rendered, 1e-3) - 1)[border], 90) < 0.03
    assert (view.depth / before)[mound > 0.25].mean() < 0.9


@pytest.mark.parametrize("kind", ["small_world", "bounded_world"])
def test_the_ground_has_no_holes_and_the_join_is_what_closes_it(kind, request, renderer):
    small_world = request.getfixturevalue(kind)
    assert worst_ground_coverage(small_world, renderer) >= 0.999
    renderer.load([small_world.points("spheres/000"), small_world.points("spheres/001")])
    assert not renderer.render(Camera((4, 0, 1.7), 32, 32, pitch=-90, fov=60)).mask.any()


def test_posts_stand_whole_where_they_were_or_step_aside(small_world):
    points = all_points(small_world)
    objects = points.positions[points.layers == Layer.FOREGROUND]

    def post_at(x, y, within=0.8):
        return objects[np.hypot(objects[:, 0] - x, objects[:, 1] - y) < within]

    for x, y in (*POSTS, (8 + POSTS[0][0], POSTS[0][1])):
        post = post_at(x, y)
        assert post[:, 2].max() == pytest.approx(POST_HEIGHT, abs=0.4)
        assert post[:, 2].min() < 0.25
        assert (np.ptp(post[:, :2], axis=0) > 0.4).all(), "a post has a body, not just a front"
    assert len(post_at(8 + POSTS[1][0], 0)) == 0
    assert np.ptp(post_at(8 + POSTS[1][0], 0, within=2.2)[:, 2]) > 0.8 * POST_HEIGHT


def test_the_manifest_has_stations_timings_and_no_absolute_path(small_world, meadow_files):
    text = small_world.file("world.json").read_text()
    manifest = json.loads(text)
    assert manifest["stations"] == [[0, 0, 1.7], [8, 0, 1.7]]
    assert manifest["layout"] == "auto"
    timings = manifest["timings"]
    assert 0 < timings["networks"] < sum(timings["stages"].values()) <= timings["total"] + 0.1
    assert str(meadow_files[0].parent) not in text


def test_the_safe_region_stops_short_of_a_post(small_world):
    starts = small_world.graph.links[0].line[[2, 16, 16]]
    goals = starts + np.array([(0, 12, 0), (0, 12, 0), (0, -12, 0)])
    beside_post, *in_the_open = np.abs(small_world.safe_region.farthest_toward(starts, goals)[:, 1])
    assert 1.7 <= beside_post <= 2.5
    assert max(in_the_open) > 3


def test_a_tunnel_is_closed_all_along(tmp_path, meadow_files, renderer):
    world = build(tmp_path, renderer, [Stop(str(meadow_files[0]))] * 2, layout="tunnel", spacing=8)
    assert abs(world.headings[0] - world.headings[1]) >= 45
    renderer.load([all_points(world)])
    for x in (0, 2, 4, 7):
        view = renderer.render(Camera((x, 0.3, 1.7), 256, 128))
        assert view.mask.mean() >= 0.999
        assert view.depth[view.mask].min() > 0.5


@pytest.mark.parametrize("true_size", [False, True])
def test_a_sloping_path_with_a_corner_is_as_walkable_as_a_straight_one(
    tmp_path, meadow_files, renderer, true_size
):
    stops = [Stop(str(meadow_files[0]))] * 3
    world = build(tmp_path, renderer, stops, path=((0, 0, 0), (7, 0, 0.5), (7, 12, 0.2)), true_size=true_size)
    assert worst_ground_coverage(world, renderer) >= 0.999
    assert distance_to_line(all_points(world).positions, Tour.of(world.graph).line).min() > 0.5
    for point in Tour.of(world.graph).line[::4]:
        below = renderer.render(Camera(tuple(point), 4, 4, pitch=-90, fov=2)).depth.mean()
        assert below == pytest.approx(1.7, abs=0.1)


def test_a_darker_panorama_is_matched_to_the_first(world_copy, renderer):
    def greens(world):
        points = world.points("spheres/001")
        underfoot = points.colours[lengths(points.positions - (8, 0, 0)) < 1]
        return np.median(underfoot[:, 1]), np.median(
            read_colour(world.file("spheres/001/backdrop.png"))[..., 1]
        )

    before, picture = greens(world_copy), world_copy.file("spheres/001/panorama.png")
    write_image(picture, darker := to_srgb(0.6 * to_linear(read_colour(picture))))
    world = build_world(world_copy.spec, world_copy.folder, FakeModels(), renderer, Silent())
    unmatched = np.median(darker[-80:, :, 1]), darker[0, 0, 1]
    assert (np.abs(np.subtract(greens(world), before)) < 0.4 * np.subtract(before, unmatched)).all()


def test_a_cave_looks_out_on_its_neighbours_sky(world_copy, renderer):
    write_image(world_copy.file("spheres/000/sky.png"), np.zeros((512, 1024), bool))
    world = build_world(world_copy.spec, world_copy.folder, FakeModels(), renderer, Silent())
    assert (Skies(world).of(0) == Skies(world).of(1)).all()


def test_an_inverted_sky_mask_is_refused_by_name(world_copy, renderer):
    write_image(mask := world_copy.file("spheres/000/sky.png"), ~read_mask(mask))
    with pytest.raises(UserError, match="marks the ground under the camera as sky"):
        build_world(world_copy.spec, world_copy.folder, FakeModels(), renderer, Silent())


def test_the_next_spheres_network_runs_beside_this_ones_geometry(
    small_world, tmp_path, meadow_files, renderer
):
    models, events, lifted, order, fractions = FakeModels(), Silent(), threading.Event(), [], []
    models.in_any_thread, find_sky, skies = True, models.sky.likelihood, itertools.count()

    def emit(event, name=None, **_):
        order.append(name or event)
        if event == "rough":
            assert next(skies) == 0
            rough = read_points(tmp_path / ROUGH).positions
            assert rough[:, 2].min() == pytest.approx(0, abs=0.1) and np.ptp(rough[:, 0]) > 10
        if event == "part":
            lifted.set()

    def likelihood(panorama):
        if next(skies) == 2:
            assert threading.current_thread() is not threading.main_thread()
            assert lifted.wait(120), "the first sphere must not wait for the second's network"
        return find_sky(panorama)

    events.emit, events.progress, models.sky.likelihood = (
        emit,
        lambda _, done: fractions.append(done),
        likelihood,
    )
    stops = tuple(Stop(str(path), heading=0.0) for path in meadow_files[:2])
    spec = WorldSpec(stops, quality="draft", spacing=8.0)
    assert build_world(spec, tmp_path, models, renderer, events).parts == small_world.parts
    assert order[0] == "rough" and not (tmp_path / ROUGH).exists()
    assert np.diff(fractions).min() > -1e-9 and fractions[-1] == pytest.approx(1)


def test_work_ahead_ends_at_its_next_network_when_the_caller_fails(small_world):
    models, calls, busy = FakeModels(), [], threading.Event()
    models.in_any_thread = True
    job = Job(small_world, {}, models, None, Silent(), 0.0)

    def work(index):
        calls.append(index)
        for _ in range(3000 * index):
            job.network(lambda: busy.set() or time.sleep(0.01))
        calls.append(f"{index} done")

    with pytest.raises(KeyboardInterrupt), job.ahead(work, range(3)) as ready:
        assert next(ready) == 0 and busy.wait(60)
        raise KeyboardInterrupt
    assert calls == [0, "0 done", 1]


def test_work_behind_keeps_its_order_and_its_failure_reaches_the_caller(small_world):
    models, calls, passed = FakeModels(), [], threading.Event()
    models.in_any_thread = True

    def work(index):
        assert passed.wait(60), "the caller must not wait for what it has just started"
        calls.append(index)
        if index == 2:
            raise UserError("No room.", "Make some.")

    job = Job(small_world, {}, models, None, Silent(), 0.0)
    with pytest.raises(UserError, match="No room"), job.behind(work) as start:
        for index in range(5):
            start(index)
            passed.set()
    assert calls == [0, 1, 2]


def test_threads_change_nothing_of_a_longer_world(tmp_path, meadow_files, renderer, monkeypatch):
    shrink(monkeypatch, coarse=True)
    monkeypatch.setenv(remembering.FOLDER, "")
    stops = tuple(Stop(str(meadow_files[k % 2]), seed=k) for k in range(4))
    worlds = []
    for in_any_thread in (False, True):
        models = FakeModels()
        models.in_any_thread = in_any_thread
        spec, folder = WorldSpec(stops, quality="draft"), tmp_path / str(in_any_thread)
        build_world(spec, folder, models, renderer, Silent())
        worlds.append(open_world(folder))
    assert len(worlds[0].parts) == 7 and worlds[0].parts == worlds[1].parts
