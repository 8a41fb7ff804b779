"""Makes the ports that are set against each other be read in step."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from luncosim_runtime.verification.facts import SceneFacts
from luncosim_runtime.verification.probes import Gate, MeasureProbe


def together(probes: Sequence[MeasureProbe]) -> list[set[int]]:
    """For each probe of a clause, the ports that are read at one moment with its own."""
    windows = {it.measure.window for it in probes if not it.measure.take}

    def group(probe: MeasureProbe) -> object:
        if not probe.measure.take or (probe.gate and probe.measure.window in windows):
            return None
        return probe.measure.window if probe.gate else probe

    slots = defaultdict[object, set[int]](set)
    for probe in probes:
        slots[group(probe)] |= probe.slots.difference(probe.valid)
    return [slots[group(it)] for it in probes]


def in_step(probes: Sequence[MeasureProbe], facts: SceneFacts) -> list[MeasureProbe]:
    """Those of one clause."""
    return [
        replace(columns_in_step(it, slots, facts), gate=it.gate and gate_in_step(it.gate, slots, facts))
        for it, slots in zip(probes, together(probes), strict=True)
    ]


def columns_in_step(probe: MeasureProbe, slots: Collection[int], facts: SceneFacts) -> MeasureProbe:
    delays = facts.delays(slots)
    columns, minus = (
        tuple(replace(it, delay=delays.get(it.slot)) for it in each) for each in (probe.columns, probe.minus)
    )
    anchors = [facts.port(it.delay.anchor) for it in (*columns, *minus) if it.delay]
    hides_jumps = probe.hides_jumps or any(it.hides_jumps for it in anchors)
    return replace(
        probe, columns=columns, minus=minus, continuous=probe.continuous or bool(anchors), hides_jumps=hides_jumps
    )


def gate_in_step(gate: Gate, slots: Collection[int], facts: SceneFacts) -> Gate:
    delays = facts.delays(slots)
    if gate.slots.isdisjoint(delays):
        return gate
    parts = tuple(columns_in_step(it, slots, facts) for it in gate.parts)
    return replace(gate, continuous=True, parts=parts, delay=None if gate.condition else delays[min(gate.flags)])
