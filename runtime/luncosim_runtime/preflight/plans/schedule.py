"""Puts a plan's activities in order and in time, and refuses those that fight."""

import math
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush

from msgspec import Struct

from luncosim_core.commands.timeline import ActivityBar, PlanOutline
from luncosim_core.diagnostics import place
from luncosim_core.readable import quantity
from luncosim_runtime.preflight.plans.places import Drive, Itinerary
from luncosim_runtime.preflight.plans.sheet import Row, each, refusal
from luncosim_runtime.preflight.plans.terms import Comparison, Terms
from luncosim_runtime.scene.mission import Mission, PortAddress, ProgramPrim

_ROUNDING_S = 1e-3  # of a date


class Work(Struct, frozen=True):
    settings: Mapping[PortAddress, float]
    when: Sequence[Comparison]
    during: Sequence[Comparison]
    resume: Sequence[Comparison]


class Activity(Struct, frozen=True):
    row: Row
    work: Work
    drive: Drive | None
    holds: tuple[PortAddress, ...]  # the ports that it sets, with the throttle if it has a place
    follows: tuple[str, ...]  # the activities that must let go of those first
    start: float  # as planned; NaN where only a run can tell
    end: float

    @property
    def planned(self) -> tuple[float, float] | None:
        return None if math.isnan(self.end) else (self.start, self.end)


class Plan(Struct, frozen=True):
    program: ProgramPrim
    activities: Sequence[Activity]  # each after all that it waits for

    def outline(self) -> PlanOutline:
        rows = sorted(self.activities, key=lambda it: it.row.at.line)
        bars = [ActivityBar(it.row.name, place(it.row.at), it.planned) for it in rows]
        read = (test.port for it in rows for test in (*it.work.when, *it.work.during, *it.work.resume))
        return PlanOutline(self.program.owner, bars, list(dict.fromkeys(map(str, read))))


def plan_of(program: ProgramPrim, rows: Sequence[Row], terms: Terms, mission: Mission) -> Plan:
    works = each(rows, lambda row: _work(row, terms))
    numbers = {row.name: index for index, row in enumerate(rows)}
    sorter = TopologicalSorter({row.name: _awaited(row, numbers) for row in rows})
    try:
        sorter.prepare()
    except CycleError as problem:
        cycle = problem.args[1][::-1]
        message = f"{' waits for '.join(cycle):.300}; give one a time to start"
        raise refusal(message, rows[numbers[cycle[0]]].at) from None
    itinerary, throttle = Itinerary(program, mission), PortAddress(program.owner, "in", "throttle")
    done: dict[str, Activity] = {}
    before: dict[str, int] = {}  # for each, a bit for every row that it is written to start after
    holders: dict[PortAddress, Activity] = {}
    ready: list[tuple[float, int, float]] = []
    while sorter.is_active():
        for index in (numbers[name] for name in sorter.get_ready()):
            start = _planned_start(rows[index], done)
            heappush(ready, (math.inf if math.isnan(start) else start, index, start))
        _, index, start = heappop(ready)
        row, work = rows[index], works[index]
        before[row.name] = 0
        for name in row.start.after:
            before[row.name] |= before[name] | 1 << numbers[name]
        drive = itinerary.drive_to(row.cells["place"], row.at) if row.cells["place"] else None
        holds = (*work.settings, *[throttle] * bool(drive))
        rivals = {holders[port].row.name: port for port in holds if port in holders}
        for name, port in rivals.items():
            if not before[row.name] >> numbers[name] & 1:
                _refuse_overlap(row, start, done[name], program.owner if port == throttle else str(port))
        end = start + (drive.seconds if drive else 0.0) + (row.seconds or 0.0)
        done[row.name] = activity = Activity(row, work, drive, holds, tuple(rivals), start, end)
        holders |= dict.fromkeys(holds, activity)
        sorter.done(row.name)
    return Plan(program, list(done.values()))


def _work(row: Row, terms: Terms) -> Work:
    cells, at = row.cells, row.at
    conditions = (terms.conditions(cells[key], at) for key in ("when", "while", "resume"))
    work = Work(terms.settings(cells["mode"], cells["set"], at), *conditions)
    if row.seconds is None and not cells["place"]:
        raise refusal(f"{row.name!r:.60} has no duration and no place; give one, or 0 for a change that stays", at)
    if work.resume and not work.during:
        raise refusal("nothing suspends the activity, so it never resumes; give it a `while`", at)
    return work


def _awaited(row: Row, names: Mapping[str, int]) -> Sequence[str]:
    raiser = row.start.event.rpartition(".")[0]
    return [raiser] if raiser in names else row.start.after


def _planned_start(row: Row, done: Mapping[str, Activity]) -> float:
    raiser, _, moment = row.start.event.rpartition(".")
    if raiser in done and moment in ("start", "end"):
        return row.start.time + (done[raiser].start if moment == "start" else done[raiser].end)
    ends = [done[name].end for name in row.start.after]
    return math.nan if row.start.event or any(map(math.isnan, ends)) else row.start.time + max(ends, default=0.0)


def _refuse_overlap(row: Row, start: float, other: Activity, what: str) -> None:
    both = f"{row.name!r:.60} and {other.row.name!r:.60} (row {other.row.at.line}) both need {what}"
    if math.isnan(start) or math.isnan(other.end):
        fix = "start one after the other, with a `when` for what it waits for"
        raise refusal(f"{both}, and only a run could tell which comes first; {fix}", row.at)
    if start < other.end - _ROUNDING_S:
        overlap = f"at {quantity(start, 's')}, when the latter has {quantity(other.end - start, 's')} left"
        raise refusal(f"{both} {overlap}; start it `after {other.row.name:.60}`", row.at)
