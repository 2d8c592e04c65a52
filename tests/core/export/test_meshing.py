import cv2
import export_scene as scene
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.export.flight import facing
from sphericaldreamer.core.export.mesh.meshing import skin_meshes
from sphericaldreamer.core.export.mesh.skins import skin_of
from sphericaldreamer.core.export.splats.discs import sheet_splats
from sphericaldreamer.core.export.transform import UP_AXES
from sphericaldreamer.core.geometry.tiles import corners_of, quads_of
from sphericaldreamer.core.route.glide import fly
from sphericaldreamer.core.types import Layer, Sheet

EYE = np.array([0, 0, 1.7])


def sheet_mesh(sheet, eye, budget):
    return skin_meshes([skin_of(sheet)], eye, eye[None], budget)[0][0]


def wall(mask, layer=Layer.FOREGROUND):
    rows, columns = np.indices(mask.shape)
    positions = np.dstack([5 + 0.1 * np.sin(rows / 9) * np.cos(columns / 7), 0.02 * columns, 0.02 * rows])
    return Sheet("wall", layer, positions.astype(np.float32), np.zeros((*mask.shape, 3), np.uint8), mask)


def cells(mesh, sheet):
    """Row and column of each vertex."""
    return mesh.uvs[:, ::-1].astype(float) * sheet.mask.shape - 0.5


def covered(mesh, sheet):
    """The grid's points that lie in some triangle."""
    canvas = np.zeros(sheet.mask.shape, np.uint8)
    for corners in np.rint(cells(mesh, sheet)[mesh.triangles, ::-1]).astype(np.int32):
        cv2.fillConvexPoly(canvas, corners, 1)
    return canvas > 0


def areas(corners):
    one, other = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return (one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]) / 2


@pytest.mark.parametrize("budget", [2000, 8000, 100_000])
def test_no_triangle_spans_a_depth_edge(budget):
    mesh = sheet_mesh(scene.objects(EYE), EYE, budget)
    on_trunk = (np.hypot(*mesh.positions[:, :2].T) < scene.TRUNK + 0.5)[mesh.triangles]
    assert on_trunk.any() and not on_trunk.all()
    assert np.array_equal(on_trunk.any(axis=1), on_trunk.all(axis=1))


def test_a_slit_in_one_island_stays_open():
    mask = np.ones((120, 120), bool)
    mask[:80, 61] = False
    sheet = wall(mask)
    sheet.positions[:80, 62:, 0] += np.linspace(3, 0, 80, dtype=np.float32)[:, None]
    mesh = sheet_mesh(sheet, EYE, 600)
    above = (cells(mesh, sheet)[mesh.triangles, 0] < 50).all(axis=1)
    far = mesh.positions[mesh.triangles[above], 0] > 5.6
    assert far.any() and np.array_equal(far.any(axis=1), far.all(axis=1))


@pytest.mark.parametrize("layer", [Layer.GROUND, Layer.BACKGROUND])
def test_a_whole_sheet_is_covered_once_without_cracks(layer):
    sheet = wall(np.ones((203, 301), bool), layer)
    mesh = sheet_mesh(sheet, EYE, 5000)
    signed = areas(cells(mesh, sheet)[mesh.triangles])
    assert len(np.unique(np.sign(signed))) == 1
    assert abs(signed.sum()) == pytest.approx(202 * 300, rel=1e-4)
    edges = np.sort(mesh.triangles[:, [(0, 1), (1, 2), (2, 0)]].reshape(-1, 2), axis=1)
    edges, uses = np.unique(edges, axis=0, return_counts=True)
    open_ends = cells(mesh, sheet)[edges[uses == 1]].reshape(-1, 2)
    assert (np.minimum(open_ends, (202, 300) - open_ends).min(axis=1) < 0.01).all()
    assert (mesh.face_normals()[:, 0] < 0).all()


def test_the_texture_stays_in_place_on_flat_ground():
    sheet = scene.ground("joins/000")
    sheet.positions[..., 2] = 0
    mesh = sheet_mesh(sheet, EYE, 3000)
    centres = cells(mesh, sheet)[mesh.triangles].mean(axis=1)
    painted_at = ndimage.map_coordinates(sheet.positions[..., 1], centres.T, order=1)
    assert np.abs(painted_at - mesh.positions[mesh.triangles, 1].mean(axis=1)).max() < 0.015


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.tuples(st.integers(2, 90), st.integers(2, 90)),
    st.floats(0.2, 1),
    st.integers(16, 3000),
    st.sampled_from(Layer),
)
def test_any_mask_keeps_to_the_budget_and_the_surface(shape, density, budget, layer):
    mask = np.random.default_rng(budget).random(shape) < density
    mask[:2, :2] = True
    sheet = wall(mask, layer)
    mesh = sheet_mesh(sheet, EYE, budget)
    assert 0 < len(mesh.triangles) <= budget
    at = tuple(np.rint(cells(mesh, sheet)).astype(int).T)
    on_surface = corners_of(quads_of(mask))[at]
    assert np.allclose(mesh.positions[on_surface], sheet.positions[at][on_surface], atol=1e-4)
    if layer != Layer.GROUND:
        assert covered(mesh, sheet)[corners_of(quads_of(mask))].all()
    splats = sheet_splats(sheet, budget)
    assert 0 < len(splats.positions) <= budget
    assert np.isfinite(np.log(splats.scales)).all() and np.abs(splats.positions[:, 0] - 5).max() < 0.11


def test_the_camera_turns_with_the_path():
    steps = np.arange(0, 8, 0.25)
    line = np.vstack([np.outer(steps, (1, 0, 0)), np.array([8, 0, 0]) + np.outer(steps, (0, 1, 0))]) + EYE
    turns = facing(fly(line, 0)[1], UP_AXES["y"])
    ahead, up = (Rotation.from_quat(turns).apply(axis) for axis in ([0, 0, -1], [0, 1, 0]))
    assert np.allclose(ahead[[0, -1]], [(1, 0, 0), (0, 0, -1)]) and np.allclose(up, (0, 1, 0))
    assert np.sum(turns[1:] * turns[:-1], axis=1).min() > np.cos(np.radians(10) / 2)
