"""Keeps a live run in step with the wall clock."""

import math
from collections.abc import Callable

from luncosim_core.commands import LAGGING_BELOW
from luncosim_runtime.control.modes.transport import Transport
from luncosim_runtime.cosim.stopwatch import Stopwatch
from luncosim_runtime.run.run import Run

_SLICE_S = 0.01  # of ticking, before the clients are served again
_MOST_BEHIND_S = 0.5  # a run that is further behind, as after a suspend, does not race to catch up
_SAVE_EVERY_S = 0.4
_MEASURE_EVERY_S = 1.0
_MANY_TICKS = 10**9


class Pacer:
    def __init__(self, run: Run, transport: Transport, now: Callable[[], float]) -> None:
        self.achieved_rate = 0.0
        self.slowest = ""  # the participant, while the run lags
        self._transport = transport
        self._run = run
        self._now = now
        self._owed_s = 0.0  # mission time
        self._last = self._saved = now()
        self._pace: float | None = None
        self._measured = self._last, 0.0
        self._stopwatch: Stopwatch | None = None

    def work(self) -> float | None:
        """Run what is due. Gives the seconds until there is more to do, or None if that takes a command."""
        transport, run, now = self._transport, self._run, self._now()
        tick_s, pace = run.clock.tick_s, transport.rate if self._is_running() else None
        if self._pace is not None:
            most = _MOST_BEHIND_S * self._pace + tick_s
            self._owed_s = min(self._owed_s + (now - self._last) * self._pace, most)
        self._last = now
        if pace != self._pace:
            self._owed_s = min(self._owed_s, tick_s)
            self._pace, self._measured, self.achieved_rate = pace, (now, run.clock.time), pace or 0.0
        if transport.steps:
            transport.count_steps(self._advance(transport.steps, now))
        elif pace and run.goal:
            self._owed_s = 0.0
            self._advance(_MANY_TICKS, now)
            self._measure(now)
        elif pace:
            self._owed_s -= tick_s * self._advance(math.floor(self._owed_s / tick_s + 1e-9), now)
            self._measure(now)
        if run.fault or run.simulation.terminated:
            transport.count_steps(transport.steps)
        idle = not transport.steps and not self._is_running()
        if idle or now - self._saved >= _SAVE_EVERY_S:
            self._saved = now
            run.save()
        if idle:
            self._pace = run.goal = None
            self._blame(lags=False)
            return None
        if transport.steps or run.goal:
            return 0.0
        return min(_SAVE_EVERY_S, max(0.0, (tick_s - self._owed_s) / transport.rate))

    def _is_running(self) -> bool:
        return self._transport.playing and not (self._run.fault or self._run.simulation.terminated)

    def _advance(self, ticks: int, began: float) -> int:
        run, first, batch = self._run, self._run.clock.tick, 1
        last = min(first + ticks, self._next_pause(first))
        run.simulation.master.interrupted = False  # a script's pause has had its effect
        while run.clock.tick < last and not (run.fault or run.simulation.terminated):
            run.advance(min(batch, last - run.clock.tick))
            batch *= 2
            if self._now() - began > _SLICE_S or run.simulation.master.interrupted:
                break
        if run.clock.tick == self._next_pause(first):  # again, since an awaited event sets its own tick
            self._transport.pause()
        return run.clock.tick - first

    def _next_pause(self, after: int) -> int:
        """A goal in time carries a run past its end, as continuing does."""
        run = self._run
        tick = run.goal.tick if run.goal and run.goal.tick is not None else run.last_tick
        return tick if self._transport.playing and tick is not None and tick > after else after + _MANY_TICKS + 1

    def _measure(self, now: float) -> None:
        since, mission_time = self._measured
        transport, clock = self._transport, self._run.clock
        # Over several ticks at least, or a slow rate would read as zero.
        if now - since >= max(_MEASURE_EVERY_S, 20 * clock.tick_s / transport.rate):
            self.achieved_rate = (clock.time - mission_time) / (now - since)
            self._measured = now, clock.time
            self._blame(lags=not self._run.goal and self.achieved_rate < LAGGING_BELOW * transport.rate)

    def _blame(self, *, lags: bool) -> None:
        self.slowest = self._stopwatch.slowest() if lags and self._stopwatch else ""
        self._stopwatch = Stopwatch() if lags else None
        self._run.simulation.time_with(self._stopwatch)
