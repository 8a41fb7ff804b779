"""A plot as inline SVG. Shape and words carry every meaning, so it reads the same in grey."""

from collections.abc import Iterator
from itertools import pairwise

from luncosim_core import dates
from luncosim_core.coverage import Plot
from luncosim_tui.reports.axes import BOTTOM, LEFT, RIGHT, TOP, WIDTH, Axis, axis_around, captioned, date_labels, grid
from luncosim_tui.reports.markup import Markup, tag

_LETTER = 6  # about as wide as one is drawn
_MARK_ROWS = (11, 24)


def figure(plot: Plot) -> Markup:
    caption = plot.label + f" ({plot.unit})" * bool(plot.unit)
    values = [*plot.lows, *plot.highs, *([] if plot.limit is None else [plot.limit])]
    if not (y := axis_around(min(values), max(values), BOTTOM, TOP)):
        return tag("p", f"{caption}: too large to draw")
    x = Axis(0.0, max([plot.times[-1], *(time for time, _ in plot.marks)]) or 1.0, LEFT, RIGHT)
    labels: Iterator[tuple[float, str]] = ((x.at(time), f"{time:.8g} s") for time in x.ticks())
    if plot.epoch_jd is not None:
        zero = dates.instant_at(plot.epoch_jd)
        labels, caption = date_labels(x, zero), f"{caption}, from {dates.shown(zero)}"
    parts = [
        *_windows(plot, x),
        *grid(y, labels),
        *_marks(plot, x),
        _signal(plot, x, y),
        *_limit(plot, y),
    ]
    return captioned(caption, parts)


def _windows(plot: Plot, x: Axis) -> Iterator[Markup]:
    for start, stop in plot.windows:
        width = max(1.5, x.at(min(stop, x.high)) - x.at(start))
        yield tag("rect", class_="window", x=x.at(start), y=TOP, width=width, height=BOTTOM - TOP)


def _signal(plot: Plot, x: Axis, y: Axis) -> Markup:
    """Out along the highs and back along the lows. Where points are missing there is no line."""
    steps = [later - earlier for earlier, later in pairwise(plot.times)]
    usual = sorted(steps)[len(steps) // 2] if steps else 0.0
    breaks = [0, *(index for index, step in enumerate(steps, 1) if step > 1.9 * usual), len(plot.times)]
    outlines = []
    for start, stop in pairwise(breaks):
        highs, lows = ([*zip(plot.times, side, strict=True)][start:stop] for side in (plot.highs, plot.lows))
        outlines.append("M" + " ".join(f"{x.at(t):.1f},{y.at(value):.1f}" for t, value in highs + lows[::-1]) + "Z")
    return tag("path", class_="signal", d="".join(outlines))


def _limit(plot: Plot, y: Axis) -> Iterator[Markup]:
    if plot.limit is not None:
        level = y.at(plot.limit)
        yield tag("line", class_="limit", x1=LEFT, x2=RIGHT, y1=level, y2=level)
        text = f"limit {plot.relation} {plot.limit:.12g} {plot.unit}"
        yield tag("text", text, class_="limit-name", x=LEFT + 5, y=level + (12 if ">" in plot.relation else -4))


def _marks(plot: Plot, x: Axis) -> Iterator[Markup]:
    """A name is left out where there is no room. The deciding moment comes last, so it is named first."""
    taken: dict[int, list[tuple[float, float]]] = {row: [] for row in _MARK_ROWS}
    for time, name in reversed(plot.marks):
        width = _LETTER * len(name)
        left = max(0.0, min(x.at(time) - width / 2, WIDTH - width))
        free = (row for row in _MARK_ROWS[::-1] if all(left > b or left + width < a for a, b in taken[row]))
        date = dates.date_at(plot.epoch_jd, time)
        line = tag("title", f"{name} at {dates.shown(date) if date else f'{time:.6g} s'}")
        yield tag("line", line, class_="mark", x1=x.at(time), x2=x.at(time), y1=TOP - 3, y2=BOTTOM)
        if row := next(free, None):
            taken[row].append((left, left + width))
            yield tag("text", name, x=left + width / 2, y=row, text_anchor="middle")
