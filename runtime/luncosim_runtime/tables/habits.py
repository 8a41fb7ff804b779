"""What people commonly put in a table: units as suffixes, a column that counts the rows, and one that switches them."""

import re
from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from luncosim_runtime.tables.notes import Notes, unit_in, unread
from luncosim_runtime.tables.table import Column, Table, key_of

NUMBERINGS = ("#", "no", "no.", "nr", "nr.")  # which head ids, and quantities too
_COUNTERS = (*NUMBERINGS, "row", "line", "index", "step", "seq", "pos", "pos.", "item", "unnamed:0")
_INCLUDED = ("included", "include", "enabled", "active", "fitted", "installed", "use", "used", "apply")
_EXCLUDED = ("excluded", "exclude", "disabled", "ignore", "skip")
_TRAITS = ("cots", "heritage", "flightheritage", "qualified", "critical", "itar", "radhard", "longlead")
_ANSWERS = dict.fromkeys(("yes", "y", "true", "on"), True) | dict.fromkeys(("no", "n", "false", "off"), False)
_SUFFIX = re.compile(r"([^/]+?)(?: / | in )(.+)|([^/]+)_([^_]+)|([^/]+)/([^/]+)")
_TEMPERATURE = re.compile(r"(?i)temp|^t$|^t_")
_TIME = re.compile(r"(?i)time|elapsed|duration|start|end|t|met")


def with_suffix_units(table: Table) -> Table:
    return replace(table, columns=suffixed(table.columns))


def suffixed(headed: Sequence[Column]) -> tuple[Column, ...]:
    """`load_W` and `load / W`, in a table that has no unit in brackets. `cell_A` beside `cell_B` has none."""
    if any(it.unit for it in headed):
        return tuple(map(_in_degrees, headed))
    parts = {it: _split(it.heading) for it in headed}
    columns = []
    for column, (stem, unit) in parts.items():
        alike = [other for name, other in parts.values() if name == stem and name] if unit else []
        name = stem if len(alike) == 1 else column.name
        columns.append(replace(column, name=name, unit=unit) if unit and all(alike) else column)
    return tuple(columns)


def _in_degrees(column: Column) -> Column:
    """`Temp (C)` is not in coulombs."""
    is_meant = column.unit in ("C", "F") and _TEMPERATURE.search(column.name)
    return replace(column, unit=f"deg{column.unit}") if is_meant else column


def _split(heading: str) -> tuple[str, str]:
    """What stands before the suffix, and the suffix if it is surely a unit."""
    if not (found := _SUFFIX.fullmatch(heading)):
        return "", ""
    stem, suffix = filter(None, found.groups())
    if suffix in ("C", "F"):
        return stem, f"deg{suffix}" * bool(_TEMPERATURE.search(stem))
    before = stem.rpartition("_")[2]
    is_compound = before == "per" or ((before != stem or (found[5] and stem[1:])) and unit_in(before))  # speed_m_s
    is_least = suffix == "min" and found[3] and not _TIME.fullmatch(stem)
    suffix = "%" if suffix == "pct" else suffix
    return stem, suffix if unit_in(suffix) and not (is_compound or is_least) else ""


def counts_up(cells: Sequence[str]) -> bool:
    """Whole numbers that rise from 0 or 1, or that rise for too long to be anything else."""
    numbers = [int(it.rstrip(".")) for it in cells if re.fullmatch(r"[0-9]{1,12}\.?", it)]
    is_rising = len(numbers) == len(cells) > 0 and all(one < other for one, other in pairwise(numbers))
    return is_rising and (numbers[0] <= 1 or len(numbers) >= 5)


def counters(table: Table) -> list[Column]:
    named = (it for it in table.columns if key_of(it.heading) in _COUNTERS)
    return [it for it in named if counts_up([cell for cell in table.written(it) if cell])]


def switched_off(table: Table, used: Sequence[Column | None], notes: Notes) -> tuple[list[Column], set[int]]:
    """The columns such as Included, and the rows that they leave out. Any other column of yes and no is refused."""
    columns, rows = [], set[int]()
    for column in (it for it in table.columns if it not in used and not notes.has(it)):
        name, cells = key_of(column.name).rstrip("?"), table.distinct(column)
        if name in (*_INCLUDED, *_EXCLUDED):
            answers = _ANSWERS | {"1": True, "0": False, "x": True}
            if odd := next((it for it in cells if it.lower() not in answers), ""):
                raise unread(table, column, odd, notes, "write yes or no, or head it Qty if it is the quantity")
            said = [answers.get(it.lower()) for it in table.written(column)]
            if None in said and name in _INCLUDED and False not in said and cells:
                what = f"{column.name} is blank here, which may mean yes or no; write one"
                raise table.refusal(what, said.index(None), column)
            columns.append(column)
            rows |= {row for row, it in enumerate(said) if it is (name in _EXCLUDED)}
        elif {_ANSWERS.get(it.lower()) for it in cells} == {True, False} and name not in _TRAITS:
            raise unread(table, column, cells[0], notes, "head it Included if it says which rows count")
    return columns, rows
