"""Makes a measure's probe, or refuses ports that cannot be combined as it asks."""

import math
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from msgspec import structs

from luncosim_core.units import Unit, UnitError, conversion, has_levels, is_difference, is_logarithmic, parse_unit
from luncosim_runtime.verification.conditions import condition_term, is_condition, ports_in
from luncosim_runtime.verification.facts import PortFacts, SceneFacts
from luncosim_runtime.verification.measures import EventName, Measure, names_a_difference
from luncosim_runtime.verification.pairing import columns_in_step, gate_in_step
from luncosim_runtime.verification.ports import Ports
from luncosim_runtime.verification.probes import Gate, Jolt, MeasureProbe, PortColumn
from luncosim_sysml import FeatureType, ModelError, Source
from luncosim_sysml.carried import is_plain_si
from luncosim_sysml.quantities import ONE, TEMPERATURE, multiply
from luncosim_sysml.temperatures import ambiguous_zero

_ROUNDING = 1e-9  # kg or m/s below zero that a solver may leave in a value that is truly zero
_JOLTS: dict[str, Jolt] = {"m/s": "speed", "rad/s": "speed", "N": "load", "N.m": "load", "m/s2": "load"}
_SCALARS = ("W", "kg", "kg/s", "m2", "m3", "m3/s", "mol", "mol/s", "A.s", "s", "Pa", "Ohm")

_GIVE = 1e-3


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
        units = {slot: ports.unit_in(measure, slot) for slot in slots}
        if None in units.values() and len(units) > 1:
            units = {slot: _beside_bare(it, ports.carried(slot)) for slot, it in units.items()}
        unit = _common_unit(units)
    except UnitError as problem:
        raise ModelError("unit-mismatch", f"{measure.key}: {problem}; measure ports of one known unit") from None
    if unit is None and all(each.is_fraction for each in facts):
        unit = parse_unit("1")
    if measure.take in ("mean", "integral") and unit and is_logarithmic(unit.text):
        what = f"the {measure.take} of a level in {unit.text} is not that of the quantity behind it"
        raise ModelError("unit-mismatch", f"{measure.key}: {what}; measure a port in a linear unit, or take min or max")
    marked = [bool(it and is_difference(it.text)) for it in map(units.get, slots)]
    difference = _stated_difference(measure, marked, facts[0].is_level or facts[0].seems_level)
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
    columns = [PortColumn(slot, (u := units[slot] or ONE).scale, u.offset if is_level else 0.0) for slot in slots]
    sums_level = False
    if measure.take == "integral":
        is_whole = not is_relative and (not measure.minus or difference is False)
        if is_whole and (scale := next((it for it in units.values() if it and it.offset), None)):
            raise ambiguous_zero(scale.text)
        sums_level = is_whole and (difference is False or facts[0].is_level or facts[0].seems_level)
        unit = multiply(unit or ONE, parse_unit("s"))
    is_magnitude = unit and any(declared.is_magnitude(unit) for declared in types)
    floor = -_ROUNDING if is_magnitude else -sys.float_info.max
    is_named = names_a_difference(measure.key.partition(".")[2] if measure.key[:1] == "/" else measure.key)
    is_plain = not (is_relative or measure.norm or measure.take == "integral" or is_named)
    if is_plain and all(each.is_level or each.seems_level for each in facts):
        difference = False
    notes = [ports.carried(slot) for slot in slots]
    carried = "; ".join(notes) if all(notes) else ""
    source = Source(measure.key, unit, difference=difference, holds_level=sums_level, carried=carried)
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
    probe = structs.replace(
        probe,
        is_logged=ports.facts.is_log,
        may_be_celsius=is_plain and [it.may_be_celsius for it in facts] in ([True], [True, False]),
        hides_jumps=any(each.hides_jumps for each in facts),
        is_polled=any(each.is_polled for each in facts),
        is_commanded=any(each.is_commanded for each in facts),
    )
    return columns_in_step(_with_range(probe, facts, types), slots, ports.facts)


def _gate(measure: Measure, ports: Ports, tick_s: float) -> Gate:
    text = measure.window.gate
    slots = {name: ports.slot(name, measure) for name in ports_in(text)}
    flags = {slots[name]: name for name, is_flag in ports_in(text).items() if is_flag}
    scales = {}
    for slot, name in flags.items():
        with suppress(UnitError):  # a gate's unit need not be a known one
            unit = ports.unit(slot) or ONE
            scales[slot] = unit.scale
            if unit.dimension == TEMPERATURE or unit.offset or is_logarithmic(unit.text):
                what = "a temperature" if unit.dimension == TEMPERATURE else f"a level in {unit.text}"
                message = f"'while' needs a port that is 0 when off, and {name} is {what}"
                raise ModelError("unit-mismatch", f"{message}; use a flag, or compare it with a level")
    facts = [ports.facts.port(slot) for slot in slots.values()]
    continuous = ports.facts.is_log or any(it.continuous for it in facts)
    gate = Gate(flags, continuous, max(it.lateness for it in facts), scales=scales)
    if not is_condition(text):
        return gate
    parts = tuple(make_probe(Measure(name, measure.at, (name,)), (), ports, tick_s) for name in slots)
    term = condition_term(text, {it.measure.key: it.source for it in parts}, measure.at)
    return gate_in_step(structs.replace(gate, condition=term, parts=parts), set(slots.values()), ports.facts)


def _longest(measure: Measure) -> float:
    """Only a time cuts a duration off. One that is still open at the case's end makes no pass, so it has no bound."""
    start, stop = measure.window.start, measure.window.stop
    if measure.take != "duration" or not isinstance(stop, float):
        return np.inf
    return stop - (start if isinstance(start, float) else 0.0)


def _with_range(probe: MeasureProbe, parts: Sequence[PortFacts], types: Sequence[FeatureType]) -> MeasureProbe:
    measure, facts = probe.measure, parts[0]
    is_plain = not (measure.minus or measure.take == "integral" or probe.source.difference)
    if is_plain and len(measure.ports) == 1:
        least, most = (it * probe.columns[0].scale + probe.columns[0].offset for it in (facts.least, facts.most))
        least, most = (max(least, 0.0), max(most, -least)) if measure.norm else (least, most)
        # A body at rest sinks in a little, so a floor at its very height can break.
        least *= 1 - _GIVE if least > 0 else 1
        probe = structs.replace(probe, least=least, most=most, wraps=facts.wraps_at < np.inf)
    elif is_plain:
        sizes = [max(it.most, -it.least) * own.scale for it, own in zip(parts, probe.columns, strict=True)]
        is_of_one = len({it.part_of for it in parts}) == 1 and facts.part_of and len({*probe.slots}) >= len(parts)
        probe = structs.replace(probe, most=max(sizes) if is_of_one else math.hypot(*sizes))
    if is_plain and (facts.is_level or any(declared.temperature == "absolute" for declared in types)):
        return structs.replace(probe, least=0.0, is_level=True)
    if measure.norm or (facts.is_size and not measure.minus):
        return structs.replace(probe, least=max(probe.least, 0.0))
    return structs.replace(probe, least=max(probe.least, probe.floor)) if is_plain and probe.floor > -1 else probe


def _lag(measure: Measure, slots: Sequence[int], gate: Gate | None, facts: SceneFacts) -> float:
    start = measure.window.start
    named = (each for key, each in facts.triggers.items() if isinstance(start, EventName) and start.names(*key))
    openers = [*(trigger.slot for each in named for trigger in each), *(gate.slots if gate else ())]
    later = facts.stages_behind(facts.sources_of(slots)) - facts.stages_behind(facts.sources_of(openers))
    return float(sum(2 * stage.period for stage in later if stage.inputs))


def _stated_difference(measure: Measure, marked: Sequence[bool], starts_as_level: bool) -> bool | None:
    """By the measure, or else by which of its ports are differences."""
    if measure.minus and marked == [False, True] and starts_as_level and not measure.norm:
        return False  # a level less a difference is a level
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


def _beside_bare(unit: Unit | None, carried: str) -> Unit | None:
    """Of a port that is measured with one whose unit is not known."""
    if carried and not (unit and is_plain_si(unit)):
        raise UnitError(carried)
    return None if carried else unit


def _common_unit(units: Mapping[int, Unit | None]) -> Unit | None:
    first, *others = units.values()
    for other in others:
        if (first is None) != (other is None) and (first or other or ONE).text != "1":
            raise UnitError("one of its ports states no unit")
        conversion(other or ONE, first or ONE)
    return first
