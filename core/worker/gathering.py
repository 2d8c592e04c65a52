"""Turn the folders and videos of a request into the panoramas that they hold."""

import re
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..errors import UserError, first_few
from ..inputs.folders import pictures_in
from ..protocols import Reporter
from ..spec import WORDS, WorldSpec
from ..storage.folders import stored_world
from ..storage.images import decodes
from ..storage.pictures.ledger import Ledger
from ..storage.steps import file_hash

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi")
UNSTITCHED_SUFFIXES = (".insv", ".360", ".osv")
PROGRESS_STEP = 0.005
LONGEST_STEM = 40  # Characters of a video's name that its frames carry.
_OF_THE_FIRST = (
    "id",
    "seed",
    "join_seed",
    "heading",
    "link",
    "at",
    "forward",
    "links",
    *WORDS,
)  # Of a stop that stands for several.


@dataclass(frozen=True)
class Video:
    """A file that is a video whatever its name."""

    path: Path


def add_video_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--video",
        dest="panorama",
        type=lambda text: Video(Path(text)),
        action="append",
        metavar="FILE",
        help="an equirectangular 360° video of a walk; sharp frames a step apart become the stops",
    )


@dataclass
class Gatherer:
    world: Path
    scratch: Path  # For frames, until the world has its copies.
    reporter: Reporter
    wants_originals: bool = False  # Whether the request may ask for what was painted out of the copies.

    def panoramas(self, source: Path | Video, projection: str | None) -> list[Path]:
        path = (source.path if isinstance(source, Video) else source).expanduser().absolute()
        if path.is_dir() and not isinstance(source, Video):
            return self._pictures(path)
        if isinstance(source, Video) or path.suffix.lower() in (*VIDEO_SUFFIXES, *UNSTITCHED_SUFFIXES):
            return self._frames(path, projection)
        return [path]

    def spec(self, data: Any) -> Any:
        """Return a spec's JSON, with a stop for each panorama of a folder or video."""
        spec, stops, places = WorldSpec.from_json(data), [], []
        for stop, given in zip(spec.stops, data["stops"], strict=True):
            places.append(len(stops))
            if not (stop.panorama and Path(stop.panorama).is_absolute()):
                stops.append(given)
                continue
            files = self.panoramas(Path(stop.panorama), given.get("projection"))
            shared = {name: value for name, value in given.items() if name not in _OF_THE_FIRST}
            stops += [(shared if k else given) | {"panorama": str(file)} for k, file in enumerate(files)]
        for stop, place in zip(spec.stops, places, strict=True):
            if stop.links:  # One that comes from a folder or a video comes from its last panorama.
                lasts = [*places[1:], len(stops)]
                ways = [asdict(way) | {"start": lasts[way.start] - 1} for way in stop.links]
                stops[place] = stops[place] | {"links": ways}
        return data | {"stops": stops} | ({"sky": places[spec.sky]} if isinstance(spec.sky, int) else {})

    def _pictures(self, folder: Path) -> list[Path]:
        pictures, passed_over = pictures_in(folder)
        if passed_over:
            names = first_few([path.name for path in passed_over])
            message = f"Passed over as twins, copies, thumbnails or hidden files: {names}."
            self.reporter.emit("note", message=message)
        return pictures

    def _frames(self, video: Path, projection: str | None) -> list[Path]:
        from ..inputs.video import save_keyframes

        if not video.is_file():
            cause = f"{video} is a folder." if video.is_dir() else f"The file {video} does not exist."
            raise UserError(cause, "Check the video's name. A folder of pictures goes with --panorama.")
        if video.suffix.lower() in UNSTITCHED_SUFFIXES:
            raise UserError(
                f"{video} is a camera's own recording, with its lenses apart.",
                "Stitch it in the camera's own app, and export it as an equirectangular 360° video.",
            )
        stage, shown = f"Picking frames from {video.name}", 0.0
        self.reporter.progress(stage, 0)
        mark = file_hash(video)[:8]
        if kept := self._kept_frames(mark):
            return kept

        def progress(fraction: float) -> None:
            nonlocal shown
            if fraction >= shown + PROGRESS_STEP:
                self.reporter.progress(stage, shown := fraction)

        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        frames, notes = save_keyframes(video, folder, projection or "auto", progress)
        for note in (f"{video.name} gave {len(frames)} photographs.", *notes):
            self.reporter.emit("note", message=note)
        stem = video.stem[:LONGEST_STEM]
        return [
            file.rename(folder / f"{stem} {second:.1f}s ({number} of {len(frames)}, {mark}).jpg")
            for number, (file, second) in enumerate(frames, 1)
        ]

    def _kept_frames(self, mark: str) -> list[Path]:
        """Return the world's copies, if it has them all: their names tell which video they come from."""
        stored, copies, count = stored_world(self.world), {}, 0
        for stop in stored.spec.stops if stored else ():
            found = re.search(rf"\((\d+) of (\d+), {mark}\)\.jpg$", stop.panorama or "")
            if stored and found and (path := stored.file(found.string)).is_file() and decodes(path):
                copies[int(found[1])], count = path.absolute(), int(found[2])
        files = (stop.file or "" for stop in stored.spec.stops) if stored else ()
        if stored and self.wants_originals and any(map(Ledger(stored).is_cleaned, files)):
            return []
        return [copies[number] for number in sorted(copies)] if len(copies) == count else []


@contextmanager
def gathered(arguments: Namespace, world: Path, reporter: Reporter) -> Iterator[Gatherer]:
    """Within it, `arguments.panorama` names pictures alone."""
    if arguments.panorama and arguments.image:
        raise UserError("The world has more than one source.", "Give only one of --video and --image.")
    with tempfile.TemporaryDirectory(prefix="sphericaldreamer-", ignore_cleanup_errors=True) as scratch:
        keeps_people = arguments.remove_people is False
        cleans_less = keeps_people or arguments.keep_rig or arguments.nadir_patch is not None
        gatherer = Gatherer(world, Path(scratch), reporter, cleans_less)
        if sources := arguments.panorama:
            projection = arguments.projection
            arguments.panorama = [file for each in sources for file in gatherer.panoramas(each, projection)]
        yield gatherer
