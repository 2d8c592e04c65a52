"""The commands that change which stops a world has, and where they stand."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ...errors import UserError
from ...protocols import Reporter
from ...spec import LAYOUTS
from ...storage.changes.past import Stops
from ...storage.changes.versions import require_loose
from ...storage.world import World
from ..arranging import StopsCommand, require_part, turning, with_settings
from ..gathering import add_video_argument, gathered
from ..stop_options import add_stop_arguments, stops_from


def _add_sphere_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--sphere", type=int, required=True, metavar="K", help="counted from 0")


class Extend(StopsCommand):
    """Add spheres to the end of a world."""

    steadies = False  # The last sphere chooses its heading anew, for the way that now leads on.

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--layout",
            choices=LAYOUTS,
            help="of the new links (default: as it was there)",
        )
        add_stop_arguments(parser)
        add_video_argument(parser)

    def altered(self, world: World, arguments: Namespace) -> Stops:
        return (*world.spec.stops, *(replace(stop, link=arguments.layout) for stop in stops_from(arguments)))

    def run(self, arguments: Namespace, reporter: Reporter) -> None:
        with gathered(arguments, arguments.folder, reporter):
            super().run(arguments, reporter)


class Insert(Extend):
    """Add spheres anywhere in a world."""

    steadies = True

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("--at", type=int, required=True, metavar="K", help="the new sphere's number")
        super().add_options(parser)

    def altered(self, world: World, arguments: Namespace) -> Stops:
        stops, at = world.spec.stops, arguments.at
        if not 0 <= at <= len(stops):
            raise UserError(f"There is no place {at} for a sphere.", f"Give --at from 0 to {len(stops)}.")
        link = arguments.layout or (stops[at].link if 0 < at < len(stops) else None)
        linked = (replace(stop, link=link) for stop in (*stops_from(arguments), *stops[at : at + 1]))
        return (*stops[:at], *linked, *stops[at + 1 :])


class Remove(StopsCommand):
    """Take spheres out of a world. `undo` brings them back."""

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--sphere", type=int, action="append", required=True, metavar="K", help="from 0; may be repeated"
        )

    def altered(self, world: World, arguments: Namespace) -> Stops:
        for index in arguments.sphere:
            require_part(world, "sphere", index)
        if not (stops := tuple(stop for k, stop in enumerate(world.spec.stops) if k not in arguments.sphere)):
            raise UserError("A world needs at least one sphere.", "Add another first, or replace this one.")
        if (sky := world.spec.sky) in arguments.sphere:
            raise UserError(f"Sphere {sky} gives the whole world its sky.", "Choose another sky first.")
        return stops

    def run(self, arguments: Namespace, reporter: Reporter) -> None:
        super().run(arguments, reporter)
        reporter.emit("note", message="The folder keeps what was removed while that can be taken back.")


class Replace(StopsCommand):
    """Make one sphere from another panorama, picture or prompt."""

    def add_options(self, parser: ArgumentParser) -> None:
        _add_sphere_argument(parser)
        add_stop_arguments(parser)

    def altered(self, world: World, arguments: Namespace) -> Stops:
        require_part(world, "sphere", index := arguments.sphere)
        if (count := len(given := stops_from(arguments))) > 1:
            raise UserError(f"{count} sources were given for one sphere.", "Give one; `insert` adds more.")
        old, new = world.spec.stops[index], given[0]
        # A prompt beside a file guides the fills. One that is only reworded should paint a like picture.
        kept = {"prompt": new.prompt or old.prompt} if new.file else {"seed": world.spec.sphere_seed(index)}
        new = replace(new, link=old.link, offset=old.offset, spacing=old.spacing, **kept)
        return world.spec.with_stop(index, new).stops


class Reorder(StopsCommand):
    """Give a sphere another place in the order of the walk."""

    def add_options(self, parser: ArgumentParser) -> None:
        _add_sphere_argument(parser)
        parser.add_argument("--to", type=int, required=True, metavar="J", help="its number afterwards")

    def altered(self, world: World, arguments: Namespace) -> Stops:
        for index in (arguments.sphere, arguments.to):
            require_part(world, "sphere", index)
        stops = list(world.spec.stops)
        stops.insert(arguments.to, stops.pop(arguments.sphere))
        return tuple(stops)


class Move(StopsCommand):
    """Move or turn one sphere. All others stay where they stand."""

    def add_options(self, parser: ArgumentParser) -> None:
        _add_sphere_argument(parser)
        where, axes = parser.add_mutually_exclusive_group(), ("AHEAD", "LEFT", "UP")
        where.add_argument("--by", type=float, nargs=3, metavar=axes, help="metres, as the path runs there")
        where.add_argument("--reset", action="store_true", help="back onto the path")
        parser.add_argument("--heading", type=float, metavar="DEG", help="turn it this far left of the path")

    def altered(self, world: World, arguments: Namespace) -> Stops:
        if not (arguments.by or arguments.reset) and arguments.heading is None:
            raise UserError("Nothing says where the sphere should go.", "Give --by, --reset or --heading.")
        part = require_part(world, "sphere", index := arguments.sphere)
        require_loose(world, index)
        offset = None if arguments.reset else world.spec.stops[index].offset
        if by := arguments.by:
            total = [round(was + more, 3) for was, more in zip(offset or (0, 0, 0), by, strict=True)]
            offset = tuple(total) if any(total) else None
        return with_settings(world, part, offset=offset, **turning(world, index, arguments.heading))


class Link(StopsCommand):
    """Give the link between two spheres a layout of its own."""

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("--join", type=int, required=True, metavar="K", help="the link after sphere K")
        parser.add_argument("--layout", choices=LAYOUTS, required=True)

    def altered(self, world: World, arguments: Namespace) -> Stops:
        layout = None if arguments.layout == world.spec.layout else arguments.layout
        return with_settings(world, require_part(world, "link", arguments.join), link=layout)


COMMANDS = (Insert(), Extend(), Remove(), Replace(), Reorder(), Move(), Link())
