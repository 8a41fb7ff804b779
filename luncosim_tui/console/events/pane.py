"""A window on the run's log, which stays in the run's process."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import get_args

from luncosim_core.commands import FindInLog
from luncosim_core.commands.log import IsLogSearched
from luncosim_core.readings import EventSeverity, LogLine
from luncosim_tui.console.details.page import Jump, LogPlace, Page, PortsAt, field_rows
from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import prim_of
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.calendar import Calendar
from luncosim_tui.console.text.columns import Cell, Column, share, table_row
from luncosim_tui.console.text.lines import Cut, Line, width_of
from luncosim_tui.console.text.numbers import quantity
from luncosim_tui.console.widgets.table import Table

_SEVERITY_WORDS: dict[EventSeverity, str] = {"warning": "WARN ", "error": "ERROR ", "critical": "CRIT "}
_SEVERITY_STYLES = {"debug": palette.FAINT, "warning": palette.WARNING, "error": palette.BAD, "critical": palette.BAD}
WHOLE_PATH_FROM = 30
_SEVERITIES: tuple[EventSeverity, ...] = get_args(EventSeverity)


class EventsPane(Table):
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        super().__init__(run, abilities)
        self._following = True
        self._least: EventSeverity = "debug"
        self._sought: float | None = None  # the mission time that the cursor is to go to
        self._searching = False

    def seek(self, place: LogPlace) -> None:
        self.set_filter(place.containing)
        self._least, self._sought = "debug", place.time

    def title(self) -> str:
        name = "Events" if self._least == "debug" else f"Events ≥ {self._least}"
        return name if self._following else f"{name} (End follows)"

    def note(self) -> str:
        return f"searching {super().note()}".rstrip() if self._searching else super().note()

    def offers(self) -> list[KeyBinding]:
        return [*super().offers(), KeyBinding(Key.SEVERITY, "severity", self._next_severity)]

    def jumps(self) -> Mapping[Key, Jump]:
        line = self.run.log_line(self.cursor.row)
        return {Key.AT_TIME: PortsAt(line.time)} if line else {}

    def empty_text(self) -> str:
        return "Nothing has happened yet" if self._least == "debug" else f"No line is {self._least} or worse"

    def set_filter(self, text: str) -> None:
        super().set_filter(text)
        self._following, self._sought = True, None

    def move(self, press: str) -> None:
        super().move(press)
        self._following, self._sought = self.cursor.row >= self.run.frame.log_length - 1, None

    def page(self) -> Callable[[], Page] | None:
        line = self.run.log_line(self.cursor.row)
        return partial(_line_page, line, self.run.calendar) if line else None

    def body(self, width: int, height: int) -> list[Line]:
        lines = super().body(width, height)
        self.run.watch_log(None if self._following else self.cursor.top, self.rows_shown, self.filter_text, self._least)
        return [] if self._searching and not self.run.frame.log_length else lines  # too soon to say that none match

    def prepare(self, width: int) -> tuple[int, tuple[Column, ...]]:
        length = self.run.frame.log_length
        self._searching = self._is_searching()
        if self._sought is not None and not self._searching:
            position = self.run.answers.to(FindInLog(self._sought, self.filter_text, self._least))
            if position is not None:
                self.cursor.row, self._following, self._sought = position, False, None
        if self._following:
            self.cursor.row = length - 1
        calendar = self.run.calendar
        return length, share(
            width,
            Column("time", len((calendar.whole if width >= 70 else calendar.brief)(self.run.status.time)), right=True),
            Column("kind", 7, shown_from=70),
            Column("what", 8, width),
            Column("source", min(width // 4, 40), shown_from=34, cut="middle"),
        )

    def row(self, index: int, columns: tuple[Column, ...]) -> Line:
        line = self.run.log_line(index)
        if line is None:
            return []
        plain = {"event": palette.STRONG, "note": palette.ACCENT}.get(line.kind, palette.PLAIN)
        is_whole = columns[-1].width >= WHOLE_PATH_FROM or not line.source.startswith("/")
        source = line.source if is_whole else self.run.wiring.label(prim_of(line.source))
        mark = _mark(line)
        text, style = mark + line.text, _SEVERITY_STYLES.get(line.severity, plain)
        if line.source in mark:
            source = ""
        time = self.run.calendar.whole(line.time)
        cells: dict[str, Cell] = {
            "time": (time if len(time) <= columns[0].width else self.run.calendar.brief(line.time), palette.FAINT),
            "kind": (line.kind, palette.FAINT),
            "what": (text, style),
            "source": (source, palette.FAINT),
        }
        return table_row(_fitted(columns, text, "middle" if line.kind == "event" else "end"), cells)

    def _next_severity(self, _: str) -> None:
        if self._sought is None and not self._following and (line := self.run.log_line(self.cursor.row)):
            self._sought = line.time
        self._least = _SEVERITIES[(_SEVERITIES.index(self._least) + 1) % len(_SEVERITIES)]

    def _is_searching(self) -> bool:
        if not self.filter_text and self._least == "debug":
            return False
        search, answers = partial(IsLogSearched, self.filter_text, self._least), self.run.answers
        return answers.to(search()) is False and not answers.to(search(wait=True))


def _fitted(columns: tuple[Column, ...], text: str, cut: Cut) -> tuple[Column, ...]:
    """What happened matters more than where, so a long text takes the source's place. An event ends in its value."""
    at = next(at for at, column in enumerate(columns) if column.title == "what")
    if width_of(text) <= columns[at].width:
        return columns
    return (*columns[:at], Column("what", sum(column.width + 1 for column in columns[at:]) - 1, cut=cut))


def _mark(line: LogLine) -> str:
    """An operator is named here too, since a narrow pane has no room for the source."""
    severity = _SEVERITY_WORDS.get(line.severity, "")
    if line.kind == "alarm":  # its first word says what it is
        return "" if line.source.startswith("/") else f"{line.source}> "
    marks = {"command": f"{severity}{line.source}> ", "note": f"NOTE {line.source}: ", "fault": "FAULT "}
    return marks.get(line.kind, severity)


def _line_page(line: LogLine, calendar: Calendar) -> Page:
    fields = {"Time": quantity(line.time, "s", 9), "Source": line.source, "Severity": line.severity, "Text": line.text}
    return Page(f"{line.kind.capitalize()} at {calendar.whole(line.time)}", partial(field_rows, fields))
