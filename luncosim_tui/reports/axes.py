"""The frame, scales and caption of a figure in SVG."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from luncosim_core.dates import axis_marks
from luncosim_tui.reports.markup import Markup, tag

WIDTH, HEIGHT = 520, 190
LEFT, RIGHT, TOP, BOTTOM = 62, 505, 30, 168


@dataclass(frozen=True)
class Axis:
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


def axis_around(low: float, high: float, start: float, end: float, room: float = 0.12) -> Axis | None:
    """With some room at both ends. None if the values are too large to draw."""
    pad = max((high - low) * room, abs(high) * 1e-5) if high - low > 1e-200 else abs(high) * 0.1 + 1e-3
    return Axis(low - pad, high + pad, start, end) if math.isfinite(high - low + 2 * pad) else None


def date_labels(x: Axis, zero: float = 0.0) -> Iterator[tuple[float, str]]:
    """For an axis of the seconds since that instant."""
    marks = axis_marks(zero + x.low, zero + x.high, (x.high - x.low) / 6)
    return ((x.at(instant - zero), label) for instant, label in marks)


def grid(y: Axis, labels: Iterable[tuple[float, str]]) -> Iterator[Markup]:
    """The labels go along the bottom, each at its place in the picture."""
    for value in y.ticks():
        yield tag("line", class_="grid", x1=LEFT, x2=RIGHT, y1=y.at(value), y2=y.at(value))
        yield tag("text", f"{value:.8g}", x=LEFT - 5, y=y.at(value) + 4, text_anchor="end")
    for place, label in labels:
        yield tag("line", class_="frame", x1=place, x2=place, y1=BOTTOM, y2=BOTTOM + 4)
        yield tag("text", label, x=place, y=BOTTOM + 16, text_anchor="middle")
    yield tag("rect", class_="frame", x=LEFT, y=TOP, width=RIGHT - LEFT, height=BOTTOM - TOP)


def captioned(caption: str, parts: Iterable[Markup]) -> Markup:
    picture = tag("svg", *parts, viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=caption)
    return tag("figure", tag("figcaption", caption), picture)
