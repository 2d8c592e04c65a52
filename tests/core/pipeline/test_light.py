"""Skies and suns, stored for worlds that have panoramas and sky masks and nothing else."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from daylights import above_skyline, cloudy_sky, degrees_between, toward, with_land, with_true_sun, within
from sphericaldreamer.core.export.sky_files import write_all_skies
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.colour import to_srgb
from sphericaldreamer.core.inputs.photographs import read_panorama
from sphericaldreamer.core.pipeline.skies import keep_own_sky, lend_skies
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.daylight import daylights
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.skies import Skies
from sphericaldreamer.core.storage.steps import Part
from sphericaldreamer.core.storage.world import World, sphere_name
from sphericaldreamer.core.worker.events import Silent

SUN = toward(50, 40)


def store(world, views=()):
    """Each view is a panorama and its sky mask."""
    parts = {sphere_name(k): Part(world, sphere_name(k)) for k in range(len(world.headings))}
    for part, (colour, sky) in zip(parts.values(), views, strict=False):
        part.finish("given", "key", {"panorama.png": colour, "sky.png": sky})
    placement = SimpleNamespace(
        job=SimpleNamespace(world=world, spec=world.spec, parts=parts),
        part=lambda index: parts[sphere_name(index)],
        yaw=world.yaw,
        gain=lambda _: np.ones(3),
    )
    for index in range(len(parts)):
        keep_own_sky(placement, index)
    lend_skies(placement)


def export_skies(world, path):
    spheres = list(range(len(world.headings)))
    write_all_skies(
        SimpleNamespace(world=world, path=path, matrix=np.eye(4), stops=lambda: spheres), Silent()
    )


def test_a_walk_has_one_sky_made_of_what_any_stop_saw_and_one_sun(tmp_path):
    world = World(tmp_path / "world", WorldSpec((Stop(prompt="sky"),) * 4, quality="draft"))
    world.poses = [*(Pose(0, (0.3 * k, 0, 0), 0, (0, 0, 0), 1.7) for k in range(3)), None]
    world.headings, light, open_sky = [90.0, -45.0, 180.0, 0.0], cloudy_sky(SUN, 3), above_skyline()
    masks = [open_sky & ~within(toward(azimuth, 25), 55) for azimuth in (50, 170, -70)]
    views = [
        (wrapped.turn(to_srgb(with_land(light, mask)), -yaw), wrapped.turn(mask, -yaw))
        for mask, yaw in zip(masks, world.headings, strict=False)
    ]
    store(world, [*views, (to_srgb(with_land(0.5, open_sky)), open_sky)])
    skies, lights = Skies(world), daylights(world)
    assert [path.parent.name for path in sorted(world.folder.rglob("backdrop.png"))] == ["000", "003"]
    assert all(skies.at(station) is skies.of(0) for station in world.stations[:3])
    assert (np.median(skies.at(world.stations[3]), axis=(0, 1)) == to_srgb(np.array(0.5))).all()
    errors = np.abs(skies.of(1).astype(int) - to_srgb(light))[wrapped.erode(open_sky, 12)]
    assert np.quantile(errors, 0.99) <= 3
    assert lights[0].sun == lights[2].sun and degrees_between(lights[0].sun.toward, SUN) < 1.5
    assert lights[3].sun is None
    export_skies(world, tmp_path / "a.glb")
    assert sorted(path.name for path in tmp_path.glob("a_*")) == ["a_sky_000.png", "a_sky_003.png"]


def test_an_hdr_sky_keeps_its_range_until_it_is_painted_over(tmp_path):
    world = World(tmp_path / "world", WorldSpec((Stop("sources/a/day.exr"),), quality="draft"))
    world.headings, sky = [90.0], above_skyline()
    source = 37 * with_land(with_true_sun(4 * cloudy_sky(SUN, 3), SUN, (9, 9, 9)), sky)
    write_image(world.file("sources/a/day.exr"), source)
    store(world, [(read_panorama(world.file("sources/a/day.exr"), 1024)[0], sky)])
    assert degrees_between(daylights(world)[0].sun.toward, toward(140, 40)) < 0.3

    export_skies(world, tmp_path / "a.glb")
    exported = wrapped.turn(cv2.imread(str(tmp_path / "a_sky_000.hdr"), cv2.IMREAD_UNCHANGED)[..., ::-1], -90)
    ratios = (exported.sum(axis=2) / source.sum(axis=2))[wrapped.erode(sky, 2)]
    assert exported.max() > 1000 and ratios.max() / ratios.min() == pytest.approx(1, abs=0.05)
    export_skies(world, tmp_path / "a.glb")
    with (tmp_path / "a_sky_000.hdr").open("ab") as file:
        file.write(b"the user's now")
    export_skies(world, tmp_path / "a.glb")
    assert sorted(path.name for path in tmp_path.glob("*.hdr")) == ["a_sky_000 (2).hdr", "a_sky_000.hdr"]

    world.file("spheres/000/light.json").unlink()
    assert daylights(world)[0].sun is None
    write_image(world.file("spheres/000/backdrop.png"), np.full((16, 32, 3), 90, np.uint8))
    store(world)
    assert daylights(world)[0].sun and Skies(world).radiance(0) is None
