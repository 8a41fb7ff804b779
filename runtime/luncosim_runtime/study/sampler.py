"""Reads ports at a log's times while a run goes on."""

from collections.abc import Callable, Sequence

import numpy as np

from luncosim_core.readings import Event
from luncosim_core.studies import Sampling
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.run.run import Run


class Sampler:
    """Between two samples a port is on a straight line. A time that the run does not reach has NaN."""

    def __init__(self, sampling: Sampling) -> None:
        self._sampling = sampling
        self._last: tuple[Ticks, Values] | None = None
        self._found = [np.full(len(it) // 8, np.nan) for it in sampling.times]
        self._slots: list[int] = []
        self._ticks: list[Values] = []

    def starting(self, start: Callable[[Run], None]) -> Callable[[Run], None]:
        def listen_and_start(run: Run) -> None:
            self._slots = [run.setup.assembly.slots_by_name[it] for it in self._sampling.ports]
            self._ticks = [
                np.minimum(np.frombuffer(it) / run.clock.tick_s, run.last_tick or 0) for it in self._sampling.times
            ]
            run.simulation.master.tape.consumers.append(self._feed)
            start(run)

        return listen_and_start

    def _feed(self, ticks: Ticks, rows: Values, _events: Sequence[Event], _curves: Curves) -> None:
        rows = rows[:, self._slots]
        if self._last:
            ticks, rows = np.append(self._last[0], ticks), np.vstack((self._last[1], rows))
        self._last = ticks[-1:], rows[-1:]
        for wanted, found, column in zip(self._ticks, self._found, rows.T, strict=True):
            within = slice(wanted.searchsorted(ticks[0]), wanted.searchsorted(ticks[-1], "right"))
            found[within] = np.interp(wanted[within], ticks, column)

    @property
    def samples(self) -> bytes:
        return np.concatenate(self._found).tobytes()
