"""Ports that a script was written to drive and never did, so that what they lead to was not put to the test."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from luncosim_core.diagnostics import place
from luncosim_runtime.cosim.failures import Failures
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.settings import (
    Setting,
    settings_after,
    settings_left_out,
    settings_of,
    settings_of_hooks,
    settings_on_thresholds,
    settings_prompted,
    settings_uncalled,
)
from luncosim_runtime.policy.world import World
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.influence import downstream
from luncosim_runtime.verification.facts import Limit


class Undriven(Struct, frozen=True):
    why: str
    ports: frozenset[int]
    excuses: frozenset[int]  # the ports that scripts did drive, if one that leads to a measure makes up for these
    is_skipped: bool = False  # no longer case would drive them
    trips: tuple[Limit, ...] = ()  # the levels of other ports at which a script would have
    outcome: str = "it never changed"


def undriven(assembly: Assembly, world: World, scripts: Sequence[PolicyScript]) -> Iterator[Undriven]:
    changed, cells, now = world.conduct.changed, world.table.cells, world.clock.tick
    ever, lately = frozenset(changed), frozenset(slot for slot, tick in changed.items() if tick > now / 2)
    would_change = _changes(assembly, world)
    # A flag that a script only notes down says something by staying down.
    wired = {wire.source for wire in assembly.wires}
    notes = {slot for slot, port in enumerate(assembly.ports) if port.owner == "prim" and slot not in wired}

    def unchanged(settings: Iterable[Setting]) -> frozenset[int]:
        return would_change(settings) - ever

    def due(why: str, settings: Iterable[Setting]) -> Iterator[Undriven]:
        """What only the clock keeps back is no contingency, so nothing else that was driven makes up for it."""
        ports = would_change(settings)
        if ports - ever:
            yield Undriven(why, ports - ever, frozenset())
        if ports & ever:
            yield Undriven(why, ports & ever, frozenset(), outcome="it has yet to change")

    for script in scripts:
        parsed = assembly.scripts.parsed.get(script.program, (script.parsed,))
        raised = notes & would_change(Setting("", it[1:], 1.0) for it in script.alarms() if it.startswith("."))
        for why, steps, is_dropped, is_timed in script.omissions():
            if is_timed:
                yield from due(why, [*settings_of(steps, parsed), *settings_prompted(steps, script.parsed)])
            elif ports := unchanged(settings_of(steps, parsed)) - raised:
                yield Undriven(why, ports, ever if is_dropped else lately)
        for why, node in script.hollows():
            if ports := unchanged(
                settings_of([node], parsed) if node.children else settings_left_out(node.kind, parsed)
            ):
                yield Undriven(why, ports, frozenset() if node.children else ever, is_skipped=True)
        for function, settings in settings_uncalled(parsed):
            if ports := unchanged(settings):
                why = f"nothing calls {function.name} ({place(function.at)})"
                yield Undriven(why, ports, frozenset(), is_skipped=True)
        for time, at, settings in settings_after(script.parsed, world.clock.time, world.clock.tick_s):
            yield from due(f"{place(at)} waits for {time:g} s", settings)
    for slot, (loser, winner, tick) in world.conduct.rivals.found.items():
        who = f"two branches of the task of {loser}" if loser == winner else f"{loser} and {winner}"
        why = f"{who} set different values at {world.clock.time_of(tick):.6g} s"
        yield Undriven(why, frozenset([slot]), frozenset(), is_skipped=True, outcome="the first never reached")
    for slot, value, drop in world.conduct.dropped.found(world.table):
        by = place(drop.winner) if drop.winner else "the next step"
        why = f"{place(drop.site[-1])} set {value:.6g} at {world.clock.time_of(drop.tick):.6g} s, and {by} overwrote it"
        outcome = "that value never reached"
        yield Undriven(f"{why} with no wait between", frozenset([slot]), frozenset(), is_skipped=True, outcome=outcome)
    exempt = set(notes)  # and to set 0 is to shed a load
    exempt.update(slot for slot, ticks in world.conduct.taken_back.items() if ticks >= now)  # a default, overridden
    kept_on = {slot for slot in world.table.written if cells[slot]}
    trips = defaultdict(list)
    for it, settings in (each for script in scripts for each in settings_on_thresholds(script.parsed)):
        if (watched := assembly.names.get((it.prim, "out", it.port))) is not None:
            for slot in unchanged(settings):
                trips[slot].append(Limit(watched, it.level, it.is_ceiling))
    for who, settings in (it for script in scripts for it in _settings_in_force(assembly, script)):
        computed = unchanged(it for it in settings if it.value is None) - kept_on
        ports, why = (unchanged(it for it in settings if it.value) | computed) - exempt, f"{who} set no new value"
        for slot in sorted(ports & trips.keys()):
            yield Undriven(why, frozenset([slot]), ever, trips=tuple(trips[slot]))
        if ports := ports.difference(trips):
            yield Undriven(why, ports, ever)
    # To switch off what nothing had switched on, or given a value, puts nothing to the test.
    for slot in sorted(world.table.written - ever - exempt - world.conduct.set_at_start):
        if not (cells[slot] or assembly.ports[slot].driven) and assembly.ports[slot].owner != "physics":
            yield Undriven("a script only switched off what was never on", frozenset([slot]), ever)


def pending(assembly: Assembly, world: World, scripts: Sequence[PolicyScript]) -> Iterator[Undriven]:
    """The ports that a longer case would have changed, whether or not they had been driven before."""
    would_change = _changes(assembly, world)
    for script in scripts:
        parsed = assembly.scripts.parsed.get(script.program, (script.parsed,))
        for why, steps, is_dropped, _ in script.omissions():
            if not is_dropped and (ports := would_change(settings_of(steps, parsed))):
                yield Undriven(why, ports, frozenset())
        for time, at, settings in settings_after(script.parsed, world.clock.time, world.clock.tick_s):
            if ports := would_change(settings):
                yield Undriven(f"{place(at)} waits for {time:g} s", ports, frozenset())


def _changes(assembly: Assembly, world: World) -> Callable[[Iterable[Setting]], frozenset[int]]:
    """From settings to the ports that they would give another value than they have now."""
    cells, writable = world.table.cells, defaultdict(list)
    for (prim, direction, name), slot in assembly.names.items():
        if assembly.ports[slot].writable:
            for spelling in (name, f"{direction}puts:{name}"):
                writable[spelling].append((prim, slot))

    def changed(settings: Iterable[Setting]) -> frozenset[int]:
        named = ((it, prim, slot) for it in set(settings) for prim, slot in writable.get(it.port, ()))
        return frozenset(slot for it, prim, slot in named if it.prim in ("", prim) and it.value != cells[slot])

    return changed


def _settings_in_force(assembly: Assembly, script: PolicyScript) -> Iterator[tuple[str, list[Setting]]]:
    """Those in the code that ran, though a condition may have kept it from them."""
    for hook, settings in settings_of_hooks(script.parsed):
        yield f"{hook.name} ({place(hook.at)})", settings
    name, steps = script.steps_taken()
    yield name, list(settings_of(steps, assembly.scripts.parsed.get(script.program, (script.parsed,))))


def unspent(failures: Failures | None, tick_s: float) -> Iterator[Undriven]:
    """The faults that have not yet lasted as long as they were to."""
    for failure, tick in failures.ends.items() if failures else ():
        why = f"the fault on {failure.fault.port} was to last until {tick * tick_s:.6g} s"
        yield Undriven(why, frozenset(wire.sink for wire in failure.wires), frozenset())


def untested(assembly: Assembly, found: Undriven, measured: Iterable[int]) -> str:
    port = _leading_port(assembly, found, measured)
    return port and f"{found.why}, so {found.outcome} {port}"


def cut_short(assembly: Assembly, found: Undriven, measured: Iterable[int]) -> str:
    port = _leading_port(assembly, found, measured)
    return port and f"{found.why}, with {port} yet to change"


def _leading_port(assembly: Assembly, found: Undriven, measured: Iterable[int]) -> str:
    """One of its ports that leads to those, unless an excuse does too."""
    prims = {assembly.ports[slot].info.prim for slot in measured}

    def reach(slots: Iterable[int]) -> bool:
        return not prims.isdisjoint(downstream(assembly, slots=slots))

    if not reach(found.ports) or reach(found.excuses):
        return ""
    return next(assembly.ports[slot].info.name for slot in sorted(found.ports) if reach([slot]))
