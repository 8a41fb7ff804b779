"""What stands beside the channels of a series, and could change their meaning."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np

from luncosim_core.dates import is_date
from luncosim_core.diagnostics import InputError
from luncosim_runtime.tables.notes import Notes, cannot_matter, has_figure, unit_in, unread
from luncosim_runtime.tables.series import Numbers, Series, is_day, times_in
from luncosim_runtime.tables.table import Column, Table

_COMPARED_ROWS = 200
_LEAST_ROWS = 6  # in which turns can be told from changes
_MANY_CHANGES = 20  # from which channels at unlike rates can be, too
_TIME = re.compile(r"(?i)(?<![a-z])time")


def refuse_beside(series: Series, named: Collection[Column], notes: Notes) -> None:
    """`named` has the columns that the Twin reads by name, which are channels whatever they hold."""
    table = series.table
    for column in () if series.is_export else table.columns:
        if column == series.time or column in named or notes.has(column):
            continue
        if (times := _as_times(series, column)) is not None:
            _refuse_other_clock(series, column, times, notes)
        elif column in series.columns:
            _refuse_figures(table, column, notes)
            _refuse_turns(series, column, notes)


def _as_times(series: Series, column: Column) -> Numbers | None:
    """In seconds, if it holds times that run on."""
    table, unit = series.table, unit_in(column.unit)
    with suppress(InputError):
        first = table.text(0, column)
        if is_date(first) and is_day(first) and is_day(table.text(-1, column)):
            return None
        if is_date(first) or ":" in first:
            times = times_in(table, column)[0]
        elif unit and unit.dimension == (("time", 1.0),):
            times = table.numbers(column, "s", blanks=True)
        elif not column.unit and _TIME.search(column.name):
            times = table.numbers(column, blanks=True) * (own.scale if (own := unit_in(series.time.unit)) else 1)
        else:
            return None
        steps = np.diff(times[~np.isnan(times)])
        if len(steps) and (steps >= 0).all() and 2 * np.count_nonzero(steps) > len(steps):
            return times
    return None


def _refuse_other_clock(series: Series, column: Column, times: Numbers, notes: Notes) -> None:
    """The same times from another zero are no other clock, unless both count alike and a channel stands between."""
    table, steps = series.table, np.diff(series.times)
    apart = (times - series.times)[~np.isnan(times)]
    low, high = sorted((column.index, series.time.index))
    is_alike = (
        table.has_numbers(column) == table.has_numbers(series.time)
        and is_date(table.text(0, column)) == series.is_dated
    )
    worst = np.abs(apart).max() if is_alike and high - low > 1 else np.ptp(apart)
    if steps.any() and worst > np.median(steps[steps > 0]) / 4:
        what = f"{column.heading} holds other times than {series.time.heading}, so some columns may follow it"
        fix = f"give each clock a table of its own, or {notes.remedy(column.name)}"
        raise table.refusal(f"{what}; {fix}", None, column, "unread-column")


def _refuse_figures(table: Table, column: Column, notes: Notes) -> None:
    """Figures among words, in a heading alone, or in a short block beside the first rows, are no channel."""
    if table.has_numbers(column):
        rest = table.bulk[column.index] if table.bulk else None
        filled = [row for row, it in enumerate(table.cells[column.index]) if it]
        is_block = filled and filled[-1] <= len(filled) + 1 and 2 * len(filled) <= len(table) > filled[-1] + 1
        if not is_block or (rest is not None and rest.null_count < len(rest)):
            return
    cells = table.distinct(column)
    if cell := next((it for it in cells if has_figure(it) and not cannot_matter(column.heading, it)), ""):
        raise unread(table, column, cell, notes, "work it into the channels")
    if not (cells or column.unit) and has_figure(column.name):
        what = f"{column.heading} stands beside the headings, where it is not read; work it into the channels"
        raise table.refusal(f"{what}, or {notes.remedy(column.name)}", None, column, "unread-column")


def _refuse_turns(series: Series, column: Column, notes: Notes) -> None:
    """Its few values take turns, and another column is far smoother within each than from row to row."""
    table, rows = series.table, range(min(len(series.times), _COMPARED_ROWS))
    if column.unit or len(rows) < _LEAST_ROWS:
        return
    cells = np.array([table.cell(row, column) for row in rows])
    changes = cells[1:] != cells[:-1]
    is_restless = changes.all() or (changes.sum() >= _MANY_CHANGES and changes.mean() > 0.3)
    if not is_restless or 2 * len(set(cells)) > len(cells) or not all(cells):
        return
    order = np.argsort(cells, kind="stable")
    is_same = cells[order][1:] == cells[order][:-1]

    def is_sorted_by_it(other: Column) -> bool:
        with suppress(InputError):  # a broken cell is refused where it is read
            values = np.array([table.number(row, other) for row in rows])
            return bool(2 * np.abs(np.diff(values[order]))[is_same].mean() < np.abs(np.diff(values)).mean())
        return False

    if other := next((it for it in series.columns if it != column and is_sorted_by_it(it)), None):
        what = f"the rows take turns by {column.name}, so {other.name} may hold several channels"
        fix = f"give each channel a column of its own, or {notes.remedy(column.name)}"
        raise table.refusal(f"{what}; {fix}", 1, column)
