"""Show one or two of a world's photographs in an area, one over the other, and mark what is clicked on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import blf
import bpy
import numpy as np

from ....core.errors import UserError
from ....core.storage.world import PANORAMA, World, cure_for, sphere_name
from ....core.types import Array

WIDEST = 4096  # Pixels. Blender holds a picture as floats.
MARK_SIZE = 22  # Points of type
NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "MOUSE", "HOME", "NUMPAD", "NDOF")  # How its events begin.

Marks = list[list[tuple[float, float]]]  # For each photograph, its clicks as pixels of `panorama.png`.


def pixels_of(path: Path, width: int, blends: bool = True) -> Array:
    """Read a panorama as (width / 2, width, 4) floats, from its lowest row. Depth must not be blended."""
    try:
        image = bpy.data.images.load(str(path))
    except RuntimeError as error:
        raise UserError(f"{path} is missing.", cure_for(path.parent.name)) from error
    try:
        if not image.size[0]:
            raise UserError(f"{path} is damaged.", cure_for(path.parent.name))
        if blends:
            image.scale(width, width // 2)
        wide, high = image.size
        image.pixels.foreach_get(pixels := np.empty(4 * wide * high, np.float32))
    finally:
        bpy.data.images.remove(image)
    pixels, middles = pixels.reshape(high, wide, 4), 2 * np.arange(width) + 1
    return (
        pixels
        if blends
        else pixels[middles[: width // 2, None] * high // width, middles * wide // (2 * width)]
    )


class Photographs:
    """The area is an Image Editor, with its own ways to zoom and pan, until `close`."""

    def __init__(self, context: Any, world: World, spheres: Sequence[int], marks: Marks) -> None:
        self.marks, self._area, self._width = marks, context.area, world.spec.width
        width = min(self._width, WIDEST)
        self.labels: list[str] = []  # Of the marks, in place of their numbers.
        files = [world.file(sphere_name(sphere), PANORAMA) for sphere in reversed(spheres)]
        pixels = np.concatenate([pixels_of(file, width) for file in files]).ravel()
        self._image = bpy.data.images.new(".Photographs", width, len(spheres) * width // 2)
        self._image.pixels.foreach_set(pixels)
        self._area.ui_type = "IMAGE_EDITOR"
        self._area.spaces[0].image = self._image
        self._view = next(region for region in self._area.regions if region.type == "WINDOW")
        with context.temp_override(area=self._area, region=self._view):
            bpy.ops.image.view_all(fit_view=True)
        self._drawing = bpy.types.SpaceImageEditor.draw_handler_add(self._draw, (), "WINDOW", "POST_PIXEL")

    def under(self, event: Any) -> tuple[int, tuple[float, float]] | None:
        """Return which photograph the mouse is on, and its pixel."""
        x, y = event.mouse_x - self._view.x, event.mouse_y - self._view.y
        across, up = self._view.view2d.region_to_view(x, y)
        if not (0 <= x < self._view.width and 0 <= y < self._view.height and 0 <= across < 1 and 0 < up <= 1):
            return None
        which, down = divmod((1 - up) * len(self.marks), 1)
        return int(which), (across * self._width - 0.5, down * self._width / 2 - 0.5)

    def show(self, path: Path) -> None:
        """Put another picture in place of the one photograph."""
        self._image.pixels.foreach_set(pixels_of(path, self._image.size[0]).ravel())
        self._image.update()

    def say(self, text: str) -> None:
        self._area.header_text_set(text)
        self._area.tag_redraw()

    def _draw(self) -> None:
        if bpy.context.area != self._area:
            return
        blf.size(0, MARK_SIZE * bpy.context.preferences.system.ui_scale)
        blf.color(0, 1, 0.8, 0, 1)
        blf.enable(0, blf.SHADOW)
        blf.shadow(0, 6, 0, 0, 0, 1)
        wide = blf.dimensions(0, "+")[0]
        for which, marks in enumerate(self.marks):
            for number, (column, row) in enumerate(marks, 1):
                down = (which + 2 * (row + 0.5) / self._width) / len(self.marks)
                x, y = self._view.view2d.view_to_region((column + 0.5) / self._width, 1 - down, clip=False)
                blf.position(0, x - wide / 2, y - 0.44 * wide, 0)  # The middle of the cross.
                blf.draw(0, f"+{self.labels[number - 1] if self.labels else number}")
        blf.disable(0, blf.SHADOW)

    def close(self) -> None:
        bpy.types.SpaceImageEditor.draw_handler_remove(self._drawing, "WINDOW")
        bpy.data.images.remove(self._image)
        self._area.header_text_set(None)
        self._area.ui_type = "VIEW_3D"
