"""A table with a column of times."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from luncosim_core.dates import EXAMPLE, DateError, instant_of, instants_of, is_date
from luncosim_core.units import UnitError, parse_unit
from luncosim_runtime.tables.grid import Broken
from luncosim_runtime.tables.habits import with_suffix_units
from luncosim_runtime.tables.local_dates import ORDER, in_iso
from luncosim_runtime.tables.notes import Notes, refuse_stray_marks, unit_in
from luncosim_runtime.tables.numerals import readings
from luncosim_runtime.tables.qualities import Quality, quality_of
from luncosim_runtime.tables.read import read_table
from luncosim_runtime.tables.table import Column, Table, key_of, split_unit

Numbers = NDArray[np.float64]

_TIMES = (
    "time",
    "t",
    "elapsed",
    "elapsed time",
    "mission time",
    "met",
    "zeit",
    "uhrzeit",
    "timestamp",
    "datetime",
    "date",
    "datum",
    "utc",
    "epoch",
)
_CLOCK = re.compile(r"(-?)(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")
_SHORT_CLOCK = re.compile(r"(-?)(\d+):([0-5]\d(?:[.,]\d+)?)")
_SHORT_FORMS = {"h:mm": 60, "hh:mm": 60, "m:ss": 1, "mm:ss": 1}  # with the seconds in one of the last figure
_VALIDITY = re.compile(r"(?:is|data|row|sample|reading|(.+?))??(in)?valid(?:ity|flag)?\??")
_NO_NOTES = Notes()
_COMPARED_ROWS = 200
_GAP = 5  # times the usual interval


class Series(Struct, frozen=True):
    """Times never go back. Two rows at one time are a jump."""

    table: Table
    time: Column
    times: Numbers  # seconds; if `is_dated`, instants as in `luncosim_core.dates`
    is_dated: bool
    columns: tuple[Column, ...]  # all but those that tell the time
    validities: tuple[Column, ...] = ()  # flags such as `valid`, or `load valid` for one column
    qualities: tuple[Quality, ...] = ()

    @property
    def is_export(self) -> bool:
        """Whether it has the columns that `export` writes: the time, the tick, and ports by their whole names."""
        return _is_export(self.table)

    def values(self, column: Column, unit: str | None = None) -> Numbers:
        """NaN where a cell is blank, or is marked as not valid."""
        values = self.table.numbers(column, unit, blanks=True)
        for flag in () if column in self.validities else self.validities:
            subject, negation = _validity(flag)
            if subject in ("", key_of(column.name), key_of(column.heading)):
                marks = self.table.numbers(flag, blanks=True)
                values = np.where(marks > 0 if negation else ~(marks > 0), np.nan, values)
        for quality in (it for it in self.qualities if it.is_for(column) and column not in self.validities):
            values = np.where(quality.marks, np.nan, values)
        return values

    def mark(self, row: int, column: Column) -> str:
        """What the logger says against that reading, if anything."""
        cells = ((it, self.table.cell(row, it.column)) for it in self.qualities if it.is_for(column))
        return next((f"{it.column.name} is {cell:.60}" for it, cell in cells if cell in (it.bad or ())), "")

    def between_ticks(self) -> NDArray[np.bool_]:
        """The rows of an export in which only some ports have a point. A blank there is no missing value."""
        if not self.is_export:
            return np.zeros(len(self.times), bool)
        return np.asarray(self.table.numbers(self.table.columns[1]) % 1 != 0)

    def usual_gap(self) -> float:
        """The longest interval, in seconds, that is not taken for missing rows: five times the median."""
        steps = np.diff(self.times)
        return _GAP * float(np.median(steps[steps > 0])) if steps.any() else 0.0

    def gaps(self, longest: float | None = None) -> NDArray[np.intp]:
        """The rows after which the next comes more than `longest` seconds later."""
        return np.flatnonzero(np.diff(self.times) > (self.usual_gap() if longest is None else longest) * (1 + 1e-9))


def read_series(file: Path, sheet: str = "", time: str = "", notes: Notes = _NO_NOTES) -> Series:
    """`time` names the column of times, where that is not called time or date and is not the first."""
    return series_of(read_table(file, sheet, expect=[time] if time else _TIMES), time, notes)


def series_of(table: Table, time: str = "", notes: Notes = _NO_NOTES) -> Series:
    if not len(table):
        raise table.refusal("there are no rows under the headings; add some")
    table = _with_cells_units(with_suffix_units(table))
    named = [it for name in _TIMES for it in table.columns if key_of(it.name) == key_of(name)]
    named = [it for it in named if _may_tell_time(it)]
    column = table.require(time) if time else (named or table.columns)[0]
    dates = [it for it in named if it != column and is_date(table.text(0, it))]
    times, is_dated = times_in(table, column, dates)
    if table.is_unended:
        _refuse_cut_row(table)
    if (back := np.diff(times) < 0).any():
        row = int(back.argmax()) + 1
        message = f"{column.name} goes back from {table.text(row - 1, column)} to {table.text(row, column)}"
        is_next_day = not is_dated and ":" in table.text(row, column) and times[row - 1] - times[row] > 43_200
        fix = "past midnight, give each time its date" if is_next_day else "sort the rows by time"
        raise table.refusal(f"{message}; {fix}", row, column)
    others = {column, *dates, *table.columns[1 : 1 + _is_export(table)]}
    series = Series(table, column, times, is_dated, tuple(it for it in table.columns if it not in others))
    flags = (it for it in series.columns if _VALIDITY.fullmatch(key_of(it.name)) and not (it.unit or notes.has(it)))
    qualities = () if series.is_export else filter(None, (quality_of(table, it, notes) for it in series.columns))
    series = replace(series, validities=tuple(flags), qualities=tuple(qualities))
    _refuse_channels_in_rows(series, notes)
    refuse_stray_marks(table, series.columns, notes)
    return series


def _validity(flag: Column) -> tuple[str, str]:
    """The column that it is for, if only one, and the `in` of `invalid`."""
    subject, negation = _VALIDITY.findall(key_of(flag.name))[0]
    return subject, negation


def times_in(table: Table, column: Column, dates: Sequence[Column] = ()) -> tuple[Numbers, bool]:
    """And whether they are dates. The first of `dates` may give the days of a clock."""
    if is_date(first := table.text(0, column)):
        return _instants(table, column), True
    if ":" not in first:
        return table.numbers(column, "s"), False
    read = _clock_s if _CLOCK.fullmatch(first) else _short_clock_s
    if _CLOCK.fullmatch(first.upper().rstrip(" APM")) and dates and is_day(table.text(0, dates[0])):
        pairs = zip(table.texts(dates[0]), table.texts(column), strict=True)
        texts = [f"{day.removesuffix('T00:00:00')} {clock}" for day, clock in pairs]
        return _parsed(table, column, texts, dates[0]), True
    return np.array([read(table, row, column, it) for row, it in enumerate(table.texts(column))]), False


def is_day(date: str) -> bool:
    return len(date.removesuffix("T00:00:00")) <= len("04-Mar-2027")


def _with_cells_units(table: Table) -> Table:
    """A channel whose heading has no unit takes that of its first cell. Each other cell must then have one too."""
    columns, cells = list(table.columns), dict(table.cells)
    for at, column in enumerate(() if table.bulk else table.columns):
        unit = split_unit(next(filter(None, cells[column.index]), ""))[1]
        if not column.unit and unit != "%" and unit_in(unit):
            columns[at] = replace(column, unit=unit)
            why = f"with no unit, below a cell in {unit}; give the column one unit, in its heading"
            cells[column.index] = [Broken(f"{it} {why}") if readings(it) else it for it in cells[column.index]]
    return replace(table, columns=tuple(columns), cells=cells)


def _refuse_channels_in_rows(series: Series, notes: Notes) -> None:
    """Rows of one time are no jump where a column tells them apart, time after time. At a jump it then stays."""
    table, times = series.table, series.times[:_COMPARED_ROWS]
    if 3 * np.count_nonzero(repeats := np.diff(times) == 0) < len(times) or series.is_export:
        return
    for column in (it for it in series.columns if not it.unit and not notes.has(it)):
        cells = [table.text(row, column) for row in range(len(times))]
        changes = np.array(cells[1:]) != np.array(cells[:-1])
        if changes[repeats].all() and changes.mean() > 0.75 and 2 * len(set(cells)) <= len(cells):
            what = f"rows of one time differ in {column.name}, so they are several channels and no jump"
            fix = f"give each channel a column of its own, or {notes.remedy(column.name)}"
            raise table.refusal(f"{what}; {fix}", int(repeats.argmax()) + 1, column)


def _is_export(table: Table) -> bool:
    names = [it.name for it in table.columns]
    return names[:2] == ["time", "tick"] and all(it.startswith("/") or it == "date" for it in names[2:])


def _may_tell_time(column: Column) -> bool:
    """`T [K]` does not."""
    with suppress(UnitError):
        return key_of(column.name) != "t" or parse_unit(column.unit or "s").dimension == (("time", 1.0),)
    return False


def _clock_s(table: Table, row: int, column: Column, text: str) -> float:
    if not (parts := _CLOCK.fullmatch(text)):
        raise table.refusal(f"{column.name} is {text!r:.60}; write it as h:mm:ss, like the first row", row, column)
    seconds = 3600 * float(parts[2]) + 60 * int(parts[3]) + float(parts[4].replace(",", "."))
    return -seconds if parts[1] else seconds


def _short_clock_s(table: Table, row: int, column: Column, text: str) -> float:
    if not (parts := _SHORT_CLOCK.fullmatch(text)):
        fix = f"write h:mm:ss on the 24-hour clock, or a date such as {EXAMPLE}"
        raise table.refusal(f"{column.name} is {text!r:.60}, which is not read as a time; {fix}", row, column)
    if not (size := _SHORT_FORMS.get(column.unit.lower())):
        what = f"{column.name} is {text}, which may be hours and minutes, or minutes and seconds"
        raise table.refusal(f"{what}; head it {column.name} [h:mm] or {column.name} [m:ss]", row, column)
    return (-size if parts[1] else size) * (60 * float(parts[2]) + float(parts[3].replace(",", ".")))


def _refuse_cut_row(table: Table) -> None:
    """Its last number has fewer digits than any above it, or fewer decimals than they all have."""
    last = len(table) - 1
    column = next(it for it in reversed(table.columns) if table.text(last, it))
    *above, cell = filter(None, (table.text(row, column) for row in range(max(0, last - _COMPARED_ROWS), last + 1)))
    if len(above) < 3 or not all(map(readings, above)):
        return
    *digits, own_digits = (sum(map(str.isdigit, it)) for it in (*above, cell))
    *decimals, own_decimals = (len("".join(re.findall(r"[.,](\d*)$", it))) for it in (*above, cell))
    if own_digits < min(digits) or own_decimals < min(decimals) == max(decimals):
        what = f"{column.name} is {cell}, shorter than in the rows above, and the file stops there as if cut off"
        raise table.refusal(f"{what}; remove the row, or if it is whole, end it with a line break", last, column)


def _instants(table: Table, column: Column) -> Numbers:
    if table.bulk:
        import pyarrow as pa

        for zone in ("UTC", None):  # Arrow reads dates with an offset, or dates without
            with suppress(pa.ArrowException):
                stamps = table.bulk[column.index].cast(pa.timestamp("ns", zone))
                if not stamps.null_count:
                    rest = instants_of(stamps.cast(pa.int64()).to_numpy())
                    return np.concatenate([_parsed(table, column, table.cells[column.index]), rest])
    return _parsed(table, column, table.texts(column))


def _parsed(table: Table, column: Column, texts: list[str], days: Column | None = None) -> Numbers:
    if column.unit.upper() not in ("", "UTC", "GMT", "Z", "ISO", "ISO 8601") and not ORDER.fullmatch(column.unit):
        raise table.refusal(f"dates in {column.unit} are not read; write them in UTC, as {EXAMPLE}", None, column)
    instants = np.empty(len(texts))
    for row, text in enumerate(in_iso(table, days or column, texts)):
        try:
            instants[row] = instant_of(text)
        except DateError as problem:
            raise table.refusal(str(problem), row, column) from None
    return instants
