"""Time every command, every operator and the page on four worlds, beside an earlier commit.

    python tools/benchmark.py --panoramas FILE... --walk FOLDER --work DIR [--baseline COMMIT]

The worlds are three standard stops, thirty draft stops, an area and a captured site. They are kept in DIR.
Give four panoramas or more: the last is the one that is inserted, and is in no world.
It needs what the tests need, and an idle computer. It does not run on Windows.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import threading
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

TOOLS = Path(__file__).resolve().parent
MEMORY_POLL = 0.1  # s
WORLDS = ("three", "thirty", "area", "site")
VIEW = "--at {x} {y} {z} --yaw 30 --width 640"
# Those of one row follow each other on one copy of the world. `stop` is the one in its middle.
COMMANDS = (
    {
        "render": f"render {{world}} {VIEW} --out {{out}}.png",
        "export mesh": "export {world} --as mesh --out {out}.glb",
        "export web": "export {world} --as web --out {out}.html",
        "export splats": "export {world} --as splats --out {out}.spz",
        "export points": "export {world} --as points --out {out}.ply",
        "evaluate": "evaluate {world} --quick",
        "doctor": "doctor",
        "keep preview": "keep {world} --sphere {stop} --thing 0 --preview {out}.png",
        "objects": "objects {world}",
        "describe": "describe {world} --sphere {stop} --name Gate",
        "labels": "labels {world} --add Gate --at {x} {y} {z}",
        "generate again": "generate --out {world}",
    },
    {"insert": "insert {world} --at {stop} --panorama {spare}", "undo": "undo {world}"},
    {"extend": "extend {world} --panorama {spare}"},
    {"replace": "replace {world} --sphere {stop} --panorama {spare}"},
    {"remove": "remove {world} --sphere {stop}"},
    {"reorder": "reorder {world} --sphere {stop} --to {before}"},
    {"move": "move {world} --sphere {stop} --by 0 1 0"},
    {"keep": "keep {world} --sphere {stop} --thing 0"},
    {"redo": "redo {world} --sphere {stop} --seed 1", "revert": "revert {world} --sphere {stop}"},
    {
        "branch": "branch {world} --sphere {stop} --direction 90 --panorama {spare}",
        "link": "link {world} --spheres {before} {count}",
        "unlink": "unlink {world} --spheres {before} {count}",
    },
    {"scale": "scale {world} --sphere {stop} --ends 300 400 600 400 --metres 2"},
    {"place": "place {world} --sphere {stop} --beside {before} --at 2 0 0 --turn 0"},
    {"repaint": f"repaint {{world}} {VIEW} --circle 320 400 50 --to compose"},
    {"objects click": "objects {world} --ray {x} {y} {z} 1 1 -1"},
    {"refine": "refine {world} --trajectory left"},
)


@dataclass(frozen=True)
class Cost:
    seconds: float
    processor: float | None = None  # Seconds, of all its processes.
    gigabytes: float | None = None  # The most that they held together.
    note: str = ""
    failed: bool = False


def _follow_memory(process: psutil.Process, peak: list[int], done: threading.Event) -> None:
    while not done.wait(MEMORY_POLL):
        with suppress(psutil.NoSuchProcess):
            family = process, *process.children(recursive=True)
            peak[0] = max(peak[0], sum(member.memory_info().rss for member in family))


@dataclass(frozen=True)
class Version:
    """One commit's program, and the folder of its worlds."""

    folder: Path
    variables: dict[str, str]

    @classmethod
    def of_commit(cls, commit: str, work: Path) -> "Version":
        archive = subprocess.check_output(["git", "archive", commit], cwd=TOOLS.parent)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(work / commit / "sphericaldreamer", filter="data")
        return cls(work / commit, {"PYTHONPATH": str(work / commit)})

    def run(self, words: Sequence[str]) -> tuple[Cost, Cost | None]:
        """Return a command's cost, and the time until it had finished a first part."""
        variables = os.environ | self.variables | {"PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, "-P", "-m", "sphericaldreamer.core.worker", *words, "--events"]
        start, first, last, peak, done = time.perf_counter(), None, "", [0], threading.Event()
        with psutil.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
            threading.Thread(target=_follow_memory, args=(child, peak, done)).start()
            for last in map(bytes.decode, child.stdout):
                if last.startswith('{"event": "part"'):
                    first = first or Cost(time.perf_counter() - start)
            _, status, usage = os.wait4(child.pid, 0)
        done.set()
        seconds = time.perf_counter() - start
        if status:
            return Cost(
                seconds, note=json.loads(last)["cause"] if last[0] == "{" else last, failed=True
            ), None
        return Cost(seconds, usage.ru_utime + usage.ru_stime, peak[0] / 1e9), first

    def copy_of(self, world: str) -> Path:
        shutil.rmtree(project := self.folder / "project", ignore_errors=True)
        return shutil.copytree(self.folder / world, project / world)

    def commands(self, world: str, row: dict[str, str], spare: Path) -> Iterator[Cost]:
        copy = self.copy_of(world)
        stations = json.loads((copy / "world.json").read_bytes())["stations"]
        stop = len(stations) // 2
        x, y, z = stations[stop]
        fields = {"world": copy, "out": copy.with_name("out"), "spare": spare, "x": x + 1, "y": y, "z": z}
        fields |= {"stop": stop, "before": max(stop - 1, 0), "count": len(stations)}
        for line in row.values():
            yield self.run([word.format(**fields) for word in line.split()])[0]


def _sources(world: str, arguments: Namespace) -> list[str]:
    panoramas = list(map(str, arguments.panoramas[:-1]))
    return {
        "three": ["--panorama", *panoramas[:3]],
        "thirty": ["--panorama", *panoramas[:30], "--spheres=30", "--quality=draft"],
        "area": ["--panorama", panoramas[0], "--radius=15"],
        "site": ["--panorama", *map(str, sorted(arguments.walk.glob("*.jpg")))],
    }[world]


def _print_row(world: str, door: str, today: Cost, earlier: Cost | None = None) -> None:
    def cells(cost: Cost | None) -> list[str]:
        figures = (cost.seconds, cost.processor, cost.gigabytes) if cost and not cost.failed else [None] * 3
        return ["" if figure is None else f"{figure:.2f}" for figure in figures]

    ratio = (
        f"{today.seconds / earlier.seconds:.2f}" if earlier and not (today.failed or earlier.failed) else ""
    )
    print("|", " | ".join([world, door, *cells(today), *cells(earlier), ratio, today.note.strip()]), "|")
    sys.stdout.flush()


def _time_generate(world: str, versions: Sequence[Version], arguments: Namespace, is_asked: bool) -> None:
    """If it is not asked for, a world is made only if it is missing."""
    results = []
    for version in versions:
        if is_asked or not (version.folder / world).exists():
            shutil.rmtree(folder := version.folder / world, ignore_errors=True)
            results.append(version.run(["generate", *_sources(world, arguments), "--out", str(folder)]))
    if is_asked:
        wholes, firsts = zip(*results, strict=True)
        _print_row(world, "generate", *wholes)
        if firsts[0]:
            _print_row(world, "generate: first sphere", *firsts)


def _time_operators(world: str, today: Version, spare: Path) -> None:
    command = [sys.executable, "-P", TOOLS / "benchmark_operators.py", today.copy_of(world), spare]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as blender:
        for line in (line for line in blender.stdout or () if line.startswith('{"operator"')):
            row = json.loads(line)
            note = row["error"] or f"holds the window for {row['held']:.2f} s"
            _print_row(
                world, f"Blender: {row['operator']}", Cost(row["seconds"], note=note, failed=row["error"])
            )
    if blender.returncode:
        raise SystemExit(blender.returncode)


def _time_page(world: str, today: Version) -> None:
    command = [sys.executable, TOOLS / "measure_web.py", "opening", today.folder / world]
    figures = json.loads(subprocess.check_output(command))
    note = f"{figures['megabytes']} MB; at most {figures['most_triangles_drawn']:,} triangles drawn"
    _print_row(world, "page: first frame", Cost(figures["first_frame_seconds"], note=note))


def main() -> None:
    doors = ["generate", *(name for row in COMMANDS for name in row), "operators", "page"]
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--panoramas", type=Path, nargs="+", required=True, metavar="FILE")
    parser.add_argument("--walk", type=Path, required=True, metavar="FOLDER", help="JPEGs of one place")
    parser.add_argument("--work", type=Path, required=True, metavar="DIR")
    parser.add_argument("--baseline", metavar="COMMIT", help="run its commands too, each on its own worlds")
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=WORLDS)
    parser.add_argument("--only", nargs="+", choices=doors, default=doors, metavar="DOOR")
    arguments = parser.parse_args()
    if len(arguments.panoramas) < 4:
        parser.error("give four panoramas or more")
    work, spare = arguments.work.resolve(), arguments.panoramas[-1].resolve()
    today = Version(work / "today", {})
    versions = [today, *([Version.of_commit(arguments.baseline, work)] if arguments.baseline else [])]
    for version in versions:
        version.run(["doctor"])  # Python compiles a program when it first runs.
    print("| World | Door | s | CPU s | GB | Baseline: s | CPU s | GB | Ratio | Note |\n" + "|---" * 10 + "|")
    for world in arguments.worlds:
        _time_generate(world, versions, arguments, "generate" in arguments.only)
        having = [version for version in versions if (version.folder / world).exists()]
        for row in ({name: row[name] for name in row if name in arguments.only} for row in COMMANDS):
            for name, *costs in zip(row, *(one.commands(world, row, spare) for one in having), strict=False):
                _print_row(world, name, *costs)
        if "operators" in arguments.only:
            _time_operators(world, today, spare)
        if "page" in arguments.only:
            _time_page(world, today)


if __name__ == "__main__":
    main()
