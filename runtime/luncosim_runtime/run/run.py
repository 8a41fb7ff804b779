"""A simulation with its monitors and, unless it is only to be judged, its recording."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from heapq import merge
from itertools import islice, takewhile
from operator import attrgetter
from time import perf_counter
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import astuple, replace

from luncosim_core.commands import Command, CommandError
from luncosim_core.dates import date_at
from luncosim_core.diagnostics import Diagnostic, FaultError, error, raise_errors
from luncosim_core.launch import Outcome
from luncosim_core.readings import Event, EventSeverity, LogLine, RequirementResult
from luncosim_runtime.cosim.catching_up import Samples
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.saving import BadStateError
from luncosim_runtime.evidence.keeping import Provenance
from luncosim_runtime.policy.world import Dispatch
from luncosim_runtime.record.restore_sources import Checkpoint, PastRun
from luncosim_runtime.record.spool import SpooledList
from luncosim_runtime.record.writer import RecordWriter, as_json
from luncosim_runtime.run.aims import misaimed
from luncosim_runtime.run.alarms import Alarms
from luncosim_runtime.run.briefing import Briefing
from luncosim_runtime.run.checkpoints import Checkpoints
from luncosim_runtime.run.details import with_details, with_script_details
from luncosim_runtime.run.event_lines import line_of_event
from luncosim_runtime.run.evidence import keep_evidence
from luncosim_runtime.run.recording import Parent, Recording, now
from luncosim_runtime.run.saved_state import restore_run, save_run
from luncosim_runtime.run.script_doubts import compared_ports, groundless, other_values, outputs_named
from luncosim_runtime.run.script_text import misread_limits, unshown
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.run.simulation import Simulation
from luncosim_runtime.run.verdict import AuthoredVerdict, loosened_limits, outdated_limits, scripted_rows
from luncosim_runtime.run.withheld import hidden, misnamed, uncarried, unfelt, unmeant, unmeasured, unrun
from luncosim_runtime.verification import AnyCase, Ending, ScriptedCase, scene_coverage
from luncosim_runtime.verification.uncertainty import Judged

MAX_TICKS = 20_000  # that a script is given for its verdict
_NOTES_KEPT = 50  # the log has them all


class Goal(Struct, frozen=True):
    """Where a live run is to pause."""

    tick: int | None
    event: str | None


class Run:
    def __init__(
        self,
        setup: Setup,
        dispatch: Dispatch,
        on_line: Callable[[LogLine], None],
        *,
        recorded: bool = True,
        parent: Parent | None = None,
    ) -> None:
        """Raises InputError unless the setup is sound. A later fault is kept in `fault`, never raised.

        A run that is not recorded raises no alarms and takes no command from outside. Close only its simulation.
        """
        raise_errors(setup.diagnostics)
        self.setup = setup
        self.what_if = setup.what_if
        self.authored = AuthoredVerdict(setup.assembly.dangling)
        self.counts = True  # as evidence, unless it is a what-if
        self._problems: list[Diagnostic] = []
        self.fault: Diagnostic | None = None
        self.faulted = ""  # the prim
        self.pauses_on_verdict = False
        self.goal: Goal | None = None
        self.notes = deque[LogLine](maxlen=_NOTES_KEPT)
        self.wall_s = 0.0
        self._on_line = on_line
        self._last_fault: Diagnostic | None = None  # one that came once every case was over
        self._late: list[Event] = []  # what on_stop raised
        self._recording: Recording | None = None
        self.simulation = Simulation(setup, dispatch, self._note_event, self._say)
        self.clock = self.simulation.clock
        self.last_tick = None if setup.until is None else ticks_in(setup.until, self.clock.tick_s)
        self.simulation.master.tape.consumers.append(setup.monitors.feed)
        self.alarms = Alarms(setup, self.simulation, self.log)
        self.checkpoints = Checkpoints(self.simulation.master.tape, self.clock, self.saved_state)
        if recorded:
            self._recording = Recording(setup, self.simulation, self._warn, parent)
            self.alarms.keep_in(self.record)
            self.checkpoints.keep_in(self.record)

    @property
    def _kept(self) -> Recording:
        if not self._recording:
            raise CommandError("this run keeps no record; repeat it with `run`", CommandError.WRONG_STATE)
        return self._recording

    @property
    def record(self) -> RecordWriter:
        return self._kept.record

    @property
    def briefing(self) -> Briefing:
        return self._kept.briefing

    @property
    def events(self) -> SpooledList[Event]:
        return self._kept.events

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [
            *self.setup.diagnostics,
            *self.simulation.warnings.values(),
            *self._problems,
            *filter(None, [self.fault]),
        ]

    @property
    def ending(self) -> Ending:
        if self.fault:
            return "fault"
        at_end = self.last_tick is not None and self.clock.tick >= self.last_tick
        return "finished" if at_end else "stopped" if self.simulation.terminated else "running"

    def start(self) -> None:
        with self._catching_faults():
            self.simulation.master.start()

    def saved_state(self) -> bytes:
        """At a tick that was sampled, with no command waiting. Raises CannotSaveError."""
        self.simulation.master.tape.flush()
        return save_run(self.simulation, self._stateful, self.simulation.inputs.recorded_names())

    def start_from(self, saved: bytes, samples: Samples) -> None:
        """In place of `start`. `samples` are those that led there. Raises BadStateError."""
        names = {recorded: name for name, recorded in self.simulation.inputs.recorded_names().items()}
        restore_run(saved, samples, self.simulation, self._stateful, names)

    def take_up(self, parent: PastRun, checkpoint: Checkpoint) -> None:
        """In place of `start`. Its record and its log get the parent's, up to there. Raises BadStateError."""
        self.start_from(checkpoint.state, partial(_samples_of, parent))
        if self.clock.tick != checkpoint.tick:
            raise BadStateError("it is another tick's")
        self.record.copy_past(parent, checkpoint)
        for event in takewhile(lambda it: it.tick <= checkpoint.tick, parent.each_event()):
            self.record.add_events([event])
            self.events.append(event)
        of_events = filter(None, (line_of_event(event, self._path_of) for event in self.events))
        for line in merge(of_events, islice(parent.each_log_line(), checkpoint.lines), key=attrgetter("time")):
            self._on_line(line)

    @property
    def _stateful(self) -> list[object]:
        """The runs of a study share one state from before they depart, and each has wire faults of its own."""
        is_shared = self.setup.launch.departure and not self._recording
        recorded = (self.alarms, self.briefing, self.notes) if self._recording else ()
        return [self.setup.monitors, self.authored, *recorded, None if is_shared else self.simulation.failures]

    def advance(self, ticks: int) -> None:
        if self.fault or self.simulation.terminated:
            return
        began = perf_counter()
        with self._catching_faults(), self.checkpoints:
            self.simulation.master.advance(ticks)
        self.wall_s += perf_counter() - began

    def fail(self, problem: FaultError) -> None:
        """Only the first fault counts."""
        if self.fault:
            return
        time = self.clock.time if problem.time is None else problem.time
        problem = self.setup.assembly.blame(problem)
        subject = ".".join(filter(None, (problem.participant, problem.variable)))
        message = f"fault in {subject} at {round(time, 6):.15g} s: {problem.message}"
        self.fault, self.faulted = error(problem.kind, message, problem.at), problem.participant
        self.log(LogLine(self.clock.time, "fault", str(self.fault), problem.participant, "critical"))

    def queue(self, command: Command[Any], sender: str, apply: Callable[[], None]) -> None:
        """Take a state-changing command from outside. It is on disk before it is acknowledged."""
        name, parameters = type(command).__name__, as_json(command)
        line = LogLine(self.clock.time, "command", f"{command!s:.200}", sender)
        with self._catching_faults():
            self.simulation.master.cut_stride()
        self.flush()
        self.record.add("commands", self.clock.tick + 1, now(), sender, name, parameters)
        self.record.add("log", *astuple(line))
        self.record.note(what_if=True)
        try:
            self.record.commit(wait=True)
        except FaultError as problem:
            self.fail(problem)
            raise CommandError(f"{name} is refused, since the record {problem.message}") from None
        self.what_if = True
        self.simulation.queued += [
            partial(self.simulation.world.bus.raise_event, f"cmd:{name}", "", name, "debug"),
            apply,
        ]
        self._on_line(line)

    def flush(self) -> None:
        """Show the monitors every sample so far."""
        with self._catching_faults():
            self.simulation.master.tape.flush()
            if not self.fault:
                self.simulation.master.tape.preview(self.clock.tick)

    def save(self, *, wait: bool = False) -> None:
        self.flush()
        with self._catching_faults():
            self.record.commit(wait=wait)
        self._kept.watch_disk()

    def results(self, ending: Ending) -> list[RequirementResult]:
        """One for each case and requirement."""
        self.flush()
        scripted = (case for case in self.setup.cases if isinstance(case, ScriptedCase))
        rows, grounds = self.setup.monitors.results(ending), self.simulation.world.conduct.grounds
        for case in scripted:
            complete = self._has_reached_end(case)
            verdict, pending = self.authored.of_case(
                case.channel, self.fault, complete=complete, running=ending == "running"
            )
            ports = compared_ports(self.setup, grounds, case.channel) if grounds else []
            rows += scripted_rows(self.setup.plan, case, verdict, pending, ports, partial(outputs_named, self.setup))
        return [row if row.analysis else self._of_this_run(row) for row in rows]

    def _of_this_run(self, row: RequirementResult) -> RequirementResult:
        if row.status == "pass" and (doubt := next(self._doubts(row), None)):
            row = replace(row, status="inconclusive", reason=doubt, exercised=None)
        row = replace(row, date=date_at(self.setup.epoch_jd, row.time))
        return replace(row, record=str(self.record.path) if self._recording else "", provisional=row.status == "pass")

    def _doubts(self, row: RequirementResult) -> Iterator[str]:
        setup, conduct, name = self.setup, self.simulation.world.conduct, row.case
        if self._last_fault:
            yield self._last_fault.message
        yield from unfelt(setup, self.simulation.failures, name)
        yield from hidden(setup, self.simulation.failures, row)
        yield from unmeasured(setup, row, self._late)
        yield from misnamed(setup, row)
        yield from unmeant(setup, conduct, self.clock.tick, operated=setup.launch.attended and self.what_if)
        yield from unrun(setup, row)
        yield from misaimed(setup, name)
        channels = {case.name: case.channel for case in setup.plan.scripted if case.scene == setup.authored.scene}
        if name not in channels:  # a study has no other case to answer for a FAIL
            yield from self.authored.unanswered(() if setup.launch.case else channels.values())
        else:
            yield from self.authored.doubts(channels[name], channels.values(), conduct, setup.assembly.scripts)
            yield from loosened_limits(row.text, setup.assembly.scripts)
            yield from outdated_limits(row.text, setup.assembly, conduct)
            programs, said = setup.assembly.scripts.parsed, self.authored.said(channels[name])
            yield from setup.facts.observed.excursions.missed_by_checks(conduct, said.tick if said else 0)
            if said and (why := setup.facts.observed.broken_assert([it.path for it in programs], said.tick)):
                yield why
            for it in setup.facts.setbacks():
                yield f"{it.what} at {self.clock.time_of(it.tick):.6g} s, and no script acts on {it.events[0]}"
            if conduct.grounds:
                yield from misread_limits(setup, conduct.grounds, channels[name], row.text)
                yield from groundless(setup, conduct.grounds, channels[name])
                yield from other_values(setup, conduct.grounds, name, row.id)
                others = (it.credited() for case, it in setup.plan.bindings.items() if case != name)
                if all(it.qualified_name != row.name for each in others for it in each):
                    yield from unshown(setup, conduct.grounds, channels[name], row.text)

    def judged(self) -> list[Judged]:
        """The results of a run that has ended."""
        return self._detailed(self.results(self.final_ending))

    def _detailed(self, rows: Sequence[RequirementResult]) -> list[Judged]:
        its = self.simulation
        found = with_details(
            self.setup,
            rows,
            its.master.strides.any_taken,
            its.world.lateness,
            its.overshoots,
            its.unexercised,
            self.setup.facts.observed.extremes,
        )
        found = with_script_details(self.setup, found, its.scripts, its.world.conduct)
        return [replace(it, detail=replace(it.detail, ended_badly=bool(self._last_fault))) for it in found]

    def last_tick_of(self, case: ScriptedCase) -> int:
        """The end of the scene's other cases, if the script has spoken by then. Else the limit of a test."""
        until, said = self.setup.plan.longest_until(case.scene), self.authored.said(case.channel)
        last = 0 if until is None else ticks_in(until, self.clock.tick_s)
        is_in_time = until is not None and said and said.tick <= last and not self.authored.expected_faults
        return last if is_in_time else max(last, MAX_TICKS * self.setup.launch.refinement)

    def _has_reached_end(self, case: ScriptedCase) -> bool:
        """A model's `terminate` is the end of a case that has no other."""
        ends_itself = self.simulation.terminated and self.setup.plan.longest_until(case.scene) is None
        return ends_itself or self.clock.tick >= self.last_tick_of(case)

    def requirements(self, ending: Ending) -> list[RequirementResult]:
        return self._covering(self.results(ending))

    def close(self, *, with_events: bool = True) -> Outcome:
        """The events take memory in proportion to the run, so leave them out where nothing reads them."""
        table = self.simulation.table
        self.simulation.master.finish_stride()
        ports = {port.info.name: value for port, value in zip(table.ports, table.values.tolist(), strict=True)}
        self.stop_scripts()
        self.record.add_events(self.simulation.world.bus.unsampled)
        self.save(wait=True)
        digest, results = None, cache(self.results)  # by ending, which a record that fails here changes
        with self._catching_faults():
            for row in results(self.final_ending):
                self.record.add("verdicts", row.name, row.status, as_json(self._as_recorded(row)))
            digest = self.record.digest()
            self.record.note(
                status=self.final_ending, ticks=self.clock.tick, digest=digest, diagnostics=self.diagnostics
            )
            self.record.commit(wait=True)
        self.record.close()
        self.simulation.close()
        if digest and self.counts and not self.what_if:
            self.keep_evidence(self._detailed(results(self.final_ending)), str(self.record.path), digest)
        requirements, settled = self._covering(results(self.final_ending)), {case.name for case in self._observed()}
        is_unshown = any(row.case in settled and row.status in ("inconclusive", "vacuous") for row in requirements)
        return Outcome(
            status=self.final_ending,
            name=self.setup.name,
            sim_time=self.clock.time,
            epoch=date_at(self.setup.epoch_jd, 0.0),
            date=date_at(self.setup.epoch_jd, self.clock.time),
            ticks=self.clock.tick,
            wall_s=self.wall_s,
            digest=digest,
            record=str(self.record.path),
            what_if=self.what_if,
            verdict=str(said.value) if (said := self.authored.said()) else None,
            events=list(self.events) if with_events else [],
            ports=ports,
            requirements=list(map(self._as_recorded, requirements)),
            shown=False if is_unshown else None,
            diagnostics=self.diagnostics,
        )

    def _as_recorded(self, row: RequirementResult) -> RequirementResult:
        recorded = self.simulation.inputs.as_recorded
        return replace(row, file=recorded(row.file), reason=recorded(row.reason))

    def keep_evidence(self, judged: Sequence[Judged], record: str = "", digest: str = "") -> None:
        troubled = bool(self.fault or ((said := self.authored.said()) and said.value == "FAIL"))
        provenance = Provenance(record, digest, now(), *self.simulation.inputs.fingerprints(), troubled)
        self._problems += keep_evidence(self.setup, self._observed(), judged, provenance)

    @property
    def final_ending(self) -> Literal["finished", "stopped", "fault"]:
        ending = self.ending
        return "stopped" if ending == "running" else ending

    def stop_scripts(self) -> None:
        # What on_stop does comes after the last sample, however the samples were cut into blocks.
        self.flush()
        if not self.fault:
            with self._catching_faults():
                self.simulation.finish()
            self._last_fault = self.fault
            self._late = list(self.simulation.world.bus.unsampled)

    def _covering(self, results: list[RequirementResult]) -> list[RequirementResult]:
        return scene_coverage(self.setup.plan, list(map(self._alone, results)), self.setup.assembly.mission.scene)

    def _alone(self, row: RequirementResult) -> RequirementResult:
        """As a single run shows it. Its evidence keeps the pass, for the finer run of `verify` to settle."""
        doubt = next(uncarried(self.setup, self.simulation.uncarried, row), "") if row.provisional else ""
        return replace(row, status="inconclusive", reason=doubt, exercised=None, provisional=False) if doubt else row

    def _observed(self) -> dict[AnyCase, float]:
        """The cases that this run settles, with the time that each watched. One that was cut short settles nothing."""
        found: dict[AnyCase, float] = {}
        clock, is_over = self.clock, bool(self.fault or self.simulation.terminated)
        for case in self.setup.cases:
            if isinstance(case, ScriptedCase):
                refuted = (said := self.authored.said(case.channel)) and said.value == "FAIL"
                end = clock.time if is_over or refuted or self._has_reached_end(case) else None
            elif (end := self.setup.plan.end_of(case)) is not None:
                last_tick = ticks_in(end, clock.tick_s)
                # A case with no `until` is judged to the run's end, which must then be its own.
                is_other_span = case.until is None and self.last_tick != last_tick
                end = None if is_other_span or (clock.tick < last_tick and not is_over) else end
            if end is not None:
                found[case] = min(end, clock.time)
        return found

    def _warn(self, problem: Diagnostic) -> None:
        self._problems.append(problem)
        self._say(problem.message, "the record", "warning")

    @contextmanager
    def _catching_faults(self) -> Iterator[None]:
        try:
            yield
        except FaultError as problem:
            self.fail(problem)

    def _note_event(self, event: Event) -> None:
        if self._recording:
            self.events.append(event)
        if self.authored.hear(event):
            self.simulation.master.interrupted |= self.pauses_on_verdict
        if self.goal and event.name == self.goal.event:
            self.goal, self.simulation.master.interrupted = Goal(event.tick, None), True
        if line := line_of_event(event, self._path_of):
            self._on_line(line)

    def _path_of(self, entity: int) -> str | None:
        return found.path if (found := self.simulation.world.entity(entity)) else None

    def _say(self, text: str, source: str, severity: EventSeverity) -> None:
        self.log(LogLine(self.clock.time, "print", text, source, severity))

    def log(self, line: LogLine) -> None:
        if self._recording:
            self.record.add("log", *astuple(line))
        self._on_line(line)


def _samples_of(record: PastRun, tick: int) -> Iterator[tuple[Ticks, Values]]:
    """A stride's chunk has the row before it in front."""
    return ((it.ticks, it.rows) for it in record.chunks(after=record.chunk_at(tick).first_tick - 1))
