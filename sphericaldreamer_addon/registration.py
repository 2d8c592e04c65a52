"""Everything that the add-on adds to Blender, and takes away again."""

import atexit
import importlib
import pkgutil
from pathlib import Path
from types import ModuleType
from typing import Any

import bpy
from bpy.app.handlers import persistent

from .. import ops, panels
from ..ops import export
from . import properties
from .running import jobs, watching
from .scene import solid_view, thumbnails
from .scene.light import following, shadows
from .scene.world_links import FOLDER, folder_of, is_world, link_folder


def _classes_in(package: ModuleType) -> list[Any]:
    """Find the operators, panels, lists and menus: the classes that have a `bl_idname` of their own."""
    names = (name for _, name, _ in pkgutil.iter_modules(package.__path__, f"{package.__name__}."))
    found = [
        item
        for name in names
        for item in vars(importlib.import_module(name)).values()
        if isinstance(item, type) and item.__module__ == name and "bl_idname" in vars(item)
    ]
    return sorted(found, key=lambda item: hasattr(item, "bl_parent_id"))  # A panel follows its parent.


_CLASSES = [*properties.CLASSES, *_classes_in(ops), *_classes_in(panels)]
_draw_handles: list[Any] = []


@persistent
def _before_load(*_: Any) -> None:
    if jobs.status.job and jobs.status.job.belongs_to_file:
        jobs.abandon()
    jobs.status.error, jobs.status.notes = None, []
    solid_view.forget_all()


def _own_worlds() -> list[Any]:
    return [each for each in bpy.data.collections if is_world(each) and not each.library]


@persistent
def _before_save(path: str, *_: Any) -> None:
    for collection in _own_worlds():
        if folder_of(collection).is_dir():
            link_folder(collection, folder_of(collection), path)


@persistent
def _after_save(*_: Any) -> None:
    # After Save Copy the open file is where it was, and the way from the copy would lead astray.
    for collection in _own_worlds():
        if collection[FOLDER] and Path(collection[FOLDER]).is_dir():
            link_folder(collection, Path(collection[FOLDER]), bpy.data.filepath)


@persistent
def _after_update(scene: Any, depsgraph: Any) -> None:
    solid_view.forget_changed(depsgraph)
    following.after_update(scene, depsgraph)


@persistent
def _before_undo(*_: Any) -> None:
    shadows.unlink_takers()


@persistent
def _after_undo(*_: Any) -> None:
    following.after_undo()
    solid_view.forget_all()


_HANDLERS = (
    (bpy.app.handlers.load_pre, _before_load),
    (bpy.app.handlers.save_pre, _before_save),
    (bpy.app.handlers.save_post, _after_save),
    (bpy.app.handlers.save_post_fail, _after_save),
    (bpy.app.handlers.depsgraph_update_post, _after_update),
    (bpy.app.handlers.undo_pre, _before_undo),
    (bpy.app.handlers.redo_pre, _before_undo),
    (bpy.app.handlers.undo_post, _after_undo),
    (bpy.app.handlers.redo_post, _after_undo),
    *watching.HANDLERS,
)


def register() -> None:
    for item in _CLASSES:
        bpy.utils.register_class(item)
    bpy.types.Scene.sphericaldreamer = bpy.props.PointerProperty(type=properties.Settings)
    bpy.types.Collection.sphericaldreamer = bpy.props.PointerProperty(type=properties.WorldDisplay)
    bpy.types.TOPBAR_MT_file_export.append(export.draw_menu_entry)
    for handlers, handler in _HANDLERS:
        handlers.append(handler)
    _draw_handles.append(bpy.types.SpaceView3D.draw_handler_add(solid_view.draw, (), "WINDOW", "POST_VIEW"))
    for timer in watching.TIMERS:
        bpy.app.timers.register(timer, persistent=True)
    atexit.register(jobs.abandon)


def unregister() -> None:
    jobs.abandon()
    atexit.unregister(jobs.abandon)
    for timer in filter(bpy.app.timers.is_registered, (jobs.poll, *watching.TIMERS)):
        bpy.app.timers.unregister(timer)
    bpy.types.SpaceView3D.draw_handler_remove(_draw_handles.pop(), "WINDOW")
    solid_view.release()
    thumbnails.release()
    for handlers, handler in _HANDLERS:
        handlers.remove(handler)
    bpy.types.TOPBAR_MT_file_export.remove(export.draw_menu_entry)
    del bpy.types.Scene.sphericaldreamer, bpy.types.Collection.sphericaldreamer
    for item in reversed(_CLASSES):
        bpy.utils.unregister_class(item)
