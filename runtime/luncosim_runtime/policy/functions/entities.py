"""Prims, their ports, the Twin's settings and the clock."""

from collections.abc import Iterable
from itertools import chain

from luncosim_core.diagnostics import advice
from luncosim_runtime.cosim.ports import PortError, choice_number
from luncosim_runtime.cosim.wires import sum_at
from luncosim_runtime.policy.conduct import START_S
from luncosim_runtime.policy.functions.components import component
from luncosim_runtime.policy.functions.registry import Caller, expect, host, meter, number, posed, prim_of, text
from luncosim_runtime.policy.misses import is_compared, is_ignored
from luncosim_runtime.rhai import RhaiError, Value, clone, to_json
from luncosim_runtime.rhai.uses import DROPPED, KEPT, Use, place_of_running_call, uses_of_running_call
from luncosim_runtime.rhai.values import CONTAINERS, weigh

_NO_PRIM = "there is no entity {}; check the path given to find"
# A parameter that only sets the mission up is optional. Any other use may decide a check.
_SETTING_UP = {DROPPED, KEPT, *(Use("passed", name) for name in ("wait", "act_for", "repeat", "set", "print"))}
_MOST_MISSES = 1000  # that are remembered, as a script may compute names without end
_OPERATIONS_PER_ADVICE = 200  # looking for a similar name is slow


@host
def find(caller: Caller, path: Value) -> int:
    entity = prim_of(caller, expect(path, str, "a prim path"))
    return entity.id if entity else -1


@host
def find_or_none(caller: Caller, path: Value) -> int | None:
    found = find(caller, path)
    if found < 0:
        _note_absent(caller, "there is no prim", path)
    return found if found >= 0 else None


@host
def name(caller: Caller, target: Value) -> str | None:
    entity = caller.world.entity(target)
    return entity.path if entity else None


@host
def parent(caller: Caller, target: Value) -> int | None:
    entity = caller.world.entity(target)
    above = entity and caller.world.entities.get(entity.path.rpartition("/")[0])
    return above.id if above else None


@host
def children(caller: Caller, target: Value) -> list[int]:
    path = name(caller, target)
    meter(caller).spend(len(caller.world.entities))
    return [entity.id for entity in caller.world.entities.values() if entity.path.rpartition("/")[0] == path]


@host
def get(caller: Caller, target: Value, key: Value) -> Value:
    if grounds := caller.world.conduct.grounds:
        grounds.checked.add((caller.path, place_of_running_call()))
    if type(target) is not int:
        return NotImplemented  # a map's, an array's or a string's own `get`
    world = caller.world
    entity = world.by_id.get(target)
    if not entity:
        _note_absent(caller, "no prim was found, so it has no", f"port {text(caller, key)}")
        caller.missed(lambda: f"get gave () to a comparison, as {_NO_PRIM.format(target)}", is_compared)
        return None
    ports = world.table.readable(entity.path)
    slot = ports.get(key if type(key) is str else expect(key, str, "a port name"))
    if slot is not None:
        if world.clock.time <= START_S:  # not its tick, which a stride's foresight does not know
            world.conduct.read_at_start.update(sum_at(world.table.wiring.sums, slot).weights)
        if slot in world.conduct.dropped.standing:
            world.conduct.dropped.take(slot)
        if grounds:
            grounds.note_read(caller.path, slot, world.clock.tick, world.table.cells)
        return world.table.cells[slot]
    if key.startswith("Transform"):
        posed(caller, target)
    return _unless_compared(caller, component(caller, entity, key), f"{entity.path} has no port", key, ports)


def _unless_compared(caller: Caller, value: Value, lack: str, name: str, known: Iterable[str]) -> Value:
    def problem() -> str:
        return f"{lack} {name[:80]}, so () would be compared; {advice(name[:80], known, 'check the name')}"

    if value is None:
        _note_absent(caller, lack, name)
        caller.missed(problem, is_compared)
    return value


def _note_absent(caller: Caller, lack: str, name: str) -> None:
    if grounds := caller.world.conduct.grounds:
        grounds.note_absent(caller.path, lack, name, caller.world.clock.tick)


@host
def set_(caller: Caller, target: Value, key: Value, value: Value) -> Value:
    if type(target) is not int:
        return NotImplemented
    table, entity = caller.world.table, caller.world.by_id.get(target)
    port = expect(key, str, "a port name")
    try:
        if not entity:
            raise PortError(_NO_PRIM.format(target))
        slot = table.to_write(entity.path, port)
    except PortError as problem:
        meter(caller).spend(_OPERATIONS_PER_ADVICE + len(port))
        message = f"set of {port} did nothing: {problem}"
        caller.missed(lambda: message, is_ignored)
        caller.warn_once(message)
        return False
    if type(value) is str and (choices := table.ports[slot].choices):
        try:
            value = choice_number(choices, value)
        except PortError as problem:
            raise RhaiError(f"{entity.path}.{port} {problem}") from None
    written = float(value) if type(value) is bool else number(value, f"a number for {port}")
    conduct, tick, is_new = caller.world.conduct, caller.world.clock.tick, written != table.cells[slot]
    is_wired = slot in table.wiring.sums
    if (is_wired or caller.hook == "task") and not conduct.keeps_setting(slot, tick) and is_new:
        conduct.begin_setting(slot, tick, place_of_running_call(), is_wired=is_wired)
    if is_new and slot not in conduct.overwritten and slot not in conduct.read_at_start:
        conduct.overwrite(slot, tick, place_of_running_call())
    note_write(caller, slot, written)
    try:
        table.set(slot, written)
    except PortError as problem:
        raise RhaiError(str(problem)) from None
    return True


def note_write(caller: Caller, slot: int, value: float) -> None:
    world = caller.world
    world.conduct.rivals.note(slot, caller.path, value, world.clock.tick)
    world.conduct.dropped.note(world.table, slot, caller.path, caller.hook, value, world.clock.tick)


@host
def param(caller: Caller, target: Value, key: Value, default: Value = None) -> Value:
    entity = prim_of(caller, target)
    name = expect(key, str, "a parameter's name")
    holder = entity
    if entity and name not in entity.parameters and entity.path == caller.owner:
        holder = caller.world.entities[caller.path]  # LunCoSim authors them on the script's own prim
    value = holder.parameters.get(name) if holder else None
    if holder and value is not None:
        caller.world.conduct.parameters_read.add((holder.path, name))
    elif len(caller.world.conduct.parameters_missed) < _MOST_MISSES:
        caller.world.conduct.parameters_missed.add(name[:200])
    if value is None and default is None:
        known = chain(caller.world.entities[caller.path].parameters, entity.parameters if entity else ())
        return _unless_compared(caller, None, "there is no lunco:param", name, known)
    if value is None:
        if caller.world.conduct.grounds and not uses_of_running_call(DROPPED) <= _SETTING_UP:
            _note_absent(caller, "there is no lunco:param", name)
        return clone(default, meter(caller)) if type(default) in CONTAINERS else default
    return value


@host
def get_twin_setting(caller: Caller, key: Value) -> Value:
    name, settings = expect(key, str, "a setting's name"), caller.world.settings
    return _unless_compared(caller, settings.get(name), "twin.toml has no setting", name, settings)


@host
def set_twin_setting(caller: Caller, key: Value, value: Value) -> bool:
    """For the rest of the run. The file stays as it is."""
    if type(value) not in (bool, str):
        number(value, "a boolean, a number or text")
    meter(caller).spend(len(caller.world.settings))
    caller.world.settings = {**caller.world.settings, expect(key, str, "a setting's name"): value}
    return True


@host
def to_json_(caller: Caller, value: Value) -> str:
    weigh(value, meter(caller))
    return meter(caller).text(to_json(value))


@host
def dt(caller: Caller) -> float:
    return caller.world.clock.tick_s


@host
def sim_tick(caller: Caller) -> int:
    return caller.world.clock.tick


@host
def elapsed_seconds(caller: Caller) -> float:
    return caller.world.time_shown(caller.world.clock)


@host
def is_unattended(caller: Caller) -> bool:
    return not caller.world.attended
