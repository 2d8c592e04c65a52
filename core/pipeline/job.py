"""What every stage shares during one run: the world, the models, the clock and the progress."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ..protocols import Models, Renderer, Reporter
from ..spec import WorldSpec
from ..storage.steps import Part
from ..storage.world import POINTS, World
from ..types import Array

# Rough seconds for one part on two cores; they only pace the progress bar.
COSTS = {
    "painting": 60,
    "panorama": 2,
    "depth": 20,
    "foreground": 8,
    "background": 3,
    "render": 8,
    "fill": 4,
    "heading": 1,
    "lift": 5,
    "assembly": 3,
}


@dataclass
class Job:
    world: World
    parts: dict[str, Part]
    models: Models
    renderer: Renderer
    reporter: Reporter
    total_cost: float
    started: float
    _done: float = 0.0
    _networks: float = 0.0
    _first_part: float | None = None
    _stages: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def spec(self) -> WorldSpec:
        return self.world.spec

    def tell(self, stage: str, name: str, share: float = 0.0) -> None:
        kind, _, number = name.partition("/")
        title = f"{kind[:-1].capitalize()} {int(number)}: {stage}" if number else stage.capitalize()
        self.reporter.progress(title, min((self._done + share * COSTS[stage]) / max(self.total_cost, 1), 1.0))

    @contextmanager
    def stage(self, stage: str, name: str = "") -> Iterator[None]:
        """Time one step of one part."""
        self.tell(stage, name)
        start = time.perf_counter()
        yield
        self._stages[stage] += time.perf_counter() - start
        self._done += COSTS[stage]

    def step(
        self,
        part: Part,
        stage: str,
        key: str,
        make: Callable[[], Mapping[str, Array | None]],
        costly: Sequence[str] = (),
    ) -> None:
        """Run a step unless its result is stored. `make` gives pictures by name; None for a file it wrote.

        `costly` names a network's files, which are kept when replaced and found again wherever they are.
        """
        if not (part.needs_costly(stage, key, costly) if costly else part.needs(stage, key)):
            return self.skip(stage)
        with self.stage(stage, part.name):
            made = make()
            pictures = {name: pixels for name, pixels in made.items() if pixels is not None}
            part.finish(stage, key, pictures, [name for name in made if name not in pictures])

    def skip(self, stage: str) -> None:
        """A stored step is no part of this run, so it does not count toward the time left."""
        self.total_cost -= COSTS[stage]

    def network(self, call: Callable[[], Any]) -> Any:
        """Count a call, with the loading of its model, as time in networks."""
        start = time.perf_counter()
        result = call()
        self._networks += time.perf_counter() - start
        return result

    def run_fills(self, fills: Sequence["Fill"], refine: Callable[[Sequence["Fill"]], None] | None) -> None:
        """Store the weight-free fills as they are, or let a generative model refine them."""
        if refine is None:
            for fill in fills:
                fill.write(fill.read()[0])
        elif fills:
            start, staged = time.perf_counter(), sum(self._stages.values())
            refine(fills)
            seconds = time.perf_counter() - start - (sum(self._stages.values()) - staged)
            self._stages["inpainting"] += seconds
            self._networks += seconds

    def fill_identity(self, prompt: str) -> list[str]:
        """What a fill depends on beside its picture and seed."""
        return [self.models.identity("fill"), prompt] if self.models.inpainter else []

    def batches(self, count: int) -> list[range]:
        """Parts go one by one, to appear early, unless a large model should load only once for all."""
        return [range(count)] if self.models.inpainter else [range(k, k + 1) for k in range(count)]

    def segment(self, picture: Array, prompts: Array, detail: float = 1.0) -> tuple[Array, Array]:
        return self.network(lambda: self.models.masks.segment(picture, prompts, detail))

    def timings(self) -> dict[str, Any]:
        return {
            "total": round(time.perf_counter() - self.started, 2),
            "networks": round(self._networks, 2),
            "first_sphere": self._first_part,
            "stages": {stage: round(seconds, 2) for stage, seconds in self._stages.items()},
        }

    def publish(self, part: Part) -> None:
        """List a finished part, so that the add-on can show it."""
        self.world.parts[part.name] = part.hash(POINTS)[0]
        self.world.save()
        self._first_part = self._first_part or round(time.perf_counter() - self.started, 2)
        self.reporter.emit("part", name=part.name)


@dataclass(frozen=True)
class Fill:
    """A `FillJob` made of two functions."""

    prompt: str
    seed: int
    reader: Callable[[], tuple[Array, Array]]
    writer: Callable[[Array], None]

    def read(self) -> tuple[Array, Array]:
        return self.reader()

    def write(self, filled: Array) -> None:
        self.writer(filled)
