"""Small networks need no card, so they go on with the CPU when the card is too small or too busy."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from inspect import ismethod
from operator import attrgetter
from typing import Any, TypeVar, cast

from ..protocols import Reporter
from .device import OUT_OF_MEMORY, best_device, card_fault, free_memory, on_cpu
from .weights import is_out_of_memory

Network = TypeVar("Network")
_NOT_REPEATABLE = ("fit",)  # It uses up its examples, and changes the network.


class Fallback:
    """Once one network has left the card, all do: together they did not fit."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self.has_left_card = False

    def guard(self, load: Callable[[], Network]) -> Network:
        """Load the network, which must take its device from `best_device`."""
        if not self.has_left_card and (fault := card_fault()):
            self.leave_card(fault)
        return cast(Network, _Guarded(load, self))

    def leave_card(self, fault: str) -> None:
        self.has_left_card = True
        message = f"The graphics card {fault}, so the small networks go on with the CPU, which is slower."
        self._reporter.emit("note", message=message)


class _Guarded:
    """It has the attributes of its network."""

    def __init__(self, load: Callable[[], Any], fallback: Fallback) -> None:
        self._load, self._fallback = load, fallback
        self._network: Any = None
        self._is_on_cpu = fallback.has_left_card
        self._run(lambda _: None)

    def __getattr__(self, name: str) -> Any:
        value = self._run(attrgetter(name))
        return partial(self._call, name) if ismethod(value) and name not in _NOT_REPEATABLE else value

    def _call(self, name: str, *arguments: Any, **options: Any) -> Any:
        return self._run(lambda network: getattr(network, name)(*arguments, **options))

    def _run(self, work: Callable[[Any], Any]) -> Any:
        while True:
            if self._fallback.has_left_card and not self._is_on_cpu:
                # Out here the traceback has let go of the failed run's tensors.
                self._network, self._is_on_cpu = None, True
                free_memory()
            try:
                with on_cpu() if self._is_on_cpu else nullcontext():
                    if self._network is None:
                        self._network = self._load()
                    return work(self._network)
            except RuntimeError as error:
                # On a full card, CUDA's libraries also fail with words that do not mention memory.
                if self._is_on_cpu or best_device().type == "cpu":
                    raise
                reason = str(error).strip().partition("\n")[0][:100]
                self._fallback.leave_card(OUT_OF_MEMORY if is_out_of_memory(error) else f"failed ({reason})")
