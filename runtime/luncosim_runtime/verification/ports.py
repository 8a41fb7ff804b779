"""A scene's ports by name, and why those that a check reads may not bear it out."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from luncosim_core.diagnostics import advice
from luncosim_core.readings import PortInfo
from luncosim_core.units import Unit, UnitError, parse_unit
from luncosim_runtime.verification.blocks import in_ticks
from luncosim_runtime.verification.facts import Reliance, SceneFacts
from luncosim_runtime.verification.measures import EventName, Measure
from luncosim_runtime.verification.port_doubts import why_idle
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.verdicts import Verdict
from luncosim_sysml import ModelError
from luncosim_sysml.quantities import ONE

_HAIR = 1e-3  # of a tick


def is_same_unit(unit: str, other: str) -> bool:
    with suppress(UnitError):
        one, two = parse_unit(unit or "1"), parse_unit(other)
        return (one.dimension, one.offset) == (two.dimension, two.offset) and math.isclose(one.scale, two.scale)
    return unit == other


class Ports:
    def __init__(self, ports: Sequence[PortInfo], facts: SceneFacts | None = None) -> None:
        self.facts = facts or SceneFacts()
        self._ports = ports
        self._slots = {port.name.replace(".", f".{port.direction}puts:", 1): slot for slot, port in enumerate(ports)}
        self._slots |= {port.name: slot for slot, port in enumerate(ports)}

    def slot(self, name: str, measure: Measure) -> int:
        if name not in self._slots:
            if self.facts.is_parameter(name):
                fix = "give it a value in the scene, or write its value in the limit"
                raise ModelError("missing-port", f"{name} is a parameter, and no port yet; {fix}", measure.at)
            prim = name.partition(".")[0]
            near = [port.name for port in self._ports if port.prim == prim] or [port.name for port in self._ports]
            hint = self.facts.origins.why_portless(prim) or advice(name, near, "name one as /Prim/Path.port")
            raise ModelError("missing-port", f"the scene has no port {name}; {hint}", measure.at)
        slot = self._slots[name]
        own = self._ports[slot].unit
        if measure.unit and name in measure.ports and not (is_same_unit(own, measure.unit) or self._is_open(slot)):
            what = f"{name} is in {own}" if own else self.carried(slot) or f"{name} is a flag or a fraction"
            fix = "'unit' converts nothing, so correct it or the port"
            raise ModelError("unit-mismatch", f"{what}, but the measure says {measure.unit}; {fix}", measure.at)
        return slot

    def _is_open(self, slot: int) -> bool:
        """Nothing shows what unit it has, so a measure may say."""
        port, facts = self._ports[slot], self.facts.port(slot)
        return not (port.unit or port.carried or facts.is_fraction or facts.bodies or facts.most == 1)

    def unit_in(self, measure: Measure, slot: int) -> Unit | None:
        """Raises UnitError and ModelError."""
        if not (measure.unit and self._is_open(slot)):
            return self.unit(slot)
        if self.facts.contradicts(slot, measure.unit):
            what = f"{self._ports[slot].name} has no unit, and is computed as if it had another than {measure.unit}"
            raise ModelError("unit-mismatch", f"{what}; correct 'unit', or give the port its own", measure.at)
        return parse_unit(measure.unit)

    def unit(self, slot: int) -> Unit | None:
        text = self._ports[slot].unit
        return parse_unit(text) if text else None

    def carried(self, slot: int) -> str:
        port = self._ports[slot]
        return port.carried and f"{port.name} states no unit, and gets {port.carried}"

    def is_angle(self, slot: int) -> bool:
        return self._ports[slot].unit in ("rad", "deg")

    def namesakes(self, name: str) -> list[str]:
        """The ports that are called as that one is, on any prim."""
        ending = "." + self._ports[self._slots[name]].name.partition(".")[2] if name in self._slots else None
        return [port.name for port in self._ports if ending and port.name.endswith(ending)]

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

    def idleness(self, probe: MeasureProbe, until: float | None) -> str:
        """Why a port that it reads cannot change in a case of that length, if one cannot."""
        measure = probe.measure
        slots = {
            name: self.slot(name, measure) for name in (*measure.ports, *measure.minus, *measure.window.gate_ports)
        }
        measured = {name.partition(".")[0] for name in measure.ports}
        # A default in `minus` is the reference that the measured model itself runs with.
        own = (name for name in measure.minus if name.partition(".")[0] in measured)
        references = {name for name in own if self.facts.port(slots[name]).has_default}
        read = {slot: name for name, slot in slots.items() if name not in references}
        if why := why_idle(self.facts, {slots[it]: it for it in (*measure.ports, *measure.minus)}, read):
            return why
        for facts, name in ((self.facts.port(slot), name) for slot, name in read.items()):
            if until == 0 and facts.starts_blank:
                return f"{name} has no value before the first step; lengthen the case"
            if until and facts.first_sample > in_ticks(until, probe.tick_s):
                return f"{name} is not sampled before the case ends; shorten its period, or lengthen the case"
        return ""

    def unresolved(self, probes: Sequence[MeasureProbe], paired: Sequence[Sequence[MeasureProbe]], end: float) -> str:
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
        groups = [{slot for probe in group for slot in probe.slots} for group in paired]
        firsts = ((it.measure.window.start, it.tick_s) for it in probes if it.measure.take == "first")
        starts = [in_ticks(start, tick_s) for start, tick_s in firsts if isinstance(start, float)]
        return facts.unresolved(Reliance(slots, ends, has_script_edge, is_polled, groups, starts))

    def glitch(self, probes: Sequence[MeasureProbe], verdict: Verdict) -> str:
        """Why the peak that got past a limit may not be the design's, if one did."""
        if not verdict.margin or verdict.time is None:
            return ""
        take = "max" if verdict.margin.observed > verdict.margin.limit else "min"
        peaked = [probe for probe in probes if probe.measure.take == take]
        slots = {slot for probe in peaked for slot in probe.slots}
        return self.facts.glitch(slots, verdict.time / peaked[0].tick_s) if peaked else ""


def valued(probe: MeasureProbe, end: float, time: float | None) -> tuple[list[int], float]:
    """Its ports, and the tick by which it had their values. By `time` the deciding values were all read."""
    measure, stop = probe.measure, probe.measure.window.stop
    tick = min(end, in_ticks(stop, probe.tick_s)) if isinstance(stop, float) else end
    if time is not None and measure.take == "first":
        tick = min(tick, time / probe.tick_s + probe.lag + _HAIR)
    elif time is not None and measure.take == "last" and isinstance(stop, EventName):
        tick = min(tick, time / probe.tick_s - _HAIR)
    return [it.slot for it in (*probe.columns, *probe.minus)], tick
