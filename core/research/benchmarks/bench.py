"""What the benchmarks share: scenes, worlds and the depth network's answers, all kept in one work folder."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from ...evaluation.figures import Figures
from ...evaluation.report import LoadedWorld
from ...pipeline.build import build_world
from ...protocols import Models, Renderer, Reporter
from ...spec import Ablation, ModelChoice, WorldSpec
from ...storage.atomic import replacing
from ...types import Array
from ..truth import Blender, Truth

Rows = Iterator[tuple[str, Figures]]

FULL, PAIR = "full", "pair"  # The worlds of three and of two spheres with default settings.


class _RememberingModels:
    """It stands for `Models`, but its depth network answers each question once."""

    def __init__(self, models: Models, folder: Path) -> None:
        self._models, self._folder = models, folder
        self.depth = self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._models, name)

    def disparity(self, views: Array, detail: float = 1.0, spare: Array | None = None) -> Array:
        question = f"{self._models.identity('depth')} {detail} {spare}".encode() + views.tobytes()
        path = self._folder / f"{hashlib.sha256(question).hexdigest()[:32]}.npy"
        if not path.is_file():
            with replacing(path) as scratch:
                np.save(scratch, self._models.depth.disparity(views, detail, spare))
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

    @property
    def remembering(self) -> Models:
        """Return the models for work that is not timed."""
        return cast(Models, _RememberingModels(self.models, self.folder / "disparities"))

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
    ) -> LoadedWorld:
        """Build and load a world in the bench's layout, from a copy of the first of `like` that exists."""
        folder = truth.folder / self.quality / f"{self.layout}-{name}"
        built = [path for other in like if (path := folder.with_name(f"{self.layout}-{other}")).exists()]
        if built and not folder.exists():
            partial = folder.with_suffix(".partial")
            shutil.copytree(built[0], partial, dirs_exist_ok=True)
            partial.rename(folder)
        # The paper's tables are about joins between bounded spheres.
        spec = replace(spec, layout=self.layout, models=self.choice, true_size=False)
        world = build_world(spec, folder, self.remembering, self.renderer, self.reporter, ablation=ablation)
        return LoadedWorld(world, self.renderer)


def mean_figures(rows: Sequence[Figures]) -> Figures:
    """Average each figure. One that some row lacks is None."""
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return {name: None if None in values else float(np.mean(values)) for name, values in columns.items()}
