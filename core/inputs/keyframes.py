"""Pick a walk's photographs from its footage: the sharpest frame about each step."""

import numpy as np

from ..geometry.projection import lengths
from ..types import Array
from .footage import Reason, Reel, runs

# In the odometer's eye heights, from the last photograph. The first is taken within `START` of the start.
STEP = (0.8, 1.15)
START = 0.15
LAST_STEP = 0.55  # A walk that ends nearer gets no more: in a corridor it would be too near to be placed.
# A frame with this share of the best sharpness, whose boldest detail is this much weaker, lacks a caption.
NEARLY_AS_SHARP, UNCAPTIONED = 0.75, 0.75


def _first(marked: Array) -> int:
    return int(marked.argmax()) if marked.any() else len(marked)


def _best(merit: Array, peak: Array) -> int:
    best = merit.argmax()
    clean = (merit >= NEARLY_AS_SHARP * merit[best]) & (peak * merit[best] < UNCAPTIONED * peak[best] * merit)
    return int((merit * clean).argmax() if clean.any() else best)


def _steps(positions: Array, sharpness: Array, peak: Array) -> list[int]:
    """Choose among one shot's frames."""
    start = _first(lengths(positions - positions[0]) > START)
    chosen = [_best(sharpness[:start], peak[:start])]
    while True:
        last = chosen[-1]
        distance = lengths(positions[last:] - positions[last])
        beyond = _first(distance > STEP[1])
        in_step = distance[:beyond] >= STEP[0]
        # Short of a step, a far and sharp frame will do where the walk ends or leaps.
        weight = in_step if in_step.any() else np.sqrt(distance[:beyond]) * (distance[:beyond] > LAST_STEP)
        if weight.any():
            near = last + np.flatnonzero(weight)
            chosen.append(int(near[_best((sharpness[near] + 1e-6) * weight[near - last], peak[near])]))
        elif beyond < len(distance):
            chosen.append(last + beyond)
        else:
            return chosen


def keyframes(reel: Reel) -> tuple[list[int], Array]:
    """Return the numbers of the chosen frames, in order, and each frame's `Reason` for being left out."""
    reasons, shots, positions, chosen = reel.reasons(), reel.shots, reel.positions, []
    sharpness, peak = np.array(reel.sharpness), np.array([look.peak for look in reel.looks])
    # A dissolve may have been followed from one place into another.
    scenes = np.zeros(len(shots), int)
    for run in runs(reasons != Reason.NONE):
        if run[0] > 0 and run[-1] + 1 < len(shots) and Reason.FADE in reasons[run]:
            scenes[run[0] :] += not reel.looks[run[0] - 1].shows_the_view_of(reel.looks[run[-1] + 1])
    kept = reasons == Reason.NONE
    for scene, shot in np.unique(np.column_stack([scenes, shots])[kept], axis=0):
        frames = np.flatnonzero(kept & (scenes == scene) & (shots == shot))
        chosen += frames[_steps(positions[frames], sharpness[frames], peak[frames])].tolist()
    return sorted(chosen), reasons
