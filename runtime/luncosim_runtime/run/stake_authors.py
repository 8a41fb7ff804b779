"""The scripts that a measured pass rests on: those that alone raise its event, or set its port."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain

from luncosim_core.diagnostics import Location
from luncosim_core.units import parse_unit
from luncosim_runtime import rhai
from luncosim_runtime.modelica.lines import lag_of
from luncosim_runtime.policy.events import TASK_EVENTS, script_events
from luncosim_runtime.policy.objectives import MISSION_EVENTS, OBJECTIVE_EVENTS
from luncosim_runtime.policy.tasks import DRIVING_TASKS
from luncosim_runtime.policy.usage import argument
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification.facts import MOST_STAGES, Trip
from luncosim_runtime.verification.measures import EventName
from luncosim_runtime.verification.stakes import EventStake, PortStake, flag_stake

Stake = EventStake | PortStake

# The events that come of a condition with no `emit`, and the function that takes the condition.
_FAILURES = {TASK_EVENTS[False]: "check", OBJECTIVE_EVENTS[False]: "objective", MISSION_EVENTS[False]: "objective"}


def scripts_at_stake(setup: Setup) -> frozenset[str]:
    """Those whose transcripts a finer run must keep. One may only pass on the event of another."""
    pending: list[Stake] = [it for each in setup.monitors.stakes().values() for it in each]
    found: set[str] = set()
    for stake in pending:
        fresh = authors(setup, unlagged(setup, stake), relays_too=True).keys() - found
        found |= fresh
        pending += (*triggers_of(setup, stake), *relays_behind(setup, stake))
        pending += (EventStake(EventName(name), 1) for path in fresh for name in events_named(setup, path))
    return frozenset(found)


def events_named(setup: Setup, path: str) -> Iterator[str]:
    parsed = next(each for program, each in setup.assembly.scripts.parsed.items() if program.path == path)
    return iter(sorted({it for each in parsed for it in each.strings if it in setup.assembly.raisable}))


def relays_behind(setup: Setup, stake: Stake) -> list[PortStake]:
    """The thresholds behind an event or a flag that are on a quantity which a script sets."""
    if not stake.probe or (isinstance(stake, PortStake) and stake.holds(1.0, math.inf)):
        return []
    facts = setup.facts
    trips = facts.trips(stake.event) if isinstance(stake, EventStake) else facts.flag_trips(stake.slot, is_up=False)
    plain = (it for it in trips if it and it.is_prompt and len(it.slots) == 1)
    return [PortStake(it.slots[0], partial(_is_short_of, it)) for it in plain]


def _is_short_of(trip: Trip, *ends: float) -> bool:
    return all(trip.of(it) < trip.level if trip.is_ceiling else trip.of(it) > trip.level for it in ends)


def ports_read(setup: Setup, paths: Collection[str]) -> set[int]:
    """The outputs behind the ports that those scripts name."""
    assembly, graph = setup.assembly, setup.facts.graph
    scripts = (it for program, each in assembly.scripts.parsed.items() if program.path in paths for it in each)
    names = {name for it in scripts for name in it.strings}
    return graph.sources_of(it for it in graph.named if graph.name(it) in names) & graph.models.keys()


def triggers_of(setup: Setup, stake: Stake) -> list[PortStake]:
    """Of the event prims that raise it."""
    if isinstance(stake, PortStake):
        return []
    return [flag_stake(it.slot) for key, each in setup.facts.triggers.items() for it in each if stake.event.names(*key)]


def unlagged(setup: Setup, stake: Stake, depth: int = MOST_STAGES) -> Stake:
    """On the port that a sensor follows through first-order lags, if this is on such a sensor."""
    if not (isinstance(stake, PortStake) and depth):
        return stake
    graph, (slot, gain, offset) = setup.facts.graph, original(setup, stake.slot)
    lag = (model := graph.modelica(slot)) and lag_of(model, graph.name(slot), graph.models[slot].values)
    if not (lag and (line := graph.line(slot, lag[0])) and len(line.weights) == 1):
        return stake
    ((source, by),) = line.weights.items()
    if len({parse_unit(setup.assembly.ports[it].info.unit or "1").dimension for it in (slot, source)}) > 1:
        return stake
    holds = partial(_holds_scaled, stake, gain * by, gain * line.offset + offset)
    return unlagged(setup, PortStake(source, holds, stake.probe), depth - 1)


def _holds_scaled(stake: PortStake, gain: float, offset: float, *ends: float) -> bool:
    return stake.holds(*sorted(gain * it + offset for it in ends))


def authors(setup: Setup, stake: Stake, *, relays_too: bool = False) -> dict[str, Location]:
    """Each with the place where it does so. None if a raiser has no such place.

    A script that drives a state is none, unless `relays_too`: it may only be passing a reading on.
    """
    assembly, scripts = setup.assembly, setup.assembly.scripts.parsed.items()
    if isinstance(stake, PortStake):
        slot = original(setup, stake.slot)[0]
        if (
            not assembly.ports[slot].writable
            or slot in setup.facts.graph.sums
            or acts(setup, slot, on_bodies=relays_too)
        ):
            return {}
        name = setup.facts.graph.name(slot).rpartition(":")[2]
        return {program.path: at for program, parsed in scripts if (at := _call(parsed, "set", 1, name))}
    name, found = stake.event.name, {}
    for program, parsed in scripts:
        if stake.event.source in ("", program.owner) and name in script_events(parsed):
            conditions = (it.location for each in parsed for it in each.calls if it.name == _FAILURES.get(name))
            if at := _call(parsed, "emit", 0, name) or next(conditions, None):
                found[program.path] = at
            elif name not in _FAILURES or any(it.name in DRIVING_TASKS for each in parsed for it in each.calls):
                return {}
    return found


def original(setup: Setup, slot: int) -> tuple[int, float, float]:
    """The port that this one only shows, and the gain and the offset of the wires and models between."""
    made = setup.facts.graph.passed_on(slot)
    return (*next(iter(made.weights.items())), made.offset) if len(made.weights) == 1 else (slot, 1.0, 0.0)


def _call(parsed: Sequence[rhai.ParsedScript], function: str, index: int, name: str) -> Location | None:
    """One that spells the name, or else one that may compute it."""
    calls = [(argument(it, index), it.location) for each in parsed for it in each.calls if it.name == function]
    spelt = (at for given, at in calls if isinstance(given, str) and name in (given, given.partition("puts:")[2]))
    computed = (at for given, at in calls if not isinstance(given, str) and any(name in it.strings for it in parsed))
    return next(chain(spelt, computed), None)


def acts(setup: Setup, slot: int, *, on_bodies: bool = False) -> bool:
    """Whether it drives a state or a body. It is then a command, and where it saturates is the design's rating."""
    assembly, graph = setup.assembly, setup.facts.graph
    stateful = {it.model.program.path for it in assembly.models if it.model.definition.states and not on_bodies}
    reached, waiting = {slot}, list(assembly.flow.steppers)
    while fed := [it for it in waiting if not reached.isdisjoint(graph.sources_of(it.inputs))]:
        if any(it.is_physics or it.path in stateful for it in fed):
            return True
        reached.update(*(it.outputs for it in fed))
        waiting = [it for it in waiting if it not in fed]
    return slot in assembly.physics_slots.values()
