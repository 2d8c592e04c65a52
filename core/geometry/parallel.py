"""Array work on every core. NumPy, OpenCV and the image libraries let other threads run meanwhile."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Final, TypeVar

Given = TypeVar("Given")
Made = TypeVar("Made")
MOST_THREADS: Final = 8  # Each holds a tile's temporary arrays, and memory sets the pace before more would.


def in_parallel(work: Callable[[Given], Made], items: Iterable[Given]) -> list[Made]:
    """Return the results in the items' order. If one fails, those that have not begun never do."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        return list(pool.map(work, items))
