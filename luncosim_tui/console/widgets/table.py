"""The virtual table: only the rows on screen are ever made."""

from dataclasses import dataclass

from rich.segment import Segment

from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.columns import Column, table_heading
from luncosim_tui.console.text.lines import Line, pad, restyle, wrap
from luncosim_tui.console.widgets.pane import Pane

HEADING_FROM = 13  # a lower pane needs every line for its rows


@dataclass
class Cursor:
    row: int = 0
    top: int = 0


def moved(position: int, press: str, count: int, page: int) -> int:
    """Where a press of Key.MOVE leads in a list."""
    steps = {"up": -1, "k": -1, "down": 1, "j": 1, "pageup": -page, "pagedown": page, "home": -count, "end": count}
    return max(0, min(position + steps[press], count - 1))


class Table(Pane):
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        super().__init__(run, abilities)
        self.cursor = Cursor()
        self.rows_shown = 1
        self._count = 0

    def prepare(self, width: int) -> tuple[int, tuple[Column, ...]]:
        """The number of rows, and the columns for this width."""
        raise NotImplementedError

    def row(self, index: int, columns: tuple[Column, ...]) -> Line:
        raise NotImplementedError

    def empty_text(self) -> str:
        return ""

    def picks_rows(self) -> bool:
        """Whether there is a cursor. Without one, the keys scroll."""
        return True

    def set_filter(self, text: str) -> None:
        super().set_filter(text)
        self.cursor = Cursor()

    def offers(self) -> list[KeyBinding]:
        return [KeyBinding(Key.MOVE, "", self.move)]

    def move(self, press: str) -> None:
        self.cursor.row = moved(self.cursor.row, press, self._count, self.rows_shown)

    def note(self) -> str:
        return f"{self.cursor.row + 1}/{self._count}" if self._count > self.rows_shown else ""

    def body(self, width: int, height: int) -> list[Line]:
        self._count, columns = self.prepare(width)
        lines = [table_heading(columns)] if height >= HEADING_FROM and columns[0].title else []
        self.rows_shown = height - len(lines)
        self._scroll_to_cursor()
        if not self._count:
            reason = f"Nothing matches /{self.filter_text}" if self.filter_text else self.empty_text()
            return [[Segment(f" {text}", palette.FAINT)] for text in wrap(reason, width - 1)]
        for index in range(self.cursor.top, min(self._count, self.cursor.top + self.rows_shown)):
            line = self.row(index, columns)
            selected = self.active and index == self.cursor.row and self.picks_rows()
            lines.append(restyle(pad(line, width), palette.SELECTED) if selected else line)
        return lines

    def _scroll_to_cursor(self) -> None:
        cursor, last_top = self.cursor, max(0, self._count - self.rows_shown)
        if self.picks_rows():
            cursor.row = max(0, min(cursor.row, self._count - 1))
            cursor.top = max(min(cursor.top, cursor.row, last_top), cursor.row - self.rows_shown + 1)
        else:
            cursor.top = cursor.row = min(cursor.row, last_top)
