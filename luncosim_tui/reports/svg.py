"""A plot as inline SVG. Shape and words carry every meaning, so it reads the same in grey."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from luncosim_core.coverage import Plot
from luncosim_tui.reports.markup import Markup, tag

_WIDTH, _HEIGHT = 520, 190
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 505, 30, 168
_LETTER = 6  # about as wide as one is drawn
_MARK_ROWS = (11, 24)


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    start: float
    end: float

    def at(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self) -> list[float]:
        rough = (self.high - self.low) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
        return [index * step for index in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


def figure(plot: Plot) -> Markup:
    caption = plot.label + f" ({plot.unit})" * bool(plot.unit)
    values = [*plot.lows, *plot.highs, *([] if plot.limit is None else [plot.limit])]
    low, high = min(values), max(values)
    pad = max((high - low) * 0.12, abs(high) * 1e-5) if high - low > 1e-200 else abs(high) * 0.1 + 1e-3
    if not math.isfinite(high - low + 2 * pad):
        return tag("p", f"{caption}: too large to draw")
    x = _Axis(0.0, max([plot.times[-1], *(time for time, _ in plot.marks)]) or 1.0, _LEFT, _RIGHT)
    y = _Axis(low - pad, high + pad, _BOTTOM, _TOP)
    parts = [*_windows(plot, x), *_grid(x, y), *_marks(plot, x), _signal(plot, x, y), *_limit(plot, y)]
    picture = tag("svg", *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=caption)
    return tag("figure", tag("figcaption", caption), picture)


def _windows(plot: Plot, x: _Axis) -> Iterator[Markup]:
    for start, stop in plot.windows:
        width = max(1.5, x.at(min(stop, x.high)) - x.at(start))
        yield tag("rect", class_="window", x=x.at(start), y=_TOP, width=width, height=_BOTTOM - _TOP)


def _grid(x: _Axis, y: _Axis) -> Iterator[Markup]:
    for value in y.ticks():
        yield tag("line", class_="grid", x1=_LEFT, x2=_RIGHT, y1=y.at(value), y2=y.at(value))
        yield tag("text", f"{value:.8g}", x=_LEFT - 5, y=y.at(value) + 4, text_anchor="end")
    for value in x.ticks():
        yield tag("line", class_="frame", x1=x.at(value), x2=x.at(value), y1=_BOTTOM, y2=_BOTTOM + 4)
        yield tag("text", f"{value:.8g} s", x=x.at(value), y=_BOTTOM + 16, text_anchor="middle")
    yield tag("rect", class_="frame", x=_LEFT, y=_TOP, width=_RIGHT - _LEFT, height=_BOTTOM - _TOP)


def _signal(plot: Plot, x: _Axis, y: _Axis) -> Markup:
    """Out along the highs and back along the lows. Where points are missing there is no line."""
    steps = [later - earlier for earlier, later in pairwise(plot.times)]
    usual = sorted(steps)[len(steps) // 2] if steps else 0.0
    breaks = [0, *(index for index, step in enumerate(steps, 1) if step > 1.9 * usual), len(plot.times)]
    outlines = []
    for start, stop in pairwise(breaks):
        highs, lows = ([*zip(plot.times, side, strict=True)][start:stop] for side in (plot.highs, plot.lows))
        outlines.append("M" + " ".join(f"{x.at(t):.1f},{y.at(value):.1f}" for t, value in highs + lows[::-1]) + "Z")
    return tag("path", class_="signal", d="".join(outlines))


def _limit(plot: Plot, y: _Axis) -> Iterator[Markup]:
    if plot.limit is not None:
        level = y.at(plot.limit)
        yield tag("line", class_="limit", x1=_LEFT, x2=_RIGHT, y1=level, y2=level)
        text = f"limit {plot.relation} {plot.limit:.12g} {plot.unit}"
        yield tag("text", text, class_="limit-name", x=_LEFT + 5, y=level + (12 if ">" in plot.relation else -4))


def _marks(plot: Plot, x: _Axis) -> Iterator[Markup]:
    """A name is left out where there is no room. The deciding moment comes last, so it is named first."""
    taken: dict[int, list[tuple[float, float]]] = {row: [] for row in _MARK_ROWS}
    for time, name in reversed(plot.marks):
        width = _LETTER * len(name)
        left = max(0.0, min(x.at(time) - width / 2, _WIDTH - width))
        free = (row for row in _MARK_ROWS[::-1] if all(left > b or left + width < a for a, b in taken[row]))
        line = tag("title", f"{name} at {time:.6g} s")
        yield tag("line", line, class_="mark", x1=x.at(time), x2=x.at(time), y1=_TOP - 3, y2=_BOTTOM)
        if row := next(free, None):
            taken[row].append((left, left + width))
            yield tag("text", name, x=left + width / 2, y=row, text_anchor="middle")
