"""A plot as inline SVG. Shape and words carry every meaning, so it reads the same in grey."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from luncosim_core import dates, readable
from luncosim_core.coverage import Plot
from luncosim_tui.reports.axes import (
    BOTTOM,
    HEIGHT,
    LEFT,
    RIGHT,
    TOP,
    WIDTH,
    Axis,
    axis_around,
    captioned,
    date_labels,
    grid,
)
from luncosim_tui.reports.markup import Markup, tag
from luncosim_tui.reports.style import PLOT_STYLE

SIGNATURE = "<!-- Drawn by luncosim-tui plot. -->"  # how an earlier plot is told from another picture
_CAPTION = 22  # its height
_LETTER = 6  # about as wide as one is drawn
_MARK_ROWS = (11, 24)


def figure(plot: Plot, text: str = "") -> Markup:
    """`text` is that of the requirement, which may give a bare limit as a percentage."""
    caption, parts = _drawing(plot, text)
    return captioned(caption, parts) if parts else tag("p", caption)


def sheet(plots: Sequence[Plot]) -> str:
    """A file of its own, with one plot under another."""
    step, lanes = HEIGHT + _CAPTION, []
    for at, (caption, parts) in enumerate(_drawing(plot, "") for plot in plots):
        fitted: dict[str, str | float] = (
            {"textLength": WIDTH - 8, "lengthAdjust": "spacingAndGlyphs"} if len(caption) > WIDTH / _LETTER else {}
        )
        title = tag("text", caption, x=4, y=-2, font_weight="bold", **fitted)
        lanes.append(tag("g", title, *parts, transform=f"translate(0 {at * step + _CAPTION})"))
    width, height = WIDTH + 3 * _LETTER, step * len(plots)
    ground = tag("rect", width=width, height=height, fill="#fff")
    size = {"viewBox": f"0 0 {width} {height}", "font_family": "sans-serif", "font_size": "10"}
    picture = tag("svg", tag("style", PLOT_STYLE), ground, *lanes, xmlns="http://www.w3.org/2000/svg", **size)
    return f"{SIGNATURE}\n{picture}\n"


def _drawing(plot: Plot, text: str) -> tuple[str, list[Markup]]:
    """Its caption, and its parts if it can be drawn."""
    largest = max(map(abs, (*plot.lows, *plot.highs)), default=0.0)
    scale = (
        readable.scale_for_limit(plot.limit, plot.unit, text) if plot.limit else readable.scale_for(largest, plot.unit)
    )
    lows, highs = (list(map(scale.of, side)) for side in (plot.lows, plot.highs))
    plot = replace(plot, unit=scale.unit, lows=lows, highs=highs, limit=plot.limit and scale.of(plot.limit))
    caption = plot.label + f" ({plot.unit})" * bool(plot.unit)
    if not plot.times:
        return f"{caption}: no finite value", []
    values = [*lows, *highs, *([] if plot.limit is None else [plot.limit])]
    if not (y := axis_around(min(values), max(values), BOTTOM, TOP)):
        return f"{caption}: too large to draw", []
    start, end = plot.between or (0.0, max([plot.times[-1], *(time for time, _ in plot.marks)]))
    x = Axis(start, end if end > start else start + 1.0, LEFT, RIGHT)
    clock = readable.scale_for(max(abs(x.low), abs(x.high)), "s")
    round_times = Axis(clock.of(x.low), clock.of(x.high), LEFT, RIGHT).ticks()
    labels: Iterator[tuple[float, str]] = ((x.at(it * clock.size), clock.after(f"{it:.8g}")) for it in round_times)
    if plot.epoch_jd is not None:
        zero = dates.instant_at(plot.epoch_jd)
        labels, caption = date_labels(x, zero), f"{caption}, from {dates.shown(round(zero + start, 3))}"
    return caption, [*_windows(plot, x), *grid(y, labels), *_marks(plot, x), _signal(plot, x, y), *_limit(plot, y)]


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
        text = f"limit {plot.relation} {plot.limit:.6g} {plot.unit}"
        yield tag("text", text, class_="limit-name", x=LEFT + 5, y=level + (12 if ">" in plot.relation else -4))


def _marks(plot: Plot, x: Axis) -> Iterator[Markup]:
    """A name is left out where there is no room. The deciding moment comes last, so it is named first."""
    taken: dict[int, list[tuple[float, float]]] = {row: [] for row in _MARK_ROWS}
    for time, name in reversed(plot.marks):
        width = _LETTER * len(name)
        left = max(0.0, min(x.at(time) - width / 2, WIDTH - width))
        free = (row for row in _MARK_ROWS[::-1] if all(left > b or left + width < a for a, b in taken[row]))
        date = dates.date_at(plot.epoch_jd, time)
        line = tag("title", f"{name} at {dates.shown(date) if date else readable.quantity(time, 's', 6)}")
        yield tag("line", line, class_="mark", x1=x.at(time), x2=x.at(time), y1=TOP - 3, y2=BOTTOM)
        if row := next(free, None):
            taken[row].append((left, left + width))
            yield tag("text", name, x=left + width / 2, y=row, text_anchor="middle")
