"""Reads the rows of a plan."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from luncosim_core import dates
from luncosim_core.diagnostics import Diagnostic, InputError, Location, advice, error, raise_errors
from luncosim_core.durations import duration
from luncosim_runtime.tables import key_of, read_table
from luncosim_runtime.tables.habits import counters, with_suffix_units
from luncosim_runtime.tables.local_dates import ORDER, in_iso
from luncosim_runtime.tables.notes import Notes, is_remark, refuse_unread
from luncosim_runtime.tables.table import TOTALS

MOST_ACTIVITIES = 2000
_COLUMNS = ("activity", "start", "duration", "end", "mode", "place", "set", "when", "while", "resume", "event")
_ALIASES = {"name": "activity", "station": "place", "condition": "while", "conditions": "while"}
_ALIASES |= {"task": "activity", "starttime": "start", "endtime": "end", "finish": "end"}
_TIMED = ("start", "duration", "end")
_RELATIVE = re.compile(r"(after|on)\s+(.+?)(?:\s*\+\s*([\d.][^+]*))?", re.IGNORECASE)
_CLOCK = re.compile(r"(\d+d\s*)?\d+:\d\d:\d\d(\.\d*)?")
_ASSIGNMENT = re.compile(r"\s*/?[^\W\d][\w/]*\.[^\W\d][\w:.]*\s*=(?!=)")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Start(Struct, frozen=True):
    time: float = 0.0  # from the mission's start, or else from the event or the last of those activities' ends
    after: tuple[str, ...] = ()
    event: str = ""


class Row(Struct, frozen=True):
    name: str
    start: Start
    seconds: float | None
    cells: Mapping[str, str]  # by column, for each that a plan can have
    at: Location


def refusal(message: str, at: Location) -> InputError:
    return InputError(error("bad-plan", message, at))


def each(items: Iterable[Item], read: Callable[[Item], Result]) -> list[Result]:
    """Raises the problems of all of them at once."""
    results, problems = [], list[Diagnostic]()
    for item in items:
        try:
            results.append(read(item))
        except InputError as problem:
            problems += problem.diagnostics
    raise_errors(problems)
    return results


def read_rows(file: Path, sheet: str, epoch_jd: float | None, notes: Notes) -> list[Row]:
    table = with_suffix_units(read_table(file, sheet, expect=(*_COLUMNS, *_ALIASES)))
    texts: dict[str, list[str]] = {}
    units: dict[str, str] = {}
    remarks: list[Sequence[str]] = []
    numbering = counters(table)
    for column in (it for it in table.columns if it not in numbering):
        key = _ALIASES.get(key_of(column.name), key_of(column.name))
        if key not in _COLUMNS and (is_remark(column.heading) or notes.has(column)):
            remarks.append(table.texts(column))
            continue
        if key not in _COLUMNS:
            fix = advice(key, (*_COLUMNS, "notes"), f"use {', '.join(_COLUMNS)}, or {notes.remedy(column.name)}")
            raise refusal(f"a plan has no column {column.name!r:.60}; {fix}", table.at())
        if key in texts:
            raise refusal(f"two columns give the {key}; keep one", table.at())
        if column.unit and key not in _TIMED:
            raise refusal(f"the column {column.name} takes no unit; write units in its cells", table.at())
        if key == "duration":
            table.refuse_shared(column)
        table.refuse_scaled(column)
        texts[key], units[key] = [" ".join(it.split()) for it in table.texts(column)], column.unit
        if key in ("start", "end"):
            texts[key], units[key] = (
                in_iso(table, column, texts[key]),
                "" if ORDER.fullmatch(column.unit) else column.unit,
            )
    if "activity" not in texts:
        raise refusal("the plan has no column of names; head one `activity`", table.at())
    used = [it for it in table.columns if not is_remark(it.heading)]
    refuse_unread(table, used, notes, lambda _: "move it to the column that it is for")
    names = texts["activity"]
    if not 0 < len(names) <= MOST_ACTIVITIES:
        raise refusal(f"the plan has {len(names)} activities; give it 1 to {MOST_ACTIVITIES}", table.at())
    firsts = {name: index for index, name in reversed(list(enumerate(names)))}

    def row(index: int) -> Row:
        cells, name = {key: texts[key][index] if key in texts else "" for key in _COLUMNS}, names[index]
        at = table.at(index)
        if not name or "@" in name:
            raise refusal("the activity needs a name, with no @ in it; name it, or remove the row", at)
        if name.casefold() in TOTALS:
            raise refusal(f"{name} is no activity; remove the row", at)
        if firsts[name] != index:
            what = f"{name!r:.60} is also the name in row {table.at(firsts[name]).line}"
            raise refusal(f"{what}; give each activity its own, and a shared `event` to count them", at)
        misplaced = next((it[index] for it in remarks if _ASSIGNMENT.match(it[index])), "")
        if misplaced and not any(cells[key] for key in ("mode", "place", "set")):
            what = f"{name!r:.60} does nothing, and {misplaced!r:.60} is in a column that is only for people"
            raise refusal(f"{what}; move it to `set`, or reword it", at)
        if cells["start"]:
            start = _start(cells["start"], units["start"], firsts, epoch_jd, at)
        else:
            start = Start(after=tuple(names[max(0, index - 1) : index]))
        seconds = _seconds(cells["duration"], units["duration"], at) if cells["duration"] else None
        if cells["end"]:
            if cells["place"]:
                raise refusal("a drive ends when it arrives; leave its end blank, and give any stay a duration", at)
            above = texts["end"][index - 1] if index and not cells["start"] else ""
            begun = _start(above, units["end"], firsts, epoch_jd, at) if above else start
            seconds = _between(begun, _start(cells["end"], units["end"], firsts, epoch_jd, at), seconds, at)
        return Row(name, start, seconds, cells, at)

    return each(range(len(names)), row)


def _between(start: Start, end: Start, stated: float | None, at: Location) -> float:
    if start.after or start.event or end.after or end.event:
        raise refusal("an end needs a start, and both must be times; write them so, or give a duration alone", at)
    if (seconds := round(end.time - start.time, 6)) < 0:
        raise refusal("the activity ends before it starts; correct one, and past midnight give dates", at)
    if stated is not None and not math.isclose(stated, seconds, rel_tol=1e-3):
        raise refusal(f"the duration is {stated:g} s, but start and end are {seconds:g} s apart; correct one", at)
    return seconds


def _start(text: str, unit: str, names: Mapping[str, int], epoch_jd: float | None, at: Location) -> Start:
    if dates.is_date(text):
        try:
            return Start(dates.time_of(text, epoch_jd))
        except dates.DateError as problem:
            raise refusal(str(problem), at) from None
    if not (relative := _RELATIVE.fullmatch(text)):
        if not text[0].isdigit() and text[0] not in ".+-":
            raise refusal(f"{text!r:.60} is no start; write `2 h`, a date, `after ACTIVITY` or `on EVENT`", at)
        return Start(_seconds(text, unit, at))
    lag = _seconds(relative[3], unit, at) if relative[3] else 0.0
    if relative[1].lower() == "on":
        return Start(lag, event=relative[2])
    listed = [relative[2]] if relative[2] in names else re.split(r"\s*[,;]\s*|\s+and\s+", relative[2])
    for name in (it for it in listed if it not in names):
        fix = advice(name, names, "name one of the plan's, or write `on EVENT`")
        raise refusal(f"there is no activity {name!r:.60} to start after; {fix}", at)
    return Start(lag, after=tuple(listed))


def _seconds(text: str, unit: str, at: Location) -> float:
    if ":" in text and not _CLOCK.fullmatch(text):
        raise refusal(f"{text:.60} could be hours or minutes; write it as `1.5 h` or `01:30:00`", at)
    if ":" not in text and text[-1] in "0123456789." and duration(text):
        if not unit:
            raise refusal(f"{text:.60} has no unit; write `{text:.60} h`, or put one in the heading, as `[h]`", at)
        text = f"{text} {unit}"
    if (seconds := duration(text, m_is_minutes=False)) is None:
        raise refusal(f"{text!r:.60} is no length of time; write one from 0, in s, min, h or d", at)
    return seconds
