"""Values that a script gave a port and overwrote within the tick, so that the port never held them."""

from collections import Counter
from typing import NamedTuple

from luncosim_core.diagnostics import Location
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.policy.guards import call_at, function_at, is_conditional
from luncosim_runtime.rhai.uses import Stack, stack_of_running_call

_COMMANDS = ("set", "drive", "brake", "cmd")  # any other works the controls by a law of its own
_STARTS = ("top level", "on_start", "evaluate")
_MOST_VALUES = 256  # that are remembered of one port


class _Write(NamedTuple):
    script: str
    hook: str
    value: float
    stack: Stack


class Drop(NamedTuple):
    site: tuple[Location, ...]  # the call, then its callers
    winner: Location | None
    tick: int
    is_looped: bool  # the same site overwrote it


class Dropped:
    SAVED = ("_held", "_drops", "_renewals", "_firsts")

    def __init__(self) -> None:
        self.standing: dict[int, _Write] = {}  # in this tick: the new values that nothing has read
        self._held: dict[int, set[float]] = {}  # by port, at the end of a tick
        self._drops: dict[int, dict[float, Drop]] = {}
        self._renewals: Counter[tuple[int, Location]] = Counter()  # how many new values each call has given each port
        self._firsts: dict[tuple[int, Location], float] = {}

    def note(self, table: PortTable, slot: int, script: str, hook: str, value: float, tick: int) -> None:
        """Before the write."""
        if (held := self._held.get(slot)) is None:
            held = self._held[slot] = {table.replaced.get(slot, table.cells[slot])} if tick else set()
        earlier = self.standing.pop(slot, None)
        if not earlier and value in held:
            return
        write = _Write(script, hook, value, stack_of_running_call())
        if earlier and earlier.value != value and _is_lost(earlier, write, tick):
            site, winner = (tuple(at for _, at in it.stack) for it in (earlier, write))
            if len(drops := self._drops.setdefault(slot, {})) < _MOST_VALUES:
                drops.setdefault(earlier.value, Drop(site, winner[-1] if winner else None, tick, site == winner))
        if value not in held:
            self.standing[slot] = write

    def end_tick(self) -> None:
        for slot in list(self.standing):
            self.take(slot)

    def take(self, slot: int) -> None:
        """Its value has had its effect: the tick has ended, or a script has read it."""
        write = self.standing.pop(slot)
        if len(held := self._held[slot]) < _MOST_VALUES:
            held.add(write.value)
            if write.stack:
                self._renewals[key := (slot, write.stack[-1][1])] += 1
                self._firsts.setdefault(key, write.value)
        if slot in self._drops:
            self._drops[slot].pop(write.value, None)

    def found(self, table: PortTable) -> list[tuple[int, float, Drop]]:
        """But for the last value of a law that has acted, and a default that like ports of other prims kept."""

        def name(slot: int) -> str:
            return table.ports[slot].info.name.rpartition(".")[2]

        kept = {(name(slot), at, value) for (slot, at), value in self._firsts.items()} if self._drops else set()
        return [
            (slot, value, drop)
            for slot, drops in self._drops.items()
            for value, drop in drops.items()
            if (name(slot), drop.site[-1], value) not in kept
            and (drop.is_looped or self._renewals[slot, drop.site[-1]] < 2)
        ]


def _is_lost(earlier: _Write, later: _Write, tick: int) -> bool:
    """Whether it was meant to act. An initial value, a clearing and a default are there to be replaced."""
    call = call_at(*earlier.stack[0]) if earlier.stack else None
    if not call or call.name not in _COMMANDS or earlier.script != later.script:  # two scripts are rivals
        return False
    if earlier.hook != later.hook and earlier.hook in (*_STARTS, "on_tick"):
        return False
    is_off = call.name == "brake" or not earlier.value
    is_one_step = bool(later.stack) and function_at(*earlier.stack[-1]) is function_at(*later.stack[-1])
    if is_off and (not tick or is_one_step or is_conditional(earlier.stack, ())):
        return False
    return not is_conditional(later.stack, earlier.stack)


def is_cutoff(value: float) -> bool:
    """Whether the running call switches off or brakes, and only on a condition."""
    stack = stack_of_running_call()
    call = call_at(*stack[0]) if stack else None
    return bool(call and (call.name == "brake" or not value) and is_conditional(stack, ()))
