"""Traces and their time axis, in character cells."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.segment import Segment
from rich.style import Style

from luncosim_core.commands.alarms import Limits
from luncosim_core.commands.plots import Mark, Span
from luncosim_core.dates import axis_marks, instant_at
from luncosim_core.durations import clock_step
from luncosim_tui.console.plot.scale import GUTTER, Scale, gutter, round_range, round_step
from luncosim_tui.console.plot.window import TimeWindow
from luncosim_tui.console.ports.condition import breach_word
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line
from luncosim_tui.console.text.numbers import clock, number, short_number

Cell = tuple[str, Style | None]
_BLANK: Cell = (" ", None)
_LABEL_COLUMNS = 12
MOST_IN_A_LANE = 4


def pen(place: int) -> Cell:
    """For the traces that share a lane."""
    return "•o+x"[place], (palette.ACCENT, palette.GOOD, palette.PLAIN, palette.KEY)[place]


def lane_lines(
    traces: Sequence[Sequence[Span | None]],
    limits: Sequence[Limits | None],
    size: tuple[int, int],
    cursor: int | None,
    half_cells: bool,
) -> list[Line]:
    """A column spans the lowest and highest value of its ticks, and no trace hides another, so no peak is lost."""
    columns, height = size
    grid = [[_BLANK] * columns for _ in range(height)]
    labels: dict[int, str] = {}
    if values := [value for trace in traces for span in trace if span for value in span]:
        levels = _levels_near(list(filter(None, limits)), min(values), max(values))
        bottom, top = round_range(min(*values, *levels), max(*values, *levels))
        parts = 2 if half_cells and len(traces) == 1 else 1
        row_of = Scale(bottom, top, height * parts).row_of
        for level, cell in levels.items():
            grid[row_of(level) // parts] = [cell] * columns
        ticks = (*([0.0] if bottom < 0 < top else [bottom / 2 + top / 2] * (height > 6)), bottom, top, *levels)
        labels = {row_of(value) // parts: short_number(value) for value in ticks}
        taken: set[tuple[int, int]] = set()
        for place, trace in enumerate(traces):
            for column, span in enumerate(trace):
                if not span:
                    continue
                first, last = row_of(span[1]), row_of(span[0])
                glyph, style = pen(place)
                if breach := breach_word(limits[place], *span):  # by value, since it may be thinner than a cell
                    style = breach[1]
                for row in range(first // parts, last // parts + 1):
                    if parts == 2:
                        glyph = "▄" if first > 2 * row else "▀" if last == 2 * row else "█"
                    grid[row][column] = ("#", palette.PLAIN) if (row, column) in taken else (glyph, style)
                    taken.add((row, column))
    for cells in grid:
        if cursor is not None and cells[cursor] == _BLANK:
            cells[cursor] = "│", palette.STRONG
    return [[gutter(labels.get(row, "")), *_segments(cells)] for row, cells in enumerate(grid)]


def _levels_near(limits: Sequence[Limits], low: float, high: float) -> dict[float, Cell]:
    """A limit far from the values would flatten them."""
    reach = max(high - low, abs(high) / 100)
    warnings = (level for each in limits for level in (each.warning_low, each.warning_high))
    criticals = (level for each in limits for level in (each.critical_low, each.critical_high))
    return {
        level: cell
        for levels, cell in ((warnings, ("─", palette.WARNING)), (criticals, ("═", palette.BAD)))
        for level in levels
        if level is not None and low - reach <= level <= high + reach
    }


def mark_cell(mark: Mark) -> Cell:
    if mark.severity in ("error", "critical"):
        return "!", palette.BAD
    return "▲", palette.WARNING if mark.severity == "warning" else palette.PLAIN


def _time_labels(
    start: float, stop: float, least: float, start_s: float | None, epoch_jd: float | None
) -> Iterator[tuple[float, str]]:
    """Round mission times, that far apart at least."""
    if epoch_jd is not None:
        zero = instant_at(epoch_jd)
        yield from ((instant - zero, label) for instant, label in axis_marks(zero + start, zero + stop, least))
        return
    is_clock, zero = start_s is None, start_s or 0.0
    step = clock_step(least) if is_clock else round_step(least)
    for count in range(int((zero + start) / step), int((zero + stop) / step) + 1):
        time = count * step
        yield time - zero, clock(time).removesuffix(".0") if step >= 0.1 and is_clock else f"{number(time, 9)} s"


def time_axis(
    window: TimeWindow,
    tick_s: float,
    marks: Sequence[Mark],
    cursor: int | None,
    start_s: float | None = None,
    epoch_jd: float | None = None,
) -> list[Line]:
    """The axis with its event marks, then the times. Given a model's StartTime, they are its own, in seconds."""
    axis: list[Cell] = [("─", palette.FAINT)] * window.columns
    least = _LABEL_COLUMNS * window.stride * tick_s
    times = ""
    for time, label in _time_labels(window.start * tick_s, window.stop * tick_s, least, start_s, epoch_jd):
        column = window.column_of(round(time / tick_s))
        if column is not None and len(times) <= column <= window.columns - len(label):
            axis[column] = "┬", palette.FAINT
            times = f"{times:<{column}}{label} "
    for mark in marks:
        axis[(mark.tick - window.start) // window.stride] = mark_cell(mark)
    if cursor is not None:
        axis[cursor] = axis[cursor][0], palette.SELECTED
    return [
        [Segment(f"{'└':>{GUTTER}}", palette.FAINT), *_segments(axis)],
        [Segment(" " * GUTTER + times, palette.FAINT)],
    ]


def _segments(cells: Sequence[Cell]) -> Line:
    return [Segment(glyph * len(list(same)), style) for (glyph, style), same in groupby(cells)]
