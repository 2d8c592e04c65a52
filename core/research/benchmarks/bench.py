"""What the benchmarks share: scenes, worlds and the depth network's answers, all kept in one work folder."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from ...pipeline.build import build_world
from ...protocols import Models, Renderer, Reporter
from ...spec import Ablation, ModelChoice, WorldSpec
from ...storage.atomic import replacing
from ...storage.world import World
from ...types import Array, PointCloud
from ..truth import Blender, Truth

Figures = dict[str, Any]
Rows = Iterator[tuple[str, Figures]]

FULL, PAIR = "full", "pair"  # The worlds of three and of two spheres with default settings.


class _RememberingModels:
    """`Models` whose depth network answers each question once."""

    def __init__(self, models: Models, folder: Path) -> None:
        self._models, self._folder = models, folder
        self.depth = self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._models, name)

    def disparity(self, views: Array, detail: float = 1.0) -> Array:
        key = hashlib.sha256(
            f"{self._models.identity('depth')} {detail}".encode() + views.tobytes()
        ).hexdigest()
        path = self._folder / f"{key[:32]}.npy"
        if not path.is_file():
            with replacing(path) as scratch:
                np.save(scratch, self._models.depth.disparity(views, detail))
        return np.load(path)


@dataclass
class Bench:
    """`blender` renders the truth; it must not be the one behind `renderer`."""

    folder: Path
    models: Models
    renderer: Renderer
    blender: Blender
    reporter: Reporter
    scenes: Sequence[str]
    choice: ModelChoice
    quality: str = "standard"
    layout: str = "auto"
    seed: int = 0
    model_cache: Path | None = None

    def __post_init__(self) -> None:
        self.plain_models = self.models
        self.models = cast(Models, _RememberingModels(self.models, self.folder / "disparities"))

    def truths(self) -> Iterator[Truth]:
        for index, name in enumerate(self.scenes):
            self.reporter.progress(f"Scene: {name}", index / len(self.scenes))
            yield Truth(self.blender, self.folder / f"{name}-{self.seed}", name, self.seed, self.quality)

    def world(
        self,
        truth: Truth,
        name: str,
        spec: WorldSpec,
        like: Sequence[str] = (),
        ablation: Ablation | None = None,
    ) -> World:
        """In the bench's layout. It starts as a copy of the first world of `like` that exists."""
        folder = truth.folder / self.quality / f"{self.layout}-{name}"
        built = [path for other in like if (path := folder.with_name(f"{self.layout}-{other}")).exists()]
        if built and not folder.exists():
            partial = folder.with_suffix(".partial")
            shutil.copytree(built[0], partial, dirs_exist_ok=True)
            partial.rename(folder)
        spec = replace(spec, layout=self.layout, models=self.choice)
        return build_world(spec, folder, self.models, self.renderer, self.reporter, ablation=ablation)

    def show(self, world: World) -> list[PointCloud]:
        """Load the world into the renderer. Returns its parts."""
        clouds = [world.points(part) for part in world.finished_parts()]
        self.renderer.load(clouds)
        return clouds


def mean_figures(rows: Sequence[Figures]) -> Figures:
    """Of each figure; None if some row lacks it."""
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return {name: None if None in values else float(np.mean(values)) for name, values in columns.items()}
