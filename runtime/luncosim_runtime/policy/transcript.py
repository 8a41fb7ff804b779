"""What the scene told a script in a finer run, kept so that the script can be run again alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from luncosim_core.diagnostics import Location
from luncosim_core.readings import Event
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.policy.events import zone_events
from luncosim_runtime.policy.functions import REGISTRY
from luncosim_runtime.policy.functions.registry import Caller
from luncosim_runtime.rhai import FnPtr, Value, clone
from luncosim_runtime.rhai.uses import DROPPED, Use, place_of_running_call, uses_of_running_call

Function = Callable[..., Value]
Key = tuple[str | int, ...]  # a function, and the prims and names that it was given

OVERTIME = 1000  # ticks after the last news, in which a script may still count its way to a FAIL
_MOST_ANSWERS = 500_000
_PORTS_PER_ANSWER = 20  # by their room in memory
_IMPACT = zone_events("")[0]
_STEADY = ("find", "find_or_none", "children", "param", "get_twin_setting", "set")  # kept only when they change
# These ask nothing of the scene, so a replay calls them again.
_OWN_MODULES = ("trees", "vectors", "event_data", "checks", "timelines", "plans")
_OWN = ("emit", "subscribe", "subscribe_prefix", "dt", "sim_tick", "elapsed_seconds", "to_json", "name", "parent")
_MEASURED = ("speed", "velocity", "tilt_deg", "distance", "world_pos", "world_up", "world_forward", "world_right")


def is_own(name: str, arity: int) -> bool:
    return name in _OWN or REGISTRY[name, arity].__module__.rpartition(".")[2] in _OWN_MODULES


def key_of(name: str, arguments: Sequence[Value]) -> Key | None:
    """None for a call that runs the script's own code, and for a map's `get` or `set`."""
    kinds = list(map(type, arguments))
    if FnPtr in kinds or (name in ("get", "set") and kinds[0] is not int):
        return None
    return name, *(it for it in arguments[: 2 if name == "set" else None] if type(it) in (int, str))


def floats_of(value: Value) -> list[float]:
    return [it for it in (value if type(value) is list else [value]) if type(it) is float]


class Unsampled(NamedTuple):
    """The range of each part of a reading, in the ticks since the script last took it."""

    low: list[float]
    high: list[float]
    ticks: int


class Impact(NamedTuple):
    sources: frozenset[str]  # the prims that began to touch
    values: Values  # of every port, at the end of that tick


@dataclass
class CallAnswers:
    """The answers to one call, at one place in the script."""

    uses: set[Use]
    hook: str
    look: Callable[[], Value] | None  # takes the reading without the script
    ticks: list[int] = field(default_factory=list)
    answers: list[list[Value]] = field(default_factory=list)  # of each tick, in their order
    gaps: dict[int, Unsampled] = field(default_factory=dict)  # by the index of the tick before


class Transcript:
    def __init__(self, caller: Caller) -> None:
        self._caller, self._world = caller, caller.world
        self._is_of_verdict = caller.world.conduct.grounds is not None
        self.tracks: dict[tuple[Key, Location], CallAnswers] = {}
        self.events: dict[int, Sequence[Event]] = {}  # by each tick that it ran in: those that others raised
        self.impacts: dict[int, Impact] = {}
        self.settled = 0  # the tick of its PASS, or the last at which a script read or checked something new
        self.end = 0
        self.has_spoken = False  # in a tick; else its verdict came from on_stop
        self._known = 0, 0
        self._own: list[Event] = []
        self._room = _MOST_ANSWERS

    @property
    def is_whole(self) -> bool:
        """Up to its PASS, at least."""
        return 0 in self.events and (self._room > 0 or (self.has_spoken and self.settled in self.events))

    @property
    def _is_real(self) -> bool:
        """A stride tries a condition in a world of its own. Only a verdict needs every tick, and so forbids that."""
        return self._is_of_verdict or self._caller.world is self._world

    @property
    def _is_running(self) -> bool:
        """A case may run on long after its PASS."""
        return self._room > 0 and not (self.has_spoken and self._caller.world.clock.tick > self.settled + OVERTIME + 1)

    def recording(self, name: str, arity: int, function: Function) -> Function:
        def record(*arguments: Value) -> Value:
            answer = function(*arguments)
            if self._is_real and self._is_running and (key := key_of(name, arguments)):
                self._note(key, arguments, answer)
            return answer

        return function if is_own(name, arity) else record

    def end_tick(self, raised: Sequence[Event]) -> None:
        """`raised` has the events that came of the script's calls."""
        world = self._caller.world
        self.end, grounds = world.clock.tick, world.conduct.grounds
        if grounds and self._known != (known := (len(grounds.checked), len(grounds.speakers))):
            self._known, self.settled = known, self.end
            self.has_spoken = any(it == self._caller.path for it, _ in grounds.speakers)
        if not self._is_running:
            return
        self._room -= 1
        self.events[world.clock.tick] = [it for it in world.events if it not in self._own] or ()
        if touched := frozenset(it.source for it in world.events if it.name == _IMPACT):
            self.impacts[world.clock.tick] = Impact(touched, world.table.values.copy())
            self._room -= len(world.table.values) // _PORTS_PER_ANSWER
        self._own = [it for it in raised if it.source == self._caller.owner and not it.name.startswith("cmd:")]
        for track, now in () if self.has_spoken else self._unread(world.clock.tick):
            low, high, _ = track.gaps.get(index := len(track.ticks) - 1, (now, now, 0))
            since = world.clock.tick - track.ticks[-1]
            track.gaps[index] = Unsampled(list(map(min, low, now)), list(map(max, high, now)), since)

    def _unread(self, tick: int) -> Iterator[tuple[CallAnswers, list[float]]]:
        return ((it, floats_of(it.look())) for it in self.tracks.values() if it.look and it.ticks[-1] != tick)

    def _note(self, key: Key, arguments: Sequence[Value], answer: Value) -> None:
        caller, at = self._caller, place_of_running_call()
        if not (track := self.tracks.get((key, at))):
            look = self._look(key, arguments) if floats_of(answer) else None
            track = self.tracks[key, at] = CallAnswers(uses_of_running_call(DROPPED), caller.hook, look)
        if key[0] in _STEADY and track.answers[-1:] == [[answer]]:
            return
        if track.ticks[-1:] != [tick := caller.world.clock.tick]:
            track.ticks.append(tick)
            track.answers.append([])
        track.answers[-1].append(clone(answer))
        self._room -= 1

    def _look(self, key: Key, arguments: Sequence[Value]) -> Callable[[], Value] | None:
        caller, name = self._caller, str(key[0])
        table, entity = caller.world.table, caller.world.entity(arguments[0]) if arguments else None
        if name == "get" and entity and (slot := table.readable(entity.path).get(arguments[1])) is not None:
            return lambda: table.cells[slot]
        is_measured = name in _MEASURED and len(key) > len(arguments)
        return (lambda: REGISTRY[name, len(key) - 1](caller, *key[1:])) if is_measured else None
