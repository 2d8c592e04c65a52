"""The one way back from all that a world's folder has recorded."""

# pyright: reportInvalidTypeForm=false

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from bpy.props import StringProperty

from ..core.errors import UserError
from ..core.storage.changes.by_hand import Length, Placing, given_for, read_by_hand
from ..core.storage.changes.versions import last_change, name_of_versions
from ..core.storage.manifest import open_world
from ..core.storage.objects.changes import AS_FOUND, store_changes
from ..core.storage.objects.clicks import read_clicks
from ..core.storage.world import World
from ..sphericaldreamer_addon.running import jobs, watching
from ..sphericaldreamer_addon.running.worker import push_undo
from ..sphericaldreamer_addon.scene.objects import tracking
from ..sphericaldreamer_addon.scene.world_links import active_world, part_label
from .base import WORKER, Action, hands_free, has_world, hidden, idle, object_mode, set_up
from .iterate import change_stops, part_option, run_command, world_in
from .objects import ObjectsJob

STOPS, REFINEMENT = "stops", "refinement"


class Change(NamedTuple):
    label: str
    command: tuple[str, ...] = ()  # The worker's, which takes it back. An object is put back without one.


def _versions(world: World) -> Iterator[tuple[str, Change]]:
    """A part's redo can be taken back alone, whatever has changed since."""
    earlier, latest = world.past.versions(), world.past.last.versions if world.past.last else {}
    for part in world.planned_parts() if earlier else ():
        if (name := name_of_versions(world, part)) in earlier and not latest.get(name):
            label = f"Last redo or turn of {part_label(part).lower()}"
            yield part, Change(label, ("revert", part_option(world, part)))


def _given_by_hand(world: World) -> Iterator[tuple[str, Change]]:
    named = {entry.stops[0] for entry in read_by_hand(world)}
    for index in (index for index, stop_id in enumerate(world.stop_ids) if stop_id in named):
        for kind, command, label in ((Placing, "place", "Placing of"), (Length, "scale", "Scale set in")):
            if (entry := given_for(world, index, kind)) and entry.stops[0] == world.stop_ids[index]:
                back = command, f"--sphere={index}", "--take-back"
                yield f"{command} {index}", Change(f"{label} sphere {index}", back)


def _objects(world: World) -> Iterator[tuple[str, Change]]:
    if read_clicks(world):
        yield "click", Change("Last Make Object or Remove", ("objects", "--take-back"))
    for thing in (thing for thing in world.objects() if thing.is_changed):
        state = {0: "deleted", 1: "moved"}.get(len(thing.placements), f"×{len(thing.placements)}")
        yield thing.name, Change(f"{thing.name}: {state}")


@lru_cache(maxsize=4)
def _changes(folder: Path, *_stamps: object) -> dict[str, Change]:
    world, changes = open_world(folder), {}
    if last := last_change(world):
        changes[STOPS] = Change(last.capitalize(), ("undo",))
    if world.complete:
        changes.update([*_versions(world), *_given_by_hand(world), *_objects(world)])
    if world.refined:  # Also one that has lapsed takes disk space.
        changes[REFINEMENT] = Change("The refinement", ("refine", "--discard"))
    return changes


def changes_in(context: Any) -> dict[str, Change]:
    """List what can be taken back, by the name that `TakeBack` is given."""
    return _changes(*watching.stamp_of(active_world(context.scene)))


def has_changes(context: Any) -> str | None:
    try:
        return has_world(context) or (None if changes_in(context) else "Nothing has been changed")
    except UserError as error:
        return str(error)


def _put_back(context: Any, name: str) -> None:
    collection, world = active_world(context.scene), world_in(context)
    tracking.store(collection, world)
    store_changes(world, [thing.placed(AS_FOUND) for thing in world.objects() if thing.name == name])
    tracking.follow(collection, world)
    push_undo(TakeBack.bl_label)
    watching.refresh()


class TakeBack(Action):
    """Take this change back, in the world's folder and in the scene"""

    bl_idname, bl_label = "sphericaldreamer.take_back", "Take Back"
    needs = (idle, object_mode, hands_free, has_changes)

    change: hidden(StringProperty, "Change", "Such as stops, spheres/001 or an object's name", default=STOPS)

    def invoke(self, context: Any, event: Any) -> set[str]:
        if self.change != REFINEMENT:
            return self.execute(context)
        message = "It is deleted from the world's folder. The world as generated stays."
        return context.window_manager.invoke_confirm(self, event, message=message, confirm_text="Discard")

    def run(self, context: Any) -> None:
        if not (change := changes_in(context).get(self.change)):
            known = ", ".join(changes_in(context))
            raise UserError(f"This world has no change {self.change!r} to take back.", f"It has: {known}.")
        if not change.command:
            _put_back(context, self.change)
        elif reason := set_up(context):
            raise UserError("This needs the private Python.", f"{reason}.")
        elif change.command[0] == "objects":
            jobs.start(ObjectsJob(self.bl_label, context.scene, *change.command[1:]))
        else:
            (change_stops if self.change == STOPS else run_command)(context, self.bl_label, *change.command)


class Forget(Action):
    """Keep strokes and changes to stops for good, and delete the folder's copies of removed photographs"""

    bl_idname, bl_label = "sphericaldreamer.forget", "Forget Changes"
    needs = (*WORKER, has_world, lambda context: None if world_in(context).past.last else "None was changed")

    def invoke(self, context: Any, event: Any) -> set[str]:
        message = "They can no longer be taken back."
        return context.window_manager.invoke_confirm(self, event, message=message, confirm_text="Forget")

    def run(self, context: Any) -> None:
        run_command(context, self.bl_label, "undo", "--forget")
