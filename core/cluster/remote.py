"""`Models` whose every call is a task on a cluster. They need neither weights nor torch on this computer."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import astuple, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..models.diffusion.inpainter import inpainter_of
from ..models.references import LOCAL
from ..protocols import Inpainter, Reporter
from ..spec import ModelChoice
from ..types import Array
from .connection import Connection
from .link import Link
from .machine import preset_for_prompts


def staying_here(name: str) -> UserError:
    return UserError(
        f"The model {name} is a file of this computer's, and a cluster is sent only pictures and prompts.",
        "Name it by its hub id, which may be a private one that the workers can read; or use no cluster.",
    )


class _Network:
    """It has the methods of the network that its `path` leads to from a worker's models."""

    def __init__(self, call: Callable[..., Any], *path: Any) -> None:
        self._call, self._path = call, path

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments, **options: self._call([*self._path, method, (arguments, options)])


class _Painter:
    """Any worker may get any stop, so each painting is prepared for all the prompts."""

    def __init__(self, call: Callable[..., Any]) -> None:
        self._call, self._prompts = call, []

    def prepare(self, prompts: Sequence[str]) -> None:
        self._prompts = list(prompts)

    def paint(self, prompt: str, seed: int, canvas: Array | None = None, known: Array | None = None) -> Array:
        preparing = ["painter", "prepare", ([self._prompts], {})]
        return self._call(preparing, ["painter", "paint", ([prompt, seed, canvas, known], {})])


class ClusterModels:
    """They connect when first used."""

    in_any_thread = True

    def __init__(
        self, connection: Connection, choice: ModelChoice, reporter: Reporter, generative: bool
    ) -> None:
        for reference in (*choice.overrides.values(), *choice.loras):
            if reference.startswith(LOCAL):
                raise staying_here(reference.removeprefix(LOCAL).rpartition("#")[0])
        self._connection, self._asked, self._reporter = connection, choice, reporter
        self._generative = generative
        self._fetched: dict[str, str] = {}  # The identities, by role.
        self.depth, self.masks = self._network("depth", "depth"), self._network("masks", "masks")
        self.sky, self.people = self._network("sky", "sky"), self._network("people", "people")
        self.perceiver = self._network("perceiver", "sky", "people")
        self.painter = _Painter(partial(self._call, ["panorama"]))

    @cached_property
    def _link(self) -> Link:
        return Link(self._connection, self._reporter)

    @cached_property
    def surveys(self) -> dict[str, dict[str, Any]]:
        """What `doctor` would say on each worker, by its name."""
        return self._link.ask_all("survey")

    @cached_property
    def _choice(self) -> tuple[Any, ...]:
        if self._asked.preset != "auto":
            return astuple(self._asked)
        preset = preset_for_prompts(self.surveys.values()) if self._generative else "photo"
        return astuple(replace(self._asked, preset=preset))

    @cached_property
    def _facts(self) -> dict[str, dict[str, Any]]:
        return self._link.ask_all("facts", self._choice, [])

    def _said(self, question: str, role: str) -> list[Any]:
        return [facts[question][role] for facts in self._facts.values()]

    def _network(self, name: str, *roles: str) -> Any:
        return _Network(partial(self._call, roles), name)

    def _call(self, roles: Sequence[str], *paths: list[Any]) -> Any:
        identities = {role: self._fetched[role] for role in roles if role in self._fetched}
        return self._link.ask("call", self._choice, identities, *paths)

    @property
    def inpainter(self) -> Inpainter | None:
        method = next(iter(self._facts.values()))["fill_method"]
        networks = self._network("fill_networks", "fill")
        return None if method == "none" else inpainter_of(method, networks, self._each)

    def embedder(self, name: str, download: bool) -> Any:
        if Path(name).exists():
            raise staying_here(name)
        path = ["embedder", ((name, download), {})]
        self._link.ask_all("call", self._choice, {}, [*path, "texts", ([["Does it load?"]], {})])
        return _Network(partial(self._call, ()), *path)

    def _each(
        self, work: Callable[..., Any], items: Iterable[tuple[Any, ...]], take: Callable[[int, Any], None]
    ) -> None:
        """Each worker's next item waits here, so that it has work while the caller reads and takes."""
        begun: deque[tuple[int, Future[Any]]] = deque()

        def take_down_to(count: int) -> None:
            while len(begun) > count:
                position, future = begun.popleft()
                take(position, future.result())

        with ThreadPoolExecutor(workers := self.workers) as threads:
            try:
                for position, arguments in enumerate(items):
                    begun.append((position, threads.submit(work, *arguments)))
                    take_down_to(2 * workers - 1)
                take_down_to(0)
            except BaseException:
                self.cancel()
                raise

    @property
    def workers(self) -> int:
        return max(len(self._link.workers), 1)  # One that has died may be on its way back.

    def identity(self, role: str) -> str:
        return self._said("identity", role)[0]

    def settings(self, role: str) -> dict[str, Any]:
        return self._said("settings", role)[0]

    def precision(self, role: str) -> str:
        return " or ".join(sorted(set(self._said("precision", role))))

    def installed(self, role: str) -> bool:
        return all(self._said("installed", role))

    def fetch(self, roles: Sequence[str]) -> None:
        self._facts = self._link.ask_all("facts", self._choice, list(roles))
        for role in roles:
            own = dict(zip(self._facts, self._said("identity", role), strict=True))
            if len(set(own.values())) > 1:
                raise UserError(
                    f"The cluster's workers have different {role} models: "
                    f"{'; '.join(f'{name} has {identity}' for name, identity in own.items())}.",
                    "Delete the older one from its worker's model cache.",
                )
            self._fetched[role] = self.identity(role)

    def cancel(self) -> None:
        if link := vars(self).get("_link"):
            link.cancel()

    def release(self) -> None:
        if link := vars(self).pop("_link", None):
            link.close()
