"""A signal against its limit, in character cells."""

import math
from bisect import bisect_right

from rich.segment import Segment

from luncosim_core.commands.plots import Span
from luncosim_core.coverage import Plot
from luncosim_tui.console.plot.scale import GUTTER, Scale, gutter
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.calendar import Calendar
from luncosim_tui.console.text.lines import Line, fit, shorten, wrap
from luncosim_tui.console.text.numbers import quantity, short_number

_MOST_MARKS_NAMED = 4


def chart(plot: Plot, width: int, height: int, has_failed: bool) -> list[Line]:
    """A column spans the lowest and highest value of its stretch of time, so no peak is lost.

    Only a failure has its breaches marked: a landing speed may be over its limit until the moment that counts.
    """
    columns = max(2, width - GUTTER - 1)
    points = [point for point in zip(plot.times, plot.lows, plot.highs, strict=True) if all(map(math.isfinite, point))]
    limit = plot.limit if plot.limit is not None and math.isfinite(plot.limit) else None
    against = "" if limit is None else f"; limit {plot.relation} {quantity(limit, plot.unit, 6)}"
    title = plot.label + (against or (f"; in {plot.unit}" if plot.unit else ""))
    lines = [[Segment(f" {text}", palette.STRONG)] for text in wrap(title, width - 2)]
    if not points:
        return [*lines, [Segment(" no samples", palette.FAINT)]]
    end = plot.times[-1]

    def column_of(time: float) -> int:
        return max(0, min(columns - 1, int(time / (end or 1) * columns)))

    spans: list[Span | None] = [None] * columns
    for time, low, high in points:
        held = spans[at := column_of(time)] or (low, high)
        spans[at] = min(held[0], low), max(held[1], high)
    for at in (at for at in range(column_of(plot.times[0]), columns) if spans[at] is None and end):
        before = bisect_right(plot.times, end * at / columns) - 1
        if math.isfinite(plot.lows[before]) and math.isfinite(plot.highs[before]):
            spans[at] = plot.lows[before], plot.highs[before]
    watched = [not plot.windows] * columns
    for opens, closes in plot.windows:
        first, last = column_of(opens), column_of(closes)
        watched[first : last + 1] = [True] * (last + 1 - first)
    lines += (field := _field(spans, watched, limit, plot.relation if has_failed else "", height))
    is_breached = any(segment.style == palette.BAD for line in field for segment in line)
    marked = {column_of(time) for time, _ in plot.marks if time <= end}
    axis = "".join("▲" if at in marked else "─" for at in range(columns))
    calendar = Calendar(plot.epoch_jd, end)
    since, ending = (calendar.whole(time) if plot.epoch_jd else quantity(time, "s") for time in (0, end))
    times = since + fit(ending, max(0, columns - len(since)), right=True)
    lines += [[Segment(f"{'└':>{GUTTER}}{axis}", palette.FAINT)], [Segment(" " * GUTTER + times, palette.FAINT)]]
    marks = [
        f"▲ {calendar.brief(time) if plot.epoch_jd else quantity(time, 's')} {name}"
        for time, name in plot.marks[:_MOST_MARKS_NAMED]
    ]
    notes = [
        *["x beyond the limit"] * is_breached,
        *["· not measured"] * (not all(watched)),
        *marks,
        *["…"] * (len(plot.marks) > len(marks)),
    ]
    if notes:
        lines.append([Segment(" " * GUTTER + shorten("  ".join(notes), columns), palette.FAINT)])
    return lines


def _field(
    spans: list[Span | None], watched: list[bool], limit: float | None, relation: str, height: int
) -> list[Line]:
    values = [value for span in spans if span for value in span] + ([] if limit is None else [limit])
    bottom, top = min(values), max(values)

    row_of = Scale(bottom, top, height).row_of
    limit_row = None if limit is None else row_of(limit)
    labels = {row_of(value): short_number(value) for value in (bottom, top, limit) if value is not None}

    def cell(row: int, span: Span | None, is_watched: bool) -> Segment:
        if not span or not row_of(span[1]) <= row <= row_of(span[0]):
            return Segment("─", palette.WARNING) if row == limit_row else Segment(" ")
        if not is_watched:
            return Segment("·", palette.FAINT)
        if limit is not None and limit_row is not None:
            # By value, not by row: a breach may be thinner than a cell.
            above = relation in ("<", "<=") and span[1] > limit and row <= limit_row
            below = relation in (">", ">=") and span[0] < limit and row >= limit_row
            if above or below:
                return Segment("x", palette.BAD)
        return Segment("•", palette.ACCENT)

    return [
        [
            gutter(labels.get(row, "")),
            *Segment.simplify(cell(row, span, is_watched) for span, is_watched in zip(spans, watched, strict=True)),
        ]
        for row in range(height)
    ]
