"""The values that pass between stages, checked when built. Units and axes: docs/conventions.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def _check(name: str, array: Array, shape: tuple[int, ...], dtype: type) -> None:
    if array.shape != shape or array.dtype != dtype:
        raise ValueError(f"{name} must be {np.dtype(dtype)} {shape}, not {array.dtype} {array.shape}")


class Layer(IntEnum):
    """What a point or a sheet belongs to."""

    GROUND = 0
    FOREGROUND = 1  # Objects that stand on the ground.
    BACKGROUND = 2  # All other land, and the tiles with which refinement closes holes.


@dataclass(frozen=True)
class Camera:
    """Angles in degrees; `fov` is horizontal, and None means equirectangular."""

    position: tuple[float, float, float]
    width: int
    height: int
    yaw: float = 0.0
    pitch: float = 0.0
    fov: float | None = None

    def __post_init__(self) -> None:
        if len(self.position) != 3 or min(self.width, self.height) < 1:
            raise ValueError(f"not a camera: {self}")


@dataclass(frozen=True)
class View:
    """A render. `mask` is where a point was hit; elsewhere `depth` is 0 and `colour` is the sky, or black."""

    colour: Array  # (H, W, 3) uint8 sRGB
    depth: Array  # (H, W) float32, metres along the ray
    mask: Array  # (H, W) bool

    def __post_init__(self) -> None:
        size = self.colour.shape[:2]
        _check("colour", self.colour, (*size, 3), np.uint8)
        _check("depth", self.depth, size, np.float32)
        _check("mask", self.mask, size, np.bool_)


@dataclass(frozen=True)
class Clip:
    """A clip is a video of a world. At each of T steps, K square views stand side by side, clockwise."""

    cameras: tuple[tuple[Camera, ...], ...]  # By step, then by view. A step's views share their position.
    colour: Array  # (T, S, K·S, 3) uint8 sRGB
    depth: Array  # (T, S, K·S) float32, metres along the ray; in a hole a guess, and 0 for the backdrop
    hole: Array  # (T, S, K·S) bool: where a surface is missing. The complement of WonderFree's mask M.
    enlarged: Array | None = None  # (T, S, K·S) bool: where a surface is too coarse for the view.

    def __post_init__(self) -> None:
        size = (len(self.cameras), self.side, len(self.cameras[0]) * self.side)
        _check("colour", self.colour, (*size, 3), np.uint8)
        _check("depth", self.depth, size, np.float32)
        _check("hole", self.hole, size, np.bool_)

    @property
    def side(self) -> int:
        return self.cameras[0][0].width

    @property
    def faulty(self) -> Array:
        """Mark what a restorer is to mend."""
        return self.hole if self.enlarged is None else self.hole | self.enlarged

    def columns(self, first: int, count: int) -> slice:
        """Return where `count` views, from the `first` on, lie in a step's picture."""
        return slice(first * self.side, (first + count) * self.side)

    def cut(self, steps: slice, first: int, count: int) -> "Clip":
        """Keep some steps, and of each `count` views from the `first` on."""
        planes = (
            plane[steps, :, self.columns(first, count)] for plane in (self.colour, self.depth, self.hole)
        )
        return Clip(tuple(views[first : first + count] for views in self.cameras[steps]), *planes)


@dataclass(frozen=True)
class LayeredPanorama:
    """The paper's layered depth panorama (appendix A). The two pictures may be k times finer than the rest.

    The background layer is one unbroken surface, the land. Where `depth` is less, something stands before it.
    """

    colour: Array  # (k·H, 2k·H, 3) uint8
    depth: Array  # (H, 2H) float32
    sky: Array  # (H, 2H) bool
    objects: Array  # (H, 2H) int32: each object's number, from 1
    thickness: Array  # (H, 2H) float32: metres from an object's front to its back
    background: Array  # (k·H, 2k·H, 3) uint8
    background_depth: Array  # (H, 2H) float32; in the sky, that of the land nearby
    background_sky: Array  # (H, 2H) bool

    def __post_init__(self) -> None:
        size, fineness = (len(self.depth), 2 * len(self.depth)), len(self.colour) // len(self.depth)
        for name in ("colour", "background"):
            _check(name, getattr(self, name), (fineness * size[0], fineness * size[1], 3), np.uint8)
        for name in ("depth", "thickness", "background_depth"):
            _check(name, getattr(self, name), size, np.float32)
        for name in ("sky", "background_sky"):
            _check(name, getattr(self, name), size, np.bool_)
        _check("objects", self.objects, size, np.int32)

    @property
    def width(self) -> int:
        """Of the geometry."""
        return self.depth.shape[1]


@dataclass(frozen=True)
class Sheet:
    """A textured surface in the world. Each cell of the grid whose four corners are in `mask` is a quad.

    Depth edges are gaps in the mask. Points and meshes are both made from sheets. A `texture` is `colour` in
    more detail: each grid point lies at the centre of its own square of k × k texels.
    """

    name: str
    layer: Layer
    positions: Array  # (H, W, 3) float32
    colour: Array  # (H, W, 3) uint8
    mask: Array  # (H, W) bool
    texture: Array | None = None  # (k·H, k·W, 3) uint8

    def __post_init__(self) -> None:
        size = self.mask.shape[:2]
        if self.texture is not None:
            _check("texture", self.texture, (self.fineness * size[0], self.fineness * size[1], 3), np.uint8)
        _check("positions", self.positions, (*size, 3), np.float32)
        _check("colour", self.colour, (*size, 3), np.uint8)
        _check("mask", self.mask, size, np.bool_)

    @property
    def picture(self) -> Array:
        """The most detailed colour that there is."""
        return self.colour if self.texture is None else self.texture

    @property
    def fineness(self) -> int:
        """k: texels to a grid step."""
        return len(self.picture) // len(self.mask)


@dataclass(frozen=True)
class PointCloud:
    """Coloured balls, in world coordinates."""

    positions: Array  # (N, 3) float32
    colours: Array  # (N, 3) uint8 sRGB
    radii: Array  # (N,) float32
    layers: Array  # (N,) uint8, values of `Layer`

    def __post_init__(self) -> None:
        _check("positions", self.positions, (len(self), 3), np.float32)
        _check("colours", self.colours, (len(self), 3), np.uint8)
        _check("radii", self.radii, (len(self),), np.float32)
        _check("layers", self.layers, (len(self),), np.uint8)

    def __len__(self) -> int:
        return len(self.positions)

    def select(self, which: Array) -> "PointCloud":
        rows = np.flatnonzero(which) if which.dtype == np.bool_ else which  # `take` is the fast way.
        return PointCloud(*(field.take(rows, axis=0) for field in vars(self).values()))

    def part(self, start: int, stop: int) -> "PointCloud":
        """Return a run of its points, without copying them."""
        return PointCloud(*(field[start:stop] for field in vars(self).values()))

    @staticmethod
    def none() -> "PointCloud":
        positions, colours = np.zeros((0, 3), np.float32), np.zeros((0, 3), np.uint8)
        return PointCloud(positions, colours, np.zeros(0, np.float32), np.zeros(0, np.uint8))

    @staticmethod
    def join(clouds: Sequence["PointCloud"]) -> "PointCloud":
        return PointCloud(
            np.concatenate([cloud.positions for cloud in clouds]),
            np.concatenate([cloud.colours for cloud in clouds]),
            np.concatenate([cloud.radii for cloud in clouds]),
            np.concatenate([cloud.layers for cloud in clouds]),
        )


@dataclass(frozen=True)
class Fill:
    """One panorama to fill. It and its hole are read on demand, so a long world needs no more memory."""

    prompt: str
    seed: int
    reader: Callable[[], tuple[Array, Array]]
    writer: Callable[[Array], None]

    def read(self) -> tuple[Array, Array]:
        return self.reader()

    def write(self, filled: Array) -> None:
        self.writer(filled)
