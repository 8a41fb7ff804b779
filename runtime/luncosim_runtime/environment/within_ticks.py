"""Finds the shadows and outages that come and go within one long tick."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.traces import Trace, Tracing

FINEST_S = 1.0  # a tick, or a part of one, that is no longer is not looked into
_SLIGHT = 1e-3  # of a port's value, or of 1


class Mover(Protocol):
    def has_moved(self) -> bool: ...

    def corners(self) -> Sequence[float]:
        """The shares of the last tick at which one move gave way to another."""

    def show_at(self, share: float) -> None:
        """Write its ports as they were at that share of the last tick."""


class Calm(NamedTuple):
    """Nothing comes or goes up to a tick, so long as the bodies and the light keep their setting."""

    setting: tuple[float, ...] = ()
    until: int = 0
    lead: int = 2  # the ticks to try next

    def at(self, tick: int, numbers: Sequence[float], longest: int, holds_for: Callable[[int], bool]) -> "Calm":
        if (setting := tuple(numbers)) != self.setting:
            return Calm(setting)
        if tick <= self.until:
            return self
        if holds_for(self.lead):
            return Calm(setting, tick - 1 + self.lead, min(2 * self.lead, longest))
        return Calm(setting, 0, max(self.lead // 4, 2))


def walk(movers: Collection[Mover], parts: int, tick_s: float, look: Callable[[float, float, bool], bool]) -> None:
    """From a tick's start to its end, by shares of it. A part is halved until `look` takes it, or has to."""
    ends = {at / parts for at in range(1, parts + 1)}.union(*(it.corners() for it in movers))
    start, ahead = 0.0, sorted(ends, reverse=True)
    while ahead:
        if look(start, ahead[-1], (ahead[-1] - start) * tick_s <= FINEST_S):
            start = ahead.pop()
        else:
            ahead.append((start + ahead[-1]) / 2)


def trace_pulses(tracing: Tracing, slots: Sequence[int], tick: int, shares: Sequence[float], rows: Values) -> None:
    """Of each port that left the range of its two samples."""
    ends = rows[[0, -1]]
    slack = _SLIGHT * np.maximum(np.abs(ends).max(axis=0), 1)
    is_pulse = ((rows < ends.min(axis=0) - slack) | (rows > ends.max(axis=0) + slack)).any(axis=0)
    ticks = np.repeat(tick - 1 + np.array(shares), 2)[1:]
    for at in np.flatnonzero(is_pulse).tolist():
        held = np.repeat(rows[:, at], 2)[:-1]
        is_kept = np.concatenate(([True], (held[:-2] != held[1:-1]) | (held[1:-1] != held[2:]), [True]))
        tracing.keep(Trace([slots[at]], ticks[is_kept], held[is_kept, np.newaxis]))
