"""Clauses that a model's own equations keep from failing: by a clamp, a branch that is never taken, or a stub.

A limit that the model's numbers meet whichever branch is taken is a fact about the design, and stands.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.verification.clauses import Clause, in_shown_unit
from luncosim_runtime.verification.facts import UNBOUNDED, Intervals, PortRange, SceneFacts, Trigger
from luncosim_runtime.verification.limits import bound_of
from luncosim_runtime.verification.measures import EventName
from luncosim_runtime.verification.probes import MeasureProbe, PortColumn
from luncosim_runtime.verification.spans import Span
from luncosim_runtime.verification.verdicts import Verdict
from luncosim_runtime.verification.watch import ClauseWatch

_NONE = ((0.0, 0.0),)
_ROOM = 1 + 1e-6
_NATURAL_ENDS = (0.0, 1.0)  # in SI: empty and full
_FIX = "mend that, or measure what it cuts off; if the design has that number, make it a parameter"


class Foregone:
    def __init__(
        self, facts: SceneFacts, triggers: Callable[[EventName], Sequence[Trigger]], until: float | None
    ) -> None:
        self._facts, self._triggers = facts, triggers
        self._range_of = partial(facts.range_of, until=math.inf if until is None else until)
        self._beside: dict[ClauseWatch, list[ClauseWatch]] = {}

    def group(self, watches: Sequence[ClauseWatch]) -> None:
        """Those of one requirement."""
        for watch in watches:
            self._beside.setdefault(watch, []).extend(it for it in watches if _slots(it) & _slots(watch))

    def doubt(self, watch: ClauseWatch, verdict: Verdict) -> str:
        if not (kept := self._kept(watch)):
            return self._gated(watch) or self._stopped(watch, verdict)
        probe, found = kept
        assert found.cause
        has_real_side = not all(map(self._kept, self._beside.get(watch, ())))
        if has_real_side and not _sat_on_an_end(watch.clause, verdict, found.possible):
            return ""
        if (event := probe.measure.event) and found.cause.wire:
            return f"{event} could not come in any run, as {found.cause.wire}; the trigger must reach {ACTIVE}"
        if event:
            return f"{event} could not come in any run, by the equation of {found.cause.output}; mend its condition"
        values = self._in_words(probe, found.possible)
        what = f"{probe.measure.key} is {values} in any run, by the equation of {found.cause.output}"
        return f"{what}, so this could not fail; {_FIX}"

    def _gated(self, watch: ClauseWatch) -> str:
        """A `while`, a `to` or a condition that shuts the window before the port can break the limit."""
        if not (probe := lone_probe(watch, demand := Clause((), watch.clause.options))):
            return ""
        key = probe.measure.key
        for flag, is_up, word in self._closing_flags(watch, probe):
            found = self._facts.range_while(probe.columns[0].slot, flag, is_up=is_up)
            if not (found.cause and holds_within(demand, {key: (values := measured_range(probe, [found.possible]))})):
                continue
            others = ((it, Clause((), it.clause.options)) for it in self._beside.get(watch, ()))
            if all(
                lone_probe(it, own) and holds_within(own, dict.fromkeys(own.measures, values)) for it, own in others
            ):
                level = "up" if is_up else "down"
                what = f"{key} is {self._in_words(probe, values)} whenever {found.cause.output} is {level}"
                return f"{what}, so this could not fail; remove {word}, or give it a flag that does not test {key}"
        # A `while` may bound another form of the measured value, such as the same temperature in degC.
        bound = bound_of(demand)
        if not (probe.gate and probe.gate.condition and bound) or probe.measure.norm or self._is_band(watch):
            return ""
        kept = bound_of(Clause((), (probe.gate.condition,)))
        if not kept or bound.side.operator != "measure" or kept.side.operator != "measure":
            return ""
        (other,) = (it.columns[0] for it in probe.gate.parts if it.measure.key == kept.side.name)
        broken = _half(probe.columns[0], bound.limit, is_above=bound.is_ceiling)
        if not self._facts.are_exclusive(broken | _half(other, kept.limit, is_above=not kept.is_ceiling)):
            return ""
        what = f"'while' keeps {key} within its limit, as its model ties it to {kept.side.name}"
        return f"{what}, so this could not fail; remove 'while', or test another port"

    def _closing_flags(self, watch: ClauseWatch, probe: MeasureProbe) -> Iterator[tuple[int, bool, str]]:
        """Each with whether it is up while the port is judged, and what reads it."""
        window = probe.measure.window
        if probe.gate and not probe.gate.condition:
            yield min(probe.gate.flags), True, "'while'"
        # The `last` value is the threshold itself, which is a fact about the design.
        if isinstance(window.stop, EventName) and not window.start and probe.measure.take != "last":
            yield from ((it.slot, False, "'to'") for it in self._triggers(window.stop) if not it.wait)
        assumed = (it.options[0] for it in watch.guards if len(it.terms) == 1)
        for term in () if probe.measure.take else (*watch.clause.premises, *assumed):
            flag = term.operands[0] if term.operator == "not" else term
            own = lone_probe(watch, Clause((), (flag,))) if flag.operator == "measure" else None
            if own and not own.measure.take:
                yield own.columns[0].slot, flag is term, "the condition"

    def _stopped(self, watch: ClauseWatch, verdict: Verdict) -> str:
        """A state that came to a number at which its model halts or resets it, against a limit past that."""
        clause, probe = watch.clause, lone_probe(watch, watch.clause)
        if not (probe and verdict.margin) or clause.options[1:] or not clause.options[0].operands[1:]:
            return ""
        (column,), key = probe.columns, probe.measure.key
        for stop in self._facts.stops_of(column.slot):
            level, blur = stop.level * column.scale + column.offset, stop.blur * column.scale
            low, high = sorted(
                in_shown_unit(clause.options[0], it, it, 0.0).limit for it in (level - blur, level + blur)
            )
            if not low <= verdict.margin.observed <= high or (level in _NATURAL_ENDS and self._is_band(watch)):
                continue
            inside, beyond = (
                measured_range(probe, [((-math.inf, end) if stop.reach > 0 else (end, math.inf),)])
                for end in (stop.level, stop.level + stop.reach)
            )
            if holds_within(clause, {key: inside}) and not holds_within(clause, {key: beyond}):
                shown = self._in_words(probe, ((level, level),))
                what = f"{key} came to {shown}, where the equations of {stop.output} halt or reset it"
                return f"{what}, so this could not fail; {_FIX}"
        return ""

    def _in_words(self, probe: MeasureProbe, values: Intervals) -> str:
        """From SI, in the unit of its port."""
        if probe.measure.take in ("integral", "duration"):
            return in_words(values)
        column = probe.columns[0]
        offset = 0.0 if probe.minus or probe.measure.norm else column.offset
        own = tuple(((low - offset) / column.scale, (high - offset) / column.scale) for low, high in values)
        return in_words(own, self._facts.port(column.slot).unit)

    def _is_band(self, watch: ClauseWatch) -> bool:
        return any(it is not watch for it in self._beside.get(watch, ()))

    def _kept(self, watch: ClauseWatch) -> tuple[MeasureProbe, PortRange] | None:
        """A measure whose model keeps the clause from failing."""
        probes = [it for it in watch.probes if it.measure.key in watch.clause.measures]
        ranges = {it.measure.key: self._range(it) for it in probes}
        caused = next(
            (it for it in probes if (own := ranges[it.measure.key]).cause and own.possible != own.written), None
        )
        if not caused or holds_within(watch.clause, {key: it.written for key, it in ranges.items()}):
            return None
        is_sure = holds_within(watch.clause, {key: it.possible for key, it in ranges.items()})
        found = ranges[caused.measure.key]
        return (caused, found) if is_sure and not (len(ranges) == 1 and _is_rated(watch.clause, found)) else None

    def _range(self, probe: MeasureProbe) -> PortRange:
        measure = probe.measure
        if measure.event and measure.take in ("count_of", "occurred"):
            return _unless_raised([self._range_of(it.slot) for it in self._triggers(measure.event)])
        if measure.take == "duration" and probe.gate and not probe.gate.condition:
            (slot,) = probe.gate.flags
            return _unless_raised([self._range_of(slot)], probe.gate.level(slot))
        if len(probe.columns) != 1 or measure.take == "duration":
            return PortRange()
        found = [self._range_of(it.slot) for it in (*probe.columns, *probe.minus)]
        cause = next((it.cause for it in found if it.possible != it.written), found[0].cause)
        possible, written = [it.possible for it in found], [it.written for it in found]
        return PortRange(measured_range(probe, possible), measured_range(probe, written), cause)


def lone_probe(watch: ClauseWatch, part: Clause) -> MeasureProbe | None:
    """The only measure in that part of its clause, if that gives values of one port."""
    probes = [it for it in watch.probes if it.measure.key in part.measures]
    if len(probes) != 1 or len(part.measures) != 1 or len(probes[0].columns) != 1 or probes[0].minus:
        return None
    return probes[0] if probes[0].measure.take in ("", "first", "last", "min", "max", "mean") else None


def _half(column: PortColumn, level: float, *, is_above: bool) -> dict[int, tuple[float, float]]:
    """The values of its port on one side of a level in SI."""
    edge = (level - column.offset) / column.scale
    return {column.slot: (edge, math.inf) if is_above else (-math.inf, edge)}


def _slots(watch: ClauseWatch) -> set[int]:
    return {column.slot for it in watch.probes if it.measure.key in watch.clause.measures for column in it.columns}


def _unless_raised(flags: Sequence[PortRange], level: float = ACTIVE) -> PortRange:
    """A count or a time that is 0 if none of the flags can reach the level."""
    if not flags or any(it.possible[-1][1] >= level for it in flags):
        return PortRange()
    return PortRange(_NONE, UNBOUNDED, next((it.cause for it in flags if it.written != _NONE), None))


def measured_range(probe: MeasureProbe, ports: Sequence[Intervals]) -> Intervals:
    """From the values of its port, and of the one that it takes away."""
    found, *taken = (
        [(low * it.scale + it.offset, high * it.scale + it.offset) for low, high in values]
        for it, values in zip((*probe.columns, *probe.minus), ports, strict=True)
    )
    for values in taken:
        found = [(low - most, high - least) for low, high in found for least, most in values]
    if probe.measure.norm:
        found = [(max(low, -high, 0.0), max(-low, high)) for low, high in found]
    low, high = min(map(min, found)), max(map(max, found))
    if probe.measure.take == "integral":
        return ((0.0 if low >= 0 else -math.inf, 0.0 if high <= 0 else math.inf),)
    return ((low, high),) if probe.measure.take == "mean" else tuple(sorted(found))


def holds_within(clause: Clause, ranges: dict[str, Intervals]) -> bool:
    """For all values in those. Only a lone measure's gaps are heeded."""
    columns = {}
    for key, values in ranges.items():
        lows, highs = np.array(values if len(ranges) == 1 else [(values[0][0], max(map(max, values)))]).T
        columns[key] = Span(np.clip(0.0, lows, highs), lows, highs)
    with np.errstate(all="ignore"):
        return bool(np.all(clause.evaluate(columns)[0].true))


def _is_rated(clause: Clause, found: PortRange) -> bool:
    """Whether it limits the size of a command that saturates short of the limit. That stop is the design's rating."""
    if not (found.cause and found.cause.is_command) or all(low == high for low, high in found.possible):
        return False
    (key,) = clause.measures
    low, high = min(found.possible[0][0], 0.0), max(found.possible[-1][1], 0.0)
    has_room = holds_within(clause, {key: ((low * _ROOM, high * _ROOM),)})
    return has_room and not holds_within(clause, {key: ((low and -math.inf, high and math.inf),)})


def _sat_on_an_end(clause: Clause, verdict: Verdict, values: Intervals) -> bool:
    """Then the clamp, not the design, gave the margin."""
    ends = (it for it in (values[0][0], values[-1][1]) if it not in _NATURAL_ENDS and math.isfinite(it))
    if not verdict.margin or clause.options[1:] or not clause.options[0].operands[1:]:
        return False
    shown = (in_shown_unit(clause.options[0], it, it, 0.0).limit for it in ends)
    return any(math.isclose(verdict.margin.observed, it, rel_tol=1e-9) for it in shown)


def in_words(values: Intervals, unit: str = "") -> str:
    def words(low: float, high: float) -> str:
        low, high = (0.0 if abs(it) < 1e-300 else it for it in (low, high))
        if math.isinf(low) or math.isinf(high):
            return f"at most {high:g}" if math.isinf(low) else f"at least {low:g}"
        return f"{low:g}" if low == high else f"from {low:g} to {high:g}"

    joined = [values[0]]
    for low, high in values[1:]:
        touches = low <= math.nextafter(joined[-1][1], math.inf)
        joined[-1:] = [(joined[-1][0], max(high, joined[-1][1]))] if touches else [joined[-1], (low, high)]
    return " or ".join(words(*it) for it in joined) + ("" if unit in ("", "1") else f" {unit}")
