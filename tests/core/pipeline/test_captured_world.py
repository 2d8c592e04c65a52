"""Photographs of one flat, then another place, through the whole pipeline."""

import shutil
from dataclasses import replace

import fakes
import flats
import numpy as np
import pytest
from scipy.spatial import KDTree
from sphericaldreamer.core.geometry.projection import panorama_rays
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.refine.photographs import fit_photographs
from sphericaldreamer.core.refine.stretch import Plan, Stretch
from sphericaldreamer.core.refine.trajectories import Pose
from sphericaldreamer.core.refine.working_copy import WorkingCopy
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.worker.events import Silent

POSITIONS, TURNS = flats.cameras(((-2.0, 0.2), (-1.2, 0.1), (-0.6, -0.1)))


@pytest.fixture(scope="module")
def mixed_world(tmp_path_factory, meadow_files, renderer):
    folder = tmp_path_factory.mktemp("flat")
    for index, (position, turn) in enumerate(zip(POSITIONS, TURNS, strict=True)):
        colour, depth = flats.photograph(position, turn, carpet=0.15)
        colour[..., 2] = np.minimum(0.6 * fakes.BLUE_PER_INVERSE_METRE / depth, 115)  # For the fake network.
        write_image(folder / f"{index}.png", colour)
    files = [*sorted(folder.glob("*.png")), meadow_files[0]]
    spec = WorldSpec(tuple(Stop(str(path), keep_rig=True) for path in files), quality="draft", spacing=8.0)
    models = fakes.FakeModels()
    models.in_any_thread = True
    return build_world(spec, folder / "world", models, renderer, Silent())


def test_only_the_link_to_another_place_has_a_join(mixed_world):
    world = open_world(mixed_world.folder)
    assert world.complete and [place.stops for place in world.graph.captured] == [(0, 1, 2)]
    assert world.finished_parts() == ["spheres/000", "spheres/001", "spheres/002", "joins/002", "spheres/003"]
    steps = np.linalg.norm(np.diff(world.stations, axis=0), axis=1)
    assert steps == pytest.approx([*np.linalg.norm(np.diff(POSITIONS, axis=0), axis=1), 8], rel=0.1)


def test_the_world_has_the_shape_of_the_flat(mixed_world):
    ends = (walk[2, :2] - walk[0, :2] for walk in (mixed_world.stations, POSITIONS))
    built, true = (complex(*end) for end in ends)
    _, depth = flats.photograph(POSITIONS[0], np.eye(3), 128)
    seen = (panorama_rays(128) * depth[..., None]).reshape(-1, 3)
    seen = seen[seen[:, 0] < 1]  # Farther on, the flat opens into the join.
    plan = (seen[:, 0] + 1j * seen[:, 1]) * built / true
    expected = (
        np.column_stack([plan.real, plan.imag, seen[:, 2] * abs(built / true)]) + mixed_world.stations[0]
    )
    points = np.vstack([mixed_world.points(f"spheres/00{k}").positions for k in range(3)])
    assert np.percentile(KDTree(points).query(expected)[0], 80) < 0.08


def test_the_flat_does_not_reach_into_the_next_place(mixed_world):
    end, beyond = mixed_world.stations[2:]
    for part in ("spheres/000", "spheres/001", "spheres/002"):
        assert ((mixed_world.points(part).positions - end) @ (beyond - end) / 8).max() < 4


def test_refining_a_stop_shows_it_the_surfaces_that_its_neighbours_hold(mixed_world):
    stretch = Stretch.of(mixed_world, 0, Plan((), 4, (Pose((0, 0, 1.7), 0, 0),)))
    assert stretch.parts == ["spheres/000"]
    assert set(stretch.sources) == {"spheres/000", "spheres/001", "spheres/002"}


def test_the_photographs_take_a_stain_off_a_stops_surfaces(mixed_world, renderer):
    stretch = Stretch.of(mixed_world, 0, Plan((), 4, (Pose((0, 0, 1.7), 0, 0),)))
    stage = WorkingCopy(stretch, renderer)
    sheets = stage.sheets["spheres/000"]
    clean = max(sheets, key=lambda sheet: sheet.mask.sum())
    stain = clean.mask & (np.sin(12 * clean.positions).prod(axis=2) > 0.3)
    stained = replace(clean, colour=np.where(stain[..., None], clean.colour // 3, clean.colour))
    stage.sheets["spheres/000"] = [stained, *(sheet for sheet in sheets if sheet is not clean)]
    fit_photographs(stretch, stage, renderer)
    before, after = (
        np.abs(sheet.colour.astype(int) - clean.colour)[stain].mean()
        for sheet in (stained, stage.sheets["spheres/000"][0])
    )
    assert after < 0.5 * before


def test_a_walk_is_not_computed_again_when_the_place_after_it_leaves(mixed_world, tmp_path, renderer):
    folder, models = shutil.copytree(mixed_world.folder, tmp_path / "world"), fakes.FakeModels()
    spec = replace(mixed_world.spec, stops=mixed_world.spec.stops[:3])
    world = build_world(spec, folder, models, renderer, Silent())
    assert models.depth.views == 0 and not {"matching", "agreement"} & set(world.timings["stages"])
    assert world.points("spheres/000").positions[:, 0].max() > 1
