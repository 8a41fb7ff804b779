"""A file's cells, before any has a meaning."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from luncosim_core.diagnostics import InputError, Location, error

MOST_BYTES = 2**30
MOST_CELLS = 10**8
MOST_COLUMNS = 20_000
TOP_ROWS = 50  # among which the headings are sought
CONDITIONAL = "a conditional format that strikes cells through or changes their numbers"

Row = tuple[int, list[str]]  # its line, and its cells
Place = tuple[int, int]  # a line, and a column from 0


class Exact(str):
    """A workbook's number. Its point is a decimal point, whatever the text around it does."""

    __slots__ = ()


class Formatted(Exact):
    """A number as its format shows it, with a unit or other words after it."""

    number: Exact  # as it is stored


class Broken(str):
    """A cell that has no value, though it is not blank. The text says why."""

    __slots__ = ()


class Struck(Broken):
    """A workbook's cell that is struck through."""

    __slots__ = ()


class Grid(Struct, frozen=True):
    """A large file has only its top in `rows`. The rest is in `bulk`: Arrow's columns, with a row on each line."""

    rows: list[Row]
    sheet: str = ""
    delimiter: str = ""
    bulk: Sequence[Any] = ()
    bulk_line: int = 0
    is_unended: bool = False  # the text stops in a number, with no line break
    merged: Mapping[Place, Place] = {}  # each cell that a merged one covers, with that one
    annotations: tuple[tuple[int, str], ...] = ()  # what lies over the cells, such as comments, by line
    sums: Mapping[Place, bool] = {}  # the formulas that add up other rows, and whether they do no more


def refusal(file: Path, message: str, line: int = 0) -> InputError:
    return InputError(error("bad-table", message, Location(str(file), line)))
