"""WonderFree's table 4: worlds with no restorer, with each view restored alone, and with ConsistView."""

import time
from collections.abc import Iterable
from statistics import fmean

import cv2
import numpy as np

from ...evaluation.poses import VIEW_SAMPLES, VIEW_WIDTH, view_camera
from ...pipeline.joins.land import lands_of
from ...protocols import Restorer
from ...refine.consistview import disagreement
from ...refine.filming import Film
from ...refine.loop import Means, refine_stretch
from ...refine.pieces import Composed
from ...refine.restorers import Classical, ConsistView
from ...refine.stretch import Plan, Stretch
from ...refine.trajectories import MOVEMENTS, in_runs
from ...spec import DEFAULT_REACH
from ...storage.images import write_image
from ...storage.skies import Skies
from ...storage.world import World
from ...types import Array, Camera, Clip, PointCloud
from ..sparse_world import Damage, sparse_world
from ..truth import SPHERES, VIEW_STATION, Truth, station
from .bench import FULL, PAIR, Bench, Rows

WORLDS = ("generated", "sparse")
# Metres ahead of the station and to its left, and the yaw. No trajectory passes through any of them.
HELD_OUT = (
    *((2.6, 1, 15), (0.9, 2, 130), (1.6, 3, 255), (1.2, 4, 330)),
    *((3.0, -1, 200), (0.8, -2, 290), (2.0, -3, 60), (2.2, -4, 165)),
)
PITCH = -12.0  # Degrees, as a walker looks.
STATION_YAWS = (0, 90, 180, 270)
NEAR_LAND = 12.0  # m
PLAN = Plan(tuple(MOVEMENTS), DEFAULT_REACH)


METHODS = ("none", "classical", "consistview")


class _ViewByView(Classical):
    def restore(self, clip: Clip) -> Array:
        videos = (clip.cut(slice(None), view, 1) for view in range(len(clip.cameras[0])))
        return np.concatenate(list(map(super().restore, videos)), axis=2)


def default_means(bench: Bench, world: World) -> Means:
    """Return what `refine` uses when it has no model."""
    lands = lands_of(world, bench.models, bench.renderer, bench.reporter)
    return Means(lambda stop: ConsistView(Composed(world, stop)), bench.renderer, lands)


def frame_scores(restorer: Restorer, pairs: Iterable[tuple[Clip, Array]]) -> dict[str, float]:
    """Compare restored frames with clean ones, over all surfaces and in the holes."""
    errors, differences = {"psnr": [], "hole_psnr": []}, []
    for clip, clean in pairs:
        restored = restorer.restore(clip)
        error = np.square(restored.astype(np.float32) - clean).mean(axis=-1)
        errors["psnr"].append(error[clip.depth > 0])
        errors["hole_psnr"].append(error[clip.hole])
        differences.append(disagreement(clip, restored))
    scores = {
        name: float(10 * np.log10(255**2 / np.concatenate(each).mean())) for name, each in errors.items()
    }
    return scores | {"disagreement": fmean(differences)}


def _judged(bench: Bench, truth: Truth, world: World, kind: str) -> Rows:
    """Refine the middle stretch by each method. Its views off the path are kept, each under its truth."""
    renderer, origin, width = bench.renderer, station(VIEW_STATION), VIEW_WIDTH * world.spec.width // 2048
    stretch, sky = (
        Stretch.of(world, min(VIEW_STATION, len(world.stations) - 1), PLAN),
        Skies(world).at(origin),
    )
    off_path = [view_camera(origin + np.array([x, y, 0]), yaw, PITCH, width) for x, y, yaw in HELD_OUT]
    at_stations = [view_camera(at, yaw, PITCH, width) for at in stretch.stations for yaw in STATION_YAWS]
    generated = {part: world.coarse_points(part) for part in world.finished_parts()}
    renderer.load(generated.values())
    film = Film(renderer, sky, stretch.stations, world.spec.width, world.layout == "tunnel")
    clips = list(film.clips(in_runs(stretch.poses(0))[-2:]))

    def with_truth(cameras: list[Camera]) -> list[tuple[Array, Array]]:
        return [(renderer.render(camera, sky, VIEW_SAMPLES).colour, truth.view(camera)) for camera in cameras]

    each = (None, Means(lambda _: _ViewByView(), renderer), default_means(bench, world))
    for method, means in zip(METHODS, each, strict=True):
        restorer = means and means.restorer_for(stretch.stop)
        bench.reporter.progress(f"Scene: {truth.name}, {kind}, {method}", 0)
        points, seconds, start = 1.0, 0.0, time.perf_counter()
        if means:
            refined = refine_stretch(stretch, means, lambda *_: None)
            seconds = time.perf_counter() - start
            clouds = {part: PointCloud.join(own) for part, (_, own) in refined.items()}
            points = sum(map(len, clouds.values())) / sum(len(generated[part]) for part in clouds)
            renderer.load((generated | clouds).values())
        pairs, holes, bare = with_truth(off_path), [], []
        sheet = np.hstack([np.vstack([true, view]) for view, true in pairs])
        write_image(truth.folder / bench.quality / f"{kind}-{method}.png", sheet)
        perceptual, second = np.mean([bench.models.perceiver.distances(*pair) for pair in pairs], axis=0)
        for camera in off_path:
            (_, depth, hole), true = film.frame(camera), truth.view_depth(camera)
            holes.append(hole.mean())
            bare.append(((hole | (depth == 0)) & (true > 0) & (true < NEAR_LAND)).mean())
        restored = [restorer.restore(clip) if restorer else clip.colour for clip in clips]
        figures = {
            "psnr": fmean(cv2.PSNR(*pair) for pair in pairs),
            "perceptual": float(perceptual),
            "perceptual_resnet": float(second),
            "disagreement": fmean(map(disagreement, clips, restored)),
            "holes": fmean(holes),
            "bare_land": fmean(bare),
            "station_psnr": fmean(cv2.PSNR(*pair) for pair in with_truth(at_stations)),
        }
        yield f"{kind}-{method}", figures | {"points": points, "seconds": seconds}


def restore(bench: Bench, truth: Truth) -> Rows:
    """Refine the world that `generate` makes, and one that is lifted from a single panorama, with holes."""
    bench.models.fetch(["sky", "people"])
    yield from _judged(bench, truth, bench.world(truth, FULL, truth.spec(SPHERES), [PAIR]).world, "generated")
    seen = (truth.panorama(VIEW_STATION), truth.depth(VIEW_STATION), station(VIEW_STATION))
    sparse = sparse_world(truth.folder / bench.quality / "sparse", *seen, Damage(), truth.seed)
    yield from _judged(bench, truth, sparse, "sparse")
