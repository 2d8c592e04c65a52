"""Which cube layout a video's frame is in: laid on the sphere in the right one, its faces meet."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from av.filter import Graph
from av.video.frame import VideoFrame

from ..geometry.projection import panorama_rays
from ..types import Array

WIDTH = 512  # Pixels round the sphere on which edges are compared.
SOURCE_SIDE = 768  # Pixels each way. Every layout divides it into whole faces.
BESIDE = 3  # Pixels from an edge to the steps that it is compared with.
NOISE = 0.7  # Levels between neighbours that mean nothing.
MEETS = 1.4  # Times those steps. Faces that meet have about 1.
CLEARER = 1.7  # Times better than most layouts. In a bare picture they all meet.
_UNMIRROR = "split[all][low];[low]crop=iw:ih/2:0:ih/2,vflip[row];[all][row]overlay=0:H/2,"


@dataclass(frozen=True)
class Cube:
    name: str
    v360: str  # The options with which FFmpeg's filter makes it equirectangular.
    faces_across: int
    mirrored: bool = False  # Its lower row is.

    def command(self, path: Path, size: tuple[int, int]) -> str:
        """FFmpeg would hand the old metadata on to the new file, and the old shape of its pixels."""
        width = 4 * (size[0] // self.faces_across)
        filters = _UNMIRROR * self.mirrored
        filters += f"v360={self.v360}:w={width}:h={width // 2},setsar=1,sidedata=delete"
        target = path.with_name(f"{path.stem}_equirect.mp4")
        words = ["ffmpeg", "-i", str(path), "-vf", filters, "-crf", "18", str(target)]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


# Spherical Video V2's has its up and down faces half a turn from FFmpeg's.
STATED_CUBE = Cube("a cube map", "c3x2:equirect:in_frot=002200", 3)
CUBES = (
    Cube("YouTube's equi-angular cube map (EAC)", "eac:equirect", 3),
    Cube("YouTube's equi-angular cube map (EAC), with one row mirrored", "eac:equirect", 3, mirrored=True),
    STATED_CUBE,
    Cube("a cube map", "c3x2:equirect", 3),
    Cube("a cube map in a row", "c6x1:equirect", 6),
    Cube("a cube map in a column", "c1x6:equirect", 1),
)


@cache
def _edges() -> tuple[Array, Array]:
    """Mark where the next row, and the next column, lies on another face."""
    rays = panorama_rays(WIDTH)
    faces = np.concatenate([rays, -rays], axis=2).argmax(axis=2)
    return np.diff(faces, axis=0) != 0, np.diff(faces, axis=1) != 0


def _unfolded(square: Array, cube: Cube) -> Array:
    upper, lower = np.split(square, 2)
    stacked = np.vstack([upper, lower[::-1] if cube.mirrored else lower])
    frame = VideoFrame.from_ndarray(stacked, format="gray")
    graph = Graph()
    graph.link_nodes(
        graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)),
        graph.add("v360", f"{cube.v360}:w={WIDTH}:h={WIDTH // 2}:interp=near"),
        graph.add("buffersink"),
    ).configure()
    graph.vpush(frame)
    return graph.vpull().to_ndarray(format="gray").astype(np.float32)


def _parting(panorama: Array) -> float:
    """Return the step across the cube's edges, over the steps beside them."""
    across = beside = 0.0
    for axis, edges in enumerate(_edges()):
        steps = np.abs(np.diff(panorama, axis=axis))
        across += steps[edges].sum()
        beside += sum((np.roll(steps, by, axis)[edges] + NOISE).sum() for by in (-BESIDE, BESIDE)) / 2
    return float(across / beside)


def cube_layout(grey: Array) -> Cube | None:
    """Recognise the layout of a uint8 frame that is stretched to any shape."""
    square = cv2.resize(grey, (SOURCE_SIDE, SOURCE_SIDE), interpolation=cv2.INTER_AREA)
    partings = np.array([_parting(_unfolded(square, cube)) for cube in CUBES])
    best = int(partings.argmin())
    return CUBES[best] if partings[best] < min(MEETS, np.median(partings) / CLEARER) else None
