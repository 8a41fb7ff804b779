"""When windows open and close. Times are in ticks."""

import math
from typing import Literal, NamedTuple

import numpy as np

from luncosim_runtime.verification.blocks import Block, in_ticks
from luncosim_runtime.verification.causes import Occurrence
from luncosim_runtime.verification.measures import EventName, Window
from luncosim_runtime.verification.probes import Gate
from luncosim_runtime.verification.timeline import Flags, just_after


class Edge(NamedTuple):
    """Just before this row of a block, a window opens, all that are open close, or the cause of their closing comes."""

    row: int
    kind: Literal["open", "close", "cause"]
    occurrence: Occurrence | None = None
    earliest: float = 0.0  # with `latest`, how far from the row's time sampling leaves it
    latest: float = 0.0
    is_first: bool = False  # no window was open
    is_again: bool = False  # it opens only because the last closed


class WindowClock:
    """Turns times, events and a gate into edges."""

    SAVED = ("_between", "_is_open", "is_spare", "missed")

    def __init__(self, window: Window, gate: Gate | None, tick_s: float) -> None:
        self._window = window
        self._gate = gate
        self._start, self._stop = (
            in_ticks(edge, tick_s) if isinstance(edge, float) else None for edge in (window.start, window.stop)
        )
        self._between = False  # after a `from` and before its `to`
        self._is_open = False
        self.is_spare = False  # what is open was opened by the event that closed the last, and may never close
        self.missed: Occurrence | None = None  # a `from` that a latched prim kept back while no window was open

    @property
    def awaits_stop(self) -> bool:
        return self._between and self._window.stop is not None and not self.is_spare

    def advance(self, block: Block) -> tuple[list[Edge], Flags, bool]:
        """The block's edges, the rows at which some window is open, and whether the gate's condition had no value."""
        inside = np.full(len(block.ticks), self._between)
        edges: list[Edge] = []
        for edge in self._candidates(block):
            found = edge.occurrence
            if edge.kind == "open" and found and found.kind != "raised":
                self.missed = self.missed or (found if found.kind == "relapse" and not self._between else None)
            elif edge.kind == "open" or self._between:
                reopens = edge.kind == "close" and self._window.at_each_stop
                self.is_spare = reopens or (
                    edge.kind == "open" and bool(edges and found) and edges[-1].occurrence is found
                )
                edges.append(edge._replace(is_first=not self._between))
                edges += [Edge(edge.row, "open", is_again=True)] * reopens
                self._between = inside[edge.row :] = edge.kind == "open" or reopens
        inside[0] = self._is_open
        is_undefined = bool(self._gate and (inside & self._gate.is_undefined(block.stretch))[1:].any())
        if self._gate:
            edges = self._gated(self._gate, block, inside, edges)
        self._is_open = bool(inside[-1])
        for found in self.closing(block):
            if not found.is_sharp and _is_in(block, cause := just_after(found.before)):
                edges.append(Edge(block.row_at(cause), "cause", found))
        return sorted(edges, key=lambda edge: (edge.row, edge.kind != "cause")), inside, is_undefined

    def opening(self, block: Block) -> list[Occurrence]:
        """The `from` events of this block, and those that are known to come later."""
        return _named(self._window.start, block)

    def closing(self, block: Block) -> list[Occurrence]:
        return _named(self._window.stop, block)

    def allows(self, block: Block) -> Flags | np.bool_:
        return self._gate.is_up(block.stretch) if self._gate else np.True_

    def _gated(self, gate: Gate, block: Block, inside: Flags, edges: list[Edge]) -> list[Edge]:
        inside[1:] &= gate.is_up(block.stretch)[1:]
        ungated = {(edge.row, edge.kind): edge for edge in edges}
        unknown = np.asarray(np.isnan([block.stretch.columns[slot] for slot in gate.slots]).any(axis=0))
        found = []
        for row in (np.flatnonzero(inside[1:] != inside[:-1]) + 1).tolist():
            tick = float(block.ticks[row])
            late = tick - float(block.ticks[row - 1]) if gate.continuous else min(tick, gate.lateness)
            edge = Edge(row, "open" if inside[row] else "close", None, -late, 0.0)
            if unknown[row - 1 if inside[row] else row]:  # it may have been open all through a log's gap
                edge = edge._replace(earliest=-math.inf) if inside[row] else edge._replace(latest=math.inf)
            found.append(ungated.get((row, edge.kind), edge)._replace(is_first=True))
        return found

    def _candidates(self, block: Block) -> list[Edge]:
        start, stop = self._window.start, self._window.stop
        # At one instant, times come first and events keep their order. An event that is both ends closes, then opens.
        edges = []
        if self._start is not None and _is_in(block, self._start):
            edges.append(Edge(block.row_at(self._start), "open"))
        if self._stop is not None and _is_in(block, self._stop):
            edges.append(Edge(block.row_at(self._stop), "close"))
        for found in block.occurrences:
            blur = found.earliest - found.moment, found.latest - found.moment
            closes = found.kind == "raised" or (found.kind != "unfinished" and self._window.at_each_stop)
            if closes and isinstance(stop, EventName) and stop.matches(found.event):
                edges.append(Edge(block.row_at(found.moment), "close", found, *blur))
            if isinstance(start, EventName) and start.matches(found.event):
                edges.append(Edge(block.row_at(found.moment), "open", found, *blur))
        return sorted(edges, key=lambda edge: edge.row)


def _is_in(block: Block, tick: float) -> bool:
    return bool((block.ticks[0] < tick or not block.first_row) and tick <= block.ticks[-1])


def _named(name: EventName | float | None, block: Block) -> list[Occurrence]:
    if not isinstance(name, EventName):
        return []
    return [
        found for found in (*block.occurrences, *block.coming) if found.kind == "raised" and name.matches(found.event)
    ]
