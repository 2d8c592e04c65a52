"""The shader that projects photographs, as `core/viewing/projecting.py` does.

It reads the camera's position itself, so it needs no add-on and no script. It interpolates its images itself:
EEVEE's mipmaps would draw a line where a photograph wraps, and Mesa takes minutes to compile their filters.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import bpy

from ....core.geometry.colour import TONE_RANGE
from ....core.viewing.guides import LEVEL
from ....core.viewing.options import OPTIONS
from ..display import LOOK
from ..light.shading import UDIM_ROW, Shader
from ..light.sky_nodes import camera_in, direction_in
from .images import ATLAS_COLUMNS, MAP_WIDTH, SMALL, TONE_SPAN, NearestMap

_SLOT_INPUTS = {"Index": "Float", "Eye": "Vector", "Sight": "Vector", "Limit": "Float"}
_SLOT_OUTPUTS = {"Light": "Vector", "Weight": "Float", "Cover": "Float"}


class Images(NamedTuple):
    pictures: Any  # UDIM tiles
    guides: Any
    tones: Any
    spared: Any  # Red where the user's work is not; green is the level of the farthest surface.
    places: Any


def new_group(name: str, inputs: dict[str, str], outputs: dict[str, str]) -> Any:
    group = bpy.data.node_groups.new(name, "ShaderNodeTree")
    for way, sockets in (("INPUT", inputs), ("OUTPUT", outputs)):
        for socket, kind in sockets.items():
            group.interface.new_socket(socket, in_out=way, socket_type=f"NodeSocket{kind}")
    return group


def _place(tree: Shader, images: Images, index: Any, row: int) -> Any:
    column = tree.math("MULTIPLY_ADD", index, 1 / images.places.size[0], 0.5 / images.places.size[0])
    return tree.look_up(images.places, tree.combined(column, (row + 0.5) / 3), "Closest")


def _in_atlas(tree: Shader, atlas: Any, width: int, cell: Any, uv: Any, noise: Any) -> Any:
    """With `noise` of a pixel, a render's samples average to a linear interpolation."""
    pixel = 1 / width, 2 / width, 0
    inside = tree.vector("MULTIPLY_ADD", noise, pixel, uv)
    inside = tree.vector("MINIMUM", tree.vector("MAXIMUM", inside, [0.5 / width] * 3), [1 - 0.5 / width] * 3)
    scale = width / atlas.size[0], width / 2 / atlas.size[1], 0
    return tree.look_up(atlas, tree.vector("MULTIPLY", tree.vector("ADD", inside, cell), scale), "Closest")


def _picture(tree: Shader, pictures: Any, index: Any, width: Any, uv: Any) -> tuple[Any, Any]:
    """Return its colour and alpha."""
    size = tree.vector("MULTIPLY", width, (1, 0.5, 1))
    at, tile = tree.vector("MULTIPLY_ADD", uv, size, (-0.5, -0.5, 0)), tree.in_rows(index, UDIM_ROW)
    first, (across, up, _) = tree.vector("FLOOR", at), tree.separated(tree.vector("FRACTION", at))

    def pixel(*centre: float) -> Any:
        place = tree.vector("FRACTION", tree.vector("DIVIDE", tree.vector("ADD", first, (*centre, 0)), size))
        return tree.look_up(pictures, tree.vector("ADD", place, tile), "Closest")

    left, right, *upper = (pixel(column, row) for row in (0.5, 1.5) for column in (0.5, 1.5))
    colour = tree.mixed(up, tree.mixed(across, left, right), tree.mixed(across, *upper))
    return colour, left.node.outputs["Alpha"]


def _graded(tree: Shader, light: Any, level: Any, gain: Any) -> Any:
    """Do what `colour.graded` does. The tone is given as its byte."""
    floor, ceiling = ([each] * 3 for each in TONE_RANGE)
    logs = tree.vector("MULTIPLY_ADD", level, [TONE_SPAN] * 3, [-TONE_SPAN * 128 / 255] * 3)
    tone = tree.combined(*(tree.math("EXPONENT", each) for each in tree.separated(logs)))
    odds = tree.vector("DIVIDE", tree.vector("ADD", light, floor), tree.vector("SUBTRACT", ceiling, light))
    odds = tree.vector("MULTIPLY", odds, tone)
    light = tree.vector("SUBTRACT", tree.vector("MULTIPLY", odds, ceiling), floor)
    light = tree.vector("DIVIDE", light, tree.vector("ADD", odds, [1] * 3))
    light = tree.vector("MINIMUM", tree.vector("MAXIMUM", light, [0] * 3), [1] * 3)
    gained = tree.vector("MULTIPLY", light, gain)
    return tree.vector("DIVIDE", gained, tree.vector("ADD", gained, tree.vector("SUBTRACT", [1] * 3, light)))


def _misfit(tree: Shader, level: Any, distance: Any, step: Any) -> Any:
    surface = tree.math(
        "EXPONENT", tree.math("MULTIPLY_ADD", level, 255 * LEVEL, math.log(OPTIONS.depths[0]))
    )
    ratio = tree.math("DIVIDE", tree.clamped(distance, *OPTIONS.depths), surface)
    parallax = tree.math("MULTIPLY", tree.math("SUBTRACT", ratio, 1), tree.math("DIVIDE", step, distance))
    return tree.math("MULTIPLY", tree.math("LOGARITHM", ratio, math.e), parallax)


def _merit(tree: Shader, sight: Any, ray: Any, step: Any, misfit: Any) -> Any:
    in_line = tree.vector("MULTIPLY", tree.vector("NORMALIZE", ray), tree.vector("LENGTH", sight))
    across, ahead = tree.vector("DISTANCE", sight, in_line), tree.math("MULTIPLY", step, OPTIONS.ahead)
    miss = tree.vector("LENGTH", tree.combined(across, ahead, OPTIONS.on_station))
    doubt = tree.math("MULTIPLY_ADD", tree.math("MULTIPLY", misfit, misfit), OPTIONS.doubt**-2, 1)
    return tree.math("DIVIDE", tree.math("POWER", miss, -2 * OPTIONS.falloff), doubt)


def slot_group(images: Images) -> Any:
    """Make the group that weighs one photograph."""
    group = new_group("SphericalDreamer One Photograph", _SLOT_INPUTS, _SLOT_OUTPUTS)
    tree = Shader(group)
    index, eye, sight, limit = tree.add("NodeGroupInput").outputs[: len(_SLOT_INPUTS)]
    offset = tree.vector("SUBTRACT", eye, _place(tree, images, index, 0))
    ray, step = tree.vector("ADD", sight, offset), tree.vector("LENGTH", offset)
    across, v = tree.in_panorama(tree.vector("NORMALIZE", ray))
    turn, width, pole = tree.separated(_place(tree, images, index, 1))
    u = tree.math("FRACT", tree.math("ADD", across, turn))
    cell, uv = (
        tree.in_rows(index, ATLAS_COLUMNS),
        tree.combined(u, tree.clamped(v, pole, tree.math("SUBTRACT", 1, pole))),
    )
    noise = tree.add("ShaderNodeTexWhiteNoise", {0: sight}).outputs["Color"]
    here = cell, uv, tree.vector("SUBTRACT", noise, [0.5] * 3)
    level, usable, _ = tree.separated(_in_atlas(tree, images.guides, OPTIONS.width, *here))
    unspared = tree.separated(_in_atlas(tree, images.spared, SMALL, *here))[0]
    misfit = _misfit(tree, level, tree.vector("LENGTH", ray), step)
    colour, sure = _picture(tree, images.pictures, index, width, uv)
    fades = (tree.math("DIVIDE", step, limit), 1 - OPTIONS.fading, 1), (misfit, *OPTIONS.misfit)
    for factor in (usable, unspared, *(tree.fading(*each) for each in fades)):
        sure = tree.math("MULTIPLY", sure, factor)
    weight = tree.math("MULTIPLY", tree.math("MULTIPLY", sure, sure), _merit(tree, sight, ray, step, misfit))
    light = _graded(tree, colour, _in_atlas(tree, images.tones, SMALL, *here), _place(tree, images, index, 2))
    tree.add("NodeGroupOutput", {0: tree.vector("MULTIPLY", light, weight), 1: weight, 2: sure})
    return group


def _nearest(tree: Shader, nearest: NearestMap, eye: Any) -> Sequence[Any]:
    counts, height = nearest.counts.tolist(), nearest.image.size[1]
    at = tree.vector("MULTIPLY_ADD", eye, [1 / nearest.cell] * 3, (-nearest.corner / nearest.cell).tolist())
    at = tree.vector("MINIMUM", tree.vector("MAXIMUM", at, [0] * 3), [count - 1 for count in counts])
    number = tree.vector("DOT_PRODUCT", tree.vector("FLOOR", at), (1, counts[0], counts[0] * counts[1]))
    pixel, scale = tree.in_rows(number, MAP_WIDTH), (1 / MAP_WIDTH, 1 / height, 0)
    halves = (
        tree.vector("MULTIPLY_ADD", pixel, scale, (scale[0] / 2, scale[1] / 2 + up, 0)) for up in (0, 0.5)
    )
    return [index for uv in halves for index in tree.separated(tree.look_up(nearest.image, uv, "Closest"))]


def _projected(tree: Shader, slot: Any, images: Images, nearest: NearestMap, eye: Any, sight: Any) -> Any:
    """Return the photographs' colour, and how much of the surface's own they cover."""
    indices, limit = _nearest(tree, nearest, eye), OPTIONS.reach
    for index in indices[OPTIONS.slots :]:
        limit = tree.math("MINIMUM", limit, tree.vector("DISTANCE", eye, _place(tree, images, index, 0)))
    light, total, cover = [0] * 3, 1e-20, 0
    for index in indices[: OPTIONS.slots]:
        own = tree.add("ShaderNodeGroup", dict(enumerate((index, eye, sight, limit))), node_tree=slot).outputs
        light = tree.vector("ADD", light, own["Light"])
        total, cover = tree.math("ADD", total, own["Weight"]), tree.math("ADD", cover, own["Cover"])
    return tree.vector("DIVIDE", light, total), tree.math("MINIMUM", cover, 1)


def fill_for_surfaces(group: Any, slot: Any, images: Images, nearest: NearestMap) -> None:
    """A part's own axes are the world's, so its photographs go wherever it does."""
    tree = Shader(group)
    own, position = tree.add("NodeGroupInput").outputs[0], tree.add("ShaderNodeTexCoord").outputs["Object"]
    spaces = {"vector_type": "POINT", "convert_from": "CAMERA", "convert_to": "OBJECT"}
    eye = tree.add("ShaderNodeVectorTransform", {0: (0, 0, 0)}, **spaces).outputs[0]
    colour, cover = _projected(tree, slot, images, nearest, eye, tree.vector("SUBTRACT", position, eye))
    in_colour = tree.math(
        "LESS_THAN", tree.add("ShaderNodeAttribute", attribute_name=LOOK).outputs["Fac"], 0.5
    )
    tree.add("NodeGroupOutput", {0: tree.mixed(tree.math("MULTIPLY", cover, in_colour), own, colour)})


def fill_for_sky(group: Any, slot: Any, images: Images, nearest: NearestMap, root: Any) -> None:
    """The sky lights things as before, and keeps its range beyond white."""
    tree = Shader(group)
    own = tree.add("NodeGroupInput").outputs[0]
    sight = tree.vector("MULTIPLY", direction_in(tree, root), [OPTIONS.depths[1]] * 3)
    colour, cover = _projected(tree, slot, images, nearest, camera_in(tree, root), sight)
    colour = tree.vector(
        "ADD", colour, tree.vector("MAXIMUM", tree.vector("SUBTRACT", own, [1] * 3), [0] * 3)
    )
    cover = tree.math("MULTIPLY", cover, tree.add("ShaderNodeLightPath").outputs["Is Camera Ray"])
    tree.add("NodeGroupOutput", {0: tree.mixed(cover, own, colour)})
