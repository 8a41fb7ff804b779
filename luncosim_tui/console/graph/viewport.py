"""The part of the drawing that is on screen, with its values."""

from collections.abc import Set

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip

from luncosim_tui.console.graph.canvas import Drawing, Stroke
from luncosim_tui.console.graph.explorer import Explorer
from luncosim_tui.console.graph.health import MARKED_WIDTH, Health
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line

_HELD = str.maketrans("▶◀", "■■")  # an override stops the wire's value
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


def window_lines(
    explorer: Explorer, health: Health, drawing: Drawing, window: Region, matching: Set[str]
) -> list[Line]:
    view, selected = explorer.view, explorer.box
    picked = view.strand_of.get(explorer.tie) if explorer.tie else None

    def line_style(mark: Stroke) -> Style:
        if mark.edge is None:
            return palette.KEY if mark.node == selected else palette.FAINT
        if mark.edge in view.broken or mark.edge in health.overridden:
            style = palette.BAD if mark.edge in view.broken else palette.WARNING
        else:
            style = palette.KEY if (mark.edge == picked if picked else selected in mark.edge[:2]) else palette.FAINT
        return style + palette.SELECTED if mark.edge == picked else style

    def segments(mark: Stroke) -> Line:
        # Part of a number would read as another number, so one that the edge cuts stays blank.
        if mark.role == "value" and window.x <= mark.x <= window.right - MARKED_WIDTH:
            text, style = health.value(view.lead(mark.edge)) if mark.edge else health.port_value(mark.port)
            return [Segment(text.rjust(MARKED_WIDTH), style)]
        if mark.role == "title":
            style = palette.STRONG if mark.node in matching else palette.FAINT
            return [Segment(mark.text, palette.FOCUSED if mark.node == selected else style)]
        if mark.role == "state" and (badge := health.badge(mark.node, len(mark.text) - 1)).text:
            return [badge, Segment(" " + mark.text[len(badge.text) + 1 :], line_style(mark))]
        if mark.role in ("label", "value"):
            return [Segment(mark.text)]
        return [Segment(mark.text.translate(_HELD) if mark.edge in health.overridden else mark.text, line_style(mark))]

    lines = []
    for marks in drawing.within(window).values():
        x = left = min(window.x, marks[0].x) if marks else window.x
        line: Line = []
        for mark in marks:
            line += [Segment(" " * (mark.x - x)), *segments(mark)]
            x = mark.x + cell_len(mark.text)
        lines.append(list(Strip(line, x - left).crop(window.x - left, window.right - left)))
    return lines
