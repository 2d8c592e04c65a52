"""What the commands share that work on a finished world's layers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..models.catalog import recorded_preset
from ..pipeline.stage3_assembly import safe_region_of
from ..protocols import Reporter
from ..repaint.replaying import apply_strokes, tidy
from ..spec import ModelChoice
from ..storage.changes.strokes import ERASE, FLATTEN
from ..storage.folders import claimed
from ..storage.manifest import open_world
from ..storage.world import World


def own_models(world: World) -> ModelChoice:
    """`auto` stands for the preset that it chose then, whatever this computer's card would choose now."""
    choice = world.spec.models
    return replace(choice, preset=recorded_preset(world.models)) if choice.preset == "auto" else choice


def show_strokes(world: World, reshaped: bool) -> None:
    """Apply them and save the world, whose safe region is measured again if it was `reshaped`."""
    apply_strokes(world)
    if reshaped:
        world.safe_region = safe_region_of(world)
    world.save()
    tidy(world)


@contextmanager
def changing_strokes(folder: Path, reporter: Reporter) -> Iterator[World]:
    """Yield the world, and show the strokes that it then has. If the block fails, it stays as it was."""

    def shapes() -> list[object]:
        return [replace(one, seed=0) for one in world.past.strokes if one.kind in (ERASE, FLATTEN)]

    with claimed(open_world(folder).folder):
        world = open_world(folder).require_complete()  # Another job may have changed it until now.
        world.announce = lambda message: reporter.emit("note", message=message)
        world.past, before = world.past.seen_through(world.spec.stops), shapes()
        yield world
        show_strokes(world, shapes() != before)
