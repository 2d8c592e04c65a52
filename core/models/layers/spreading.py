"""Run a network on several pictures, each with its share of a CPU's cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

MOST_AT_ONCE = 4  # Each holds its own activations.


def side_by_side(network: Callable[[Tensor], Tensor], pictures: Sequence[Tensor]) -> list[Tensor]:
    """Threads that share a layer wait for the slowest, which other work has often pushed off its core."""
    cores = torch.get_num_threads()
    at_once = min(len(pictures), cores, MOST_AT_ONCE)

    def run(picture: Tensor) -> Tensor:
        torch.get_num_threads()  # A thread's first call takes over the process's count, so that comes first.
        torch.set_num_threads(cores // at_once)
        with torch.inference_mode():
            return network(picture)

    try:
        with ThreadPoolExecutor(at_once) as pool:
            return list(pool.map(run, pictures))
    finally:
        torch.set_num_threads(cores)
