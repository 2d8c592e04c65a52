"""What is stored about a world's objects, and what becomes of its points and sheets."""

from dataclasses import replace

import numpy as np
import pytest
from fakes import POSTS
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.storage.objects.catalogue import objects_in
from sphericaldreamer.core.storage.objects.changes import AS_FOUND, CHANGES, read_changes, store_changes
from sphericaldreamer.core.storage.objects.directed import directed_part, directed_points
from sphericaldreamer.core.storage.objects.outlines import Identity, Outline, matches
from sphericaldreamer.core.storage.objects.placements import Placement, Stand
from sphericaldreamer.core.storage.objects.staging import Staging, write_edited
from sphericaldreamer.core.storage.world import check_output
from sphericaldreamer.core.types import Layer

PART = "spheres/000"
angles = st.sampled_from([0.0, 90.0, -90.0, 180.0]) | st.floats(-180, 180)
scales = st.floats(0.1, 5) | st.floats(-5, -0.1)


@given(
    st.none() | st.tuples(*[st.floats(-50, 50)] * 3),
    st.tuples(*[angles] * 3),
    st.tuples(*[scales] * 3),
    angles,
)
def test_any_pose_without_shear_is_stored_as_it_is(at, turn, scale, yaw):
    stand = Stand((12, -3, 1.7), yaw, (14, -1, 0.1))
    matrix = stand.matrix(Placement(at, turn, scale))
    assert np.allclose(stand.matrix(stand.placement(matrix)), matrix, atol=2e-3)


def test_an_object_is_known_by_its_box_in_its_own_picture():
    def seen(bearing, width=20, owner="stop-1", picture="a"):
        return Identity(owner, picture, Outline(bearing, -20, width, 15, (bearing, -20)))

    present = [seen(90), seen(2, width=23), seen(358), seen(180, owner="stop-2"), seen(270, picture="b")]
    assert matches([seen(359), seen(180), seen(270), seen(105)], present) == {2: 0}


def test_each_post_is_listed_with_its_foot_and_its_own_points(small_world):
    things, cloud = objects_in(small_world, PART), small_world.points(PART)
    feet = np.array([thing.stand.foot for thing in things])
    assert KDTree(feet[:, :2]).query(POSTS)[0].max() < 0.5 and np.abs(feet[:, 2]).max() < 0.15
    listed = np.concatenate([np.arange(*thing.points) for thing in things])
    assert np.array_equal(np.sort(listed), np.flatnonzero(cloud.layers == Layer.FOREGROUND))
    for thing in things:
        assert np.abs(cloud.positions[slice(*thing.points), :2] - thing.stand.foot[:2]).max() < 0.7


def test_points_and_sheets_stand_where_objects_were_put_until_they_are_restored(world_copy):
    before, (gone, moved, _) = world_copy.points(PART), objects_in(world_copy, PART)
    places = [Placement((3, 1, -1.7), (0, 0, 90)), Placement(scale=(1, 1, 2))]
    store_changes(world_copy, [gone.placed([])])
    store_changes(world_copy, [moved.placed(places)])
    cloud, part = world_copy.points(PART), directed_part(world_copy, PART, Staging())
    sheets = [sheet.positions[sheet.mask] for sheet in part.sheets() if sheet.layer == Layer.FOREGROUND]
    for points in (cloud.positions[cloud.layers == Layer.FOREGROUND], np.concatenate(sheets)):
        away = KDTree(points).query([(*gone.stand.foot[:2], 1), (3, 1, 1), (*moved.stand.foot[:2], 5)])[0]
        assert away[0] > 2 and away[1:].max() < 0.4
    assert np.array_equal(directed_points(world_copy, PART, Staging()).colours, cloud.colours)
    hidden = directed_part(world_copy, PART, Staging(hidden=(f"{moved.name}.001",)))
    assert [len(thing.copies) for thing, _ in hidden.objects] == [1, 1]

    store_changes(world_copy, [thing.placed(AS_FOUND) for thing in (gone, moved)])
    assert not world_copy.file(CHANGES).exists()
    assert all(map(np.array_equal, vars(world_copy.points(PART)).values(), vars(before).values()))


@pytest.mark.parametrize("numbered", [True, False])
def test_a_surface_goes_the_way_of_its_points(small_world, tmp_path, numbered):
    cloud, post = small_world.points(PART), objects_in(small_world, PART)[0]
    positions, lift = (
        cloud.positions.copy(),
        0.5 * numbered,
    )  # Without their numbers, only deletions are known.
    positions[slice(*post.points), 2] += lift
    kept = np.flatnonzero(np.linalg.norm(cloud.positions - (-1.5, 1, 0), axis=1) > 0.6)
    write_edited(
        tmp_path / "part.npz",
        replace(cloud, positions=positions).select(kept),
        kept if numbered else 0 * kept - 1,
    )
    was, now = (
        directed_part(small_world, PART, Staging(edited)) for edited in ({}, {PART: tmp_path / "part.npz"})
    )
    lost = was.land[0].positions[was.land[0].mask & ~now.land[0].mask] - (-1.5, 1, 0)
    assert 0.55 < np.linalg.norm(lost, axis=1).max() < 0.65
    assert np.linalg.norm(now.land[0].positions[now.land[0].mask] - (-1.5, 1, 0), axis=1).min() > 0.55
    (_, old), (_, new) = was.objects[0], now.objects[0]
    assert np.allclose((new.positions - old.positions)[old.mask], (0, 0, lift), atol=1e-5)


@pytest.mark.parametrize(
    "damage", [("}]", "}"), ("2.0", "NaN"), ("[1.0, 1.0, 2.0]", "[1]"), ('"owner"', '"own"')]
)
def test_a_damaged_file_of_changes_is_named_and_never_written_over(world_copy, damage):
    post = objects_in(world_copy, PART)[0]
    store_changes(world_copy, [post.placed([Placement(scale=(1.0, 1.0, 2.0))])])
    path = world_copy.file(CHANGES)
    path.write_text(text := path.read_text().replace(*damage))
    for use in (
        read_changes,
        lambda world: world.points(PART),
        lambda world: store_changes(world, [post.placed([])]),
    ):
        with pytest.raises(UserError, match=CHANGES):
            use(world_copy)
    with pytest.raises(UserError, match="own files"):
        check_output(path)
    assert path.read_text() == text
