"""Headings, columns as text or numbers, and the place of each cell. Rows count from 0, under the headings."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from luncosim_core.diagnostics import InputError, Location, advice, error
from luncosim_core.units import UnitError, conversion, parse_unit
from luncosim_runtime.tables.grid import Broken, Exact, Place
from luncosim_runtime.tables.numerals import marks_shown, readings, scale_in, usual_mark

_ERRORS = re.compile(r"#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!|#+)|Err:\d{3}")
NO_VALUE = {"", "nan", "na", "n/a", "null"}
TOTALS = ("total", "totals", "sum")  # the names of a row that adds up the others
_FLAGS = {"true": 1.0, "false": 0.0}
_SWITCHES = {"on": 1.0, "off": 0.0, "yes": 1.0, "no": 0.0}  # flags only in a column that holds nothing else
_WITH_UNIT = re.compile(r"([-+−.,\d][-+.,\d\s'’]*(?:[eE][-+]?\d+)?)\s*((?:[^\W\d]|[°%]).*)")
_SAMPLED = 2000  # rows that are searched for the decimal mark


class Column(Struct, frozen=True):
    """`load [kW]` or `load (kW)` has the name `load` and the unit `kW`. The unit is as written, and may be none."""

    index: int  # from 0, in the file
    heading: str
    name: str
    unit: str


def key_of(name: str) -> str:
    """Names match whatever their case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()


class Table(Struct, frozen=True, dict=True):
    """Blank rows are left out. Every method refuses with an `InputError` that names the cell."""

    file: Path
    sheet: str
    columns: tuple[Column, ...]
    heading_line: int
    titles: tuple[str, ...]  # the rows above the headings
    lines: NDArray[np.int64]  # of each row
    cells: dict[int, list[str]]  # by column, of the first rows
    bulk: Sequence[Any]  # Arrow's columns, of the rest
    delimiter: str
    is_unended: bool = False  # the text stops in a number, with no line break
    title_lines: tuple[int, ...] = ()
    annotations: tuple[tuple[int, str], ...] = ()  # as a Grid's
    shared: frozenset[Place] = frozenset()  # the cells that are merged with one above
    sums: Mapping[Place, bool] = {}  # as a Grid's

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, *names: str) -> Column | None:
        """The column that has one of these names, which mean the same."""
        keys = set(map(key_of, names))
        found = [it for it in self.columns if keys & {key_of(it.name), key_of(it.heading)}]
        if len(found) > 1:
            raise self.refusal(f"{found[0].heading} and {found[1].heading} mean the same; keep one", None, found[1])
        return found[0] if found else None

    def require(self, *names: str) -> Column:
        if column := self.find(*names):
            return column
        known = [it.name for it in self.columns]
        hint = advice(names[0], known, f"add one beside {', '.join(known[:12])}")
        raise self.refusal(f"there is no column {names[0]}; {hint}")

    def at(self, row: int | None = None, column: Column | None = None) -> Location:
        """With no row, of the headings."""
        line = self.heading_line if row is None else int(self.lines[row])
        return Location(str(self.file), line, column.index + 1 if column else 0)

    def refusal(
        self, message: str, row: int | None = None, column: Column | None = None, code: str = "bad-table", line: int = 0
    ) -> InputError:
        at = Location(str(self.file), line) if line else self.at(row, column)
        return InputError(error(code, f"sheet {self.sheet}: {message}" if self.sheet else message, at))

    def texts(self, column: Column) -> list[str]:
        """A blank is empty, a workbook's date is in ISO 8601, and its time is `h:mm:ss`."""
        return [str(self._sound(cell, row, column)) for row, cell in enumerate(self.written(column))]

    def text(self, row: int, column: Column) -> str:
        return str(self._sound(self.cell(row, column), row, column))

    def numbers(self, column: Column, unit: str | None = None, *, blanks: bool = False) -> NDArray[np.float64]:
        """In the heading's unit, or converted to `unit`. A blank is refused, or with `blanks` is NaN."""
        self.refuse_scaled(column)
        rest = self._bulk_numbers(column)
        written = self.written(column) if rest is None else self.cells[column.index]
        if not column.unit and self._has_switches(column):
            written = [f"{_SWITCHES[it.lower()]:g}" if it.lower() in _SWITCHES else it for it in written]
        values = np.array([self._number(cell, row, column, column.unit) for row, cell in enumerate(written)], float)
        if rest is not None:
            values = np.concatenate([values, *rest])
        if not blanks and (missing := np.isnan(values)).any():
            raise self.refusal(f"{column.name} has no value in this row; fill it in", int(missing.argmax()), column)
        if unit is None:
            return values
        factor, offset = self.conversion(column, unit)
        return values if (factor, offset) == (1, 0) else values * factor + offset

    def number(self, row: int, column: Column, unit: str | None = None) -> float:
        """Of one cell, which is NaN if blank. `unit` is what the number is in, where the heading does not say."""
        self.refuse_scaled(column)
        return self._number(self.cell(row, column), row, column, column.unit if unit is None else unit)

    def quantity(self, row: int, column: Column, unit: str = "") -> tuple[float, str]:
        """Of a cell such as `12 W`. A bare number is in `unit`, or else in the heading's."""
        self.refuse_scaled(column)
        digits, own = split_unit(self._sound(self.cell(row, column), row, column))
        return self._number(digits, row, column, ""), own or unit or column.unit

    def refuse_shared(self, column: Column) -> None:
        """For what adds up over the rows."""
        if lines := [line for line, at in self.shared if at == column.index]:
            what = f"{column.name} is merged with the row above, so it may be for each row or for all together"
            raise self.refusal(f"{what}; unmerge it", int(np.searchsorted(self.lines, min(lines))), column)

    def refuse_scaled(self, column: Column) -> None:
        if scale := self._scales.get(column.index):
            what = f"{scale} in the heading {column.heading} may be a factor, which is not applied"
            raise self.refusal(f"{what}; work it into the numbers or the unit, or rename the column", None, column)

    @cached_property
    def _scales(self) -> dict[int, str]:
        names = {it.name for it in self.columns}
        return {it.index: scale_in(it.name, names) for it in self.columns}

    def amount(self, row: int, column: Column, unit: str) -> float:
        """Of one cell, converted to `unit` from its own or else the heading's."""
        value, own = self.quantity(row, column)
        try:
            factor, offset = conversion(parse_unit(own), parse_unit(unit)) if own else self.conversion(column, unit)
        except UnitError as problem:
            raise self.refusal(f"{column.name}: {problem}; give it in {unit}", row, column) from None
        return value * factor + offset

    def has_numbers(self, column: Column) -> bool:
        """Whether it is meant for numbers: a third of its first filled cells are, so that the rest are slips."""
        cells = self._first_filled(column)
        cells = cells[:: 1 + len(cells) // 100]
        numbers = sum(
            isinstance(it, Broken)
            or bool(_ERRORS.fullmatch(it) or readings(it.split()[0].rstrip("%")) or it.lower() in _FLAGS)
            for it in cells
        )
        return 3 * numbers >= len(cells) > 0 or self._has_switches(column)

    def has_words(self, column: Column) -> bool:
        return not (column.unit or self.has_numbers(column)) and bool(self._first_filled(column))

    def _has_switches(self, column: Column) -> bool:
        cells = self._first_filled(column)
        return bool(cells) and all(it.lower() in _SWITCHES for it in cells)

    def _first_filled(self, column: Column) -> list[str]:
        rest = self.bulk[column.index].drop_null()[:_SAMPLED].to_pylist() if self.bulk else ()
        return [it for it in (*self.cells[column.index][:_SAMPLED], *map(_as_text, rest)) if it.lower() not in NO_VALUE]

    def conversion(self, column: Column, unit: str) -> tuple[float, float]:
        """The factor and offset from the heading's unit. Only a pure number may have none."""
        if column.unit == unit:
            return 1.0, 0.0
        if not column.unit and unit not in ("1", "%"):
            raise self.refusal(f"{column.name} has no unit; head it like {column.name} [{unit}]", None, column)
        try:
            return conversion(parse_unit(column.unit or "1"), parse_unit(unit or "1"))
        except UnitError as problem:
            message = f"{column.heading}: {problem}; head it like {column.name} [{unit or 1}]"
            raise self.refusal(message, None, column) from None

    def is_blank(self, row: int, column: Column) -> bool:
        return not self.cell(row, column)

    def written(self, column: Column) -> list[str]:
        """As `texts`, but an error cell is not refused."""
        rest = self.bulk[column.index].to_pylist() if self.bulk else ()
        return [*self.cells[column.index], *map(_as_text, rest)]

    def distinct(self, column: Column) -> list[str]:
        """What its filled cells say, each once."""
        rest = self.bulk[column.index].unique().to_pylist() if self.bulk else ()
        return [it for it in dict.fromkeys((*self.cells[column.index], *map(_as_text, rest))) if it]

    def cell(self, row: int, column: Column) -> str:
        """As `text`, but an error cell is not refused."""
        top, row = self.cells[column.index], row % len(self)
        return top[row] if row < len(top) else _as_text(self.bulk[column.index][row - len(top)].as_py())

    def _sound(self, cell: str, row: int, column: Column) -> str:
        if isinstance(cell, Broken):
            raise self.refusal(f"{column.name} holds {cell}", row, column)
        if _ERRORS.fullmatch(cell):
            raise self.refusal(f"{column.name} holds the error {cell}; mend its formula", row, column)
        return cell

    def _number(self, cell: str, row: int, column: Column, unit: str) -> float:
        if cell.lower() in NO_VALUE:
            return math.nan
        is_percent = cell.endswith("%") and unit in ("", "1", "%", "percent")
        digits = cell[:-1].rstrip() if is_percent else cell
        found = {".": _FLAGS[cell.lower()]} if cell.lower() in _FLAGS else readings(digits)
        if cell.lower() in _FLAGS and _has_dimension(unit or column.unit):
            found = {}
        if not found:
            return self._in_own_unit(self._sound(cell, row, column), row, column, unit)
        try:
            value = found["."] if isinstance(cell, Exact) else self._meant(digits, found, column)
        except ValueError as problem:
            raise self.refusal(str(problem), row, column) from None
        if not math.isfinite(value):
            raise self.refusal(f"{column.name} is {cell:.60}, which is too large; write a finite number", row, column)
        return value / 100 if is_percent and unit in ("", "1") else value

    def _in_own_unit(self, cell: str, row: int, column: Column, unit: str) -> float:
        """A temperature on another scale is not converted, as it may be a level or a difference."""
        digits, own = split_unit(cell)
        what = "which is not a number; write one"
        with suppress(UnitError):
            if own and parse_unit(own):
                what = f"but its heading gives {unit or 'no unit'}; give the column one unit, in its heading"
                factor, offset = conversion(parse_unit(own), parse_unit(unit or "1"))
                if unit and not offset:
                    return self._number(digits, row, column, "") * factor
        raise self.refusal(f"{column.name} is {cell!r:.60}, {what}", row, column)

    def numeral(self, text: str, column: Column) -> float:
        """Of a number that is part of a cell, as in `89,45 S`. Raises ValueError if it could mean two."""
        return self._meant(text, readings(text), column)

    def _meant(self, text: str, found: dict[str, float], column: Column) -> float:
        if len(set(found.values())) == 1:
            return next(iter(found.values()))
        mark = self._mark(column) or usual_mark(text, self.delimiter)
        # A point among decimal commas may be a slip, so its own column must show that it marks thousands.
        if mark == "." or (mark and ("," in text or self._marks[column.index])):
            return found[mark]
        message = f"{column.name} is {text}, which may mean {found['.']:g} or {found[',']:g}"
        raise ValueError(f"{message}; write it with no mark for thousands, or with one more decimal")

    def _mark(self, column: Column) -> str:
        """The decimal mark that its other cells show, or else those of the other columns."""
        marks = self._marks[column.index] or set().union(*self._marks.values())
        return next(iter(marks)) if len(marks) == 1 else ""

    @cached_property
    def _marks(self) -> dict[int, set[str]]:
        return {index: marks_shown(cells[:_SAMPLED]) for index, cells in self.cells.items()}

    def _bulk_numbers(self, column: Column) -> list[NDArray[np.float64]] | None:
        """None if some cell needs more than Arrow's plain reading."""
        if not self.bulk:
            return None
        import pyarrow as pa
        import pyarrow.compute as pc

        cells = self.bulk[column.index]
        if pa.types.is_temporal(cells.type) or (pa.types.is_boolean(cells.type) and _has_dimension(column.unit)):
            return None
        with suppress(pa.ArrowException):
            if self.delimiter and (self._mark(column) or usual_mark(".", self.delimiter)) != ".":
                if pc.any(pc.match_substring(cells, ".")).as_py():
                    return None
                cells = pc.replace_substring(cells, ",", ".")
            elif self.delimiter and cells[0].is_valid and cells[0].as_py().startswith(" "):
                cells = pc.ascii_trim_whitespace(cells)
            parts = [it.to_numpy(zero_copy_only=False) for it in cells.cast(pa.float64(), safe=False).chunks]
            return None if any(np.isinf(part).any() for part in parts) else parts
        return None


def split_unit(cell: str) -> tuple[str, str]:
    """`12 W` gives both. Any other cell is left whole."""
    if not (parts := _WITH_UNIT.fullmatch(cell)) or readings(cell):
        return cell, ""
    return Exact(parts[1].strip()) if isinstance(cell, Exact) else parts[1].strip(), parts[2]


def _has_dimension(unit: str) -> bool:
    with suppress(UnitError):
        return bool(unit and parse_unit(unit).dimension)
    return False


def _as_text(value: Any) -> str:
    if isinstance(value, float | int) and not isinstance(value, bool):
        return Exact(repr(value).removesuffix(".0"))
    return "" if value is None else value.isoformat() if hasattr(value, "isoformat") else str(value).strip()
