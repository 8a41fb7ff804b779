"""Cuts a run into the blocks that a case's measures read. Times are in ticks.

An event is raised after its cause, so rows are held back until no later event can bear on them.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.readings import Event
from luncosim_runtime.cosim.clock import SHARP, instants
from luncosim_runtime.cosim.rows import Ticks, ticks_around
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.verification.causes import Causes, Occurrence
from luncosim_runtime.verification.delays import Delay, DelayLine
from luncosim_runtime.verification.facts import SceneFacts
from luncosim_runtime.verification.measures import EventName, Window
from luncosim_runtime.verification.strides import pieces
from luncosim_runtime.verification.timeline import Flags, Floats, Stretch, Timeline, has_stride, just_after, just_before


class Block(Struct, frozen=True):
    """Consecutive rows. Row 0 is the last of the block before, and is there only to lead into the others."""

    first_row: int  # the number of row 1, from the start of the run
    stretch: Stretch
    occurrences: Sequence[Occurrence]  # those that come in it, in order
    coming: Sequence[Occurrence]  # those that come later, and are known
    timeline: Timeline  # which reaches as far to each side as their causes do

    @property
    def ticks(self) -> Floats:
        return self.stretch.ticks

    def row_at(self, tick: float) -> int:
        """The first from that time on."""
        return 1 + int(np.searchsorted(self.ticks[1:], tick))


def in_ticks(seconds: float, tick_s: float) -> float:
    return float(instants(seconds / tick_s, tick_s))


class Blocks:
    SAVED = ("_latest", "_causes", "_timeline", "_waiting", "given", "_rows")

    def __init__(
        self,
        slots: set[int],
        windows: Sequence[Window],
        causes: Causes,
        until: float | None,
        facts: SceneFacts,
        tick_s: float,
        ahead: float,
        is_plain: Callable[[Stretch], Flags],
        between: Callable[[Stretch, Timeline], list[Floats]],
        delays: Sequence[Delay] = (),
    ) -> None:
        """A measure may look `ahead` of a row. `is_plain` says in which strides the measures need no more rows.

        `between` gives the rows that they need between two others.
        """
        self._is_plain, self._between = is_plain, between
        self._latest = -1.0  # the last tick that has come
        self._causes = causes
        self.slots = slots | self._causes.slots
        blank = [slot for slot in slots - causes.slots if facts.port(slot).starts_blank]
        self.lag = math.ceil(max(causes.reach, ahead, bool(blank)))  # how far rows are held back
        continuous = {slot: facts.port(slot).continuous for slot in sorted(self.slots)}
        lines = [DelayLine(it, facts.added) for it in delays]
        self._timeline = Timeline(continuous, blank, self.lag, lines, is_log=facts.is_log)
        self._end = math.inf if until is None else in_ticks(until, tick_s)
        self._before_end = float(np.ceil(self._end)) - 1
        edges = [edge for window in windows for edge in (window.start, window.stop)]
        self._edge_names = {edge for edge in edges if isinstance(edge, EventName)}
        stops = [in_ticks(window.stop, tick_s) for window in windows if isinstance(window.stop, float)]
        self._marks = [*(in_ticks(it, tick_s) for it in edges if isinstance(it, float)), *map(just_before, stops)]
        self._patience = max(causes.patience, ahead)
        self._waiting: list[Occurrence] = []
        self.given = -math.inf  # the time of the last row given out
        self._rows = 0

    @property
    def is_complete(self) -> bool:
        return self.given >= self._end

    def feed(
        self, ticks: Ticks, rows: Floats, events: Sequence[Event], curves: Curves, relapses: Sequence[Event] = ()
    ) -> Iterator[Block]:
        if self.is_complete:
            return
        self._latest = float(ticks[-1])
        self._timeline.extend(ticks, rows, curves)
        for found in self._causes.occurrences(events, relapses, self._timeline):
            if found.moment <= self._end:
                self._waiting.append(replace(found, moment=max(found.moment, just_after(self.given))))
        self._waiting.sort(key=attrgetter("moment"))
        # A slow model's event waits for the model's next sample, which may come after the case's end.
        is_over = self._latest >= self._end + self._patience
        # A cut inside a stride would make the rounding of a sum depend on the blocks.
        settled = self._timeline.last_row_by(min(self._latest - self.lag, self._before_end))
        yield from self._up_to(self._end if is_over else settled)

    def rest(self, is_last_tick: bool) -> Iterator[Block]:
        """When the run stops. At its last tick, no event is left waiting for a sample."""
        latest = self._latest
        if latest >= self._end and not is_last_tick:
            latest = self._before_end
        yield from self._up_to(min(latest, self._end))

    def _up_to(self, stop: float) -> Iterator[Block]:
        if stop <= self.given or stop < 0:
            return
        if stop == self._end:
            self._waiting += self._causes.unfinished(stop, self._timeline)
        marks = [*self._marks, *self._marks_of_events()]
        stretch = self._timeline.marked(self.given, stop, marks, self._near_events())
        if has_stride(stretch.ticks):
            parts = pieces(stretch.ticks, lambda places: self._is_plain(self._timeline.at(places)))
            stretch = self._timeline.at(np.unique(np.concatenate(list(parts))))
        if found := self._between(stretch, self._timeline):
            if has_stride(stretch.ticks):
                around = ticks_around(np.concatenate(found))
                found.append(around[(around > stretch.ticks[0]) & (around < stop)])
            stretch = self._timeline.at(np.unique(np.concatenate((stretch.ticks, *found))))
        if not self._rows and stop:  # nothing leads into tick 0 but itself
            columns = {slot: np.concatenate((column[:1], column)) for slot, column in stretch.columns.items()}
            stretch = Stretch(np.concatenate((stretch.ticks[:1], stretch.ticks)), columns)
        count = sum(found.moment <= stop for found in self._waiting)
        inside, self._waiting = self._waiting[:count], self._waiting[count:]
        yield Block(self._rows, stretch, inside, self._waiting, self._timeline)
        self.given, self._rows = stop, self._rows + len(stretch.ticks) - 1
        self._timeline.forget_before(stop - self.lag - self._causes.memory - 2)

    def _marks_of_events(self) -> Iterator[float]:
        for found in self._waiting:
            yield found.moment
            if any(name.matches(found.event) for name in self._edge_names):
                yield from (found.before, found.first, found.held)
                yield from () if found.is_sharp else (just_after(found.before),)

    def _near_events(self) -> Iterator[float]:
        """The other times at which a stride must have rows on both sides."""
        yield self._end
        for found in self._waiting:
            yield from (found.event.tick, *(tick for it in found.collisions for tick in (it.tick - 1, it.tick)))
            yield from () if found.is_sharp else (found.before + SHARP, found.first + SHARP)
