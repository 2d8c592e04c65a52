"""What travels with the camera is found, and what merely stands still is not."""

import bearers
import flats
import numpy as np
import pytest
from fakes import FakeModels
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.capture.carried.evidence import Shot, witnesses_of
from sphericaldreamer.core.capture.carried.options import OPTIONS
from sphericaldreamer.core.capture.carried.outline import find_carried
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import latitudes
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import read_colour, read_mask, write_image
from sphericaldreamer.core.worker.events import Silent


def share(mask):
    """Of the sphere."""
    return np.average(mask.mean(axis=1), weights=np.cos(latitudes(len(mask))))


def down_the_street(step, wobble):
    angles = np.random.default_rng(1).uniform(-wobble, wobble, (4, 3))
    turns = Rotation.from_euler("ZYX", angles, degrees=True).as_matrix()
    positions = [np.array([step * k + 0.2 * (k % 2), 0, 1.8]) for k in range(4)]
    return [
        (bearers.street(*camera, OPTIONS.width), *camera) for camera in zip(positions, turns, strict=True)
    ]


def through_the_flat():
    cameras = zip(*flats.cameras(), strict=True)
    return [(flats.photograph(*camera, OPTIONS.width)[0], *camera) for camera in cameras]


def found_and_true(walk, parts, sway, index):
    shots, masks = [], []
    for seed, (colour, position, turn) in enumerate(walk):
        colour, mask = bearers.with_carried(colour, parts, seed, sway)
        exposed = (colour * 0.9 ** (seed % 3)).astype(np.uint8)
        shots.append(Shot(exposed, np.zeros_like(mask), turn, position, position[2]))
        masks.append(mask)
    others = witnesses_of(np.array([shot.position for shot in shots]), index, shots[index].height)
    return find_carried(shots[index], [shots[k] for k in others]), masks[index]


@pytest.mark.parametrize(
    ("step", "wobble", "parts", "sway", "index"),
    [(1.0, 3, bearers.BEARER, 6, 0), (2.0, 0, bearers.BEARER, 0, 2), (2.5, 1, bearers.CAR, 0, 1)],
    ids=["a swaying bearer", "a head that could be far away", "a blank roof"],
)
def test_what_is_carried_goes_and_the_blank_road_stays(step, wobble, parts, sway, index):
    found, true = found_and_true(down_the_street(step, wobble), parts, sway, index)
    assert share(true) > 0.04 and share(true & ~found) < 1e-4
    assert share(found & ~wrapped.dilate(true, 2 * OPTIONS.margin)) < 0.01


@pytest.mark.parametrize(
    ("walk", "index"),
    [(through_the_flat, 6), (lambda: down_the_street(1.0, 0), 3)],
    ids=["a carpet that a wall hides from the others", "a road, hills and sky"],
)
def test_blank_and_far_things_stand_still_but_stay(walk, index):
    assert not found_and_true(walk(), (), 0, index)[0].any()


def test_a_new_photograph_concerns_only_the_stops_near_it():
    positions = np.column_stack([np.arange(41.0), np.zeros((41, 2))])
    changed = [
        k for k in range(40) if witnesses_of(positions[:40], k, 1.7) != witnesses_of(positions, k, 1.7)
    ]
    assert 0 < len(changed) <= 4


def test_a_walk_loses_its_bearer_unless_the_rig_is_kept(tmp_path):
    stops = []
    for seed, camera in enumerate(zip(*flats.cameras(((-2.0, 0.2), (-1.2, 0.1), (-0.5, -0.1))), strict=True)):
        colour, _ = bearers.with_carried(
            flats.photograph(*camera, 640, carpet=0.15)[0], bearers.BEARER, seed, 4
        )
        write_image(tmp_path / f"{seed}.png", colour)
        stops.append(Stop(str(tmp_path / f"{seed}.png"), keep_rig=seed == 2))
    spec = WorldSpec(tuple(stops), quality="draft")
    world = build_world(spec, tmp_path / "world", FakeModels(), None, Silent(), until_panoramas=True)

    def shirt(part):
        colour = read_colour(world.file(part, "panorama.png")) + 1e-3
        return share(np.abs(3.5 * colour / colour[..., 2:] - (1, 1.75, 3.5)).max(axis=2) < 0.1)

    assert shirt("spheres/002") > 0.02 and not read_mask(world.file("spheres/002", "removed.png")).any()
    for part in ("spheres/000", "spheres/001"):
        assert shirt(part) < 2e-4 and 0.04 < share(read_mask(world.file(part, "removed.png"))) < 0.12
