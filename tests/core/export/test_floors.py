"""A visitor to a captured site reaches every floor that it shows, and nothing else."""

import furnished
import numpy as np
import pytest
from export_readers import reach
from export_scene import points_of
from furnished import EYE, Box
from sphericaldreamer.core.export.collision.collider import Collider
from sphericaldreamer.core.export.collision.region import Region
from sphericaldreamer.core.export.triangles import Mesh
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.lifting import depth_steps
from sphericaldreamer.core.geometry.projection import lengths, panorama_rays, rotation
from sphericaldreamer.core.pipeline.stage3_assembly import safe_region_of
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.objects.listing import store_part
from sphericaldreamer.core.storage.sheets import require_sheets
from sphericaldreamer.core.storage.world import World, sphere_name
from sphericaldreamer.core.types import Layer, Sheet

WIDTH = 512
# A doorway of 0.8 m, and a stairwell in the second room. The way between the last two stops meets the wall.
FLAT = {name: box for name, box in furnished.FLAT.items() if name not in ("floor", "right of door")} | {
    "right of door": Box((3.4, 3.55), (-3, -0.1), (0, 3), (0, 0, 0)),
    "floor": Box((-4, 5), (-3, 3), (-1, 0), (0, 0, 0)),
    "landing": Box((5, 8), (-0.6, 3), (-1, 0), (0, 0, 0)),
    "cellar": Box((5, 8), (-3, 3), (-3, -2), (0, 0, 0)),
}
PLACES = [(0, 0), (2.2, 1.2), (5, 1.5)]


def site(folder, boxes):
    """Each stop holds all that it sees, and a made-up floor that runs on under the walls."""
    poses = [Pose(0, (*place, 0), 0.0, (0, 0, 0), EYE) for place in PLACES]
    spec = WorldSpec((Stop(prompt="a flat"),) * 3, quality="draft", eye_height=EYE)
    world = World(folder, spec, poses=poses, complete=True)
    (x, y, _), (east, north) = world.stations[1] - world.stations[0], PLACES[1]
    yaw = np.degrees(np.arctan2(y, x) - np.arctan2(north, east))
    world.headings = [yaw - world.graph.forward(stop) for stop in range(3)]

    def placed(points):
        return np.float32((np.asarray(points) - (0, 0, EYE)) @ rotation(yaw).T + world.stations[0])

    for stop, place in enumerate(PLACES):
        with np.errstate(invalid="ignore"):
            depth = np.minimum(furnished.cast(place, WIDTH, list(boxes.values()))[1], 30)
        write_image(world.file(sphere_name(stop), "depth.exr"), depth)
        seen = wrapped.pad((*place, EYE) + panorama_rays(WIDTH) * depth[..., None], 1)
        whole = wrapped.pad(~depth_steps(1 / depth, depth > 0)[0], 1)
        beyond = np.moveaxis(np.mgrid[-6:3:0.5, 2:6:0.5, 0:1], 0, -1)[:, :, 0]
        sheets = [
            Sheet(name, layer, placed(grid), np.zeros(grid.shape, np.uint8), mask)
            for name, layer, grid, mask in (
                ("surface", Layer.GROUND, beyond, beyond[..., 2] == 0),
                ("land", Layer.BACKGROUND, seen, whole),
            )
        ]
        store_part(world, sphere_name(stop), sheets, list(map(points_of, sheets)), [])
        world.parts[sphere_name(stop)] = "0"
    world.safe_region = safe_region_of(world)
    world.save()
    return open_world(folder), placed


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    world, placed = site(tmp_path_factory.mktemp("flat"), FLAT)
    region = Region.of(world, world.finished_parts())
    collider = Collider(region, tmp_path_factory.mktemp("collider"))
    for part in world.finished_parts():
        collider.add(require_sheets(world, part), world.eye_of(part))
    meshes = Mesh.join(list(collider.solid())), region.fences()[0]

    def stopped(start, end):
        """Tell whether the collider, and the fence, stand on a straight way at the height of a chest."""
        start, end = placed([(*start, 1.2), (*end, 1.2)])
        way = (end - start) / lengths(end - start)
        return [reach(mesh.positions[mesh.triangles], start, way) < lengths(end - start) for mesh in meshes]

    return stopped


@pytest.mark.parametrize("corner", [(-3.0, 0.9), (3.2, 1.9), (-0.6, -2.2), (6.8, 0.7)])
def test_the_fence_takes_in_the_far_corners(flat, corner):
    assert flat((0, 0.2), corner) == [False, False]


def test_a_body_passes_a_narrow_doorway(flat):
    for y in (0.0, 0.3, 0.6):
        assert flat((2, y), (5, y)) == flat((5, y), (2, y)) == [False, False]


def test_nobody_walks_through_a_wall_or_off_the_known_floor(flat):
    assert flat(*PLACES[1:])[0] and flat(*PLACES[:0:-1])[0]
    assert flat((0, 0), (0, 2.6))[1]
    assert flat((6, 0.5), (6, -1.0)) == [False, True]


def test_a_shut_door_does_not_cut_a_stop_off(tmp_path):
    world, _ = site(tmp_path, FLAT | {"door": Box((3.4, 3.55), (-1, 1), (0, 3), (0, 0, 0))})
    assert world.safe_region.walled == ()
