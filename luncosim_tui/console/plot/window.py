"""The stretch of ticks that a plot shows, and what the run has told of it."""

import math
from dataclasses import dataclass, field

from luncosim_core.commands.plots import GRAIN, Mark, PlotPorts, Span, Traces

_FIRST_SPAN_S = 30
FIRST_READING = 100_000  # ticks
_SETTLED_AT_ONCE = 4  # columns; each time, the query changes and is sent without waiting


@dataclass(frozen=True)
class TimeWindow:
    start: int
    stride: int  # ticks in a column
    columns: int

    @property
    def stop(self) -> int:
        return self.start + self.stride * self.columns

    def column_of(self, tick: int) -> int | None:
        return (tick - self.start) // self.stride if self.start <= tick < self.stop else None

    def around(self, tick: int) -> "TimeWindow":
        return TimeWindow(max(0, tick // self.stride - self.columns // 2) * self.stride, self.stride, self.columns)


def allowed_stride(least: float) -> int:
    return max(1, math.ceil(least)) if least <= GRAIN else math.ceil(least / GRAIN) * GRAIN


def whole_run(last_tick: int, end_tick: int | None, tick_s: float, columns: int) -> TimeWindow:
    """It doubles when the trace has filled it, and is otherwise still. It reaches no further than a known end."""
    ticks = max(columns, round(_FIRST_SPAN_S / tick_s))
    while ticks <= last_tick:
        ticks *= 2
    if end_tick is not None and last_tick <= end_tick:
        ticks = min(ticks, end_tick + 1)
    return TimeWindow(0, allowed_stride(ticks / columns), columns)


@dataclass
class Picture:
    """A column that the run has passed never changes, so only the others are asked for again."""

    ports: tuple[str, ...]
    window: TimeWindow
    spans: dict[str, list[Span | None]] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)
    revision: int = 0  # counts the replies
    is_partial: bool = False  # the run has more to tell of it already
    _settled: int = 0  # columns
    _latest: Traces | None = None

    def query(self, as_of: int) -> PlotPorts | None:
        start, stride = self.window.start + self._settled * self.window.stride, self.window.stride
        return PlotPorts(self.ports, start, stride, self._asked, as_of) if self._asked else None

    @property
    def _asked(self) -> int:
        """Columns. A long record is read in parts that double, so that its start is seen while the rest is read."""
        part = max(_SETTLED_AT_ONCE, FIRST_READING // self.window.stride, self._settled)
        return min(part, self.window.columns - self._settled)

    def accept(self, traces: Traces) -> None:
        """The reply to `query`."""
        if traces == self._latest:
            return
        window, settled = self.window, self._settled
        for port, spans in zip(self.ports, traces.spans, strict=True):
            self.spans[port] = self.spans.get(port, [])[:settled] + spans
        self.marks = [mark for mark in self.marks if mark.tick < window.start + settled * window.stride] + traces.marks
        self._latest = traces
        self.revision += 1
        told = settled + self._asked
        passed = min(told, (traces.ticks - window.start) // window.stride)
        self.is_partial = told < window.columns and window.start + told * window.stride < traces.ticks
        if passed == window.columns or passed >= settled + _SETTLED_AT_ONCE:
            self._settled, self._latest = passed, None
