"""Erase, compose anew, paint or flatten what a lasso encloses in a view. `undo` takes it back."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...models.catalog import recorded_preset
from ...protocols import Inpainter, Reporter
from ...repaint.lasso import stroke_through
from ...repaint.replaying import add_stroke, try_again
from ...route.frames import FARTHEST
from ...spec import MAX_SEED
from ...storage.changes.strokes import ERASE, FLATTEN, KINDS, PAINT, Stroke
from ...storage.manifest import open_world
from ...storage.world import World
from ...types import Array
from ...validation import require
from ..model_options import add_model_arguments, model_choice, open_models
from ..repainting import changing_strokes, own_models
from .render import add_view_arguments, camera_of

CIRCLE_CORNERS = 32


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--lasso", type=float, nargs="+", metavar="X Y", help="pixels of `render`'s picture")
    what.add_argument("--circle", type=float, nargs=3, metavar=("X", "Y", "RADIUS"), help="the same, round")
    what.add_argument("--again", action="store_true", help="try the last stroke with another seed")
    what.add_argument("--drop", type=int, metavar="K", help="take stroke K out, and keep those after it")
    what.add_argument("--list", action="store_true", help="name the strokes")
    parser.add_argument("--to", choices=KINDS, help=f"default: {ERASE}, or with a prompt {PAINT}")
    parser.add_argument("--prompt", default="", metavar="TEXT", help="what to paint, with a diffusion preset")
    parser.add_argument("--seed", type=int, metavar="S")
    add_view_arguments(parser, is_render=False)
    add_model_arguments(parser)


def _pixels(arguments: Namespace) -> Array:
    if arguments.circle:
        x, y, radius = arguments.circle
        turns = np.arange(CIRCLE_CORNERS) * 2 * np.pi / CIRCLE_CORNERS
        return np.column_stack([x + radius * np.cos(turns), y + radius * np.sin(turns)])
    count = len(arguments.lasso)
    require(
        count >= 6 and count % 2 == 0, f"The lasso has {count} numbers.", "Give X and Y of three or more."
    )
    return np.reshape(arguments.lasso, (-1, 2))


def _stroke(arguments: Namespace) -> Stroke:
    require(bool(arguments.at), "The lasso has no viewpoint.", "Give --at, as for `render`.")
    prompt = arguments.prompt.strip()
    kind = arguments.to or (PAINT if prompt else ERASE)
    require(kind != PAINT or bool(prompt), "There is no prompt.", "Say what to paint, with --prompt.")
    require(kind == PAINT or not prompt, f"To {kind} takes no prompt.", "Leave out --to, or --prompt.")
    numbers = [*(arguments.circle or arguments.lasso), *arguments.at]
    require(all(abs(each) < FARTHEST for each in numbers), "The lasso is nowhere.", "Give finite numbers.")
    stroke = stroke_through(kind, camera_of(arguments), _pixels(arguments))
    return replace(stroke, seed=arguments.seed or 0, prompt=prompt)


@contextmanager
def _inpainter(
    world: World, stroke: Stroke, arguments: Namespace, reporter: Reporter
) -> Iterator[Inpainter | None]:
    """Only painting runs a network. Without a diffusion model, a prompt would be ignored."""
    if stroke.kind != PAINT:
        yield None
        return
    choice = model_choice(arguments, own_models(world))
    models = open_models(choice, reporter, True, arguments)
    if recorded_preset({"fill": models.identity("fill")}) == "photo":
        raise UserError(
            "Painting under a prompt needs a diffusion model, and this world was made without one.",
            "Choose a preset that has one, such as `--preset light`; or erase, or compose.",
        )
    try:
        models.fetch(["fill"])
        yield models.inpainter
    finally:
        models.release()


def _again(world: World, arguments: Namespace, reporter: Reporter) -> None:
    require(bool(world.past.strokes), "The world has no stroke to try again.", "Draw one first.")
    last = world.past.strokes[-1]
    require(last.kind != FLATTEN, "Flattened ground has no other version.", "Take it back, or draw another.")
    seed = (last.seed + 1) % MAX_SEED if arguments.seed is None else arguments.seed
    with _inpainter(world, last, arguments, reporter) as inpainter:
        try_again(world, seed, inpainter)


def _list(world: World, reporter: Reporter) -> None:
    for number, stroke in enumerate(world.past.strokes):
        where = world.owned().get(stroke.owner, "a part that has left")
        reporter.emit("note", message=f"Stroke {number}, in {where}: {stroke.kind} {stroke.prompt}".strip())
    for sentence in world.resting if world.past.strokes else ["The world has no strokes."]:
        reporter.emit("note", message=sentence)


def run(arguments: Namespace, reporter: Reporter) -> None:
    if arguments.list:
        return _list(open_world(arguments.folder), reporter)
    require(
        0 <= (arguments.seed or 0) < MAX_SEED, f"The seed is {arguments.seed}.", f"Give 0 to {MAX_SEED - 1}."
    )
    stroke = _stroke(arguments) if arguments.lasso or arguments.circle else None
    with changing_strokes(arguments.folder, reporter) as world:
        require(not world.is_outdated, "An earlier method made this world.", "Generate it again first.")
        reporter.progress("Repainting", 0)
        if stroke:
            with _inpainter(world, stroke, arguments, reporter) as inpainter:
                add_stroke(world, stroke, inpainter)
        elif arguments.again:
            _again(world, arguments, reporter)
        else:
            count = len(world.past.strokes)
            require(
                0 <= arguments.drop < count,
                f"There is no stroke {arguments.drop}.",
                f"It has {count}, from 0.",
            )
            world.past = world.past.with_stroke(arguments.drop, None, world.spec.stops)
        reporter.progress("Storing", 0.7)
    reporter.progress("Repainted", 1)
