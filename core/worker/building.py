"""Build a world with the models and the renderer that a command's options choose."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from ..pipeline.build import build_world, see_through
from ..protocols import Reporter
from ..spec import Ablation, WorldSpec
from ..storage.changes.past import Command
from ..storage.world import World
from ..viewing.rendering import PointRenderer
from .model_options import model_choice, open_models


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
    models = open_models(spec.models, reporter, spec.is_generative, arguments)
    renderer = PointRenderer()
    world = build_world(spec, folder, models, renderer, reporter, until_panoramas, command, ablation)
    see_through(world)
    return world
