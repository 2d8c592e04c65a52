"""Figures as text for people."""

from collections.abc import Sequence
from typing import Any


def figure(value: Any, digits: int = 4) -> str:
    if value is None:
        return "not measured"
    return f"{value:.{digits}f}" if isinstance(value, float) else str(value)


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Markdown, aligned so that it also reads in a terminal."""
    cells = [list(header), *([figure(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
