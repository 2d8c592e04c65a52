"""What the commands that change stops share. The stops that a change is not about stay as they stand."""

from abc import ABC, abstractmethod
from argparse import ArgumentParser, Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..pipeline.sources.naming import digest_of
from ..protocols import Reporter
from ..route.branching.network import Network
from ..spec import WorldSpec
from ..storage.changes.past import Command, Stops
from ..storage.changes.versions import require_loose, stopped_change, without_stopped_change
from ..storage.identities import subject_of
from ..storage.manifest import open_world
from ..storage.steps import key_of
from ..storage.world import World
from .building import build
from .model_options import add_model_arguments

# These say how a command runs, and not which change it makes. So do the options that end in `_model`.
_MANNER = ("run", "folder", "until", "events", "parent", "blender")
_MANNER += ("preset", "lora", "model_cache", "cluster")
_TURNING = ("heading", "keep", "leave_by")  # The settings that turn a stop.


def network_of(world: World) -> Network:
    return Network.of(world.spec, world.spacings, world.poses)


def turning(world: World, stop: int, heading: float | None) -> dict[str, Any]:
    """Return the settings that `--heading` asks for."""
    if heading is None:
        return {}
    require_loose(world, stop)
    return {"heading": heading}


def _first_join(world: World, stops: Stops) -> float | None:
    """Place the path's first join so that the world stays put when stops come or go at its start."""
    spec, ids, old = world.spec, [stop.id for stop in stops], world.stop_ids
    now = spec.stops[0].join_at
    own = [spec.own_spacing(k) or 0.0 for k in range(len(old))] if spec.fixed_spacing else world.spacings
    if len(own) < len(old):
        return now
    join = own[0] / 2 if now is None else now
    added, left = len(ids) - len(old), old.index(ids[0]) if ids[0] in old else 0
    if added > 0 and ids[added:] == old and (added == 1 or spec.fixed_spacing):
        return join - added * own[0]
    if added < 0 and left and not any(world.graph.place_of(k).is_captured for k in range(left)):
        return join + sum(own[1 : left + 1])
    return now


def _ways_out(spec: WorldSpec, index: int) -> set[tuple[int | None, str]]:
    """Return the id of each stop that one is linked to, with the layout of that link."""
    pairs = ((k, {end, way.start}) for k, (end, way) in enumerate(spec.links))
    return {(spec.stops[sum(pair) - index].id, spec.link_layout(k)) for k, pair in pairs if index in pair}


def _steadied(world: World, stops: Stops) -> Stops:
    """Turn the headings and spacings that the world chose into settings, wherever it would choose anew."""
    old, ids = world.stop_ids, [stop.id for stop in stops]
    join_at = None if stops[0].at else _first_join(world, stops)
    stops = tuple(replace(stop, join_at=None if k else join_at) for k, stop in enumerate(stops))
    if min(len(world.headings), len(world.spacings)) < len(old):
        return stops
    spec = world.spec.with_stops(stops)
    uses = Counter(subject_of(world.spec, index) for index in range(len(old)))
    steadied = list(stops)
    for index, stop in enumerate(stops):
        if stop.id not in old or world.graph.place_of(was := old.index(stop.id)).is_captured:
            continue
        ends_change = (index == 0, index == len(ids) - 1) != (was == 0, was == len(old) - 1)
        # Stops of one photograph choose their headings in turn. A lone one has not chosen its own yet.
        holds = ids != old and len(old) > 1 and (ends_change or uses[subject_of(world.spec, was)] > 1)
        if spec.has_own_places:
            holds = len(old) > 1 and _ways_out(spec, index) != _ways_out(world.spec, was)
            holds |= ids != old and uses[subject_of(world.spec, was)] > 1
        elif ids == old:  # A tunnel closes its stops in.
            holds = any(spec.link_layout(k) != world.spec.link_layout(k) for k in world.graph.links_at(was))
        # One that is to keep something turns for its new ways, so that they do not take it.
        if holds and stop.heading is None and not (stop.keep and stop.leave_by is None):
            stop = replace(stop, heading=world.headings[was])
        is_turned = any(getattr(stop, name) != getattr(world.spec.stops[was], name) for name in _TURNING)
        if not (spec.fixed_spacing or spec.has_own_places) and (
            holds or is_turned or spec.own_spacing(index)
        ):
            stop = replace(stop, spacing=world.spacings[was])
        steadied[index] = stop
    return tuple(steadied)


def _command(arguments: Namespace) -> Command:
    """Name the change that is asked for. A photograph counts by its content, wherever it lies."""

    def spelled(value: object) -> object:
        if isinstance(value, Path):
            path = value.expanduser().absolute()
            return digest_of(path, arguments.folder) if path.is_file() else None
        return list(map(spelled, value)) if isinstance(value, list) else value

    options = {
        name: spelled(value)
        for name, value in sorted(vars(arguments).items())
        if not (name in _MANNER or name.endswith("_model") or value is None or value is False)
    }
    return Command(str(options.pop("command")), key_of(options) if options else "")


class StopsCommand(ABC):
    """A subclass is the command of its name, and says which stops a world has after it."""

    steadies = True  # Whether the other stops keep what they chose.

    @abstractmethod
    def add_options(self, parser: ArgumentParser) -> None: ...

    @abstractmethod
    def altered(self, world: World, arguments: Namespace) -> Stops: ...

    def spec_after(self, world: World, arguments: Namespace) -> WorldSpec:
        stops = self.altered(world, arguments)
        return world.spec.with_stops(_steadied(world, stops) if self.steadies else stops)

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR")
        self.add_options(parser)
        parser.add_argument("--until", choices=["panoramas"], help="stop before the 3D work")
        add_model_arguments(parser)

    def run(self, arguments: Namespace, reporter: Reporter) -> None:
        """Resume this command if it was stopped. Any other that was stopped gives way."""
        world, command = open_world(arguments.folder), _command(arguments)
        if command == world.past.unfinished:
            build(world.spec, world.folder, arguments, reporter)
            return
        base = without_stopped_change(world)
        spec = self.spec_after(base, arguments)
        if stopped_change(world):
            reporter.emit("note", message="The change that was left unfinished is given up.")
        build(spec, world.folder, arguments, reporter, command)
