"""Build a world for a command, or rebuild it with other stops."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..models.catalog import open_models
from ..pipeline.build import build_world, see_through
from ..pipeline.sources.naming import digest_of
from ..protocols import Reporter
from ..spec import Ablation, WorldSpec
from ..storage.changes.past import Command, Stops
from ..storage.changes.versions import stopped_change, without_stopped_change
from ..storage.manifest import open_world
from ..storage.steps import key_of
from ..storage.world import World
from .cycles import CyclesRenderer
from .model_options import model_choice

Alteration = Callable[[World, Namespace], Stops]  # Gives the stops that a command's options ask for.
# These say how a command runs, and not which change it makes. So do the options that end in `_model`.
_MANNER = ("run", "folder", "until", "events", "parent", "blender", "preset", "lora", "model_cache")


def build(
    spec: WorldSpec,
    folder: Path,
    arguments: Namespace,
    reporter: Reporter,
    command: Command | None = None,
    ablation: Ablation | None = None,
) -> World:
    spec = replace(spec, models=model_choice(arguments, spec.models))
    if (asked := getattr(arguments, "remove_people", None)) is not None:
        spec = replace(spec, remove_people=asked)
    until_panoramas = getattr(arguments, "until", None) == "panoramas"
    models = open_models(spec.models, reporter, spec.is_generative, arguments.model_cache)
    with CyclesRenderer(arguments.blender) as renderer:
        world = build_world(spec, folder, models, renderer, reporter, until_panoramas, command, ablation)
    see_through(world)
    return world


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


def change(alter: Alteration, arguments: Namespace, reporter: Reporter) -> None:
    """Rebuild a world with other stops. A stopped command resumes, and any other takes its place."""
    world, command = open_world(arguments.folder), _command(arguments)
    if command == world.past.unfinished:
        build(world.spec, world.folder, arguments, reporter)
        return
    base = without_stopped_change(world)
    spec = base.spec.with_stops(alter(base, arguments))
    if stopped_change(world):
        reporter.emit("note", message="The change that was left unfinished is given up.")
    build(spec, world.folder, arguments, reporter, command)
