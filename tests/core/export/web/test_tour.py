"""The page as a client uses it, by mouse, key and touch: on a joined world, an area and a looped site."""

import json
import math
import re
from contextlib import ExitStack
from functools import cache
from typing import Any, NamedTuple

import export_scene as scene
import numpy as np
import pytest
import shapely
import toured
from page_files import files_in
from PIL import Image
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.export.collision.region import SEAL
from web_readers import LEFT, RIGHT

SIZE = (320, 520)
MIDDLE = np.array(SIZE) / 2
MEANS = ["mouse", "key", "touch"]
# The page's seconds pass faster, and it comes to rest sooner. A notice stays as long as ever.
HURRY = """{
  const [frame, later] = [requestAnimationFrame, setTimeout];
  window.requestAnimationFrame = (draw) => frame((now) => draw(5 * now));
  window.setTimeout = (action, wait) => later(action, wait > 500 ? wait : wait / 10);
}"""


class Case(NamedTuple):
    page: str
    fence: Any
    spot: tuple  # On free ground, in sight of the first stop.
    beyond: tuple  # On the ground outside the fence, with nothing in the way.


CASES = {
    "joined": Case(
        "page",
        shapely.box(-RIGHT, -RIGHT, 8 + RIGHT, LEFT),
        (3.5, 1.4, scene.ground_height(3.5, 1.4)),
        (0, -5, scene.ground_height(0, -5)),
    ),
    "area": Case("area_page", shapely.Point(0, 0).buffer(toured.RADIUS), (3, 5, 0), (-11, -11, 0)),
    "loop": Case("loop_page", shapely.box(*toured.ROOM_FENCE), (-1.3, -1.2, 0), (-3.1, -0.3, 0)),
}


def turn(degrees):
    return (degrees + 180) % 360 - 180


class Client:
    """Does each thing by one means."""

    def __init__(self, visit, means, case, stops):
        self.visit, self.means, self.case, self.stops = visit, means, case, stops

    @property
    def pose(self):
        return self.visit.run("walk.pose")

    def texts(self, selector):
        return [box["text"] for box in self.visit.boxes(selector)]

    def use(self, selector, key):
        return self.visit.press(key) if self.means == "key" else self.visit.click(selector)

    def look_at(self, point):
        x, y, z = np.subtract(point, self.pose["position"])
        return self.visit.face(np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y))))

    def place_of(self, point):
        pose = self.pose
        head = Rotation.from_euler("ZY", [pose["yaw"], -pose["pitch"]], degrees=True)
        ahead, left, up = head.inv().apply(np.subtract(point, pose["position"]))
        return MIDDLE - np.array([left, up]) / ahead * MIDDLE[0] / np.tan(np.radians(pose["fov"] / 2))

    def press_on(self, point):
        """A key acts on the middle of the picture. A pointer is tried well off it."""
        pose = self.look_at(point)
        if self.means == "key":
            return self.visit.press("Enter")
        self.visit.face(pose["yaw"] + 15, pose["pitch"] - 10)
        return self.visit.tap(*self.place_of(point))

    def on_map(self, x, y, chart="large"):
        place = self.visit.run(f"walk.guide.maps.{chart}.toScreen({{x: {x}, z: {-y}}}).toJSON()")
        return np.array([place["x"], place["y"]])

    def go_by_map(self, x, y):
        self.use("#small-chart" if self.means == "touch" else "#enlarge", "m")
        self.use("#farther", "-")
        if self.means != "key":
            return self.visit.tap(*self.on_map(x, y))
        (box,) = self.visit.boxes("#large-chart")
        for zoom in ([], ["+"] * 3):
            self.visit.press(*zoom)
            right, down = np.rint((self.on_map(x, y) - middle_of(box)) / 24).astype(int)
            ways = (("ArrowRight", right), ("ArrowLeft", -right), ("ArrowDown", down), ("ArrowUp", -down))
            self.visit.press(*(key for key, count in ways for _ in range(count)))
        return self.visit.press("Enter")

    def is_at(self, index):
        """Tell whether the visitor stands at a stop, and faces its start view."""
        pose, stop = self.pose, self.stops[index]
        (x, y, z), view = stop["eye"], stop["view"]
        errors = (turn(pose["yaw"] - view["yaw"]), pose["pitch"] - view["pitch"])
        return np.allclose(pose["position"], (x, -z, y), atol=1e-3) and np.allclose(errors, 0, atol=0.01)

    def is_just_inside(self):
        place = shapely.Point(self.pose["position"][:2])
        return self.case.fence.contains(place) and self.case.fence.exterior.distance(place) < 0.45


def middle_of(box):
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


@pytest.fixture(scope="module")
def client_of(request, browser):
    """Each page is opened once with a mouse and keys, and once on a touch screen."""
    with ExitStack() as stack:

        @cache
        def opened(name, touch):
            page = request.getfixturevalue(name)
            visit = stack.enter_context(browser.open(page, *SIZE, touch=touch, density=0.2, init=HURRY))
            return visit, json.loads(files_in(page)[1]["tour.json"])["stops"]

        def at_start(kind, means):
            visit, stops = opened(CASES[kind].page, means == "touch")
            visit.run("notice.textContent = ''; done.click(); view.focus()")
            visit.follow("#stop=1")
            return Client(visit, means, CASES[kind], stops)

        yield at_start


everywhere = pytest.mark.parametrize(("kind", "means"), [(kind, means) for kind in CASES for means in MEANS])


@everywhere
def test_the_map_leads_to_a_place_to_a_stop_and_never_past_the_fence(client_of, kind, means):
    client = client_of(kind, means)
    spot, (x, _, z) = client.case.spot[:2], client.stops[-1]["eye"]
    assert client.go_by_map(*spot)["position"][:2] == pytest.approx(spot, abs=0.5 if means == "key" else 0.15)
    assert client.texts("#map") == []
    client.go_by_map(x, -z)
    assert client.is_at(-1)
    client.go_by_map(*client.case.beyond[:2])
    assert client.is_just_inside()


@everywhere
def test_the_ground_leads_to_itself_and_the_fence_shows_when_it_is_met(client_of, kind, means):
    client = client_of(kind, means)
    x, y, z = client.press_on(client.case.spot)["position"]
    assert (x, y, z - client.stops[0]["height"]) == pytest.approx(client.case.spot, abs=0.15)
    assert client.texts("#notice") == []
    client.press_on(client.case.beyond)
    assert client.is_just_inside()
    if means != "mouse":
        client.visit.run("notice.textContent = ''")
        client.visit.push("walk.scenery.scene.getObjectByName('fence').visible && notice.textContent")
    assert client.is_just_inside() and client.texts("#notice") == ["This is the edge of the walkable area."]
    assert not client.visit.run("walk.scenery.scene.getObjectByName('fence').visible")


@everywhere
def test_a_marker_leads_to_its_stop_and_the_list_brings_back_one_who_is_lost(client_of, kind, means):
    client = client_of(kind, means)
    (x, y, z), away = client.stops[0]["eye"], "#at={},{},1.7".format(*client.case.spot)
    client.visit.follow(away)
    client.look_at(feet := (x, -z, y - client.stops[0]["height"]))
    if means == "key":
        client.visit.press("Tab", "Enter")
        client.visit.run("view.focus()")
    else:
        client.visit.tap(*np.add(client.place_of(feet), (12, 0)))
    assert client.is_at(0)
    client.visit.follow("#at=-0.9,-0.9,1.7&look=33,40")
    client.use("#caption", "l")
    client.use("#stops > [aria-current=true]", "Enter")
    assert client.is_at(0)


@pytest.mark.parametrize("kind", CASES)
def test_the_address_holds_the_pose_and_a_bad_one_leads_somewhere_good(client_of, kind):
    client = client_of(kind, "mouse")
    sent, address = client.press_on(client.case.spot), client.visit.run("location.hash")
    client.visit.follow(f"#stop={len(client.stops)}")
    assert client.is_at(-1)
    got = client.visit.follow(address)
    assert got["position"] == pytest.approx(sent["position"], abs=0.006) and client.texts("#notice") == []
    assert (got["yaw"], got["pitch"]) == pytest.approx((sent["yaw"], sent["pitch"]), abs=0.06)
    on_fence = f"{client.case.fence.bounds[0] - SEAL},0,1.7"
    for outside in ("{},{},1.7".format(*client.case.beyond), "-999999,5,-4000", on_fence):
        assert client.visit.follow(f"#at={outside}&look=20,400")["pitch"] < 90
        assert client.is_just_inside()
        assert outside == on_fence or "outside the walkable" in client.texts("#notice")[0]
    for malformed in (
        "at=1,2",
        "at=1,,2",
        "at=NaN,0,0",
        "at=1e999,0,0",
        "at=0,0,2&look=%",
        "stop=0",
        "stop=1.5",
    ):
        client.visit.follow(f"#{malformed}")
        assert client.is_at(0) and "names no view" in client.texts("#notice")[0]


@pytest.mark.parametrize(
    ("kind", "inside", "size"), [("area", toured.ROCK, 0.8), ("loop", (1.85, -1.2), 0.4)]
)
def test_nobody_is_put_in_a_rock_or_on_a_table(client_of, kind, inside, size):
    x, y, z = client_of(kind, "mouse").visit.follow("#at={},{},1.7".format(*inside))["position"]
    assert size < np.hypot(x - inside[0], y - inside[1]) < size + 0.9 and z == pytest.approx(1.65, abs=0.2)


@pytest.mark.parametrize("means", MEANS)
def test_a_known_length_is_measured_within_three_percent_and_its_scale_is_called_a_guess(client_of, means):
    client = client_of("loop", means)
    client.use("#measure", "r")

    def metres():
        return float(re.fullmatch(r"≈ (.*) m", *client.texts("#reading"))[1])

    # The room from floor to ceiling, and from wall to wall.
    for ends in ([(-2, -1, 0), (-2, -1, 2.7)], [(-3.2, -0.8, 1.5), (3.4, -0.8, 1.5)]):
        for end in ends:
            client.press_on(end)
        assert metres() == pytest.approx(math.dist(*ends), rel=0.03)
    assert "guess" in client.texts("#basis")[0] and "1.60 m" in client.texts("#basis")[0]
    if means == "key":
        pitch = client.pose["pitch"]
        client.visit.hold("ArrowDown", f"walk.pose.pitch < {pitch - 5}")
    else:
        client.visit.drag(client.place_of(ends[1]), client.place_of(moved := (2, -0.2, 0)))
        assert metres() == pytest.approx(math.dist(ends[0], moved), rel=0.03)
    assert client.use("#done", "Escape")["position"] == [0, 0, 1.6] and client.texts("#ruler") == []


@pytest.mark.parametrize("kind", ["joined", "area"])
def test_land_that_was_not_captured_has_no_ruler(client_of, kind):
    client = client_of(kind, "key")
    client.visit.press("r")
    assert client.texts("#measure, #ruler") == []


@pytest.mark.parametrize("means", MEANS)
def test_next_and_previous_skip_no_stop_and_the_slider_reaches_the_end(client_of, means):
    client = client_of("loop", means)
    for at, before, after in (("0.4,0", 0, 1), ("1.8,0.4", 1, 2), ("1.4,0", 0, 1), ("1.8,1.5", 1, 3)):
        for selector, key, stop in (("#previous", "p", before), ("#next", "n", after)):
            client.visit.follow(f"#at={at},1.6")
            client.use(selector, key)
            assert client.is_at(stop), (at, key)
    client = client_of("joined", means)
    if means == "key":
        client.visit.run("along.focus()")
        pose = client.visit.press("End")
    else:
        (box,) = client.visit.boxes("#along")
        pose = client.visit.drag(middle_of(box), (SIZE[0] - 1, middle_of(box)[1]))
    assert pose["position"] == pytest.approx([8, 0, 1.7], abs=1e-3)
    assert client.texts("#next[aria-disabled=true]") == [""]


@pytest.mark.parametrize("closing", ["Escape", "l", "backdrop", "button"])
def test_the_keys_walk_after_the_list_is_closed_with_no_choice(client_of, closing):
    visit = client_of("area", "mouse").visit
    visit.click("#caption")
    closings = {"backdrop": lambda: visit.tap(160, 100), "button": lambda: visit.click("#list form button")}
    assert closings.get(closing, lambda: visit.press(closing))()["position"] == [0, 0, 1.7]
    for key, metres in (("KeyW", 0.3), ("ArrowUp", 2.5)):
        visit.hold(key, f"Math.hypot(...walk.pose.position.slice(0, 2)) > {metres}")


@pytest.mark.parametrize("means", MEANS)
def test_a_paused_flight_goes_on_with_the_view_as_it_was_left(client_of, means):
    client = client_of("joined", means)
    client.visit.flyTo(1.2, means == "key")
    assert client.pose["yaw"] == pytest.approx(0, abs=0.1) and client.pose["position"][0] < 7
    client.visit.face(70, -20)
    pose = client.use("#fly", "Space")
    assert (pose["position"][0], pose["yaw"], pose["pitch"]) == pytest.approx((8, 70, -20), abs=0.5)


def test_hidden_controls_leave_a_way_back(client_of):
    client = client_of("area", "mouse")
    for back in (lambda: client.visit.click("#unhide"), lambda: client.visit.press("h")):
        client.visit.press("h")
        assert [text.split() for text in client.texts("#controls > *")] == [["Show", "controls", "H"]]
        back()
        assert len(client.texts("nav, header, #small-map")) == 3 and client.texts("#unhide") == []


def test_the_small_map_takes_a_click_and_the_large_one_pans_and_zooms(client_of):
    client = client_of("area", "mouse")
    assert client.visit.tap(*client.on_map(-6, 5, "small"))["position"][:2] == pytest.approx((-6, 5), abs=0.5)
    for client in (client_of("area", "mouse"), client_of("area", "touch")):
        client.visit.click("#enlarge")
        before = np.array([client.on_map(0, 0), client.on_map(5, 0)])
        client.visit.drag((150, 250), (170, 280))
        assert client.on_map(0, 0) == pytest.approx(before[0] + (20, 30))
        client.visit.zoomIn(150, 250)
        assert np.linalg.norm(client.on_map(5, 0) - client.on_map(0, 0)) > 1.4 * np.ptp(before, axis=0).max()
        client.visit.click("#map form button")
        assert client.is_at(0)


def test_a_label_stays_text_at_its_place_and_hides_behind_a_pillar(client_of):
    client = client_of("loop", "touch")
    client.look_at(toured.LABEL_AT)
    assert client.visit.text(".label span") == client.texts(".label span") == [toured.LABEL]
    assert client.visit.text("img, .label span *") == []
    client.visit.face(-5, 5)
    assert middle_of(*client.visit.boxes(".label i")) == pytest.approx(
        client.place_of(toured.LABEL_AT), abs=1
    )
    client.visit.follow("#at=-0.06,1.5,1.6")
    client.look_at(toured.LABEL_AT)
    assert client.texts(".label span") == []


def test_a_narrow_phone_opens_on_a_sent_view_and_shows_all_that_matters(browser, loop_page, tmp_path):
    def shot():
        visit.shoot(tmp_path / "shot.png", True)
        return np.array(Image.open(tmp_path / "shot.png").convert("RGB"), int)

    with browser.open(loop_page, *SIZE, touch=True, init=HURRY, hash="#at=-1,-1,1.6&look=90,60") as visit:
        client = Client(visit, "touch", CASES["loop"], [])
        assert [*client.pose["position"], client.pose["yaw"]] == pytest.approx([-1, -1, 1.6, 90])
        assert client.texts("#name") == ["…hall"] and visit.text("#stops span") == toured.NAMES
        boxes = visit.boxes("header > *, #hint, #stick, #small-map, nav > *")
        shapes = [shapely.box(box["left"], box["top"], box["right"], box["bottom"]) for box in boxes]
        assert shapely.box(0, 0, *SIZE).contains(together := shapely.union_all(shapes))
        assert together.area == pytest.approx(shapely.area(shapes).sum())
        left, top, right, bottom = np.rint(shapes[0].bounds).astype(int)
        picture = shot()
        assert picture[top - 5, left:right].min() > 180 and np.median(picture[top:bottom, left:right]) < 70

        visit.click("#small-chart")
        picture = shot()
        places = {"table": (1.8, -1.1), "visitor": (-1, -1), "ahead": (-1, -0.4), "behind": (-1, -1.6)}
        seen = {
            name: picture[tuple(np.rint(client.on_map(*at)).astype(int)[::-1])] for name, at in places.items()
        }
        is_blue = {name: blue > red for name, (red, _, blue) in seen.items()}
        assert is_blue == {"table": True, "visitor": True, "ahead": True, "behind": False}
        visit.click("#map form button")

        # The hint outlasts a jump, a turn and a flight, and goes once the visitor has walked.
        visit.resize(200, 280)
        visit.flyTo(0.5, False)
        visit.choose(1)
        visit.face(180)
        assert len(client.texts("#hint")) == 1
        visit.push("walk.pose.position[0] < 0.6")
        assert client.texts("#hint") == []
