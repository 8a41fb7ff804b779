"""A file -> a Table: which reader, and which row holds the headings."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np

from luncosim_core.dates import is_date
from luncosim_core.diagnostics import InputError
from luncosim_core.units import UnitError, parse_unit
from luncosim_runtime.tables.delimited import read_delimited
from luncosim_runtime.tables.grid import (
    MOST_BYTES,
    MOST_CELLS,
    TOP_ROWS,
    Broken,
    Formatted,
    Grid,
    Place,
    Row,
    Struck,
    refusal,
)
from luncosim_runtime.tables.habits import counts_up
from luncosim_runtime.tables.notes import agree, unit_in
from luncosim_runtime.tables.numerals import readings
from luncosim_runtime.tables.parquet import read_parquet
from luncosim_runtime.tables.table import NO_VALUE, Column, Table, key_of
from luncosim_runtime.tables.workbook import hidden_sheets, read_workbook, sheet_names

_WORKBOOKS = (".xlsx", ".xlsm")
_READERS = dict.fromkeys((".csv", ".tsv", ".txt"), read_delimited) | dict.fromkeys((".parquet", ".pq"), read_parquet)
SUFFIXES = (*_READERS, *_WORKBOOKS)
_HEADING = re.compile(r"(.*?) ?(?:\[(?!\d*[02-9]\d*\]|(?<=\w\[)[\d, ]+\])([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\))")
_BRACKETED = re.compile(r"\[.*\]|\(.*\)|")
_FIGURES = re.compile(r"[-+−.,]*\d")
_TIME_FORMAT = re.compile(r"utc|[hms]+(?::[hms.]+)+", re.IGNORECASE)
_NO_UNIT = ("", "-", "–")
_LONGEST_HEADING = 1000


def read_table(file: Path, sheet: str = "", *, expect: Collection[str] = ()) -> Table:
    """A workbook with several sheets needs `sheet`. Names in `expect` help to tell the headings from a title."""
    grid = _grid(file, sheet)
    rows = [(line, cells) for line, cells in grid.rows if any(cells)]
    if not rows:
        raise refusal(file, "the table is empty; give it a row of headings, and rows under it")
    rows = _with_whole_headings(rows)
    first = _heading_row(rows[:TOP_ROWS], set(map(key_of, expect)))
    (line, headings), body = rows[first], rows[first + 1 :]
    if struck := next((it for it in headings if isinstance(it, Struck)), None):
        raise refusal(file, f"a heading is {struck}", line)
    titles = rows[:first] + [it for it in body if grid.delimiter and _is_comment(it[1])]
    body = [it for it in body if not (grid.delimiter and _is_comment(it[1]))]
    body, shared = _spread(grid, headings, body)
    if body and are_units(headings, body[0][1], body[1][1] if body[1:] else []):
        units = body.pop(0)[1] + [""] * len(headings)
        headings = [_with_unit(file, line, *pair) for pair in zip(headings, units, strict=False)]
    index = [] if headings[0] else [cells[0] for _, cells in body]  # as pandas and R write it
    if has_index := counts_up(index):
        body = [(at, ["", *cells[1:]]) for at, cells in body]
    columns = tuple(column_headed(index, heading) for index, heading in enumerate(headings) if heading.strip())
    if len(columns) * len(body) > MOST_CELLS:
        raise refusal(file, f"the table has over {MOST_CELLS:,} cells; keep only what is needed")
    bulk, bulk_lines = _filled_bulk(file, grid, columns, has_index=has_index)
    table = Table(
        file,
        grid.sheet,
        columns,
        line,
        tuple(" ".join(filter(None, cells)) for _, cells in titles),
        np.concatenate([np.array([line for line, _ in body], np.int64), bulk_lines]),
        {
            it.index: [_under(it, cells[it.index]) if it.index < len(cells) else "" for _, cells in body]
            for it in columns
        },
        bulk,
        grid.delimiter,
        grid.is_unended,
        tuple(at for at, _ in titles),
        grid.annotations,
        shared,
        grid.sums,
    )
    _check(table, body)
    if grid.sheet and not sheet:
        _refuse_hidden_twin(table, expect)
    return table


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ") and not any(cells[1:])


def _with_whole_headings(rows: list[Row]) -> list[Row]:
    """NumPy writes the headings as the last comment above the numbers. pandas writes none above an index of dates."""
    if rows[1:] and not rows[0][1][0] and is_date(rows[1][1][0]) and all(rows[0][1][1:]):
        return [(rows[0][0], ["timestamp", *rows[0][1][1:]]), *rows[1:]]
    at = next((at for at, (_, cells) in enumerate(rows) if not cells[0].startswith("#")), 0)
    (line, above), below = rows[at - 1], rows[at][1]
    if at and above[0].startswith("# ") and len(above) == len(below) > 1 and all(map(readings, below)):
        return [*rows[: at - 1], (line, [above[0][2:], *above[1:]]), *rows[at:]]
    return rows


def _refuse_hidden_twin(table: Table, expect: Collection[str]) -> None:
    own = {key_of(it.name) for it in table.columns}
    for name in hidden_sheets(table.file):
        shared = set[str]()
        with suppress(InputError):  # then it is no table
            other = read_table(table.file, name, expect=expect)
            shared = own & {key_of(it.name) for it in other.columns if len(other)}
        if len(shared) > 1:
            what = f"the hidden sheet {name} has the same headings, and its rows are not read"
            raise table.refusal(f"{what}; move them here, or name the sheet to read")


def sheets_of(file: Path) -> list[str]:
    """A workbook's sheets that are neither hidden nor empty. Any other table has one, with no name."""
    return sheet_names(file) if file.suffix.lower() in _WORKBOOKS else [""]


def _grid(file: Path, sheet: str) -> Grid:
    if (suffix := file.suffix.lower()) not in SUFFIXES:
        raise refusal(file, f"{suffix or 'such'} files are not read as tables; save it as .csv, .xlsx or .parquet")
    try:
        if not file.is_file():
            raise refusal(file, "there is no such file; check its name")
        if file.stat().st_size > MOST_BYTES:
            raise refusal(file, "the file is over 1 GiB; keep only the rows and columns needed")
        if suffix in _WORKBOOKS:
            return read_workbook(file, sheet)
        if sheet:
            raise refusal(file, f"only a workbook has sheets, so there is no sheet {sheet}; name none")
        return _READERS[suffix](file)
    except OSError as problem:
        raise refusal(file, f"the file cannot be read ({problem.strerror}); check its permissions") from None


def _heading_row(top: list[Row], expected: set[str]) -> int:
    """The first that has the most expected names. Failing that, the first that is about as wide as the table."""
    hits = [
        len(expected & {key_of(column_headed(0, cell).name) for cell in cells}) if expected else 0 for _, cells in top
    ]
    widths = [0 if cells[0].startswith("# ") else sum(map(bool, cells)) for _, cells in top]
    wide = [at for at, width in enumerate(widths) if 2 * width > max(widths)] or [0]
    if max(hits) > 1 or any(hits[at] for at in wide[:3]):
        return max(range(len(top)), key=lambda at: (hits[at], at in wide))
    for at in wide[:-1]:  # a title such as `Project, Rover` has fewer cells than the headings, which hold no number
        if widths[at] >= widths[at + 1] or any(map(readings, top[at + 1][1])):
            return at
    return wide[0]


def _spread(grid: Grid, headings: list[str], body: list[Row]) -> tuple[list[Row], frozenset[Place]]:
    """A merged cell counts in each row and headed column that it covers. Also gives those that share with a row above.

    Words that begin their row only label it, however wide they are.
    """
    if not grid.merged:
        return body, frozenset()
    own = dict(body)
    rows = {line: cells + [""] * (len(headings) - len(cells)) for line, cells in body}
    shared = set()
    for (line, at), (top, left) in grid.merged.items():
        if line in own and left < len(own.get(top, ())) and at < len(headings) and headings[at]:
            cell = own[top][left]
            if at == left or any(own[top][:left]) or unit_in(cell):
                rows[line][at] = cell
                shared |= {(line, at)} if cell and line != top else set()
    return list(rows.items()), frozenset(shared)


def _with_unit(file: Path, line: int, heading: str, cell: str) -> str:
    own, unit = column_headed(0, heading).unit, (cell[1:-1] if _BRACKETED.fullmatch(cell) else cell).strip()
    if unit in (own, *_NO_UNIT) or not heading or agree(unit_in(own), unit_in(unit)):
        return heading
    if own and _is_unit(own):
        raise refusal(file, f"{heading} is also given the unit {unit}; keep one of the two", line)
    return f"{heading} {cell}" if _BRACKETED.fullmatch(cell) else f"{heading} [{unit}]"


def _under(column: Column, cell: str) -> str:
    """A unit in a number's format must agree with the heading's. Where that has none, it is the cell's own."""
    if not isinstance(cell, Formatted):
        return cell
    shown, _, words = cell.partition(" ")
    own, unit = unit_in(words), unit_in(column.unit)
    if not unit:
        return cell if own else cell.number
    is_alike = own and own.dimension == unit.dimension and math.isclose(own.offset, unit.offset)
    if own and is_alike and math.isclose(float(shown) * own.scale, float(cell.number) * unit.scale):
        return cell.number
    return Broken(f"{cell:.60} by its number format, but is headed {column.heading}; make the two agree")


def are_units(headings: list[str], cells: list[str], below: list[str]) -> bool:
    """All are in brackets. Or none is a value, and most are units that stand over numbers."""
    own = [column_headed(0, it).unit for it in headings] + [""] * len(cells)
    if all(_BRACKETED.fullmatch(it) or it in (unit, *_NO_UNIT) for it, unit in zip(cells, own, strict=False)):
        return True
    filled = [(it, under) for it, under in zip(cells, below, strict=False) if it not in _NO_UNIT]
    if any(_FIGURES.match(it) and not it.startswith("1/") for it in cells):
        return False
    return 2 * sum(bool(_FIGURES.match(under)) and _is_unit(it) for it, under in filled) >= len(filled) > 0


def _is_unit(text: str) -> bool:
    try:
        return text.lower() not in NO_VALUE and bool(_TIME_FORMAT.fullmatch(text) or parse_unit(text.strip("[]")))
    except UnitError:
        return False


def column_headed(index: int, written: str) -> Column:
    heading = " ".join(written[:_LONGEST_HEADING].split())
    if (parts := _HEADING.fullmatch(heading)) and parts[1]:
        unit = (parts[2] or parts[3] or "").strip()
        return Column(index, heading, parts[1].removesuffix(" /"), "" if unit in _NO_UNIT else unit)
    return Column(index, heading, heading, "")


def _filled_bulk(
    file: Path, grid: Grid, columns: tuple[Column, ...], *, has_index: bool
) -> tuple[list[object], np.ndarray]:
    """Without its blank rows, and with the line of each that is left."""
    if not grid.bulk:
        return [], np.zeros(0, np.int64)
    lines, headed = np.arange(len(grid.bulk[0])) + grid.bulk_line, {it.index for it in columns}
    if max(headed) >= len(grid.bulk):
        raise refusal(file, "this row has fewer cells than there are headings; fill it in", grid.bulk_line)
    for index, cells in enumerate(grid.bulk):
        if index >= has_index and index not in headed and cells.null_count < len(cells):
            line = lines[cells.is_valid().to_numpy().argmax()]
            raise refusal(file, f"column {index + 1} has a value but no heading; give it one", int(line))
    if not all(cells.null_count for cells in grid.bulk):
        return list(grid.bulk), lines
    filled = np.any([cells.is_valid().to_numpy() for cells in grid.bulk], axis=0)
    return [cells.filter(filled) for cells in grid.bulk], lines[filled]


def _check(table: Table, body: list[Row]) -> None:
    if all(readings(it.heading) for it in table.columns):
        raise table.refusal("the first row holds numbers; put a row of headings above it, such as time [s]")
    seen = set()
    for column in table.columns:
        if column.heading in seen:
            raise table.refusal(f"two columns are headed {column.heading}; rename one", None, column)
        seen.add(column.heading)
    for row, (_, cells) in enumerate(body):
        for index, cell in enumerate(cells):
            if cell and index not in table.cells:
                remedy = "give the column one" + ", or quote a cell that holds a comma" * (table.delimiter == ",")
                raise table.refusal(f"{cell!r:.60} is under no heading; {remedy}", row, Column(index, "", "", ""))
