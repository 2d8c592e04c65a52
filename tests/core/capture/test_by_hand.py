"""What the user tells a world: where a photograph was taken, and how long something is."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import fakes
import flats
import numpy as np
import pytest
from sketches import done, files, refused, sketch
from sphericaldreamer.core.capture.clicked_pose import clicked_pose
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.geometry.projection import lengths, panorama_pixels, rotation
from sphericaldreamer.core.pipeline import build
from sphericaldreamer.core.pipeline.walks.by_hand import amended, ruler_of
from sphericaldreamer.core.pipeline.walks.poses import place_photographs
from sphericaldreamer.core.route.frames import Frame
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.changes.by_hand import (
    BY_HAND,
    End,
    Length,
    Placing,
    Ruler,
    read_by_hand,
    write_by_hand,
)
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.world import World, check_output
from thumbnails import WIDTH, thumbnails

OTHER_FROM_OWN = Frame((3.0, -1.0, 0.0), 130.0)
THINGS = np.array([(1.5, 1.5, 0.4), (1.4, -2.5, -1.7), (5, 1, 0.9), (-1, -2, -0.8), (2.5, 2, -1.7)])


def seen(things=THINGS):
    """With clicks a third of a degree out, and depths a seventh."""
    random, true = np.random.default_rng(0), np.stack([OTHER_FROM_OWN.inverse().apply(things), things], 1)
    clicked = true + random.normal(0, 0.005, true.shape) * lengths(true)[..., None]
    return clicked * np.exp(random.normal(0, 0.15, (len(things), 2, 1)))


def test_a_few_clicks_give_the_pose_though_depths_are_poor():
    found = clicked_pose(seen(), 1.7).other_from_own
    assert np.allclose(found.origin, OTHER_FROM_OWN.origin, atol=0.3)
    assert found.yaw % 360 == pytest.approx(130, abs=2)


def test_clicks_that_give_no_sure_pose_are_refused_with_the_cause():
    slipped, swapped = seen(), seen()[:3]
    slipped[3, 0], swapped[:2, 0] = (2, 2, 1), swapped[1::-1, 0].copy()
    for clicks, cause in (
        (seen()[:2], "takes 3 things"),
        (slipped, "Thing 4 contradicts"),
        (swapped, "contradict each other"),
        (seen(THINGS / 20 + (2, 3, 0)), "too close together"),
        (np.stack([THINGS, THINGS], axis=1), "one spot"),
    ):
        with pytest.raises(UserError, match=cause):
            clicked_pose(clicks, 1.7)


def test_entries_hold_in_any_order_and_however_matching_stands_and_sizes_a_site(tmp_path):
    def matched(frame, size, places):
        return {
            k: Pose(0, tuple(frame.apply(size * np.array(at))), frame.yaw, (0, 0, 0), 1.7) for k, at in places
        }

    def stations(ids, poses):
        world = World(tmp_path, WorldSpec(tuple(Stop("a.jpg", id=k) for k in ids)))
        poses = {ids.index(k): pose for k, pose in poses.items()}
        found = amended(SimpleNamespace(job=SimpleNamespace(world=world)), poses)
        assert len({pose.walk for pose in found.values()}) == 1
        first = Frame(found[ids.index(0)].position, found[ids.index(0)].yaw).inverse()
        return {ids[k]: first.apply(np.array(pose.position)).round(3).tolist() for k, pose in found.items()}

    places = [(0, (0.0, 0, 0)), (1, (1.0, 0, 0)), (2, (1.0, 2, 0))]
    ruler = ruler_of(first := matched(Frame(), 1, places), 1)
    ends = End(1, (0, 1, 0)), End(1, (0, -3, 0))
    write_by_hand(
        World(tmp_path, WorldSpec((Stop("a"),))),
        [Placing(3, 1, (2, 0, 0), 90, ruler), Length(2, ends, ruler)],
    )
    halved = {0: [0, 0, 0], 1: [0.5, 0, 0], 2: [0.5, 1, 0], 3: [1.5, 0, 0]}
    assert stations([0, 1, 2, 3], first) == halved
    later = matched(Frame((4, 5, 0), 45), 1.3, [*places[:2], (7, (0.0, -2, 0))])
    assert stations([3, 7, 1, 0], later) == {k: halved[k] for k in (0, 1, 3)} | {7: [0, -1, 0]}
    assert stations([0, 2], {k: first[k] for k in (0, 2)}) == {0: [0, 0, 0], 2: [1, 2, 0]}


POSITIONS, YAWS = np.array([(-2.0, -0.3, 1.7), (0.2, 0.5, 1.7)]), (20, -75)
SPOTS = np.array([(-1, 0.3, 0), (0.8, -0.6, 0), (-2, 2, 2.3), (1.45, 1.2, 2.2), (-1, -2.2, 2.3)])


def pixels(stop, spots):
    return np.column_stack(panorama_pixels((spots - POSITIONS[stop]) @ rotation(YAWS[stop]), WIDTH))


@pytest.fixture(scope="module")
def placed(tmp_path_factory):
    """Two photographs of a flat that are not matched, and the second placed by clicks."""
    folder = tmp_path_factory.mktemp("by hand")
    for index, (position, yaw) in enumerate(zip(POSITIONS, YAWS, strict=True)):
        colour, depth = flats.photograph(position, rotation(yaw), WIDTH)
        colour[..., 2] = np.minimum(0.6 * fakes.BLUE_PER_INVERSE_METRE / depth, 115)  # For the fake network.
        write_image(folder / f"{index}.png", colour)
    photos, world = sorted(folder.glob("*.png")), folder / "world"
    with thumbnails():
        done(
            "generate",
            "--panorama",
            *photos,
            "--quality=draft",
            "--layout=open",
            "--keep-rig",
            "--out",
            world,
        )
        assert not open_world(world).graph.captured
        same = np.hstack([pixels(1, SPOTS), pixels(0, SPOTS)])
        done("place", world, "--sphere=1", "--beside=0", *(word for row in same for word in ("--same", *row)))
    return world


@pytest.fixture
def folder(placed, tmp_path):
    with thumbnails():
        yield shutil.copytree(placed, tmp_path / "world")


def test_two_lone_photographs_become_one_site_until_that_is_taken_back(folder):
    world = open_world(folder)
    assert world.complete and not world.graph.joins
    step = (world.stations[1] - world.stations[0]) @ rotation(world.yaw(0))
    assert np.allclose(step, (POSITIONS[1] - POSITIONS[0]) @ rotation(YAWS[0]), atol=0.25)
    assert (world.yaw(1) - world.yaw(0)) % 360 == pytest.approx((YAWS[1] - YAWS[0]) % 360, abs=1.5)
    with pytest.MonkeyPatch.context() as patch:
        sketch(patch)
        patch.setattr(build, "place_photographs", place_photographs)
        done("place", folder, "--sphere=1", "--beside=0", "--at", 2, -1, 0, "--turn=90")
        first, second = (Frame(pose.position, pose.yaw) for pose in open_world(folder).poses)
        assert first.inverse() @ second == Frame((2, -1, 0), 90) and len(read_by_hand(world)) == 1
        done("place", folder, "--sphere=1", "--take-back")
    assert len(open_world(folder).graph.joins) == 1 and not (folder / BY_HAND).exists()


def test_a_known_length_holds_in_the_rebuilt_world_and_no_network_runs(folder, capsys):
    before, ends = open_world(folder), ("--sphere=0", "--ends", *pixels(0, SPOTS[:2]).ravel())
    done("scale", folder, *ends, "--metres=1.2")
    after = open_world(folder)
    assert not {"depth", "estimate"} & set(after.timings["stages"])
    assert [pose.scale for pose in after.poses] == ["length"] * 2
    capsys.readouterr()
    done("scale", folder, *ends)
    assert float(capsys.readouterr().out.split()[0]) == pytest.approx(1.2, rel=0.03)
    factor = 1.2 / lengths(SPOTS[1] - SPOTS[0])
    steps = [lengths(world.stations[1] - world.stations[0]) for world in (before, after)]
    assert steps[1] / steps[0] == pytest.approx(factor, rel=0.1)
    floor = np.percentile(after.points("spheres/000").positions[:, 2], 10)
    assert floor == pytest.approx(0, abs=0.1)


def test_what_is_refused_changes_nothing(folder, capsys):
    before, ends = files(folder), ("--sphere=0", "--ends", *pixels(0, SPOTS[:2]).ravel())
    for cause, command, *words in (
        ("camera would be", "scale", *ends, "--metres=120"),
        ("too close together", "scale", "--sphere=0", "--ends", 9, 99, 9, 99, "--metres=1"),
        ("256×128", "scale", "--sphere=0", "--ends", 9, 99, 9, 129, "--metres=1"),
        ("no site with a known length", "scale", "--sphere=0", "--take-back"),
        ("was not placed by hand", "place", "--sphere=0", "--take-back"),
        ("Give --beside", "place", "--sphere=1", "--at", 1, 0, 0),
        ("distance is NaN", "place", "--sphere=1", "--beside=0", "--at", "nan", 0, 0),
    ):
        refused(capsys, cause, command, folder, *words)
    assert files(folder) == before
    with pytest.raises(UserError, match="own files"):
        check_output(folder / BY_HAND)
    world = open_world(folder)
    write_by_hand(world, [replace(read_by_hand(world)[0], ruler=Ruler(0))])
    refused(capsys, "0 is not a length", "generate", "--out", folder)
