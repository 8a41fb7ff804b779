"""A record, open at one moment."""

from collections.abc import Callable
from contextlib import suppress
from heapq import merge
from pathlib import Path

from msgspec import Raw, Struct
from msgspec.structs import replace

from luncosim_core.commands import Watch
from luncosim_core.diagnostics import Diagnostic, InputError, Location, error, warning
from luncosim_core.readings import Description, Frame, LogLine, NodeInfo, RequirementResult, RunStatus, WireInfo
from luncosim_runtime.control.readers.log import Log
from luncosim_runtime.control.readers.moments import Moments, tick_at
from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.record.reader import Record
from luncosim_runtime.run.alarms import TOTALS_TOPIC, Totals
from luncosim_runtime.run.briefing import SCRIPTS
from luncosim_runtime.run.event_lines import line_of_event

_FRAME_S = 0.02
_MOST_BEHIND_S = 0.5  # after a suspend, playing goes on from where it was
_LINES_PER_REPORT = 20_000


class _Asking(Struct):
    """The part of a script's journal that the header counts."""

    decisions: list[Raw] = []


class RecordContents(Struct, frozen=True):
    """What takes time to read, so is read on a thread."""

    description: Description
    log: Log
    moments: Moments
    last_tick: int  # -1 if there is no sample
    diagnostics: list[Diagnostic]


def read_contents(path: Path, progress: Callable[[str], None]) -> RecordContents:
    """Raises InputError."""
    with Record(path) as record:
        at, last_tick = Location(str(path)), record.last_tick()
        if not record.tick_s > 0:
            raise InputError(error("bad-record", "the run ended before it recorded anything; repeat it", at))
        moments, log, total = Moments(record), Log(), record.count_lines()
        progress("indexing the samples")
        moments.catch_up(record)
        paths = {number: prim for prim, number in record.fact("entities", dict[str, int], dict[str, int]()).items()}
        events = filter(None, (line_of_event(event, paths.get) for event in record.each_event()))
        for count, line in enumerate(merge(events, record.each_log_line(), key=_time_of)):
            if not count % _LINES_PER_REPORT:
                progress(f"reading the log: line {count} of {total}")
            log.lines.append(line)
        problems = record.fact("diagnostics", list[Diagnostic], [])
        if record.meta.get("status") == "incomplete":
            message = "the run was killed, or still goes on, so the record has no verdicts; `resume` continues it"
            problems.append(warning("incomplete-record", message, at))
        if moments.unplaced:
            message = "an override's port cannot be told from its entity id, so it is not marked; see the log"
            problems.append(warning("unplaced-override", message, at))
        return RecordContents(_describe(record), log, moments, last_tick, problems)


def _time_of(line: LogLine) -> float:
    return line.time


def _describe(record: Record) -> Description:
    # Format 1 does not say what kind of thing a prim is.
    nodes = [NodeInfo(prim, "prim") for prim in dict.fromkeys(port.prim for port in record.ports if port.declared)]
    name, scene = record.fact("name", str, ""), record.fact("scene", str, "")
    plain = Description(name, scene, record.tick_s, record.fact("until", float | None, None), nodes, [], [])
    described = record.fact("description", Description, plain)
    return replace(
        described, ports=record.ports, wires=record.fact("wires", list[WireInfo], []), experiment=record.experiment
    )


class Playback:
    """It opens at the end, where the verdicts hold and a fault is."""

    def __init__(self, path: Path, contents: RecordContents) -> None:
        self.path = path
        self.record = Record(path)
        self.description, self.log = contents.description, contents.log
        self.diagnostics = contents.diagnostics
        self.requirements: list[RequirementResult] | None = None  # until the model has been read
        self.tick = self.last_tick = max(0, contents.last_tick)
        self._contents = contents
        self._clock = Clock(self.record.tick_s)
        self._played_at: float | None = None
        self._owed = 0.0  # ticks
        self._counted = -1, Totals(), 0

    @property
    def time(self) -> float:
        return self._clock.time_of(self.tick)

    @property
    def overridden(self) -> set[int]:
        return self._contents.moments.overridden(self.tick)

    def seek(self, tick: int) -> None:
        self.tick, self._owed = max(0, min(tick, self.last_tick)), 0.0

    def play(self, now: float, rate: float) -> float | None:
        """Move on with the wall clock; from the end, start again. Gives the seconds to wait, or None at the end."""
        if self._played_at is None and self.tick == self.last_tick:
            self.seek(0)
        elapsed = 0.0 if self._played_at is None else min(now - self._played_at, _MOST_BEHIND_S)
        ticks, self._owed = divmod(self._owed + elapsed * rate / self.record.tick_s, 1)
        self.tick, self._played_at = min(self.tick + int(ticks), self.last_tick), now
        return None if self.tick == self.last_tick else _FRAME_S

    def pause(self) -> None:
        self._played_at = None

    def status(self, identity: str, rate: float, playing: bool) -> RunStatus:
        alarms, decisions = self._counts()
        return RunStatus(
            run=identity,
            name=self.description.name,
            state="running" if playing else "paused",
            tick=self.tick,
            time=self.time,
            rate=rate,
            achieved_rate=rate if playing else 0.0,
            what_if=bool(self.record.meta.get("what_if")),
            record=str(self.path),
            diagnostics=self.diagnostics,
            overrides=len(self.overridden),
            alarms=alarms.count,
            worst_alarm=alarms.worst,
            decisions=decisions,
            recorded_time=self._clock.time_of(self.last_tick),
        )

    def _counts(self) -> tuple[Totals, int]:
        record, tick = self.record, self.tick
        if self._counted[0] != tick:
            self._counted = tick, Totals(), 0
            with suppress(InputError):  # their own views say that the journal is damaged
                briefs = (record.journal(path, tick, _Asking) for path in record.journal(SCRIPTS, 0, list[str]) or ())
                decisions = sum(len(brief.decisions) for brief in briefs if brief)
                self._counted = tick, record.journal(TOTALS_TOPIC, tick, Totals) or Totals(), decisions
        return self._counted[1:]

    def frame(self, watch: Watch, status: RunStatus) -> Frame:
        """A screen that follows the log sees it end at the moment. One that scrolls can reach all of it."""
        contents = self._contents
        tick = min(self.tick if watch.at is None else tick_at(watch.at, self.record.tick_s), contents.last_tick)
        lines = self.log.matching(watch.log_filter, watch.log_severity)
        length, start = len(lines), watch.log_start
        if start is None:
            if length and self.tick < self.last_tick:  # a fault comes after the last sample
                last = self.log.position_at(self.time, watch.log_filter, watch.log_severity)
                length = last + (lines[last].time <= self.time)
            start = max(0, length - watch.log_rows)
        revision = int(self.requirements is not None)
        return Frame(
            status=status,
            ports=contents.moments.readings(self.record, tick, watch.slots, watch.history),
            log_length=length,
            log_start=start,
            log=lines[start : min(length, start + watch.log_rows)],
            requirements=None if watch.requirements_revision == revision else self.requirements or [],
            requirements_revision=revision,
        )
