"""Array work on every core. NumPy, OpenCV and the image libraries let other threads run meanwhile."""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from operator import call
from typing import Any, Final, TypeVar

Given = TypeVar("Given")
Made = TypeVar("Made")
MOST_THREADS: Final = 8  # Each holds a tile's temporary arrays, and memory sets the pace before more would.
NICENESS: Final = 10  # A thread then gets a tenth of a core that another wants.


def threads_for(most: int) -> int:
    return min(os.cpu_count() or 1, most)


def in_parallel(
    work: Callable[[Given], Made], items: Iterable[Given], most: int = MOST_THREADS
) -> list[Made]:
    """Return the results in the items' order. If one fails, those that have not begun never do."""
    with ThreadPoolExecutor(threads_for(most)) as pool:
        return list(pool.map(work, items))


def together(*works: Callable[[], Any]) -> list[Any]:
    """Return what each gives. Name the longest first."""
    return in_parallel(call, works)


def _give_way() -> None:
    if sys.platform == "linux":  # Elsewhere a niceness is the whole process's.
        with suppress(OSError):
            usual = os.getpriority(os.PRIO_PROCESS, os.getpid())
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), usual + NICENESS)


def in_spare_time(work: Callable[[], Made]) -> Made:
    """Do it, with every thread that it starts, in the time that other threads leave."""
    with ThreadPoolExecutor(1, initializer=_give_way) as modest:
        return modest.submit(work).result()
