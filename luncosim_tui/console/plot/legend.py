"""The words of a plot: each port's read-out, and the events."""

from rich.segment import Segment

from luncosim_tui.console.plot.drawing import Cell, mark_cell
from luncosim_tui.console.plot.scale import GUTTER
from luncosim_tui.console.plot.window import Picture
from luncosim_tui.console.ports.condition import breach_word, freshness, limits_of, limits_text
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.calendar import Calendar
from luncosim_tui.console.text.lines import Line, one_line, shorten
from luncosim_tui.console.text.numbers import VALUE_WIDTH, number, quantity, short_number


def port_line(run: Mirror, picture: Picture, port: str, pen: Cell, cursor: int | None, is_selected: bool) -> Line:
    name = shorten(run.wiring.port_label(port), picture.window.columns // 2, "middle")
    limits = limits_text(limits_of(run, port))
    line = [
        Segment(f" {pen[0]}", pen[1]),
        Segment(f" {name} ", palette.SELECTED if is_selected else palette.STRONG),
        *(_present(run, port) if cursor is None else _extremes(run, picture, port, cursor)),
    ]
    alarms = Segment(f"  alarms at {limits}" if limits else "", palette.FAINT)
    fits = Segment.get_line_length([*line, alarms]) <= GUTTER + picture.window.columns  # a cut limit reads as another
    return [*line, alarms] if fits else line


def _present(run: Mirror, port: str) -> Line:
    fresh = freshness(run, port)
    word, style = breach_word(limits_of(run, port), run.value(port)) or ("", None)
    state = f" {fresh.word}" if fresh.is_alert or run.moment is not None else ""
    value = f"{short_number(run.value(port)):>{VALUE_WIDTH}}{fresh.mark.strip()} {one_line(run.wiring.unit(port))}"
    return [Segment(value + state, fresh.style), Segment(f" {word}", style)]


def _extremes(run: Mirror, picture: Picture, port: str, column: int) -> Line:
    spans = picture.spans[port]
    if column >= len(spans) or not (span := spans[column]):
        return [Segment(" no sample", palette.FAINT)]
    low, high = span
    text = f"{number(low, 6)} to " * (number(low, 6) != number(high, 6)) + quantity(high, run.wiring.unit(port), 6)
    word, style = breach_word(limits_of(run, port), low, high) or ("", None)
    return [Segment(f" {one_line(text)}"), Segment(f" {word}", style)]


def events_line(picture: Picture, tick_s: float, cursor: int | None, calendar: Calendar) -> Line:
    """The latest first, from the cursor back."""
    window = picture.window
    line: Line = []
    before = window.stop if cursor is None else window.start + (cursor + 1) * window.stride
    for mark in [mark for mark in reversed(picture.marks) if mark.tick < before][: window.columns // 10]:
        glyph, style = mark_cell(mark)
        text = f" {calendar.brief(mark.tick * tick_s)} {shorten(mark.name, 40)}" + f" +{mark.others}" * bool(
            mark.others
        )
        is_at_cursor = window.column_of(mark.tick) == cursor
        entry = [Segment(f" {glyph}", style), Segment(f"{text} ", palette.STRONG if is_at_cursor else palette.FAINT)]
        if line and Segment.get_line_length([*line, *entry]) > window.columns:
            break
        line += entry
    return line
