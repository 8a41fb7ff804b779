"""Keeps a live run in step with the wall clock."""

import math
from collections.abc import Callable

from luncosim_runtime.control.session import Session
from luncosim_runtime.run.recorded import Run

_SLICE_S = 0.01  # of ticking, before the clients are served again
_MOST_BEHIND_S = 0.5  # a run that is further behind, as after a suspend, does not race to catch up
_SAVE_EVERY_S = 0.4
_MEASURE_EVERY_S = 1.0


class Pacer:
    def __init__(self, session: Session, run: Run, now: Callable[[], float]) -> None:
        self._session = session
        self._run = run
        self._now = now
        self._owed_s = 0.0  # mission time
        self._last = self._saved = now()
        self._pace: float | None = None
        self._measured = self._last, 0.0

    def work(self) -> float | None:
        """Run what is due. Gives the seconds until there is more to do, or None if that takes a command."""
        session, run, now = self._session, self._run, self._now()
        tick_s, pace = run.clock.tick_s, session.rate if session.state == "running" else None
        if self._pace is not None:
            most = _MOST_BEHIND_S * self._pace + tick_s
            self._owed_s = min(self._owed_s + (now - self._last) * self._pace, most)
        self._last = now
        if pace != self._pace:
            self._owed_s = min(self._owed_s, tick_s)
            self._pace, self._measured, session.achieved_rate = pace, (now, run.clock.time), pace or 0.0
        if session.steps:
            session.steps -= self._advance(session.steps, now)
        elif pace:
            self._owed_s -= tick_s * self._advance(math.floor(self._owed_s / tick_s + 1e-9), now)
            self._measure(now)
        if run.fault or run.simulation.terminated:
            session.steps = 0
        idle = not session.steps and session.state != "running"
        if idle or now - self._saved >= _SAVE_EVERY_S:
            self._saved = now
            run.save()
        if idle:
            self._pace = None
            return None
        return 0.0 if session.steps else min(_SAVE_EVERY_S, max(0.0, (tick_s - self._owed_s) / session.rate))

    def _advance(self, ticks: int, began: float) -> int:
        run, first, batch = self._run, self._run.clock.tick, 1
        ends = self._session.playing and run.last_tick is not None and first < run.last_tick
        goal = min(first + ticks, run.last_tick) if ends and run.last_tick else first + ticks
        run.simulation.master.interrupted = False  # a script's pause has had its effect
        while run.clock.tick < goal and not (run.fault or run.simulation.terminated):
            run.advance(min(batch, goal - run.clock.tick))
            batch *= 2
            if self._now() - began > _SLICE_S or run.simulation.master.interrupted:
                break
        if ends and run.clock.tick == run.last_tick:
            self._session.playing = False
        return run.clock.tick - first

    def _measure(self, now: float) -> None:
        since, mission_time = self._measured
        clock = self._run.clock
        # Over several ticks at least, or a slow rate would read as zero.
        if now - since >= max(_MEASURE_EVERY_S, 20 * clock.tick_s / self._session.rate):
            self._session.achieved_rate = (clock.time - mission_time) / (now - since)
            self._measured = now, clock.time
