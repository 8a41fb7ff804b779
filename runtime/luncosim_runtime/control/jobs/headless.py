"""Runs at full speed, with no one watching."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from operator import attrgetter
from typing import NamedTuple, Self

from msgspec.structs import replace

from luncosim_core.diagnostics import InputError, Location, error, raise_errors, warning
from luncosim_core.launch import Launch, Outcome
from luncosim_core.readings import Event, LogLine
from luncosim_runtime.control.experiments import experiment_of, noted, set_up_target
from luncosim_runtime.policy.world import Dispatch
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import Progress, Setup, quietly

OnLine = Callable[[LogLine], None]
INTERRUPTED = warning("interrupted", "the run was interrupted; what ran is recorded, and judged as ending early")


class Ended(NamedTuple):
    """The events take memory in proportion to the run, so they wait on disk, apart from the outcome."""

    outcome: Outcome
    events: Sequence[Event]


class InOrder:
    """Passes lines on in order of time. An alarm is found only with its block of samples, so the rest wait for that."""

    def __init__(self, on_line: OnLine) -> None:
        self._on_line = on_line
        self._held: list[LogLine] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._release()

    def hold(self, line: LogLine) -> None:
        self._held.append(line)

    def follow(self, run: Run) -> None:
        run.simulation.master.tape.consumers.append(self._release)

    def _release(self, *_: object) -> None:
        lines, self._held = self._held, []
        for line in sorted(lines, key=attrgetter("time")):
            self._on_line(line)


def unheard(_line: LogLine) -> None:
    pass


def open_run(
    setup: Setup, on_line: OnLine = unheard, *, recorded: bool = True, start: Callable[[Run], None] = Run.start
) -> Run:
    """At tick 0, or wherever `start` leaves it."""

    @cache
    def dispatch() -> Dispatch:
        # Late, since the handlers are slow to import and most scripts send no command.
        from luncosim_runtime.control.handlers import from_script
        from luncosim_runtime.control.modes.live_run import LiveRun
        from luncosim_runtime.control.session import Session

        session = Session("", setup.name)
        session.show(LiveRun(run))
        return partial(from_script, session)

    run = noted(Run(setup, lambda *call: dispatch()(*call), on_line, recorded=recorded))
    try:
        start(run)
    except Exception:
        run.simulation.close()
        raise
    return run


def run_scene(launch: Launch, on_line: OnLine = unheard, progress: Progress = quietly) -> Outcome:
    outcome, events = play_scene(launch, on_line, progress)
    return replace(outcome, events=list(events))


def play_scene(launch: Launch, on_line: OnLine = unheard, progress: Progress = quietly) -> Ended:
    setup = set_up_target(launch, progress)
    raise_errors(setup.diagnostics)
    if setup.until is None:
        message = "nothing says when this run ends; pass --until SECONDS, or give the scene a case with `until`"
        raise InputError(error("no-end", message, Location(str(setup.assembly.mission.scene))))
    with InOrder(on_line) as lines:
        lines.follow(run := open_run(setup, lines.hold))
        return Ended(to_end(run, with_events=False), run.events)


def to_end(run: Run, *, with_events: bool = True) -> Outcome:
    with _stopping_on_signals(run) as received:
        run.advance((run.last_tick or 0) - run.clock.tick)
        outcome = replace(run.close(with_events=with_events), experiment=experiment_of(run.setup))
    return replace(outcome, diagnostics=[*run.diagnostics, INTERRUPTED]) if received else outcome


@contextmanager
def _stopping_on_signals(run: Run) -> Iterator[list[int]]:
    """End on a whole tick, so that the ports, the record and the verdicts agree. A second signal does not wait."""
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)
        run.simulation.master.interrupted = True

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
