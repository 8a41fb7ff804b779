"""A page on screen."""

from collections.abc import Callable, Mapping, Sequence

from luncosim_tui.console.details.page import Jump, Page, Row
from luncosim_tui.console.keys import Key
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text.columns import Column
from luncosim_tui.console.text.lines import Line
from luncosim_tui.console.widgets.table import Cursor, Table


class DetailPane(Table):
    """Shows the last page opened, and `first` beneath them all."""

    def __init__(self, run: Mirror, abilities: Abilities, first: Page) -> None:
        super().__init__(run, abilities)
        self.current = first
        self._beneath: list[tuple[Page, Cursor]] = []
        self._rows: Sequence[Row] = ()
        self._first_link: int | None = None
        self._just_opened = False

    @property
    def is_open(self) -> bool:
        return bool(self._beneath)

    def open(self, page: Page) -> None:
        self._beneath.append((self.current, self.cursor))
        self.current, self.cursor, self._just_opened = page, Cursor(), True

    def back(self) -> None:
        self.current, self.cursor = self._beneath.pop()
        self._just_opened = False

    def close_all(self) -> None:
        while self.is_open:
            self.back()

    def title(self) -> str:
        return self.current.title

    def picks_rows(self) -> bool:
        return self._first_link is not None

    def page(self) -> Callable[[], Page] | None:
        return self._rows[self.cursor.row].opens if self._rows else None

    def jumps(self) -> Mapping[Key, Jump]:
        return self.current.jumps()

    def prepare(self, width: int) -> tuple[int, tuple[Column, ...]]:
        self._rows = self.current.rows(width)
        self._first_link = next((index for index, row in enumerate(self._rows) if row.opens), None)
        if self._just_opened:
            start = self.current.start() if self.current.start else self._first_link or 0
            if start is not None:
                self.cursor.row, self._just_opened = start, False
        return len(self._rows), (Column("", width),)

    def row(self, index: int, columns: tuple[Column, ...]) -> Line:
        return self._rows[index].draw()
