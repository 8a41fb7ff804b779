"""Sharing a width among columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from rich.segment import Segment
from rich.style import Style

from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Cut, Line, fit

Cell = str | tuple[str, Style]


@dataclass(frozen=True)
class Column:
    title: str
    width: int
    grows_to: int = 0
    shown_from: int = 0  # the narrowest table that has this column
    right: bool = False
    cut: Cut = "end"


@lru_cache(maxsize=64)
def share(width: int, *columns: Column) -> tuple[Column, ...]:
    """The columns that fit, grown in turn until the width is used."""
    shown = [column for column in columns if width >= column.shown_from]
    widths = [column.width for column in shown]
    spare = width - sum(widths) - (len(shown) - 1)
    while spare > 0 and (growing := [at for at, column in enumerate(shown) if widths[at] < column.grows_to]):
        for at in growing[:spare]:
            widths[at] += 1
        spare -= len(growing)
    return tuple(replace(column, width=grown) for column, grown in zip(shown, widths, strict=True))


def table_row(columns: Sequence[Column], cells: Mapping[str, Cell]) -> Line:
    """The cells, by column title, set in their columns."""
    line = []
    for column in columns:
        cell = cells.get(column.title, "")
        text, style = (cell, None) if isinstance(cell, str) else cell
        line += [Segment(fit(text, column.width, column.cut, column.right), style), Segment(" ")]
    return line[:-1]


def table_heading(columns: Sequence[Column]) -> Line:
    return table_row(columns, {column.title: (column.title.upper(), palette.FAINT) for column in columns})
