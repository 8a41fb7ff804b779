"""Finds a clause that held only because it, or its measure, reads the run in a way that cannot be meant."""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set

from msgspec import Struct

from luncosim_runtime.verification.blocks import Block
from luncosim_runtime.verification.claims import words_of
from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.courses import (
    Crossing,
    FlagLevels,
    GateLevels,
    Settling,
    ShareLevels,
    Total,
    Trend,
    is_flow,
)
from luncosim_runtime.verification.limits import Bound, at_their_best, bound_of, breaking_ways, two_sided
from luncosim_runtime.verification.measures import WHOLE_RUN, EventName, Measure, Take, Window
from luncosim_runtime.verification.plan import Case
from luncosim_runtime.verification.ports import Ports
from luncosim_runtime.verification.probes import SPEED, MeasureProbe
from luncosim_runtime.verification.probing import make_probe
from luncosim_runtime.verification.rereadings import IMPACTS, Suspicion
from luncosim_runtime.verification.series import Series, series_of
from luncosim_runtime.verification.spans import is_comparison
from luncosim_runtime.verification.suspicions import Asked
from luncosim_runtime.verification.verdicts import Verdict
from luncosim_runtime.verification.watch import ClauseWatch
from luncosim_sysml import FeatureType, ModelError, Term


class _Retaken(Struct, frozen=True):
    """A clause judged again, with some of its measures read in another way."""

    keys: Set[str]
    series: list[Series]
    watch: ClauseWatch


def _runs_to_the_end(measure: Measure) -> bool:
    return measure.take not in ("first", "duration") and measure.window.stop is None


def _keeps_signs(term: Term) -> bool:
    """Whether only a measure can make it negative. A difference, such as a margin, may well be."""
    if term.operator in ("+", "*", "/"):
        return all(map(_keeps_signs, term.operands))
    return term.operator == "measure" or term.value >= 0


def _is_speed(probe: MeasureProbe) -> bool:
    return bool(probe.source.unit and probe.source.unit.dimension == SPEED)


class Misreadings:
    SAVED = ("_followers",)

    def __init__(
        self, case: Case, ports: Ports, probes: Mapping[str, MeasureProbe], series: Mapping[Window, Series]
    ) -> None:
        self._case, self._ports, self._probes, self._series = case, ports, probes, series
        self._throughout: dict[ClauseWatch, _Retaken] = {}
        self._at_first: dict[ClauseWatch, _Retaken] = {}  # of those that ask for a value to be reached
        self._gates = {
            slot: GateLevels(slot, it.gate.level(slot)) for it in probes.values() if it.gate for slot in it.gate.flags
        }
        self._shares = {slot: ShareLevels(slot) for it in probes.values() if it.gate for slot, _, _ in it.gate.shares}
        followed = (it for it in probes.values() if it.columns and (_runs_to_the_end(it.measure) or _is_speed(it)))
        self._trends = {it.measure.key: Trend(it) for it in followed}
        self._flags: dict[str, FlagLevels] = {}
        self._crossings: dict[ClauseWatch, Crossing] = {}
        self._settlings: dict[ClauseWatch, Settling] = {}
        self._totals: dict[ClauseWatch, Total] = {}
        self._suspected: dict[ClauseWatch, list[tuple[Suspicion, _Retaken]]] = {}
        self._asked: Mapping[Clause, Asked] = {}
        self._signed: Set[str] = frozenset()
        self._copies: Mapping[Clause, str] = {}
        self.bounds: list[Bound] = []  # of all the clauses
        self._readers = Counter[frozenset[str]]()  # how many clauses read each set of measures

    def follow(
        self,
        watches: Iterable[ClauseWatch],
        types: Mapping[str, list[FeatureType]],
        copies: Mapping[Clause, str],
        asked: Mapping[Clause, Asked],
        signed: Set[str],
    ) -> None:
        """Call this before the first block. `copies` has the clauses that look copied by mistake, and why.

        `signed` has the speeds whose limits show that their sign is meant.
        """
        watches = list(watches)
        self._readers.update(it.clause.measures for it in watches)
        self.bounds = [bound for it in watches if (bound := bound_of(it.clause))]
        self._copies, self._asked, self._signed = copies, asked, signed
        flags = (it for key, it in self._probes.items() if any(each.sort == "boolean" for each in types[key]))
        self._flags = {it.measure.key: FlagLevels(it) for it in flags if it.columns and it.continuous}
        ways = {(key, way) for it in watches for key in it.clause.measures for way in breaking_ways(it.clause, key)}
        banded = {key for key, way in ways if (key, -way) in ways}  # then the extreme itself is what is asked about
        for watch in watches:
            self._follow_asked(watch, types, banded)
            is_unequal = any(it.operator == "!=" and it.measures for it in watch.clause.options)
            is_smooth = all(self._probes[key].continuous for it in watch.clause.options for key in it.measures)
            if is_unequal and is_smooth and not any(it.measure.take for it in watch.probes):
                series = {it.measure.key: self._series[it.measure.window] for it in watch.probes}
                self._crossings[watch] = Crossing(watch.clause, watch.guards, series)
            measures = {it.measure.key: it.measure for it in watch.probes}
            if keys := two_sided(watch.clause, measures):
                self._throughout[watch] = self._retaken(watch.clause, watch.guards, self._taking(keys, ""), types)
            elif keys := at_their_best(watch.clause, measures) - banded:
                self._throughout[watch] = self._retaken(watch.clause, watch.guards, self._taking(keys, ""), types)
                self._at_first[watch] = self._retaken(watch.clause, watch.guards, self._taking(keys, "first"), types)

    @property
    def probes(self) -> list[MeasureProbe]:
        """Those of the other readings."""
        return [probe for each in self._all_retaken for probe in (*each.watch.probes, *each.watch.probes_in_step)]

    def feed(self, block: Block) -> None:
        for course in self._courses:
            course.feed(block)
        for each in self._all_retaken:
            for series in each.series:
                series.feed(block)
            each.watch.feed(block)

    def doubt(self, watch: ClauseWatch, verdict: Verdict, end: float) -> str:
        probes = watch.probes
        return (
            self._cut_short(probes, verdict, end)
            or self._analogue_gate(probes)
            or self._out_of_order(watch, verdict)
            or self._hidden_violation(watch)
            or self._copies.get(watch.clause, "")
            or self._misread(watch, verdict, end)
            or self._analogue_flag(probes, end)
            or self._crossed(watch)
            or self._suspicion(watch, end)
            or self._backward_flow(watch, verdict)
            or self._over_in_total(watch)
            or self._too_short(watch, end)
            or self._in_mid_flight(watch, verdict, end)
        )

    def _follow_asked(self, watch: ClauseWatch, types: Mapping[str, list[FeatureType]], banded: Set[str]) -> None:
        asked = self._asked.get(watch.clause, Asked())
        for it in (it for it in asked.suspicions if not (it.if_one_sided and it.clause.measures & banded)):
            guards = tuple(guard for guard in watch.guards if guard is not it.clause)
            try:
                again = self._retaken(it.clause, guards, it.measures, types)
            except ModelError:  # no such reading, as when ports that are named like axes are of different kinds
                continue
            if it.if_still or math.isfinite(it.if_below):
                self._trends.setdefault(watch.probes[0].measure.key, Trend(watch.probes[0]))
            if it.may_settle and len(watch.probes) == 1 and self._ports.facts.is_state(watch.probes[0].slots):
                self._settlings[watch] = Settling(it.clause, watch.probes[0])
            self._suspected.setdefault(watch, []).append((it, again))
        if asked.is_total and len(watch.probes) == 1:
            measure = watch.probes[0].measure
            if measure.window.repeats and measure.take in ("integral", "duration", "count_of"):
                self._totals[watch] = Total(measure.key, self._series[measure.window])

    @property
    def _all_retaken(self) -> list[_Retaken]:
        suspected = (again for each in self._suspected.values() for _, again in each)
        return [*self._throughout.values(), *self._at_first.values(), *suspected]

    @property
    def _courses(self) -> list[GateLevels | ShareLevels | Trend | FlagLevels | Crossing | Settling | Total]:
        levels: list[GateLevels | ShareLevels | FlagLevels] = [
            *self._gates.values(),
            *self._shares.values(),
            *self._flags.values(),
        ]
        of_clauses: list[Crossing | Settling] = [*self._crossings.values(), *self._settlings.values()]
        return [*levels, *self._trends.values(), *of_clauses, *self._totals.values()]

    @property
    def _followers(self) -> list[object]:
        again = (it for each in self._all_retaken for it in (*each.series, each.watch))
        return [*again, *self._courses]

    def is_of_impact(self, watch: ClauseWatch) -> bool:
        return self._asked.get(watch.clause, Asked()).is_of_impact

    def _analogue_gate(self, probes: Sequence[MeasureProbe]) -> str:
        for slot, name in (flag for it in probes if it.gate for flag in it.gate.flags.items()):
            if self._gates[slot].is_quantity:
                what = f"{name} is a quantity, and 'while' leaves out all the time that it is below 0.5"
                return f"{what}; use a flag, or compare it with a level"
        return self.mistaken_share(probes)

    def mistaken_share(self, probes: Sequence[MeasureProbe]) -> str:
        shares = (share for it in probes if it.gate for share in it.gate.shares)
        return next(filter(None, (self._shares[slot].doubt(name, limit) for slot, name, limit in shares)), "")

    def _analogue_flag(self, probes: Sequence[MeasureProbe], end: float) -> str:
        for measure in (it.measure for it in probes):
            if measure.key in self._flags and self._flags[measure.key].is_fraction(end):
                what = f"{measure.key} is a Boolean, and {measure.ports[0]} is a fraction that counts as true from 0.5"
                return f"{what}; make it a Real, and compare it with the level that is meant ({measure.at})"
        return ""

    def _crossed(self, watch: ClauseWatch) -> str:
        if not (crossing := self._crossings.get(watch)) or math.isinf(crossing.tick):
            return ""
        what = f"the two sides of '!=' pass each other at {crossing.tick * watch.probes[0].tick_s:.4g} s"
        return f"{what}; write '>' or '<', or if the value only jumps, both with 'or'"

    def _suspicion(self, watch: ClauseWatch, end: float) -> str:
        for suspicion, again in self._suspected.get(watch, ()):
            trend = self._trends.get(watch.probes[0].measure.key)
            if trend and ((suspicion.if_still and not trend.is_still) or trend.size > suspicion.if_below):
                continue
            if suspicion.may_settle and watch in self._settlings and self._settlings[watch].is_done_by(end / 2):
                continue
            verdict = again.watch.verdict(True)
            # A port that notes an extreme down may hold anything before it has done so.
            spread = (self._probes[it.key].measure for it in suspicion.measures if not it.take)
            is_start = not verdict.time and any(it.take == "last" for it in spread)
            if verdict.status == "fail" and not (is_start and not watch.probes[0].continuous):
                when = "" if verdict.time is None else f" at {verdict.time:.6g} s"
                return f"{suspicion.what}, and the run breaks the limit{when}; {suspicion.fix}"
        return ""

    def _over_in_total(self, watch: ClauseWatch) -> str:
        total, bound = self._totals.get(watch), bound_of(watch.clause)
        if not (total and bound and bound.is_ceiling and total.value > bound.limit + 1e-9 * abs(bound.limit)):
            return ""
        measure = watch.probes[0].measure
        what = f"{measure.key} is a total, but each window is judged alone, and their sum breaks the limit"
        return f"{what}; take an integral over the whole case, or if one window is meant, say 'each' in the text"

    def _too_short(self, watch: ClauseWatch, end: float) -> str:
        seconds, words = self._asked.get(watch.clause, Asked()).lasting
        tick_s, is_open = watch.probes[0].tick_s, any(_runs_to_the_end(it.measure) for it in watch.probes)
        if self._case.ends_early or not is_open or (end + 1) * tick_s >= seconds:
            return ""
        fix = "lengthen the case, or if that shows it, add 'complete_on: until'"
        return f"its text says for {words}, and the case lasts {end * tick_s:.6g} s; {fix}"

    def _cut_short(self, probes: Sequence[MeasureProbe], verdict: Verdict, end: float) -> str:
        for probe in () if self._case.ends_early else probes:
            trend = self._trends.get(probe.measure.key)
            is_closing_in = (
                trend and _runs_to_the_end(probe.measure) and trend.is_closing_in(verdict, end, len(probes) == 1)
            )
            if is_closing_in and (why := self._ports.facts.cut_short(sorted(probe.slots), end)):
                fix = "lengthen the case, or add 'complete_on: until'"
                return f"the margin was still shrinking when the case ended, and {why}; {fix}"
        return ""

    def _in_mid_flight(self, watch: ClauseWatch, verdict: Verdict, end: float) -> str:
        """A limit on a body's extreme, in a case that ends during the very motion that breaks it."""
        bound, probe = bound_of(watch.clause), watch.probes[0]
        if self._case.ends_early or self._case.complete_on or not bound or watch.probes[1:]:
            return ""
        measure, trend = probe.measure, self._trends.get(probe.measure.key)
        side = bound.side.operands[0] if bound.side.operator == "abs" else bound.side
        is_extreme = measure.take in ("", "max" if bound.is_ceiling else "min") and _runs_to_the_end(measure)
        if not (trend and is_extreme and side.operator == "measure" and trend.is_closing_in(verdict, end, False)):
            return ""
        if not (course := trend.course(bound, end)) or course.is_steady:
            return ""
        if not (why := self._ports.facts.origins.under_way(probe.slots, end, is_turning=course.is_turning)):
            return ""
        what = f"{why}, and {measure.key} was set to break its limit {course.ticks * probe.tick_s:.2g} s later"
        return f"{what}; lengthen the case, or add 'complete_on: until'"

    def _misread(self, watch: ClauseWatch, verdict: Verdict, end: float) -> str:
        """A lone limit on one port, whose course shows that the wrong moment or the wrong sign was read."""
        if not (bound := bound_of(watch.clause)) or watch.probes[1:] or watch.clause.premises:
            return ""
        measure, side = watch.probes[0].measure, bound.side
        trend, is_plain = self._trends.get(measure.key), side.operator == "measure"
        if not trend or not (is_plain or (side.operator == "abs" and side.operands[0].operator == "measure")):
            return ""
        if measure.take == "last" and measure.window == WHOLE_RUN and trend.is_long_over(bound, end):
            fix = "give it a 'to': the event that is meant, or the time of the case's end"
            return f"{measure.key} broke its limit, and is read only long after it fell to 0; {fix} ({measure.at})"
        if self._is_read_at_rest(watch, verdict, trend, bound, end):
            fix = "take the last, 'to' the impact's event; or if rest is meant, give 'to' as a time"
            return f"{measure.key} broke its limit, and is read only at rest, long after; {fix} ({measure.at})"
        is_alone = self._readers[watch.clause.measures] == 1
        if is_alone and measure.key in self._signed and trend.is_never_negative(bound):
            return f"{measure.key} was never negative, and its size broke the limit; check the limit's sign"
        is_alone = is_alone and _runs_to_the_end(measure)
        if is_plain and is_alone and measure.take in ("", "max") and trend.is_reversed(bound):
            fix = f"add 'abs: true', or if only one direction counts, limit max({measure.key}, 0 [unit])"
            return f"{measure.key} was never positive to speak of, and its size broke the limit; {fix} ({measure.at})"
        return ""

    def _backward_flow(self, watch: ClauseWatch, verdict: Verdict) -> str:
        """A lone ceiling on a flow, which is met only through the sign of what was taken of it."""
        bound, margin = bound_of(watch.clause), verdict.margin
        if not (bound and margin and bound.is_ceiling and 0 < margin.limit < -margin.observed):
            return ""
        flows = [it.measure for it in watch.probes if it.measure.key in bound.side.measures and is_flow(it)]
        if not (flows and _keeps_signs(bound.side)) or self._readers[watch.clause.measures] > 1:
            return ""
        what = flows[0].key if bound.side.operator == "measure" else f"the term with {flows[0].key}"
        fix = f"add 'abs: true', or if only one direction counts, limit max({flows[0].key}, 0 [unit])"
        return f"{what} is negative, and its size broke the limit; {fix} ({flows[0].at})"

    def _is_read_at_rest(self, watch: ClauseWatch, verdict: Verdict, trend: Trend, bound: Bound, end: float) -> bool:
        """Whether the speed of an impact is read in a window that lies wholly after it, or ends so."""
        probe, window = watch.probes[0], watch.probes[0].measure.window
        if probe.jolt != "speed" or isinstance(window.stop, float) or verdict.time is None:
            return False
        if not self.is_of_impact(watch):
            return False
        if probe.measure.take in ("first", "last"):
            return trend.is_long_over(bound, verdict.time / probe.tick_s)
        is_after = isinstance(window.start, EventName) and bool(words_of(window.start.name) & IMPACTS)
        return is_after and trend.is_long_over(bound, end)

    def _taking(self, keys: Set[str], take: Take) -> list[Measure]:
        return [dataclasses.replace(self._probes[key].measure, take=take) for key in sorted(keys)]

    def _retaken(
        self,
        clause: Clause,
        guards: tuple[Clause, ...],
        measures: Sequence[Measure],
        types: Mapping[str, list[FeatureType]],
    ) -> _Retaken:
        keys = (key for it in (clause, *guards) for key in sorted(it.measures))
        probes = {key: self._probes[key] for key in keys if key in self._probes}
        own = next(iter(probes.values()), None)  # a measure that is read beside it has its type
        for it in measures:
            like = probes.get(it.key, own)
            assert like
            probes[it.key] = make_probe(it, types[like.measure.key], self._ports, like.tick_s)
        series = series_of(probes.values())
        return _Retaken(
            {it.key for it in measures},
            list(series.values()),
            ClauseWatch(clause, guards, probes, series, self._ports.facts),
        )

    def _hidden_violation(self, watch: ClauseWatch) -> str:
        if not (again := self._throughout.get(watch)) or (verdict := again.watch.verdict(True)).status != "fail":
            return ""
        measure = self._probes[min(again.keys)].measure
        what = f"another value of {measure.key} breaks the constraint at {verdict.time:.6g} s"
        if not (at_first := self._at_first.get(watch)):
            return f"'take: {measure.take}' hides that {what}; remove 'take' ({measure.at})"
        if at_first.watch.verdict(True).status != "pass":
            return ""
        other = "min" if measure.take == "max" else "max"
        fix = f"take the {other}; or if the start is meant, the first; or if a later time is, add 'from'"
        return f"'take: {measure.take}' is met by the start value alone, and {what}; {fix} ({measure.at})"

    def _out_of_order(self, watch: ClauseWatch, verdict: Verdict) -> str:
        """A negative time from one event to another meets any deadline, unless a band allows for it."""
        margin, clause = verdict.margin, watch.clause
        is_early = margin and margin.observed < 0 < margin.limit and margin.relation in ("<", "<=")
        if not is_early or self._readers[clause.measures] > 1:
            return ""
        for side in (side for term in clause.options if is_comparison(term) for side in term.operands):
            ends = [self._probes[it.name].measure for it in side.operands if it.operator == "measure"]
            if side.operator == "-" and [it.take for it in ends] == ["time_of", "time_of"]:
                end, start = ends
                fix = f"swap them, or if it may, compare {end.key} with {start.key} plus the limit"
                return f"{end.event} came before {start.event}, so the time between is negative; {fix}"
        return ""
