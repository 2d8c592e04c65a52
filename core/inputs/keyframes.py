"""Pick a walk's photographs from its frames: the sharpest about each step. Only one frame is held."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ..types import Array
from .motion import Glimpse, Odometer

# In the odometer's eye heights, from the last photograph. The first is taken within `START` of the start.
STEP = (0.8, 1.15)
START = 0.15
LAST_STEP = 0.55  # A walk that ends nearer gets no more: in a corridor it would be too near to be placed.

Frame = TypeVar("Frame")


@dataclass(frozen=True)
class _Candidate(Generic[Frame]):
    frame: Frame
    position: Array
    merit: tuple[bool, float]


def keyframes(frames: Iterable[tuple[Frame, Glimpse]]) -> Iterator[Frame]:
    odometer, cuts = Odometer(), 0
    best: _Candidate[Frame] | None = None
    origin, starting = np.zeros(3), True
    for frame, glimpse in frames:
        if (position := odometer.locate(glimpse)) is None:
            continue
        if odometer.cuts > cuts:
            if best:
                yield best.frame
            best, origin, starting, cuts = None, position, True, odometer.cuts
        distance = float(np.linalg.norm(position - origin))
        if best and distance > (START if starting else STEP[1]):
            yield best.frame
            best, origin, starting = None, best.position, False
            distance = float(np.linalg.norm(position - origin))
        if starting or distance > LAST_STEP:
            # Short of a step, a far and sharp frame waits in case the walk ends there.
            in_step = starting or distance >= STEP[0]
            merit = (in_step, glimpse.sharpness * (1 if in_step else distance**0.5))
            if best is None or merit > best.merit:
                best = _Candidate(frame, position, merit)
    if best:
        yield best.frame
