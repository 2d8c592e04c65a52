"""Every measurement of one world, as one JSON object. The methods are in docs/results.md."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ..geometry.projection import lengths
from ..protocols import Embedder, Renderer, Reporter
from ..spec import DEFAULT_RADIUS
from ..storage.images import read_colour, write_image
from ..storage.sheets import read_sheets
from ..storage.skies import Skies
from ..storage.world import PANORAMA, World, join_name, sphere_name
from ..types import Array, Camera
from . import poses
from .course import captured_links
from .coverage import ground_coverage
from .crane import above_sheet, measure_rise
from .figures import Figures, mean_of
from .image_quality import QUALITY_EXTRA, brisque, clip_scores, has_quality_extra
from .pictures import contact_sheet, top_down_map, turns_sheet, under_sky, walk_sheet
from .poses import TRAJECTORIES, trajectory
from .realism import Bank, Describer, Texels, walker_cameras
from .roaming import measure_roaming
from .skyline import Skyline
from .viewpoints import measure_stations, measure_viewpoints, summary
from .walkway import clearance, colour_change, ground_profile

REPORT = "report.json"
MOST_JOINS = 8  # In which a walker's views are measured. A longer world is sampled.


class LoadedWorld:
    """A world's points are in the renderer from its making until something else is loaded."""

    def __init__(self, world: World, renderer: Renderer) -> None:
        self.world, self.renderer, self.skies = world, renderer, Skies(world)
        self.clouds = [world.points(part) for part in world.finished_parts()]
        renderer.load(self.clouds)

    @cached_property
    def skyline(self) -> Skyline:
        return Skyline.of(self.world, self.renderer)

    def score(self, cameras: Sequence[Camera]) -> tuple[Figures, list[Array]]:
        """Return the mean scores of the views from these cameras, and their pictures."""
        views = [under_sky(self.renderer, self.skies, camera, poses.VIEW_FINENESS) for camera in cameras]
        scores = {
            "coverage": mean_of(map(self.skyline.coverage, views, cameras)),
            "brisque": mean_of(brisque(view.colour) for view in views) if has_quality_extra() else None,
            "points_share": mean_of(view.mask.mean() for view in views),
        }
        return scores, [view.colour for view in views]


def _realism(loaded: LoadedWorld, describe: Describer | None) -> Figures:
    """Average over a walker's views in the joins. Each is held against the photographs of its own stops."""
    world, unlike, enlarged = loaded.world, [], []
    joins = list(world.graph.joins)
    for link in joins[:: 1 + len(joins) // MOST_JOINS]:
        stops = world.graph.links[link].stops
        around = sorted({join_name(k) for stop in stops for k in world.graph.joins_at(stop)})
        parts = map(world.shown, [*map(sphere_name, stops), *around])
        texels = Texels(sheet for part in parts for sheet in read_sheets(world, part))
        photographs = (read_colour(world.file(sphere_name(stop), PANORAMA)) for stop in stops)
        bank = describe and Bank(photographs, describe)
        for camera in walker_cameras(loaded.skyline.tour, link):
            view = under_sky(loaded.renderer, loaded.skies, camera, poses.VIEW_FINENESS)
            enlarged.append(texels.enlarged(view, camera))
            unlike.append(bank.unlikeness(view.colour) if bank else None)
    return {"unlikeness": mean_of(unlike), "enlarged": mean_of(enlarged)}


def _in_depth(
    loaded: LoadedWorld, out: Path, embedder: Embedder | None, count: int, begin: Callable[[str], None]
) -> Figures:
    """Measure what a quick report leaves out."""
    world, tour, report = loaded.world, loaded.skyline.tour, {}
    for name in TRAJECTORIES:
        begin(f"Views: {name}")
        cameras = trajectory(tour, name, count)
        report[name], pictures = loaded.score(cameras)
        if name == "both":
            labels = [f"x {view.position[0]:.1f}  y {view.position[1]:.1f}" for view in cameras]
            write_image(out / "views.jpg", contact_sheet(zip(labels, pictures, strict=True)))
            nearest = [world.spec.stops[lengths(world.stations - view.position).argmin()] for view in cameras]
            if embedder:
                report["clip"] = clip_scores(embedder, pictures, [stop.prompt for stop in nearest])
    begin("Ground")
    write_image(out / "map.jpg", top_down_map(loaded.clouds, world))
    write_image(out / "walk.jpg", walk_sheet(loaded.renderer, tour, loaded.skies))
    report["ground_coverage"] = ground_coverage(loaded.renderer, tour)
    return report | {"colour_change": colour_change(loaded.clouds, world.graph)}


def evaluate_world(
    world: World,
    renderer: Renderer,
    reporter: Reporter,
    out: Path,
    clip: Embedder | None,
    count: int,
    quick: bool,
    describe: Describer | None = None,
) -> Figures:
    """Measure a world with `count` poses in each trajectory, and write its pictures into `out`."""
    if not (quick or has_quality_extra()):
        reporter.emit("note", message=QUALITY_EXTRA)
    fractions = iter(np.linspace(0, 1, 3 if quick else 5 + len(TRAJECTORIES), endpoint=False).tolist())

    def begin(title: str) -> None:
        reporter.progress(title, next(fractions))

    begin("Loading points")
    loaded = LoadedWorld(world, renderer)
    begin("Places")
    stations, sheet = measure_stations(world, renderer, loaded.skies)
    write_image(out / "stations.png", sheet)
    between, sheet = measure_viewpoints(renderer, loaded.skyline)
    write_image(out / "holes.png", sheet)
    begin("The walk")
    write_image(out / "turns.png", turns_sheet(renderer, loaded.skyline.tour, loaded.skies))
    write_image(out / "above.png", above_sheet(world, renderer, loaded.skies))
    lens = {"width": poses.VIEW_WIDTH, "height": poses.VIEW_HEIGHT, "fov": poses.VIEW_FOV}
    report = {
        "spheres": len(world.spec.stops),
        "layout": world.layout,
        "captured_links": captured_links(world.graph),
        "quality": world.spec.quality,
        "points": sum(map(len, loaded.clouds)),
        "protocol": {"poses": count, **lens, "samples": poses.VIEW_SAMPLES, "seed": poses.SEED},
        **dict.fromkeys((*TRAJECTORIES, "ground_coverage", "colour_change", "unlikeness", "enlarged")),
        "roaming": None,
        "clip": dict.fromkeys(("clip_score", "c_clip", "clip_iqa")),
        **summary(world.graph, stations, between),
        "risen": measure_rise(world, renderer),
        "ground": ground_profile(loaded.clouds, loaded.skyline.tour),
        "clearance": clearance(loaded.clouds, loaded.skyline.tour),
    }
    if not quick:
        report |= _in_depth(loaded, out, clip, count, begin)
        begin("Between the stops")
        report |= _realism(loaded, describe)
        if world.spec.area or world.spec.radius > DEFAULT_RADIUS:
            report["roaming"], sheet = measure_roaming(world, renderer, loaded.skies, describe)
            write_image(out / "roaming.png", sheet)
    reporter.progress("Measured", 1)
    return report
