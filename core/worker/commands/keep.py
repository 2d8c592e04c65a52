"""The command that says what a stop keeps of its photograph, and by which ways the path crosses it."""

import math
import time
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...pipeline.headings import exits_of, foreseen
from ...pipeline.job import Job
from ...protocols import Reporter
from ...route.branching.checks import require_sound
from ...route.frames import Frame
from ...route.planning import plan_graph
from ...spec import WorldSpec
from ...storage.changes.past import Stops
from ...storage.changes.versions import require_loose, require_part
from ...storage.images import write_image
from ...storage.manifest import open_world
from ...storage.world import World, check_output
from ...validation import require, require_range
from ...viewing.rendering import PointRenderer
from ..arranging import StopsCommand
from ..events import Silent
from ..model_options import model_choice, open_models


def _bent(world: World, index: int, angle: float) -> WorldSpec:
    """Move a stop to where it sees its first neighbour `angle` degrees left of its second.

    Its distances from the two keep their ratio.
    """
    spec, graph = world.spec, world.graph
    others = [link.other(index) for link in graph.joins_at(index).values()]
    require(
        len(others) == 2,
        f"Sphere {index} does not lie between two others, so the path cannot bend there.",
        "Give only one way: that to arrive by, or that to leave by.",
    )
    first, second = ends = (world.stations[others] - world.stations[index])[:, :2] @ (1, 1j)
    turn = abs(first / second) * np.exp(1j * np.radians(angle))
    require(abs(1 - turn) > 1e-3, "The path would leave by the way that it came.", "Choose two ways.")
    place = (first - turn * second) / (1 - turn)
    # An end of the path turns with its one link, and so loses nothing more.
    for other, swing in zip(others, np.angle(1 - place / ends, deg=True).tolist(), strict=True):
        stop = spec.stops[other]
        turns_itself = stop.heading is None and stop.is_directed
        if len(graph.links_at(other)) == 1 and not (turns_itself or graph.place_of(other).is_captured):
            heading = round(math.remainder(world.headings[other] + swing, 360), 3)
            spec = spec.with_stop(other, replace(stop, heading=heading))
    move = Frame(yaw=-graph.forward(index)).turn(np.array([place.real, place.imag, 0]))
    x, y, z = (np.round(move + (spec.stops[index].offset or 0), 3) + 0.0).tolist()
    return spec.with_stop(index, replace(spec.stops[index], offset=(x, y, z) if x or y or z else None))


def _is_asked(arguments: Namespace) -> bool:
    ways = arguments.leave_by, arguments.arrive_by
    return bool(arguments.thing or arguments.reset) or ways != (None, None)


class Keep(StopsCommand):
    """Turn a sphere so that it keeps certain things, or so that the path takes certain ways through it."""

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("--sphere", type=int, required=True, metavar="K", help="counted from 0")
        add = parser.add_argument_group("directions, in degrees left of the panorama's centre").add_argument
        add("--thing", type=float, nargs="+", action="extend", metavar="DEG", help="to keep")
        add("--leave-by", type=float, metavar="DEG", help="the way to the next sphere")
        add("--arrive-by", type=float, metavar="DEG", help="the way back; with --leave-by, the path bends")
        parser.add_argument("--reset", action="store_true", help="let the sphere choose by itself again")
        preview = "change nothing, and write the panorama with what would be cut marked"
        parser.add_argument("--preview", type=Path, metavar="FILE.png", help=preview)

    def altered(self, world: World, arguments: Namespace) -> Stops:
        require(
            _is_asked(arguments),
            "Nothing says what the sphere should keep.",
            "Give --thing, --leave-by, --arrive-by or --reset; or --preview, to see what it keeps now.",
        )
        require_part(world, "sphere", index := arguments.sphere)
        require_loose(world, index)
        exits = exits_of(world.graph, index, 0)
        require(bool(exits), f"No join leads from sphere {index}, so it keeps all.", "Add a sphere first.")
        leave_by, spec = arguments.leave_by, world.spec
        if leave_by is not None:
            require_range("direction to leave by", leave_by, -360, 360)
        if (arrive_by := arguments.arrive_by) is not None:
            require_range("direction to arrive by", arrive_by, -360, 360)
            if leave_by is None:
                leave_by = (arrive_by + exits[-1] - exits[0] + 180) % 360 - 180
            else:
                world.require_complete()
                spec = _bent(world, index, arrive_by - leave_by)
        keep = tuple(arguments.thing or ()) or None
        stop = replace(spec.stops[index], heading=None, keep=keep, leave_by=leave_by)
        return spec.with_stop(index, stop).stops

    def run(self, arguments: Namespace, reporter: Reporter) -> None:
        if not (path := arguments.preview):
            return super().run(arguments, reporter)
        if path.suffix.lower() != ".png" or path.is_dir():
            raise UserError(f"{path} is not a name for a picture.", "End it in .png.")
        check_output(path)
        world = open_world(arguments.folder)
        world.require_complete()
        require_part(world, "sphere", arguments.sphere)
        require_loose(world, arguments.sphere)
        if _is_asked(arguments):
            spec = self.spec_after(world, arguments)
            require_sound(spec, plan_graph(spec, world.spacings, world.poses, aside=world.aside), world.graph)
            world = replace(world, spec=spec, fixed_graph=None)
        choice = model_choice(arguments, world.spec.models)
        models = open_models(choice, reporter, False, arguments)  # Only `--reset` may need one.
        renderer = PointRenderer()
        job = Job(world, {}, models, renderer, Silent(), time.perf_counter())
        picture, warnings = foreseen(job, arguments.sphere, _is_asked(arguments))
        models.release()
        write_image(path, picture)
        for warning in warnings:
            reporter.emit("note", message=warning)
        return None


COMMANDS = (Keep(),)
