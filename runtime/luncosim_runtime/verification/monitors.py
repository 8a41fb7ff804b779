"""Judges a run as it goes. The same code serves a live run and a record."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import numpy as np
from msgspec.structs import replace

from luncosim_core.case_runs import ClauseMargin
from luncosim_core.diagnostics import Diagnostic
from luncosim_core.readings import Event, PortInfo, RequirementResult
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import NO_CURVES, Curves
from luncosim_runtime.verification.facts import SceneFacts
from luncosim_runtime.verification.grazes import Grazes, Threshold, thresholds_in
from luncosim_runtime.verification.intervals import Tightest, tightest_of
from luncosim_runtime.verification.judge import CaseJudge
from luncosim_runtime.verification.measures import Measure
from luncosim_runtime.verification.plan import Case, Plan
from luncosim_runtime.verification.ports import Ports
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.stakes import EventStake, PortStake, stakes_of
from luncosim_runtime.verification.timeline import Floats
from luncosim_runtime.verification.trips import margins
from luncosim_runtime.verification.verdicts import NOT_JUDGED, Verdict, result
from luncosim_runtime.verification.watch import ClauseWatch
from luncosim_sysml import Element

Ending = Literal["running", "finished", "stopped", "fault"]


class Monitors:
    SAVED = ("_judges", "relapses", "_next_tick")

    def __init__(
        self,
        plan: Plan,
        cases: Sequence[Case],
        ports: Sequence[PortInfo],
        tick_s: float,
        raisable: Mapping[str, frozenset[str]],
        facts: SceneFacts | None = None,
    ) -> None:
        """`raisable` gives each event that the scene can raise, with the prims that it can come from."""
        self._catalog = plan.catalog
        table = Ports(ports, facts)
        with np.errstate(all="ignore"):
            self._judges = [CaseJudge(case, table, tick_s, raisable) for case in cases]
        self.diagnostics: list[Diagnostic] = [found for judge in self._judges for found in judge.diagnostics]
        self.slots = {slot for judge in self._judges for slot in judge.blocks.slots}  # the ports that they read
        self._facts = table.facts
        self.behind = {slot for judge in self._judges for slot in judge.doubts.behind_silences()}
        self.relapses: list[Event] = []  # add each event that a latched prim keeps back, before its tick is fed
        self._next_tick = 0

    def feed(self, ticks: Ticks, rows: Floats, events: Sequence[Event], curves: Curves = NO_CURVES) -> None:
        """Take in the next ticks: a row of port values for each, and the events stamped in them. Keeps no buffer."""
        due = range(self._next_tick, int(ticks[-1]) + 1 if len(ticks) else self._next_tick)
        is_next = not len(ticks) or (int(ticks[0]) in due and (due.start or not ticks[0]))
        if not is_next or any(event.tick not in due for event in events):
            # A tick or an event that went unseen could hide a violation.
            raise ValueError(f"monitors expected ticks from {due.start} on, with the events of those ticks only")
        self._next_tick = due.stop
        if due:
            relapses = [event for event in self.relapses if event.tick < due.stop]
            del self.relapses[: len(relapses)]
            self.take_in(ticks, rows, events, curves, relapses)

    def take_in(
        self, ticks: Ticks, rows: Floats, events: Sequence[Event], curves: Curves, relapses: Sequence[Event] = ()
    ) -> None:
        """As `feed`, for rows that need not be on whole ticks."""
        with np.errstate(all="ignore"):
            for judge in self._judges:
                for block in judge.blocks.feed(ticks, rows, events, curves, relapses):
                    judge.feed(block)

    def doubt_cuts(self, uncut: "Monitors", *, is_shifted: bool) -> None:
        """`uncut` have taken in all the log of which these judge a part. If shifted, their times count from earlier."""
        uncut.results("finished")
        with np.errstate(all="ignore"):
            for judge, whole in zip(self._judges, uncut._judges, strict=True):
                judge.doubt_cuts(whole, is_shifted=is_shifted)

    def results(self, ending: Ending) -> list[RequirementResult]:
        """One row for each case and requirement. Asking while the run goes on changes nothing."""
        rows = []
        for judge in self._judges:
            with np.errstate(all="ignore"):
                for block in judge.blocks.rest(ending == "finished") if ending != "running" else ():
                    judge.feed(block)
                is_whole_run = judge.case.until is None and ending == "finished" and self._next_tick > 0
                complete = judge.blocks.is_complete or is_whole_run
                verdicts = judge.verdicts(complete)
            for element, verdict in verdicts.items():
                is_final = complete or verdict.status == "fail"
                pending = not is_final and ending == "running" and not verdict.is_lasting
                final = verdict if is_final else _unfinished(verdict, ending)
                rows.append(result(self._catalog, element, final, judge.case.name, pending))
        return rows

    def grazes(self, values: Floats, levels: Iterable[tuple[int, float]]) -> Grazes:
        """What they ask of a stride, beside those plain limits."""
        found: list[Threshold] = []
        levels = list(levels)
        for judge in self._judges:
            parts = (part for each in judge.checks.values() for it in each for part in (it.body, *it.guards))
            for watch in dict.fromkeys(it for it in parts if isinstance(it, ClauseWatch)):
                found += thresholds_in(watch.clause.terms, judge.probes)
            for gate in {it.measure.window.gate: it.gate for it in judge.probes.values() if it.gate}.values():
                levels += [(slot, gate.level(slot)) for slot in gate.flags]
                found += thresholds_in(filter(None, [gate.condition]), {it.measure.key: it for it in gate.parts})
        return Grazes(values, found, levels)

    def last_reads(self, case: str) -> tuple[dict[Measure, float], float]:
        """The last tick that bears on each of its measures, and that at which its `complete_on` came."""
        judge = next(it for it in self._judges if it.case.name == case)
        return judge.last_reads(), judge.doubts.first_completed_at

    def span(self, probe: MeasureProbe) -> tuple[float, float]:
        """The first and the last tick at which it read."""
        return next(filter(None, (judge.doubts.span(probe) for judge in self._judges)), (0.0, math.inf))

    def stakes(self) -> dict[tuple[str, Element], list[EventStake | PortStake]]:
        """By case and requirement, those of the requirements nested in it included."""
        found = defaultdict[tuple[str, Element], list[EventStake | PortStake]](list)
        for judge in self._judges:
            for requirement in judge.checks:
                bodies = (
                    it.body for each in requirement.walk() for it in judge.checks[each] if not (it.fixed or it.is_mode)
                )
                if requirement.credited:
                    watches = [it for it in bodies if isinstance(it, ClauseWatch)]
                    found[judge.case.name, requirement.credited] += stakes_of(watches)
        return found

    def trip_margins(self) -> dict[tuple[str, Element], dict[str, ClauseMargin]]:
        """By case and requirement, those of the thresholds behind what never happened."""
        found = defaultdict[tuple[str, Element], dict[str, ClauseMargin]](dict)
        for judge in self._judges:
            for requirement, element in ((it, it.credited) for it in judge.checks if it.credited):
                bodies = (it.body for each in requirement.walk() for it in judge.checks[each] if not it.fixed)
                for watch in (it for it in bodies if isinstance(it, ClauseWatch)):
                    for silence in judge.doubts.silences(watch, judge.blocks.given):
                        found[judge.case.name, element].update(margins(self._facts, silence))
        return found

    def margins(self) -> dict[tuple[str, Element], dict[tuple[int, int, int], Tightest]]:
        """By case and requirement, the worst margin of each clause and assumption, those nested in it included."""
        found: dict[tuple[str, Element], dict[tuple[int, int, int], Tightest]] = {}
        for judge in self._judges:
            numbers = {requirement: number for number, requirement in enumerate(judge.checks)}
            for requirement in judge.checks:
                if not requirement.credited:
                    continue
                margins = found.setdefault((judge.case.name, requirement.credited), {})
                for each in requirement.walk():
                    for index, check in enumerate(judge.checks[each]):
                        for place, part in enumerate(() if check.is_mode else (check.body, *check.guards)):
                            with np.errstate(all="ignore"):
                                tightest = tightest_of(part) if isinstance(part, ClauseWatch) else None
                            if tightest:
                                margins[numbers[each], index, place] = tightest
        return found


def _unfinished(verdict: Verdict, ending: Ending) -> Verdict:
    verdict = replace(verdict, own=None)
    if verdict.status == "error":
        return verdict
    if ending == "fault":
        return replace(verdict, status="error", reason="run faulted first")
    lasting_reason = verdict.reason if verdict.status == "inconclusive" else ""
    reason = lasting_reason or ("running" if ending == "running" else NOT_JUDGED)
    return replace(verdict, status="inconclusive", reason=reason)
