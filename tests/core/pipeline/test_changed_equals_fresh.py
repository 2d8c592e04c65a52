"""A world whose spec was changed is the world that the new spec makes in an empty folder.

A heading or a spacing that a world chose stands for good, so the spec here gives them. So does its
exposure when another stop comes first, so colours are then not matched.
"""

import shutil
from dataclasses import fields, replace

import numpy as np
import pytest
from fakes import FakeModels, FakePainter, FakeSky, meadow
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.spec import PANORAMA_WIDTHS, ModelChoice, Stop, Way, WorldSpec
from sphericaldreamer.core.storage.images import read_pixels, write_image
from sphericaldreamer.core.storage.sheets import read_sheets
from sphericaldreamer.core.worker.events import Silent
from thumbnails import WIDTH, thumbnails

WORLD_CHANGES = {
    "stops": lambda spec: spec.stops[::-1],
    "seed": 5,
    "quality": "standard",
    "layout": "tunnel",
    "eye_height": 1.2,
    "spacing": 6.0,
    "path": ((0, 0, 0), (4, 1, 0.3), (9, 4, 0.6)),
    "sky": 1,
    "match_colour": False,
    "true_size": False,
    "remove_people": True,
    "models": ModelChoice(overrides={"sky": "timid"}),
    "radius": 6.0,
    "area": ((0, 0, 0), (8, 0, 0), (4, 9, 0)),
}
# By field: the stop, of a panorama (0) or of a picture (1), and its new value.
STOP_CHANGES = {
    "panorama": (0, "other.png"),
    "image": (1, "other.png"),
    "prompt": (1, "a fen"),
    "image_fov": (1, 50.0),
    "projection": (0, "strip"),
    "nadir_patch": (0, 30.0),
    "keep_rig": (0, True),
    "horizon": (0, 0.47),
    "heading": (0, 70.0),
    "seed": (0, 9),
    "join_seed": (1, 9),
    "link": (1, "tunnel"),
    "offset": (1, (1.0, 2.0, 0.3)),
    "spacing": (0, 11.0),
    "join_at": (0, 1.0),
    "keep": (0, (0.0, 120.0)),
    "leave_by": (0, 50.0),
    "at": (0, (2.0, 1.0, 0.0)),
    "forward": (0, 30.0),
    "links": (1, (Way(0, via=((4.0, 1.0, 0.0),)),)),
}
# What must be so for a field to have a say.
NEEDS = {
    "keep": {"heading": None},
    "leave_by": {"heading": None},
    "forward": {"at": (0.0, 0.0, 0.0)},
    "links": {"at": (8.0, 0.0, 0.0)},
}


class Painter(FakePainter):
    """Every input shows in the picture, and each painting has a sky of its own."""

    def paint(self, prompt, seed, canvas=None, known=None):
        colour = meadow(WIDTH, seed + len(prompt) + int(canvas[known].sum()))[0]
        colour[colour[..., 2] > 200, 0] = 190
        colour[..., 1] -= colour[..., 1] // 5  # Another white balance.
        return colour


class TimidSky(FakeSky):
    def likelihood(self, panorama):
        return super().likelihood(panorama) * (np.linspace(0, 1, len(panorama)) < 0.4)[:, None].astype(
            np.float32
        )


class Models(FakeModels):
    in_any_thread = True

    def __init__(self, choice):
        super().__init__()
        self.choice, self.painter = choice, Painter()
        self.sky = TimidSky() if choice.overrides else self.sky

    def identity(self, role):
        return self.choice.overrides.get(role, role)


@pytest.fixture(scope="module")
def build(renderer):
    with thumbnails(coarse=True), pytest.MonkeyPatch.context() as patch:
        patch.setitem(PANORAMA_WIDTHS, "standard", 2 * WIDTH)
        yield lambda spec, folder: build_world(spec, folder, Models(spec.models), renderer, Silent())


@pytest.fixture(scope="module")
def first(build, tmp_path_factory):
    """A spec, with the folder of its files, and its world."""
    folder, colour = tmp_path_factory.mktemp("first"), meadow(WIDTH)[0]
    colour[-10:] = 20  # A rig.
    write_image(folder / "shot.png", np.hstack([colour, colour]))  # A stereo pair, or a strip.
    write_image(folder / "other.png", np.hstack([meadow(WIDTH, 7)[0]] * 2))
    stops = (
        Stop(str(folder / "shot.png"), projection="stereo", id=0),
        Stop(None, str(folder / "shot.png"), "a moor", 70.0, id=1),
    )
    stops = tuple(replace(stop, heading=20.0, spacing=8.0) for stop in stops)
    spec = WorldSpec(stops, quality="draft")
    return spec, folder, build(spec, folder / "world")


def appearance(world):
    """All that is shown or exported, as arrays by name."""
    seen = {
        "stations": world.stations,
        "safe region": np.hstack(
            [[area.floor, area.eye, *area.outline.ravel()] for area in world.safe_region.areas]
        ),
        "sky": read_pixels(world.file("sky.png")),
    }
    for part in world.finished_parts():
        seen |= {(part, name): values for name, values in vars(world.points(part)).items()}
        for sheet in read_sheets(world, part):
            seen |= {
                (part, sheet.name, name): getattr(sheet, name) for name in ("positions", "colour", "mask")
            }
        pictures = (path for name in ("backdrop.png", "panorama.png") for path in world.file(part).glob(name))
        seen |= {(part, path.name): read_pixels(path) for path in pictures}
    return seen


def differences(one, other):
    """A part that was shifted has its positions rounded twice."""
    return (one.keys() ^ other.keys()) | {
        name
        for name in one.keys() & other.keys()
        if np.shape(one[name]) != np.shape(other[name])
        or not np.allclose(one[name], other[name], rtol=0, atol=1e-3)
    }


def assert_changed_equals_fresh(build, first, changed, folder):
    spec, _, world = first
    if (changed.stops[0].id, changed.stops[0].file) != (spec.stops[0].id, spec.stops[0].file):
        changed = replace(changed, match_colour=False)
    altered = build(changed, shutil.copytree(world.folder, folder / "altered"))
    # A stop that is new to the world gets a new id, from which its seed follows.
    stops = (replace(stop, id=new.id) for stop, new in zip(changed.stops, altered.spec.stops, strict=True))
    fresh = build(replace(changed, stops=tuple(stops)), folder / "fresh")
    assert not differences(appearance(altered), appearance(fresh))
    assert differences(appearance(altered), appearance(world))


def test_every_field_is_tried():
    assert WORLD_CHANGES.keys() == {field.name for field in fields(WorldSpec)}
    unbuilt = {"id", "name", "view", "labels"}  # Nothing that is built shows these.
    assert STOP_CHANGES.keys() == {field.name for field in fields(Stop)} - unbuilt


@pytest.mark.parametrize("name", WORLD_CHANGES)
def test_a_field_of_the_world(build, first, tmp_path, name):
    spec, value = first[0], WORLD_CHANGES[name]
    changed = replace(spec, **{name: value(spec) if callable(value) else value})
    assert_changed_equals_fresh(build, first, changed, tmp_path)


@pytest.mark.parametrize("name", STOP_CHANGES)
def test_a_field_of_a_stop(build, first, tmp_path, name):
    (spec, folder, _), (index, value) = first, STOP_CHANGES[name]
    value = str(folder / value) if name in ("panorama", "image") else value
    changes = {name: value} | NEEDS.get(name, {})
    changed = spec.with_stop(index, replace(spec.stops[index], **changes))
    assert_changed_equals_fresh(build, first, changed, tmp_path)


def test_a_join_is_the_same_whether_or_not_later_spheres_were_there_first(build, first, tmp_path):
    spec, folder, _ = first
    # The short link beyond the middle stop is nearly as close to the join as its own.
    stops = (*spec.stops, replace(spec.stops[0], panorama=str(folder / "other.png"), id=2))
    world = build(replace(spec, stops=stops, spacing=4.0), tmp_path / "world")
    early = appearance(world)
    shutil.rmtree(world.file("joins"))
    assert not differences(appearance(build(world.spec, world.folder)), early)
