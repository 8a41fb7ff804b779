"""Columns in which a logger says whether a row's readings are sound, such as `Quality` or `load status`."""

import re
from functools import cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from luncosim_runtime.tables.notes import Notes
from luncosim_runtime.tables.table import Column, Table, key_of

_HEADING = re.compile(
    r"(?:data|row|sample|reading|sensor|logger|measurement|(.+?))??"
    r"(?:(error|err|fault|overrange|overload|overflow|saturated|bad|stale)|(ok|good)|status|quality|qc|health|flag)"
    r"(?:flag|code|status)?s?\??"
)
_GOOD = {"good", "ok", "okay", "valid", "normal", "nominal", "pass", "passed", "healthy", "noerror", "none", ""}
_BAD = re.compile(r"bad|invalid|err|fa(?:ul|i)|over|under|saturat|stale|uncertain|suspect|timeout|nok$|notok$")
_NO, _YES = {"0", "0.0", "false", "no", "off"}, {"1", "1.0", "true", "yes", "on"}


class Quality(Struct, frozen=True, dict=True):
    table: Table
    column: Column
    subject: str  # the key of the column that it is for, if only one
    bad: frozenset[str] | None  # the cells that mark a row as unsound. None if they differ, and do not say how
    remedy: str

    def is_for(self, column: Column) -> bool:
        return column != self.column and self.subject in ("", key_of(column.name), key_of(column.heading))

    @cached_property
    def marks(self) -> NDArray[np.bool_]:
        if self.bad is None:
            what = f"{self.column.name} differs from row to row, and may say that some readings are not sound"
            fix = f"put a column `valid` of true and false in its place, or {self.remedy}"
            raise self.table.refusal(f"{what}; {fix}", None, self.column, "unread-column")
        return np.array([it in self.bad for it in self.table.written(self.column)])


def quality_of(table: Table, column: Column, notes: Notes) -> Quality | None:
    """None unless it could mark a row."""
    if column.unit or notes.has(column) or not (heading := _HEADING.fullmatch(key_of(column.name))):
        return None
    subject, is_alarm, is_assent = heading.groups("")
    if subject and all(subject != key_of(it.name) for it in table.columns):
        return None
    keys = {it: key_of(it) for it in table.distinct(column)}
    if is_alarm and any(re.fullmatch(r"\d*[.,]\d*[1-9].*", it) for it in keys.values()):
        return None  # the size of an error, which is a channel
    good = _GOOD | (_NO if is_alarm else _YES if is_assent else set())
    others = frozenset(it for it, key in keys.items() if key not in good)
    is_clear = is_alarm or is_assent or len(others) < len(keys) or all(_BAD.match(keys[it]) for it in others)
    if not others or not (is_clear or len(others) > 1 or "" in table.written(column)):
        return None
    return Quality(table, column, subject, others if is_clear else None, notes.remedy(column.name))
