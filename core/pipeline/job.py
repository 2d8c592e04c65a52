"""What every stage shares during one run: the world, the models, the clock and the progress."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Final

from ..geometry.parallel import in_spare_time, threads_for
from ..protocols import Models, Renderer, Reporter
from ..spec import Ablation, WorldSpec
from ..storage.steps import Part
from ..storage.world import World
from ..types import Array, Fill

# Rough seconds for one part on two cores; they only pace the progress bar.
COSTS = {
    "placing": 0,  # Little beside a sphere, and no one knows beforehand how much of it is needed.
    "removing people": 0,  # It is over before the work is planned.
    "painting": 60,
    "panorama": 2,
    "sky": 2,
    "sky or ceiling": 2,
    "water": 1,
    "depth": 20,
    "estimate": 20,
    "people": 2,
    "sweep": 2,
    "matching": 8,
    "fusion": 2,
    "agreement": 2,
    "claims": 2,
    "foreground": 8,
    "background": 3,
    "render": 8,
    "fill": 4,
    "heading": 1,
    "lift": 5,
    "assembly": 3,
    "inpainting": 60,  # Until the run has timed one: a fill takes a second or an hour, by model and card.
}
EACH_SPHERE = ("sky", "water", "depth", "foreground", "background", "heading", "lift")
EACH_JOIN = ("render", "fill", "sky", "water", "depth", "foreground", "background", "lift")
EACH_CAPTURED = (
    "sky or ceiling",
    "water",
    "estimate",
    "people",
    "sweep",
    "matching",
    "fusion",
    "agreement",
    "foreground",
    "background",
    "claims",
    "lift",
)
INPAINTED = ("background", "fill")  # An inpainter goes over the results of these steps.
SURVEYS_AT_ONCE: Final = 4  # However large a cluster is, each takes this computer's memory and cores too.
PARTS_AT_ONCE: Final = 4  # Of standard size, in one step. Each takes a few hundred MB.


@dataclass
class Job:
    world: World
    parts: dict[str, Part]
    models: Models
    renderer: Renderer
    reporter: Reporter
    started: float
    ablation: Ablation = field(default_factory=Ablation)
    total_cost: float = 0.0
    _done: float = 0.0
    _fills_left: int = 0
    _fill_cost: float = COSTS["inpainting"]
    _networks: float = 0.0
    _calls: int = 0  # Of networks, now under way.
    _calls_since: float = 0.0
    _first_part: float | None = None
    _stages: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    _begun: dict[tuple[str, str], float] = field(default_factory=dict)  # What the running steps have done.
    _counting: threading.RLock = field(default_factory=threading.RLock)
    _turn: threading.Lock = field(default_factory=threading.Lock)
    _next_turn: threading.Lock = field(default_factory=threading.Lock)
    _failed: bool = False

    @property
    def spec(self) -> WorldSpec:
        return self.world.spec

    @property
    def at_once(self) -> int:
        """Count the parts that may go through a step side by side. Finer pictures leave room for fewer."""
        return threads_for(max(PARTS_AT_ONCE * self.spec.geometry_width // self.spec.width, 1))

    def plan(self, until_panoramas: bool) -> None:
        """Count every step. Those that prove to be stored are taken off again by `skip`."""
        stops = self.spec.stops
        steps = ["panorama"] * len(stops) + ["painting" for stop in stops if not stop.panorama]
        if not until_panoramas:
            steps += [*EACH_SPHERE * len(stops), *EACH_JOIN * len(self.world.graph.links), "assembly"]
            self._fills_left = sum(step in INPAINTED for step in steps) if self.models.inpainter else 0
        self.total_cost = sum(COSTS[step] for step in steps)

    def plan_walks(self) -> None:
        """Once it is known which stops show one place: those have other steps, and no joins between them."""
        graph = self.world.graph
        stops = sum(len(place.stops) for place in graph.captured)
        for step in (*EACH_SPHERE * stops, *EACH_JOIN * (len(self.spec.links) - len(graph.joins))):
            self.skip(step)
        self.total_cost += stops * sum(COSTS[step] for step in EACH_CAPTURED)
        self._fills_left += stops * bool(self.models.inpainter)

    def tell(self, stage: str, name: str, share: float = 0.0) -> None:
        kind, _, number = name.partition("/")
        title = f"{kind[:-1].capitalize()} {int(number)}: {stage}" if number else stage.capitalize()
        with self._counting:
            self._begun[stage, name] = share * COSTS[stage]
            total = max(self.total_cost + self._fills_left * self._fill_cost, 1)
            self.reporter.progress(title, min((self._done + sum(self._begun.values())) / total, 1.0))

    @contextmanager
    def stage(self, stage: str, name: str = "") -> Iterator[None]:
        """Time one step of one part."""
        self.tell(stage, name)
        start = time.perf_counter()
        yield
        with self._counting:
            self._stages[stage] += time.perf_counter() - start
            self._done += COSTS[stage]
            self._begun.pop((stage, name), None)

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
        with self._counting:
            self.total_cost -= COSTS[stage]
            self._fills_left = max(self._fills_left - (stage in INPAINTED), 0)

    def network(self, call: Callable[[], Any]) -> Any:
        """Count a call, with the loading of its model, as time in networks. Here they run one at a time."""
        with nullcontext() if self.models.workers else self._own_turn():
            if self._failed:
                raise CancelledError
            self._count_calls(1)
            try:
                return call()
            finally:
                self._count_calls(-1)

    @contextmanager
    def _own_turn(self) -> Iterator[None]:
        with self._next_turn:  # A thread that waits is next, though the other asks again at once.
            self._turn.acquire()
        try:
            yield
        finally:
            self._turn.release()

    def _count_calls(self, more: int) -> None:
        """Time in which calls overlap counts once."""
        with self._counting:
            now = time.perf_counter()
            self._networks += now - self._calls_since if self._calls else 0
            self._calls, self._calls_since = self._calls + more, now

    @contextmanager
    def _threads(self, count: int = 1) -> Iterator[ThreadPoolExecutor]:
        """If the caller fails, their work ends at its next network."""
        with ThreadPoolExecutor(count) as threads:
            try:
                yield threads
            except BaseException:
                self._failed = True
                self.models.cancel()
                threads.shutdown(cancel_futures=True)
                raise

    @contextmanager
    def _in_order(
        self, work: Callable[[int], None], indices: Sequence[int], count: int
    ) -> Iterator[Iterator[int]]:
        """With a `count` of no threads, each index's work is done when the caller asks for it."""
        with self._threads(max(count, 1)) as threads:
            done = (threads.map if count else map)(work, indices)
            yield (k for k, _ in zip(indices, done, strict=True))

    def ahead(
        self, work: Callable[[int], None], indices: Sequence[int]
    ) -> AbstractContextManager[Iterator[int]]:
        """Gives each index when its `work` is done. The next one's goes on beside what the caller does."""
        if self.models.workers or not self.models.in_any_thread:
            return self._in_order(work, indices, min(self.models.workers, SURVEYS_AT_ONCE))

        def modestly(index: int) -> None:
            """While the second is at work, the user waits for the caller to show the first."""
            return in_spare_time(partial(work, index)) if index in indices[1:2] else work(index)

        return self._in_order(modestly, indices, 1)

    def each(self, work: Callable[[int], None], indices: Sequence[int], most: int | None = None) -> None:
        """Do work that calls networks for several parts at once: one's arrays fill another's wait."""
        count = max(self.at_once, min(self.models.workers, SURVEYS_AT_ONCE)) * self.models.in_any_thread
        with self._in_order(work, indices, min(count, most or count)) as done:
            list(done)

    @contextmanager
    def loading(self, *roles: str) -> Iterator[None]:
        """Load small networks beside the caller. One that fails does so again when it is used."""

        def load(role: str) -> object:
            # Even asking imports transformers, which fails if two threads do so at once.
            return self.models.in_any_thread and getattr(self.models, role)

        with self._threads() as thread:
            for role in roles:
                thread.submit(self.network, partial(load, role))
            yield

    def side_by_side(
        self, work: Callable[[int], None], indices: Sequence[int], most: int | None = None
    ) -> AbstractContextManager[Iterator[int]]:
        """As `ahead`, with work for each of a cluster's workers. Without a cluster it takes no thread."""
        return self._in_order(work, indices, min(self.models.workers, most or len(indices)))

    @contextmanager
    def behind(self, work: Callable[[int], None]) -> Iterator[Callable[[int], None]]:
        """Gives a function that starts `work` beside the caller, once the last has ended."""
        if self.models.inpainter or not self.models.in_any_thread:  # An inpainter needs the card to itself.
            yield work
            return
        with self._threads() as thread:
            running = thread.submit(lambda: None)

            def start(index: int) -> None:
                nonlocal running
                running.result()
                running = thread.submit(work, index)

            yield start
            running.result()

    def run_fills(
        self,
        fills: Sequence[Fill | None],
        refine: Callable[[Sequence[Fill]], None] | None,
        then: Callable[[int], None] = lambda _: None,
    ) -> None:
        """Store the weight-free fills as they are, or let a generative model refine them.

        None stands for one that is stored. `then` gets each position in turn: after the last fill, or on a
        cluster while the next ones are made.
        """
        due, told = {position: fill for position, fill in enumerate(fills) if fill}, 0

        def go_on_to(end: int) -> None:
            nonlocal told
            for position in range(told, end):
                then(position)
            told = end

        def unstaged() -> float:
            return time.perf_counter() - sum(self._stages.values())

        def write(position: int, filled: Array) -> None:
            nonlocal start
            due[position].write(filled)
            self._count_fill(unstaged() - start)
            if self.models.workers:
                go_on_to(position + 1)
            start = unstaged()

        start = unstaged()
        if refine is None:
            self._fills_left = max(self._fills_left - len(due), 0)
            for fill in due.values():
                fill.write(fill.read()[0])
        elif due:
            self.tell("inpainting", "")
            refine([replace(fill, writer=partial(write, position)) for position, fill in due.items()])
        go_on_to(len(fills))

    def _count_fill(self, seconds: float) -> None:
        """Price the fills that are left like this one, in the units of the work so far."""
        if spent := sum(self._stages.values()):
            self._fill_cost = seconds * self._done / spent
        self._stages["inpainting"] += seconds
        self._networks += seconds
        self._fills_left = max(self._fills_left - 1, 0)
        self._done += self._fill_cost
        self.total_cost += self._fill_cost
        self.tell("inpainting", "")

    def fill_identity(self, prompt: str) -> list[str]:
        """What a fill depends on beside its picture and seed."""
        return [self.models.identity("fill"), prompt] if self.models.inpainter else []

    def batches(self, count: int) -> list[range]:
        """Parts go one by one, to appear early, unless a large model should load only once for all."""
        return [range(count)] if self.models.inpainter else [range(k, k + 1) for k in range(count)]

    def disparity(self, views: Array, detail: float = 1.0, spare: Array | None = None) -> Array:
        return self.network(lambda: self.models.depth.disparity(views, detail, spare))

    def segment(self, picture: Array, prompts: Array, detail: float = 1.0) -> tuple[Array, Array]:
        return self.network(lambda: self.models.masks.segment(picture, prompts, detail))

    def timings(self) -> dict[str, Any]:
        return {
            "total": round(time.perf_counter() - self.started, 2),
            "networks": round(self._networks, 2),
            "first_sphere": self._first_part,
            "stages": {stage: round(seconds, 2) for stage, seconds in self._stages.items()},
        }

    def publish(self, part: Part, revision: str) -> None:
        """List a finished part, so that the add-on can show it."""
        with self._counting:
            self.world.parts[part.name] = revision
            self.world.save()
            self._first_part = self._first_part or round(time.perf_counter() - self.started, 2)
            self.reporter.emit("part", name=part.name)
