"""An equipment list: a row for each item, and a column of power for each mode."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from luncosim_core.diagnostics import Diagnostic, InputError, warning
from luncosim_core.units import UnitError, conversion, parse_unit
from luncosim_runtime.tables.habits import NUMBERINGS, counters, switched_off, with_suffix_units
from luncosim_runtime.tables.notes import Notes, quantity_in, refuse_unread
from luncosim_runtime.tables.table import TOTALS, Column, Table, key_of

Numbers = NDArray[np.float64]

NAMES = ("item", "equipment", "name", "component", "device", "load", "unit", "part")  # the first one names the items
_COUNTS = ("quantity", "qty", "qty.", "count", "number of units", "no. off", "no off", "number off")
_MASSES = ("mass", "unit mass", "mass each", "mass per unit")
_MARGINS = ("margin", "contingency", "maturity margin")
_RATINGS = ("V", "K", "m", "m2", "m3", "bit/s")  # from which no power or mass follows
_NUMBERED_ROWS = 5  # fewer quantities may well read 1, 2, 3
_TOTAL = re.compile(r"\b(sub-?)?totals?\b|^sum\b|^Σ", re.IGNORECASE)
_OF_ALL = ("", "power", "mass", "load", "consumption")  # what may stand beside Total in its name
_TIMES = re.compile(r"(?<![\w-])(?:[x×] ?\d+|\d+ ?[x×])(?![\w-])(?! \d)")  # Heater x4
_OFF = ("-", "–", "—", "off")
_ROUNDING = 5e-3  # by which a total may differ, as its cells are rounded


class Equipment(Struct, frozen=True):
    """With each item's quantity, duty and margin applied."""

    names: Column
    rows: list[int]  # of the items
    modes: Mapping[str, Column]
    powers: Numbers  # in W, by item and mode
    peaks: Numbers  # the same, while each item is on
    mass: float | None  # in kg
    notes: tuple[Diagnostic, ...]


def equipment_of(table: Table, declared: Notes) -> Equipment:
    table = with_suffix_units(table)
    unread, numbering = set(filter(declared.has, table.columns)), counters(table)
    named = sorted(filter(None, map(table.find, NAMES)), key=lambda it: it in numbering)
    names = named[0] if named else table.require(NAMES[0])
    modes = _modes(table, [it for it in table.columns if it not in unread and _converts(it.unit, "W")])

    def find(*spellings: str) -> Column | None:
        return replace(table, columns=tuple(it for it in table.columns if it not in unread)).find(*spellings)

    count, mass, margin, duty = find(*_COUNTS), find(*_MASSES), find(*_MARGINS), find("duty", "duty cycle")
    power_margin = find(*(f"power {it}" for it in _MARGINS)) or margin
    amounts = {it: ("W", find(f"{mode} duty", f"duty {mode}") or duty, power_margin) for mode, it in modes.items()}
    amounts |= {mass: ("kg", None, find(*(f"mass {it}" for it in _MARGINS)) or margin)} if mass else {}
    used = {names, count, *amounts, *unread, *(it for _, *shares in amounts.values() for it in shares)}
    used |= {it for it in table.columns if _numbers_rows(table, it, names, is_counted=bool(count))}
    used |= {it for it in numbering if key_of(it.name) not in NUMBERINGS}
    used |= {it for it in table.columns if any(_converts(it.unit, unit) for unit in _RATINGS)}
    used |= {it for it in table.columns if key_of(it.name).removeprefix("unit") in ("cost", "price")}
    if count and (spared := find("redundant", "redundancy")) and _is_yes_or_no(table, spared):
        used.add(spared)  # the quantity says how many there are
    switches, left_out = switched_off(table, list(used), declared)
    used |= set(switches)
    refuse_unread(table, used, declared, partial(_how_to_head, is_counted=bool(count)))

    for it in amounts:
        table.refuse_shared(it)
    shares = [it for it in table.columns if any(it in own for _, *own in amounts.values())]
    rows, finals, peaks, since = list[int](), list[Numbers](), list[list[float]](), 0
    notes, headings = dict[int, Diagnostic](), dict[str, int]()
    sums = [np.zeros((4, len(amounts)))]  # after each item: as written, by quantity, with duty, and with margin
    for row, name in enumerate(table.texts(names)):
        if name in declared:
            if _TOTAL.search(name) and _is_no_total(table, row, amounts, count, sums[since:]):
                what = f"{name} is no sum of the rows above, and as a note it would not count"
                raise table.refusal(f"{what}; take it out of the notes", row, names)
            since = len(rows)
            continue
        if row in left_out:
            continue
        formulas = {it: table.sums.get((table.at(row).line, it.index)) for it in amounts}
        is_bare = all(table.is_blank(row, it) for it in (*amounts, count) if it)
        if is_bare and (share := next((it for it in shares if not table.is_blank(row, it)), None)):
            what = f"{name or 'this row'} has only a {share.name}, which applies to no other row"
            raise table.refusal(f"{what}; put it into each item's {share.name}, and remove the row", row, share)
        is_named_total = key_of(name).rstrip(":").removeprefix("sub").removeprefix("grand") in TOTALS
        if _TOTAL.search(name) and not is_bare:
            is_named_total |= _subject(name) in (*_OF_ALL, *headings) or "subtotal" in key_of(name)
        if any(formulas.values()) or is_named_total:
            notes.pop(headings.get(_subject(name), -1), None)
            _check_total(table, row, names, amounts, [sums[-1], sums[-1] - sums[since]])
            counts = [_count(table, it, count) for it in rows]
            for it in (it for it in (count, *shares) if it and table.text(row, it).lower() not in ("", *_OFF)):
                if it != count or _count(table, row, count) not in (1, sum(counts), sum(counts[since:])):
                    what = f"{name} has a {it.name} of {table.text(row, it)}, which applies to no item"
                    raise table.refusal(f"{what}; put it into each item's", row, it)
            since = len(rows)
        elif not is_bare and (
            not name
            or (_TOTAL.search(name) and not _is_no_total(table, row, amounts, count, sums[since:]))
            or _holds_sum(table, row, amounts, sums[-1] - sums[since])
        ):
            fix = "call it Total if it is one, or else give it a name without that word"
            raise table.refusal(f"{name or 'a row with no name'} may be a total or an item; {fix}", row, names)
        elif is_bare and not name:
            continue
        elif figure := quantity_in(name) if is_bare else "" if count else "".join(_TIMES.findall(name)):
            what = f"{figure} in the name {name} is not read; put it into the items' own columns"
            fix = ", as Qty" if not is_bare else "" if "%" in figure else f", or {declared.remedy(name)}"
            raise table.refusal(what + fix, row, names)
        elif is_bare:
            message = f"{name} has no values, so it is taken for a heading; write 0 for an item that draws nothing"
            notes[row], headings[_subject(name)] = warning("unread-row", message, table.at(row, names)), row
        else:
            number = _count(table, row, count)
            factors = [
                (_amount(table, row, it, unit), number, _share(table, row, on, 1), 1 + _share(table, row, spare, 0))
                for it, (unit, on, spare) in amounts.items()
            ]
            rows.append(row)
            sums.append(sums[-1] + (own := np.cumprod(factors, axis=1).T))
            if row == len(table) - 1 and len(rows) * np.count_nonzero(own[0]) > 4 and _is_sum(own[0], sums[-2]):
                message = f"{name} is the sum of the rows above; call it Total, or move it up if it is an item"
                raise table.refusal(message, row, names)
            finals.append(own[-1])
            peaks.append([each * number * spare * bool(on) for each, _, on, spare in factors[: len(modes)]])
    if not rows:
        raise table.refusal("the list has no items; add a row for each")
    whole = np.array(finals)
    mass_kg = math.fsum(whole[:, -1]) if mass else None
    return Equipment(names, rows, modes, whole[:, : len(modes)], np.array(peaks), mass_kg, tuple(notes.values()))


def _subject(name: str) -> str:
    """`1. Avionics` and `Avionics total` have the same."""
    return re.sub(r"^[\d. ]+|[\W_]", "", _TOTAL.sub("", name)).casefold()


def _is_yes_or_no(table: Table, column: Column) -> bool:
    return all(it.lower() in ("yes", "no", "y", "n") for it in table.distinct(column))


def _is_no_total(
    table: Table,
    row: int,
    amounts: Mapping[Column, tuple[str, object, object]],
    count: Column | None,
    sums: list[Numbers],
) -> bool:
    """It is no more than an item of its section, and no rows just above add up to it. With a Qty, one is no sum."""
    stated = np.array(
        [0.0 if table.is_blank(row, it) else _amount(table, row, it, unit) for it, (unit, _, _) in amounts.items()]
    )
    if len(sums) < 3 or not ((stated > 0) & (stated < (sums[-1] - sums[0]).min(axis=0) * (1 - _ROUNDING))).any():
        return False
    runs = sums[-1] - np.array(sums[: -2 if count and not table.is_blank(row, count) else -1])
    is_sum = (np.isclose(stated, runs, rtol=_ROUNDING).any(axis=1) & (stated > 0)).any()
    return bool(not is_sum and (stated <= np.diff(sums, axis=0)[:, 0].max(axis=0)).all())


def _numbers_rows(table: Table, column: Column, names: Column, *, is_counted: bool) -> bool:
    """A heading that may also mean the quantity is an id only where its cells can be no quantities, or beside Qty."""
    if key_of(column.name) not in NUMBERINGS:
        return False
    cells = [it.rstrip(".") for it in table.written(column) if it]
    counts_up = all(it.lstrip("0") == str(at) for at, it in enumerate(cells, 1))
    is_outline = len(set(cells)) == len(cells) and any(re.fullmatch(r"\d+(\.[1-9]\d*)+", it) for it in cells)
    numbers_rows = counts_up and (len(cells) == 1 or (column.index < names.index and len(cells) >= _NUMBERED_ROWS))
    return is_counted or numbers_rows or is_outline


def _how_to_head(column: Column, *, is_counted: bool) -> str:
    if _converts(column.unit, "kg"):
        return f"give the mass of one unit of each item, headed Mass [{column.unit}]"
    if column.unit or is_counted:
        return f"head a mode like {column.name} [W]"
    return f"head it Qty if it is the quantity, ID if it numbers the rows, or {column.name} [W] if it is a mode"


def _converts(unit: str, wanted: str) -> bool:
    with suppress(UnitError):
        return bool(conversion(parse_unit(unit), parse_unit(wanted)))
    return False


def _modes(table: Table, columns: list[Column]) -> dict[str, Column]:
    """`Drive`, `Drive power` and `Drive mode` all head the mode Drive."""
    modes: dict[str, Column] = {}
    for column in columns:
        name = re.sub(r"(?i)^power[ _:,-]+(in )?|([ _](mode|power))+$", "", column.name)
        if key_of(name) in map(key_of, modes):
            raise table.refusal(f"two columns are of the mode {name}; keep one", None, column)
        modes[name] = column
    if not modes:
        raise table.refusal("no column has a unit of power; head one for each mode, like Drive [W]")
    return modes


def _amount(table: Table, row: int, column: Column, unit: str) -> float:
    if table.text(row, column).lower() in _OFF:
        return 0.0
    value = table.amount(row, column, unit)
    if not value >= 0:
        raise table.refusal(f"{column.name} is {table.text(row, column) or 'blank'}; write 0 or more", row, column)
    return value


def _count(table: Table, row: int, column: Column | None) -> float:
    if column and (times := re.fullmatch(r"(?i)(\d+) ?[x×]|[x×] ?(\d+)", table.text(row, column))):
        return float(times[1] or times[2])
    if column and not ((count := table.number(row, column)) >= 0 and count.is_integer()):
        raise table.refusal(f"{column.name} is {table.text(row, column) or 'blank'}; write a whole number", row, column)
    return count if column else 1.0


def _share(table: Table, row: int, column: Column | None, otherwise: float) -> float:
    if not column:
        return otherwise
    share = table.number(row, column) * table.conversion(column, "1")[0]
    is_percent = bool(column.unit) or table.text(row, column).endswith("%")
    if not 0 <= share <= (math.inf if is_percent and not otherwise else 1):
        remedy = f"write a share such as 20%, or head the column {column.name} [%]"
        raise table.refusal(f"{column.name} is {table.text(row, column) or 'blank'}; {remedy}", row, column)
    return share


def _is_sum(written: Numbers, sums: Numbers) -> bool:
    return bool(np.isclose(written, sums, rtol=1e-9, atol=0).any(axis=0).all())


def _holds_sum(table: Table, row: int, amounts: Mapping[Column, tuple[str, object, object]], sums: Numbers) -> bool:
    """Whether a formula adds up other rows and more. A share of their sum, such as a harness's loss, is an item."""
    return any(
        (table.at(row).line, it.index) in table.sums and table.amount(row, it, unit) >= sums[0, at]
        for at, (it, (unit, _, _)) in enumerate(amounts.items())
    )


def _check_total(
    table: Table, row: int, names: Column, amounts: Mapping[Column, tuple[str, object, object]], sums: list[Numbers]
) -> None:
    """A total is left out, so it must hold nothing that the items do not."""
    for at, (column, (unit, _, _)) in enumerate(amounts.items()):
        if table.sums.get((table.at(row).line, column.index)):
            continue
        try:
            stated = table.amount(row, column, unit)
        except InputError:  # such as a formula that was never worked out
            continue
        if not (math.isnan(stated) or any(np.isclose(stated, it[:, at], rtol=_ROUNDING).any() for it in sums)):
            name = table.text(row, names)
            what = f"{name} has {stated:g} {unit} for {column.name}, but the items above make {sums[0][-1, at]:g}"
            raise table.refusal(f"{what}; mend the total, or give an item a name of its own", row, column)
