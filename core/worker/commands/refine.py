"""Build the land that a camera needs, as a layer of its own. Run again, it resumes."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from ...errors import UserError
from ...pipeline.joins.land import lands_of
from ...protocols import Models, Renderer, Reporter, Restorer
from ...refine.loop import Means, refine_world
from ...refine.pieces import Composed
from ...refine.restorers import Classical, ConsistView, PaintedOver
from ...refine.stretch import Plan
from ...refine.trajectories import MOVEMENTS, read_camera_path
from ...spec import DEFAULT_REACH, REACH_RANGE
from ...storage.folders import claimed
from ...storage.manifest import open_world
from ...storage.refinements import discard_refinement
from ...storage.world import World
from ...viewing.rendering import PointRenderer
from ..events import Silent
from ..model_options import add_model_arguments, model_choice, open_models
from ..repainting import own_models, show_strokes

Restorers = Callable[[int], Restorer]  # By a stretch's stop.


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--trajectory",
        choices=(*MOVEMENTS, "none"),
        action="append",
        help="may be repeated (default: all six)",
    )
    parser.add_argument(
        "--reach", type=float, default=DEFAULT_REACH, metavar="M", help="to each side (default 4)"
    )
    parser.add_argument(
        "--camera", type=Path, metavar="FILE", help="your own camera's poses as well, as JSON"
    )
    parser.add_argument(
        "--restorer",
        metavar="PATH",
        default=Composed.identity,
        help="'composed' (the default), 'classical', or a folder that `train` wrote",
    )
    layer = parser.add_argument_group("the layer, in place of refining").add_mutually_exclusive_group()
    layer.add_argument("--off", action="store_true", help="show and export the world as generated")
    layer.add_argument("--on", action="store_true", help="show and export it refined again")
    layer.add_argument("--discard", action="store_true", help="delete it")
    add_model_arguments(parser)


def _plan(arguments: Namespace) -> Plan:
    if not REACH_RANGE[0] <= arguments.reach <= REACH_RANGE[1]:
        raise UserError(f"The reach is {arguments.reach} m.", "Give {:g} to {:g}.".format(*REACH_RANGE))
    movements = tuple(name for name in MOVEMENTS if name in (arguments.trajectory or MOVEMENTS))
    if not (movements or arguments.camera):
        raise UserError("There is no camera to refine for.", "Give a --trajectory, or --camera.")
    return Plan(movements, arguments.reach, read_camera_path(arguments.camera) if arguments.camera else ())


def _restorer(name: str, world: World, on_cluster: bool) -> Restorers:
    if name == Composed.identity:
        return lambda stop: Composed(world, stop)
    if name == Classical.identity:
        return lambda _: Classical()
    if name.endswith(".safetensors"):
        raise UserError(
            f"{name} is not a restorer that this version runs: the small network is gone.",
            "Leave --restorer out, or give the folder that `train --video-diffusion` wrote.",
        )
    if on_cluster:
        raise UserError(
            f"The restorer {name} is a folder of this computer's, and a cluster is sent no weights.",
            "Leave out --restorer, or --cluster.",
        )
    from ...models.restorer.video import VideoRestorer

    trained = VideoRestorer(Path(name).expanduser())
    return lambda _: trained


def _means(name: str, restorer_for: Restorers, world: World, models: Models, renderer: Renderer) -> Means:
    lands = None if name == Classical.identity else lands_of(world, models, renderer, Silent())
    if not (models.installed("fill") and (inpainter := models.inpainter)):
        return Means(lambda stop: ConsistView(restorer_for(stop)), renderer, lands)
    identity = f"{models.precision('fill')} {models.settings('fill')} {models.identity('fill')}"

    def painted(stop: int) -> Restorer:
        prompt, seed = world.spec.stops[stop].prompt, world.spec.sphere_seed(stop)
        return PaintedOver(ConsistView(restorer_for(stop)), inpainter, identity, prompt, seed)

    return Means(painted, renderer, lands)


def _refine(world: World, arguments: Namespace, reporter: Reporter) -> None:
    started, plan = time.perf_counter(), _plan(arguments)
    restorers = _restorer(arguments.restorer, world, arguments.cluster is not None)
    choice = model_choice(arguments, own_models(world))
    models = open_models(choice, reporter, world.spec.is_generative, arguments)
    try:
        # Refining downloads nothing, and needs no card, unless a model is asked for by name.
        if arguments.preset or arguments.fill_model or models.installed("fill"):
            models.fetch(["fill"])
        else:
            message = (
                "The world's fill model is not downloaded, or cannot run here, so nothing paints over the "
                f"restorer's work. `--preset {choice.preset}` asks for it."
            )
            reporter.emit("note", message=message)
        renderer = PointRenderer()
        means = _means(arguments.restorer, restorers, world, models, renderer)
        mended = refine_world(world, plan, means, reporter)
    finally:
        models.release()
    count, seconds = len(world.refined_parts()), time.perf_counter() - started
    outcome = f"{count} of {len(world.parts)} parts are refined ({seconds:.0f} s)."
    reporter.emit("note", message=outcome if mended else f"Nothing is left to mend. {outcome}")


def run(arguments: Namespace, reporter: Reporter) -> None:
    with claimed(open_world(arguments.folder).folder):
        world = open_world(arguments.folder)  # Another job may have changed it until now.
        world.announce = lambda message: reporter.emit("note", message=message)
        shown = world.revisions()
        if arguments.discard:
            discard_refinement(world)
        elif not (arguments.on or arguments.off):
            _refine(world.require_complete(), arguments, reporter)
        elif world.refined_parts():
            world.use_refined = arguments.on
            world.save()
        else:
            raise UserError(f"The world in {world.folder} has no refinement.", "Refine it first.")
        if world.complete and world.revisions() != shown:
            show_strokes(world, reshaped=True)
