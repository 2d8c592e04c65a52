import math

import bpy
import numpy as np
import pytest

ops = bpy.ops.sphericaldreamer


def test_a_stroke_lands_where_it_was_aimed_in_a_moved_world_and_is_taken_back(addon, project):
    def colours():
        return addon.values(addon.part("joins/000"), addon.point_objects.COLOUR, "color", 4).tobytes()

    with pytest.raises(RuntimeError, match="Circle something first"):
        ops.repaint_again()
    addon.root.location.x, addon.root.rotation_euler.z = 10, math.pi / 2
    bpy.context.view_layer.update()
    before, eye = colours(), addon.world.eye_of("joins/000")
    spot = np.add(eye, (0, 1.2, -1.7))
    seen_from, target = (np.array(addon.root.matrix_world)[:3] @ (*place, 1) for place in (eye, spot))
    ops.repaint(to="compose", eye=seen_from, target=target, radius=0.4)
    (stroke,) = addon.world.past.strokes
    assert colours() != before and stroke.owner == "join-0-1"
    assert [*stroke.eye, stroke.yaw, stroke.pitch] == pytest.approx([0, 0, 0, 90, -54.8], abs=0.5)
    assert np.hypot(*np.transpose(stroke.outline)) == pytest.approx(0.4 / math.hypot(1.2, 1.7), abs=0.01)
    ops.take_back()
    assert colours() == before and not addon.world.past.strokes
