"""What a measure reads where an event opens or closes its window, and the event's cause came some time before."""

import math

import numpy as np

from luncosim_runtime.cosim.clock import SHARP
from luncosim_runtime.verification import takes
from luncosim_runtime.verification.causes import Occurrence
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.takes import Summary, Taken
from luncosim_runtime.verification.timeline import Timeline


def last_before(probe: MeasureProbe, found: Occurrence, timeline: Timeline) -> Taken:
    """The value just before the cause, within all that it may have been when the cause came."""
    stretch = timeline.between(found.before, found.held)
    values = probe.samples(stretch)
    value = float(values[0])
    reading = Taken(value, value, value, float(stretch.ticks[0]))
    if not found.is_traced:
        reading = reading.widened(*values[:-1].tolist())
    if probe.continuous and found.held - found.before > SHARP:
        # Until the cause came it went on as it was going, though the cause may then have made it jump.
        step = found.held - found.before if found.is_traced else min(1.0, found.held - found.before)
        instants = (timeline.between(tick, tick) for tick in (found.before - step, found.before, found.before + step))
        earlier, at_before, later = (float(probe.samples(instant)[0]) for instant in instants)
        drift = min(abs(at_before - earlier), abs(later - at_before))
        reading = reading.widened(max(probe.floor, at_before + math.copysign(drift, at_before - earlier)))
    return _with_impacts(reading, probe, found, timeline)


def first_from(probe: MeasureProbe, found: Occurrence, timeline: Timeline) -> Taken:
    """The value when the cause first held. If that is an impact, either side of it may be meant."""
    stretch = timeline.between(found.before if probe.jolt else found.first, found.held)
    values = probe.samples(stretch)
    row = 0 if probe.jolt == "speed" else -1
    value = float(values[row])
    reading = Taken(value, value, value, float(stretch.ticks[row]))
    reading = reading.widened(*values.tolist()) if probe.jolt or not found.is_traced else reading
    return _with_impacts(reading, probe, found, timeline)


def caught_up(reading: Taken, probe: MeasureProbe, tick: float, timeline: Timeline) -> Taken:
    """What opened the window reaches the port's models only later. If the port then jumps, that may be meant."""
    stretch = timeline.between(tick, tick + probe.lag)
    values = probe.samples(stretch)
    jumps = (np.diff(stretch.ticks) < SHARP) & (np.diff(values) != 0)
    return reading.widened(*values[1:][jumps].tolist())


def once_inputs_are_taken(probe: MeasureProbe, tick: float, timeline: Timeline) -> float | None:
    """A model's sample is from before that tick's commands. None unless it jumps as it takes them."""
    stretch = timeline.between(tick, tick + SHARP)
    return float(probe.samples(stretch)[-2]) if tick and tick.is_integer() and len(stretch.ticks) > 2 else None


def lead_start(probe: MeasureProbe, found: Occurrence) -> float:
    """From when the rows before an event may belong to the window that it opens."""
    if not probe.continuous or found.is_sharp:
        return found.moment
    return min((found.before, *found.impacts_on(probe.bodies))) if probe.jolt == "load" else found.first


def lead_in(probe: MeasureProbe, found: Occurrence, timeline: Timeline) -> Summary:
    """Of those rows."""
    start = lead_start(probe, found)
    if start >= found.moment:
        return Summary()
    stretch = timeline.between(start, found.moment)
    values, take = probe.samples(stretch), probe.measure.take
    terms = probe.areas(stretch.ticks, values) if take in takes.AREAS else np.zeros(0)
    # Where nothing is known between two samples, the earlier is from before the cause.
    rows = slice(int(take not in takes.AREAS and start - found.before < SHARP < found.held - start), -1)
    return takes.extend(take, Summary(), values[rows], stretch.ticks[rows], terms)


def _with_impacts(reading: Taken, probe: MeasureProbe, found: Occurrence, timeline: Timeline) -> Taken:
    """The event may be a late report of any of them. The hardest is shown."""
    for tick in found.impacts_on(probe.bodies) if probe.jolt == "speed" else ():
        stretch = timeline.between(tick, tick + 1)
        values = probe.samples(stretch)
        row = int(np.abs(values).argmax())
        if abs(values[row]) > abs(reading.value):
            reading = reading._replace(value=float(values[row]), tick=float(stretch.ticks[row]))
        reading = reading.widened(float(values[row]))
    return reading
