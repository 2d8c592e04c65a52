"""Measured figures, their means, and their text for people. One that was not measured is None."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

Figures = dict[str, Any]


def mean_of(values: Iterable[float | None]) -> float | None:
    """Average those that were measured."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def figure(value: Any, digits: int = 4) -> str:
    if value is None:
        return "not measured"
    return f"{value:.{digits}f}" if isinstance(value, float) else str(value)


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Write Markdown that is aligned, so that it also reads in a terminal."""
    cells = [list(header), *([figure(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
