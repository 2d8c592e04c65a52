"""The commands that change which stops a world has, and where they stand."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ...errors import UserError
from ...protocols import Reporter
from ...route.branching.network import placed_as
from ...spec import LAYOUTS, SPACING_RANGE
from ...storage.changes.past import Stops
from ...storage.changes.versions import require_loose, require_part, with_settings
from ...storage.world import World, join_name
from ...validation import require_range
from ..arranging import StopsCommand, network_of, turning
from ..gathering import add_video_argument, gathered
from ..stop_options import add_stop_arguments, stops_from


def _add_sphere_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--sphere", type=int, required=True, metavar="K", help="counted from 0")


def _inserted(world: World, at: int, arguments: Namespace) -> Stops:
    network = network_of(world)
    network.insert(at, stops_from(arguments), arguments.layout)
    return network.written()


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
        if world.spec.has_own_places:
            return _inserted(world, len(world.spec.stops), arguments)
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
        if world.spec.has_own_places:
            return _inserted(world, at, arguments)
        link = arguments.layout or (stops[at].link if 0 < at < len(stops) else None)
        linked = (replace(stop, link=link) for stop in (*stops_from(arguments), *stops[at : at + 1]))
        return (*stops[:at], *linked, *stops[at + 1 :])


class Branch(Extend):
    """Add spheres beside any other, in a row that leads away from it. All others stay where they stand."""

    steadies = True

    def add_options(self, parser: ArgumentParser) -> None:
        _add_sphere_argument(parser)
        parser.add_argument(
            "--direction", type=float, required=True, metavar="DEG", help="left of the path at that sphere"
        )
        parser.add_argument(
            "--distance", type=float, metavar="M", help="between stations (default: that sphere's spacing)"
        )
        super().add_options(parser)

    def altered(self, world: World, arguments: Namespace) -> Stops:
        require_part(world, "sphere", arguments.sphere)
        require_range("direction", arguments.direction, -360, 360)
        if arguments.distance is not None:
            require_range("distance", arguments.distance, *SPACING_RANGE)
        network, stops = network_of(world), stops_from(arguments)
        network.branch(arguments.sphere, stops, arguments.direction, arguments.distance, arguments.layout)
        return network.written()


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
        if not world.spec.has_own_places:
            return stops
        network = network_of(world)
        network.remove(arguments.sphere)
        return network.written()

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
        new = replace(new, name=new.name or old.name, **kept)  # Its view and labels were of the old picture.
        return world.spec.with_stop(index, placed_as(new, old)).stops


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
        # Branches and loops keep their shape, and the pictures change places in it.
        return tuple(map(placed_as, stops, world.spec.stops) if world.spec.has_own_places else stops)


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


def _add_link_arguments(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--spheres", type=int, nargs=2, metavar=("J", "K"), help="at its two ends")
    which.add_argument("--join", type=int, metavar="K", help="in a chain, the link after sphere K")


def _chosen_pair(world: World, arguments: Namespace) -> tuple[int, ...]:
    if arguments.join is not None:
        return world.stops_of(require_part(world, "link", arguments.join))
    for index in arguments.spheres:
        require_part(world, "sphere", index)
    if len(set(arguments.spheres)) == 1:
        raise UserError("A sphere has no link to itself.", "Give two different spheres.")
    return tuple(arguments.spheres)


class Link(StopsCommand):
    """Link two spheres that stand near each other, or give their link a layout of its own."""

    def add_options(self, parser: ArgumentParser) -> None:
        _add_link_arguments(parser)
        parser.add_argument("--layout", choices=LAYOUTS, help="default for a new link: the world's")

    def altered(self, world: World, arguments: Namespace) -> Stops:
        spec, (first, second) = world.spec, sorted(_chosen_pair(world, arguments))
        if first in world.graph.neighbours(second) and first in world.graph.place_of(second).stops:
            first = second - 1  # In a site, the link by which a stop follows may come from an earlier one.
        layout = None if arguments.layout == spec.layout else arguments.layout
        if arguments.layout == "captured" and not (second == first + 1 and spec.follows(second)):
            raise UserError(
                f"Spheres {first} and {second} each have a place of their own, so they cannot become one.",
                "Choose another layout.",
            )
        if (number := spec.link_between(first, second)) is None:
            network = network_of(world)
            network.link(first, second, layout)
            return network.written()
        if arguments.layout is None:
            raise UserError(
                f"Spheres {first} and {second} are linked already.", "Give --layout to change how."
            )
        return with_settings(world, join_name(number), link=layout)


class Unlink(StopsCommand):
    """Take away the link between two spheres, if another way leads from one to the other."""

    def add_options(self, parser: ArgumentParser) -> None:
        _add_link_arguments(parser)

    def altered(self, world: World, arguments: Namespace) -> Stops:
        network = network_of(world)
        network.unlink(*_chosen_pair(world, arguments))
        return network.written()


COMMANDS = (Insert(), Extend(), Branch(), Remove(), Replace(), Reorder(), Move(), Link(), Unlink())
