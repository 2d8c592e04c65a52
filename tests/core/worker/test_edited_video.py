"""Videos as editors, hands and video sites leave them, through the command line."""

import re
import shlex
from pathlib import Path

import cv2
import numpy as np
import pytest
from films import (
    WIDTH,
    card,
    dissolved,
    film,
    filtered,
    mark_pose,
    mark_spherical,
    on_a_plain,
    seen_from,
    stroll,
)
from flats import photograph
from pictures import error
from sketches import done, run
from sphericaldreamer.core.inputs.photographs import read_panorama
from sphericaldreamer.core.storage.manifest import open_world

RATE = 5  # Frames a second, at which strides of 0.25 m are a walking pace.
AS_IT_IS = ("--projection", "equirect")  # Nothing is levelled from the picture.
BLACK = card(lines=())


@pytest.fixture
def stops(sketching, tmp_path):
    """The numbers of the frames that a video's world has as stops."""

    def stops(frames, rate=RATE, mark=id, options=()):
        name = f"clip{len(list(tmp_path.iterdir()))}"
        mark(video := film(tmp_path / f"{name}.mp4", frames, times=[k / rate for k in range(len(frames))]))
        done("generate", "--video", video, "--quality", "draft", *options, "--out", tmp_path / name)
        world = open_world(tmp_path / name)
        stops.files = [world.file(stop.panorama) for stop in world.spec.stops]
        return [round(rate * float(re.search(r"([\d.]+)s \(", file.name)[1])) for file in stops.files]

    return stops


def soft(colour):
    return cv2.GaussianBlur(colour, (0, 0), 1.3)


def test_a_time_lapse_keeps_every_frame_after_a_cut_to_a_softer_place(stops):
    frames = [seen_from(2.5 * k) for k in range(3)] + [soft(seen_from(2.5 * k, 3.0))[::-1] for k in range(3)]
    assert stops(frames, rate=10) == list(range(6))


def test_a_walk_goes_on_at_once_after_a_cut_to_a_softer_place(stops):
    found = stops([*stroll(2), *(soft(on_a_plain(0.25 * k)) for k in range(17))])
    assert found[2] in (9, 10) and found[-1] >= 21


def _flat_photograph():
    return cv2.resize(seen_from(3.0)[120:260, 200:480], (WIDTH, WIDTH // 2))


def _letterboxed():
    return np.pad(np.hstack([_flat_photograph()[50:-50, ::2]] * 2), ((50, 50), (0, 0), (0, 0)))


CARDS = {
    "white on black": lambda: [card()] * 3,
    "on a gradient": lambda: (
        [card(np.linspace((20, 40, 160), (250, 180, 90), WIDTH // 2)[:, None], (0, 0, 0))] * 3
    ),
    "on a photograph": lambda: [card(_flat_photograph())] * 3,
    "between bars": lambda: [card(_letterboxed())] * 3,
    "on a blurred place": lambda: [card(cv2.GaussianBlur(seen_from(0.0), (0, 0), 12))] * 3,
    "rolling": lambda: [np.roll(card(lines=["SOME NAME"] * 3), -5 * k, axis=0) for k in range(8)],
    "a growing logo": lambda: [
        cv2.warpAffine(
            card((140, 60, 140), lines=("WE ARE", "A FIRM", "LOGO")),
            cv2.getRotationMatrix2D((WIDTH / 2, WIDTH / 4), 0, 0.6 + 0.04 * k),
            (WIDTH, WIDTH // 2),
            borderMode=cv2.BORDER_REPLICATE,
        )
        for k in range(8)
    ],
}


@pytest.mark.parametrize("name", CARDS)
def test_cards_are_no_stops_and_leave_the_walk_as_it_was_and_a_note_says_so(stops, capsys, name):
    cards = CARDS[name]()
    first, last = np.array(stops([*cards, *stroll(2), *cards, BLACK])) - len(cards)
    assert 0 <= first <= 1 and 5 <= last <= 8
    assert re.search(rf"Left out.* 0\.0 to {len(cards) / RATE:.1f} s, a title card", capsys.readouterr().err)


def test_a_walk_goes_on_across_a_card_in_its_middle(stops, capsys):
    alone = stops(walk := stroll(3))
    assert "Left out" not in capsys.readouterr().err
    found = stops([*walk[:4], *[card()] * 32, *walk[4:]])
    assert [frame - 32 * (frame > 3) for frame in found] == alone


@pytest.mark.parametrize("picture", [BLACK, card((230, 240, 250), (0, 0, 0))], ids=["black", "a card"])
def test_no_stop_is_taken_from_a_fade(stops, picture):
    faded = dissolved(picture, dissolved(picture, stroll(6, 0.125), 10)[::-1], 10)[::-1]
    found = stops([picture, *faded, picture], rate=10)
    assert 10 <= found[0] <= 14 and 31 <= found[-1] <= 40


def test_no_stop_is_taken_from_a_dissolve_between_two_places(stops):
    first, second = stroll(2, 0.125), [on_a_plain(0.125 * k) for k in range(28)]
    found = stops([*first, *dissolved(first[-1], second, 8)], rate=10)
    assert not set(found) & set(range(18, 24)) and set(found) & set(range(24, 30))


def test_a_caption_that_ends_before_the_walk_begins_is_not_taken(stops):
    walk = [on_a_plain(0.25 * k) for k in range(9)]
    assert stops([card(walk[0])] * 3 + walk)[0] == 3


def test_a_walk_between_blank_walls_is_no_card(stops, capsys):
    frames = [photograph((x, 0, 1.7), np.eye(3), WIDTH)[0] for x in np.arange(-0.6, 1.3, 0.15)]
    found = stops(frames)
    assert found[0] <= 2 and found[-1] >= 8 and "card" not in capsys.readouterr().err


@pytest.mark.parametrize(("pitch", "roll"), [(0.0, 25.0), (10.0, 165.0)])
def test_steps_are_as_long_however_the_camera_is_held(stops, pitch, roll):
    steps = 0.2 * np.diff(stops([on_a_plain(0.2 * k, pitch, roll) for k in range(28)]))
    assert len(steps) >= 2 and np.all((steps[:2] > 1.2) & (steps[:2] < 2.5))


def _misses(file, true):
    return error(*(cv2.blur(colour, (9, 9)) for colour in (read_panorama(file, WIDTH)[0], true)))


def test_the_pose_that_a_video_states_is_applied(stops):
    """A positive pitch lifts the frame's middle, and then a positive roll leans its top to the right."""
    frames = [seen_from(0.25 * k, 0.0, 0.0, -40.0, 65.0) for k in range(9)]
    found = stops(frames, mark=lambda video: mark_pose(video, yaw=30, pitch=40, roll=65), options=AS_IT_IS)
    assert _misses(stops.files[0], seen_from(0.25 * found[0])) < 4 < _misses(stops.files[0], frames[0]) / 4


def test_an_initial_view_is_no_pose(stops):
    found = stops(stroll(2), mark=lambda video: mark_spherical(video, initial_pitch=30), options=AS_IT_IS)
    assert _misses(stops.files[0], stroll(2)[found[0]]) < 4


@pytest.mark.parametrize(
    ("name", "layout", "stated"),
    [
        ("equi-angular cube map", "eac:w=960:h=540", False),
        ("equi-angular cube map", "eac:w=960:h=480", False),
        ("a cube map", "c3x2:w=768:h=512", False),
        ("a cube map", "c3x2:out_frot=002200:w=768:h=512", True),
        ("a cube map in a row", "c6x1:w=1536:h=256", False),
    ],
)
def test_a_cube_layout_is_refused_with_the_command_that_converts_it(tmp_path, capsys, name, layout, stated):
    frames = [filtered(frame, f"equirect:{layout}") for frame in stroll(0.5)]
    video = film(tmp_path / "my clip.mp4", [cv2.resize(card(), frames[0].shape[1::-1]), *frames])
    assert (
        run("generate", "--video", mark_pose(video, cube=True) if stated else video, "--out", tmp_path / "w")
        == 2
    )
    message = capsys.readouterr().err
    command = shlex.split(re.search(r"`(ffmpeg .*)`", message)[1])
    assert name in message and Path(command[2]) == video and not (tmp_path / "w").exists()
    converted = filtered(frames[0], re.search(r"v360=([^,]*)", command[4])[1])
    assert (
        error(cv2.blur(cv2.resize(converted, (WIDTH, WIDTH // 2)), (9, 9)), cv2.blur(stroll(0)[0], (9, 9)))
        < 3
    )
