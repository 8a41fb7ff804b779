"""What keeps a clause that held from being a pass."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, warning
from luncosim_core.units import parse_unit
from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.verification.blips import Blips
from luncosim_runtime.verification.blocks import Block
from luncosim_runtime.verification.facts import Limit, Look, Trigger
from luncosim_runtime.verification.foregone import Foregone
from luncosim_runtime.verification.limits import bound_of, sets_one_against_another
from luncosim_runtime.verification.measures import EventName, Window
from luncosim_runtime.verification.misreadings import Misreadings
from luncosim_runtime.verification.plan import Case
from luncosim_runtime.verification.port_doubts import Basis, look_doubts, port_doubts, why_unprovoked
from luncosim_runtime.verification.ports import Ports, valued
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.rereadings import are_on_and_off, name_of
from luncosim_runtime.verification.saturation import why_held_back
from luncosim_runtime.verification.series import Series
from luncosim_runtime.verification.stakes import EventStake, stakes_of
from luncosim_runtime.verification.stand_ins import joint_itself, upward, why_averaged
from luncosim_runtime.verification.trips import Silence, why_silent
from luncosim_runtime.verification.verdicts import Verdict
from luncosim_runtime.verification.watch import BLURRED, ClauseWatch
from luncosim_sysml.quantities import ONE

_POWER = parse_unit("W").dimension
_MOST_LEVELS = 8  # a trigger that takes more values is a quantity, and may well stay below its threshold


class Doubts:
    SAVED = (
        "blips",
        *("&events", "_unraised", "_awaited", "_completed_at", "first_completed_at", "_at_start", "_moved_at"),
        *("_resting", "_unarmed", "_came", "_levels", "misreadings"),
    )

    def __init__(
        self,
        case: Case,
        ports: Ports,
        tick_s: float,
        raisable: Mapping[str, frozenset[str]],
        probes: Mapping[str, MeasureProbe],
        series: Mapping[Window, Series],
    ) -> None:
        self._case, self._probes, self._series = case, probes, series
        self._ports, self._raisable = ports, raisable
        self.diagnostics: list[Diagnostic] = []
        self._unraised = self._unraisable(raisable, tick_s)
        self._awaited = case.complete_on
        self._completed_at = -1  # the last tick of that event
        self.first_completed_at = math.inf
        self._at_start: set[EventName] = set()  # the measures' events that came at tick 0
        self._came: set[EventName] = set()  # those that came at all
        self._moved_at = 0.0  # when a measured port last changed
        self._resting: dict[int, float | None] = {}  # the one value of each measured port, until it moves
        self.events = [*(name for it in case.measures for name in it.events), *filter(None, [case.complete_on])]
        # Until each of these has come, the event that follows it cannot.
        self._unarmed = {
            it: EventName(first, it.source) for it in self.events if (first := ports.facts.follows(it.name))
        }
        self.events += self._unarmed.values()
        flags = (it for each in case.measures if each.event for it in self._triggers(each.event) if it.gain)
        self._levels: dict[int, set[float]] = {it.sources[0]: set() for it in flags}  # the values that each took
        self._idle = {key: why for key, it in self._probes.items() if (why := ports.idleness(it, case.until))}
        self.cut: dict[ClauseWatch, str] = {}  # those that hold only in the part of a log that the case reads
        self._forbidden: set[str] = set()  # the events, and after a dot the flags, that a clause asks not to come
        self.foregone = Foregone(ports.facts, self._triggers, case.until)
        self.blips = Blips(ports.facts, probes.values())
        self.misreadings = Misreadings(case, ports, probes, series)

    def follow(self, watches: Sequence[ClauseWatch]) -> None:
        for it in stakes_of(watches):
            if isinstance(it, EventStake):
                self._forbidden.update([it.event.name] if it.times else ())
            elif it.probe and it.holds(0.0, 0.0) and not it.holds(1.0, 1.0):
                self._forbidden.add(f".{it.probe.measure.ports[0].rpartition('.')[2].rpartition(':')[2]}")

    def feed(self, block: Block) -> None:
        for event in (found.event for found in block.occurrences if found.kind == "raised"):
            self._unraised = {name: why for name, why in self._unraised.items() if not name.matches(event)}
            self._unarmed = {name: first for name, first in self._unarmed.items() if not first.matches(event)}
            if self._case.complete_on and self._case.complete_on.matches(event):
                self._awaited, self._completed_at = None, event.tick
                self.first_completed_at = min(self.first_completed_at, event.tick)
            self._came.update(name for name in self.events if name.matches(event))
            if not event.tick:
                self._at_start.update(name for it in self._case.measures for name in it.events if name.matches(event))
        for slot in (it.slot for probe in self._probes.values() for it in probe.columns):
            column = block.stretch.columns[slot]
            if len(rows := np.flatnonzero(column[:-1] != column[-1])):  # a NaN differs even from itself
                self._moved_at = max(self._moved_at, float(block.ticks[rows[-1] + 1]))
            if len(rows) or self._resting.setdefault(slot, float(column[-1])) != column[-1]:
                self._resting[slot] = None
        for slot, levels in self._levels.items():
            if len(levels) <= _MOST_LEVELS:
                levels.update(np.unique(block.stretch.columns[slot])[: _MOST_LEVELS + 1].tolist())
        self.blips.feed(block)
        self.misreadings.feed(block)

    def completed(self, verdict: Verdict, complete: bool) -> Verdict:
        if verdict.status == "pass" and self._awaited and complete:
            verdict = replace(verdict, status="inconclusive", reason=f"never reached {self._awaited}, so not complete")
        return replace(verdict, own="inconclusive") if verdict.own == "pass" and self._awaited else verdict

    def verdict(self, watch: ClauseWatch, complete: bool, end: float) -> Verdict:
        """`end` is the last tick that was fed."""
        for name in (name for probe in watch.probes for name in probe.measure.events if name in self._unraised):
            return Verdict("inconclusive", self._unraised[name])
        for key in (probe.measure.key for probe in watch.probes if probe.measure.key in self._idle):
            return Verdict("inconclusive", self._idle[key])
        verdict = watch.verdict(complete)
        if verdict.reason.endswith(BLURRED):
            verdict = replace(verdict, reason=f"{verdict.reason}; {self._sharpening(watch.probes)}")
        if self._ports.facts.is_log and verdict.status != "error":
            verdict = self._with_gaps(watch, verdict)
        if complete and verdict.status == "pass" and watch.probes and (why := self._doubt(watch, verdict, end)):
            return replace(verdict, status="inconclusive", reason=why)
        if complete and verdict.status == "pass" and (why := self._nothing_to_compare(watch)):
            return Verdict("vacuous", why)
        if (
            complete
            and verdict.reason.startswith("no window")
            and (why := self.misreadings.mistaken_share(watch.probes))
        ):
            return replace(verdict, reason=f"{verdict.reason}: {why}")
        if (
            complete
            and verdict.status in ("pass", "fail")
            and (why := self._ports.glitch(watch.probes, verdict) or self.blips.doubt(watch))
        ):
            return replace(verdict, status="inconclusive", reason=why)
        if complete and verdict.status == "fail" and (why := self._spun(watch.probes, verdict, end)):
            return replace(verdict, status="inconclusive", reason=why)
        if verdict.status == "pass" and self._case.until == 0:
            for key in (probe.measure.key for probe in watch.probes if probe.measure.take != "first"):
                return Verdict("inconclusive", f"the case lasts 0 s; lengthen it, or give {key} 'take: first'")
        return verdict

    def _sharpening(self, probes: Sequence[MeasureProbe]) -> str:
        """What would tell the moment of their events more closely."""
        triggers = [it for probe in probes for name in probe.measure.events for it in self._triggers(name)]
        fixes = {
            "shorten its qualification time": any(it.wait for it in triggers),
            "unlatch it": any(it.latched for it in triggers),
        }
        return (
            ", or ".join(filter(fixes.get, fixes)) or "trigger it straight from a port of physics, or shorten the tick"
        )

    def _with_gaps(self, watch: ClauseWatch, verdict: Verdict) -> Verdict:
        """A gap in a measured column has spoilt its window already. One in a gate or in events may hide a window."""
        facts, bound = self._ports.facts, bound_of(watch.clause)
        is_ceiling = bool(bound and bound.is_ceiling and bound.side.operator == "measure")
        for probe in watch.probes:
            measure, series = probe.measure, self._series[probe.measure.window]
            last = math.inf if measure.window.repeats else series.last_read(probe)
            if probe.unusable in verdict.reason and (why := facts.gap(measure, probe.slots, last)):
                verdict = replace(verdict, reason=verdict.reason.replace(probe.unusable, why))
            if verdict.status == "fail":
                why = facts.lost_event(measure, (verdict.time or 0.0) / probe.tick_s, is_ceiling)
            else:
                why = facts.gap(measure, sorted(probe.gate.slots) if probe.gate else [], last)
            if why:
                return replace(verdict, status="inconclusive", reason=why, exercised=None)
        return verdict

    def _doubt(self, watch: ClauseWatch, verdict: Verdict, end: float) -> str:
        probes = watch.probes
        for name in (probe.measure.event for probe in probes if probe.measure.event):
            if name in self._unarmed:
                return f"{name} could not come, since {self._unarmed[name]} never did"
        is_read_then = not watch.guards and all(probe.measure.take for probe in probes)
        # A limit with room above a resting value asks how large something is. One without asks that it never come.
        has_room = bool(verdict.margin and verdict.margin.margin > 0)
        is_expected = has_room and not (self._case.ends_early or self._case.complete_on)
        looks = self._looks(probes, end, verdict.time if is_read_then else None)
        looks = [it._replace(is_of_impact=self.misreadings.is_of_impact(watch)) for it in looks]
        return (
            self.cut.get(watch, "")
            or next(filter(None, (self._ports.facts.mistaken_column(it.measure) for it in probes)), "")
            or self._ports.unresolved(probes, watch.paired, end)
            or self._untouched(probes, end)
            or next(filter(None, look_doubts(self._ports.facts, looks, end, peaks=is_expected)), "")
            or next(filter(None, port_doubts(self._ports.facts, self._basis(probes), end)), "")
            or ("" if self._awaited else self._unflown(probes, end))
            or self._averaged(watch)
            or self._only_asked(watch)
            or self._on_its_side(watch)
            or self._held_back(watch, verdict)
            or self.misreadings.doubt(watch, verdict, end)
            or self._analogue_trigger(probes)
            or self._weak_trigger(probes)
            or ("" if verdict.exercised else self._shared_trigger(probes))
            or self.foregone.doubt(watch, verdict)
            or (self._unexercised(watch, end) if is_expected else "")
            or self._untripped(watch, end)
        )

    def silences(self, watch: ClauseWatch, end: float) -> Iterator[Silence]:
        """The events that never came and the flags that never changed, where the clause holds by that."""
        facts, series = self._ports.facts, [(it, self._series[it.measure.window]) for it in watch.probes]
        since = min((own.first_opened for _, own in series), default=0.0)
        last = min(end, max((own.last_read(it) for it, own in series), default=end))
        for stake in stakes_of([watch]):
            if isinstance(stake, EventStake):
                if stake.times and stake.event not in self._came:
                    yield Silence(f"{stake.event} never came", facts.trips(stake.event), since, last)
            elif (rest := self._resting.get(stake.slot)) in (0, 1):
                is_count = not rest and facts.port(stake.slot).unit in ("", "1")
                if stake.holds(1.0 - rest, math.inf if is_count else 1.0 - rest):
                    continue
                what = f"{min(watch.clause.measures)} stayed {rest:g}"
                yield Silence(what, facts.flag_trips(stake.slot, is_up=bool(rest)), since, last)
        for probe in (it for it in watch.probes if it.measure.take == "integral" and self._stayed_zero(it)):
            trips = facts.flag_trips(probe.columns[0].slot, is_up=False)
            yield Silence(f"{probe.measure.key} stayed 0", trips, since, last)

    def span(self, probe: MeasureProbe) -> tuple[float, float] | None:
        """None for a probe of another case."""
        if self._probes.get(probe.measure.key) is not probe:
            return None
        series, until = self._series[probe.measure.window], self._case.until
        return series.first_opened, min(series.last_read(probe), math.inf if until is None else until / probe.tick_s)

    def behind_silences(self) -> set[int]:
        """The ports whose peaks between ticks may be asked for."""
        facts, probes = self._ports.facts, self._probes.values()
        trips = [it for probe in probes if probe.measure.event for it in facts.trips(probe.measure.event)]
        flags = (slot for probe in probes for slot in probe.slots if facts.port(slot).unit in ("", "1"))
        trips += (it for slot in flags for it in facts.flag_trips(slot, is_up=False))
        return facts.sources_of(slot for it in trips if it for slot in it.slots)

    def _untripped(self, watch: ClauseWatch, end: float) -> str:
        is_expected = not (self._case.ends_early or self._case.complete_on)
        found = (why_silent(self._ports.facts, it, end, is_expected=is_expected) for it in self.silences(watch, end))
        return next(filter(None, found), "")

    def _looks(self, probes: Sequence[MeasureProbe], end: float, time: float | None) -> list[Look]:
        looks = []
        for probe in probes:
            measure, series = probe.measure, self._series[probe.measure.window]
            last = min(end, series.last_read(probe))
            since = last if measure.take == "last" and not measure.window.repeats else series.first_opened
            triggers = [it.slot for name in measure.events for it in self._triggers(name)]
            edge = measure.window.start if measure.take == "first" else measure.window.stop
            when = since, last, valued(probe, end, time)
            looks.append(Look([*probe.slots], measure.events, *when, triggers, isinstance(edge, EventName)))
        return looks

    def _basis(self, probes: Sequence[MeasureProbe]) -> Basis:
        followed = self.slots([it for it in probes if it.measure.take != "first" or it.measure.window.start])
        judged = _measured([it for it in probes if it.measure.take != "first"])
        resting = judged if all(self._resting.get(it) is not None for it in judged) else []
        is_still = all(map(self._resting.get, followed))
        return Basis(self.slots(probes), followed, resting, is_still)

    def _averaged(self, watch: ClauseWatch) -> str:
        """A ceiling on each moment is not shown by an average over a duty cycle."""
        if not ((bound := bound_of(watch.clause)) and bound.is_ceiling):
            return ""
        for probe in (it for it in watch.probes if it.measure.take in ("", "max")):
            peak = max((self._ports.facts.port(it.slot).peak for it in probe.columns), default=0.0)
            is_plain = bound.side.operator == "measure" and bound.side.unit.dimension == _POWER
            if (
                peak
                and not (is_plain and peak < bound.limit)
                and not name_of(probe.measure) & {"mean", "average", "avg"}
            ):
                return f"{why_averaged(probe.measure.key, peak, 'measure')} ({probe.measure.at})"
        return ""

    def _analogue_trigger(self, probes: Sequence[MeasureProbe]) -> str:
        fix = "trigger it from a condition that a model computes"
        for name in (name for probe in probes for name in probe.measure.events):
            for trigger in self._triggers(name):
                if trigger.quantity and trigger.unit:
                    return f"{name} comes when {trigger.quantity} reaches 0.5 {trigger.unit}; {fix}"
                if trigger.quantity and name in self._at_start:
                    return f"{name} came at once, since {trigger.quantity} starts above 0.5; {fix}"
        return ""

    def _weak_trigger(self, probes: Sequence[MeasureProbe]) -> str:
        for name in self._absent_events(probes):
            for trigger in (it for it in self._triggers(name) if it.gain):
                levels = [it * trigger.gain for it in self._levels[trigger.sources[0]]]
                if 1 < len(levels) <= _MOST_LEVELS and 0 < max(levels) < ACTIVE:
                    fix = "make it 1 when its condition holds, and 0 otherwise"
                    return f"the trigger of {name} switched to {max(levels):.6g}, and the event needs {ACTIVE}; {fix}"
        return ""

    def _only_asked(self, watch: ClauseWatch) -> str:
        """A joint's target tells what was asked. That shows nothing if the joint itself was never within the limit."""
        bound = bound_of(watch.clause)
        if not bound or bound.side.operator != "measure":
            return ""
        for probe in (it for it in watch.probes if len(it.columns) == 1 and not it.minus):
            found = joint_itself(self._ports.facts.origins, probe.columns[0].slot, probe.measure.ports[0], "measure")
            if found and probe.measure.take != "integral":
                low, high, why = found.sizes() if probe.measure.norm else found
                if low > bound.limit if bound.is_ceiling else high < bound.limit:
                    return f"{why} ({probe.measure.at})"
        return ""

    def _held_back(self, watch: ClauseWatch, verdict: Verdict) -> str:
        measured = _measured(list(self._probes.values()))
        return why_held_back(watch, verdict.margin, self.misreadings.bounds, measured, self._ports.facts.origins)

    def _on_its_side(self, watch: ClauseWatch) -> str:
        """On a Z-up stage, a lone `_z` may be meant as up. That matters unless up keeps the limit too."""
        bound = bound_of(watch.clause)
        for probe in (it for it in watch.probes if len(it.columns) == 1):
            if found := upward(self._ports.facts.origins, probe.columns[0].slot, probe.measure.ports[0], "measure"):
                low, high, why = found.sizes() if probe.measure.norm else found
                is_plain = not probe.minus and probe.measure.take != "integral"
                is_kept = bound and (high <= bound.limit if bound.is_ceiling else low >= bound.limit)
                if bound and is_kept and is_plain and bound.side.operator == "measure":
                    continue
                return f"{why} ({probe.measure.at})"
        return ""

    def _absent_events(self, probes: Sequence[MeasureProbe]) -> list[EventName]:
        return [name for probe in probes if (name := probe.measure.event) and name not in self._came]

    def _untouched(self, probes: Sequence[MeasureProbe], end: float) -> str:
        facts, names = self._ports.facts, (it.measure.event for it in probes if it.measure.event)
        whys = (facts.uncounted(it, end) if it in self._came else facts.untouched(it, end) for it in names)
        return next(filter(None, whys), "")

    def _shared_trigger(self, probes: Sequence[MeasureProbe]) -> str:
        for measure in (probe.measure for probe in probes if probe.measure.take == "duration"):
            start, stop = measure.window.start, measure.window.stop
            if isinstance(start, EventName) and isinstance(stop, EventName):
                opening, closing = ({it.sources for it in self._triggers(name)} for name in (start, stop))
                if opening and opening == closing:
                    return f"{start} and {stop} have one trigger, so {measure.key} is 0; wire each to its own cause"
                raisers = {it for name in (start, stop) for it in self._raisers(name)}
                if len(raisers) == 1 and not (opening or closing) and are_on_and_off(start, stop):
                    fix = "emit each when what it names happens"
                    return f"{min(raisers)} raises {start} and {stop} at one instant, so {measure.key} is 0; {fix}"
        return ""

    def _unflown(self, probes: Sequence[MeasureProbe], end: float) -> str:
        """Why the mission that these measured is not the one that the case set out to fly."""
        facts = self._ports.facts
        named = {it.name for it in self.events}
        for setback in (it for it in facts.setbacks() if it.tick <= end):
            if named.issuperset(setback.events) if setback.is_damage else setback.tick <= self._completed_at:
                continue
            time, event = setback.tick * probes[0].tick_s, setback.events[0]
            return f"{setback.what} at {time:.6g} s; if the case expects that, add 'complete_on: {event}'"
        is_open = not (self._case.complete_on or all(probe.measure.ends_itself for probe in probes))
        measured = [it.name for probe in probes for it in probe.measure.events]
        if is_open and (why := facts.unended(self.slots(probes), measured, end, overdue=True)):
            return f"{why}, though it was planned to by then; mend the plan, or lengthen the case"
        last_read = max((self._series[it.measure.window].last_read(it) for it in probes), default=0)
        if why := facts.passed_by(last_read, end):
            return why
        # A case may cover part of a mission, and a contingency may never come. Then things still move.
        if self._case.ends_early and not self._case.complete_on:
            return ""
        why = facts.timed_out(last_read, end)
        if not (why or self._case.ends_early or all(probe.measure.ends_itself for probe in probes)):
            why = facts.unarrived(self.slots(probes), end)
            why = why or facts.unended(self.slots(probes), measured, end, overdue=False)
            why = why or ("" if self._moved_at > end / 2 else facts.unfinished(end, self._forbidden))
            why = why or facts.untested(self.slots(probes), end, limits=self._limits_on(probes))
        return why and f"{why}; if the case is meant to end so, add 'complete_on: until'"

    def slots(self, probes: Sequence[MeasureProbe]) -> list[int]:
        """The ports that these read, and what could have raised the events that they count or time."""
        counted = (it for probe in probes if probe.measure.event for it in self._triggers(probe.measure.event))
        moving = (slot for name in self._absent_events(probes) for slot in self._ports.facts.movers(name))
        return [*(slot for probe in probes for slot in probe.slots), *(it.slot for it in counted), *moving]

    def _spun(self, probes: Sequence[MeasureProbe], verdict: Verdict, end: float) -> str:
        """A violation that came before the spin stands."""
        for probe in probes:
            last = min(end, self._series[probe.measure.window].last_read(probe))
            if verdict.time is not None and not any(it.measure.take for it in probes):
                last = verdict.time / probe.tick_s
            if why := self._ports.facts.spun(probe.slots, probe.measure.events, last):
                return why
        return ""

    def _stayed_zero(self, probe: MeasureProbe) -> bool:
        if probe.measure.event:
            return probe.measure.event not in self._came
        return bool(probe.columns) and not probe.minus and all(self._resting.get(it.slot) == 0 for it in probe.columns)

    def _unexercised(self, watch: ClauseWatch, end: float) -> str:
        """A count or a flag that stays at 0 says something. A quantity does so only for a sound reason."""
        probes = watch.probes
        origins, lasting = self._ports.facts.origins, [it for it in probes if end and not it.measure.ends_itself]
        zeros = []
        for probe in (it for it in probes if end and it.measure.take != "first" and not it.minus):
            last, slots = min(end, self._series[probe.measure.window].last_read(probe)), _measured([probe])
            if last and all(origins.was_zero(it, last) for it in slots):
                quantities = [
                    it
                    for it in slots
                    if (unit := self._ports.unit(it)) and (unit.dimension or self._ports.is_angle(it))
                ]
                zeros.append((quantities, last))
        why = why_unprovoked(self._ports.facts, _measured(lasting), end, zeros)
        if not why and self.misreadings.is_of_impact(watch):
            why = origins.unlanded(_measured(lasting), end, is_last=all(it.measure.take == "last" for it in lasting))
        return why and f"{why}; make it happen in the case, or if it is meant to end so, add 'complete_on: until'"

    def _nothing_to_compare(self, watch: ClauseWatch) -> str:
        """As many answers as faults shows nothing where there was no fault."""
        if not (sets_one_against_another(watch.clause) and all(map(self._stayed_zero, watch.probes))):
            return ""
        return f"it compares {' with '.join(sorted(watch.clause.measures))}, and none of them ever left 0"

    def _limits_on(self, probes: Sequence[MeasureProbe]) -> list[Limit]:
        """The case's limits on the one port that these read, if that moved."""
        slot, *others = {*self.slots(probes)} or {-1}
        if others or self._resting.get(slot, 0.0) is not None:
            return []
        unit, found = self._ports.unit(slot) or ONE, []
        for bound in (it for it in self.misreadings.bounds if it.side.operator == "measure"):
            probe = self._probes.get(bound.side.name)
            if probe and {*probe.slots} == {slot} and probe.measure.take in ("", "min", "max"):
                found.append(Limit(slot, (bound.limit - unit.offset) / unit.scale, bound.is_ceiling))
        return found

    def _unraisable(self, raisable: Mapping[str, frozenset[str]], tick_s: float) -> dict[EventName, str]:
        named = {name: measure.at for measure in self._case.measures for name in measure.events}
        if self._case.complete_on:
            named.setdefault(self._case.complete_on, self._case.location)
        found = [n for n in named if n.name not in raisable or (n.source and n.source not in raisable[n.name])]
        for name in found:
            where = "log" if self._case.log else "scene"
            message = f"nothing in the {where} raises {name}, so what depends on it cannot pass; check the name"
            self.diagnostics.append(warning("unknown-event", message, named[name]))
        silent = {name: self._ports.facts.why_silent(name.name, name.source) for name in named}
        for name in named if self._case.until else ():
            wait = min((it.wait for it in self._triggers(name)), default=0.0) * tick_s
            if wait > (self._case.until or 0.0):
                silent[name] = f"its qualification time of {wait:.6g} s is longer than the case"
        reasons = {name: f"{name} could not come: {why}" for name, why in silent.items() if why}
        return reasons | {name: f"nothing raises {name}" for name in found}

    def _raisers(self, name: EventName) -> list[str]:
        return [name.source] if name.source else sorted(self._raisable.get(name.name, ()))

    def _triggers(self, name: EventName) -> list[Trigger]:
        """None unless only event prims raise it."""
        found = [self._ports.facts.triggers.get((name.name, source), []) for source in self._raisers(name)]
        return [trigger for each in found for trigger in each] if all(found) else []


def _measured(probes: Sequence[MeasureProbe]) -> list[int]:
    return [column.slot for probe in probes for column in probe.columns]
