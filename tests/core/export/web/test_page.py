"""An exported page, opened from disk in Chromium with the network off. One browser serves every test."""

import io
import json
from pathlib import Path

import export_scene as scene
import numpy as np
import photographed
import pytest
from export_readers import psnr
from graphs import graph_of
from page_files import files_in
from PIL import Image
from sphericaldreamer.core.export.request import Export
from sphericaldreamer.core.export.web.photographs import photograph_plan
from sphericaldreamer.core.export.web.tour import sky_plan, tour
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.route.sky_mix import SkyMix
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import read_floats
from sphericaldreamer.core.storage.skies import Skies
from sphericaldreamer.core.storage.world import World
from sphericaldreamer.core.types import Camera
from sphericaldreamer.core.viewing.photographs import Photographs
from sphericaldreamer.core.viewing.projecting import Projector, seen
from web_readers import LEFT, PROMPT, RIGHT, TITLE

SIZE = (320, 240)
VIEWS = [(0, -100, -5), (3.3, 170, 5), (5.7, -20, -15)]  # Seconds along the path, yaw and pitch.
MIX = SkyMix.of(graph_of())
WEBKIT = "AppleWebKit/605.1.15 (KHTML, like Gecko)"
MAC = f"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) {WEBKIT} Version/{{}}.6 Safari/605.1.15"
IPHONE = f"Mozilla/5.0 (iPhone; CPU iPhone OS {{}}_6 like Mac OS X) {WEBKIT} CriOS/120.0 Mobile Safari/604.1"
PLACES = np.random.default_rng(0).uniform(-4, 24, (200, 3))
EYES = np.array([(3.1, 0.4, 1.6), (40.0, -1.0, 2.0)])  # Along a long site.


def y_up(vectors):
    return (vectors[..., [0, 2, 1]] * (1, 1, -1)).tolist()


def spiral_tour(folder):
    """120 photographs 0.3 m apart, twice round a ring and a storey up each time."""
    angles = np.arange(120) * 0.1
    poses = [Pose(0, (3 * np.cos(a), 3 * np.sin(a), 0.45 * a), 0, (0, 0, 0), 1.5) for a in angles]
    world = World(folder, WorldSpec((Stop(panorama="a.jpg"),) * len(poses)), poses=poses, complete=True)
    world.parts = dict.fromkeys(world.planned_parts(), "0")
    return tour(Export(world, folder / "spiral.html"), {})


@pytest.fixture(scope="module")
def long_site(site):
    """A hundred photographs, as far as choosing among them goes."""
    photographs = Photographs(site, read_floats)
    photographs.stations = np.arange(100.0)[:, None] * (0.5, 0, 0) + (0, 0, 1.6)
    photographs.yaws = [0.0] * 100
    return photographs


@pytest.fixture(scope="module")
def visits(browser, page, site_page, long_site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits")
    cut = folder / "cut.html"
    cut.write_bytes(page.read_bytes()[:-500_000])
    given = {
        "spiral": spiral_tour(folder),
        "sky": sky_plan(MIX),
        "places": y_up(PLACES),
        "photographs": photograph_plan(long_site) | {"eyes": y_up(EYES)},
    }
    courses = Path(__file__).with_name("courses.js").read_text(encoding="utf-8").rstrip().removesuffix(";")
    looking = {}
    for index, (seconds, yaw, pitch) in enumerate(VIEWS):
        looking |= {
            f"slide {index}": ["slide", seconds],
            f"face {index}": ["face", yaw, pitch],
            f"view {index}": ["shoot", str(folder / f"{index}.png")],
        }
    # A walk overshoots by the time that it takes to let go, and from past a stop Previous leads to that one.
    walking = {"walked": ["walkTo", 8, 0], "fenced": ["walkTo", 8, -6], "short": ["walkTo", 6, 0]}
    keys = {
        "title": ["text", "title, h1"],
        "first name": ["text", "#name"],
        "list": ["text", "#stops span"],
        "images": ["text", "img"],
        **looking,
        "lost": ["loseContext"],
        "restored": ["shoot", str(folder / "restored.png")],
        "back": ["choose", 0],
        "small": ["resize", 220, 100],
        **walking,
        "previous": ["press", "p"],
        "next": ["press", "n"],
        "late": ["slide", 4.5],
        "flown": ["press", "Space"],
        "rushed": ["rush", 200, 10],
        "courses": ["run", f"({courses})({json.dumps(given)})"],
    }
    touch = walking | {"previous": ["click", "#previous"]}
    captured = {
        "second": ["choose", 1],
        "turned": ["face", -110, 20],
        "station": ["shoot", str(folder / "station.png")],
        "moved": ["slide", 0.3],
        "turned again": ["face", -150, -25],
        "between": ["shoot", str(folder / "between.png")],
    }
    plans = {
        "site": ({"width": SIZE[0], "height": SIZE[1], "file": str(site_page)}, captured),
        "keys": ({"width": SIZE[0], "height": SIZE[1]}, keys),
        "touch": ({"width": 240, "height": 280, "touch": True, "userAgent": IPHONE.format(17)}, touch),
        "safari 16": ({"width": 100, "height": 100, "userAgent": MAC.format(16)}, {}),
        "ios 16": ({"width": 100, "height": 100, "userAgent": IPHONE.format(16)}, {}),
        "no webgl": ({"width": 100, "height": 100, "noWebgl": True}, {}),
        "cut": ({"width": 100, "height": 100, "file": str(cut)}, {}),
    }
    found = {}
    for name, (settings, steps) in plans.items():
        with browser.open(**{"file": page} | settings) as visit:
            results = {step: getattr(visit, action)(*given) for step, (action, *given) in steps.items()}
            found[name] = visit.report() | results | {"folder": folder}
    return found


@pytest.mark.parametrize("means", ["keys", "touch"])
def test_it_loads_offline_and_walks_the_path_but_not_through_the_fence(visits, means):
    visit = visits[means]
    assert (visit["errors"], visit["requests"], visit["message"]) == ([], [], None)
    assert visit["progress"] == sorted(visit["progress"]) and visit["progress"][-1] == 1
    assert len(set(visit["progress"])) > 5
    x, y, z = visit["walked"]["position"]
    assert x > 7.8 and abs(y) < 0.1 and z == pytest.approx(1.7 + scene.ground_height(x, y), abs=0.15)
    assert -RIGHT < visit["fenced"]["position"][1] < -RIGHT + 0.6
    assert visit["previous"]["position"] == pytest.approx([0, 0, 1.7], abs=1e-3)


def test_no_run_leaves_the_safe_region(visits):
    x, y, _ = np.array(visits["keys"]["rushed"]).T
    assert LEFT - 0.3 < y.max() < LEFT and -RIGHT < y.min() < -RIGHT + 0.3
    assert -RIGHT < x.min() < 0 and 8 < x.max() < 8 + RIGHT


def test_a_jump_and_the_fly_through_reach_the_last_stop(visits):
    assert visits["keys"]["late"]["position"] == pytest.approx([4.5 * 1.4, 0, 1.7], abs=0.01)
    for step in ("next", "flown"):
        assert visits["keys"][step]["position"] == pytest.approx([8, 0, 1.7], abs=1e-3)


def test_screenshots_match_the_render_as_the_sky_changes(visits, world, renderer):
    renderer.load([world.points(part) for part in world.finished_parts()])
    skies = Skies(world)
    for index, (_, yaw, pitch) in enumerate(VIEWS):
        pose = visits["keys"][f"view {index}"]
        assert (pose["yaw"] - yaw + 180) % 360 == pytest.approx(180, abs=1)
        assert pose["pitch"] == pytest.approx(pitch, abs=1)
        camera = Camera(tuple(pose["position"]), *SIZE, pose["yaw"], pose["pitch"], pose["fov"])
        shot = np.array(Image.open(visits["keys"]["folder"] / f"{index}.png"))
        assert psnr(shot, renderer.render(camera, skies.at(camera.position), 8).colour) > 28
    assert 0.2 < skies.mix.shares(visits["keys"]["view 1"]["position"])[0] < 0.8


@pytest.mark.parametrize("where", ["station", "between"])
def test_a_captured_site_shows_its_photographs_as_render_does(visits, site, renderer, where):
    visit, pose = visits["site"], visits["site"][where]
    assert (visit["errors"], visit["requests"], visit["message"]) == ([], [], None)
    renderer.load(map(site.points, site.finished_parts()))
    camera = Camera(tuple(pose["position"]), *SIZE, pose["yaw"], pose["pitch"], pose["fov"])
    shot, sky = np.array(Image.open(visit["folder"] / f"{where}.png")), Skies(site).at(camera.position)
    projected, surface = seen(renderer, camera, sky, Projector(site), 2), renderer.render(camera, sky, 4)
    assert psnr(shot, projected.colour) > max(28, psnr(shot, surface.colour) + 4)


def test_few_of_a_hundred_photographs_are_held_and_they_are_those_of_render(visits, long_site):
    found = visits["keys"]["courses"]["projected"]
    assert found["most"] == 7
    for strengths, eye in zip(found["strengths"], EYES, strict=True):
        expected = [strength for _, strength in long_site.nearest(eye)]
        assert strengths == pytest.approx(expected + [0] * (4 - len(expected)), abs=1e-3)


def test_the_page_does_not_carry_who_passed_by(site_page):
    pictures = [data for name, data in files_in(site_page)[1].items() if name.startswith("photograph-")]
    pixels = np.array([Image.open(io.BytesIO(data)).convert("RGB") for data in pictures], int)
    assert len(pixels) == 3 and np.abs(pixels - photographed.STRANGER).max(axis=3).min() > 100


def test_the_picture_returns_with_the_graphics_card(visits):
    before, after = (
        np.array(Image.open(visits["keys"]["folder"] / name)) for name in ("2.png", "restored.png")
    )
    assert np.array_equal(before, after)


def test_the_sky_follows_forks_and_loops_as_in_blender(visits):
    assert np.allclose(visits["keys"]["courses"]["shares"], MIX.shares(PLACES), atol=1e-6)


def test_names_stay_text(visits):
    visit = visits["keys"]
    assert visit["title"] == [TITLE] * 3
    assert visit["first name"] == [PROMPT]
    assert visit["list"] == [PROMPT, "low tide"]
    assert visit["images"] == []


def test_the_page_holds_no_paths_and_all_its_licences(page, world):
    text, (pieces, files) = page.read_text(encoding="utf-8"), files_in(page)
    everything = b"".join([text.encode(), *pieces.values(), *files.values()])
    assert b"low tide" in everything
    for private in (world.folder.name, page.parent.name, "0123456789abcdef01234567", ".partial"):
        assert private.encode() not in everything
    for words in (b"three.js authors", b"Garrett Johnson", b"Draco", b"Version 2.0, January 2004"):
        assert words in files["licences.txt"]
    assert list(page.parent.iterdir()) == [page]


def test_what_cannot_be_shown_says_why(visits):
    assert "WebGL" in visits["no webgl"]["message"] and visits["no webgl"]["errors"] == []
    assert "incomplete" in visits["cut"]["message"]


@pytest.mark.parametrize("agent", ["safari 16", "ios 16"])
def test_a_safari_whose_bitmaps_three_js_avoids_is_told_to_update(visits, agent):
    assert "Safari 17" in (visits[agent]["message"] or "")


@pytest.mark.parametrize(
    ("course", "eye"),
    [
        ("upstairs", (7, 3.5, 0)),
        ("downAgain", (-2, 1.7, 0)),
        ("thinWall", (1.8, 1.7, 0)),
        ("alongWall", (1.8, 1.7, 4)),
        ("table", (1.8, 1.7, 0)),
        ("door", (4, 1.7, 0.1)),
        ("crack", (1.87, 1.7, 0)),
        ("cliff", (2, 1.7, 0)),
        ("underBeam", (4, 1.45, 0)),
    ],
)
def test_the_walker_climbs_slides_and_stops(visits, course, eye):
    assert visits["keys"]["courses"][course] == pytest.approx(eye, abs=0.1)


def test_a_captured_spiral_keeps_its_storeys_apart_and_next_skips_no_stop(visits):
    courses = visits["keys"]["courses"]
    assert courses["found"] == list(range(120))
    assert courses["jumps"] == list(range(120))


def test_a_floor_a_ceiling_and_an_eye_each_lead_to_their_own_storey(visits):
    assert visits["keys"]["courses"]["landed"] == pytest.approx([0, 0, 3, 0, 3], abs=1e-3)
