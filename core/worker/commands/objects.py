"""List a world's objects, delete or restore some, or make an object of something that was missed."""

import re
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...pipeline.job import Job
from ...protocols import Reporter
from ...storage.manifest import open_world
from ...storage.objects.catalogue import objects_in
from ...storage.objects.changes import AS_FOUND, CHANGES, Change, store_changes
from ...storage.objects.clicks import CLICKS, read_clicks, write_clicks
from ...storage.objects.outlines import matches, name_of
from ...storage.objects.records import restoring
from ...storage.steps import Part
from ...storage.world import World
from ...viewing.rendering import PointRenderer
from ..building import build
from ..model_options import add_model_arguments, model_choice, open_models
from ..pointing import TOO_FAR, OnLand, along_ray, at_pixel, identity_at


def add_arguments(parser: ArgumentParser) -> None:
    # Before Python 3.14, argparse takes -4e-08 for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    parser.add_argument("folder", type=Path, metavar="DIR")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--delete", nargs="+", metavar="NAME", help="objects, with their copies")
    action.add_argument("--restore", nargs="+", metavar="NAME", help="put objects back as they were found")
    action.add_argument(
        "--pixel", type=int, nargs=3, metavar=("K", "X", "Y"), help="click on sphere K's panorama.png"
    )
    action.add_argument(
        "--ray", type=float, nargs=6, metavar="M", help="click on what is seen from X Y Z along DX DY DZ"
    )
    action.add_argument("--take-back", action="store_true", help="the last click")
    parser.add_argument("--remove", action="store_true", help="delete what is clicked on")
    parser.add_argument("--parts", nargs="+", default=(), metavar="PART", help="those that --ray can hit")
    add_model_arguments(parser)


def _list(world: World) -> None:
    lines = []
    for part in world.finished_parts():
        for thing in objects_in(world, part):
            places = (" ".join(f"{value:.2f}" for value in matrix[:3, 3]) for matrix in thing.copies.values())
            where = f"at {' and '.join(places)}" + ", changed" * thing.is_changed
            lines.append(f"{thing.name} in {part}: {where if thing.placements else 'deleted'}")
    print("\n".join(lines) or "The world has no objects.")


def _place(world: World, names: list[str], restore: bool) -> None:
    known = {thing.name: thing for thing in world.objects()}
    if missing := [name for name in names if name not in known]:
        raise UserError(
            f"The world has no object {missing[0]!r}.", "Run `objects` with no option to list them."
        )
    store_changes(world, [known[name].placed(AS_FOUND if restore else ()) for name in set(names)])


def _click(world: World, arguments: Namespace, reporter: Reporter) -> None:
    reporter.progress("Finding what was clicked", 0)
    if arguments.pixel:
        pointing = at_pixel(world, *arguments.pixel)
    else:
        pointing = along_ray(world, np.array(arguments.ray[:3]), np.array(arguments.ray[3:]), arguments.parts)
    if isinstance(pointing, OnLand):
        return _make(world, pointing, arguments, reporter)
    thing, copy = pointing
    if not arguments.remove:
        raise UserError(f"That is an object already: {thing.name}.", "Move it in the mesh view.")
    store_changes(world, [thing.placed([p for k, p in enumerate(thing.placements) if copy not in (None, k)])])
    reporter.emit("note", message=f"{thing.name} is deleted.")


def _make(world: World, spot: OnLand, arguments: Namespace, reporter: Reporter) -> None:
    """The click is stored only once the network has found something there."""
    choice = model_choice(arguments, world.spec.models)
    models = open_models(choice, reporter, world.spec.is_generative, arguments)
    try:
        models.fetch(["masks"])
        parts = {name: Part(world, name) for name in world.finished_parts()}
        renderer = PointRenderer()
        click = identity_at(Job(world, parts, models, renderer, reporter, time.perf_counter()), spot)
    finally:
        models.release()
    write_clicks(world, [*read_clicks(world), click])
    if arguments.remove:
        taken = [thing.name for thing in world.objects()]
        store_changes(world, [Change(name_of(click.owner, click.outline, taken), click, ())])
    built = build(world.spec, world.folder, arguments, reporter).objects()
    if found := matches([click], [thing.identity for thing in built]):
        fate = "removed" if arguments.remove else "made"
        return reporter.emit("note", message=f"{built[min(found)].name} is {fate}.")
    _take_back(world, arguments, reporter)
    raise UserError(*TOO_FAR)


def _take_back(world: World, arguments: Namespace, reporter: Reporter) -> None:
    """Clicks on a picture that has left the world wait for it."""
    clicks, parts = read_clicks(world), [Part(world, name) for name in world.finished_parts()]
    pictures = {(part.owner, part.subject) for part in parts}
    if not (present := [click for click in clicks if (click.owner, click.picture) in pictures]):
        raise UserError("The world has no click to take back.", "Restore a deleted object by its name.")
    store_changes(world, [Change("", present[-1], AS_FOUND)])
    write_clicks(world, [click for click in clicks if click is not present[-1]])
    build(world.spec, world.folder, arguments, reporter)


def run(arguments: Namespace, reporter: Reporter) -> None:
    world, is_click = open_world(arguments.folder).require_complete(), bool(arguments.pixel or arguments.ray)
    if world.is_outdated:
        raise UserError(
            "An earlier version made this world, in which objects are part of the land.",
            "Rebuild it with `generate --out` and its folder.",
        )
    if arguments.remove and not is_click:
        raise UserError("--remove needs a click.", "Give --pixel or --ray, or use --delete with a name.")
    if is_click or arguments.take_back:
        with restoring(map(world.users_file, (CHANGES, CLICKS))):
            (_click if is_click else _take_back)(world, arguments, reporter)
    elif names := arguments.delete or arguments.restore:
        _place(world, names, bool(arguments.restore))
    else:
        _list(world)
