"""The page in an emulated headset: at true size, to the last stop, and never past the fence."""

import json
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import shapely
from export_readers import HERE
from page_files import files_in
from PIL import Image
from web_readers import LEFT, PROMPT, RIGHT

EMULATOR = HERE / "node_modules/iwer/build/iwer.min.js"
TALL = 1.6  # m from the emulator's floor to its eyes.
ENTER = "document.getElementById('headset').click(), wear.enter()"
# A wall 2 m high stands at x = 1. The hand is before it, through it, and lobs over it.
WALL = """(async () => {
  const [{ BoxGeometry, Mesh, Vector3 }, { Solid }, { Aim }] =
    await Promise.all(["three", "solid.js", "aim.js"].map((name) => import(name)));
  const floor = new Mesh(new BoxGeometry(60, 1, 60).translate(0, -0.5, 0));
  const solid = new Solid([floor, new Mesh(new BoxGeometry(0.1, 4, 60).translate(1, 0, 0))]);
  const landing = (point) => ({ eye: point.clone().setY(1.7).setX(point.x - 0.2), feet: point });
  const aim = new Aim({ landing, walker: {} }, { solid, ground: solid });
  const head = new Vector3(0.5, 1.6, 0);
  return [[0.6, 0], [1.3, 0], [0.6, 3]].map(([x, rise], z) => {
    const [origin, direction] = [new Vector3(x, 1.4, z / 2), new Vector3(1, rise, 0).normalize()];
    aim.point({ origin, direction, head, signs: [], isHand: true, isHeld: true });
    return aim.landing?.eye.x ?? null;
  });
})()"""


def emulator():
    return ";".join(path.read_text("utf-8") for path in (EMULATOR, Path(__file__).with_name("wearing.js")))


@contextmanager
def worn(browser, page, width=32, height=16):
    with browser.open(page, width, height, init=emulator()) as visit:
        assert visit.run("document.getElementById('headset').hidden") is False
        visit.run(ENTER)
        yield visit


@pytest.fixture(scope="module")
def flat(browser, page):
    """The page, open without a headset."""
    with browser.open(page, 32, 16) as visit:
        yield visit


def plan(point):
    return np.array(point)[[0, 2]]


@pytest.mark.parametrize("which", ["page", "area_page", "loop_page"])
def test_one_teleports_to_the_last_stop_and_cannot_leave_the_fence(browser, request, which):
    page = request.getfixturevalue(which)
    tour = json.loads(files_in(page)[1]["tour.json"])
    rings = [shapely.Polygon(ring) for band in tour["map"]["fence"] for ring in band["rings"]]
    land, last = shapely.union_all(rings), tour["stops"][-1]
    with worn(browser, page) as visit:
        first = visit.run("wear.frames()")
        visit.run("wear.throwAt([-1, 0, 0.5]).then(wear.select)")
        for stop in tour["stops"][1:] or [last]:
            feet = np.subtract(stop["eye"], (0, stop["height"], 0)).tolist()
            state = visit.run(f"wear.throwAt({feet}).then(wear.select)")
        state = visit.run("wear.frames()")
        assert plan(state["head"]) == pytest.approx(plan(last["eye"]), abs=0.3)
        assert state["stop"] == len(tour["stops"]) - 1 and state["darkness"] == 0
        assert {label["text"] for label in tour["labels"]} <= set(first["texts"])

        # Level, lobbed as far as it goes, and with an arm through the fence.
        for rise, reach in ((0, 0), (1, 0), (1, 0.7), (0.2, 0.7)):
            state = visit.run(f"wear.point([0.1, {rise}, -1], {reach}).then(wear.select)")
            assert land.contains(shapely.Point(plan(state["head"])))
        assert land.boundary.distance(shapely.Point(plan(state["head"]))) < 0.6

        states = visit.run("wear.walk([0, 0, -1], 2, 0.5)")
        assert all(land.contains(shapely.Point(plan(state["head"]))) for state in states)
        assert states[-1]["darkness"] == 1 and "Step back" in states[-1]["texts"]
        assert visit.run("wear.walk([0, 0, 1], 0.3, 0.3)")[-1]["darkness"] == 0


def test_every_way_to_steer_works_and_leaving_keeps_the_place(browser, page):
    with worn(browser, page) as visit:
        start = visit.run("wear.frames()")
        assert start["head"][1] - start["feet"][1] == pytest.approx(TALL)
        walked = visit.run("wear.walk([1, 0, 0], 1, 0.5)")[-1]
        assert plan(walked["head"]) == pytest.approx((1, 0), abs=1e-3) and walked["darkness"] == 0

        # A snap turn is about the head, wherever that is in the room, and one push makes one.
        turned = visit.run("wear.stick(1, 0)")
        assert np.degrees(turned["yaw"] - start["yaw"] + np.pi) % 360 - 180 == pytest.approx(-30, abs=1e-3)
        assert plan(turned["head"]) == pytest.approx((1, 0), abs=0.03)
        reset = visit.run("wear.device.recenter(), wear.frames(3)")
        assert plan(reset["feet"]) == pytest.approx((1, 0), abs=0.03)
        assert reset["yaw"] == pytest.approx(turned["yaw"], abs=1e-3)

        by_stick = visit.run("wear.throwAt([3, 0, -1]).then(() => wear.stick(0, -1))")
        assert plan(by_stick["feet"]) == pytest.approx((3, -1), abs=0.3)
        assert visit.run("wear.button('a-button')")["stop"] == 1
        assert PROMPT in visit.run("wear.button('b-button')")["texts"]
        assert visit.run("wear.choose('low tide')")["stop"] == 1

        visit.run("wear.device.primaryInputMode = 'hand', wear.frames()")
        assert visit.run("wear.choose('‹ Previous')")["stop"] == 0
        for side, fence in ((1, RIGHT), (-1, -LEFT)):
            by_pinch = visit.run(f"wear.throwAt([2, 0, {6 * side}]).then(wear.select)")
            assert 0.15 < side * (fence - by_pinch["feet"][2]) < 0.4

        by_gaze = visit.run("wear.gazeAt([5, -0.1, 0]).then(wear.select)")
        assert plan(by_gaze["feet"]) == pytest.approx((5, 0), abs=0.6)
        assert visit.run("wear.choose('Leave VR')") is None
        pose = visit.still()
        assert pose["position"][:2] == pytest.approx(plan(by_gaze["feet"]) * (1, -1), abs=1e-3)
        assert (pose["yaw"] - 90 - np.degrees(by_gaze["yaw"]) + 180) % 360 == pytest.approx(180, abs=0.01)
        assert plan(visit.run(ENTER)["head"]) == pytest.approx(plan(by_gaze["feet"]), abs=1e-3)


def test_each_eye_sees_the_sky_through_its_own_lens(browser, page, tmp_path):
    """A real headset's pictures are off their axes. Here the left one is moved by an eighth of its width."""
    with worn(browser, page, 128, 64) as visit:
        visit.run("wear.device.quaternion.set(0.7, 0, 0, 0.714), wear.shiftLeftEye(0.25), wear.frames(3)")
        visit.run("wear.device.controllers.left.connected = wear.device.controllers.right.connected = false")
        visit.run("new Promise((done) => setTimeout(done, 300)).then(() => wear.frames(3))")
        visit.shoot(tmp_path / "eyes.png")
    left, right = np.split(np.array(Image.open(tmp_path / "eyes.png").convert("RGB"), float)[24:], 2, axis=1)
    assert np.abs(left[:, :-8] - right[:, 8:]).mean() < 1 < 4 < np.abs(left - right).mean()


def test_vr_is_offered_only_where_there_is_a_headset_and_a_refusal_is_told(flat):
    assert flat.run("document.getElementById('headset').hidden")
    flat.run("navigator.xr.requestSession = () => Promise.reject(new Error('Not allowed.')), 0")
    flat.run("document.getElementById('headset').click()")
    flat.still()
    assert flat.text("#notice") == ["VR did not start: Not allowed."]


def test_no_aim_at_through_or_over_a_wall_leads_behind_it(flat):
    assert flat.run(WALL) == [pytest.approx(0.7, abs=0.02)] * 2 + [None]
