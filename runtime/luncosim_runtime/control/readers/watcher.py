"""What a screen shows of a run."""

from time import monotonic, thread_time

from luncosim_core.commands import CommandError, Watch
from luncosim_core.readings import (
    Frame,
    PortReading,
    RequirementResult,
    RunStatus,
)
from luncosim_runtime.control.readers.history import PortHistory, ticks_a_sample
from luncosim_runtime.control.readers.log import Log
from luncosim_runtime.control.readers.snapshot import WiringSnapshot
from luncosim_runtime.run.run import Run

_REST_FACTOR = 100  # so that judging many requirements for the screen takes a hundredth of a playing run's time
_LONGEST_REST_S = 1.0


class Watcher:
    def __init__(self, run: Run, log: Log) -> None:
        self._run = run
        self.log = log
        self._history = PortHistory(len(run.simulation.table.ports), ticks_a_sample(run.clock.tick_s, run.setup.until))
        run.simulation.master.tape.consumers.append(self._history.feed)
        run.simulation.master.tape.previewers.append(self._history.feed)
        self._judged_at: tuple[int, str] | None = None
        self._requirements: list[RequirementResult] = []
        self._revision = 0
        self._rests_until = 0.0

    def recall(self) -> None:
        """What the run recorded before it was watched."""
        self._history.recall(self._run.record.path)

    def frame(self, watch: Watch, status: RunStatus) -> Frame:
        cells = self._run.simulation.table.cells
        if not all(0 <= slot < len(cells) for slot in watch.slots):
            raise CommandError(f"slots run from 0 to {len(cells) - 1}; take them from Describe")
        self._run.flush()  # the trends and ages must not wait for the next verdicts
        self._judge(is_playing=status.state == "running")
        lines = self.log.matching(watch.log_filter, watch.log_severity)
        start = max(0, len(lines) - watch.log_rows) if watch.log_start is None else watch.log_start
        return Frame(
            status=status,
            ports=self._readings(watch),
            log_length=len(lines),
            log_start=start,
            log=lines[start : start + watch.log_rows],
            requirements=None if watch.requirements_revision == self._revision else self._requirements,
            requirements_revision=self._revision,
        )

    def _readings(self, watch: Watch) -> dict[int, PortReading]:
        table, clock, now = self._run.simulation.table, self._run.clock, WiringSnapshot(self._run)
        readings = {}
        pasts, changes = self._history.recent(watch.slots, watch.history), self._history.last_changes(watch.slots)
        for slot, past, changed_at in zip(watch.slots, pasts, changes, strict=True):
            if (age := now.age(slot)) is None:
                age = clock.time_of(clock.tick - changed_at)
            readings[slot] = PortReading(table.cells[slot], past, age, table.is_overridden(slot))
        return readings

    def _judge(self, *, is_playing: bool) -> None:
        run = self._run
        if self._judged_at == (run.clock.tick, run.ending) or (is_playing and monotonic() < self._rests_until):
            return
        self._judged_at, began = (run.clock.tick, run.ending), thread_time()
        requirements = run.requirements(run.ending)
        self._rests_until = monotonic() + min(_LONGEST_REST_S, _REST_FACTOR * (thread_time() - began))
        if requirements != self._requirements:
            self._requirements = requirements
            self._revision += 1
