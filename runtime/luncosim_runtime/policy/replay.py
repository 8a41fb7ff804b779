"""Runs a script again, alone, on its transcript, with some of what it was told changed. The scene is not touched."""

import copy
import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import Any, cast

from luncosim_core.diagnostics import FaultError, Location
from luncosim_core.readings import Event
from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.events import EventBus
from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.policy.functions import REGISTRY
from luncosim_runtime.policy.idle_checks import CHECKS
from luncosim_runtime.policy.inspection import refuse_change
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.transcript import OVERTIME, Function, Key, Transcript, is_own, key_of
from luncosim_runtime.rhai import Value, clone, to_display
from luncosim_runtime.rhai.uses import DROPPED, Use, place_of_running_call, uses_of_running_call

_LONG_STEPS = 200  # each a twentieth of the time so far
_LOOKUPS = ("find", "find_or_none")
# What the transcript has no answer for is read from the scene as the run left it.
_READS = ("get", "param", "get_twin_setting", "children", "has_component", *_LOOKUPS)


@dataclass(frozen=True)
class Distortion:
    readings: Mapping[Key, Callable[[Value, int, Location], Value]] = field(default_factory=dict)
    events: Callable[[Sequence[Event], int], Sequence[Event]] | None = None
    arrives: Callable[[tuple[str, str], int], float] | None = None
    starts: Mapping[str, Value] = field(default_factory=dict)  # properties, in place of what `on_start` gave them
    pinned: Mapping[str, Value] = field(default_factory=dict)  # properties, as each later tick finds them

    def __or__(self, other: "Distortion") -> "Distortion":
        return Distortion({**self.readings, **other.readings}, self.events or other.events, self.arrives)


@dataclass
class Replayed:
    said: set[object] = field(default_factory=set)  # on the case's channel
    values: dict[Location, set[object]] = field(default_factory=lambda: defaultdict(set))  # of each check
    failed: set[Location] = field(default_factory=set)
    read: dict[Key, set[Use]] = field(default_factory=dict)
    raised: Counter[str] = field(default_factory=Counter)
    written: dict[Key, tuple[float, float]] = field(default_factory=dict)  # the least and the most that it set
    rises: Counter[Key] = field(default_factory=Counter)  # how often it set a port from down to up
    left: dict[Key, float] = field(default_factory=dict)  # the last that it set
    began: dict[str, Value] = field(default_factory=dict)  # its properties after `on_start`
    held: Mapping[str, Value] = field(default_factory=dict)  # and at the end
    counted: int = 0  # the sum of the tick counters and timers that it ended with
    ticks: int = 0
    spoke: int = 0  # the tick of its first verdict
    is_broken: bool = False  # by an error

    @property
    def passes(self) -> bool:
        return "PASS" in self.said and "FAIL" not in self.said and not self.is_broken


class _Absent:
    """What only the real run has."""

    __getattr__ = refuse_change


class _Script(PolicyScript):
    on_started: Callable[[], None]

    def _start(self) -> None:
        super()._start()
        self.on_started()


def _arrives(arrivals: Mapping[tuple[str, str], Sequence[int]], leg: tuple[str, str], tick: int) -> float:
    """When it did in the run, or at once if that is past."""
    ticks = arrivals.get(leg, ())
    return ticks[min(bisect_left(ticks, tick), len(ticks) - 1)] if ticks else math.inf


def _as_ticks(value: Value, tick_s: float, most: int) -> int:
    """0 for a value that no count of ticks, nor sum of `dt()`, could be."""
    ticks = value if type(value) is int else value / tick_s if type(value) is float else 0
    return round(ticks) if 0 < ticks <= most + 0.5 and math.isclose(ticks, round(ticks)) else 0


class Replay:
    def __init__(self, script: PolicyScript, transcript: Transcript, channel: str, distortion: Distortion) -> None:
        self._transcript, self._channel, self._distortion = transcript, channel, distortion
        self._outcome, self._turns = Replayed(), Counter[object]()
        self._hidden: dict[Value, Value] = {}  # a prim that is said to be missing still answers
        self._clock = clock = Clock(script.world.clock.tick_s)
        table, absent = copy.copy(script.world.table), cast(Any, _Absent())
        vars(table)["set"] = lambda *_: None
        self._world = world = replace(
            script.world,
            table=table,
            physics=absent,
            piloting=absent,
            readings=None,
            arrives=distortion.arrives or partial(_arrives, script.world.arrivals),
            followers={},
            events=[],
            clock=clock,
            bus=EventBus(clock, self._hear),
            dispatch=refuse_change,
            say=lambda *_: None,
            time_shown=attrgetter("time"),
        )
        self._script = _Script(script.program, script.parsed, world, script.parameters, self._answering)
        self._script.on_started = self._note_start

    def _note_start(self) -> None:
        self._script.this.update(self._distortion.starts)
        self._outcome.began, self._outcome.held = dict(self._script.this), self._script.this

    def run(self, *, to_end: bool) -> Replayed:
        """Once it has spoken it stops where the run had nothing more to show, unless it is to wait for a FAIL."""
        settled = self._transcript.settled

        def is_enough(outcome: Replayed) -> bool:
            return bool(outcome.said) and self._clock.tick >= settled and ("FAIL" in outcome.said or not to_end)

        return self.over(self._ticks(), is_enough, stops=not self._transcript.has_spoken)

    def over(self, ticks: Iterable[int], is_enough: Callable[[Replayed], bool], *, stops: bool = False) -> Replayed:
        world, outcome, change = self._world, self._outcome, self._distortion.events
        for tick in ticks:
            self._clock.tick, outcome.ticks = tick, outcome.ticks + 1
            self._turns.clear()
            others = self._transcript.events.get(tick, ())
            world.events, world.bus.undelivered = (
                [*(change(others, tick) if change else others), *world.bus.undelivered],
                [],
            )
            self._script.this.update(self._distortion.pinned if tick else {})
            try:
                self._script.tick()
                if stops and tick >= self._transcript.end:
                    self._script.stop()
                    break
            except FaultError:
                outcome.is_broken = True
                break
            if is_enough(outcome):
                break
        outcome.counted = sum(_as_ticks(it, self._clock.tick_s, outcome.ticks) for it in self._script.this.values())
        return outcome

    def _ticks(self) -> Iterator[int]:
        """Past the transcript, a script that has yet to speak may be waiting for its time to run out."""
        transcript = self._transcript
        yield from transcript.events
        for tick in range(self._clock.tick + 1, transcript.settled + OVERTIME):
            if tick <= transcript.end or not self._outcome.said:
                yield tick
        tick = self._clock.tick
        for _ in range(_LONG_STEPS):
            tick += 1 + tick // 20
            if self._outcome.said and self._clock.tick >= transcript.end:
                return
            yield min(tick, transcript.end) if self._outcome.said else tick

    def _hear(self, event: Event) -> None:
        self._outcome.raised[event.name] += 1
        if event.name == self._channel:
            self._outcome.spoke = self._outcome.spoke if self._outcome.said else self._clock.tick
            self._outcome.said.add(event.value)

    def _answering(self, name: str, arity: int, function: Function) -> Function:
        if name in CHECKS:
            return partial(self._check, name, function)
        return function if is_own(name, arity) else partial(self._answer, name, function)

    def _check(self, name: str, function: Function, *arguments: Value) -> Value:
        at, result, value, outcome = place_of_running_call(), function(*arguments), arguments[0], self._outcome
        result_counts = True
        if name == "t_rel" and type(value) is float is type(arguments[1]):
            value -= arguments[1]
            result_counts = bool(value)  # it refuses two zeros, which says nothing of their agreement
        outcome.values[at].add(value if type(value) in (bool, int, float) else to_display(value))
        outcome.failed.update([at] if result and result_counts else ())
        return result

    def _answer(self, name: str, function: Function, *arguments: Value) -> Value:
        if self._hidden and arguments and type(arguments[0]) in (int, type(None)):
            arguments = self._hidden.get(arguments[0], arguments[0]), *arguments[1:]
        if not (key := key_of(name, arguments)):
            return function(*arguments)
        at, tick = place_of_running_call(), self._clock.tick
        if name == "set" and type(value := arguments[-1]) in (bool, int, float):
            ends = *self._outcome.written.get(key, ()), float(value)
            self._outcome.written[key] = min(ends), max(ends)
            self._outcome.rises[key] += self._outcome.left.get(key, 0.0) < ACTIVE <= value
            self._outcome.left[key] = float(value)
        if track := self._transcript.tracks.get((key, at)):
            answers = track.answers[max(0, bisect_right(track.ticks, tick) - 1)]
            answer = clone(answers[min(self._turns[key, at], len(answers) - 1)])
            self._turns[key, at] += 1
        elif name in _READS or REGISTRY[name, len(arguments)].__module__.endswith(".motion"):
            answer = function(*arguments)
        else:  # an action that the run never came to
            answer = True
        if key not in self._outcome.read:
            self._outcome.read[key] = uses_of_running_call(DROPPED)
        if not (distort := self._distortion.readings.get(key)):
            return answer
        changed = distort(answer, tick, at)
        self._hidden.update({changed: answer} if name in _LOOKUPS and changed in (None, -1) else {})
        return changed
