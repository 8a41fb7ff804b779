"""The upper pane: the requirements, then the search, the timing check, the warnings and the faulted runs."""

from collections.abc import Callable
from dataclasses import dataclass

from rich.segment import Segment
from rich.style import Style

from luncosim_core.studies import Finding, StudyReport
from luncosim_tui.console.details.page import Page
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.study import pages
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.columns import Cell, Column, share, table_heading, table_row
from luncosim_tui.console.text.lines import Line, fit, shorten, width_of
from luncosim_tui.console.widgets.table import HEADING_FROM, Table
from luncosim_tui.reports import study_wording as wording
from luncosim_tui.reports.search_wording import answer

_WORD = 7


@dataclass(frozen=True)
class Remark:
    word: str
    text: str
    style: Style
    page: Callable[[], Page] | None = None
    run: int | None = None


Item = Finding | Remark


class SummaryPane(Table):
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        super().__init__(run, abilities)
        self.items: list[Item] = []
        self._report: StudyReport | None = None
        self._width = 0

    @property
    def selected(self) -> Item | None:
        return self.items[self.cursor.row] if self.cursor.row < len(self.items) else None

    def show(self, report: StudyReport | None) -> None:
        """The cursor stays on its item when rows arrive above it."""
        if report is not self._report:
            before, self._report = _identity(self.selected), report
            self._list_items()
            if _identity(self.selected) != before:
                self.cursor.row = next((at for at, item in enumerate(self.items) if _identity(item) == before), 0)

    def set_filter(self, text: str) -> None:
        super().set_filter(text)
        self._list_items()

    def title(self) -> str:
        return "Requirements"

    def empty_text(self) -> str:
        return "No run has ended yet." if self._report else "Reading…"

    def body(self, width: int, height: int) -> list[Line]:
        """These numbers need their heading, however low the pane is."""
        if height >= HEADING_FROM or not self.items:
            return super().body(width, height)
        return [table_heading(self.prepare(width)[1]), *super().body(width, height - 1)]

    def prepare(self, width: int) -> tuple[int, tuple[Column, ...]]:
        self._width = width
        findings = self._report.requirements if self._report else []
        longest = max((width_of(wording.label(finding)) for finding in findings), default=0)
        return len(self.items), share(
            width,
            Column("requirement", 13, grows_to=longest, cut="middle"),
            Column("pass", 9, right=True),
            Column("95% interval", 13, right=True),
            Column("least margin", 14, right=True),
            Column("median", 14, right=True, shown_from=110),
            Column(" driven by", 12, grows_to=60, shown_from=72, cut="middle"),
        )

    def row(self, index: int, columns: tuple[Column, ...]) -> Line:
        item = self.items[index]
        if isinstance(item, Remark):
            return [Segment(fit(item.word, _WORD), item.style), Segment(shorten(item.text, self._width - _WORD))]
        cells: dict[str, Cell] = {"requirement": wording.label(item), "95% interval": wording.interval(item)}
        if item.runs:
            sign, style = ("✓", palette.GOOD) if item.passes == item.runs else ("✗", palette.BAD)
            cells["pass"] = (f"{sign} {wording.percent(item.pass_rate):>5}", style)
        if spread := item.margin:
            least = wording.amount(spread.least, item.unit, 3)
            cells["least margin"] = (least, palette.BAD if spread.least < 0 else palette.PLAIN)
            cells["median"] = wording.amount(spread.median, item.unit, 3)
        if strongest := wording.driver(item):
            cells[" driven by"] = f" {strongest.input}"
        return table_row(columns, cells)

    def _list_items(self) -> None:
        items = _items(self._report) if self._report else []
        self.items = [
            it for it in items if self.matches(f"{it.word} {it.text}" if isinstance(it, Remark) else wording.label(it))
        ]


def _items(report: StudyReport) -> list[Item]:
    """Beside a single run, the search or the timing check is the study's answer."""
    remarks = _remarks(report)
    return [*remarks, *report.requirements] if report.planned == 1 else [*report.requirements, *remarks]


def _remarks(report: StudyReport) -> list[Remark]:
    remarks = []
    if points := report.points:
        remarks.append(Remark("GRID", wording.passing(points), palette.ACCENT, lambda: pages.points_page(points)))
    if found := report.search:
        text = f"{wording.threshold(found)} ({found.input})"
        remarks.append(Remark("SEARCH", text, palette.ACCENT, lambda: pages.search_page(found)))
    if told := answer(report):
        remarks.append(Remark(told.title.upper(), told.headline, palette.ACCENT, lambda: pages.answer_page(told)))
    if (moves := report.timing) is not None:
        remarks.append(Remark("TIMING", wording.timing(moves), palette.ACCENT, lambda: pages.timing_page(moves)))
        remarks += [
            Remark("MOVES", pages.moved(it), palette.BAD, run=it.run) for it in wording.worst_first(moves) if it.flagged
        ]
    if problems := report.diagnostics:
        word = "ERROR" if any(problem.severity == "error" for problem in problems) else "WARN"
        text = f"({len(problems)}) " * (len(problems) > 1) + problems[0].message
        remarks.append(Remark(word, text, palette.WARNING, lambda: pages.problems_page(report)))
    return remarks + [
        Remark("FAULT", f"run {it.number}: {it.reason}", palette.BAD, run=it.number) for it in report.faults
    ]


def _identity(item: Item | None) -> object:
    if isinstance(item, Remark):
        return item.word if item.page else item.text
    return item and item.id
