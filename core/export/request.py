"""What every kind of export shares: the request, its checks and the budget of each part."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..geometry.projection import lengths
from ..protocols import Reporter
from ..route.tour import Tour
from ..storage.objects.staging import Staging
from ..storage.world import World, check_output, is_join, number_of
from ..types import Array
from .transform import UP_AXES, moved, volume_scale

MIN_BUDGET = 2000  # For each part. Less no longer holds its outline.
SCALE_RANGE = (1e-4, 1e4)  # Of the matrix, along any direction. Beyond, float32 vertices lose the detail.
MAX_OFFSET = 1e5  # m. There, float32 resolves a centimetre.
SKY_RADIUS = 900.0  # m: as far as fits within the 1 km at which Unity and Blender stop drawing.


@dataclass(frozen=True)
class Export:
    """What to export, and how. `matrix` is in Blender's axes; `budget` is for all the parts together."""

    world: World
    path: Path
    only: tuple[str, ...] = ()  # Parts; none means the whole world.
    matrix: Array = field(default_factory=lambda: np.eye(4))
    budget: int | None = None
    up: str | None = None  # Of a PLY file; None is what its readers expect.
    lit: bool = False
    compress: bool = False  # Of a mesh: Draco and WebP.
    lods: bool = False
    sky: bool = True
    sky_of: int | None = None  # The sphere whose sky the file has; None is the first that is exported.
    camera: bool = True
    collider: bool = True
    staging: Staging = field(default_factory=Staging)
    included: Path | None = None  # A GLB of the user's own objects, already where they belong in the file.

    def __post_init__(self) -> None:
        self._check_parts()
        self._check_matrix()
        self._check_path()

    @cached_property
    def parts(self) -> list[str]:
        return [
            part for part in self._placed(self.world.finished_parts()) if not self.only or part in self.only
        ]

    def _placed(self, parts: list[str]) -> list[str]:
        """Leave out the spheres that wait to be put in their site."""
        world = self.world
        return [part for part in parts if not world.graph.place_of(world.stops_of(part)[0]).is_aside]

    @cached_property
    def tour(self) -> Tour:
        """Return the camera's way, which starts at the first part and visits every one."""
        if self.parts == self._placed(self.world.planned_parts()):
            return Tour.of(self.world.graph)
        nodes = [~number_of(part) if is_join(part) else number_of(part) for part in self.parts]
        return Tour.visiting(self.world.graph, nodes)

    @property
    def first_stop(self) -> int:
        """Return the stop at which the tour starts, or from which its first join leads."""
        return self.world.stops_of(self.parts[0])[0]

    @property
    def sky_stop(self) -> int:
        """Return the stop whose sky and sun the file has."""
        return self.first_stop if self.sky_of is None else self.sky_of

    @property
    def scale(self) -> float:
        """Return the file's units in a metre."""
        return abs(volume_scale(self.matrix))

    @property
    def tour_reach(self) -> float:
        """Measure how far the tour leads from its start, in the file's units."""
        line = moved(self.tour.line, self.matrix)
        return float(lengths(line - line[0]).max())

    def placement(self, up: str) -> Array:
        """Return `file_from_world`, for a file whose axis `up` points up."""
        return UP_AXES[up] @ self.matrix

    def sky_radius(self) -> float:
        """Return, in the file's units, that of a sky round the start which holds the whole tour with ease."""
        return max(SKY_RADIUS * max(self.scale, 1), 2 * self.tour_reach)

    def stops(self) -> list[int]:
        """List those whose spheres are exported, or that an exported join lies between."""
        return sorted({stop for part in self.parts for stop in self.world.stops_of(part)})

    def require_suffix(self, kind: str, *suffixes: str) -> str:
        if self.path.suffix.lower() not in suffixes:
            raise UserError(
                f"{self.path} is not a name for a file of {kind}.",
                f"End it in {' or '.join(suffixes)}, or give another kind with --as.",
            )
        return self.path.suffix.lower()

    def sizes(self) -> Array:
        """Count each part's points, as a measure of its surface that needs no reading."""
        counts = [self.world.point_count(self.world.shown(part)) for part in self.parts]
        return np.array(counts, np.int64)  # Their sum can pass 2³¹.

    def shares(self, budget: int, reporter: Reporter) -> Iterator[tuple[str, int]]:
        """Yield each part with its share of the budget, by size, and report progress on the way."""
        sizes = self.sizes()
        shares = split_budget(budget, sizes, MIN_BUDGET // 2)
        for index, part in enumerate(self.parts):
            reporter.progress(f"Exporting {part}", float(sizes[:index].sum() / sizes.sum()))
            yield part, shares[index]

    def _check_parts(self) -> None:
        if not self.only:
            self.world.require_complete()
        finished = self.world.finished_parts()
        for part in self.only:
            if part not in finished:
                known = f"{finished[0]} to {finished[-1]}" if finished else "none yet"
                raise UserError(
                    f"The world has no finished part {part!r}.", f"Choose from its parts: {known}."
                )
        if self.only and not self.parts:
            raise UserError(f"{self.only[0]} is not placed in its site yet.", "Put it there with `place`.")
        last = len(self.world.spec.stops) - 1
        if self.sky_of is not None and not 0 <= self.sky_of <= last:
            raise UserError(
                f"The world has no sphere {self.sky_of} to take a sky from.", f"Give 0 to {last}."
            )
        least = MIN_BUDGET * len(self.parts)
        if self.budget is not None and not least <= self.budget < 2**32:
            raise UserError(
                f"The budget is {self.budget:,}.",
                f"Give at least {least:,} for these parts, and under 4 billion.",
            )

    def _check_matrix(self) -> None:
        if not (np.isfinite(self.matrix).all() and np.allclose(self.matrix[3], (0, 0, 0, 1))):
            raise UserError(
                "The matrix is not an object's transform.",
                "Give 16 finite numbers row by row, ending in 0 0 0 1.",
            )
        scales = np.linalg.svd(self.matrix[:3, :3], compute_uv=False)
        low, high = SCALE_RANGE
        if not low <= scales.min() <= scales.max() <= high or np.abs(self.matrix[:3, 3]).max() > MAX_OFFSET:
            raise UserError(
                "The transform flattens the world, or takes it too far.",
                f"Keep its scale from {low:g} to {high:g}, within {MAX_OFFSET / 1000:g} km of the origin.",
            )

    def _check_path(self) -> None:
        if self.path.is_dir():
            raise UserError(f"{self.path} is a folder.", "Give a file's name.")
        check_output(self.path)


def free_name(beside: Path, stem: str, suffix: str, may_replace: Callable[[Path], bool]) -> Path:
    """Number a name that the user did not give, so that it replaces nothing but an untouched export."""
    paths = (beside.with_name(stem + f" ({number})" * (number > 1) + suffix) for number in count(1))
    return next(path for path in paths if not path.is_symlink() and (not path.exists() or may_replace(path)))


def split_budget(budget: int, weights: Array, least: int) -> list[int]:
    return (least + (budget - least * len(weights)) * (weights / weights.sum())).astype(np.int64).tolist()


def node_name(part: str) -> str:
    """Turn `spheres/000` into `sphere_000`."""
    return part.replace("s/", "_")
