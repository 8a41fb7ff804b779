"""When windows open and close."""

import math
from typing import NamedTuple

import numpy as np

from luncosim_runtime.verification.measures import EventName, Window
from luncosim_runtime.verification.probes import Block, Flags

_SLACK = 1e-6  # ticks; 0.1 s is six ticks of 1/60 s, whichever way the division rounds


class Edge(NamedTuple):
    """A window opens, or all that are open close, just before this row of a block is sampled."""

    row: int
    opens: bool


def last_tick(seconds: float, tick_s: float) -> int:
    return math.floor(seconds / tick_s + _SLACK)


class WindowClock:
    """Turns times, events and a gate into edges."""

    def __init__(self, window: Window, gate: int | None, tick_s: float, until: float | None) -> None:
        self._window = window
        self._gate = gate
        self._start = self._tick(window.start, tick_s)
        self._stop = self._tick(window.stop, tick_s)
        if self._stop is not None and isinstance(window.stop, float) and until is not None and window.stop <= until:
            self._stop = min(self._stop, last_tick(until, tick_s))
        self._between = False  # after a `from` and before its `to`
        self.is_open = False

    @property
    def awaits_stop(self) -> bool:
        return self._between and self._window.stop is not None

    def advance(self, block: Block) -> tuple[list[Edge], Flags]:
        """The block's edges, and the rows at which some window is open."""
        inside = np.full(len(block.rows), self._between)
        edges = []
        for edge in self._candidates(block):
            if edge.opens or self._between:
                self._between = inside[edge.row :] = edge.opens
                edges.append(edge)
        if self._gate is not None:
            inside &= block.rows[:, self._gate] >= 0.5
            changes = np.flatnonzero(inside != np.concatenate(([self.is_open], inside[:-1])))
            edges = list(map(Edge, changes.tolist(), inside[changes].tolist()))
        self.is_open = bool(inside[-1])
        return edges, inside

    def _candidates(self, block: Block) -> list[Edge]:
        start, stop = self._window.start, self._window.stop
        ticks = range(block.first_tick, block.first_tick + len(block.rows))
        # Within a tick, times come first and events keep their order. An event that is both ends closes, then opens.
        found = [(tick, opens) for tick, opens in ((self._start, True), (self._stop, False)) if tick is not None]
        for event in block.events:
            if isinstance(stop, EventName) and stop.matches(event):
                found.append((event.tick, False))
            if isinstance(start, EventName) and start.matches(event):
                found.append((event.tick, True))
        edges = [Edge(tick - block.first_tick, opens) for tick, opens in found if tick in ticks]
        return sorted(edges, key=lambda edge: edge.row)

    @staticmethod
    def _tick(edge: EventName | float | None, tick_s: float) -> int | None:
        return math.ceil(edge / tick_s - _SLACK) if isinstance(edge, float) else None
