"""Planned against actual, under the windows and the resources."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from rich.segment import Segment
from rich.style import Style

from luncosim_core.commands.plots import MOST_COLUMNS, Span
from luncosim_core.commands.timeline import ActivityBar, Band, PlanTimeline
from luncosim_core.timeline_drawing import axis, extent, extent_text, pauses, standing, window_text
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, fit, shorten

Mark = tuple[str, Style]
_BLANK: Mark = " ", palette.PLAIN
_PLANNED: Mark = ".", palette.PLAIN
_ON_PLAN: Mark = "#", palette.GOOD
_OFF_PLAN: Mark = "+", palette.WARNING
_SUSPENDED: Mark = "~", palette.BAD
_NOW: Mark = "|", palette.FAINT
_LEVELS = "▁▂▃▄▅▆▇█"
_LEGEND = ((_PLANNED, "planned"), (_ON_PLAN, "as planned"), (_OFF_PLAN, "outside the plan"), (_SUSPENDED, "suspended"))
_NOTE = 19
_PER_LABEL = 8  # columns of the axis


def columns_in(width: int) -> int:
    return max(1, min(MOST_COLUMNS, width - _label_width(width) - _NOTE - 2))


def _label_width(width: int) -> int:
    return max(8, min(30, width // 4))


def heading_lines(timeline: PlanTimeline, width: int) -> list[Line]:
    ruler = [" "] * (columns_in(width) + _NOTE)
    for time, label in axis(timeline, timeline.columns // _PER_LABEL):
        at = int(time / timeline.column_s)
        ruler[at : at + len(label) + 1] = f"|{label}"
    lines: list[Line] = [[Segment(" " * (_label_width(width) + 1) + "".join(ruler).rstrip(), palette.FAINT)]]
    lines += (_line(it.label, map(_window, it.spans), window_text(it), width) for it in timeline.windows)
    return lines + [_line(it.label, _levels(it), extent_text(it), width) for it in timeline.resources]


def legend_line() -> Line:
    return [part for mark, word in _LEGEND for part in (Segment(*mark), Segment(f" {word}  ", palette.FAINT))]


def activity_line(bar: ActivityBar, timeline: PlanTimeline, width: int) -> Line:
    def columns(spans: Sequence[Span], *, at_least_one: bool = True) -> set[int]:
        edges = ((start / timeline.column_s, end / timeline.column_s) for start, end in spans)
        if not at_least_one:
            return {at for start, end in edges for at in range(round(start), round(end))}
        return {at for start, end in edges for at in range(int(start), max(int(start) + 1, math.ceil(end)))}

    planned, worked = columns([bar.planned] if bar.planned else []), columns(bar.worked)
    marks = {int(timeline.now / timeline.column_s): _NOW} | dict.fromkeys(planned, _PLANNED)
    marks |= {at: _ON_PLAN if at in planned or not bar.planned else _OFF_PLAN for at in worked}
    marks |= dict.fromkeys(columns(pauses(bar, timeline.now), at_least_one=False), _SUSPENDED)
    return _line(bar.name, (marks.get(at, _BLANK) for at in range(timeline.columns)), standing(bar), width)


def _window(span: Span | None) -> Mark:
    if not span:
        return _BLANK
    return ("=", palette.ACCENT) if span[0] > 0.5 else ("-", palette.ACCENT) if span[1] > 0.5 else ("_", palette.FAINT)


def _levels(band: Band) -> Iterator[Mark]:
    least, most = extent(band)
    least = min(least, 0.0) if least == most else least  # so that what is always on does not look off
    for span in band.spans:
        share = ((span[0] + span[1]) / 2 - least) / (most - least or 1.0) if span else None
        yield _BLANK if share is None else (_LEVELS[round(share * (len(_LEVELS) - 1))], palette.ACCENT)


def _line(label: str, marks: Iterable[Mark], note: str, width: int) -> Line:
    cells = [*marks, *[_BLANK] * columns_in(width)][: columns_in(width)]
    drawn = (Segment("".join(glyph for glyph, _ in run), style) for style, run in groupby(cells, lambda it: it[1]))
    return [Segment(fit(label, _label_width(width), "middle") + " "), *drawn, Segment(" " + shorten(note, _NOTE))]
