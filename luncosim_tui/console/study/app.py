"""The study's application: a list above, and a page on the selected row below."""

from rich.segment import Segment
from textual.geometry import Region

from luncosim_core.studies import Finding
from luncosim_tui.console.bars.footer import footer_line
from luncosim_tui.console.details.page import Page
from luncosim_tui.console.details.pane import DetailPane
from luncosim_tui.console.keys import Key, KeyBinding, dispatch
from luncosim_tui.console.options import ConsoleOptions
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.shell import Shell
from luncosim_tui.console.study import pages
from luncosim_tui.console.study.header import header_line
from luncosim_tui.console.study.results import StudyResults
from luncosim_tui.console.study.summary import Remark, SummaryPane
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line
from luncosim_tui.console.views import Tile
from luncosim_tui.console.widgets.table import Cursor

_MOST_DIGITS = 9
_NO_PAGE = pages.text_page("Study", "")


class StudyApp(Shell[int]):
    def __init__(self, results: StudyResults, abilities: Abilities) -> None:
        no_run = Mirror(ConsoleOptions(browsing=True))
        self._list, self._page = SummaryPane(no_run, abilities), DetailPane(no_run, abilities, _NO_PAGE)
        super().__init__(abilities, [self._list, self._page])
        self._results = results
        self._digits = ""  # of the run whose page fills the screen
        self._is_typing = self._filtering = self._helping = self._on_page = False

    async def keep_fresh(self) -> None:
        await self._results.keep_fresh(self.paint, self.refresh_s)
        self.exit()

    def press(self, key: str, typed: str | None) -> None:
        if self._filtering and self._list.edit_filter(key, typed):
            return
        if self._digits and key == "backspace":
            self._show_run(self._digits[:-1], typing=True)
        elif not dispatch(self._offers(), key, typed) and typed and typed in "0123456789":
            self._show_run((self._digits * self._is_typing + typed).lstrip("0")[:_MOST_DIGITS], typing=True)

    @property
    def _page_alone(self) -> bool:
        return bool(self._digits) or self._helping

    @property
    def _run_shown(self) -> int | None:
        item = self._list.selected
        return int(self._digits) if self._digits else item.run if isinstance(item, Remark) else None

    def _offers(self) -> list[KeyBinding]:
        offers = [
            KeyBinding(Key.MOVE, "", self._move),
            self.redraw,
            KeyBinding(Key.LEAVE, "" if self._filtering else "leave", lambda _: self.exit()),
        ]
        if self._page_alone or self._on_page or self._filtering or self._list.filter_text:
            offers.append(KeyBinding(Key.BACK, "back", self._back))
        if self._filtering:
            return [*offers, KeyBinding(Key.OPEN, "done", self._toggle_filtering)]
        offers.append(KeyBinding(Key.HELP, "help", self._toggle_help))
        if not self._page_alone:
            offers += [
                KeyBinding(Key.FOCUS, "pane", self._switch_pane),
                KeyBinding(Key.FILTER, "filter", self._toggle_filtering),
            ]
        return offers if self._helping else offers + self._opening()

    def _opening(self) -> list[KeyBinding]:
        item, number = self._list.selected, self._run_shown
        if number is not None:
            return [KeyBinding(Key.OPEN, "reopen", lambda _: self.exit(number))] if self._has_run(number) else []
        if isinstance(item, Finding) and (worst := item.worst_run) is not None:
            return [KeyBinding(Key.OPEN, "worst run", lambda _: self._show_run(str(worst), typing=False))]
        return []

    def _has_run(self, number: int) -> bool:
        """The timing check's and the search's runs are numbered after the planned ones."""
        report = self._results.report
        return bool(report and number <= report.planned) or self._results.row(number) is not None

    def _move(self, press: str) -> None:
        if self._page.active:
            self._page.move(press)
        else:
            self._list.move(press)
            self._page.cursor = Cursor()

    def _show_run(self, digits: str, *, typing: bool) -> None:
        self._digits, self._is_typing, self._helping = digits, typing, False
        self._page.cursor = Cursor()

    def _back(self, press: str) -> None:
        if self._helping:
            self._toggle_help(press)
        elif self._digits:
            self._show_run("", typing=False)
        elif self._on_page:
            self._on_page = False
        else:
            self._filtering = False
            self._list.set_filter("")

    def _switch_pane(self, _: str) -> None:
        self._on_page = not self._on_page

    def _toggle_filtering(self, _: str) -> None:
        self._filtering, self._on_page = not self._filtering, False

    def _toggle_help(self, _: str) -> None:
        self._helping, self._page.cursor = not self._helping, Cursor()

    def header(self, width: int) -> list[Line]:
        return [header_line(self._results.report, width)]

    def paint_panes(self, area: Region) -> None:
        self._list.show(self._results.report)
        self._page.active = self._on_page or self._page_alone
        self._list.active = not self._page.active
        if self._page_alone:
            self._list.hide_lines()
            tile = Tile(area)
        else:
            top, bottom = area.split_horizontal(2 + max(1, min(len(self._list.items), area.height // 2 - 5)))
            self._list.paint(Tile(top, "┌┐  "))
            tile = Tile(bottom, "├┤└┘")
        self._page.current = self._current_page(tile.area.height - 2)
        self._page.paint(tile)

    def _current_page(self, height: int) -> Page:
        item = self._list.selected
        if self._helping:
            return pages.help_page()
        if self._digits:
            return pages.run_page(int(self._digits), self._results)
        if isinstance(item, Finding):
            return pages.finding_page(item, self._results, height)
        if item and item.run is not None:
            return pages.run_page(item.run, self._results, item.text * (item.word == "MOVES"))
        return item.page() if item and item.page else _NO_PAGE

    def footer(self, width: int) -> list[Line]:
        if self._filtering:
            return [footer_line(f"/{self._list.filter_text}_", self._offers(), width)]
        if self._digits and self._is_typing:
            return [footer_line(f"run {self._digits}_", self._offers(), width)]
        digits = [Segment(" 0-9", palette.KEY), Segment(" run ")]
        return [[*digits, *footer_line("", self._offers(), width - Segment.get_line_length(digits))]]
