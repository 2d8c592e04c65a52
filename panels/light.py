"""A world's light, and cameras in it."""

import math
from typing import Any

from ..sphericaldreamer_addon.scene import cameras
from ..sphericaldreamer_addon.scene.light import following, sun
from ..sphericaldreamer_addon.scene.photographs.loading import FOR_SURFACES
from ..sphericaldreamer_addon.scene.photographs.sparing import NO_PHOTOGRAPHS
from ..sphericaldreamer_addon.scene.sky import OWN_SKY
from ..sphericaldreamer_addon.scene.world_links import active_world, objects_of
from ..sphericaldreamer_addon.scene.world_objects import has_photo_colours
from .widgets import Section, button, paragraph


def _sun_in_words(collection: Any) -> str:
    lights, stop = sun.lights_of(collection), collection.get(sun.STOP, 0)
    if not lights:
        return "Match Sun sets up this world's light."
    if sun.is_users(collection):
        return "The sun is as you set it."
    if not (found := lights[stop]["sun"]):
        return f"No sun is seen at stop {stop}, so shadows are soft."
    if not sun.lamp_of(collection):
        return "The sun lamp was deleted."
    return f"The sun of stop {stop}, {math.degrees(math.asin(min(found['toward'][2], 1))):.0f}° high."


class Light(Section):
    bl_idname, bl_label, bl_order = "SPHERICALDREAMER_PT_light", "Light", 3

    def draw(self, context: Any) -> None:
        layout, scene, collection = self.layout, context.scene, active_world(context.scene)
        if collection.get(OWN_SKY) and scene.world != collection[OWN_SKY]:
            paragraph(layout, "The sun and shadows come with the world's own sky.", quiet=True)
            button(layout, "use_sky", icon="WORLD")
        else:
            paragraph(layout, _sun_in_words(collection), quiet=True)
        row = layout.row(align=True)
        button(row, "match_sun", icon="LIGHT_SUN")
        button(row, "shadows", icon="SHADING_RENDERED", depress=not collection.get(following.NO_SHADOWS))
        if collection.get(FOR_SURFACES):
            button(layout, "photographs", icon="IMAGE_DATA", depress=not collection.get(NO_PHOTOGRAPHS))
        button(layout, "choose_sky", icon="WORLD")
        if not has_photo_colours(scene):
            paragraph(layout, "The scene's colour management changes these colours in renders.", quiet=True)
            button(layout, "photo_colours", icon="COLOR")


class Cameras(Section):
    bl_idname, bl_label, bl_order = "SPHERICALDREAMER_PT_cameras", "Cameras", 4

    def draw(self, context: Any) -> None:
        row = self.layout.row(align=True)
        button(row, "fly_through", icon="CAMERA_DATA")
        button(row, "render_video", "Video", "RENDER_ANIMATION")
        if any(map(cameras.is_changed, objects_of(active_world(context.scene), "camera"))):
            paragraph(
                self.layout, "The fly-through is as you keyed it, and does not follow the world.", quiet=True
            )
