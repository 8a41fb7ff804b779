"""The events that scripts and physics raise without an event prim."""

from collections.abc import Iterator, Sequence

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.physics.engine import Touch
from luncosim_runtime.policy.nodes import LEAF_KEYS
from luncosim_runtime.policy.objectives import MISSION_EVENTS, OBJECTIVE_EVENTS
from luncosim_runtime.policy.tasks import TASK_KINDS
from luncosim_runtime.policy.uncalled import uncalled_places
from luncosim_runtime.policy.usage import argument, calls_any, map_entries, walk
from luncosim_runtime.policy.world import World
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.scene.mechanics import Collider
from luncosim_runtime.traverse.ports import BLOCKED, RESUMED

TASK_EVENTS = {True: "TASK_COMPLETE", False: "TASK_FAILED"}
JOINT_BROKEN = "joint.broken"
EXPECTATIONS = {"expect_fault": "EXPECT_FAULT", "expect_runtime_fault": "EXPECT_RUNTIME_FAULT"}
TIMELINES = frozenset({"compile_timeline", "timeline_step"})
_ZONE_TESTS = ("entered_zone", "exited_zone")
# The functions that name an event: which argument does, and the prefixes that it gets.
_NAMING = {
    "emit": (0, [""]),
    "report_verdict": (2, [""]),
    "fail_fast": (2, [""]),
    "ask": (0, ["asked:", "answered:"]),
}


def _named(scripts: Sequence[rhai.ParsedScript], *, uncalled_too: bool = False) -> Iterator[tuple[str, rhai.Value]]:
    """Each prefix and name that is raised. A name that is computed is not a string."""
    timeline, dead = calls_any(scripts, TIMELINES), () if uncalled_too else uncalled_places(tuple(scripts))
    for script in scripts:
        for call in (it for it in script.calls if it.location not in dead):
            index, prefixes = _NAMING.get(call.name, (0, []))
            yield from ((prefix, argument(call, index)) for prefix in prefixes)
        if timeline:
            yield from (
                ("", entry.value) for entry in map_entries(script) if entry.key == "emit" and entry.at not in dead
            )


def computes_names(scripts: Sequence[rhai.ParsedScript]) -> bool:
    return any(not isinstance(name, str) for _, name in _named(scripts))


def script_events(scripts: Sequence[rhai.ParsedScript], *, uncalled_too: bool = False) -> Iterator[str]:
    """The names that a script and its modules can raise, as far as their text shows.

    A computed name is taken to be any text that the script passes to a function of its own. Taking all of its text
    would include the events that it only listens for, and "this never happens" would then pass for a deleted event.
    """
    own = {name for script in scripts for name, _ in script.functions}
    passed = (call.literal_args for it in scripts for call in it.calls if call.name.rpartition("::")[2] in own)
    strings = [text for arguments in passed for text in arguments if isinstance(text, str)]
    named = {
        (prefix, name if isinstance(name, str) else None) for prefix, name in _named(scripts, uncalled_too=uncalled_too)
    }
    for prefix, name in named:
        yield from (prefix + text for text in (strings if name is None else [name]))
    yield from (event for function, event in EXPECTATIONS.items() if calls_any(scripts, {function}))
    hooks = {name for name, _ in scripts[0].functions}
    keys = {entry.key for script in scripts for entry in map_entries(script)}
    if "task" in hooks or calls_any(scripts, {*TASK_KINDS, *TIMELINES, "ask"}) or keys & {"act", "secs", "k", "kind"}:
        yield from TASK_EVENTS.values()
    if "mission" in hooks or calls_any(scripts, {"objective"}):
        yield from (*OBJECTIVE_EVENTS.values(), *MISSION_EVENTS.values())


def emitted_values(scripts: Sequence[rhai.ParsedScript], name: str) -> Iterator[rhai.Value]:
    """What they may give an event of that name. A value that is not written out is NOT_LITERAL."""
    if name in script_events(scripts):
        emits = [it for script in scripts for it in script.calls if it.name == "emit" and argument(it, 0) == name]
        yield from (argument(it, 1) if it.arity + it.method > 1 else True for it in emits)
        if computes_names(scripts) or not emits or sum(it == name for _, it in _named(scripts)) > len(emits):
            yield rhai.NOT_LITERAL


def awaited_events(script: rhai.ParsedScript) -> Iterator[tuple[str, rhai.Value, Location]]:
    """Each name that a task, a timeline or an objective waits for, with its source, if the text gives them."""
    own = {name for name, _ in script.functions}
    for call in script.calls:
        if call.name in ("wait_for", "wait_for_from", "act_until_event") and call.name not in own:
            index = int(call.name == "act_until_event")
            if isinstance(name := argument(call, index), str):
                yield name, argument(call, index + 1), call.location
    for entry in map_entries(script):
        in_leaf = entry.key == "event" and entry.beside.keys() <= LEAF_KEYS
        if (in_leaf or entry.key in ("wait_event", "requires_event")) and isinstance(entry.value, str):
            yield entry.value, entry.beside.get("src"), entry.at


def tested_zones(script: rhai.ParsedScript) -> Iterator[tuple[tuple[str, ...], Location]]:
    """For each test that names a zone, the events that can meet it."""
    for call in script.calls:
        is_test = call.name in _ZONE_TESTS and (call.name, 2) not in script.functions
        if is_test and isinstance(zone := argument(call, 1), str):
            yield (zone_events(zone)[_ZONE_TESTS.index(call.name)],), call.location
    for node in walk(script.body, *script.definitions) if ("zone_of", 1) not in script.functions else ():
        match node:
            case nodes.Operation(
                first=nodes.Call(name="zone_of", modules=()),
                terms=[nodes.Term(operator="==" | "!=", operand=nodes.Literal(value=str(zone))), *_],
            ) if zone:
                yield zone_events(zone), node.at


def zone_events(zone: str) -> tuple[str, str]:
    """The events for meeting and for leaving a zone, or a solid if it has no name."""
    return (f"enter:{zone}", f"exit:{zone}") if zone else ("COLLISION_START", "COLLISION_END")


def is_touch(name: str) -> bool:
    return name in zone_events("") or name.startswith(("enter:", "exit:"))


def collision_source(collider: Collider) -> str:
    return collider.body or collider.path


def raise_touch(world: World, touch: Touch) -> None:
    # The source is the zone, or else a body that moves.
    first, second = sorted((touch.first, touch.second), key=lambda collider: (not collider.zone, not collider.body))
    name = zone_events(first.zone)[not touch.began]
    one, other = (world.entities[collision_source(collider)].id for collider in (first, second))
    if not first.zone:
        world.bus.raise_event(name, collision_source(first), f"{one}:{other}", "debug")
    elif second.body not in world.followers:  # which senses zones itself, on its wheels too
        raise_crossing(world, collision_source(second), first, touch.began)


def raise_crossing(world: World, prim: str, zone: Collider, enters: bool) -> None:
    entity = world.entities[prim]
    world.bus.raise_event(zone_events(zone.zone)[not enters], zone.path, entity.id)
    if enters and entity.body:
        world.piloting.entered(zone.path, prim)


def raise_blockage(world: World, vehicle: str, reason: str) -> None:
    if reason:
        world.conduct.fail(f"{vehicle} stopped, as {reason}", world.clock.tick, BLOCKED)
    world.bus.raise_event(BLOCKED if reason else RESUMED, vehicle, reason or None, "warning" if reason else "info")


def raise_break(world: World, joint: str) -> None:
    world.conduct.fail(f"{joint} broke", world.clock.tick, JOINT_BROKEN)
    world.bus.raise_event(JOINT_BROKEN, joint, joint, "warning")
