"""Follow what the user does: store changes to objects, notice the folder's, and draw what is looked at."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ...core.errors import UserError
from ...core.storage.objects.changes import CHANGES
from ..scene import display, older_files
from ..scene.objects import tracking
from ..scene.photographs import sparing
from ..scene.stops import handles, labels
from ..scene.world_links import folder_of, world_of, worlds_in
from . import jobs
from .worker import push_undo

INTERVAL = 0.4  # s
AT_ONCE = 0.02  # s, in which Blender can draw and answer.

_seen: dict[int, object] = {}  # By the collection's session_uid: its files when it last followed them.
_state = {"touched": False, "busy": False}
_views: dict[str, object] = {}  # The viewer at the last tick, and the one that the points are drawn for.


def stamp_of(collection: Any) -> tuple[object, ...]:
    """The stamp changes when the world or its objects do."""
    folder, stamps = folder_of(collection), []
    for name in ("world.json", CHANGES, "clicks.json"):
        with suppress(OSError):
            status = (folder / name).stat()
            stamps.append((name, status.st_mtime_ns, status.st_ino))
    return folder, *stamps


def _is_dragging() -> bool:
    running = (
        operator for window in bpy.context.window_manager.windows for operator in window.modal_operators
    )
    return any(
        operator.bl_idname.startswith(("TRANSFORM", "OBJECT_OT_duplicate", "GIZMO")) for operator in running
    )


def _catch_up(collection: Any, touched: bool, at_once: bool) -> None:
    handles.tidy(collection)
    try:
        world = world_of(collection)
    except UserError:
        return  # The panel says so. What is done meanwhile is stored once the folder is found.
    try:
        older_files.convert(collection, world)
        stored = touched and tracking.store(collection, world)
        is_news = stored or _seen.get(collection.session_uid) != stamp_of(collection)
        if is_news:
            _seen[collection.session_uid] = stamp_of(collection)
            # Without a step of its own, the next undo would take back what the folder said.
            if (
                tracking.follow(collection, world) | labels.bring_labels(collection, world)
                and not bpy.app.background
            ):
                push_undo("Objects from the World's Folder")
            updates = tracking.update_points(collection, world)
            if at_once:
                list(updates)
            elif next(updates, False):
                del _seen[collection.session_uid]  # The next tick goes on.
            jobs.redraw()
        if touched or is_news:
            sparing.spare(collection, world)
    except (UserError, OSError) as error:
        jobs.status.error = jobs.explained(error)
        jobs.redraw()


def _must_wait() -> bool:
    """Data cannot be changed under Edit Mode or a render."""
    return bpy.context.mode != "OBJECT" or bpy.app.is_job_running("RENDER") or _is_dragging()


def follow_view() -> float:
    """Blender's timer calls this. It waits for the view to rest, so that moving stays smooth."""
    scene = bpy.context.scene
    before, _views["last"] = _views.get("last"), (viewer := display.viewer_of(scene))
    if viewer != before or viewer == _views.get("served") or _must_wait():
        return INTERVAL
    if display.refocus(scene, viewer):
        return AT_ONCE
    _views["served"] = viewer
    return INTERVAL


def catch_up(at_once: bool = False) -> float:
    """Blender's timer calls this."""
    if _state["busy"] or _must_wait():
        return INTERVAL
    touched, _state["touched"], _state["busy"] = _state["touched"], False, True
    try:
        worlds = {each for scene in bpy.data.scenes for each in worlds_in(scene) if not each.library}
        for collection in worlds:
            _catch_up(collection, touched, at_once)
    finally:
        _state["busy"] = False
    return INTERVAL


def _touch() -> None:
    _state["touched"], _views["served"] = True, None
    if bpy.app.background:  # No timer runs there.
        catch_up(at_once=True)


@persistent
def _after_update(_: Any, depsgraph: Any) -> None:
    sparing.forget_changed(depsgraph)
    if any(map(depsgraph.id_type_updated, ("OBJECT", "COLLECTION", "SCENE", "MATERIAL"))):
        _touch()


@persistent
def refresh(*_: Any) -> None:
    """Call it after an undo, or when other points come into view."""
    _seen.clear()
    sparing.forget()
    _touch()


@persistent
def _after_load(*_: Any) -> None:
    tracking.forget()
    display.forget()
    if not bpy.app.background:  # An earlier version's modifiers do not follow the view.
        display.update(bpy.context.scene)
    refresh()


@persistent
def _before_save(*_: Any) -> None:
    _state["touched"] = True
    catch_up(at_once=True)


TIMERS = (catch_up, follow_view)
HANDLERS = (
    (bpy.app.handlers.depsgraph_update_post, _after_update),
    (bpy.app.handlers.undo_post, refresh),
    (bpy.app.handlers.redo_post, refresh),
    (bpy.app.handlers.load_post, _after_load),
    (bpy.app.handlers.save_pre, _before_save),
)
