"""Ports that a script was written to drive and never did, so that what they lead to was not put to the test."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from luncosim_core.diagnostics import place
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.settings import (
    Setting,
    settings_after,
    settings_left_out,
    settings_of,
    settings_of_hooks,
    settings_uncalled,
)
from luncosim_runtime.policy.world import World
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.influence import downstream


class Undriven(Struct, frozen=True):
    why: str
    ports: frozenset[int]
    excuses: frozenset[int]  # the ports that scripts did drive, if one that leads to a measure makes up for these
    is_skipped: bool = False  # no longer case would drive them


def undriven(assembly: Assembly, world: World, scripts: Sequence[PolicyScript]) -> Iterator[Undriven]:
    changed, cells, now = world.conduct.changed, world.table.cells, world.clock.tick
    ever, lately = frozenset(changed), frozenset(slot for slot, tick in changed.items() if tick > now / 2)
    idle = defaultdict(list)
    for (prim, direction, name), slot in assembly.names.items():
        if assembly.ports[slot].writable and slot not in changed:
            for spelling in (name, f"{direction}puts:{name}"):
                idle[spelling].append((prim, slot))

    def unchanged(settings: Iterable[Setting]) -> frozenset[int]:
        named = ((it, prim, slot) for it in set(settings) for prim, slot in idle.get(it.port, ()))
        return frozenset(slot for it, prim, slot in named if it.prim in ("", prim) and it.value != cells[slot])

    for script in scripts:
        parsed = assembly.scripts.parsed.get(script.program, (script.parsed,))
        for why, steps, is_dropped in script.omissions():
            if ports := unchanged(settings_of(steps, parsed)):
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
        for time, at, settings in settings_after(script.parsed, world.clock.time):
            if ports := unchanged(settings):
                yield Undriven(f"{place(at)} waits for {time:g} s", ports, lately)
    # One that is set twice on every tick has a default, and then its value.
    if ports := frozenset(slot for slot, ticks in world.conduct.taken_back.items() if ticks < now) - ever:
        yield Undriven(
            "a script took back a value in the tick that it set it, with no wait between", ports, frozenset()
        )
    for slot, (first, second) in world.conduct.rivals.items():
        if slot not in ever and world.conduct.taken_back[slot] >= now:
            yield Undriven(f"{second} undid what {first} set on every tick", frozenset([slot]), frozenset())
    # A flag that a script only notes down says something by staying down. To set 0 is to shed a load.
    wired = {wire.source for wire in assembly.wires}
    exempt = {slot for slot, port in enumerate(assembly.ports) if port.owner == "prim" and slot not in wired}
    exempt.update(world.conduct.taken_back)
    kept_on = {slot for slot in world.table.written if cells[slot]}
    for who, settings in (it for script in scripts for it in _settings_in_force(assembly, script)):
        computed = unchanged(it for it in settings if it.value is None) - kept_on
        if ports := (unchanged(it for it in settings if it.value) | computed) - exempt:
            yield Undriven(f"{who} set no new value", ports, ever)


def _settings_in_force(assembly: Assembly, script: PolicyScript) -> Iterator[tuple[str, list[Setting]]]:
    """Those in the code that ran, though a condition may have kept it from them."""
    for hook, settings in settings_of_hooks(script.parsed):
        yield f"{hook.name} ({place(hook.at)})", settings
    name, steps = script.steps_taken()
    yield name, list(settings_of(steps, assembly.scripts.parsed.get(script.program, (script.parsed,))))


def untested(assembly: Assembly, found: Undriven, measured: Iterable[int]) -> str:
    prims = {assembly.ports[slot].info.prim for slot in measured}

    def reach(slots: Iterable[int]) -> bool:
        return not prims.isdisjoint(downstream(assembly, slots=slots))

    if not reach(found.ports) or reach(found.excuses):
        return ""
    port = next(assembly.ports[slot].info.name for slot in sorted(found.ports) if reach([slot]))
    return f"{found.why}, so it never changed {port}"
