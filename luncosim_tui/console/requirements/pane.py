"""The requirements, each with its status and the evidence for it."""

from collections.abc import Callable
from functools import partial

from luncosim_core.diagnostics import Location
from luncosim_core.readings import RequirementResult
from luncosim_tui.console.details.page import Page, Row, field_rows
from luncosim_tui.console.requirements.verdict import comparison, evidence, status_word
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.columns import Cell, Column, share, table_row
from luncosim_tui.console.text.lines import Line, width_of
from luncosim_tui.console.text.numbers import clock, quantity
from luncosim_tui.console.widgets.table import Table


class RequirementsPane(Table):
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        super().__init__(run, abilities)
        self._results: list[RequirementResult] = []

    def title(self) -> str:
        return "Requirements"

    def empty_text(self) -> str:
        return "This Twin has no requirements"

    def page(self) -> Callable[[], Page] | None:
        return partial(_requirement_page, self.run, self._results[self.cursor.row]) if self._results else None

    def prepare(self, width: int) -> tuple[int, tuple[Column, ...]]:
        self._results = [result for result in self.run.requirements if self.matches(_searched_text(result))]
        id_width = max((width_of(_short_id(result)) for result in self._results), default=0)
        name_width = max((width_of(_short_name(result)) for result in self._results), default=0)
        return len(self._results), share(
            width,
            Column("status", 6 if width >= 50 else 4),
            Column("id", min(max(2, id_width), width // 6), id_width if width >= 70 else 0, cut="middle"),
            Column("name", 4, name_width),
            Column("evidence", min(13, width // 3), 40),
            Column("margin", 12, shown_from=70, right=True),
            Column("time", len(clock(self.run.status.time)), shown_from=76, right=True),
            Column("text", 20, width, shown_from=110),
        )

    def row(self, index: int, columns: tuple[Column, ...]) -> Line:
        result = self._results[index]
        room = next(column.width for column in columns if column.title == "evidence")
        cells: dict[str, Cell] = {
            "status": status_word(result),
            "id": (_short_id(result), palette.STRONG),
            "name": _short_name(result),
            "evidence": _fitted_evidence(result, room),
            "margin": "" if result.margin is None else quantity(result.margin, result.unit, 3),
            "time": ("" if result.time is None else clock(result.time), palette.FAINT),
            "text": (result.text, palette.FAINT),
        }
        return table_row(columns, cells)


def _short_id(result: RequirementResult) -> str:
    return "" if result.id == result.name else result.id


def _short_name(result: RequirementResult) -> str:
    return result.name.rpartition("::")[2]


def _searched_text(result: RequirementResult) -> str:
    return f"{'pending' if result.pending else result.status} {status_word(result)[0]} {result.id} {result.name}"


def _fitted_evidence(result: RequirementResult, room: int) -> Cell:
    text = evidence(result)
    if text == result.reason:
        return text, palette.FAINT
    return text if width_of(text) <= room else text.replace(" ", "", 2)


def _requirement_page(run: Mirror, opened: RequirementResult) -> Page:
    def rows(width: int) -> list[Row]:
        result = next((result for result in run.requirements if result.name == opened.name), opened)
        fields = {
            "Name": result.name,
            "Text": result.text,
            "Status": "pending: it may still change" if result.pending else result.status,
            "Reason": result.reason,
            "Observed": comparison(result, 6),
            "Margin": "" if result.margin is None else quantity(result.margin, result.unit, 6),
            "Time": "" if result.time is None else f"T+{clock(result.time)}",
            "Case": result.case or "none",
            "Source": str(Location(result.file, result.line)),
        }
        return field_rows(fields, width)

    return Page(f"Requirement {opened.id}", rows)
