"""A window on the run's log, which stays in the run's process."""

from collections.abc import Callable
from functools import partial

from luncosim_core.commands import FindInLog
from luncosim_core.readings import EventSeverity, LogLine
from luncosim_tui.console.details.page import LogPlace, Page, field_rows
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.columns import Column, share, table_row
from luncosim_tui.console.text.lines import Line
from luncosim_tui.console.text.numbers import clock, quantity
from luncosim_tui.console.widgets.table import Table

_SEVERITY_WORDS: dict[EventSeverity, str] = {"warning": "WARN ", "error": "ERROR ", "critical": "CRIT "}
_SEVERITY_STYLES = {"debug": palette.FAINT, "warning": palette.WARNING, "error": palette.BAD, "critical": palette.BAD}
WHOLE_PATH_FROM = 30
_KIND_MARKS = {"command": "> ", "fault": "FAULT "}


class EventsPane(Table):
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        super().__init__(run, abilities)
        self._following = True
        self._sought: FindInLog | None = None

    def seek(self, place: LogPlace) -> None:
        self.set_filter(place.containing)
        self._sought = FindInLog(place.time, place.containing)

    def title(self) -> str:
        return "Events" if self._following else "Events (End follows)"

    def empty_text(self) -> str:
        return "Nothing has happened yet"

    def set_filter(self, text: str) -> None:
        super().set_filter(text)
        self._following, self._sought = True, None

    def move(self, press: str) -> None:
        super().move(press)
        self._following = self.cursor.row >= self.run.frame.log_length - 1

    def page(self) -> Callable[[], Page] | None:
        line = self.run.log_line(self.cursor.row)
        return partial(_line_page, line) if line else None

    def body(self, width: int, height: int) -> list[Line]:
        lines = super().body(width, height)
        self.run.watch_log(None if self._following else self.cursor.top, self.rows_shown, self.filter_text)
        return lines

    def prepare(self, width: int) -> tuple[int, tuple[Column, ...]]:
        length = self.run.frame.log_length
        if self._sought and (position := self.run.answers.to(self._sought)) is not None:
            self.cursor.row, self._following, self._sought = position, False, None
        if self._following:
            self.cursor.row = length - 1
        return length, share(
            width,
            Column("time", len(clock(self.run.status.time)), right=True),
            Column("kind", 7, shown_from=70),
            Column("what", 8, width),
            Column("source", min(width // 4, 40), shown_from=34, cut="middle"),
        )

    def row(self, index: int, columns: tuple[Column, ...]) -> Line:
        line = self.run.log_line(index)
        if line is None:
            return []
        mark = _KIND_MARKS.get(line.kind) or _SEVERITY_WORDS.get(line.severity, "")
        style = _SEVERITY_STYLES.get(line.severity, palette.STRONG if line.kind == "event" else palette.PLAIN)
        source = line.source if columns[-1].width >= WHOLE_PATH_FROM else self.run.wiring.label(line.source)
        cells = {
            "time": (clock(line.time), palette.FAINT),
            "kind": (line.kind, palette.FAINT),
            "what": (mark + line.text, style),
            "source": (source, palette.FAINT),
        }
        return table_row(columns, cells)


def _line_page(line: LogLine) -> Page:
    fields = {"Time": quantity(line.time, "s", 9), "Source": line.source, "Severity": line.severity, "Text": line.text}
    return Page(f"{line.kind.capitalize()} at {clock(line.time)}", partial(field_rows, fields))
