"""Keep the sun and the shadows in step with what the user does to the scene."""

from typing import Any

import bpy

from ..members import root_of
from ..world_links import ROLE, is_label, objects_of, worlds_in
from . import shadows, sun

OWN_SKY = "sphericaldreamer_sky"  # On a collection: its Blender world.
NO_SHADOWS = "sphericaldreamer_no_shadows"  # On a collection, if the user has switched them off.
_SOLIDS = ("MESH", "CURVE", "SURFACE", "META", "FONT", "CURVES", "POINTCLOUD", "VOLUME")


def _lit_worlds(scene: Any) -> list[Any]:
    return [
        each for each in worlds_in(scene) if each.get(OWN_SKY) and sun.LIGHTS in each and not each.library
    ]


def _has_root(collection: Any) -> bool:
    """A handler must not make a new root: the next undo would free it under its children."""
    return bool(objects_of(collection, "root"))


def is_users_object(item: Any) -> bool:
    is_shown = not item.hide_render or (item.visible_get() and not is_label(item))
    return is_shown and ROLE not in item and (item.type in _SOLIDS or bool(item.instance_collection))


def switch_shadows(scene: Any, in_advance: bool = False) -> None:
    """Only the world whose sky is in use has its lamps on: a second pair would light every world twice.

    Shadows slow Cycles down, so they wait for something to cast them, unless switched on `in_advance`.
    """
    has_caster = in_advance or any(map(is_users_object, scene.objects))
    for collection in _lit_worlds(scene):
        sky, lamps = collection[OWN_SKY], objects_of(collection, "shadow")
        is_on = has_caster and len(lamps) == 2 and sky == scene.world and not collection.get(NO_SHADOWS)
        if sky.get(shadows.SWITCH) != is_on:
            sky[shadows.SWITCH] = float(is_on)
            sky.update_tag()
        for lamp in lamps:
            if (lamp.hide_render, lamp.hide_viewport) != (not is_on, not is_on):
                lamp.hide_render = lamp.hide_viewport = not is_on
        if len(lamps) == 2 and _has_root(collection) and not all(lamp.parent for lamp in lamps):
            sun.connect(collection, sky)  # The sun was deleted.
    shadows.let_lamps_through(scene, bool(scene.world and scene.world.get(shadows.SWITCH)))


def show_sun(scene: Any) -> None:
    """Show the sun of the world whose sky is in use, and of no other."""
    for collection in _lit_worlds(scene):
        if lamp := sun.lamp_of(collection):
            lamp.hide_viewport = lamp.hide_render = collection[OWN_SKY] != scene.world
    switch_shadows(scene)


def follow(scene: Any, item: Any) -> None:
    """Give an object of the user's the sun of the stop where it stands."""
    for collection in _lit_worlds(scene):
        if collection[OWN_SKY] == scene.world and _has_root(collection) and not sun.is_users(collection):
            stop = sun.nearest_stop(collection, item.matrix_world.translation)
            if stop != collection.get(sun.STOP):
                sun.match(collection, scene.world, stop)


def key_sun(scene: Any) -> None:
    """Key the sun to change with a video's camera, if the user's objects stand at several stops."""
    for collection in _lit_worlds(scene):
        lamp, sky = sun.lamp_of(collection), collection[OWN_SKY]
        shown = (item for item in scene.objects if is_users_object(item) and not item.hide_render)
        stops = sorted({sun.nearest_stop(collection, item.matrix_world.translation) for item in shown})
        if not lamp or len(stops) < 2 or sky != scene.world or sun.is_users(collection):
            continue
        mix = sun.stored_mix(collection, sun.lights_of(collection)).among(stops)
        keyed = [(lamp, "rotation_euler"), *((lamp.data, name) for name in ("color", "energy", "angle"))]
        for frame in range(scene.frame_start, scene.frame_end + 1):
            scene.frame_set(frame)
            eye = root_of(collection).matrix_world.inverted_safe() @ scene.camera.matrix_world.translation
            sun.shine(collection, sky, dict(zip(stops, mix.shares(eye[:]), strict=True)))
            for owner, path in [*keyed, (sky, f'["{shadows.AMBIENT}"]')]:
                owner.keyframe_insert(path, frame=frame)


def after_update(scene: Any, depsgraph: Any) -> None:
    """Nothing is written unless it differs, so this comes to rest."""
    if not (_lit_worlds(scene) or shadows.linked_takers()):  # They would keep a deleted world in the file.
        return
    updates = [update for update in depsgraph.updates if isinstance(update.id, bpy.types.Object)]
    active = depsgraph.view_layer.objects.active
    if (
        active
        and is_users_object(active)
        and any(u.id.original == active and u.is_updated_transform for u in updates)
    ):
        follow(scene, active)
    if any(map(depsgraph.id_type_updated, ("COLLECTION", "MATERIAL"))) or any(
        update.is_updated_geometry for update in updates
    ):
        shadows.link_takers()
    switch_shadows(scene)


def after_undo() -> None:
    for scene in filter(_lit_worlds, bpy.data.scenes):
        shadows.link_takers()
        switch_shadows(scene)
