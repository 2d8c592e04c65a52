"""Walks with a 360° camera: poses, views that no photograph took, wrong links, and cost."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...evaluation.course import captured_links
from ...evaluation.fidelity import COARSE_WIDTH, middle_band, middle_psnr
from ...evaluation.figures import Figures
from ...evaluation.pictures import contact_sheet, under_sky
from ...evaluation.poses import panorama_camera
from ...evaluation.report import LoadedWorld
from ...geometry import wrapped
from ...geometry.colour import LUMINANCE, to_linear, to_srgb
from ...geometry.projection import lengths, panorama_rays
from ...inputs.folders import pictures_in
from ...inputs.photographs import read_panorama
from ...pipeline.build import build_world
from ...refine.loop import refine_world
from ...spec import PANORAMA_WIDTHS, Stop, WorldSpec
from ...storage.images import read_mask, write_image
from ...storage.refinements import discard_refinement
from ...storage.steps import key_of
from ...storage.world import REMOVED, World, sphere_name
from ...types import Array
from ..true_walk import LONG_PLAN, TrueWalk
from ..truth import EYE_HEIGHT, Truth
from .alignment import Cameras, Similarity, pose_errors
from .bench import Bench, Rows, mean_figures
from .restore import PLAN, default_means
from .speed import peak_memory

WIDTH = 2048  # Pixels round what is turned to the truth's axes, before it shrinks to be compared.
LEAST_WIDTH = 1536  # Pixels round a scene's photographs. No camera takes them as small as a draft.
LENGTHS = (4, 40)  # Photographs
WARM_UP = 2  # Photographs of a world that is not timed, or the libraries' loading would count.
LEAST_WALK = 3  # Photographs, for one to be an inner one.
_GAINS = ("psnr", "panorama_psnr", "gain", "raw_gain")
_ERRORS = ("position_error", "angle_error", "relative_angle_error", "scale_error")


def _world(
    bench: Bench, files: Sequence[Path], folder: Path, until_panoramas: bool = False, timed: bool = False
) -> World:
    """Nothing says that the photographs show one place."""
    # Poses are scored in the axes of the files, so none is levelled from its picture first.
    stops = tuple(Stop(str(file.absolute()), projection="equirect") for file in files)
    spec = WorldSpec(stops, quality=bench.quality, eye_height=EYE_HEIGHT, models=bench.choice)
    models = bench.models if timed else bench.remembering
    return build_world(spec, folder, models, bench.renderer, bench.reporter, until_panoramas)


def _placed(world: World) -> float:
    """Return the share of the photographs that are in its largest captured place."""
    return max((len(place.stops) for place in world.graph.captured), default=0) / len(world.spec.stops)


def _turned(panorama: Array, rotation: Array) -> Array:
    """`rotation` takes its directions to those wanted."""
    return wrapped.sample(wrapped.resize(panorama, WIDTH), panorama_rays(WIDTH) @ rotation.astype(np.float32))


def _photograph(file: Path, rotation: Array) -> Array:
    return _turned(read_panorama(file, WIDTH)[0], rotation)


def _exposed_like(picture: Array, true: Array, counted: Array) -> Array:
    """Match the exposure by one factor in linear light."""
    own, wanted = (to_linear(middle_band(each))[middle_band(counted)] @ LUMINANCE for each in (picture, true))
    return to_srgb(to_linear(picture) * (wanted.mean() / max(own.mean(), 1e-6)))


@dataclass(frozen=True)
class Prediction:
    """A prediction holds panoramas in the same axes."""

    true: Array
    counted: Array  # Not the rig.
    rendered: Array
    bare: Array

    def figures(self) -> Figures:
        true, counted = (wrapped.resize(each, COARSE_WIDTH) for each in (self.true, self.counted))
        guesses = [wrapped.resize(each, COARSE_WIDTH) for each in (self.rendered, self.bare)]
        raw, evened = (
            [middle_psnr(picture, true, self.counted) or 0.0 for picture in pictures]
            for pictures in (guesses, [_exposed_like(guess, true, counted) for guess in guesses])
        )
        return dict(zip(_GAINS, (*evened, evened[0] - evened[1], raw[0] - raw[1]), strict=True))

    def save(self, path: Path) -> None:
        pictures = {"Truth": self.true, "World": self.rendered, "Nearest bare": self.bare}
        write_image(path, contact_sheet(pictures.items(), 1, WIDTH // 2))


def _rendered(loaded: LoadedWorld, world_from_true: Similarity, position: Array) -> Array:
    """Render a panorama from a position in the truth's frame, and in that frame's axes."""
    view = under_sky(loaded.renderer, loaded.skies, panorama_camera(world_from_true(position), WIDTH))
    return _turned(view.colour, world_from_true.rotation.T)


def capture(bench: Bench, truth: Truth) -> Rows:
    """Half way, both stations are as near, so the baseline is the better of the two."""
    width = max(PANORAMA_WIDTHS[bench.quality], LEAST_WIDTH)
    walk = TrueWalk(bench.blender, truth.folder / bench.quality / "walk", truth.name, bench.seed, width)
    files, between = walk.photographs(), [walk.between(link) for link in range(len(walk) - 1)]
    world = _world(bench, files, walk.folder / "world")
    if _placed(world) < 1:
        yield "poses", {"placed": _placed(world), **dict.fromkeys(_ERRORS)}
        yield "halfway", dict.fromkeys(_GAINS)
        return
    true, found = Cameras(walk.positions, walk.rotations), Cameras.of(world)
    yield "poses", {"placed": _placed(world), **pose_errors(found, true)}
    loaded, world_from_true, rows = LoadedWorld(world, bench.renderer), Similarity.between(true, found), []
    for link, (position, seen) in enumerate(zip(walk.halfway, between, strict=True)):
        rendered, everywhere = _rendered(loaded, world_from_true, position), np.ones(seen.shape[:2], bool)
        bare = (_photograph(files[index], true.rotations[index]) for index in (link, link + 1))
        predictions = (Prediction(seen, everywhere, rendered, each) for each in bare)
        best = max(predictions, key=lambda prediction: prediction.figures()["panorama_psnr"])
        best.save(walk.folder / f"halfway-{link}.png")
        rows.append(best.figures())
    yield "halfway", mean_figures(rows)


def photographs_in(folder: Path, least: int) -> list[Path]:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.", "Give a folder of panoramas.")
    files = pictures_in(folder)[0]
    if len(files) < least:
        raise UserError(f"{folder} holds {len(files)} pictures.", f"Give a folder of {least} or more.")
    return files


def _work_folder(bench: Bench, kind: str, folder: Path) -> Path:
    name = f"{folder.resolve().name}-{key_of(str(folder.resolve()))[:6]}"
    return bench.folder / kind / name / bench.quality


def _left_out(
    bench: Bench, files: list[Path], full: World, index: int, folder: Path, refine: bool
) -> Figures:
    """The whole walk only says where the photograph was taken. A world of the others predicts it."""
    others = [other for other in range(len(files)) if other != index]
    world = _world(bench, [files[other] for other in others], folder)
    if _placed(world) < 1:
        return {"placed": _placed(world), **dict.fromkeys([*_GAINS, *["refined_psnr"] * refine])}
    poses = [pose for pose in full.poses if pose]
    cameras = Cameras.posed(poses)
    world_from_true = Similarity.between(cameras.select(others), Cameras.of(world))
    position = cameras.positions[index]
    nearest = others[lengths(cameras.positions[others] - position).argmin()]
    true, bare = (_photograph(files[each], cameras.rotations[each]) for each in (index, nearest))
    rigs = {k: read_mask(full.file(sphere_name(k), REMOVED)) for k in (index, nearest)}
    counted = ~np.logical_or(*(wrapped.resize(wrapped.turn(rigs[k], poses[k].yaw), WIDTH) for k in rigs))

    def predicted(suffix: str) -> Figures:
        rendered = _rendered(LoadedWorld(world, bench.renderer), world_from_true, position)
        prediction = Prediction(true, counted, rendered, bare)
        prediction.save(folder.with_suffix(suffix))
        return prediction.figures()

    figures = {"placed": _placed(world), **predicted(".png")}
    if refine:
        refine_world(world, PLAN, default_means(bench, world), bench.reporter)
        figures["refined_psnr"] = predicted(".refined.png")["psnr"]
        discard_refinement(world)
    return figures


def real_walk(bench: Bench, folder: Path, refine: bool) -> Rows:
    """Leave out each inner photograph in turn. With `refine`, each world is also refined."""
    files, work = photographs_in(folder, LEAST_WALK), _work_folder(bench, "walks", folder)
    full, rows = _world(bench, files, work / "all", until_panoramas=True), []
    if _placed(full) < 1:
        yield "mean", {"placed": _placed(full), **dict.fromkeys(_GAINS)}
        return
    for index in range(1, len(files) - 1):
        rows.append(_left_out(bench, files, full, index, work / f"without-{index}", refine))
        yield files[index].name, rows[-1]
    yield "mean", mean_figures(rows)


def different_places(bench: Bench, folder: Path) -> Rows:
    """Links are decided before any 3D work."""
    files = photographs_in(folder, 2)
    graph = _world(bench, files, _work_folder(bench, "sets", folder), until_panoramas=True).graph
    yield "links", {"links": len(graph.links), "taken_as_captured": len(captured_links(graph))}


def length(bench: Bench) -> Rows:
    """Time draft worlds from nothing, of the start of one walk down the street."""
    folder, width = bench.folder / f"street-{bench.seed}" / "long-walk", PANORAMA_WIDTHS["draft"]
    files = TrueWalk(bench.blender, folder, "street", bench.seed, width, LONG_PLAN).photographs(max(LENGTHS))
    rows = []
    for count in (WARM_UP, *LENGTHS):
        shutil.rmtree(out := folder / f"{count}-photographs", ignore_errors=True)
        with peak_memory() as peaks:
            world = _world(replace(bench, quality="draft"), files[:count], out, timed=True)
        seconds = {"seconds_each": world.timings["total"], "network_seconds_each": world.timings["networks"]}
        each = {name: total / count for name, total in seconds.items()}
        rows.append({"placed": _placed(world), **each, "worker_peak_gb": peaks[0] / 1e9})
    yield from ((f"{count}-photographs", row) for count, row in zip(LENGTHS, rows[1:], strict=True))
    short, long = rows[1], rows[-1]
    yield "ratio", {name: long[name] / short[name] if short[name] else None for name in short}
