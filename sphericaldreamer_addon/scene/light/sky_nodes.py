"""The shader of a world's skies. It reads the camera's position itself, so it needs no add-on and no script.

Several skies are the tiles of one UDIM image, and maps of the ground say which are seen from where.
So the shader is the same for 2 stops and for 500, and stays within EEVEE's count of textures.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....core.route.sky_mix import SkyMix
from ....core.types import Array
from .shading import Shader, table

MAP_MARGIN = 30.0  # m round the stations. Farther out, the sky is that of the map's edge.
MAP_CELL = 0.25  # m, if the map is then within the two limits below.
MAP_CELLS = 100_000  # Blender waits while each is compared with every link.
MAP_SIDE = 4096  # Every card takes a texture this wide.
MOST_SLOTS = 6  # Two serve a world without loops. Only the very middle of a loop has more skies than these.
WHITE = 8.0  # The light at which a developed picture is within three levels of white.
NO_CEILING = 1e9


def _in_root_axes(tree: Shader, vector: Any, root: Any, channels: Sequence[str]) -> Any:
    mapping = tree.add("ShaderNodeMapping", {"Vector": vector}, vector_type="TEXTURE")
    for channel in channels:
        socket = mapping.inputs[{"LOC": "Location", "ROT": "Rotation", "SCALE": "Scale"}[channel]]
        for axis, curve in zip("XYZ", socket.driver_add("default_value"), strict=True):
            curve.driver.type = "AVERAGE"  # Needs no Python, so it works where scripts are not trusted.
            variable = curve.driver.variables.new()
            variable.type = "TRANSFORMS"
            target = variable.targets[0]
            target.id, target.transform_type, target.rotation_mode = root, f"{channel}_{axis}", "XYZ"
    return mapping.outputs[0]


def direction_in(tree: Shader, root: Any) -> Any:
    return _in_root_axes(tree, tree.add("ShaderNodeTexCoord").outputs["Generated"], root, ["ROT"])


def camera_in(tree: Shader, root: Any) -> Any:
    spaces = {"vector_type": "POINT", "convert_from": "CAMERA", "convert_to": "WORLD"}
    camera = tree.add("ShaderNodeVectorTransform", {0: (0, 0, 0)}, **spaces).outputs[0]
    return _in_root_axes(tree, camera, root, ["LOC", "ROT", "SCALE"])


def _numbers(tree: Shader, image: Any, uv: Any, interpolation: str) -> Any:
    return tree.separated(tree.look_up(image, uv, interpolation))


def _in_slots(mix: SkyMix, centres: Array) -> tuple[Array, Array]:
    """Return each slot's share and sky at (H, W, 2) centres. Skies that show together get different slots."""
    everywhere = np.empty((len(mix.stations), *centres.shape[:2]), np.float32)
    for row, positions in enumerate(centres):
        everywhere[:, row] = mix.shares(positions).T
    shares, skies = np.zeros((2, MOST_SLOTS, *centres.shape[:2]), np.float32)
    for sky in np.argsort(mix.hops[0], kind="stable"):
        slot = np.minimum(shares, everywhere[sky]).sum(axis=(1, 2)).argmin()
        skies[slot, everywhere[sky] > shares[slot]] = sky
        np.maximum(shares[slot], everywhere[sky], out=shares[slot])
    # A share fades out over the next cell, which must name the same sky.
    padded = np.pad(skies, ((0, 0), (1, 1), (1, 1)))
    around = sliding_window_view(padded, (1, 3, 3)).max(axis=(3, 4, 5))
    used = shares.any(axis=(1, 2))
    return shares[used], np.where(shares > 0, skies, around)[used]


def _slots_at_camera(tree: Shader, root: Any, mix: SkyMix) -> Iterator[tuple[Any, Any]]:
    """Yield the sockets of each slot's share and sky."""
    corner = mix.stations[:, :2].min(axis=0) - MAP_MARGIN
    span = mix.stations[:, :2].max(axis=0) + MAP_MARGIN - corner
    cell = max(MAP_CELL, math.sqrt(span.prod() / MAP_CELLS), span.max() / MAP_SIDE)
    counts = np.ceil(span / cell).astype(int)
    on_map: dict[str | int, Any] = {
        "Vector": camera_in(tree, root),
        "Location": (*corner, 0),
        "Scale": (*(counts * cell), 1),
    }
    uv = tree.add("ShaderNodeMapping", on_map, vector_type="TEXTURE").outputs[0]
    shares, skies = _in_slots(mix, corner + cell * (np.dstack(np.meshgrid(*map(np.arange, counts))) + 0.5))
    ramps = 0.5 - np.sin(np.arcsin(1 - 2 * shares) / 3)  # Without its easing, a share is linear along a link.
    for three in (slice(first, first + 3) for first in range(0, len(shares), 3)):
        own = _numbers(tree, table("Sky Shares", ramps[three]), uv, "Linear")[: len(ramps[three])]
        eased = (tree.add("ShaderNodeMapRange", {0: ramp}, interpolation_type="SMOOTHSTEP") for ramp in own)
        named = _numbers(tree, table("Sky Map", skies[three]), uv, "Closest")
        yield from zip((node.outputs[0] for node in eased), named, strict=False)


def _with_range(tree: Shader, picture: Any, radiance: Any, ceiling: Any) -> Any:
    """The camera sees the photograph, and beyond its white the rest of the range.

    Everything else is lit by the true radiance, up to the `ceiling` above which it is the sun lamp's.
    """
    beyond = tree.vector("MAXIMUM", tree.vector("SUBTRACT", radiance, [WHITE] * 3), [0] * 3)
    light = tree.vector("MAXIMUM", picture, tree.vector("MINIMUM", radiance, ceiling))
    is_seen = tree.add("ShaderNodeLightPath").outputs["Is Camera Ray"]
    return tree.mixed(is_seen, light, tree.vector("ADD", picture, beyond))


def one_sky(tree: Shader, root: Any, image: Any, yaw: float, radiance: Any, ceiling: float) -> Any:
    """Return the colour of a panorama that is turned by `yaw` degrees. `radiance` is an image or None."""
    turn: dict[str | int, Any] = {"Vector": direction_in(tree, root), "Rotation": (0, 0, math.radians(yaw))}
    turned = tree.add("ShaderNodeMapping", turn, vector_type="TEXTURE").outputs[0]

    def colour(source: Any) -> Any:
        return tree.add("ShaderNodeTexEnvironment", {"Vector": turned}, image=source).outputs["Color"]

    return _with_range(tree, colour(image), colour(radiance), [ceiling] * 3) if radiance else colour(image)


class Entry(NamedTuple):
    """The sky at one station."""

    yaw: float
    tile: int
    radiance_tile: int | None
    ceiling: float


def changing_sky(
    tree: Shader, root: Any, tiles: Any, radiances: Any, entries: Sequence[Entry], mix: SkyMix
) -> Any:
    """Return the colour of the skies that `mix` gives at the camera."""
    across, up = tree.in_panorama(direction_in(tree, root))
    rows = [
        [(entry.yaw / 360 % 1, entry.tile, 0) for entry in entries],
        [(entry.radiance_tile is not None, entry.radiance_tile or 0, entry.ceiling) for entry in entries],
    ]
    turns = table("Sky Turns", np.moveaxis(np.array(rows, float), -1, 0))

    def colour(image: Any, tile: Any, u: Any) -> Any:
        # With linear interpolation, EEVEE would draw a line from its smallest mipmap where `u` wraps.
        return tree.look_up(image, tree.in_tile(tile, u, up), "Cubic")

    def sky(index: Any) -> Any:
        column = tree.math("MULTIPLY_ADD", index, 1 / len(entries), 0.5 / len(entries))
        turn, tile, _ = _numbers(tree, turns, tree.combined(column, 0.25), "Closest")
        u = tree.math("FRACT", tree.math("ADD", across, turn))
        picture = colour(tiles, tile, u)
        if not radiances:
            return picture
        has_range, tile, ceiling = _numbers(tree, turns, tree.combined(column, 0.75), "Closest")
        return _with_range(
            tree, picture, tree.vector("MULTIPLY", colour(radiances, tile, u), has_range), ceiling
        )

    (total, first), *others = _slots_at_camera(tree, root, mix)
    mixed = sky(first)
    for share, index in others:
        total = tree.math("ADD", total, share)
        mixed = tree.mixed(tree.math("DIVIDE", share, total), mixed, sky(index))
    return mixed
