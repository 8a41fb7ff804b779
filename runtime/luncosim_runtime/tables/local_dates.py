"""Dates as a country writes them, such as 31.12.2027 or 12/31/2027 9:00 PM."""

import re
from collections.abc import Sequence

from luncosim_core.dates import EXAMPLE
from luncosim_runtime.tables.table import Column, Table

ORDER = re.compile(r"(?i)(?:(dd?[-/.]mm?)|mm?[-/.]dd?)[-/.]yyyy(?: [hms:]+)?")  # in a heading, in place of a unit
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR_LAST = re.compile(rf"(?i)(\d\d?)([-/.])(\d\d?|{'|'.join(_MONTHS)})\2(\d{{4}}),?( .*)?")
_YEAR_FIRST = re.compile(r"^(\d{4})([/.])(\d\d?)\2(?=\d)")
_HALF_DAY = re.compile(r"(?i)(?<= )(0?[1-9]|1[0-2])(:[\d:.,]+) ?([AP])M\b")


def in_iso(table: Table, column: Column, texts: Sequence[str]) -> list[str]:
    """Those of a column's texts that are such dates are put in ISO 8601. All have the day in the same place."""
    found = [_YEAR_LAST.fullmatch(it) for it in texts]
    is_day_first = _is_day_first(table, column, found)

    def rewritten(text: str, parts: re.Match[str] | None) -> str:
        if not parts:
            return _YEAR_FIRST.sub(r"\1-\3-", text)
        one, _, other, year, clock = parts.groups("")
        if not other.isdigit():
            return f"{year}-{_MONTHS.index(other.lower()) + 1}-{one}{clock}"
        return f"{year}-{other}-{one}{clock}" if is_day_first else f"{year}-{one}-{other}{clock}"

    return [_HALF_DAY.sub(_on_24_hours, rewritten(*it)) for it in zip(texts, found, strict=True)]


def _on_24_hours(clock: re.Match[str]) -> str:
    return f"{int(clock[1]) % 12 + 12 * (clock[3] in 'Pp'):02}{clock[2]}"


def _is_day_first(table: Table, column: Column, found: Sequence[re.Match[str] | None]) -> bool:
    if stated := ORDER.fullmatch(column.unit):
        return bool(stated[1])
    dates = {row: it for row, it in enumerate(found) if it and it[3].isdigit() and int(it[1]) != int(it[3])}
    orders = {int(it[1]) > 12 for it in dates.values() if max(int(it[1]), int(it[3])) > 12}
    if len(orders) == 1:
        return orders.pop()
    if not orders and all(it[2] == "." for it in dates.values()):  # with points, the day comes first
        return True
    row, date = next(iter(dates.items()))
    what = f"{column.name} is {date[0]:.60}, and the column does not show whether the day or the month comes first"
    fix = f"head it {column.name} [dd/mm/yyyy] or {column.name} [mm/dd/yyyy], or write dates such as {EXAMPLE}"
    raise table.refusal(f"{what}; {fix}", row, column)
