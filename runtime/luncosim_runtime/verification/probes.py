"""A measure tied to a scene's ports: its unit, and its values in SI over some rows."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import numpy as np
from msgspec import Struct, structs

from luncosim_core.diagnostics import advice
from luncosim_core.readings import PortInfo
from luncosim_core.units import Unit, UnitError, conversion, has_levels, is_difference, parse_unit
from luncosim_runtime.cosim.clock import SHARP
from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.verification import clause_strides, spans
from luncosim_runtime.verification.blocks import Block, in_ticks
from luncosim_runtime.verification.causes import Impacts, Occurrence
from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.conditions import condition_term, doubtful_shares, is_condition, ports_in
from luncosim_runtime.verification.facts import PortFacts, Reliance, SceneFacts
from luncosim_runtime.verification.measures import WHOLE_RUN, EventName, Measure, names_a_difference
from luncosim_runtime.verification.strides import is_steady, is_straight, never_turns
from luncosim_runtime.verification.timeline import Flags, Floats, Stretch, Timeline
from luncosim_runtime.verification.verdicts import Verdict
from luncosim_sysml import FeatureType, ModelError, Source, Term
from luncosim_sysml.quantities import ONE, TEMPERATURE, multiply

# How an impact shows in a port: a speed is lost in it, and a load peaks in it.
Jolt = Literal["", "speed", "load"]

_ROUNDING = 1e-9  # kg or m/s below zero that a solver may leave in a value that is truly zero
_JOLTS: dict[str, Jolt] = {"m/s": "speed", "rad/s": "speed", "N": "load", "N.m": "load", "m/s2": "load"}
_SCALARS = ("W", "kg", "kg/s", "m2", "m3", "m3/s", "mol", "mol/s", "A.s", "s", "Pa", "Ohm")

SPEED = parse_unit("m/s").dimension
_HAIR = 1e-3  # of a tick


class Ports:
    def __init__(self, ports: Sequence[PortInfo], facts: SceneFacts | None = None) -> None:
        self.facts = facts or SceneFacts()
        self._ports = ports
        self._slots = {port.name.replace(".", f".{port.direction}puts:", 1): slot for slot, port in enumerate(ports)}
        self._slots |= {port.name: slot for slot, port in enumerate(ports)}

    def slot(self, name: str, measure: Measure) -> int:
        if name not in self._slots:
            prim = name.partition(".")[0]
            near = [port.name for port in self._ports if port.prim == prim] or [port.name for port in self._ports]
            hint = advice(name, near, "name one as /Prim/Path.port")
            raise ModelError("missing-port", f"the scene has no port {name}; {hint}", measure.at)
        return self._slots[name]

    def unit(self, slot: int) -> Unit | None:
        text = self._ports[slot].unit
        return parse_unit(text) if text else None

    def can_move(self, name: str) -> bool:
        return name in self._slots and not self.facts.port(self._slots[name]).stillness

    def resolved(self, measure: Measure) -> Measure:
        """With the same text for any ports that always hold the same value, in whatever unit."""

        def resolve(name: str) -> str:
            with suppress(ModelError, UnitError):  # making its probe says why
                slot = self.slot(name, measure)
                made, unit = self.facts.made_of(slot), self.unit(slot) or ONE
                terms = [f"{weight * unit.scale:.9g} * {source}" for source, weight in sorted(made.weights.items())]
                return " + ".join([*terms, f"{round(made.offset * unit.scale + unit.offset, 9) + 0.0:.9g}"])
            return name

        return replace(measure, ports=tuple(map(resolve, measure.ports)), minus=tuple(map(resolve, measure.minus)))

    def idleness(self, probe: "MeasureProbe", until: float | None) -> str:
        """Why a port that it reads cannot change in a case of that length, if one cannot."""
        measure = probe.measure
        stills = [self.facts.port(self.slot(it, measure)).stillness for it in (*measure.ports, *measure.minus)]
        if stills and all(stills):
            return f"{measure.ports[0]} cannot change {stills[0]}"
        measured = {name.partition(".")[0] for name in measure.ports}
        for name in (*measure.ports, *measure.minus, *measure.window.gate_ports):
            facts = self.facts.port(self.slot(name, measure))
            if facts.has_default and name in measure.minus and name.partition(".")[0] in measured:
                continue  # the reference that the measured model itself runs with
            if facts.placeholder:
                return facts.placeholder
            if facts.unwritten:
                fix = "give the body a collider to touch" if facts.is_contact else "wire it, or give it a value"
                return f"nothing writes {name}; {fix}"
            if until == 0 and facts.starts_blank:
                return f"{name} has no value before the first step; lengthen the case"
            if until and facts.first_sample > in_ticks(until, probe.tick_s):
                return f"{name} is not sampled before the case ends; shorten its period, or lengthen the case"
        return ""

    def unresolved(self, probes: Sequence["MeasureProbe"], end: float) -> str:
        """Why this run cannot bear out a check that reads those, up to that tick, if it cannot."""
        facts, slots, ends = self.facts, {slot for probe in probes for slot in probe.slots}, {end}
        has_script_edge = is_polled = False
        for probe in probes:
            window = probe.measure.window
            if isinstance(window.stop, float):
                ends.add(min(end, in_ticks(window.stop, probe.tick_s)))
            for name in probe.measure.events:
                triggers = [it.slot for key, each in facts.triggers.items() if name.names(*key) for it in each]
                slots.update(triggers)
                has_script_edge |= not triggers and name in (window.start, window.stop)
                is_polled |= facts.is_polled(name.name, name.source)
        return facts.unresolved(Reliance(slots, ends, has_script_edge, is_polled))

    def glitch(self, probes: Sequence["MeasureProbe"], verdict: Verdict) -> str:
        """Why the peak that got past a limit may not be the design's, if one did."""
        if not verdict.margin or verdict.time is None:
            return ""
        take = "max" if verdict.margin.observed > verdict.margin.limit else "min"
        peaked = [probe for probe in probes if probe.measure.take == take]
        slots = {slot for probe in peaked for slot in probe.slots}
        return self.facts.glitch(slots, verdict.time / peaked[0].tick_s) if peaked else ""

    def unassigned(self, probes: Sequence["MeasureProbe"], end: float, time: float | None) -> str:
        """Why one of those read only a start value, if one did. By `time` the deciding values were all read."""
        for probe in probes:
            measure, stop = probe.measure, probe.measure.window.stop
            tick = min(end, in_ticks(stop, probe.tick_s)) if isinstance(stop, float) else end
            if time is not None and measure.take == "first":
                tick = min(tick, time / probe.tick_s + probe.lag + _HAIR)
            elif time is not None and measure.take == "last" and isinstance(stop, EventName):
                tick = min(tick, time / probe.tick_s - _HAIR)
            if why := self.facts.unassigned([it.slot for it in (*probe.columns, *probe.minus)], tick):
                return why
        return ""


class _Column(Struct, frozen=True):
    slot: int
    scale: float
    offset: float

    def read(self, stretch: Stretch) -> Floats:
        return stretch.columns[self.slot] * self.scale + self.offset


class Gate(Struct, frozen=True, eq=False):
    """The port or the condition of `while`."""

    flags: Mapping[int, str]  # by slot, the ports that are read as on or off
    continuous: bool
    lateness: float
    condition: Term | None = None
    parts: tuple["MeasureProbe", ...] = ()  # one for each port of the condition

    @property
    def slots(self) -> set[int]:
        return {*self.flags, *(slot for it in self.parts for slot in it.slots)}

    @property
    def shares(self) -> list[tuple[int, str, float]]:
        """The slot, the name and the limit of each comparison whose limit may be out by a factor of 100."""
        slots = {it.measure.key: slot for it in self.parts for slot in it.slots}
        return [(slots[name], name, limit) for name, limit in doubtful_shares(self.condition)] if self.condition else []

    def is_up(self, stretch: Stretch) -> Flags:
        if not self.condition:
            return stretch.columns[min(self.flags)] >= ACTIVE
        return np.broadcast_to(spans.truth(self.condition, self._columns(stretch)).true, stretch.ticks.shape)

    def is_undefined(self, stretch: Stretch) -> Flags | np.bool_:
        if not self.condition:
            return np.False_
        return np.asarray(~np.logical_or(*spans.truth(self.condition, self._columns(stretch))))

    def is_plain(self, stretch: Stretch) -> spans.Values:
        """For each stride, whose rows are a column: that it does not switch there."""
        if not self.condition:
            return is_steady(self.is_up(stretch))
        columns = self._columns(stretch)
        return clause_strides.is_plain(Clause((self.condition,), ()), (), columns, columns.keys())

    def _columns(self, stretch: Stretch) -> spans.Columns:
        return {it.measure.key: spans.exact(it.samples(stretch)) for it in self.parts}


class MeasureProbe(Struct, frozen=True, eq=False):
    measure: Measure
    source: Source
    tick_s: float
    gate: Gate | None = None
    columns: tuple[_Column, ...] = ()
    minus: tuple[_Column, ...] = ()
    floor: float = -sys.float_info.max  # a value below this means that the wrong thing was measured
    continuous: bool = False
    jolt: Jolt = ""
    bodies: frozenset[str] = frozenset()  # whose impacts jolt it
    valid: tuple[int, ...] = ()  # the flags without which it means nothing
    lag: float = 0.0  # for `first`, `min` and `max`: how many ticks its models may be behind what opens the window
    held_by: str = ""  # the vehicle whose handover makes it a placeholder
    least: float = -np.inf  # that it could ever give
    most: float = np.inf
    is_level: bool = False  # of temperature
    is_logged: bool = False

    @property
    def skips_leftover(self) -> bool:
        """Whether a value that ends at the instant when its window opens would decide it."""
        return (
            self.continuous
            and not self.is_logged
            and self.measure.take in ("", "min", "max")
            and self.measure.window != WHOLE_RUN
        )

    @property
    def slots(self) -> set[int]:
        return {*(it.slot for it in self.columns + self.minus), *(self.gate.slots if self.gate else ()), *self.valid}

    @property
    def unusable(self) -> str:
        """Why a sample could not be used."""
        if self.held_by:
            what = f"{self.measure.key} is only a placeholder while {self.held_by} is handed over"
            return f"{what}; keep it on its wheels, or measure 'while: {self.held_by}.on_wheels'"
        if self.valid and any("ground_altitude" in port for port in self.measure.ports):
            return f"off the terrain: {self.measure.key}; extend it, or measure 'while' ground_altitude_valid"
        if self.valid:
            return f"the ray missed: {self.measure.key}; lengthen it, or measure 'while' its ray_hit_valid"
        if self.floor > -1:
            return f"negative speed or mass: {self.measure.key}; measure its size, with 'abs: true'"
        return f"not finite: {self.measure.key}"

    def samples(self, stretch: Stretch) -> Floats:
        """One value for each row; NaN where it cannot be used."""
        parts = [column.read(stretch) for column in self.columns]
        if self.minus:
            parts = [part - column.read(stretch) for part, column in zip(parts, self.minus, strict=True)]
        values = parts[0]
        if self.measure.norm:
            values = np.abs(values) if len(parts) == 1 else np.sqrt(sum(part * part for part in parts))
        floor = -sys.float_info.max if self.measure.take == "integral" else self.floor
        usable = (values >= floor) & (values < np.inf)
        for flag in self.valid:
            usable &= stretch.columns[flag] >= 1
        return np.where(usable, values, np.nan)

    def rows(self, block: Block) -> Floats:
        """Its samples, or for an event its count or its time at each row."""
        if not self.measure.event:
            return self.samples(block.stretch)
        is_time = self.measure.take == "time_of"
        values = np.full(len(block.ticks), np.inf if is_time else 0.0)
        for found in self.occurrences(block):
            row = block.row_at(found.moment)
            values[row] = found.moment * self.tick_s if is_time else values[row] + 1
        return values

    def occurrences(self, block: Block, raised: bool = True) -> list[Occurrence]:
        """Of its event: those that were raised, or those that were not."""
        event = self.measure.event
        return [it for it in block.occurrences if event and event.matches(it.event) and (it.kind == "raised") == raised]

    def areas(self, ticks: Floats, values: Floats) -> Floats:
        """From each row to the next."""
        left, right = values[:-1], values[1:]
        lengths = np.diff(ticks)
        if self.continuous:
            return lengths * np.where(np.isnan(right), left, (left + right) / 2)
        # Across a stride it climbs the straight line in steps of one tick.
        return lengths * left + np.where((lengths > 1) & ~np.isnan(right), (right - left) * (lengths - 1) / 2, 0.0)


def are_plain(probes: Iterable[MeasureProbe], stretch: Stretch) -> Flags:
    """For each stride, whose rows are a column: no gate switches in it, and each probe is straight or unusable."""
    plain = np.ones(stretch.ticks.shape[1], np.bool_)
    for probe in probes:
        if probe.gate:
            plain &= probe.gate.is_plain(stretch)
        if probe.columns:
            plain &= is_steady(np.isnan(values := probe.samples(stretch)))
            if probe.measure.norm:
                size = np.sum([np.abs(it.read(stretch)) for it in (*probe.columns, *probe.minus)], axis=0)
                plain &= is_straight(stretch.ticks, values, size) & never_turns(values, size)
    return plain


def make_probe(measure: Measure, types: Sequence[FeatureType], ports: Ports, tick_s: float) -> MeasureProbe:
    """Raises ModelError if a port is missing, or if the ports cannot be combined as the measure asks."""
    slots = [ports.slot(name, measure) for name in measure.ports + measure.minus]
    facts = [ports.facts.port(slot) for slot in slots]
    gate = _gate(measure, ports, tick_s) if measure.window.gate else None
    if measure.difference is not None and not measure.minus and (measure.event or measure.take == "duration"):
        raise ModelError("unit-mismatch", f"{measure.key} is no temperature; remove 'difference'")
    if measure.take in ("duration", "time_of"):
        return MeasureProbe(
            measure, Source(measure.key, parse_unit("s")), tick_s, gate, least=0.0, most=_longest(measure)
        )
    if measure.event:
        source = Source(measure.key, ONE, is_flag=measure.take == "occurred")
        return MeasureProbe(measure, source, tick_s, gate, least=0.0, most=1.0 if source.is_flag else np.inf)
    if measure.take in ("mean", "integral") and any(declared.sort == "boolean" for declared in types):
        fix = "remove 'take' to judge every moment, or make it a Real"
        raise ModelError("wrong-type", f"{measure.key} is a Boolean, which has no {measure.take}; {fix}")
    try:
        units = dict(zip(slots, map(ports.unit, slots), strict=True))
        unit = _common_unit(units)
    except UnitError as problem:
        raise ModelError("unit-mismatch", f"{measure.key}: {problem}; measure ports of one known unit") from None
    difference = _stated_difference(measure, units.values())
    is_relative = difference or any(declared.temperature == "difference" for declared in types)
    if measure.difference is not None and not measure.minus and unit and not has_levels(unit.text):
        message = f"{measure.key} is in {unit.text}, which is no temperature; remove 'difference', or use 'minus'"
        raise ModelError("unit-mismatch", message)
    if is_relative and not measure.minus and any(each.is_shifted for each in facts):
        message = f"{measure.key} is a difference, but a wire converted what {measure.ports[0]} holds as a level"
        raise ModelError("ambiguous-temperature", f"{message}; mark the wire's source as a difference, or use 'minus'")
    if is_relative and not measure.minus and any(each.is_level for each in facts):
        name = next(name for name, each in zip(measure.ports, facts, strict=True) if each.is_level)
        fix = "take a reference from it with 'minus', or if it is a difference, mark the port as one"
        raise ModelError("unit-mismatch", f"{measure.key} is a difference, but {name} is a temperature level; {fix}")
    # Two levels are each put in kelvins before one is taken from the other.
    is_level = bool(measure.minus) or not is_relative
    if measure.norm and not measure.minus and is_level and any(each and each.offset for each in units.values()):
        message = f"{measure.key} takes the size of a temperature on a scale; add 'difference: true' or drop 'abs'"
        raise ModelError("ambiguous-temperature", message)
    if len(measure.ports) > 1 and not is_relative and unit and unit.dimension == TEMPERATURE:
        message = f"{measure.key} takes the norm of temperature levels; measure each, or add 'difference: true'"
        raise ModelError("ambiguous-temperature", message)
    if len(measure.ports) > 1 and unit and _are_no_components(measure.ports, unit):
        message = f"{measure.key} takes the norm of values in {unit.text}, which are no components of one vector"
        raise ModelError("unit-mismatch", f"{message}; measure each, and add them in the constraint")
    columns = [_Column(slot, (u := units[slot] or ONE).scale, u.offset if is_level else 0.0) for slot in slots]
    if measure.take == "integral":
        unit = multiply(unit or ONE, parse_unit("s"))
    is_magnitude = unit and any(declared.is_magnitude(unit) for declared in types)
    floor = -_ROUNDING if is_magnitude else -sys.float_info.max
    is_plain = not (is_relative or measure.norm or measure.take == "integral" or names_a_difference(measure.key))
    if is_plain and all(each.seems_level for each in facts):
        difference = False
    source = Source(measure.key, unit, difference=difference)
    count = len(measure.ports)
    continuous = any(each.continuous for each in facts)
    bodies = frozenset[str]().union(*(each.bodies for each in facts))
    jolt = _jolt(units[slots[0]]) if bodies else ""
    valid = tuple({flag for each in facts for flag in each.valid})
    may_lag = measure.take in ("first", "min", "max") and measure.window.repeats
    lag = _lag(measure, slots, gate, ports.facts) if may_lag else 0.0
    added, subtracted = tuple(columns[:count]), tuple(columns[count:])
    held_by = max(each.held_by for each in facts)
    probe = MeasureProbe(
        measure, source, tick_s, gate, added, subtracted, floor, continuous, jolt, bodies, valid, lag, held_by
    )
    return _with_range(structs.replace(probe, is_logged=ports.facts.is_log), facts[0], types)


def _gate(measure: Measure, ports: Ports, tick_s: float) -> Gate:
    text = measure.window.gate
    slots = {name: ports.slot(name, measure) for name in ports_in(text)}
    flags = {slots[name]: name for name, is_flag in ports_in(text).items() if is_flag}
    for slot, name in flags.items():
        with suppress(UnitError):  # a gate's unit need not be a known one
            if (ports.unit(slot) or ONE).dimension == TEMPERATURE:
                message = f"'while' needs a port that is 0 when off, and {name} is a temperature"
                raise ModelError("unit-mismatch", f"{message}; use a flag, or compare it with a level")
    facts = [ports.facts.port(slot) for slot in slots.values()]
    gate = Gate(flags, ports.facts.is_log or any(it.continuous for it in facts), max(it.lateness for it in facts))
    if not is_condition(text):
        return gate
    parts = tuple(make_probe(Measure(name, measure.at, (name,)), (), ports, tick_s) for name in slots)
    differences = [name for name in slots if names_a_difference(name.partition(".")[2] or name)]
    term = condition_term(text, {it.measure.key: it.source for it in parts}, differences, measure.at)
    return structs.replace(gate, condition=term, parts=parts)


def crossings(probes: Iterable[MeasureProbe], stretch: Stretch, timeline: Timeline) -> list[Floats]:
    """The instants on both sides of each switch of a condition whose ports move between the rows."""
    found = []
    for gate in {it.measure.window.gate: it.gate for it in probes}.values():
        if not (gate and gate.condition and gate.continuous) or gate.parts[0].is_logged:
            continue  # a log does not say when between two rows it switched
        is_up = gate.is_up(stretch)
        rows = np.flatnonzero((is_up[1:] != is_up[:-1]) & (np.diff(stretch.ticks) > SHARP))
        before, after = stretch.ticks[rows], stretch.ticks[rows + 1]
        while (is_wide := after - before > np.maximum(SHARP, 4 * np.spacing(after))).any():
            middle = (before + after) / 2
            is_early = gate.is_up(timeline.at(middle)) == is_up[rows]
            before, after = np.where(is_wide & is_early, middle, before), np.where(is_wide & ~is_early, middle, after)
        found += [before, after] if len(rows) else []
    return found


def _longest(measure: Measure) -> float:
    """Only a time cuts a duration off. One that is still open at the case's end makes no pass, so it has no bound."""
    start, stop = measure.window.start, measure.window.stop
    if measure.take != "duration" or not isinstance(stop, float):
        return np.inf
    return stop - (start if isinstance(start, float) else 0.0)


def _with_range(probe: MeasureProbe, facts: PortFacts, types: Sequence[FeatureType]) -> MeasureProbe:
    measure = probe.measure
    is_plain = not (measure.minus or measure.take == "integral" or probe.source.difference)
    if is_plain and facts.is_boolean and len(measure.ports) == 1:
        return structs.replace(probe, least=0.0, most=probe.columns[0].scale)
    if is_plain and (facts.is_level or any(declared.temperature == "absolute" for declared in types)):
        return structs.replace(probe, least=0.0, is_level=True)
    if measure.norm or (facts.is_size and not measure.minus):
        return structs.replace(probe, least=0.0)
    return structs.replace(probe, least=probe.floor) if is_plain and probe.floor > -1 else probe


def _lag(measure: Measure, slots: Sequence[int], gate: Gate | None, facts: SceneFacts) -> float:
    start = measure.window.start
    named = (each for key, each in facts.triggers.items() if isinstance(start, EventName) and start.names(*key))
    openers = [*(trigger.slot for each in named for trigger in each), *(gate.slots if gate else ())]
    later = facts.stages_behind(facts.sources_of(slots)) - facts.stages_behind(facts.sources_of(openers))
    return float(sum(2 * stage.period for stage in later if stage.inputs))


def impacts_on(probes: Iterable[MeasureProbe]) -> Impacts:
    jolted = [probe for probe in probes if probe.jolt and probe.measure.events]
    return (
        "in rows" if any(it.jolt == "load" and not it.measure.take for it in jolted) else "in takes" if jolted else ""
    )


def _stated_difference(measure: Measure, units: Iterable[Unit | None]) -> bool | None:
    """By the measure, or else by its ports."""
    marked = [bool(unit and is_difference(unit.text)) for unit in units]
    if not any(marked):
        return measure.difference
    if measure.difference is False:
        raise ModelError(
            "unit-mismatch", f"{measure.key} reads a port that is a difference; remove 'difference: false'"
        )
    if not all(marked):
        raise ModelError("unit-mismatch", f"{measure.key} mixes levels and differences; combine them in a model")
    return True


def _are_no_components(names: Sequence[str], unit: Unit) -> bool:
    """A current or a voltage can have two axes in one machine. One force of several parts has a name for each."""

    def is_of(*kinds: str) -> bool:
        return any(unit.dimension == parse_unit(kind).dimension for kind in kinds)

    prims, _, ports = map(set, zip(*(name.partition(".") for name in names), strict=True))
    is_energy = is_of("J") and bool(re.search("J|W|joule|watt", unit.text))  # a torque has its dimension
    is_apart = len(prims) > 1 and ports != {""} and (is_of("A", "V") or (is_of("N", "N.m") and len(ports) == 1))
    return is_of(*_SCALARS) or is_energy or is_apart or bool(re.search("bit|byte|bps", unit.text))


def _jolt(unit: Unit | None) -> Jolt:
    return next((jolt for text, jolt in _JOLTS.items() if unit and parse_unit(text).dimension == unit.dimension), "")


def _common_unit(units: Mapping[int, Unit | None]) -> Unit | None:
    first, *others = units.values()
    for other in others:
        if (first is None) != (other is None) and (first or other or ONE).text != "1":
            raise UnitError("one of its ports states no unit")
        conversion(other or ONE, first or ONE)
    return first
