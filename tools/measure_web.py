"""Export a world with the default settings, open it in headless Chromium, and print a JSON line of figures.

    python tools/measure_web.py page WORLD [--keep DIR]      # docs/results.md
    python tools/measure_web.py opening WORLD [--keep DIR]   # the first frame, and what is drawn and held
    python tools/measure_web.py long WORLD [--keep DIR]      # the same, with copies of it: 3 stops and 30
    python tools/measure_web.py splats WORLD [--keep DIR]    # docs/results.md: SPZ against PLY, and the sky
    python tools/measure_web.py far WORLD [--keep DIR]       # docs/results.md: 150 m from the origin
    python tools/measure_web.py memory WORLD                 # both: at 3 spheres and at 30

It needs what the tests need: Node.js, Chromium and `npm ci --prefix tests/core/export`. On Linux, set
WEBGL=egl for splats: SwiftShader takes minutes to draw millions.
"""

# The package gets its name when installed.
# pyright: reportMissingImports=false

import json
import os
import shutil
import subprocess
import tempfile
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from measuring import export, psnr, repeated
from PIL import Image
from scipy import ndimage
from sphericaldreamer.core.export.collision.region import Region
from sphericaldreamer.core.route.glide import SPEED
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.skies import Skies
from sphericaldreamer.core.storage.world import World, sphere_name
from sphericaldreamer.core.types import Array, Camera
from sphericaldreamer.core.viewing.rendering import PointRenderer

SCRIPTS = Path(__file__).parents[1] / "tests" / "core" / "export"
WIDTH, HEIGHT = 400, 300
SAMPLES = 8  # As `render` has by default.
TURNS = (0, 90, 180, 270)
POSITIONS = 5  # Evenly along the path.
WAYPOINTS = 6.0  # m apart, at most. A bend gets more.
RUNS, RUN_LENGTH = 300, 10.0  # m
FAR = 150.0  # m
PHONE = {"width": 390, "height": 660, "touch": True}
OPENINGS = 3  # Of a page. The quickest counts, since all else that runs only delays it.
LOOKED_FROM = 7  # Stations, at most.
FIRST_FRAME = "performance.getEntriesByName('first frame')[0].startTime / 1000"
PLAYCANVAS = "playcanvas@2.23.3"


def browse(script: str, file: Path, **job: Any) -> Any:
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "job.json")
        path.write_text(json.dumps({"file": str(file), "chromium": chromium, **job}), encoding="utf-8")
        return json.loads(subprocess.check_output(["node", SCRIPTS / script, path]))


def read(path: Path) -> Array:
    return np.array(Image.open(path).convert("RGBA"))


def draw(file: Path, cameras: Sequence[Camera], viewer: str = "spark") -> list[Array]:
    """Draw a file of splats in a browser."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{index}.png") for index in range(len(cameras))]
        shots = [asdict(camera) | {"out": str(path)} for camera, path in zip(cameras, paths, strict=True)]
        browse("look.js", file, shots=shots, viewer=viewer)
        return list(map(read, paths))


def renders(world: World, cameras: Sequence[Camera]) -> list[Array]:
    skies = Skies(world)
    renderer = PointRenderer()
    renderer.load(map(world.points, world.finished_parts()))
    return [renderer.render(camera, skies.at(camera.position), SAMPLES).colour for camera in cameras]


def save(path: Path, rows: Sequence[Sequence[Array]]) -> None:
    pictures = [[np.array(Image.fromarray(picture).convert("RGBA")) for picture in row] for row in rows]
    Image.fromarray(np.vstack([np.hstack(row) for row in pictures])).save(path)


def page_figures(world: World, folder: Path) -> dict[str, Any]:
    path, tour = folder / f"{world.folder.name}.html", Tour.of(world.graph)
    megabytes = export(world, path, "--as", "web")["megabytes"]
    looking: list[list[Any]] = []
    shots: list[Path] = []
    along = np.linspace(0, tour.length, POSITIONS if tour.length else 1)
    for walked, yaw in zip(along, tour.yaws(along), strict=True):
        looking.append(["slide", round(np.floor(walked / SPEED * 20) / 20, 2)])
        for turn in TURNS:
            shots.append(folder / f"shot_{len(shots)}.png")
            looking += [["face", yaw + turn], ["shoot", str(shots[-1])]]
    bends = shapely.LineString([tour.line[0, :2], *tour.line[:, :2]]).simplify(0.15)
    walking = [
        ["walkTo", *point] for point in shapely.get_coordinates(bends.segmentize(WAYPOINTS))[1:].tolist()
    ]
    small = {"width": 200, "height": 240}
    visits = [
        {"width": WIDTH, "height": HEIGHT, "steps": looking},
        {**small, "steps": [*walking, ["rush", RUNS, RUN_LENGTH]]},
        {**small, "touch": True, "steps": walking},
    ]
    reports = browse("visit.js", path, visits=visits)
    seen, (*by_key, rushed), by_touch = (report["results"] for report in reports)

    poses = [pose for step, pose in zip(looking, seen, strict=True) if step[0] == "shoot"]
    cameras = [Camera(tuple(p["position"]), WIDTH, HEIGHT, p["yaw"], p["pitch"], p["fov"]) for p in poses]
    drawn, due = list(map(read, shots)), renders(world, cameras)
    groups = [np.s_[first : first + len(TURNS)] for first in range(0, len(shots), len(TURNS))]
    save(path.with_suffix(".png"), [row[group] for group in groups for row in (due, drawn)])
    region = shapely.union_all(list(Region.of(world, world.finished_parts()).shapes.values()))
    stands = shapely.points(np.array(rushed)[:, :2])
    return {
        "megabytes": megabytes,
        "load_seconds": round(reports[0]["loadSeconds"], 1),
        "errors": [error for report in reports for error in report["errors"]],
        "requests": [request for report in reports for request in report["requests"]],
        "psnr_by_position": [psnr(drawn[group], due[group]) for group in groups],
        "psnr_of_worst_view": min(psnr([one], [other]) for one, other in zip(drawn, due, strict=True)),
        "path_metres": round(tour.length, 1),
        "metres_walked": {
            name: round(bends.project(shapely.Point(ends[-1]["position"][:2])), 1)
            for name, ends in (("key", by_key), ("touch", by_touch))
        },
        "runs_that_left_the_fence": int(np.sum(~shapely.contains(region, stands))),
        "runs_that_ended_at_the_fence": int(np.sum(shapely.distance(region.boundary, stands) < 0.25)),
    }


def opening(page: Path, stations: Array) -> dict[str, Any]:
    """Open a page at a phone's size, and go to some of its stations and back. Times count from navigation."""
    chosen = stations[np.unique(np.linspace(0, len(stations) - 1, LOOKED_FROM).astype(int))]
    places = (np.vstack([chosen, chosen[:1]])[:, [0, 2, 1]] * (1, 1, -1)).tolist()
    large = (SCRIPTS / "web" / "large.js").read_text(encoding="utf-8").rstrip().removesuffix(";")
    timed, walked = ["run", FIRST_FRAME], ["run", f"({large})({places})"]
    visits = [PHONE | {"steps": [timed]}] * (OPENINGS - 1) + [PHONE | {"steps": [timed, walked]}]
    reports = browse("visit.js", page, visits=visits)
    found = reports[-1]["results"][1]
    return {
        "megabytes": round(page.stat().st_size / 1e6, 1),
        "errors": [error for report in reports for error in (*report["errors"], report["message"]) if error],
        "first_frame_seconds": round(min(report["results"][0] for report in reports), 2),
        "most_triangles_drawn": max(each["triangles"] for each in found),
        "most_fine_parts": max(len(each["parts"]) for each in found),
        "most_megatexels": round(max(each["texels"] for each in found) / 1e6, 1),
        "heap_megabytes": [round(each["heap"] / 1e6) for each in found],
    }


def opening_figures(world: World, folder: Path) -> dict[str, Any]:
    path = folder / f"{world.folder.name}.html"
    return {"export": export(world, path, "--as", "web"), **opening(path, world.stations)}


def long_figures(world: World, folder: Path) -> dict[str, Any]:
    """Return those for worlds made of whole copies of two of this one's parts."""
    worlds = (repeated(world, count, folder / str(count), whole=True) for count in (3, 30))
    return {each.folder.name: opening_figures(each, folder) for each in worlds}


def splat_figures(world: World, folder: Path) -> dict[str, Any]:
    """Look round the first station, whose sky the file has."""
    if not (SCRIPTS / "node_modules" / "playcanvas").is_dir():  # 100 MB, which the tests are spared.
        subprocess.run(
            ["npm", "install", "--silent", "--no-save", "--prefix", SCRIPTS, PLAYCANVAS], check=True
        )
    eye = tuple(world.stations[0].tolist())
    cameras = [
        Camera(eye, WIDTH, HEIGHT, *angles, 90) for angles in ((0, -10), (120, -10), (240, -10), (0, 60))
    ]
    rows, figures = [renders(world, cameras)], {}
    for suffix in ("ply", "spz"):
        path = folder / f"{world.folder.name}.{suffix}"
        megabytes = export(world, path, "--as", "splats")["megabytes"]
        rows.append(draw(path, cameras))
        least = int(np.min(np.array(rows[-1])[..., 3]))
        figures[suffix] = {"megabytes": megabytes, "psnr": psnr(rows[-1], rows[0]), "least_alpha": least}
        figures[suffix]["sky_least_alpha"] = int(rows[-1][-1][..., 3].min())
    (sky,) = draw(folder / f"{world.folder.name}.ply", cameras[-1:], "playcanvas")
    figures["playcanvas"] = {"sky_least_alpha": int(sky[..., 3].min())}
    save(folder / f"{world.folder.name}_splats.png", [[*row, sky] for row in rows])
    return figures


def far_figures(world: World, folder: Path) -> dict[str, Any]:
    """Look down at the ground of one sphere without its sky, whose station is moved to 150 m along X."""
    index = len(world.stations) // 2
    options = ["--as", "splats", "--no-sky", "--parts", sphere_name(index), "--matrix"]
    rows, figures = [], {}
    for x in (0.0, FAR):
        matrix = np.eye(4)
        matrix[:2, 3] = (x, 0) - world.stations[index, :2]
        export(world, folder / f"at_{x:.0f}.ply", *options, *matrix.flat)
    for name, x, file, viewer in (
        ("at_the_origin", 0.0, "at_0.ply", "spark"),
        ("chunks", FAR, "at_150_ply_chunks/chunks.json", "spark"),
        ("whole", FAR, "at_150.ply", "spark"),
        ("whole_32_bit", FAR, "at_150.ply", "spark-32"),
    ):
        eye = (x, 0.0, float(world.stations[index, 2]))
        rows.append(
            draw(folder / file, [Camera(eye, WIDTH, HEIGHT, turn, -50, 90) for turn in TURNS], viewer)
        )
        # The part ends within these views. It is there where it is more than half opaque at the origin.
        land = np.asarray(ndimage.minimum_filter(np.array(rows[0])[..., 3] > 127, (1, 9, 9)), bool)
        seen, due = np.array(rows[-1])[land], np.array(rows[0])[land]
        through = 100 * (1 - seen[:, 3].mean() / 255)
        figures[name] = {"shows_through_percent": round(float(through), 2), "psnr": psnr([seen], [due])}
    save(folder / f"{world.folder.name}_far.png", rows)
    return figures


def memory_figures(world: World, folder: Path) -> dict[str, Any]:
    """Return the peak megabytes for worlds made of copies of two of this one's parts."""
    figures = {}
    for count in (3, 30):
        long = repeated(world, count, folder / str(count))
        for kind, suffix in (("web", "html"), ("splats", "spz"), ("splats", "ply")):
            costs = export(long, folder / f"{count}.{suffix}", "--as", kind)
            figures[f"{count}.{suffix}"] = costs["memory_megabytes"]
    return figures


def main() -> None:
    measures = {
        "page": page_figures,
        "opening": opening_figures,
        "long": long_figures,
        "splats": splat_figures,
        "far": far_figures,
        "memory": memory_figures,
    }
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("world", type=Path, metavar="WORLD")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the exports and the pictures here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        print(json.dumps(measures[arguments.measure](open_world(arguments.world.resolve()), folder)))


if __name__ == "__main__":
    main()
