"""The characters of a drawing, by row, each with the node or the edge that it belongs to."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace
from textual.geometry import Region

from luncosim_tui.console.graph.view import Strand
from luncosim_tui.console.text.lines import width_of


class Stroke(Struct, frozen=True, gc=False):
    """Some characters of a node or of an edge. A struct, since a large graph makes these by the hundred thousand."""

    x: int
    text: str
    node: str = ""
    edge: Strand | None = None
    role: Literal["line", "title", "label", "value", "state"] = "line"
    port: str = ""  # whose value it is


class Channel:
    """The wires between two columns. Whatever runs up or down is drawn over the level stretches."""

    def __init__(self, x: int, width: int) -> None:
        self.x, self.width = x, width
        self.levels: dict[int, list[tuple[int, str, Strand]]] = defaultdict(list)  # by row: first cell, glyphs, edge
        self.uprights: list[tuple[range, int, str, Strand]] = []  # rows, cell, glyph, edge

    def marks(self, y: int) -> Iterator[Stroke]:
        glyphs, owners = [" "] * self.width, list[Strand | None]([None] * self.width)
        for cell, text, edge in self.levels.get(y, ()):
            glyphs[cell : cell + len(text)], owners[cell : cell + len(text)] = text, [edge] * len(text)
        for rows, cell, glyph, edge in self.uprights:
            if y in rows:
                glyphs[cell], owners[cell] = glyph, edge
        at = 0
        for owner, cells in groupby(owners):
            end = at + len(list(cells))
            if owner:
                yield Stroke(self.x + at, "".join(glyphs[at:end]), edge=owner)
            at = end


class Drawing:
    """A channel's row is made only while it is on screen, since most of a large graph never is."""

    def __init__(self) -> None:
        self.boxes: dict[str, Region] = {}  # in reading order
        self.width = self.height = 0
        self.channels: list[tuple[range, Channel]] = []  # each with the rows that it spans
        self._marks: dict[int, list[Stroke]] = defaultdict(list)
        self._shown: tuple[Region, dict[int, list[Stroke]]] = Region(), {}

    def add(self, y: int, mark: Stroke) -> None:
        self._marks[y].append(mark)

    def within(self, window: Region) -> dict[int, list[Stroke]]:
        """By row, from left to right. Some may reach beyond the window's sides."""
        before, kept = self._shown
        if before.column_span != window.column_span:
            kept = {}
        self._shown = window, {y: kept[y] if y in kept else self._row(y, window) for y in window.line_range}
        return self._shown[1]

    def _row(self, y: int, window: Region) -> list[Stroke]:
        left, right = window.column_span
        marks = [mark for mark in self._marks.get(y, ()) if mark.x < right and mark.x + width_of(mark.text) > left]
        for rows, channel in self.channels:
            if y in rows and left - channel.width < channel.x < right:
                marks += (mark for mark in channel.marks(y) if left - len(mark.text) < mark.x < right)
        return _joined(sorted(marks, key=attrgetter("x")))


def _joined(marks: list[Stroke]) -> list[Stroke]:
    """Fewer marks are quicker to paint."""
    row = marks[:1]
    for mark in marks[1:]:
        last = row[-1]
        if last.edge == mark.edge and not (mark.node or last.node) and last.x + len(last.text) == mark.x:
            row[-1] = replace(last, text=last.text + mark.text)
        else:
            row.append(mark)
    return row
