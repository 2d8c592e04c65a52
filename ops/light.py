"""The sun and its shadows."""

from typing import Any

from ..sphericaldreamer_addon.scene.light import following, sun
from ..sphericaldreamer_addon.scene.photographs import sparing
from ..sphericaldreamer_addon.scene.sky import OWN_SKY, load_light, use_sky
from ..sphericaldreamer_addon.scene.world_links import active_world, world_of
from .base import Action, has_collection, in_viewport, is_complete, object_mode


def _has_sky(context: Any) -> str | None:
    return None if active_world(context.scene).get(OWN_SKY) else "It has no sky yet"


def _position(context: Any) -> Any:
    if selected := list(filter(following.is_users_object, context.selected_objects)):
        return selected[0].matrix_world.translation
    if in_viewport(context):
        return context.scene.cursor.location
    return context.area.spaces[0].region_3d.view_matrix.inverted().translation


class MatchSun(Action):
    """Set the sun lamp to that of the stop nearest to the selected object, or else to the view"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.match_sun", "Match Sun", {"UNDO"}
    needs = (object_mode, is_complete, _has_sky)

    def run(self, context: Any) -> None:
        scene, collection = context.scene, active_world(context.scene)
        context.view_layer.update()
        load_light(scene, collection, world_of(collection))
        load_light(scene, collection, world_of(collection), sun.nearest_stop(collection, _position(context)))
        use_sky(scene, collection)


class ProjectPhotographs(Action):
    """Project a captured site's nearest photographs on to it, or show its surface's own colours"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.photographs", "Photographs", {"UNDO"}
    needs = (has_collection,)

    def run(self, context: Any) -> None:
        collection = active_world(context.scene)
        collection[sparing.NO_PHOTOGRAPHS] = not collection.get(sparing.NO_PHOTOGRAPHS)
        sparing.spare(collection, world_of(collection))


class Shadows(Action):
    """Let your objects cast shadows on the world, or stop them. Its colours stay the same elsewhere"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.shadows", "Shadows", {"UNDO"}
    needs = (has_collection, _has_sky)

    def run(self, context: Any) -> None:
        collection = active_world(context.scene)
        collection[following.NO_SHADOWS] = not collection.get(following.NO_SHADOWS)
        following.switch_shadows(context.scene)
