"""The part of the drawing that is on screen, with its values."""

from collections.abc import Collection

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip

from luncosim_tui.console.graph.drawing import Drawing, Mark
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import lead_wire
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line
from luncosim_tui.console.text.numbers import VALUE_WIDTH, short_number

CONTEXT = (2, 8, 2, 8)  # cells kept in sight around the selected box, as in CSS


def reveal(window: Region, drawing: Drawing, node: str) -> Region:
    """The window, moved as little as shows the node."""
    box = drawing.boxes[node]
    window = window.translate(Region.get_scroll_to_visible(window, box.grow(CONTEXT)))
    # Where the box and its surroundings do not fit, its title comes first.
    x = max(0, min(window.x, box.x, drawing.width - window.width))
    y = max(0, min(window.y, box.y, drawing.height - window.height))
    return Region(x, y, window.width, window.height)


def beyond(window: Region, drawing: Drawing) -> str:
    """An arrow for each side on which the drawing goes on."""
    more = (window.x > 0, window.y > 0, window.bottom < drawing.height, window.right < drawing.width)
    return "".join(arrow for arrow, goes_on in zip("◀▲▼▶", more, strict=True) if goes_on)


def window_lines(run: Mirror, drawing: Drawing, window: Region, selected: str, matching: Collection[str]) -> list[Line]:
    def is_broken(mark: Mark) -> bool:
        return bool(run.wiring.broken and mark.edge and lead_wire(run.wiring.bundles[mark.edge]).problem)

    def style(mark: Mark) -> Style | None:
        if is_broken(mark):
            return palette.BAD
        if mark.is_title:
            return (
                palette.FOCUSED if mark.node == selected else palette.STRONG if mark.node in matching else palette.FAINT
            )
        if mark.node and mark.edge:
            return None
        return palette.KEY if selected in (mark.edge or (mark.node,)) else palette.FAINT

    def text(mark: Mark) -> str:
        # Part of a number would read as another number, so one that the edge cuts stays blank.
        if mark.port and window.x <= mark.x <= window.right - VALUE_WIDTH:
            return ("BROKEN" if is_broken(mark) else short_number(run.value(mark.port))).rjust(VALUE_WIDTH)
        return mark.text

    lines = []
    for y in window.line_range:
        line: Line = []
        x = 0
        for mark in drawing.rows.get(y, ()):
            if mark.x >= window.right:
                break
            if mark.x > x:
                line.append(Segment(" " * (mark.x - x)))
            line.append(Segment(text(mark), style(mark)))
            x = mark.x + line[-1].cell_length
        lines.append(list(Strip(line, x).crop(window.x, window.right)))
    return lines
