"""The options that say what new stops are made from."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..spec import MAX_NADIR_PATCH, PROJECTIONS, Stop
from ..storage.changes.past import Stops

NO_SOURCE = "There is nothing to make spheres from.", "Give --panorama, --video, --prompt or --image."
# The fields of a stop that options set, by the kind of file that they are about.
FILE_SETTINGS = {
    "panorama": ("projection", "nadir_patch", "keep_rig", "horizon"),
    "image": ("image_fov", "horizon"),
}


def add_stop_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("sources")
    files = group.add_mutually_exclusive_group()
    files.add_argument(
        "--panorama",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE|FOLDER",
        help="one for each stop; a folder gives all of its pictures, in order of capture",
    )
    files.add_argument("--image", type=Path, metavar="FILE", help="an ordinary photograph, to outpaint")
    group.add_argument(
        "--prompt",
        action="append",
        metavar="TEXT",
        help="repeat it for each stop; beside files, it guides the fills",
    )
    group.add_argument(
        "--fov",
        dest="image_fov",
        type=float,
        metavar="DEG",
        help="horizontal, of --image (default: from EXIF)",
    )
    group.add_argument("--projection", choices=PROJECTIONS, help="how panoramas are laid out (default auto)")
    group.add_argument(
        "--horizon",
        type=float,
        metavar="SHARE",
        help="how far down the picture it lies, from 0 to 1 (default: from the file, or the middle)",
    )
    group.add_argument(
        "--keep-rig", action=BooleanOptionalAction, help="leave the tripod, pole or hand in the picture"
    )
    group.add_argument(
        "--nadir-patch",
        type=float,
        metavar="DEG",
        help=f"paint over all that lies so near to straight down, up to {MAX_NADIR_PATCH:g}",
    )
    group.add_argument(
        "--remove-people",
        action=BooleanOptionalAction,
        help="paint people out of every photograph of the world",
    )
    group.add_argument(
        "--heading",
        type=float,
        metavar="DEG",
        help="turn panoramas left of the path (default: the clearest way)",
    )
    group.add_argument("--name", action="append", metavar="TEXT", help="repeat it for each stop, in order")
    group.add_argument(
        "--view",
        type=float,
        nargs=2,
        action="append",
        metavar=("LEFT", "UP"),
        help="degrees from its panorama's centre at which a visitor first looks; repeat it for each stop",
    )


def _absolute(path: Path) -> str:
    return str(path.expanduser().absolute())


def file_settings(arguments: Namespace, stop: Stop) -> dict[str, Any]:
    """Return the options that were given, as far as they are about this stop's kind of file."""
    names = FILE_SETTINGS["panorama" if stop.panorama else "image"] if stop.file else ()
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def worded(stops: Sequence[Stop], arguments: Namespace) -> Stops:
    """Give the first stops the names and the start views that the options list."""
    stops = list(stops)
    for field, values in (("name", arguments.name or []), ("view", list(map(tuple, arguments.view or [])))):
        if len(values) > len(stops):
            raise UserError(
                f"--{field} was given {len(values)} times.", f"Give one for each stop: at most {len(stops)}."
            )
        for index, value in enumerate(values):
            stops[index] = replace(stops[index], **{field: value or getattr(stops[index], field)})
    return tuple(stops)


def turned_for(heading: float, use: int, uses: int) -> float:
    """A file that comes round again is seen from another side."""
    return (heading + use * 360 / uses) % 360 if use else heading


def stops_from(arguments: Namespace, count: int | None = None, prompts: Sequence[str] = ("",)) -> Stops:
    """Make `count` stops, over which the files repeat and the prompts are spread evenly."""
    files, prompts = arguments.panorama or [], arguments.prompt or prompts
    if not (files or arguments.image or arguments.prompt):
        raise UserError(*NO_SOURCE)
    given = max(len(files), len(prompts))
    count = given if count is None else count
    if count < given:
        raise UserError(f"{given} stops were given for {count} spheres.", "Raise --spheres, or give fewer.")
    stops = []
    for index in range(count):
        prompt, heading = prompts[index * len(prompts) // count], arguments.heading
        panorama = image = None
        if files:
            use, which = divmod(index, len(files))
            panorama = _absolute(files[which])
            heading = None if heading is None else turned_for(heading, use, -(-count // len(files)))
        elif arguments.image and (index == 0 or not prompt.strip()):
            image = _absolute(arguments.image)
        stop = Stop(panorama, image, prompt, heading=heading)
        stops.append(replace(stop, **file_settings(arguments, stop)))
    return worded(stops, arguments)
