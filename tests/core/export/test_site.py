"""The land of a captured site is one surface, which wears its photographs."""

import shutil
from dataclasses import replace

import DracoPy
import numpy as np
import photographed
import pytest
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from scipy.spatial import KDTree
from sphericaldreamer.core.export.draco import encoded
from sphericaldreamer.core.export.request import Export
from sphericaldreamer.core.export.site.lands import SiteLands
from sphericaldreamer.core.export.site.octree import Octree
from sphericaldreamer.core.export.triangles import Mesh
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import lengths, panorama_rays
from sphericaldreamer.core.storage.images import read_floats, read_mask, write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.objects.staging import Staging, write_edited
from sphericaldreamer.core.storage.sheets import read_sheets, write_sheets

BARE = {name: box for name, box in photographed.BOXES.items() if name != "table"}
RAYS = panorama_rays(photographed.WIDTH).astype(np.float32)
BUDGET = 4000  # For each part.


def lands_of(world, stops=(0, 1, 2), shares=(1,), **fields):
    site = SiteLands(Export(world, world.folder.parent / "site.glb", budget=3 * BUDGET, **fields))
    return [site.levels(stop, BUDGET, shares) for stop in stops]


def seen(parts, eye, past=0.0):
    """Return the depth and the colour, with any alpha, of what each ray first meets beyond some metres."""
    scene, lands = EmbreeScene(), [land for levels in parts for land in levels[0]]
    for land in lands:
        TriangleMesh(scene, land.mesh.positions, land.mesh.triangles)
    origins = (eye + RAYS * np.asarray(past)[..., None]).reshape(-1, 3).astype(np.float32)
    hits, colour = scene.run(origins, RAYS.reshape(-1, 3), output=1), np.full((len(origins), 4), 255.0)
    for number, land in enumerate(lands):
        own = hits["geomID"] == number
        shares = np.column_stack([1 - hits["u"] - hits["v"], hits["u"], hits["v"]])[own]
        uvs = np.einsum("nk,nki->ni", shares, land.mesh.uvs[land.mesh.triangles[hits["primID"][own]]])
        colour[own, : land.picture.shape[2]] = wrapped.remap(
            land.picture, *(uvs * land.picture.shape[1::-1] - 0.5).T
        )
    return hits["tfar"].reshape(RAYS.shape[:2]), colour.reshape(*RAYS.shape[:2], 4)


def plain(shown):
    """Mark the pixels that lie well inside one box's outline."""
    grid = shown.astype(np.float32)
    return (wrapped.least_nearby(grid, 3) == wrapped.greatest_nearby(grid, 3)) & (shown >= 0)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return photographed.make_site(tmp_path_factory.mktemp("site") / "world")


@pytest.fixture(scope="module")
def parts(site):
    return lands_of(site)


def test_a_ball_is_closed_though_its_cells_are_of_many_sizes():
    centre, points = np.array([3.0, -1.0, 0.5]), panorama_rays(128).reshape(-1, 3)
    tree = Octree(centre + points, 0.03 * 4 ** (points[:, 0] + 1) / 2, 0.02, centre)
    contour = tree.contour(lengths(tree.corners - centre) - 1)
    assert np.abs(lengths(contour.positions - centre) - 1).max() < 0.04
    edges = np.stack([contour.quads, np.roll(contour.quads, 1, axis=1)], axis=2).reshape(-1, 2)
    assert sorted(edges.tolist()) == sorted(edges[:, ::-1].tolist())
    sides = lengths(np.subtract(*contour.positions[edges.T]))
    assert np.percentile(sides, 99.9) > 5 * np.median(sides)
    mesh = Mesh(contour.positions - centre, contour.quads[:, [(0, 1, 2), (0, 2, 3)]].reshape(-1, 3))
    volume = np.sum(mesh.face_normals() * mesh.positions[mesh.triangles[:, 0]]) / 6
    assert volume == pytest.approx(4 / 3 * np.pi, rel=0.03)


@pytest.mark.parametrize("place", [(0.45, 0.1), (1.35, -0.1)])
def test_between_the_stations_the_surface_is_true_whole_and_single(site, parts, place):
    (_, true, shown), eye = photographed.truth(place, BARE), np.array([*place, site.stations[0, 2]])
    depth, _ = seen(parts, eye)
    near = plain(shown) & (true < 3)
    assert (depth[near] < 10).all() and np.percentile(np.abs(depth / true - 1)[near], 95) < 0.03
    again, _ = seen(parts, eye, np.minimum(depth, 10) + 0.001)
    assert np.mean(again[near & (shown == 0)] < 0.05) < 0.002


def vertices_of(lands, carried=lambda mesh: mesh.positions):
    return {tuple(point) for land in lands for point in carried(land.mesh).tolist()}


def test_neighbours_meet_at_the_same_vertices_even_if_one_is_coarse(site, parts):
    first, second = (vertices_of(own[0]) for own in parts[:2])
    seam = np.array(list(first & second))
    assert np.ptp(seam[:, 1]) > 2 and np.ptp(seam[:, 2]) > 1.5
    ((_, coarse),) = lands_of(site, [1], (1, 1 / 16))
    assert first & vertices_of(coarse) == first & second and len(vertices_of(coarse)) < len(second) / 2


def test_compression_opens_no_seam_for_the_sky_to_shine_through(parts):
    def decoded(mesh):
        far = np.vstack([mesh.positions, -300.123 * np.eye(3)])  # Far land makes the numbers large.
        triangles = np.vstack([mesh.triangles, len(mesh.positions) + np.arange(3)])
        return DracoPy.decode(
            encoded(triangles, far - len(far) / 97 * (far < -300), None, None, 0.001)
        ).points

    seam = np.array(list(vertices_of(parts[0][0]) & vertices_of(parts[1][0])))
    kept = np.array(list(vertices_of(parts[0][0], decoded) & vertices_of(parts[1][0], decoded)))
    assert KDTree(kept).query(seam)[0].max() < 0.001


def test_it_wears_the_photographs_but_no_passer_by_no_object_and_no_sky(site, parts):
    true, _, shown = photographed.truth((0.45, 0), BARE)
    depth, colour = seen(parts, site.stations[:2].mean(axis=0))
    blurred, land = wrapped.weighted_blur(true, shown >= 0, 2), plain(shown)
    error, sheets_error = (np.abs(each[..., :3] - true).mean(axis=2) for each in (colour, 1.0 * blurred))
    assert error[land].mean() < 0.7 * sheets_error[land].mean()
    assert np.mean(error[land] > 50) < 0.003
    for land in (land for levels in parts for land in levels[0]):
        assert lengths(land.picture[..., :3] - np.float32(photographed.STRANGER)).min() > 80
    assert np.mean(((depth < 50) & (colour[..., 3] > 127))[wrapped.erode(shown < 0, 1)]) < 0.003


def test_each_level_keeps_to_its_share_of_the_budget(site):
    (levels,) = lands_of(site, [1], (1, 1 / 4, 1 / 16), lods=True)
    counts = [sum(len(land.mesh.triangles) for land in lands) for lands in levels]
    assert 0.9 * BUDGET < counts[0] <= BUDGET
    assert 0 < counts[1] <= counts[0] / 4 and 0 < counts[2] <= counts[0] / 16


def test_points_that_were_deleted_leave_a_hole_whatever_the_photographs_show(site, parts, tmp_path):
    stored, middle = site.stored_points("spheres/000"), site.stations[0] * (1, 1, 0)
    left = np.flatnonzero(lengths(stored.positions - middle) > 0.3)
    write_edited(tmp_path / "edited.npz", stored.select(left), left)
    edited = lands_of(site, [0], staging=Staging({"spheres/000": tmp_path / "edited.npz"}))
    aside = lengths(RAYS[..., :2]) * site.stations[0, 2] / np.maximum(-RAYS[..., 2], 1e-3)
    before, after = (seen(each, site.stations[0])[0] < 3 for each in (parts[:1], edited))
    assert before[aside < 0.4].all() and not after[aside < 0.2].any()
    assert after[(aside > 0.37) & (aside < 0.4)].all()


def test_a_scrap_that_hangs_in_one_photographs_sky_is_left_out(site, tmp_path):
    world = open_world(shutil.copytree(site.folder, tmp_path / "world"))
    scrap = np.zeros(RAYS.shape[:2], bool)
    scrap[20:26, 100:108] = True
    own, files = (
        wrapped.turn(scrap, -world.yaw(1)),
        [world.file("spheres/001", n) for n in ("depth.exr", "sky.png")],
    )
    write_image(files[0], np.where(own, 2, read_floats(files[0])[..., 0]))
    write_image(files[1], read_mask(files[1]) & ~own)
    sheets = read_sheets(world, "spheres/001")
    afloat = (world.stations[1] + 2 * RAYS).astype(np.float32)
    sheets.append(
        replace(sheets[0], name="near", positions=afloat, colour=sheets[0].colour[:, :-1], mask=scrap)
    )
    write_sheets(
        world, "spheres/001", list(map(world.world_from_part("spheres/001").inverse().carry, sheets))
    )
    assert (seen(lands_of(world, [1]), world.stations[1])[0][scrap] > 50).all()
