"""The tree of requirements, each with its status and the evidence for it."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from rich.segment import Segment

from luncosim_core.coverage import Coverage
from luncosim_core.readings import RequirementResult
from luncosim_tui import result_wording
from luncosim_tui.console.details.page import Jump, Page
from luncosim_tui.console.details.source import source_page
from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.requirements.gaps import gaps_page
from luncosim_tui.console.requirements.page import requirement_page
from luncosim_tui.console.requirements.tree import Branch, branches
from luncosim_tui.console.requirements.verdict import (
    LEGEND,
    PASS,
    UNCONFIRMED,
    evidence,
    margin,
    marked_word,
    own_word,
    status_word,
)
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.columns import Cell, Column, share, table_row
from luncosim_tui.console.text.lines import Line, shorten, width_of
from luncosim_tui.console.widgets.table import HEADING_FROM, Cursor, Table

_ALL, _NOT_PASSED = "", f"not {PASS}"
_DEEPEST_INDENT = 6


class RequirementsPane(Table):
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        super().__init__(run, abilities)
        self._rows: list[Branch] = []
        self._folded: frozenset[str] = frozenset()
        self._status = _ALL
        self._counts = Counter[str]()
        self._made_from: tuple[list[RequirementResult], Coverage | None, object] | None = None
        self._id_width = self._name_width = self._margin_width = self._provisional = 0
        self._is_nested = self._has_own = self._has_exercised = False

    def title(self) -> str:
        return f"Requirements: {self._status}" if self._status else "Requirements"

    def empty_text(self) -> str:
        return f"No requirement is {self._status}" if self._status else "This Twin has no requirements"

    def page(self) -> Callable[[], Page] | None:
        return partial(requirement_page, self.run, self._rows[self.cursor.row].result) if self._rows else None

    def offers(self) -> list[KeyBinding]:
        offers = [*super().offers(), KeyBinding(Key.STATUS, "status", self._next_status)]
        return [*offers, KeyBinding(Key.FOLD, "fold", self._fold)] if self._is_nested else offers

    def jumps(self) -> dict[Key, Jump]:
        jumps: dict[Key, Jump] = {Key.GAPS: partial(gaps_page, self.run)}
        if self._rows and (result := self._rows[self.cursor.row].result).file:
            jumps[Key.SOURCE] = partial(source_page, self.run, result.file, result.line)
        return jumps

    def body(self, width: int, height: int) -> list[Line]:
        if height <= HEADING_FROM:
            return super().body(width, height)
        lines = super().body(width, height - 1)
        return [self._totals(width), *lines]

    def prepare(self, width: int) -> tuple[int, tuple[Column, ...]]:
        self._arrange()
        id_width = self._id_width
        return len(self._rows), share(
            width,
            Column("status", 6 if width >= 50 else 4 + bool(self._provisional)),
            *[Column("own", 4, shown_from=50)] * self._has_own,
            Column("id", min(max(2, id_width), width // 6), id_width if width >= 70 else 0, cut="middle"),
            Column("name", 4, self._name_width),
            Column("evidence", min(13, width // 3), 40),
            Column("margin", max(12, self._margin_width), shown_from=70, right=True),
            Column("time", len(self.run.calendar.brief(self.run.status.time)), shown_from=76, right=True),
            *[Column("exercised", 9, shown_from=100, right=True)] * self._has_exercised,
            Column("text", 20, width, shown_from=110),
        )

    def row(self, index: int, columns: tuple[Column, ...]) -> Line:
        result = self._rows[index].result
        room = {column.title: column.width for column in columns}
        time = "" if result.time is None else self.run.calendar.brief(result.time)
        cells: dict[str, Cell] = {
            "status": marked_word(result),
            "own": own_word(result, self.run.may_change),
            "id": (_short_id(result), palette.STRONG),
            "name": self._label(self._rows[index]),
            "evidence": _fitted_evidence(result, room["evidence"]),
            "margin": margin(result, 3),
            "exercised": (result_wording.exercised(result), palette.FAINT),
            "time": (time, palette.FAINT),
            "text": (result.text, palette.FAINT),
        }
        return table_row(columns, cells)

    def _arrange(self) -> None:
        """Only when something has changed, since there may be thousands."""
        results, coverage, made = self.run.requirements, self.run.coverage, self._made_from
        choices = self.filter_text, self._status, self._folded
        if made and made[0] is results and made[1] is coverage and made[2] == choices:
            return
        self._made_from = results, coverage, choices
        self._counts = Counter(status_word(result)[0] for result in results)
        self._provisional = sum(map(result_wording.is_provisional, results))
        if self.filter_text or self._status:
            self._rows = [Branch(result) for result in results if self._passes_filters(result)]
        else:
            parents = [entry.statement.parent if (entry := self.run.entry(result)) else "" for result in results]
            self._rows = branches(results, parents, self._folded)
        self._is_nested = any(row.has_children for row in self._rows)
        self._has_own = any(row.result.own for row in self._rows)
        self._has_exercised = any(result_wording.exercised(row.result) for row in self._rows)
        uncertain = (row.result for row in self._rows if row.result.uncertainty is not None)
        self._margin_width = max((width_of(margin(result, 3)) for result in uncertain), default=0)
        self._id_width = max((width_of(_short_id(row.result)) for row in self._rows), default=0)
        self._name_width = max((width_of(self._label(row)) for row in self._rows), default=0)

    def _passes_filters(self, result: RequirementResult) -> bool:
        word = status_word(result)[0]
        is_chosen = word != PASS if self._status == _NOT_PASSED else self._status in (_ALL, word)
        status = "pending" if result.pending else "signed" if result.elsewhere else result.status
        mark = f" {result_wording.PROVISIONAL}" * result_wording.is_provisional(result)
        return is_chosen and self.matches(f"{status}{mark} {word} {result.id} {result.name} {result.title}")

    def _label(self, row: Branch) -> str:
        name = result_wording.short_name(row.result)
        if not self._is_nested:
            return name
        mark = " " if not row.has_children else "▶" if row.result.name in self._folded else "▼"
        return f"{'  ' * min(row.depth, _DEEPEST_INDENT)}{mark} {name}"

    def _totals(self, width: int) -> Line:
        total, passed, gaps = self._counts.total(), self._counts[PASS], self.run.gaps
        parts = [f"{passed}/{total} pass ({100 * passed // max(1, total)}%)"]
        parts += [f"{self._counts[word]} {word}" for word in LEGEND if word != PASS and self._counts[word]]
        parts += [] if gaps is None else [f"gaps {len(gaps)}"]
        text = "  ".join(parts)
        if self._provisional:
            short = f"{text}  {UNCONFIRMED}{self._provisional} {result_wording.PROVISIONAL}"
            text = next((it for it in (f"{short} until `verify`", short) if width_of(it) <= width), text)
        return [Segment(shorten(text, width), palette.STRONG)]

    def _next_status(self, _: str) -> None:
        ring = [_ALL, _NOT_PASSED, *(word for word in LEGEND if self._counts[word] or word == self._status), _ALL]
        self._status, self.cursor = ring[ring.index(self._status) + 1], Cursor()

    def _fold(self, press: str) -> None:
        row = self._rows[self.cursor.row]
        if press in ("right", "l"):
            self._folded -= {row.result.name}
        elif row.has_children and row.result.name not in self._folded:
            self._folded |= {row.result.name}
        elif row.depth:
            self.cursor.row = next(at for at in reversed(range(self.cursor.row)) if self._rows[at].depth < row.depth)


def _short_id(result: RequirementResult) -> str:
    is_named = result_wording.short_name(result) == result.name.rpartition("::")[2]
    return "" if result.id == result.name and is_named else result.id


def _fitted_evidence(result: RequirementResult, room: int) -> Cell:
    text = evidence(result)
    if text == result.reason:
        return text, palette.FAINT
    return text if width_of(text) <= room else text.replace(" ", "", 2)
