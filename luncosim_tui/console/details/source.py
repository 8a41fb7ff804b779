"""A file's lines around a place."""

from functools import partial

from rich.segment import Segment

from luncosim_core.commands import ReadSource
from luncosim_core.diagnostics import Location
from luncosim_tui.console.details.page import Page, Row, text_rows
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, chop

_LINES_ABOVE = 4


def place(run: Mirror, file: str, line: int) -> str:
    coverage = run.coverage
    return str(Location(file.removeprefix(f"{coverage.root}/") if coverage else file, line))


def source_page(run: Mirror, file: str, line: int) -> Page:
    query = ReadSource(file, max(1, line))
    start: list[int] = []

    def draw(gutter: str, text: str, is_marked: bool) -> Line:
        return [Segment(gutter, palette.ACCENT), Segment(text, palette.STRONG if is_marked else palette.PLAIN)]

    def rows(width: int) -> list[Row]:
        excerpt = run.answers.to(query)
        if excerpt is None:
            return text_rows(run.answers.refusal_of(query) or "Reading", width, palette.FAINT)
        found: list[Row] = []
        digits = len(str(excerpt.first + len(excerpt.lines)))
        for number, text in enumerate(excerpt.lines, excerpt.first):
            if number == line:
                start[:] = [max(0, len(found) - _LINES_ABOVE)]
            for continued, part in enumerate(chop(text.expandtabs(4), width - digits - 3)):
                gutter = f"{'▶' if number == line else ' '}{'' if continued else number:>{digits}} "
                found.append(Row(partial(draw, gutter, part, number == line)))
        return found

    return Page(place(run, file, line), rows, start=lambda: start[0] if start else None)
